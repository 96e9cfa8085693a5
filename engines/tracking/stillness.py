"""Tells a tracker that is stuck on one pose from a person who keeps still.

A stuck pose may carry jitter, but jitter goes nowhere: two samples differ as much whether they are
neighbours or far apart. A living body sways and breathes, so its joints drift. The test is von
Neumann's ratio, which compares the variance with the mean squared step.
"""

import math

import numpy as np
from numpy.typing import NDArray

from calibration.kinematics import Array

STUCK_AFTER_S = 6.0  # seconds: nobody who is really seen is free of drift for so long
MIN_SAMPLE_GAP_S = 0.09  # so that the tracker's rate makes no difference
MIN_MOVEMENT_M = 0.012  # along each axis, as a root mean square: more is no jitter
MIN_SAMPLES = 4  # before drift can be told from jitter
MIN_DRIFT_RATIO = 1.5  # it is 1 for jitter, and grows with the number of samples for a drift
MAX_LYING_HEIGHT = 0.5  # as a share of the body's length


class Stillness:
    """Follows one person's joints, (joints, 3) in metres with Z up, as one sensor gives them."""

    def __init__(self, t: float, xyz: NDArray[np.floating]) -> None:
        self.has_moved = False  # at any time since they were first seen
        self._start_from(t, xyz)

    @property
    def frozen_for(self) -> float:
        """Seconds for which the pose has shown nothing but jitter."""
        return self._sampled - self._since

    @property
    def is_stuck(self) -> bool:
        """Whether the pose is stuck. A lying one never is, as losing it would hide a fall."""
        return self.frozen_for > STUCK_AFTER_S and not _is_lying(self._first)

    def update(self, t: float, xyz: NDArray[np.floating]) -> None:
        is_due = not 0 <= t - self._sampled < MIN_SAMPLE_GAP_S
        if not is_due and self.frozen_for <= STUCK_AFTER_S:
            return
        offset = (xyz[: len(self._first)] - self._first).ravel().astype(np.float64)
        offset[unseen := np.isnan(offset)] = 0
        squared, count = offset @ offset, len(offset) - np.count_nonzero(unseen)
        if t < self._sampled or not count:
            self._start_from(t, xyz)
        elif squared > count * MIN_MOVEMENT_M**2 or (is_due and self._drifts_with(t, offset)):
            self.has_moved = True
            self._start_from(t, xyz)

    def _start_from(self, t: float, xyz: NDArray[np.floating]) -> None:
        self._since = self._sampled = t
        self._first, self._samples = xyz.copy(), 1
        self._last: Array | float = 0.0  # offsets are from the first sample
        self._sum: Array | float = 0.0
        self._squares = self._steps = 0.0

    def _drifts_with(self, t: float, offset: Array) -> bool:
        """Adds a sample, and returns whether the samples so far show a drift."""
        step, total = offset - self._last, self._sum + offset
        self._sampled, self._last, self._sum = t, offset, total
        self._samples += 1
        self._squares += float(offset @ offset)
        self._steps += float(step @ step)
        spread = self._squares - total @ total / self._samples
        return self._samples >= MIN_SAMPLES and bool(spread > MIN_DRIFT_RATIO * self._steps / 2)


def _is_lying(xyz: NDArray[np.floating]) -> bool:
    across, along, height = np.fmax.reduce(xyz) - np.fmin.reduce(xyz)
    return bool(height < MAX_LYING_HEIGHT * math.hypot(across, along))
