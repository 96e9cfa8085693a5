"""One source's joints and actions become `posture` and `lift` records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from calibration.angles import measure
from calibration.poses import STANDARD, Poses
from engines.dest.decoding.segmenter import Transition
from engines.work.ergonomics.lifts.finder import LiftFinder
from engines.work.ergonomics.lifts.pace import Pace
from engines.work.ergonomics.lifts.record import BodySample
from engines.work.ergonomics.parts import task_factors
from engines.work.ergonomics.postures import Minute, Task
from engines.work.ergonomics.scores import Score, score
from engines.work.ergonomics.settings import GRIPS, ErgonomicsSettings
from engines.work.records import Finding

Findings = Sequence[Finding]


@dataclass(slots=True)
class _AssessedPerson:
    minute: Minute | None = None
    score: tuple[int, ...] = ()  # the newest


class Assessor:
    """Follows people by model steps, so that neither frame rate nor batching counts."""

    def __init__(self, settings: ErgonomicsSettings, rate: float, pace: Pace | None = None) -> None:
        self._rate, self._a_minute = rate, max(round(60 * rate), 1)
        self._lifts = LiftFinder(rate, pace or Pace())
        self._people: dict[str, _AssessedPerson] = {}
        self._configured, self._levelled = settings, False
        self._use(settings)
        self.look(Poses(np.zeros(0), [], np.zeros((0, len(STANDARD), 3), np.float32)))  # compiles

    def look(self, poses: Poses) -> None:
        """Scores all the rows that the next steps refer to. Z must be up: see Leveller."""
        self._times, self._xyz = poses.t.tolist(), poses.xyz
        self._scores = score(measure(poses.xyz, poses.extra, poses.neck_offset), self._task)
        if poses.levelled != self._levelled:
            self._levelled = poses.levelled
            self._use(self._given)

    def step(self, person: str, t: float, row: int, task: Task = None) -> Findings:
        if not (one := self._people.get(person)):
            one = self._people[person] = _AssessedPerson()
        self._lifts.see(
            person, BodySample(t, max(t, self._times[row]), self._xyz[row], self._given)
        )
        if not (minute := one.minute):
            minute = one.minute = Minute(t, self._rate)
            minute.assumed = self._assumed
        one.score = tuple(self._scores[row].tolist())
        minute.add(t, one.score, task)
        if minute.steps < self._a_minute:
            return ()
        one.minute = None
        return [minute.record()]

    def change(self, person: str, change: Transition, offset: float = 0.0) -> Findings:
        """`offset` is Unix time less the person's."""
        return self._lifts.change(person, change, offset)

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

    def end_minute(self, person: str) -> Findings:
        """Ends their minute of postures early. A lift in progress goes on."""
        owed = self.owed(person)
        if one := self._people.get(person):
            one.minute = None
        return owed

    def leave(self, person: str) -> Findings:
        owed = self.owed(person)
        self._people.pop(person, None)
        self._lifts.leave(person)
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
            "vertical": not self._levelled and "found from upright people, as no tilt is given",
        }
        self._assumed = {key: text for key, text in unknown.items() if text}
        for one in self._people.values():
            if one.minute:
                one.minute.assumed = {**one.minute.assumed, **self._assumed}
