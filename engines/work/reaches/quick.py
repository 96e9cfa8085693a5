"""Reaches that are over too soon for a hand to be seen resting, found from every frame.

A brief stay in a bin is a reach if the wrist came from clear of the bin, stopped or turned back
inside it, and went clear again. A sweep does not stop or turn, and jitter does not go clear.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from engines.work.reaches.boxes import BinBox, Point, box_at

MIN_FRAME_INTERVAL_S = 0.024  # frames that come faster are thinned out
MIN_STAY_S = 0.15  # in the bin, by the count of its frames: a real 0.2 s, less their error
MIN_INTERPOLATED_STAY_S = 0.18  # or by interpolation, for frames that fall just outside the walls
MIN_GAP_AROUND_S = 0.22  # at a low frame rate, a stay between two frames this far apart is enough
MAX_STAY_S = 1.2
APPROACH_S, DEPARTURE_S = 0.5, 0.4  # before and after the stay, in which the wrist must be clear
HEADING_SPAN_S = 0.16  # before and after the stay, over which its direction and speed are taken
MIN_STOP_S = 0.08  # the least time over which a stop is measured
TOLERANCE = 1e-3

MIN_TRAVEL_M = 0.07  # outside the bin, plus the mean depth inside it, that count as clear
SAMPLED_DEPTH = 0.75  # of the bin's margin, since the deepest point may fall between two frames
MIN_TURN = math.radians(80)  # between the way in and the way out, that counts as turning back
MAX_STOP_SPEED = 1 / 3  # of the speed on the way in or out, whichever is less
MIN_SIGMAS = 5.0  # standard deviations of the tracker's noise that a travel or a turn must exceed
QUARTILE_PER_SIGMA = 2.7  # the lower quartile of a second difference's length, for unit noise in 3D


@dataclass(slots=True)
class WristSample:
    """Where a wrist was seen."""

    t: float
    wrist: Point


@dataclass(slots=True)
class Stay:
    """Consecutive frames in one bin."""

    box: BinBox
    before: float  # the time of the frame before the first
    first: float
    last: float
    after: float = math.inf  # and of the frame after the last

    @property
    def duration(self) -> float:
        """The wrist is taken to have crossed halfway between two frames."""
        return (self.last + self.after - self.before - self.first) / 2


class QuickReachDetector:
    """Finds the quick reaches of one wrist, from every frame."""

    def __init__(self, is_known: Callable[[Stay], bool]) -> None:
        """`is_known` tells a stay that is part of a known reach, and so needs no judging."""
        self._is_known = is_known
        self._history: deque[WristSample] = deque()
        self._unread: list[WristSample] = []
        self._newest = -math.inf
        self._stay: Stay | None = None
        self._ended: deque[Stay] = deque()  # waiting for the wrist to go clear

    def add(self, t: float, wrist: Point) -> None:
        """Takes a frame, unless it comes too soon. One from well before is a clock jump."""
        if -MAX_STAY_S < t - self._newest < MIN_FRAME_INTERVAL_S:
            return
        if t < self._newest:
            self._forget()
        self._newest = t
        self._unread.append(WristSample(t, wrist))

    def find(self, t: float, boxes: Sequence[BinBox], scale: float) -> list[Stay]:
        """The reaches that are known by the step at `t`. A metre is `scale` units long."""
        for frame in self._unread:
            if (box := box_at(frame.wrist, boxes)) or self._stay:
                self._add_to_stay(frame, box)
            self._history.append(frame)
        self._unread.clear()
        found = []
        while self._ended and t - self._ended[0].last >= DEPARTURE_S - TOLERANCE:
            if self._is_reach(stay := self._ended.popleft(), scale):
                found.append(stay)
        while self._history and t - self._history[0].t > APPROACH_S + MAX_STAY_S + DEPARTURE_S:
            self._history.popleft()
        return found

    def flush(self, scale: float) -> list[Stay]:
        """The reaches that are left when the wrist will not be seen again."""
        found = [stay for stay in self._ended if self._is_reach(stay, scale)]
        self._forget()
        return found

    def _forget(self) -> None:
        for kept in (self._history, self._unread, self._ended):
            kept.clear()
        self._stay, self._newest = None, -math.inf

    def _add_to_stay(self, frame: WristSample, box: BinBox | None) -> None:
        stay = self._stay
        if stay and box and stay.box.name == box.name:
            stay.last = frame.t
            return
        if stay:
            stay.after = frame.t
            self._ended.append(stay)
        before = self._history[-1].t if self._history else -math.inf
        self._stay = Stay(box, before, frame.t, frame.t) if box else None

    def _is_reach(self, stay: Stay, scale: float) -> bool:
        if stay.after - stay.before > MAX_STAY_S or self._is_known(stay):
            return False
        approach = self._between(stay.first - APPROACH_S, stay.before)
        inside = self._between(stay.first, stay.last)
        departure = self._between(stay.after, stay.last + DEPARTURE_S)
        if not (approach and departure and _has_lasted(stay, approach[-1], inside, departure[0])):
            return False
        jitter = _jitter(self._history)
        if not _goes_deep(stay.box, approach, inside, departure, jitter, scale):
            return False
        came = min(approach, key=lambda frame: abs(stay.first - HEADING_SPAN_S - frame.t))
        went = min(departure, key=lambda frame: abs(stay.last + HEADING_SPAN_S - frame.t))
        return _turns_back(came, inside, went, jitter) or _stops(came, inside, went, jitter)

    def _between(self, start: float, end: float) -> list[WristSample]:
        return [frame for frame in self._history if start - TOLERANCE <= frame.t <= end + TOLERANCE]


def _has_lasted(
    stay: Stay, before: WristSample, inside: Sequence[WristSample], after: WristSample
) -> bool:
    """Whether the stay may have lasted 0.2 s. A tracker's spike of one frame does not."""
    if stay.duration >= MIN_STAY_S - TOLERANCE or after.t - before.t >= MIN_GAP_AROUND_S:
        return True
    entered = _crossing_time(stay.box, before, inside[0])
    return _crossing_time(stay.box, after, inside[-1]) - entered >= MIN_INTERPOLATED_STAY_S


