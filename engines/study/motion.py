"""How fast the hands move, and where they stop."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter, uniform_filter1d

from engines.work.templates.points import Points
from engines.work.templates.template import Axis

SMOOTHING_S = 0.3
MIN_WORK_SPEED = 0.08  # metres a second, below which the hands are still
MIN_MOVE_SHARE = 0.25  # of the hands' usual top speed, by which a stop is slower than the moves
MAX_STOP_FRAMES = 600  # on each side of a stop, in which the moves are looked for
STOP_SHARE = 0.3  # of its clarity, by which the hands are faster at its ends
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


def stops_of(speed: NDArray[np.float32]) -> list[HandStop]:
    """The stops between the moves of a hand that has this speed in each frame.

    They are prominent minima, found here to keep the slow import of scipy.signal out of a study.
    """
    least = max(MIN_MOVE_SHARE * float(np.percentile(speed, 90)), MIN_WORK_SPEED)
    slowest = np.flatnonzero((speed[1:-1] < speed[:-2]) & (speed[1:-1] <= speed[2:])) + 1
    stops = []
    for at in slowest.tolist():
        before, after = speed[at::-1][:MAX_STOP_FRAMES], speed[at:][:MAX_STOP_FRAMES]
        # The moves beside it reach as far as a slower stop. Of two as slow, the first counts.
        moves = before[: _first(before[1:] <= speed[at]) + 1], after[: _first(after < speed[at])]
        if (clarity := float(min(move.max() for move in moves) - speed[at])) >= least:
            early, late = (_first(move > speed[at] + STOP_SHARE * clarity) for move in moves)
            stops.append(HandStop(at - early + 1, at + late, clarity))
    return stops


def _first(flags: NDArray[np.bool_]) -> int:
    return int(flags.argmax()) if flags.any() else len(flags)


def stops_in_ring(cycle: Points, rate: float) -> list[HandStop]:
    """The stops in a cycle whose last frame is followed by its first. One may span the two."""
    frames = len(cycle)
    return [
        HandStop(start - frames, end - frames, clarity)
        for start, end, clarity in stops_of(hand_speed(np.concatenate([cycle] * 3), rate))
        if frames <= (start + end) // 2 < 2 * frames
    ]
