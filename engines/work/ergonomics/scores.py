"""REBA and RULA of bodies that may be partly hidden."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration.angles import MEASURES, TRUNK_FLEXION, TRUNK_SIDE_BEND, TRUNK_TWIST
from engines.work.ergonomics.reba import by_part, reba
from engines.work.ergonomics.rula import rula

MIN_BENT_DEG = 20.0  # of trunk flexion
PARTS = ("trunk", "twist", "neck", "left_arm", "right_arm", "legs")  # that can be hidden

# For each measure: its part, a value that scores least, and one that scores most.
_RANGES = {
    "trunk_flexion": ("trunk", 0, 90),
    "trunk_side_bend": ("trunk", 0, 90),
    "trunk_twist": ("twist", 0, 90),
    "neck_flexion": ("neck", 0, -45),
    "neck_side_bend": ("neck", 0, 45),
    "foot_raised": ("legs", 0, 1),
} | {
    f"{side}_{measure}": (part.format(side), least, most)
    for side in ("left", "right")
    for measure, part, least, most in (
        ("arm_elevation", "{}_arm", 0, 180),
        ("arm_abduction", "{}_arm", 0, 90),
        ("elbow_flexion", "{}_arm", 80, 0),
        ("forearm_sweep", "{}_arm", 0, 90),
        ("knee_flexion", "legs", 0, 90),
    )
}
_BIT = np.array([1 << PARTS.index(_RANGES[name][0]) for name in MEASURES])
_LEAST, _MOST = (np.array([_RANGES[name][end] for name in MEASURES], float) for end in (1, 2))


class Score(NamedTuple):
    """One body's scores, with hidden parts at their worst. With no trunk in view, all are 0."""

    reba: int
    rula: int
    least_reba: int  # were each hidden part at its best
    least_rula: int
    hidden: int  # a bit for each of PARTS
    bent: int  # 0 or 1


@njit(cache=True)
def score(measures: NDArray[np.float64], task: NDArray[np.float64]) -> NDArray[np.int64]:
    """Scores (rows, MEASURES) as (rows, Score). `task` is from `task_factors`."""
    out = np.zeros((len(measures), 6), np.int64)
    least, most = np.empty(len(_BIT)), np.empty(len(_BIT))
    for row, body in enumerate(measures):
        if math.isnan(body[TRUNK_FLEXION]):
            out[row, 4] = _BIT[TRUNK_FLEXION]
            continue
        out[row, 4] = _fill_hidden(body, least, most)
        out[row, 0], out[row, 1] = reba(most, task), rula(most, task)
        out[row, 2], out[row, 3] = reba(least, task), rula(least, task)
        out[row, 5] = body[TRUNK_FLEXION] > MIN_BENT_DEG
    return out


def reba_by_part(body: NDArray[np.float64], task: NDArray[np.float64]) -> list[tuple[int, int]]:
    """The least and the most that each of BODY_PARTS scores, in a row of MEASURES with a trunk."""
    least, most = np.empty((2, len(_BIT)))
    _fill_hidden(body, least, most)
    return list(zip(by_part(least, task), by_part(most, task), strict=True))


@njit(cache=True, inline="always")
def _fill_hidden(
    body: NDArray[np.float64], least: NDArray[np.float64], most: NDArray[np.float64]
) -> int:
    """Copies `body` with its hidden parts at their best and their worst. Returns their bits."""
    bits = 0
    for column, value in enumerate(body):
        hidden = math.isnan(value)
        least[column] = _LEAST[column] if hidden else value
        most[column] = _MOST[column] if hidden else value
        bits |= _BIT[column] * hidden
    if math.isnan(body[TRUNK_TWIST]):
        # The pelvis may face any way, so the trunk's whole lean may be forwards, or sideways.
        most[TRUNK_FLEXION] = most[TRUNK_SIDE_BEND] = _lean(body)
    return bits


@njit(cache=True)
def _lean(body: NDArray[np.float64]) -> float:
    """The degrees between the trunk and the vertical."""
    forwards, sideways = math.radians(body[TRUNK_FLEXION]), math.radians(body[TRUNK_SIDE_BEND])
    return math.degrees(math.acos(math.cos(forwards) * math.cos(sideways)))
