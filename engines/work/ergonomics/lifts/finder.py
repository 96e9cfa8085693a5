"""Pairs each pick with its place, also through a short loss of sight or a new track number."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from calibration.skeleton import NECK
from engines.dest.decoding.segmenter import Transition
from engines.records import LiftFields
from engines.work.ergonomics.lifts.pace import Pace, Place, Workload, is_same_workplace
from engines.work.ergonomics.lifts.record import BodySample, Handling, lift_record

HISTORY_S = 30.0  # of joints, in which a pick or place is looked up once it has ended
JUST_APPEARED_S = 0.5  # in view, within which an action may have begun unseen
MAX_UNSEEN_S = 5.0  # out of view, after which a load is no longer taken to be in hand
SAME_LIFT_S = 60.0  # within which a second pick, with no place between, is counted once


class _Load(NamedTuple):
    """A pick that has not been placed. It is counted at once, in case its place goes unseen."""

    pick: Handling
    counted_at: float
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
    sample: BodySample  # their last
    load: _Load


class LiftFinder:
    """Makes the `lift` records of one source's people."""

    def __init__(self, rate: float, pace: Pace) -> None:
        self._steps_kept, self._pace = max(round(HISTORY_S * rate), 1), pace
        self._people: dict[str, _Lifter] = {}
        self._departures: list[_Departure] = []

    def add_sample(self, person: str, sample: BodySample) -> None:
        if not (lifter := self._people.get(person)):
            lifter = self._people[person] = _Lifter(sample, deque(maxlen=self._steps_kept))
            self._pace.appear(person, sample.t)
        lifter.history.append(sample)

    def apply_transition(
        self, person: str, change: Transition, offset: float
    ) -> Sequence[LiftFields]:
        """Returns the lift that an action's end completes. `offset` is Unix time minus `t`."""
        if change.duration is None or not (lifter := self._people.get(person)):
            return ()
        settings = lifter.history[-1].settings
        is_pick = _matches(change.action, settings.pick)
        if not (is_pick or _matches(change.action, settings.place)):
            return ()
        is_cut_off = change.reason != "boundary"
        handling = Handling.of(lifter.history, change.t - change.duration, change.t, is_cut_off)
        if change.late:  # it happened out of view, and these joints are from afterwards
            handling = handling._replace(grasp="body")
        self._inherit_load(person, lifter)
        if is_pick:
            lifter.load = self._pick_up(person, lifter, handling, is_cut_off, offset)
            return ()
        load, lifter.load = lifter.load, None
        if not load:
            return ()
        record = lift_record(load.pick, handling, load.workload)
        if is_cut_off:
            record["assumed"]["place"] = "its end was not seen"
        return [record]

    def leave(self, person: str) -> None:
        if not (lifter := self._people.pop(person, None)):
            return
        last = lifter.history[-1]
        self._inherit_load(person, lifter)
        self._pace.leave(person, last.t)
        self._departures = [d for d in self._departures if abs(last.t - d.sample.t) < HISTORY_S]
        if lifter.load:
            self._departures.append(_Departure(person, last, lifter.load))

    def _pick_up(
        self, person: str, lifter: _Lifter, pick: Handling, is_cut_off: bool, offset: float
    ) -> _Load:
        """The load after a pick. A pick that continues an earlier one is not counted again."""
        if load := lifter.load:
            earlier, just_appeared = load.pick, pick.start - lifter.first.t < JUST_APPEARED_S
            if abs(earlier.end - pick.start) < 1e-3:
                return load._replace(pick=earlier.continued_by(pick), is_cut_off=is_cut_off)
            if load.is_cut_off and just_appeared:  # one pick, whose middle was hidden
                whole = pick._replace(start=earlier.start, grasp="body")
                return load._replace(pick=whole, is_cut_off=is_cut_off)
            if earlier.start >= lifter.first.t and pick.start - load.counted_at < SAME_LIFT_S:
                return load._replace(pick=pick, is_cut_off=is_cut_off)
        position = _position(lifter.history[-1])
        workload = self._pace.add(person, pick.start, pick.start + offset, position)
        return _Load(pick, pick.start, workload, is_cut_off)

    def _inherit_load(self, person: str, lifter: _Lifter) -> None:
        """Gives a newcomer the load of whoever has just left view, by that name or near there."""
        if not lifter.is_new:
            return
        lifter.is_new, here = False, _position(lifter.first)
        for index, (name, last, load) in enumerate(self._departures):
            is_near = is_same_workplace(here, _position(last))
            unseen_for = lifter.first.t - last.t
            if (name == person or is_near) and -JUST_APPEARED_S < unseen_for < MAX_UNSEEN_S:
                lifter.load = load
                del self._departures[index]
                return


def _position(sample: BodySample) -> Place | None:
    x, y, _ = sample.xyz[NECK].tolist()
    return (x, y) if math.isfinite(x + y) else None


def _matches(action: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(action, pattern) for pattern in patterns)
