"""REBA, the Rapid Entire Body Assessment (Hignett and McAtamney, 2000): from 1 to 15."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration import angles
from engines.work.ergonomics import parts

BODY_PARTS = {  # each with the highest score that it is given here
    "trunk": 5, "neck": 3, "legs": 4, "left_upper_arm": 5, "right_upper_arm": 5,
    "left_lower_arm": 2, "right_lower_arm": 2, "wrist": 2,
}  # fmt: skip

# fmt: off
TABLE_A = np.array([  # by trunk, neck and legs
    [[1, 2, 3, 4], [1, 2, 3, 4], [3, 3, 5, 6]],
    [[2, 3, 4, 5], [3, 4, 5, 6], [4, 5, 6, 7]],
    [[2, 4, 5, 6], [4, 5, 6, 7], [5, 6, 7, 8]],
    [[3, 5, 6, 7], [5, 6, 7, 8], [6, 7, 8, 9]],
    [[4, 6, 7, 8], [6, 7, 8, 9], [7, 8, 9, 9]],
])
TABLE_B = np.array([  # by upper arm, lower arm and wrist
    [[1, 2, 2], [1, 2, 3]],
    [[1, 2, 3], [2, 3, 4]],
    [[3, 4, 5], [4, 5, 5]],
    [[4, 5, 5], [5, 6, 7]],
    [[6, 7, 8], [7, 8, 8]],
    [[7, 8, 8], [8, 9, 9]],
])
TABLE_C = np.array([  # by score A and score B
    [ 1,  1,  1,  2,  3,  3,  4,  5,  6,  7,  7,  7],
    [ 1,  2,  2,  3,  4,  4,  5,  6,  6,  7,  7,  8],
    [ 2,  3,  3,  3,  4,  5,  6,  7,  7,  8,  8,  8],
    [ 3,  4,  4,  4,  5,  6,  7,  8,  8,  9,  9,  9],
    [ 4,  4,  4,  5,  6,  7,  8,  8,  9,  9,  9,  9],
    [ 6,  6,  6,  7,  8,  8,  9,  9, 10, 10, 10, 10],
    [ 7,  7,  7,  8,  9,  9,  9, 10, 10, 11, 11, 11],
    [ 8,  8,  8,  9, 10, 10, 10, 10, 10, 11, 11, 11],
    [ 9,  9,  9, 10, 10, 10, 11, 11, 11, 12, 12, 12],
    [10, 10, 10, 11, 11, 11, 11, 12, 12, 12, 12, 12],
    [11, 11, 11, 11, 12, 12, 12, 12, 12, 12, 12, 12],
    [12, 12, 12, 12, 12, 12, 12, 12, 12, 12, 12, 12],
])
# fmt: on


@njit(cache=True)
def reba(body: NDArray[np.float64], task: NDArray[np.float64]) -> int:
    """The worse side's score. `body` is a row of MEASURES, and `task` is from `task_factors`."""
    trunk, neck, legs, left_upper, right_upper, left_lower, right_lower, wrist = by_part(body, task)
    load = task[parts.LOAD_KG]
    score_a = TABLE_A[trunk - 1, neck - 1, legs - 1] + (load >= 5) + (load > 10)
    left = TABLE_B[left_upper - 1, left_lower - 1, wrist - 1]
    right = TABLE_B[right_upper - 1, right_lower - 1, wrist - 1]
    score_b = max(left, right) + int(task[parts.GRIP])
    return TABLE_C[score_a - 1, score_b - 1] + int(task[parts.STATIC] + task[parts.REPETITIVE])


@njit(cache=True)
def by_part(body: NDArray[np.float64], task: NDArray[np.float64]) -> tuple[int, ...]:
    """The score of each of BODY_PARTS. The arguments are those of `reba`."""
    flexion, knee = body[angles.NECK_FLEXION], angles.KNEE_FLEXION
    neck = 1 + (flexion > 20 or flexion < -parts.MIN_EXTENSION_DEG) + parts.neck_is_tilted(body)
    trunk = parts.trunk(body) + (parts.is_twisted(body) or parts.leans_sideways(body))
    knees = max(body[knee], body[knee + 1])
    legs = 1 + parts.is_on_one_foot(body) + (knees > 30) + (knees > 60)
    upper_arms = parts.upper_arm(body, 0), parts.upper_arm(body, 1)
    lower_arms = parts.lower_arm(body, 0), parts.lower_arm(body, 1)
    return trunk, neck, legs, *upper_arms, *lower_arms, 1 + (task[parts.WRIST] > 15)