def _crossing_time(box: BinBox, outside: WristSample, inside: WristSample) -> float:
    """When a wrist at a steady speed would have crossed the wall between these two frames."""
    clearance, depth = abs(box.depth(outside.wrist)), box.depth(inside.wrist)
    return outside.t + (inside.t - outside.t) * clearance / (clearance + depth + TOLERANCE)


def _goes_deep(
    box: BinBox,
    approach: Sequence[WristSample],
    inside: Sequence[WristSample],
    departure: Sequence[WristSample],
    jitter: float,
    scale: float,
) -> bool:
    """Whether the wrist got well inside the bin, and was well clear of it before and after."""
    depths = [box.depth(frame.wrist) for frame in inside]
    outside = min(max(-box.depth(frame.wrist) for frame in way) for way in (approach, departure))
    travel = sum(depths) / len(depths) + outside
    is_deep = max(depths) >= SAMPLED_DEPTH * box.margin(scale)
    return is_deep and travel >= max(MIN_TRAVEL_M * scale, MIN_SIGMAS * jitter)


def _turns_back(
    came: WristSample, inside: Sequence[WristSample], went: WristSample, jitter: float
) -> bool:
    def path_through(frame: WristSample) -> float:
        return math.dist(came.wrist, frame.wrist) + math.dist(frame.wrist, went.wrist)

    apex = max(inside, key=path_through)
    way_in, way_out = np.subtract(apex.wrist, came.wrist), np.subtract(went.wrist, apex.wrist)
    turn = math.atan2(np.linalg.norm(np.cross(way_in, way_out)), way_in @ way_out)
    detour = path_through(apex) - math.dist(came.wrist, went.wrist)
    return turn >= MIN_TURN and detour >= MIN_SIGMAS * jitter


def _stops(
    came: WristSample, inside: Sequence[WristSample], went: WristSample, jitter: float
) -> bool:
    limit = MAX_STOP_SPEED * min(_speed(came, inside[0]), _speed(inside[-1], went))
    return any(
        math.dist(start.wrist, end.wrist) + jitter <= limit * (end.t - start.t)
        for index, start in enumerate(inside)
        for end in inside[index + 1 :]
        if end.t - start.t >= MIN_STOP_S
    )


def _jitter(history: Iterable[WristSample]) -> float:
    """The standard deviation of the tracker's noise, from the path's smoother parts."""
    wrists = np.array([frame.wrist for frame in history])
    bends = np.linalg.norm(np.diff(wrists, 2, axis=0), axis=1)
    return float(np.percentile(bends, 25)) / QUARTILE_PER_SIGMA


def _speed(start: WristSample, end: WristSample) -> float:
    return math.dist(start.wrist, end.wrist) / (end.t - start.t)
