"""A body's angles in degrees. All are 0 for someone upright with hanging arms, and NaN if unseen.

Z must be up. Heading, position and body size change nothing.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration.poses import STANDARD
from calibration.retarget import fold
from calibration.skeleton import ANKLES, ELBOWS, HEAD, HIPS, KNEES, NECK, PELVIS, SHOULDERS, WRISTS

ANGLES = (
    "trunk_flexion", "trunk_side_bend", "trunk_twist", "neck_flexion",
    "left_arm_elevation", "right_arm_elevation",
    "left_elbow_flexion", "right_elbow_flexion",
    "left_knee_flexion", "right_knee_flexion",
)  # fmt: skip
# With what only the posture scores ask for. Abduction and sweep leave the trunk's sagittal plane.
MEASURES = (
    *ANGLES, "neck_side_bend",
    "left_arm_abduction", "right_arm_abduction",
    "left_forearm_sweep", "right_forearm_sweep",
    "foot_raised",  # metres between the heights of the ankles
)  # fmt: skip
# A column of MEASURES; that of the right side follows that of the left.
TRUNK_FLEXION, TRUNK_SIDE_BEND, TRUNK_TWIST, NECK_FLEXION = range(4)
ARM_ELEVATION, ELBOW_FLEXION, KNEE_FLEXION = 4, 6, 8
NECK_SIDE_BEND, ARM_ABDUCTION, FOREARM_SWEEP, FOOT_RAISED = 10, 11, 13, 15

# Extra joints from which the trunk of a body with no hips can rise, the lowest first.
SPINE = ("l5", "lowerback", "ab", "spine", "spinenavel", "spinemid", "spine1", "spine2", "torso")
MIN_BONE_M = 1e-4  # a shorter bone has collapsed, and has no direction

Vector = tuple[float, float, float]

_COLUMNS = len(MEASURES)
_SHOULDER, _ELBOW, _WRIST, _HIP, _KNEE, _ANKLE = (  # Numba takes tuples as constants, and not lists
    (left, right) for left, right in (SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES)
)


def joint_angles(
    xyz: NDArray[np.floating], extra: Sequence[str] = (), neck_offset: float = 0.0
) -> NDArray[np.float64]:
    """(rows, STANDARD + extra, 3) in metres to (rows, ANGLES)."""
    return measure(xyz, extra, neck_offset)[:, : len(ANGLES)]


def measure(
    xyz: NDArray[np.floating], extra: Sequence[str] = (), neck_offset: float = 0.0
) -> NDArray[np.float64]:
    """(rows, STANDARD + extra, 3) in metres to (rows, MEASURES). The arguments are as in Poses."""
    # A copy has the one type and layout that is compiled, also where `xyz` is read-only.
    measures = _measure_rows(np.array(xyz, np.float32, order="C"), lowest_of_spine(tuple(extra)))
    if neck_offset:
        measures[:, NECK_FLEXION] -= neck_offset
    return measures


@lru_cache(maxsize=64)
def lowest_of_spine(extra: tuple[str, ...]) -> int:
    """The joint from which the trunk rises where neither hips nor pelvis are seen."""
    names = [fold(name) for name in extra]
    return next((len(STANDARD) + names.index(name) for name in SPINE if name in names), PELVIS)


@njit(cache=True)
def _measure_rows(xyz: NDArray[np.float32], lowest: int) -> NDArray[np.float64]:
    measures = np.empty((len(xyz), _COLUMNS))
    for row in range(len(xyz)):
        _measure_body(xyz[row], lowest, measures[row])
    return measures


@njit(cache=True)
def trunk_direction(body: NDArray[np.float32], lowest: int) -> Vector:
    """The unit vector from mid-hips to mid-shoulders, on which all systems agree.

    `lowest`, from `lowest_of_spine`, is used where the hips and the pelvis are unseen.
    """
    base = lowest if math.isnan(body[PELVIS, 0]) else PELVIS
    return direction(_centre_or(body, _HIP, base), _centre_or(body, _SHOULDER, NECK))


@njit(cache=True)
def _measure_body(body: NDArray[np.float32], lowest: int, out: NDArray[np.float64]) -> None:
    spine = trunk_direction(body, lowest)
    shoulders = _bone(body, _SHOULDER[1], _SHOULDER[0])
    hips = _bone(body, _HIP[1], _HIP[0])
    up = (0.0, 0.0, 1.0)
    left = _perpendicular(shoulders if math.isnan(hips[0]) else hips, up)
    out[TRUNK_FLEXION] = _signed_angle(up, spine, left)
    out[TRUNK_SIDE_BEND] = abs(_out_of_plane(spine, left))
    out[TRUNK_TWIST] = abs(
        _signed_angle(_perpendicular(hips, spine), _perpendicular(shoulders, spine), spine)
    )

    chest_left, neck = _perpendicular(shoulders, spine), _bone(body, NECK, HEAD)
    out[NECK_FLEXION] = _signed_angle(spine, neck, chest_left)
    out[NECK_SIDE_BEND] = abs(_out_of_plane(neck, chest_left))
    for side in range(2):
        arm = _bone(body, _SHOULDER[side], _ELBOW[side])
        forearm = _bone(body, _ELBOW[side], _WRIST[side])
        thigh, shin = _bone(body, _HIP[side], _KNEE[side]), _bone(body, _KNEE[side], _ANKLE[side])
        out[ARM_ELEVATION + side] = 180 - between(arm, spine)
        out[ARM_ABDUCTION + side] = (1 - 2 * side) * _out_of_plane(arm, chest_left)
        out[FOREARM_SWEEP + side] = abs(_out_of_plane(forearm, chest_left))
        out[ELBOW_FLEXION + side] = between(arm, forearm)
        out[KNEE_FLEXION + side] = between(thigh, shin)
    out[FOOT_RAISED] = abs(body[_ANKLE[0], 2] - body[_ANKLE[1], 2])


@njit(cache=True)
def _point(body: NDArray[np.float32], joint: int) -> Vector:
    x, y, z = body[joint, 0], body[joint, 1], body[joint, 2]
    return np.float64(x), np.float64(y), np.float64(z)


@njit(cache=True)
def centre(body: NDArray[np.float32], pair: tuple[int, int]) -> Vector:
    a, b = _point(body, pair[0]), _point(body, pair[1])
    return (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2


@njit(cache=True)
def _centre_or(body: NDArray[np.float32], pair: tuple[int, int], otherwise: int) -> Vector:
    middle = centre(body, pair)
    return _point(body, otherwise) if math.isnan(middle[0]) else middle


@njit(cache=True)
def _bone(body: NDArray[np.float32], start: int, end: int) -> Vector:
    return direction(_point(body, start), _point(body, end))


@njit(cache=True)
def direction(start: Vector, end: Vector) -> Vector:
    line = end[0] - start[0], end[1] - start[1], end[2] - start[2]
    length = math.sqrt(dot(line, line))
    scale = 1 / length if MIN_BONE_M < length < math.inf else math.nan
    return line[0] * scale, line[1] * scale, line[2] * scale


@njit(cache=True)
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(cache=True)
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@njit(cache=True)
def _perpendicular(a: Vector, axis: Vector) -> Vector:
    """The unit vector along the part of `a` that is perpendicular to `axis`."""
    along = dot(a, axis)
    return direction((along * axis[0], along * axis[1], along * axis[2]), a)


@njit(cache=True)
def between(a: Vector, b: Vector) -> float:
    normal = cross(a, b)
    return math.degrees(math.atan2(math.sqrt(dot(normal, normal)), dot(a, b)))


@njit(cache=True)
def _signed_angle(start: Vector, end: Vector, axis: Vector) -> float:
    """Degrees about `axis` from `start`, which is perpendicular to it, to `end`."""
    return math.degrees(math.atan2(dot(cross(start, end), axis), dot(start, end)))


@njit(cache=True)
def _out_of_plane(a: Vector, normal: Vector) -> float:
    return 90 - between(a, normal)
