"""A client of OptiTrack Motive.

The sockets are our own: the library's client blocks while it connects, prints to standard output
and never notices that Motive has gone.
"""

import logging
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from math import inf

from natnet.data_frame import DataFrame

from nodes.capture.live import Observation, Received
from nodes.capture.mocap import natnet_packets as packets
from nodes.capture.mocap.natnet_packets import Message
from nodes.capture.mocap.udp import RECENT_S, address_of, listen, receive
from nodes.files.hints import MAX_TIME
from nodes.source import Malformed

log = logging.getLogger(__name__)

POLL_INTERVAL_S = 1.0


class Motive:
    """A connection to Motive, which reconnects whenever its frames stop."""

    def __init__(self, host: str, port: int, interface: str | None, place: str) -> None:
        self._place = place
        self._address = (address_of(host, f"{place}: host"), port)
        self._interface = interface and address_of(interface, f"{place}: interface")
        self._command = listen(self._interface or _route_to(self._address), 0, place)
        self._group: socket.socket | None = None
        self._server: packets.MotiveServer | None = None
        self._skeletons: dict[int, packets.SkeletonDescription] = {}
        self._flagged: set[int] = set()  # some versions never flag a skeleton's bones as tracked
        self._polled_at = self._answered_at = self._last_frame_at = -inf
        self._no_people = ""

    def close(self) -> None:
        if self._server:
            self._send(Message.DISCONNECT)
        self._leave_group()
        self._command.close()

    def hear(self) -> Iterator[Received]:
        """Yields the observations that have arrived, after waiting a moment for some."""
        if time.monotonic() - self._polled_at >= POLL_INTERVAL_S:
            self._poll()
        for data, sender in list(receive([*filter(None, (self._command, self._group))])):
            if sender != self._address[0]:
                continue
            try:
                yield from self._receive(data)
            except (struct.error, ValueError) as error:
                yield Malformed(f"a NatNet packet cannot be read ({error})")

    def why(self) -> str:
        """Explains why no person is being received."""
        now, (host, port) = time.monotonic(), self._address
        if now - self._last_frame_at < RECENT_S:
            return self._no_people
        if not self._server or now - self._answered_at > RECENT_S:
            return (
                f"Motive does not answer at {host}:{port}; enable NatNet in its Streaming pane, "
                "set Local Interface there to that address, and check the firewall"
            )
        if self._server.version < (3, 0):
            return "Motive speaks NatNet {}.{}; 3.0 or later is needed".format(
                *self._server.version
            )
        if self._server.group:
            return (
                "Motive answers, but no frame reaches multicast group {}:{} on the interface {}; "
                "start streaming, set `interface` to this machine's address on Motive's network, "
                "or switch Motive to unicast"
            ).format(*self._server.group, self._command.getsockname()[0])
        return "Motive answers but sends no frames; turn streaming on, and go live or press play"

    def _poll(self) -> None:
        self._polled_at = time.monotonic()
        if not self._server or self._polled_at - self._last_frame_at > POLL_INTERVAL_S:
            self._send(Message.CONNECT)  # it may have restarted, with other settings
        else:
            self._send(Message.REQUEST_DESCRIPTIONS)
        self._send(Message.KEEP_ALIVE)

    def _send(self, message: Message) -> None:
        with suppress(OSError):  # a network that is down is one more kind of silence
            self._command.sendto(packets.request(message), self._address)

    def _receive(self, data: bytes) -> Iterator[Observation]:
        message, body = packets.HEADER.unpack_from(data)[0], data[packets.HEADER.size :]
        if message == Message.SERVER_INFO:
            self._on_server_info(packets.read_server(body))
        elif not self._server or self._server.version < (3, 0):
            return
        elif message == Message.DESCRIPTIONS:
            self._answered_at, self._skeletons = (
                time.monotonic(),
                packets.read_rigs(body, self._server),
            )
        elif message == Message.FRAME:
            yield from self._on_frame(packets.read_frame(body, self._server))

    def _on_server_info(self, server: packets.MotiveServer) -> None:
        self._answered_at = time.monotonic()
        if server != self._server:
            how = "multicast {}:{}".format(*server.group) if server.group else "unicast"
            log.info("%s: Motive speaks NatNet %d.%d, %s", self._place, *server.version, how)
            self._leave_group()
        self._server = server
        if server.group and not self._group:
            self._join_group(*server.group)
        self._send(Message.REQUEST_DESCRIPTIONS)

    def _join_group(self, group: str, port: int) -> None:
        self._group = listen(group, port, self._place, shared=True)
        interface = self._interface or _route_to(self._address)
        membership = socket.inet_aton(group) + socket.inet_aton(interface)
        try:
            self._group.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        except OSError:
            self._leave_group()  # `why` names the interface, and the next answer tries again

    def _leave_group(self) -> None:
        if self._group:
            self._group.close()
        self._group = None

    def _on_frame(self, frame: DataFrame) -> Iterator[Observation]:
        self._last_frame_at, t = time.monotonic(), frame.suffix.timestamp
        if not abs(t) < MAX_TIME:
            raise ValueError(f"its time is {t}")
        known = [skeleton for skeleton in frame.skeletons if skeleton.id_num in self._skeletons]
        for skeleton in known:
            if any(bone.tracking_valid for bone in skeleton.rigid_bodies):
                self._flagged.add(skeleton.id_num)
            yield self._skeletons[skeleton.id_num].see(
                t, skeleton, skeleton.id_num in self._flagged
            )
        self._no_people = (
            "Motive streams skeletons but has not described them; restart its streaming"
            if frame.skeletons
            else f"Motive streams {len(frame.rigid_bodies)} rigid bodies but no skeleton; "
            "create or enable one, and turn Skeletons on in its Streaming pane"
        )


def _route_to(address: tuple[str, int]) -> str:
    """This machine's address on the route to `address`, or 0.0.0.0 while there is no route."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe, suppress(OSError):
        probe.connect(address)  # sends nothing
        return str(probe.getsockname()[0])
    return "0.0.0.0"
