"""Levels the joints of a sensor whose tilt was not given, so that angles are from the vertical.

The vertical is found from the people who stand upright, using past frames only. Unlike the model's
own estimate in tilt.py, it is shared by all of a source's people, and it errs towards
more bending: a stoop must never be taken for a tilt.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration.angles import (
    Vector,
    between,
    centre,
    cross,
    direction,
    dot,
    lowest_of_spine,
    trunk_direction,
)
from calibration.poses import STANDARD, Poses
from calibration.skeleton import ANKLES, ELBOWS, HIPS, KNEES, SHOULDERS
from engines.dest.features.tilt import MIN_UPRIGHT_COS, levelled

# A body that is bent further than these shows nothing of the vertical.
MAX_HIP_BEND_DEG, MAX_KNEE_BEND_DEG = 20.0, 40.0
MAX_ARM_SWING_DEG = 15.0  # between the trunk and the upper arms, which stand in for hidden legs
MIN_UPPER_BODY_S = 0.3  # since arms also swing past the trunk of someone who stoops

# A straight body this far forwards of the known vertical is probably leaning on something.
LEANING_DEG = 8.0
LEANING_WEIGHT = 0.02
TIME_CONSTANT_S = 120.0  # of the running mean over upright people, so that a sensor may be moved
MAX_INTERVAL_S = 0.2  # the most time that one frame can count for

# A tracker's upright person leans by a few degrees, and few sensors are rolled. So a tilt below the
# first of these degrees is ignored, and one is taken out in full only from the second.
PITCH_RAMP_DEG, ROLL_RAMP_DEG = (3.0, 6.0), (8.0, 14.0)

# The running mean of the vertical, kept once for whole bodies and once for upper bodies.
_EVIDENCE = np.dtype(
    [
        ("up", "f8", 3),  # the weighted sum of their directions
        ("t", "f8"),  # of the newest
        ("seconds", "f8"),  # for which they were upright, weighted
    ]
)
_WHOLE_BODY, _UPPER_BODY = range(2)
_NO_EVIDENCE = (0.0, 0.0, 0.0)
_SHOULDERS, _ELBOWS, _HIPS, _KNEES, _ANKLES = (  # as tuples, which Numba takes as constants
    (left, right) for left, right in (SHOULDERS, ELBOWS, HIPS, KNEES, ANKLES)
)


class Leveller:
    """Finds one source's tilt, and takes it out of that source's joints."""

    def __init__(self) -> None:
        self._evidence = np.zeros(2, _EVIDENCE)
        self.level(Poses(np.zeros(0), [], np.zeros((0, len(STANDARD), 3), np.float32)))  # compiles

    def level(self, poses: Poses, rows: Sequence[int] | None = None) -> Poses:
        """Learns from these rows, or from all, and levels each by what is known up to it.

        The other rows stay as they are, and so does `levelled`, which says that a tilt was given.
        """
        if poses.levelled:
            return poses
        xyz = np.array(poses.xyz, np.float32, order="C")
        chosen = np.arange(len(poses)) if rows is None else np.array(rows, np.int64)
        times, spine = np.array(poses.t, np.float64), lowest_of_spine(tuple(poses.extra))
        is_tilted = _level_rows(times, xyz, chosen, spine, self._evidence)
        return replace(poses, xyz=xyz) if is_tilted else poses


@njit(cache=True)
def _level_rows(
    times: NDArray[np.float64], xyz: NDArray[np.float32], rows: NDArray[np.int64], spine: int,
    evidence: NDArray,
) -> bool:  # fmt: skip
    """Levels these rows of `xyz` in place. Returns whether any row was turned."""
    up, previous, is_tilted = np.empty(3), -1, False
    for row in rows:
        if row == previous:  # several model steps may fall on one frame
            continue
        body, previous = xyz[row], row
        _update_evidence(times[row], body, spine, evidence)
        up[0], up[1], up[2] = _vertical(evidence)
        if up[0] or up[1]:
            is_tilted = True
            for joint in body:
                joint[0], joint[1], joint[2] = levelled(joint[0], joint[1], joint[2], up)
    return is_tilted


@njit(cache=True)
def _update_evidence(t: float, body: NDArray[np.float32], spine: int, evidence: NDArray) -> None:
    trunk = trunk_direction(body, spine)
    left = direction(centre(body, (_SHOULDERS[1], _SHOULDERS[1])), centre(body, _SHOULDERS))
    forward = cross(left, trunk)
    if math.isnan(centre(body, _ANKLES)[0] + centre(body, _KNEES)[0]):
        kind, (up, weight) = _UPPER_BODY, _upright_upper_body(body, trunk)
    else:
        kind, (up, weight) = _WHOLE_BODY, _upright_whole_body(body, trunk, forward)
    if not (weight > 0 and up[2] > MIN_UPRIGHT_COS):  # NaN fails both
        return
    kept = evidence[kind]
    total = kept["up"]
    known = direction(_NO_EVIDENCE, (total[0], total[1], total[2]))
    if dot(up, forward) - dot(known, forward) > math.sin(math.radians(LEANING_DEG)):
        weight *= LEANING_WEIGHT
    seconds = weight * min(abs(t - kept["t"]), MAX_INTERVAL_S)
    for axis in range(3):
        total[axis] = math.exp(-seconds / TIME_CONSTANT_S) * total[axis] + weight * up[axis]
    kept["t"], kept["seconds"] = t, kept["seconds"] + seconds


@njit(cache=True)
def _upright_whole_body(
    body: NDArray[np.float32], trunk: Vector, forward: Vector
) -> tuple[Vector, float]:
    """The vertical that a straight body shows, and its weight."""
    hips, knees, ankles = centre(body, _HIPS), centre(body, _KNEES), centre(body, _ANKLES)
    if between(direction(ankles, knees), direction(knees, hips)) > MAX_KNEE_BEND_DEG:
        return _NO_EVIDENCE, 0.0
    legs, whole = direction(ankles, hips), direction(ankles, centre(body, _SHOULDERS))
    # The one that leans back further, so that a slight stoop is still measured in full.
    up = legs if dot(legs, forward) < dot(whole, forward) else whole
    return up, _weight(between(legs, trunk), MAX_HIP_BEND_DEG)


@njit(cache=True)
def _upright_upper_body(body: NDArray[np.float32], trunk: Vector) -> tuple[Vector, float]:
    """The same for an upper body, whose arms hang along the trunk only while it is upright."""
    thighs = direction(centre(body, _KNEES), centre(body, _HIPS))
    if between(thighs, trunk) > MAX_HIP_BEND_DEG:  # false where they are hidden too
        return _NO_EVIDENCE, 0.0
    arms = direction(centre(body, _ELBOWS), centre(body, _SHOULDERS))
    return trunk, _weight(between(arms, trunk), MAX_ARM_SWING_DEG)


@njit(cache=True)
def _weight(bend: float, limit: float) -> float:
    """A weight from 1 for a straight body down to 0 at the limit."""
    return (1 - bend / limit) ** 2 if bend < limit else 0.0


@njit(cache=True)
def _vertical(evidence: NDArray) -> Vector:
    """The estimated vertical. Upper bodies give only the pitch, until a whole one is seen."""
    is_whole = evidence[_WHOLE_BODY]["up"][2] > 0
    if not is_whole and evidence[_UPPER_BODY]["seconds"] < MIN_UPPER_BODY_S:
        return 0.0, 0.0, 1.0
    x, y, z = evidence[_WHOLE_BODY if is_whole else _UPPER_BODY]["up"]
    pitch = _ramped(math.atan2(y, z), PITCH_RAMP_DEG)
    roll = _ramped(math.atan2(x, math.hypot(y, z)), ROLL_RAMP_DEG) if is_whole else 0.0
    return math.sin(roll), math.cos(roll) * math.sin(pitch), math.cos(roll) * math.cos(pitch)


@njit(cache=True)
def _ramped(radians: float, ramp: tuple[float, float]) -> float:
    share = (abs(math.degrees(radians)) - ramp[0]) / (ramp[1] - ramp[0])
    return radians * min(max(share, 0.0), 1.0)
