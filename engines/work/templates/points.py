"""The points of a worker that a template holds, and the distance between two sets of them."""

import math
from collections.abc import Collection, Iterable

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration.poses import Hand
from calibration.skeleton import ELBOWS, SHOULDERS, WRISTS
from engines.work.templates.template import POINTS, Axis, Template, TemplateFrame

Points = NDArray[np.float32]  # (..., POINTS, 3) metres in the source's frame; NaN if not seen

JOINTS = [*WRISTS, *ELBOWS, *SHOULDERS]
OTHER_SIDE = [1, 0, 3, 2, 5, 4]
UNSEEN = np.full((POINTS, 3), np.nan, np.float32)
NO_HANDS = UNSEEN.copy()  # a picture that shows none, which is unlike any that does
NO_HANDS[:2, 2] = 0.5

# The distance that counts as half a mismatch is a share of how far the hands range in the job. It
# widens for a worker who is unlike the template.
TOLERANCE_SHARE, MIN_TOLERANCE_M, MAX_TOLERANCE_M = 0.69, 0.045, 0.23
WIDEST_SHARE, MAX_WIDEST_M = 1.2, 0.6
MOTION_MEMORY_S = 0.7
_WEIGHTS = (1.0, 1.0, 0.4, 0.4, 0.4, 0.4)


def picture_points(hands: Iterable[Hand], size: tuple[int, int]) -> Points:
    """The points of arms alone: the leftmost and rightmost hand, in widths of the picture.

    A hand's side is not used, since without a body it is often mistaken.
    """
    points = NO_HANDS.copy()
    centres = sorted((hand.pixels.mean(axis=0) / size[0]).tolist() for hand in hands)
    if centres:
        points[:2] = (*centres[0], 0), (*centres[-1], 0)
    return points


def relative_to_body(points: Points, axes: Collection[Axis]) -> Points:
    """The points as measured from between the shoulders along these axes. Twice does no more."""
    if not axes:
        return points
    columns, moved = ["xy".index(axis) for axis in set(axes)], points.copy()
    moved[..., columns] -= centre_of(points[:, 4:, columns].swapaxes(0, 1))[:, None]
    return moved


def points_of(template: Template) -> Points:
    millimetres = np.array(template.frames, np.float32).reshape(-1, POINTS, 3)
    return millimetres / np.float32(1000)


def as_frames(points: Points) -> tuple[TemplateFrame, ...]:
    rows = (1000 * points).reshape(len(points), 3 * POINTS).tolist()
    return tuple(tuple(round(mm) if mm == mm else None for mm in row) for row in rows)


def centre_of(points: Points) -> NDArray[np.float32]:
    """The mean over the first axis of what was seen, and NaN where nothing was."""
    with np.errstate(invalid="ignore"):
        return np.nansum(points, axis=0) / np.isfinite(points).sum(axis=0, dtype=np.float32)


def spread_of(points: Points) -> float:
    """How far the busier hand is from its mean place, as a root mean square."""
    wrists = points[:, :2]
    variances = centre_of((wrists - centre_of(wrists)) ** 2)
    return float(np.sqrt(np.nansum(variances, axis=-1).max()))


def tolerance_of(points: Points) -> float:
    return min(max(TOLERANCE_SHARE * spread_of(points), MIN_TOLERANCE_M), MAX_TOLERANCE_M)


def widest_tolerance_of(points: Points) -> float:
    return max(tolerance_of(points), min(WIDEST_SHARE * spread_of(points), MAX_WIDEST_M))


@njit(cache=True, inline="always")
def mismatch(seen: Points, expected: Points, offset: Points, tolerance: float) -> float:
    """From 0 where `seen` is `expected` plus `offset`, to 1. It is NaN if they share no point.

    No point counts for more than its weight, so a tracker's fault in one does little harm.
    """
    total = weights = np.float32(0)
    for point in range(POINTS):
        squared, is_shared = np.float32(0), False
        for axis in range(3):
            error = seen[point, axis] - expected[point, axis] - offset[point, axis]
            if error == error:
                squared, is_shared = squared + error * error, True
        if is_shared:
            total += np.float32(_WEIGHTS[point]) * squared / (squared + np.float32(tolerance**2))
            weights += np.float32(_WEIGHTS[point])
    return float(total / weights) if weights else np.nan


@njit(cache=True)
def motion_of(points: Points, recent: Points, interval: float, tolerance: float) -> float:
    """The mismatch of a frame with `recent`, the running mean of those before, which it updates."""
    motion = mismatch(points, recent, np.zeros_like(recent), tolerance)
    gain = 1 - math.exp(-interval / MOTION_MEMORY_S)
    for point in range(POINTS):
        for axis in range(3):
            now, mean = points[point, axis], recent[point, axis]
            recent[point, axis] = mean + gain * (now - mean) if mean == mean else now
    return motion
