"""Notices a sensor whose view of someone is stuck on one pose.

A stuck view is the steadiest of all, and would otherwise win against every view that moves.
"""

import math
from collections.abc import Iterable, Sequence

from calibration.placement import Array
from engines.fusion.body import BodyView, ViewName
from engines.fusion.geometry import length, nanmean
from engines.tracking.stillness import Stillness
from engines.tracking.tracks import MAX_UNSEEN_S

FROZEN_AFTER_S = 0.29  # of nothing but jitter, after which a view gives way to the others
COMPARE_INTERVAL_S = 0.5
# A view misses a movement if its joints stay within MAX_STILL_M of one pose, on average, while
# another view of that person goes further than MIN_MOVE_M between two comparisons.
MAX_STILL_M, MIN_MOVE_M = 0.005, 0.06
GLITCH_MISSES = 2  # that a glitch in the other view can cause: one as it jumps, one as it returns
STUCK_AFTER_MISSES = 4


class _History:
    """One sensor's view of one person, through time."""

    def __init__(self, t: float, view: BodyView) -> None:
        self.stillness, self.last_seen, self.view = Stillness(t, view.xyz), t, view
        self.misses = 0  # movements that other views have shown since this one last moved
        self.never_moved = False  # whether it came as a newcomer who never moved
        self._resting = self._compared = view.xyz

    @property
    def is_stuck(self) -> bool:
        """Whether the view is stuck. Colour is too smooth to be judged by its drift alone."""
        has_no_drift = self.stillness.is_stuck and not self.view.colour_only
        return has_no_drift or self.misses >= STUCK_AFTER_MISSES

    @property
    def is_frozen(self) -> bool:
        return self.stillness.frozen_for > FROZEN_AFTER_S or self.misses > GLITCH_MISSES

    def update(self, t: float, view: BodyView) -> None:
        self.last_seen, self.view = t, view
        self.stillness.update(t, view.xyz)
        self.never_moved &= not self.stillness.has_moved
        if self.misses and not self._is_resting():
            self.misses = 0

    def compare(self) -> tuple[bool, bool]:
        """Whether it has kept still since the last call, and whether it has clearly moved."""
        still = self._is_resting()
        moved = self._distance_from(self._compared) > MIN_MOVE_M
        self._resting, self._compared = self._resting if still else self.view.xyz, self.view.xyz
        return still, moved

    def _is_resting(self) -> bool:
        """Whether the view shows only jitter, even jitter that its tracker has smoothed."""
        only_jitter = self.stillness.frozen_for > FROZEN_AFTER_S
        return only_jitter or self._distance_from(self._resting) < MAX_STILL_M

    def _distance_from(self, xyz: Array) -> float:
        return float(nanmean(length(self.view.xyz - xyz)))


class StuckDetector:
    """Judges each view by its own drift, and against the other views of the same person."""

    def __init__(self) -> None:
        self._histories: dict[ViewName, _History] = {}
        self._compared = -math.inf

    @property
    def sensors(self) -> list[int]:
        """The sensors that have a view that is stuck."""
        return sorted({sensor for (sensor, _), one in self._histories.items() if one.is_stuck})

    def update(self, t: float, sensors: Sequence[Sequence[BodyView]]) -> None:
        histories = {k: h for k, h in self._histories.items() if t - h.last_seen <= MAX_UNSEEN_S}
        for view in (view for views in sensors for view in views):
            if history := histories.get(view.name):
                history.update(t, view)
            else:
                histories[view.name] = _History(t, view)
        self._histories = histories

    def compare(self, t: float, people: Iterable[Iterable[ViewName]]) -> None:
        """Counts the movements that each view misses. `people` has each person's views' names."""
        if t - self._compared < COMPARE_INTERVAL_S - 1e-3:
            return
        self._compared = t
        found = {name: h.compare() for name, h in self._histories.items() if h.last_seen >= t}
        for names in people:
            views = {name: found[name] for name in names if name in found}
            any_moved = any(moved for _, moved in views.values())
            for name, (still, _) in views.items():
                history = self._histories[name]
                if still and any_moved:
                    history.misses += 1
                elif history.misses and not history.is_stuck:
                    history.misses -= 1

    def has_moved(self, view: BodyView) -> bool:
        history = self._histories.get(view.name)
        return history is None or history.stillness.has_moved

    def leave_out(self, names: Iterable[ViewName]) -> None:
        """Leaves these views out until they move."""
        for name in names:
            self._histories[name].never_moved = True

    def filter(self, sensors: Sequence[Sequence[BodyView]]) -> list[list[BodyView]]:
        """Returns the views that are not stuck, with those that may be marked as `frozen`."""
        return [[kept for view in views if (kept := self._filtered(view))] for views in sensors]

    def _filtered(self, view: BodyView) -> BodyView | None:
        history = self._histories.get(view.name)
        if history and (history.is_stuck or history.never_moved):
            return None
        return view._replace(frozen=True) if history and history.is_frozen else view
