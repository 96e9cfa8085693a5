"""How fast the hands move, and where they stop."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.signal import find_peaks

from engines.work.templates.points import Points
from engines.work.templates.template import Axis

SMOOTHING_S = 0.3
MIN_WORK_SPEED = 0.08  # metres a second, below which the hands are still
MIN_MOVE_SHARE = 0.25  # of the hands' usual top speed, by which a stop is slower than the moves
# The median change in the shoulders' step from row to row. Walking gives 0.01, and a place that one
# camera has estimated up to 0.2 along its line of sight.
MAX_JITTER_M = 0.04


class HandStop(NamedTuple):
    """Frames in which both hands are slow."""

    start: int
    end: int  # excluded
    clarity: float  # metres a second by which it is slower than the moves beside it


def hand_speed(points: Points, rate: float) -> NDArray[np.float32]:
    """The speed of the faster hand in each row, in metres a second. It is 0 where unseen."""
    if len(points) < 2:
        return np.zeros(len(points), np.float32)
    rows = max(round(SMOOTHING_S * rate), 1)
    steps = np.nan_to_num(np.gradient(points[:, :2], axis=0))
    steps = uniform_filter1d(median_filter(steps, (rows | 1, 1, 1)), rows, axis=0)
    return np.asarray(np.linalg.norm(steps, axis=-1).max(axis=1) * rate, np.float32)


def jittery_axes(recordings: Iterable[Points]) -> tuple[Axis, ...]:
    """The level axes along which the sensor does not know where the workers stand."""
    changes = [np.diff(points[:, 4:, :2].mean(axis=1), 2, axis=0) for points in recordings]
    seen = np.abs(np.concatenate([np.zeros((0, 2)), *changes]))
    seen = seen[np.isfinite(seen).all(axis=1)]
    axes: tuple[Axis, ...] = ("x", "y") if len(seen) else ()
    return tuple(a for n, a in enumerate(axes) if np.median(seen[:, n]) > MAX_JITTER_M)


def stops_in_ring(cycle: Points, rate: float) -> list[HandStop]:
    """The stops in a cycle whose last frame is followed by its first. One may span the two."""
    frames = len(cycle)
    speed = hand_speed(np.concatenate([cycle] * 3), rate)
    least = max(MIN_MOVE_SHARE * np.percentile(speed, 90), MIN_WORK_SPEED)
    peaks, found = find_peaks(-speed, prominence=least, width=0, rel_height=0.3)
    stops = zip(peaks, found["left_ips"], found["right_ips"], found["prominences"], strict=True)
    return [
        HandStop(
            round(start) - frames, max(round(end), round(start) + 1) - frames, float(prominence)
        )
        for peak, start, end, prominence in stops
        if frames <= peak < 2 * frames
    ]
