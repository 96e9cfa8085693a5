"""A client of Qualisys Track Manager, on top of Qualisys's own."""

import asyncio
import logging
import struct
from collections.abc import Generator
from contextlib import closing, suppress
from xml.etree import ElementTree

import numpy as np
import qtm_rt

from nodes.capture.live import Observation, Received, as_person
from nodes.source import MAX_READ_WAIT_S, Malformed

PROTOCOL = "1.21"  # QTM 2020.2; later versions still speak it
POLL_INTERVAL_S = 1.0
TIMEOUT_S = 3.0

NO_FRAMES = "QTM is connected but sends no frames; start a preview, or play with real-time output"
NO_SKELETON = (
    "QTM streams no skeleton; calibrate one, and tick 'Solve skeletons' under real-time processing"
)


class Qtm:
    """Keeps a connection to QTM, and gathers what it streams."""

    def __init__(self, host: str, port: int) -> None:
        self.why = f"connecting to QTM at {host}:{port}"
        self._host, self._port = host, port
        self._skeletons: list[tuple[str, dict[int, str]]] = []  # a person, and names by segment id
        self._received: list[Received] = []
        self._arrived = asyncio.Event()
        self._streaming = False

    def listen(self) -> Generator[list[Received], None, None]:
        """Yields what has arrived, at least every MAX_READ_WAIT_S seconds."""
        logging.getLogger("qtm_rt").setLevel(logging.CRITICAL)  # it logs every failed attempt
        with closing(asyncio.new_event_loop()) as loop:
            task = loop.create_task(self._keep_connected())
            try:
                while not task.done():
                    yield loop.run_until_complete(self._receive())
                task.result()
            finally:
                task.cancel()
                loop.run_until_complete(asyncio.wait([task]))

    async def _receive(self) -> list[Received]:
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._arrived.wait(), MAX_READ_WAIT_S)
        self._arrived.clear()
        heard, self._received = self._received, []
        return heard

    async def _keep_connected(self) -> None:
        while True:
            fault = "is it running, and does the firewall let it be reached?"
            try:
                await self._stream()
            except (qtm_rt.QRTCommandException, ElementTree.ParseError, ValueError) as error:
                fault = f"it said {str(error)[:100]}"
            except (asyncio.TimeoutError, OSError):
                fault = "it stopped answering"
            self.why = f"no connection to QTM at {self._host}:{self._port}: {fault}"
            await asyncio.sleep(POLL_INTERVAL_S)

    async def _stream(self) -> None:
        connecting = qtm_rt.connect(self._host, self._port, PROTOCOL, timeout=TIMEOUT_S)
        connection = await asyncio.wait_for(connecting, TIMEOUT_S)
        if connection is None:
            return
        try:
            while connection.has_transport():
                # Asking again finds people who were added, and a cable that was pulled.
                self._skeletons = await _describe(connection)
                if not self._streaming:
                    self.why = NO_FRAMES if self._skeletons else NO_SKELETON
                if self._skeletons and not self._streaming:
                    await connection.stream_frames("allframes", ["skeleton:global"], self._on_frame)
                self._streaming = False
                await asyncio.sleep(POLL_INTERVAL_S)
        finally:
            self._streaming = False
            if connection.has_transport():
                connection.disconnect()

    def _on_frame(self, packet: qtm_rt.QRTPacket) -> None:
        self._streaming = True
        self._arrived.set()
        try:
            _, skeletons = packet.get_skeletons() or (None, [])
        except struct.error:
            self._received.append(Malformed("a QTM packet is too short for its skeletons"))
            return
        self.why = NO_FRAMES if skeletons else NO_SKELETON
        if len(skeletons) != len(self._skeletons):
            return  # frames name nobody, so they wait for the next description
        for (person, names), segments in zip(self._skeletons, skeletons, strict=True):
            where = {names[id]: position for id, position, _ in segments if id in names}
            xyz = np.array(list(where.values())).reshape(-1, 3)
            self._received.append(Observation(packet.timestamp / 1e6, person, tuple(where), xyz))


async def _describe(connection: qtm_rt.QRTConnection) -> list[tuple[str, dict[int, str]]]:
    try:
        settings = ElementTree.fromstring(await connection.get_parameters(["skeleton"]))
    except qtm_rt.QRTCommandException:  # "Parameters not available"
        return []
    return [
        (
            as_person(skeleton.get("Name", ""), number),
            {int(s.get("ID", -1)): s.get("Name", "") for s in skeleton.iter("Segment")},
        )
        for number, skeleton in enumerate(settings.iter("Skeleton"), 1)
    ]
