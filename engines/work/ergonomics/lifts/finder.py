"""Pairs each pick with its place, also through a short loss of sight or a new track number."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from calibration.poses import JOINT
from engines.dest.decoding.segmenter import Transition
from engines.work.ergonomics.lifts.pace import SAME_PLACE, Pace, Place, Workload
from engines.work.ergonomics.lifts.record import BodySample, Handling, lift_record
from engines.work.records import Finding

HISTORY = 30.0  # seconds of joints, in which a pick or place is looked up once it has ended
JUST_APPEARED = 0.5  # seconds in view, within which an action may have begun unseen
MAX_UNSEEN = 5.0  # seconds out of view, after which a load is no longer taken to be in hand
SAME_LIFT = 60.0  # seconds within which a second pick, with no place between, is counted once


class _Load(NamedTuple):
    """A pick that has not been placed. It is counted at once, in case its place goes unseen."""

    pick: Handling
    counted: float  # when
    workload: Workload
    is_cut_off: bool  # whether they went out of view during the pick


@dataclass(slots=True)
class _Lifter:
    first: BodySample
    history: deque[BodySample]
    load: _Load | None = None
    is_new: bool = True  # they may yet turn out to have carried a load into view


class _Departure(NamedTuple):
    """Someone who went out of view with a load."""

    person: str
    sighting: BodySample  # their last
    load: _Load


class LiftFinder:
    """Makes the `lift` records of one source's people."""

    def __init__(self, rate: float, pace: Pace) -> None:
        self._steps_kept, self._pace = max(round(HISTORY * rate), 1), pace
        self._people: dict[str, _Lifter] = {}
        self._departures: list[_Departure] = []

    def see(self, person: str, sighting: BodySample) -> None:
        if not (one := self._people.get(person)):
            one = self._people[person] = _Lifter(sighting, deque(maxlen=self._steps_kept))
            self._pace.appear(person, sighting.t)
        one.history.append(sighting)

    def change(self, person: str, change: Transition, offset: float) -> Sequence[Finding]:
        """`offset` is Unix time less the person's."""
        if change.duration is None or not (one := self._people.get(person)):
            return ()
        given = one.history[-1].given
        is_pick = _matches(change.action, given.pick)
        if not (is_pick or _matches(change.action, given.place)):
            return ()
        is_cut_off = change.reason != "boundary"
        handling = Handling.of(one.history, change.t - change.duration, change.t, is_cut_off)
        if change.late:  # it happened out of view, and these joints are from afterwards
            handling = handling._replace(grasp="body")
        self._carry_in(person, one)
        if is_pick:
            one.load = self._take_up(person, one, handling, is_cut_off, offset)
            return ()
        load, one.load = one.load, None
        if not load:
            return ()
        record = lift_record(load.pick, handling, load.workload)
        if is_cut_off:
            record["assumed"]["place"] = "its end was not seen"
        return [record]

    def leave(self, person: str) -> None:
        if not (one := self._people.pop(person, None)):
            return
        last = one.history[-1]
        self._carry_in(person, one)
        self._pace.leave(person, last.t)
        self._departures = [d for d in self._departures if abs(last.t - d.sighting.t) < HISTORY]
        if one.load:
            self._departures.append(_Departure(person, last, one.load))

    def _take_up(
        self, person: str, one: _Lifter, pick: Handling, is_cut_off: bool, offset: float
    ) -> _Load:
        if load := one.load:
            earlier, just_appeared = load.pick, pick.start - one.first.t < JUST_APPEARED
            if abs(earlier.end - pick.start) < 1e-3:
                return load._replace(pick=earlier.continued_by(pick), is_cut_off=is_cut_off)
            if load.is_cut_off and just_appeared:  # one pick, whose middle was hidden
                whole = pick._replace(start=earlier.start, grasp="body")
                return load._replace(pick=whole, is_cut_off=is_cut_off)
            if earlier.start >= one.first.t and pick.start - load.counted < SAME_LIFT:
                return load._replace(pick=pick, is_cut_off=is_cut_off)
        workload = self._pace.add(person, pick.start, pick.start + offset, _place(one.history[-1]))
        return _Load(pick, pick.start, workload, is_cut_off)

    def _carry_in(self, person: str, one: _Lifter) -> None:
        """Gives a newcomer the load of whoever has just left view, by that name or near there."""
        if not one.is_new:
            return
        one.is_new, here = False, _place(one.first)
        for index, (name, last, load) in enumerate(self._departures):
            there = _place(last)
            is_near = bool(here and there and math.dist(here, there) <= SAME_PLACE)
            if (name == person or is_near) and -JUST_APPEARED < one.first.t - last.t < MAX_UNSEEN:
                one.load = load
                del self._departures[index]
                return


def _place(sighting: BodySample) -> Place | None:
    x, y, _ = sighting.xyz[JOINT["neck"]].tolist()
    return (x, y) if math.isfinite(x + y) else None


def _matches(action: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(action, pattern) for pattern in patterns)
