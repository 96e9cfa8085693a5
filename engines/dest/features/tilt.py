"""Finds how a sensor is tilted, from the moments at which a person stands straight."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration.skeleton import ANKLES, ELBOWS, HEAD, HIPS, KNEES, SHOULDERS

Array = NDArray[np.float64]
Floats = NDArray[np.float32]
Vector = tuple[float, float, float]

MAX_COORDINATE_M = 1e7  # a joint beyond this, like a NaN, was not seen
MIN_UPRIGHT_COS = (
    0.64  # the cosine of 50°: a straight body that leans further is lying, not standing
)
LEVEL_PRIOR = 1e-3  # the weight of "the sensor is level"; one frame of a straight whole body has 1
MAX_PAST_WEIGHT = 200.0  # limits the weight of past frames, so that a sensor may be moved

# Numba takes tuples as constants, but not lists.
_SHOULDERS, _ELBOWS, _HIPS, _KNEES, _ANKLES, _HEAD = (
    (left, right) for left, right in (SHOULDERS, ELBOWS, HIPS, KNEES, ANKLES, [HEAD, HEAD])
)


@njit(cache=True, inline="always")
def _gap(xyz: Floats, lower: tuple[int, int], upper: tuple[int, int], axis: int) -> float:
    top, bottom = float(xyz[upper[0], axis]), float(xyz[lower[0], axis])
    return top + float(xyz[upper[1], axis]) - bottom - float(xyz[lower[1], axis])


@njit(cache=True)
def _add_bone(
    total: tuple[float, float, float, float], weight: float,
    xyz: Floats, lower: tuple[int, int], upper: tuple[int, int],
) -> tuple[float, float, float, float]:  # fmt: skip
    """Adds the weighted direction between two pairs' midpoints to (x, y, z, weight), if seen."""
    x, y, z = _gap(xyz, lower, upper, 0), _gap(xyz, lower, upper, 1), _gap(xyz, lower, upper, 2)
    length = np.sqrt(x * x + y * y + z * z)
    if not 1e-6 < length < MAX_COORDINATE_M:
        return total
    share = weight / length
    return total[0] + share * x, total[1] + share * y, total[2] + share * z, total[3] + weight


@njit(cache=True)
def estimate_up(xyz: Floats) -> Vector:
    """Estimates "up" from one frame's (STANDARD, 3) joints. The result's length is its weight.

    Bones that point the same way are taken to be upright. Legs are the best evidence. Without them
    the upper arms are used, since they hang along the trunk only while it is upright.
    """
    total = _add_bone((0.0, 0.0, 0.0, 0.0), 1.0, xyz, _KNEES, _HIPS)
    if total[3]:
        total = _add_bone(_add_bone(total, 1.0, xyz, _ANKLES, _KNEES), 1.0, xyz, _HIPS, _SHOULDERS)
        trust, tolerance = (1.0 if total[3] == 3 else 0.3), 0.008
    else:
        total = _add_bone(total, 2.0, xyz, _HIPS, _SHOULDERS)
        if not total[3]:
            total = _add_bone(total, 1.0, xyz, _SHOULDERS, _HEAD)
        for side in range(2):
            elbow, shoulder = _ELBOWS[side], _SHOULDERS[side]
            total = _add_bone(total, 0.6, xyz, (elbow, elbow), (shoulder, shoulder))
        trust, tolerance = 0.05, 0.02
    x, y, z, weight = total
    length = np.sqrt(x * x + y * y + z * z)
    if weight < 1.2 or z <= MIN_UPRIGHT_COS * length:
        return 0.0, 0.0, 0.0
    share = trust * np.exp((length / weight - 1) / tolerance) / length
    return share * x, share * y, share * z


@njit(cache=True)
def update_up(xyz: Floats, up: Array) -> None:
    """Adds a frame's estimate to the running sum `up`, which starts as (0, 0, LEVEL_PRIOR)."""
    seen = estimate_up(xyz)
    kept = min(MAX_PAST_WEIGHT / np.sqrt(up[0] ** 2 + up[1] ** 2 + up[2] ** 2), 1.0)
    for axis in range(3):
        up[axis] = kept * up[axis] + seen[axis]


@njit(cache=True, inline="always")
def levelled(x: float, y: float, z: float, up: Array) -> Vector:
    """Rotates a vector by the shortest rotation that takes `up` to Z."""
    length = np.sqrt(up[0] ** 2 + up[1] ** 2 + up[2] ** 2)
    a, b, c = up[0] / length, up[1] / length, up[2] / length
    along = a * x + b * y
    back = along / (1 + c) + z
    return x - a * back, y - b * back, along + c * z


@njit(cache=True)
def level(xyz: Floats) -> Floats:
    """Levels a whole take's (rows, joints, 3), with one tilt estimated from all its frames."""
    up, result = np.array([0.0, 0.0, LEVEL_PRIOR]), np.empty_like(xyz)
    for frame in xyz:
        up += np.array(estimate_up(frame))
    for row, joint in np.ndindex(xyz.shape[:2]):
        x, y, z = xyz[row, joint]
        result[row, joint] = levelled(x, y, z, up)
    return result
