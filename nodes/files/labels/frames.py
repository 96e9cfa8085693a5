"""Turns labels in frame numbers, or in a player's time, into a recording's seconds."""

import logging
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from engines.errors import InputError
from engines.spans import Span
from nodes.files.labels.contents import MAX_OVERLAP_S, Timebase, video_start

log = logging.getLogger(__name__)

PLAYER_RATES = (24, 25, 30)  # Label Studio's default, and the rates in its templates
RATE_TOLERANCE = 0.01  # the share within which two rates are one, as 30 and 29.97 are

Array = NDArray[np.float64]


class FrameTimes(NamedTuple):
    """When each of a recording's frames is."""

    t: Array  # (frames,) seconds, rising
    numbers: Array | None = None  # (frames,) where the file numbers its frames itself
    complete: bool = False  # whether no frame is left out, as a file of joints may do

    @property
    def steps(self) -> Array:
        """(frames - 1,) how many of the usual intervals lie between one frame and the next."""
        intervals = np.diff(self.t)
        return np.maximum(np.round(intervals / np.median(intervals)), 1)

    @property
    def rate(self) -> float:
        """Frames a second, were none missing."""
        return float(self.steps.sum() / np.ptp(self.t))


class RecordingClock(Protocol):
    """What is needed of a recording to put labels on its timeline."""

    def frames(self, video: Path | None = None) -> FrameTimes:
        """Its frames, or those of a `video` of it. Raises InputError if they have no numbers."""

    @property
    def player_scale(self) -> float:
        """Its seconds for each that a player shows, which is not 1 in slow motion."""


def from_frames(
    path: Path, spans: Sequence[Span], timebase: Timebase, frames: FrameTimes
) -> list[Span]:
    """A table's spans in seconds on the recording's timeline."""
    edges = np.array([span[:2] for span in spans], float)
    first = float(edges.min() == 1)  # nobody who counts from 0 leaves just that frame out
    included = timebase.end_included or _includes_ends(spans, bool(first), len(frames.t))
    edges[:, 1] += included
    if timebase.rate and abs(timebase.rate / frames.rate - 1) > RATE_TOLERANCE:
        times = video_start(frames.t[0]) + _at_rate(edges - first, timebase.rate)
    else:
        times = _times(edges, _numbering(path, edges, first, frames), frames)
    log.info(
        "%s: frame %d is at t = %.3f, and a span %s its end frame",
        *(path, edges.min(), times.min(), "includes" if included else "excludes"),
    )
    return _with_edges(spans, times)


def from_player(
    path: Path, spans: Sequence[Span], timebase: Timebase, clock: RecordingClock
) -> list[Span]:
    """A tool's spans in seconds from the start of the video, on the recording's clock."""
    edges = np.array([span[:2] for span in spans], float)
    if timebase.unit == "video":
        return _with_edges(spans, edges * clock.player_scale)
    if timebase.rate:
        return _with_edges(spans, _at_rate(edges, timebase.rate / clock.player_scale))
    rate = _player_rate(path, edges.max(), clock.frames(timebase.video))
    return _with_edges(spans, _at_rate(edges, rate))


def _includes_ends(spans: Sequence[Span], from_one: bool, count: int) -> bool:
    """Whether an end is its span's last frame. The spans that follow each other show that best."""
    ordered = sorted(spans, key=lambda span: (span.person, span))
    gaps = [b.start - a.end for a, b in pairwise(ordered) if a.person == b.person]
    if 0 in gaps or 1 in gaps:
        return gaps.count(1) > gaps.count(0)
    return from_one or any(span.end in (span.start, count - 1) for span in spans)


def _numbering(path: Path, edges: Array, first: float, frames: FrameTimes) -> Array:
    """(frames,) the number that the labels give each frame.

    Where a file of joints lacks frames, they may count its rows or the frames of its video.
    """
    if frames.numbers is not None and edges.min() >= frames.numbers[0]:
        return frames.numbers
    rows = first + np.arange(len(frames.t), dtype=float)
    if frames.complete:
        return rows
    counted, start = first + np.append(0, frames.steps.cumsum()), frames.t[0]
    by_rate = counted + round((start - video_start(start)) * frames.rate)
    from_zero = counted + round(start * frames.rate)
    options = [rows, by_rate, *[from_zero] * int(edges.min() >= from_zero[0])]
    options = [one for one in options if edges.max() <= one[-1] + 1] or [by_rate]
    options = [one for one in options if edges.max() == one[-1] + 1] or options
    doubt = np.ptp([_times(edges, one, frames) for one in options], axis=0).max()
    if doubt > max(MAX_OVERLAP_S, 1.5 / frames.rate):
        raise InputError(
            f"{path}: the recording starts late or lacks frames, so these frame numbers may count "
            f"its rows or its video's frames, which are up to {doubt:.1f} s apart; give seconds in "
            "the columns start and end, or give the recording a column `frame`"
        )
    return options[0]


def _times(edges: Array, numbers: Array, frames: FrameTimes) -> Array:
    beyond = edges - edges.clip(numbers[0], numbers[-1])
    return np.interp(edges, numbers, frames.t) + beyond / frames.rate


def _player_rate(path: Path, end: float, frames: FrameTimes) -> float:
    """The rate at which Label Studio counted. It is a project's setting, which no export holds.

    It should be the video's own. Labels that `end` past the video at that rate show another.
    """
    own = frames.rate
    duration = frames.t[-1] + 1 / own - video_start(frames.t[0])
    others = (rate for rate in PLAYER_RATES if abs(rate / own - 1) > RATE_TOLERANCE)
    fitting = next((rate for rate in others if abs(rate * duration - end) <= 1), None)
    cure = "give each task a key `fps` with the `frameRate` of its Video tag, 24 unless it is set"
    if end <= duration * own * (1 + RATE_TOLERANCE) + 2:
        if fitting and abs(duration * own - end) > 1:
            log.warning(
                "%s: its frames are taken at the video's %.4g a second, but at %d they end just "
                "as it does; %s",
                *(path, own, fitting, cure),
            )
        return own
    if not fitting:
        raise InputError(
            f"{path}: it runs to frame {end:.0f}, and the recording has {duration * own:.0f} at "
            f"{own:.4g} a second, so Label Studio counted at another rate; {cure}"
        )
    log.info("%s: its frames fit the recording at %d a second", path, fitting)
    return fitting


def _at_rate(frames: Array, rate: float) -> Array:
    """Seconds, cut to the millisecond so that a frame whose time was rounded is not left behind."""
    return np.floor(frames / rate * 1000 + 1e-3) / 1000


def _with_edges(spans: Sequence[Span], times: Array) -> list[Span]:
    pairs = zip(spans, times.round(6).tolist(), strict=True)
    return [span._replace(start=start, end=end) for span, (start, end) in pairs]
