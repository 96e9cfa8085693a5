"""Reaches that are over too soon for a hand to be seen resting, found from every frame.

A brief stay in a bin is a reach if the wrist came from clear of the bin, stopped or turned back
inside it, and went clear again. A sweep does not stop or turn, and jitter does not go clear.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from engines.work.reaches.hands import BinExtent, Point

# Seconds
MIN_FRAME_INTERVAL = 0.024  # frames that come faster are thinned out
MIN_STAY = 0.15  # in the bin, by the count of its frames: a real 0.2 s, less their error
MIN_INTERPOLATED_STAY = 0.18  # or by interpolation, for frames that fall just outside the walls
MIN_GAP_AROUND = 0.22  # at a low frame rate, a stay between two frames this far apart is enough
MAX_STAY = 1.2
APPROACH, DEPARTURE = 0.5, 0.4  # before and after the stay, in which the wrist must be clear
HEADING_SPAN = 0.16  # before and after the stay, over which its direction and speed are taken
STOP_SPAN = 0.08  # the least time over which a stop is measured
SLACK = 1e-3

MIN_TRAVEL = 0.07  # metres outside the bin, plus the mean depth inside it, that count as clear
SAMPLED_DEPTH = 0.75  # of the bin's margin, since the deepest point may fall between two frames
MIN_TURN = math.radians(80)  # between the way in and the way out, that counts as turning back
MAX_STOP_SPEED = 1 / 3  # of the speed on the way in or out, whichever is less
ABOVE_JITTER = 5.0  # standard deviations of the tracker's noise that a travel or a turn must exceed
BEND_PER_JITTER = 2.7  # the lower quartile of a second difference's length, for unit noise in 3D


class WristSample(NamedTuple):
    """Where a wrist was seen."""

    t: float
    wrist: Point


@dataclass(slots=True)
class Stay:
    """Consecutive frames in one bin."""

    box: BinExtent
    before: float  # the time of the frame before the first
    first: float
    last: float
    after: float = math.inf  # and of the frame after the last

    @property
    def duration(self) -> float:
        """The wrist is taken to have crossed halfway between two frames."""
        return (self.last + self.after - self.before - self.first) / 2


class QuickReaches:
    """Follows one wrist from frame to frame."""

    def __init__(self) -> None:
        self._trail: deque[WristSample] = deque()
        self._unread: list[WristSample] = []
        self._newest = -math.inf
        self._stay: Stay | None = None
        self._ended: deque[Stay] = deque()  # waiting for the wrist to go clear

    def is_due(self, t: float) -> bool:
        """Whether a frame at `t` is wanted. One from well before the newest is a clock jump."""
        return not -MAX_STAY < t - self._newest < MIN_FRAME_INTERVAL

    def add(self, t: float, wrist: Point) -> None:
        if t < self._newest:
            self.flush()
        self._newest = t
        self._unread.append(WristSample(t, wrist))

    def find(self, t: float, boxes: Sequence[BinExtent]) -> list[Stay]:
        """The reaches that are known by the step at `t`."""
        for frame in self._unread:
            self._follow(frame, box_at(frame.wrist, boxes))
        self._unread.clear()
        found = []
        while self._ended and t - self._ended[0].last >= DEPARTURE - SLACK:
            if self._is_reach(stay := self._ended.popleft()):
                found.append(stay)
        while self._trail and t - self._trail[0].t > APPROACH + MAX_STAY + DEPARTURE:
            self._trail.popleft()
        return found

    def flush(self) -> list[Stay]:
        """The reaches that are left when the wrist will not be seen again."""
        found = list(filter(self._is_reach, self._ended))
        for kept in (self._trail, self._unread, self._ended):
            kept.clear()
        self._stay, self._newest = None, -math.inf
        return found

    def _follow(self, frame: WristSample, box: BinExtent | None) -> None:
        stay = self._stay
        if stay and box and stay.box.name == box.name:
            stay.last = frame.t
        elif stay or box:
            if stay:
                stay.after = frame.t
                self._ended.append(stay)
            before = self._trail[-1].t if self._trail else -math.inf
            self._stay = Stay(box, before, frame.t, frame.t) if box else None
        self._trail.append(frame)

    def _is_reach(self, stay: Stay) -> bool:
        if stay.after - stay.before > MAX_STAY:
            return False
        approach = self._between(stay.first - APPROACH, stay.before)
        inside = self._between(stay.first, stay.last)
        departure = self._between(stay.after, stay.last + DEPARTURE)
        if not (approach and departure and _lasts(stay, approach[-1], inside, departure[0])):
            return False
        jitter = _jitter(self._trail)
        if not _goes_deep(stay.box, approach, inside, departure, jitter):
            return False
        came = min(approach, key=lambda frame: abs(stay.first - HEADING_SPAN - frame.t))
        went = min(departure, key=lambda frame: abs(stay.last + HEADING_SPAN - frame.t))
        return _turns_back(came, inside, went, jitter) or _stops(came, inside, went, jitter)

    def _between(self, start: float, end: float) -> list[WristSample]:
        return [frame for frame in self._trail if start - SLACK <= frame.t <= end + SLACK]


def box_at(point: Point, boxes: Sequence[BinExtent]) -> BinExtent | None:
    """The first that holds it."""
    x, y, z = point
    for box in boxes:
        low, high = box.low, box.high  # as `holds`, less a call for each hand, bin and frame
        if low[0] <= x <= high[0] and low[1] <= y <= high[1] and low[2] <= z <= high[2]:
            return box
    return None


def _lasts(
    stay: Stay, before: WristSample, inside: Sequence[WristSample], after: WristSample
) -> bool:
    """Whether the stay may have lasted 0.2 s. A tracker's spike of one frame does not."""
    if stay.duration >= MIN_STAY - SLACK or after.t - before.t >= MIN_GAP_AROUND:
        return True
    entered, left = _crossing(stay.box, before, inside[0]), _crossing(stay.box, after, inside[-1])
    return left - entered >= MIN_INTERPOLATED_STAY


