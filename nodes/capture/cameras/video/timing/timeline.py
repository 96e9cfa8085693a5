"""A video file's timeline: its packets' stamps, mended and put in real time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import av
import numpy as np
from av.format import Flags
from av.video.stream import VideoStream
from numpy.typing import NDArray

from nodes.capture.cameras.video.opening import open_container
from nodes.capture.cameras.video.pictures import MIN_INTERVAL_S
from nodes.capture.cameras.video.timing.capture_rate import speed_of
from nodes.capture.cameras.video.timing.packets import scan
from nodes.capture.cameras.video.timing.repair import MAX_JOINED_PAUSE_S, Repaired, Seconds, repair

USUAL_RATE = 25  # what FFmpeg takes where a file states none
MAX_RATE = 1000  # frames a second: a header that states more only repeats stamps that stall
MIN_READ_SHARE = 0.9  # of the file
UNKNOWN = -1  # the place of a frame that simply follows the one before it
HIDDEN = -2  # that of a frame which is decoded only for the sake of others


def _no_packets() -> NDArray[np.int64]:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Timeline:
    """The time of each frame. With an `interval` alone, it counts the frames from 0."""

    interval: float  # seconds between two frames, usually
    times: Seconds = field(default_factory=lambda: np.zeros(1))  # in the order shown; they rise
    places: NDArray[np.int64] = field(default_factory=_no_packets)  # each packet's, in `times`
    keys: NDArray[np.int64] = field(default_factory=_no_packets)  # the packets of key frames
    last_stamp: float | None = None  # in seconds from the start, as the file has it
    notes: tuple[str, ...] = ()  # where the times are not simply the file's own

    def place(self, packet: int) -> int:
        return int(self.places[packet]) if packet < len(self.places) else UNKNOWN

    def time(self, place: int) -> float:
        """Past the end, as in a file that still grows, frames follow at the usual interval."""
        known = min(place, len(self.times) - 1)
        return float(self.times[known]) + (place - known) * self.interval

    def key_times(self) -> Seconds:
        return self.times[self.places[self.keys]]


def stated_interval(stream: VideoStream) -> float:
    """The seconds between two frames according to the headers."""
    stated = (stream.average_rate, stream.codec_context.framerate, stream.guessed_rate)
    rates = [float(rate) for rate in stated if rate and rate <= MAX_RATE]
    return 1 / next((r for r in rates if r * MIN_INTERVAL_S < 1), min(rates, default=USUAL_RATE))


def read_timeline(path: Path, stream: int) -> Timeline:
    """The timeline of that video stream. It is kept for as long as the file stays the same."""
    status = path.stat()
    return _read(path.absolute(), stream, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=256)  # the nodes are forked after their sources are checked, and inherit this
def _read(path: Path, index: int, size: int, _modified: int) -> Timeline:
    with open_container(path) as container:
        stream = container.streams[index]
        assert isinstance(stream, VideoStream)
        interval, packets = stated_interval(stream), scan(container, stream, size)
        if not len(shown := np.flatnonzero(packets.is_shown)):
            return Timeline(interval)
        # AVI stores no time at which to show a frame, and FFmpeg guesses it in the stored order.
        is_ordered = container.format.name != "avi" and not np.isnan(packets.pts[shown]).any()
        stamps = packets.pts[shown] if is_ordered else _filled(packets.dts[shown], interval)
        is_key = packets.is_key[shown]
        is_joinable = Flags.ts_discont in Flags(container.format.flags)
        mended = repair(stamps, is_key, interval, is_joinable=is_joinable)
        speed = speed_of(path, container, mended.times, mended.interval)
        # The sound may begin first, or have another clock. Decoding times begin early.
        start = (container.start_time or 0) / av.time_base
        lead, max_lead = mended.times[0] - start, MAX_JOINED_PAUSE_S if is_joinable else math.inf
        is_rounded_up = -1 / av.time_base < lead < 0
        if not is_ordered or is_rounded_up or abs(lead) > max_lead:
            start = float(mended.times[0])

    notes = list(_describe(mended, start, speed.scale))
    if speed.note:
        notes.append(f"{speed.note}; `rate` (--rate) gives the frames a second")
    if packets.read_share < MIN_READ_SHARE:
        notes.append(
            f"its video ends after about {packets.read_share:.0%} of the file, and the rest is not "
            "read. If files were joined end to end, give each by itself"
        )
    places = np.full(len(packets.is_shown), HIDDEN)
    is_placed = is_key | (is_ordered & ~mended.is_stalled[mended.places])
    places[shown] = np.where(is_placed, mended.places, UNKNOWN)
    times = (mended.times - start) * speed.scale
    last_stamp = float(stamps.max()) - start
    return Timeline(
        mended.interval * speed.scale, times, places, shown[is_key], last_stamp, tuple(notes)
    )


def _filled(stamps: Seconds, interval: float) -> Seconds:
    """Each frame with no stamp follows the last that has one, or else precedes the first."""
    indices, known = np.arange(len(stamps)), ~np.isnan(stamps)
    nearest = np.maximum.accumulate(np.where(known, indices, known.argmax()))
    return np.nan_to_num(stamps[nearest]) + (indices - nearest) * interval


def _describe(mended: Repaired, start: float, scale: float) -> Iterator[str]:
    def at(times: Seconds) -> str:
        others = f" and {len(times) - 1} more times" if len(times) > 1 else ""
        return f"at {(times[0] - start) * scale:.1f} s{others}"

    if len(jumps := mended.jumps):
        yield f"its clock restarts or jumps {at(jumps)}, so `t` goes on from the frame before"
    if len(stalled := mended.times[mended.is_stalled]):
        yield (
            f"its times stall for {len(stalled)} frames, first {at(stalled[:1])}, so those are "
            f"spread at about {1 / mended.interval / scale:.3g} frames a second; `rate` (--rate) "
            "gives another"
        )
    if len(mended.pauses):
        starts, lengths = mended.pauses.T
        yield (
            f"its times have a gap {at(starts)}, of up to {lengths.max() * scale:.1f} s, which is "
            "kept as a pause in the recording. If it is a jump of the clock, give `rate` (--rate)"
        )
