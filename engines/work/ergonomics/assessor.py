"""Makes the `posture` and `lift` records of one source from its joints and actions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from calibration.angles import measure
from calibration.poses import STANDARD, Poses
from engines.records import PostureFields
from engines.work.ergonomics.lifts.finder import LiftFinder
from engines.work.ergonomics.lifts.pace import Pace
from engines.work.ergonomics.lifts.record import BodySample
from engines.work.ergonomics.parts import task_factors
from engines.work.ergonomics.postures import PostureWindow, Task
from engines.work.ergonomics.scores import score
from engines.work.ergonomics.settings import GRIPS, ErgonomicsSettings, assumptions

POSTURE_WINDOW_S = 60  # the most that one `posture` record covers
Postures = Sequence[PostureFields]


class Assessor:
    """Assesses people at each model step, so that neither frame rate nor batching matters."""

    def __init__(self, settings: ErgonomicsSettings, rate: float, pace: Pace | None = None) -> None:
        self._rate, self._window_steps = rate, max(round(POSTURE_WINDOW_S * rate), 1)
        self.lifts = LiftFinder(rate, pace or Pace())
        self._windows: dict[str, PostureWindow] = {}  # by person
        self._latest: dict[str, tuple[int, ...]] = {}  # each person's newest Score
        self._configured, self._levelled, self.is_enabled = settings, False, settings.enabled
        self._apply_settings(settings)
        self.score_frames(
            Poses(np.zeros(0), [], np.zeros((0, len(STANDARD), 3), np.float32))
        )  # compiles

    def score_frames(self, poses: Poses) -> None:
        """Scores all the rows that the next steps refer to. Z must be up: see Leveller."""
        if not self.is_enabled:
            return
        self._times, self._xyz = poses.t.tolist(), poses.xyz
        self._scores = score(measure(poses.xyz, poses.extra, poses.neck_offset), self._factors)
        if poses.levelled != self._levelled:
            self._levelled = poses.levelled
            self._apply_settings(self._settings)

    def step(self, person: str, t: float, row: int, task: Task = None) -> Postures:
        """Adds a scored row to a person's postures. Returns the record of a minute that is full."""
        if not self.is_enabled:
            return ()
        sample = BodySample(t, max(t, self._times[row]), self._xyz[row], self._settings)
        self.lifts.add_sample(person, sample)
        if not (window := self._windows.get(person)):
            window = self._windows[person] = PostureWindow(t, self._rate, self._assumed)
        scored = self._latest[person] = tuple(self._scores[row].tolist())
        window.add(t, scored, task)
        return () if window.steps < self._window_steps else self.end_window(person)

    def latest_scores(self, person: str) -> tuple[int | None, int | None]:
        """Their REBA and RULA at the newest step, where those could be scored."""
        reba, rula, *_ = self._latest.get(person, (0, 0))
        return reba or None, rula or None

    def pending(self, person: str) -> Postures:
        """Their postures since the last record, as `leave` would send them now."""
        return [self._windows[person].record()] if person in self._windows else ()

    def end_window(self, person: str) -> Postures:
        """Returns their postures so far, and starts a new minute. A lift in progress goes on."""
        return [self._windows.pop(person).record()] if person in self._windows else ()

    def leave(self, person: str) -> Postures:
        self._latest.pop(person, None)
        self.lifts.leave(person)
        return self.end_window(person)

    def mark(self, key: str, value: Any) -> None:
        """Sets the load or the grip until the next mark. None brings back the config's."""
        if key == "load_kg" or (key == "grip" and value in (*GRIPS, None)):
            value = getattr(self._configured, key) if value is None else value
            self._apply_settings(self._settings.model_copy(update={key: value}))

    def _apply_settings(self, settings: ErgonomicsSettings) -> None:
        self._settings, self._factors = settings, task_factors(settings)
        self._assumed = assumptions(settings, levelled=self._levelled)
        for window in self._windows.values():
            window.assumed = window.assumed | self._assumed
