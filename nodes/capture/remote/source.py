"""A source whose capture node runs on another host, as the pipeline sees it."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

import msgpack
import zmq
from pydantic import Field, SerializeAsAny

from engines.errors import InputError
from engines.stages.packet import RESTART, SILENCE, Packet
from nodes.capture.remote import link
from nodes.source import (
    MAX_READ_WAIT_S,
    Camera,
    Cue,
    Degraded,
    Malformed,
    Origin,
    Quiet,
    Reading,
    Source,
)
from nodes.transport.node import NOW
from nodes.transport.security import SocketSecurity, close_context

log = logging.getLogger(__name__)

# The largest part of a message in bytes, past which its sender is cut off, and how many may wait.
JOINT_LIMITS, IMAGE_LIMITS = (8 * 2**20, 128), (64 * 2**20, 16)
STOPPED = "its capture node has stopped"
ABSENT = "its capture node is not connected; run `edge capture` on its host, and check the network"


class Remote(SocketSecurity):
    """A source's `remote` section."""

    endpoint: str = Field(pattern=r"^tcp://")  # on the pipeline's host


class RemoteSource(Source):
    """Stands in for the source `far`, whose capture node connects over TCP."""

    kind: Literal["remote"] = "remote"
    far: SerializeAsAny[Source]
    remote: Remote

    @property
    def origin(self) -> Origin:
        return self.far.origin

    @property
    def camera(self) -> Camera | None:
        return self._camera

    @cached_property
    def _camera(self) -> Camera | None:
        """The far source's camera, without its `path`, which is on the other host."""
        return self.far.camera and self.far.model_copy(update={"path": None}).camera

    def check(self) -> None:
        self.remote.check_bind(self.remote.endpoint, f"source {self.name}: remote.endpoint")
        if self.camera:
            self.camera.mounting  # noqa: B018 (reading it checks the calibration)

    def stream(self) -> Iterator[Reading]:
        context, receiver = zmq.Context(), Receiver(self)
        socket = context.socket(zmq.ROUTER)
        socket.maxmsgsize, socket.rcvhwm = IMAGE_LIMITS if self.camera else JOINT_LIMITS
        link.set_timeouts(socket)
        try:
            self.remote.bind(socket, self.remote.endpoint)
            while not receiver.ended:
                if socket.poll(int(MAX_READ_WAIT_S * 1000)):
                    peer, *frames = (part.buffer for part in socket.recv_multipart(copy=False))
                    yield from receiver.take(bytes(peer), frames)
                    socket.send_multipart([peer, msgpack.packb(receiver.answer)], NOW)
                else:
                    yield from receiver.idle()
            # ZeroMQ drops what is unread when a peer hangs up, so the last answer needs its time.
            time.sleep(link.VACANT_AFTER_S)
        finally:
            close_context(context, linger=500)


class Receiver:
    """Turns the messages of one capture node at a time into readings, from its RESTART on."""

    def __init__(self, source: RemoteSource) -> None:
        self._source = source
        self._peer, self._last_message_at = b"", -math.inf
        self._why = ""  # why the capture node is silent
        self._number, self._has_frames = 0, False  # whether frames have come since a RESTART
        self.answer: int | str = 0  # to the last message
        self.ended = False

    def take(self, peer: bytes, frames: Sequence[Any]) -> Iterator[Reading]:
        """The readings in one message. Afterwards `answer` is the reply to send."""
        try:
            report, packet = link.read(frames)
            if packet:
                self._check(packet)
        except ValueError as error:
            self.answer = str(error)
            yield from self.idle(Malformed(f"a message from its capture node: {error}"))
            return
        if peer != self._peer and (refusal := self._refusal(packet)):
            self.answer = refusal
            yield from self.idle()
            return

        if peer != self._peer:
            log.info("its capture node has connected")
        self._peer, self._last_message_at = peer, time.monotonic()
        self.answer = self._number = packet.number if packet else self._number
        if packet:
            yield from self._readings(packet)
        if report.trouble:
            yield Degraded(report.trouble)
        if not packet or packet.kind or report.dropped or report.malformed:
            yield from self.idle(link.Losses(self._why, report.dropped, report.malformed))

    def idle(self, reading: Reading | None = None) -> Iterator[Reading]:
        """The readings for a turn with no frame: the time, and `reading` or why it is quiet."""
        yield Cue(time.time())  # noqa: TID251
        known = self._connected() or self._why == STOPPED
        yield reading or Quiet(self._why if known else ABSENT)

    def _readings(self, packet: Packet) -> Iterator[Reading]:
        now, live = time.time(), self._source.origin != "replay"  # noqa: TID251
        if content := packet.poses or packet.frame:
            self._why, self._has_frames = "", True
            # Its age, not its date: the two hosts' clocks need not agree.
            yield Cue(max(now - (packet.stamps[-1] - packet.stamps[0]), 1.0))
            yield content
        elif packet.kind == RESTART:
            if self._has_frames and not live:
                raise InputError(
                    f"source {self._source.name}: its link broke, so the result would have a "
                    "hole. Copy the recording to this host"
                )
            if self._has_frames:
                yield Cue(now, RESTART)
            self._why, self._has_frames = "", False
        elif packet.kind == SILENCE:
            self._why = packet.why
        else:
            self._why, self.ended = STOPPED, not live

    def _check(self, packet: Packet) -> None:
        name, camera = self._source.name, self._source.camera
        if packet.source != name:
            raise ValueError(f"this endpoint is for the source {name!r}")
        if packet.poses if camera else packet.frame:
            raise ValueError("the two hosts' configs give this source different kinds")

    def _refusal(self, packet: Packet | None) -> str:
        """Why a new connection may not take the source with this packet, or "" if it may."""
        if not packet or packet.kind != RESTART:
            return "it has yet to greet the pipeline"
        return "another capture node is feeding this source" if self._connected() else ""

    def _connected(self) -> bool:
        return time.monotonic() - self._last_message_at < link.VACANT_AFTER_S
