"""Finds how a sensor is tilted, from the moments at which a person stands straight."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration.poses import JOINT

Array = NDArray[np.float64]
Floats = NDArray[np.float32]
Vector = tuple[float, float, float]

FARTHEST = 1e7  # metres: a joint beyond this, like a NaN, was not seen
STEEPEST = 0.64  # the cosine of 50°: a straight body that leans further is lying, not standing
PRIOR = 1e-3  # the say of a level sensor, where one frame of a straight whole body has 1
MEMORY = 200.0  # the most say that the past has, so that a sensor may be moved

_SHOULDERS, _ELBOWS, _HIPS, _KNEES, _ANKLES = (
    (JOINT[f"left_{name}"], JOINT[f"right_{name}"])
    for name in ("shoulder", "elbow", "hip", "knee", "ankle")
)
_HEAD = (JOINT["head"], JOINT["head"])


@njit(cache=True, inline="always")
def _span(xyz: Floats, lower: tuple[int, int], upper: tuple[int, int], axis: int) -> float:
    top, bottom = float(xyz[upper[0], axis]), float(xyz[lower[0], axis])
    return top + float(xyz[upper[1], axis]) - bottom - float(xyz[lower[1], axis])


@njit(cache=True)
def _add(
    total: tuple[float, float, float, float], say: float,
    xyz: Floats, lower: tuple[int, int], upper: tuple[int, int],
) -> tuple[float, float, float, float]:  # fmt: skip
    """Adds to `total` the direction between the middles of two pairs, and its say, if seen."""
    x, y, z = _span(xyz, lower, upper, 0), _span(xyz, lower, upper, 1), _span(xyz, lower, upper, 2)
    length = np.sqrt(x * x + y * y + z * z)
    if not 1e-6 < length < FARTHEST:
        return total
    share = say / length
    return total[0] + share * x, total[1] + share * y, total[2] + share * z, total[3] + say


@njit(cache=True)
def upright(xyz: Floats) -> Vector:
    """The way up that one frame's (STANDARD, 3) joints show, as long as they deserve a say.

    Bones that point the same way are taken to be upright. Legs are the best witnesses. Without
    them the upper arms stand in, since they hang along the trunk only while it is upright.
    """
    total = _add((0.0, 0.0, 0.0, 0.0), 1.0, xyz, _KNEES, _HIPS)
    if total[3]:
        total = _add(_add(total, 1.0, xyz, _ANKLES, _KNEES), 1.0, xyz, _HIPS, _SHOULDERS)
        trust, tolerance = (1.0 if total[3] == 3 else 0.3), 0.008
    else:
        total = _add(total, 2.0, xyz, _HIPS, _SHOULDERS)
        if not total[3]:
            total = _add(total, 1.0, xyz, _SHOULDERS, _HEAD)
        for side in range(2):
            elbow, shoulder = _ELBOWS[side], _SHOULDERS[side]
            total = _add(total, 0.6, xyz, (elbow, elbow), (shoulder, shoulder))
        trust, tolerance = 0.05, 0.02
    x, y, z, say = total
    length = np.sqrt(x * x + y * y + z * z)
    if say < 1.2 or z <= STEEPEST * length:
        return 0.0, 0.0, 0.0
    share = trust * np.exp((length / say - 1) / tolerance) / length
    return share * x, share * y, share * z


@njit(cache=True)
def observe(xyz: Floats, up: Array) -> None:
    """Adds a frame's say to `up`, which starts as (0, 0, PRIOR)."""
    seen = upright(xyz)
    kept = min(MEMORY / np.sqrt(up[0] ** 2 + up[1] ** 2 + up[2] ** 2), 1.0)
    for axis in range(3):
        up[axis] = kept * up[axis] + seen[axis]


@njit(cache=True, inline="always")
def levelled(x: float, y: float, z: float, up: Array) -> Vector:
    """A vector after the shortest turn that takes `up` to Z."""
    length = np.sqrt(up[0] ** 2 + up[1] ** 2 + up[2] ** 2)
    a, b, c = up[0] / length, up[1] / length, up[2] / length
    along = a * x + b * y
    back = along / (1 + c) + z
    return x - a * back, y - b * back, along + c * z


@njit(cache=True)
def level(xyz: Floats) -> Floats:
    """A whole take's (rows, joints, 3), levelled by all its frames at once."""
    up, result = np.array([0.0, 0.0, PRIOR]), np.empty_like(xyz)
    for frame in xyz:
        up += np.array(upright(frame))
    for row, joint in np.ndindex(xyz.shape[:2]):
        x, y, z = xyz[row, joint]
        result[row, joint] = levelled(x, y, z, up)
    return result
