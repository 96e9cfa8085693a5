"""REBA, the Rapid Entire Body Assessment (Hignett and McAtamney, 2000): from 1 to 15."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration import angles
from engines.work.ergonomics import parts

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
    flexion, knee = body[angles.NECK_FLEXION], angles.KNEE_FLEXION
    neck = 1 + (flexion > 20 or flexion < -parts.MIN_EXTENSION_DEG) + parts.neck_is_tilted(body)
    trunk = parts.trunk(body) + (parts.is_twisted(body) or parts.leans_sideways(body))
    knees = max(body[knee], body[knee + 1])
    legs = 1 + parts.is_on_one_foot(body) + (knees > 30) + (knees > 60)
    load = task[parts.LOAD_KG]
    score_a = TABLE_A[trunk - 1, neck - 1, legs - 1] + (load >= 5) + (load > 10)

    wrist, arms = 1 + (task[parts.WRIST] > 15), 0
    for side in range(2):
        upper, lower = parts.upper_arm(body, side), parts.lower_arm(body, side)
        arms = max(arms, TABLE_B[upper - 1, lower - 1, wrist - 1])
    score_b = arms + int(task[parts.GRIP])
    return TABLE_C[score_a - 1, score_b - 1] + int(task[parts.STATIC] + task[parts.REPETITIVE])