def _crossing(box: BinExtent, outside: WristSample, inside: WristSample) -> float:
    """When a wrist at a steady speed would have crossed the wall between these two frames."""
    clearance, depth = abs(box.depth(outside.wrist)), box.depth(inside.wrist)
    return outside.t + (inside.t - outside.t) * clearance / (clearance + depth + SLACK)


def _goes_deep(
    box: BinExtent,
    approach: Sequence[WristSample],
    inside: Sequence[WristSample],
    departure: Sequence[WristSample],
    jitter: float,
) -> bool:
    """Whether the wrist got well inside the bin, and was well clear of it before and after."""
    depths = [box.depth(frame.wrist) for frame in inside]
    outside = min(max(-box.depth(frame.wrist) for frame in way) for way in (approach, departure))
    travel = sum(depths) / len(depths) + outside
    return max(depths) >= SAMPLED_DEPTH * box.margin and travel >= max(
        MIN_TRAVEL, ABOVE_JITTER * jitter
    )


def _turns_back(
    came: WristSample, inside: Sequence[WristSample], went: WristSample, jitter: float
) -> bool:
    def path_through(frame: WristSample) -> float:
        return math.dist(came.wrist, frame.wrist) + math.dist(frame.wrist, went.wrist)

    apex = max(inside, key=path_through)
    way_in, way_out = np.subtract(apex.wrist, came.wrist), np.subtract(went.wrist, apex.wrist)
    turn = math.atan2(np.linalg.norm(np.cross(way_in, way_out)), way_in @ way_out)
    detour = path_through(apex) - math.dist(came.wrist, went.wrist)
    return turn >= MIN_TURN and detour >= ABOVE_JITTER * jitter


def _stops(
    came: WristSample, inside: Sequence[WristSample], went: WristSample, jitter: float
) -> bool:
    limit = MAX_STOP_SPEED * min(_speed(came, inside[0]), _speed(inside[-1], went))
    return any(
        math.dist(start.wrist, end.wrist) + jitter <= limit * (end.t - start.t)
        for index, start in enumerate(inside)
        for end in inside[index + 1 :]
        if end.t - start.t >= STOP_SPAN
    )


def _jitter(trail: Iterable[WristSample]) -> float:
    """The standard deviation of the tracker's noise, from the path's smoother parts."""
    wrists = np.array([frame.wrist for frame in trail])
    bends = np.linalg.norm(np.diff(wrists, 2, axis=0), axis=1)
    return float(np.percentile(bends, 25)) / BEND_PER_JITTER


def _speed(start: WristSample, end: WristSample) -> float:
    return math.dist(start.wrist, end.wrist) / (end.t - start.t)
