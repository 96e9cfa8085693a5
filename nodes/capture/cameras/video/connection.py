"""One connection to a live video, read by a thread of its own.

The thread does nothing but receive, so it keeps up whatever the decoder does, and the age of the
packets in its queue says exactly how far behind that is.
"""

import threading
import time
from contextlib import ExitStack
from queue import Empty, SimpleQueue
from typing import NamedTuple

import av
from av.container import InputContainer

from engines.errors import InputError
from nodes.capture.cameras.video.decoding import VideoDecoder
from nodes.capture.cameras.video.inputs import Input
from nodes.capture.cameras.video.pictures import DecoderName

MAX_PAUSE_S = 1.0  # between two packets of a paced stream, past which its clock jumped


class Arrival(NamedTuple):
    """A packet, with what can decode it and when it came."""

    packet: av.Packet
    decoder: VideoDecoder
    came: float  # monotonic


class Disconnection(NamedTuple):
    """Why a connection has ended."""

    why: str
    refused: bool = False  # the user name or the password was wrong
    whole: bool = False  # it was a file, and all of it has come


class VideoConnection:
    """Opens a live video, and queues its packets as they come."""

    def __init__(self, source: Input, timeout: float, decoder: DecoderName) -> None:
        self._source, self._timeout, self._decoder = source, timeout, decoder
        self._queue: SimpleQueue[Arrival | Disconnection] = SimpleQueue()
        self._closing = threading.Event()
        self._closed_at = 0.0
        self._thread = threading.Thread(target=self._run, name="video", daemon=True)
        self._thread.start()

    @property
    def drained(self) -> bool:
        return self._queue.empty()

    @property
    def seconds_since_close(self) -> float:
        """How long the thread has outlived `close`, or 0 once it has ended."""
        return time.monotonic() - self._closed_at if self._thread.is_alive() else 0.0

    def take(self, within: float) -> Arrival | Disconnection | None:
        try:
            return self._queue.get(timeout=within)
        except Empty:
            return None

    def close(self) -> None:
        """Asks the thread to stop, and does not wait, since FFmpeg can hang past any timeout."""
        self._closed_at = time.monotonic()
        self._closing.set()

    def _run(self) -> None:
        container, began, opened = None, time.monotonic(), ExitStack()
        try:
            container = opened.enter_context(self._source.open(self._timeout))
            self._queue.put(self._receive(container))
        except (av.FFmpegError, InputError, ValueError) as error:
            disconnection = self._explain(error, opened=container is not None)
            # RTSP reports a camera that says nothing as one that sends invalid data.
            if (
                not (container or disconnection.refused)
                and time.monotonic() - began >= self._timeout
            ):
                disconnection = Disconnection(f"{self._source} does not answer")
            self._queue.put(disconnection)
        self._closing.wait()  # the queued packets point into the container
        opened.close()

    def _receive(self, container: InputContainer) -> Disconnection:
        decoder, name = VideoDecoder(container, self._decoder), container.format.name
        # A live MP4 has a duration too, that of its first fragment, but it has no size.
        is_file = name != "hls" and bool(container.duration) and (container.size or 0) > 0
        due, last = time.monotonic(), None
        for packet in container.demux(decoder.stream):
            if (is_file or name == "hls") and packet.dts is not None:  # they come in bursts
                step = float(
                    (packet.dts - (packet.dts if last is None else last)) * packet.time_base
                )
                due = max(due + min(max(step, 0), MAX_PAUSE_S), time.monotonic() - MAX_PAUSE_S)
                last = packet.dts
                self._closing.wait(due - time.monotonic())
            if self._closing.is_set():
                break
            if packet.size or is_file:  # an empty one ends it, and frees the frames held back
                self._queue.put(Arrival(packet, decoder, time.monotonic()))
        return Disconnection(f"{self._source} has ended its stream", whole=is_file)

    def _explain(self, error: Exception, opened: bool) -> Disconnection:
        source = self._source
        if not isinstance(error, av.FFmpegError):
            return Disconnection(f"{source}{'' if opened else ' cannot be opened'}: {error}")
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return Disconnection(f"{source} refuses the user name or the password", refused=True)
        if isinstance(error, av.HTTPNotFoundError):
            return Disconnection(f"{source} has no stream at that path")
        if isinstance(error, av.ExitError | TimeoutError):
            return Disconnection(f"{source} has stalled")
        if isinstance(error, PermissionError):
            return Disconnection(
                f"{source} may not be opened: a webcam's user needs the group `video`"
            )
        return Disconnection(
            f"{source} {'broke off' if opened else 'cannot be opened'}: {error.strerror}"
        )
