"""One source's joints and actions become `posture` and `lift` records."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from calibration.angles import measure
from calibration.poses import STANDARD, Poses
from engines.dest.segmenter import Change
from engines.work.ergonomics.lifts import Handling, Sighting, lift_record
from engines.work.ergonomics.pace import Pace
from engines.work.ergonomics.parts import task_factors
from engines.work.ergonomics.postures import Minute, Task
from engines.work.ergonomics.scores import Score, score
from engines.work.ergonomics.settings import GRIPS, ErgonomicsSettings
from engines.work.records import Finding

HISTORY = 30.0  # seconds of joints, in which a pick or place is looked up once it has ended

Findings = Sequence[Finding]


@dataclass(slots=True)
class _Person:
    history: deque[Sighting]
    minute: Minute | None = None
    pick: Handling | None = None  # that has not been placed
    score: tuple[int, ...] = ()  # the newest


class Assessor:
    """Follows people by model steps, so that neither frame rate nor batching counts."""

    def __init__(self, settings: ErgonomicsSettings, rate: float, pace: Pace | None = None) -> None:
        self._rate, self._a_minute, self._pace = rate, max(round(60 * rate), 1), pace or Pace()
        self._people: dict[str, _Person] = {}
        self._configured, self._levelled = settings, False
        self._use(settings)
        self.look(Poses(np.zeros(0), [], np.zeros((0, len(STANDARD), 3), np.float32)))  # compiles

    def look(self, poses: Poses) -> None:
        """Scores all the rows that the next steps refer to."""
        self._xyz, self._scores = poses.xyz, score(measure(poses.xyz, poses.extra), self._task)
        if poses.levelled != self._levelled:
            self._levelled = poses.levelled
            self._use(self._given)

    def step(self, person: str, t: float, row: int, task: Task = None) -> Findings:
        if not (one := self._people.get(person)):
            one = self._people[person] = _Person(deque(maxlen=max(round(HISTORY * self._rate), 1)))
            self._pace.appear(person, t)
        one.history.append(Sighting(t, self._xyz[row], self._given))
        if not (minute := one.minute):
            minute = one.minute = Minute(t, self._rate)
            minute.assumed = self._assumed
        one.score = tuple(self._scores[row].tolist())
        minute.add(t, one.score, task)
        if minute.steps < self._a_minute:
            return ()
        one.minute = None
        return [minute.record()]

    def change(self, person: str, change: Change, offset: float = 0.0) -> Findings:
        """`offset` is Unix time less the person's."""
        if change.duration is None or not (one := self._people.get(person)):
            return ()
        start, end, pick = change.t - change.duration, change.t, one.pick
        if _matches(change.action, self._given.pick):
            one.pick = Handling.of(one.history, start, end)
            if pick and abs(pick.end - start) < 1e-3:
                one.pick = pick.continued_by(one.pick)
        elif pick and _matches(change.action, self._given.place):
            one.pick, place = None, Handling.of(one.history, start, end)
            workload = self._pace.add(person, pick.start, pick.start + offset)
            record = lift_record(pick, place, workload)
            if change.reason != "boundary":
                record["assumed"]["place"] = "its end was not seen"
            return [record]
        return ()

    def latest(self, person: str) -> tuple[int | None, int | None]:
        """Their REBA and RULA at the newest step, where those could be scored."""
        if not (one := self._people.get(person)):
            return None, None
        scored = Score(*one.score)
        return scored.reba or None, scored.rula or None

    def owed(self, person: str) -> Findings:
        """What `leave` would give now."""
        one = self._people.get(person)
        return [one.minute.record()] if one and one.minute else ()

    def leave(self, person: str) -> Findings:
        owed = self.owed(person)
        if one := self._people.pop(person, None):
            self._pace.leave(person, one.history[-1].t)
        return owed

    def mark(self, key: str, value: Any) -> None:
        """A load or a grip holds until the next, and None brings back the config's."""
        if key == "load_kg" or (key == "grip" and value in (*GRIPS, None)):
            value = getattr(self._configured, key) if value is None else value
            self._use(self._given.model_copy(update={key: value}))

    def _use(self, given: ErgonomicsSettings) -> None:
        self._given, self._task = given, task_factors(given)
        unknown = {
            "load": given.load_kg is None and "none",
            "grip": given.grip is None and "good",
            "wrist": given.wrist is None and "straight",
            "activity": given.static is given.repetitive is None and "not static or repetitive",
            "vertical": not self._levelled and "the source's own, as no tilt is known",
        }
        self._assumed = {key: text for key, text in unknown.items() if text}
        for one in self._people.values():
            if one.minute:
                one.minute.assumed = {**one.minute.assumed, **self._assumed}


def _matches(action: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(action, pattern) for pattern in patterns)
