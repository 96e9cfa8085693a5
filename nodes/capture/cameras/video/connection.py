"""One connection to a live video, read by a thread of its own.

The thread does nothing but receive, so it keeps up whatever the decoder does, and the age of the
packets in its queue says exactly how far behind that is.
"""

import threading
import time
from queue import Empty, SimpleQueue
from typing import NamedTuple

import av
from av.container import InputContainer

from engines.errors import InputError
from nodes.capture.cameras.video.decoding import VideoDecoder
from nodes.capture.cameras.video.inputs import Input

LONGEST_PAUSE = 1.0  # seconds between two packets of a paced stream, past which its clock jumped


class Arrival(NamedTuple):
    """A packet, with what can decode it and when it came."""

    packet: av.Packet
    decoder: VideoDecoder
    came: float  # monotonic


class Ending(NamedTuple):
    """Why a connection is of no more use."""

    why: str
    refused: bool = False  # the credentials were
    whole: bool = False  # it was a file, and all of it has come


class VideoConnection:
    """Opens a live video, and queues its packets as they come."""

    def __init__(self, source: Input, timeout: float) -> None:
        self._source, self._timeout = source, timeout
        self._queue: SimpleQueue[Arrival | Ending] = SimpleQueue()
        self._closing = threading.Event()
        self._closed_at = 0.0
        self._thread = threading.Thread(target=self._run, name="video", daemon=True)
        self._thread.start()

    @property
    def drained(self) -> bool:
        return self._queue.empty()

    @property
    def lingering(self) -> float:
        """After `close`: for how many seconds its thread has gone on, or 0 once it has ended."""
        return time.monotonic() - self._closed_at if self._thread.is_alive() else 0.0

    def take(self, within: float) -> Arrival | Ending | None:
        try:
            return self._queue.get(timeout=within)
        except Empty:
            return None

    def close(self) -> None:
        """It does not wait, since FFmpeg can hang past every timeout."""
        self._closed_at = time.monotonic()
        self._closing.set()

    def _run(self) -> None:
        container, began = None, time.monotonic()
        try:
            container = self._source.open(self._timeout)
            self._queue.put(self._receive(container))
        except (av.FFmpegError, InputError, ValueError) as error:
            ending = self._explain(error, opened=container is not None)
            # RTSP reports a camera that says nothing as one that sends invalid data.
            if not (container or ending.refused) and time.monotonic() - began >= self._timeout:
                ending = Ending(f"{self._source} does not answer")
            self._queue.put(ending)
        self._closing.wait()  # the queued packets point into the container
        if container:
            container.close()

    def _receive(self, container: InputContainer) -> Ending:
        decoder, name = VideoDecoder(container), container.format.name
        # A live MP4 has a duration too, that of its first fragment, but it has no size.
        is_file = name != "hls" and bool(container.duration) and (container.size or 0) > 0
        due, last = time.monotonic(), None
        for packet in container.demux(decoder.stream):
            if (is_file or name == "hls") and packet.dts is not None:  # they come in bursts
                step = float(
                    (packet.dts - (packet.dts if last is None else last)) * packet.time_base
                )
                due = max(due + min(max(step, 0), LONGEST_PAUSE), time.monotonic() - LONGEST_PAUSE)
                last = packet.dts
                self._closing.wait(due - time.monotonic())
            if self._closing.is_set():
                break
            if packet.size or is_file:  # an empty one ends it, and frees the frames held back
                self._queue.put(Arrival(packet, decoder, time.monotonic()))
        return Ending(f"{self._source} has ended its stream", whole=is_file)

    def _explain(self, error: Exception, opened: bool) -> Ending:
        source = self._source
        if not isinstance(error, av.FFmpegError):
            return Ending(f"{source}: {error}")
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return Ending(f"{source} refuses the user name or the password", refused=True)
        if isinstance(error, av.HTTPNotFoundError):
            return Ending(f"{source} has no stream at that path")
        if isinstance(error, av.ExitError | TimeoutError):
            return Ending(f"{source} has stalled")
        if isinstance(error, PermissionError):
            return Ending(f"{source} may not be opened: a webcam's user needs the group `video`")
        return Ending(f"{source} {'broke off' if opened else 'cannot be opened'}: {error.strerror}")
