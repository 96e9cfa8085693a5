"""Notices a sensor whose view of someone is stuck on one pose.

A stuck view is the steadiest of all, and would otherwise win against every view that moves.
"""

import math
from collections.abc import Iterable, Sequence

from calibration.placement import Array
from engines.fusion.body import BodyView, ViewName
from engines.fusion.geometry import length, mean_seen
from engines.tracking.stillness import Stillness

FROZEN_AFTER = 0.29  # seconds of nothing but jitter, after which a view gives way to the others
FORGOTTEN = 2.0  # seconds for which a view that is not seen keeps its history
COMPARE_EVERY = 0.5  # seconds
# Metres that a view's joints travel, on average. A view misses a movement if it stays within STILL
# of one pose while another view of that person goes further than MOVING between two comparisons.
STILL, MOVING = 0.005, 0.06
GLITCH_MISSES = 2  # that a glitch in the other view can cause: one as it leaps, one as it returns
STUCK_AFTER_MISSES = 4


class _History:
    """One sensor's view of one person, through time."""

    def __init__(self, t: float, view: BodyView) -> None:
        self.stillness, self.last, self.view = Stillness(t, view.xyz), t, view
        self.misses = 0  # movements that other views have shown since this one last moved
        self.is_lifeless = False  # whether it came as a newcomer who never moved
        self._resting = self._compared = view.xyz

    @property
    def is_stuck(self) -> bool:
        """A camera with no depth smooths a still person too much to be judged by itself."""
        return self.misses >= STUCK_AFTER_MISSES or (self.stillness.is_stuck and not self.view.flat)

    @property
    def is_frozen(self) -> bool:
        return self.stillness.frozen_for > FROZEN_AFTER or self.misses > GLITCH_MISSES

    def see(self, t: float, view: BodyView) -> None:
        self.last, self.view = t, view
        self.stillness.see(t, view.xyz)
        self.is_lifeless &= not self.stillness.has_moved
        if self.misses and not self._is_resting():
            self.misses = 0

    def compare(self) -> tuple[bool, bool]:
        """Whether it has kept still since the last call, and whether it has clearly moved."""
        still = self._is_resting()
        moved = self._distance_from(self._compared) > MOVING
        self._resting, self._compared = self._resting if still else self.view.xyz, self.view.xyz
        return still, moved

    def _is_resting(self) -> bool:
        """The distance allows for jitter that the tracker has smoothed, which looks like drift."""
        only_jitter = self.stillness.frozen_for > FROZEN_AFTER
        return only_jitter or self._distance_from(self._resting) < STILL

    def _distance_from(self, xyz: Array) -> float:
        return float(mean_seen(length(self.view.xyz - xyz)))


class StuckDetector:
    """Judges each view by its own drift, and against the other views of the same person."""

    def __init__(self) -> None:
        self._histories: dict[ViewName, _History] = {}
        self._compared = -math.inf

    @property
    def sensors(self) -> list[int]:
        """Those with a view that is stuck."""
        return sorted({sensor for (sensor, _), one in self._histories.items() if one.is_stuck})

    def see(self, t: float, sensors: Sequence[Sequence[BodyView]]) -> None:
        histories = {name: h for name, h in self._histories.items() if t - h.last <= FORGOTTEN}
        for view in (view for views in sensors for view in views):
            if history := histories.get(view.name):
                history.see(t, view)
            else:
                histories[view.name] = _History(t, view)
        self._histories = histories

    def compare(self, t: float, people: Iterable[Iterable[ViewName]]) -> None:
        """`people` holds the names of each person's views."""
        if t - self._compared < COMPARE_EVERY - 1e-3:
            return
        self._compared = t
        found = {name: one.compare() for name, one in self._histories.items() if one.last >= t}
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
        """Until they move."""
        for name in names:
            self._histories[name].is_lifeless = True

    def screen(self, sensors: Sequence[Sequence[BodyView]]) -> list[list[BodyView]]:
        """Leaves out the views that are stuck, and marks those that may be."""
        return [[kept for view in views if (kept := self._screened(view))] for views in sensors]

    def _screened(self, view: BodyView) -> BodyView | None:
        history = self._histories.get(view.name)
        if history and (history.is_stuck or history.is_lifeless):
            return None
        return view._replace(frozen=True) if history and history.is_frozen else view
