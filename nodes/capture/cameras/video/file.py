"""A video file: any that FFmpeg reads."""

import logging
import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from engines.dest.features.presence import TOLERANCE_S
from engines.errors import InputError
from engines.pose.frame import Frame
from nodes.capture.cameras.video.decoding import VideoDecoder
from nodes.capture.cameras.video.opening import open_container
from nodes.capture.cameras.video.pictures import (
    SCALED_SIDE_PX,
    DecoderName,
    FrameSampler,
    NextWanted,
    frame_of,
)
from nodes.capture.cameras.video.timing.timeline import (
    HIDDEN,
    UNKNOWN,
    Timeline,
    read_timeline,
    stated_interval,
)

log = logging.getLogger(__name__)

MAX_BROKEN_SHARE = 0.1  # of the frames: with more, the file is damaged
CURE = "copy it again, or export it as H.264 in an .mp4"


class VideoFile:
    """One pass over a file. Its times are those of its Timeline, unless `rate` is given."""

    def __init__(
        self, path: Path, container: InputContainer, rate: float | None, decoder: DecoderName
    ) -> None:
        self._path, self._container, self._rate = path, container, rate
        self._decoder = VideoDecoder(container, decoder)
        self._count = self._broken = self._packets = 0
        self._place, self._t = -1, 0.0  # of the newest frame

    @property
    def is_still(self) -> bool:
        """Whether it is a photograph, which FFmpeg reads as a video of one frame."""
        name = self._container.format.name
        return name == "image2" or name.endswith("_pipe")

    @property
    def notes(self) -> Sequence[str]:
        """What the user should know of its times."""
        if self._rate or self._decoder.timed:
            return self._timeline.notes
        return [
            f"it holds no times, so it is taken as {1 / self._timeline.interval:g} frames a "
            "second; `rate` (--rate) settles it"
        ]

    def times(self) -> NDArray[np.float64]:
        """The `t` of each frame. It is empty if they are not known beforehand."""
        timeline = self._timeline
        if len(timeline.places):
            return timeline.times
        return np.arange(self._decoder.stream.frames, dtype=np.float64) * timeline.interval

    def key_times(self) -> NDArray[np.float64]:
        """The `t` of each frame that can be skipped to."""
        return self._timeline.key_times()

    def frames(
        self, sampler: FrameSampler, longest: int = SCALED_SIDE_PX, wanted: NextWanted | None = None
    ) -> Generator[Frame, None, None]:
        """Yields the frames that the sampler picks. Those that are not `wanted` may be skipped."""
        size = None
        for frame in self._decoded(wanted):
            if size not in (None, size := (frame.width, frame.height)) and not wanted:
                log.warning("%s: its size changes to %d×%d at %.2f s", self._path, *size, self._t)
            if (due := wanted(self._t) if wanted else -math.inf) == math.inf:
                return
            if sampler.picks(self._t) and due <= self._t + TOLERANCE_S:
                yield frame_of(self._t, self._decoder.pixels(frame, longest))
        if not wanted:
            self._report_damage()

    @cached_property
    def _timeline(self) -> Timeline:
        if self._rate or not self._decoder.timed:
            return Timeline(1 / self._rate if self._rate else stated_interval(self._decoder.stream))
        return read_timeline(self._path, self._decoder.stream.index)

    def _decoded(self, wanted: NextWanted | None) -> Iterator[av.VideoFrame]:
        timeline, key_times, resume_at = self._timeline, self.key_times(), 0
        for number, packet in enumerate(self._demuxed()):
            if wanted and self._count and number >= resume_at:
                passed = timeline.keys[key_times <= wanted(self._t)]
                if len(passed) and (resume_at := passed[-1]) > number:
                    yield from self._frames_of(av.Packet())
                    self._decoder.restart()
            if number >= resume_at:
                place = timeline.place(number)
                if packet.is_discard and place != HIDDEN and len(timeline.places):
                    packet = av.Packet(bytes(packet))  # without that flag
                packet.pts = place  # the decoder hands it on to the frame
                yield from self._frames_of(packet)

    def _frames_of(self, packet: av.Packet) -> Iterator[av.VideoFrame]:
        frames = self._decoder.decode(packet)
        if frames is None:
            self._broken += 1
            self._place += packet.pts == UNKNOWN
        for frame in frames or ():
            # Whatever the stamps say, a frame follows the one before it, and passes none unread.
            stated = UNKNOWN if frame.pts is None else min(frame.pts, self._packets - 1)
            self._place = max(stated, self._place + 1)
            self._t = self._timeline.time(self._place)
            self._broken += frame.is_corrupt
            if not frame.is_corrupt:
                self._count += 1
                yield frame

    def _demuxed(self) -> Iterator[av.Packet]:
        try:
            for packet in self._container.demux(self._decoder.stream):
                self._packets += packet.size > 0
                if packet.size:
                    yield packet
        except av.FFmpegError as error:
            log.warning(
                "%s: it cannot be read past %.2f s: %s", self._path, self._t, error.strerror
            )
        yield av.Packet()

    def _report_damage(self) -> None:
        path, broken, whole = self._path, self._broken, self._count + self._broken
        if not self._count:
            raise InputError(f"{path} is damaged or empty: no frame can be decoded; {CURE}")
        if broken > max(MAX_BROKEN_SHARE * whole, 2):
            raise InputError(f"{path} is damaged: {broken} of {whole} frames are broken; {CURE}")
        # Neither sign is enough: a last frame can be held, and an AVI counts empty frames.
        length, promised = self._stated_duration() or 0, self._decoder.stream.frames
        reached = self._t if self._timeline.last_stamp is None else self._timeline.last_stamp
        is_short = self._packets < promised if promised else length - reached > 1
        if length - reached > 3 * self._timeline.interval and is_short:
            log.warning("%s: cut off after %.1f of its %.1f s", path, reached, length)
        elif broken:
            log.warning("%s: damaged or cut off; %d broken frames are left out", path, broken)

    def _stated_duration(self) -> float | None:
        """In seconds, as its header has it."""
        stream, whole = self._decoder.stream, self._container.duration
        start = (self._container.start_time or 0) / av.time_base
        if stream.frames and (self._rate or not stream.duration):
            return stream.frames * self._timeline.interval
        if self._rate or not self._decoder.timed:
            return None
        if stream.duration and stream.time_base:
            return float(((stream.start_time or 0) + stream.duration) * stream.time_base) - start
        if tagged := stream.metadata.get("DURATION"):  # Matroska's, where sound may last longer
            with suppress(ValueError):
                hours, minutes, seconds = map(float, tagged.split(":"))
                return 3600 * hours + 60 * minutes + seconds - start
        return whole / av.time_base if whole else None


@contextmanager
def open_video(
    path: Path, rate: float | None = None, decoder: DecoderName = "cpu"
) -> Iterator[VideoFile]:
    """Opens a video. Any fault of the file, now or while it is read, raises InputError."""
    try:
        container = open_container(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a video") from error
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is damaged, or no video that FFmpeg reads ({error.strerror}); {CURE}. An .mp4 "
            "whose recording never finished has no index, and needs a repair"
        ) from error
    with container:
        try:
            yield VideoFile(path, container, rate, decoder)
        except ValueError as error:
            raise InputError(f"{path}: {error}; {CURE}") from error


def is_video(path: Path) -> bool:
    """Whether FFmpeg finds moving pictures in it, whatever its name."""
    try:
        with open_video(path) as video:
            return not video.is_still
    except InputError:
        return False
