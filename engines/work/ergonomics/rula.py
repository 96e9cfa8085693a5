"""RULA, the Rapid Upper Limb Assessment (McAtamney and Corlett, 1993): from 1 to 7."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration import angles
from engines.work.ergonomics import parts

# fmt: off
TABLE_A = np.array([  # by upper arm, lower arm and wrist, for a wrist twisted within mid-range
    [[1, 2, 2, 3], [2, 2, 3, 3], [2, 3, 3, 4]],
    [[2, 3, 3, 4], [3, 3, 3, 4], [3, 4, 4, 5]],
    [[3, 4, 4, 5], [3, 4, 4, 5], [4, 4, 4, 5]],
    [[4, 4, 4, 5], [4, 4, 4, 5], [4, 4, 5, 6]],
    [[5, 5, 5, 6], [5, 6, 6, 7], [6, 6, 7, 7]],
    [[7, 7, 7, 8], [8, 8, 8, 9], [9, 9, 9, 9]],
])
TABLE_B = np.array([  # by neck, trunk and legs
    [[1, 3], [2, 3], [3, 4], [5, 5], [6, 6], [7, 7]],
    [[2, 3], [2, 3], [4, 5], [5, 5], [6, 7], [7, 7]],
    [[3, 3], [3, 4], [4, 5], [5, 6], [6, 7], [7, 7]],
    [[5, 5], [5, 6], [6, 7], [7, 7], [7, 7], [8, 8]],
    [[7, 7], [7, 7], [7, 8], [8, 8], [8, 8], [8, 8]],
    [[8, 8], [8, 8], [8, 8], [8, 9], [9, 9], [9, 9]],
])
TABLE_C = np.array([  # by score C (8 or more in the last row) and score D (7 or more)
    [1, 2, 3, 3, 4, 5, 5],
    [2, 2, 3, 4, 4, 5, 5],
    [3, 3, 3, 4, 4, 5, 6],
    [3, 3, 3, 4, 5, 6, 6],
    [4, 4, 4, 5, 6, 7, 7],
    [4, 4, 5, 6, 6, 7, 7],
    [5, 5, 6, 6, 7, 7, 7],
    [5, 5, 6, 7, 7, 7, 7],
])
# fmt: on

MIN_SWEEP_DEG = 45.0  # at which a forearm works across the body, or out to its side


@njit(cache=True)
def rula(body: NDArray[np.float64], task: NDArray[np.float64]) -> int:
    """The worse side's score. `body` is a row of MEASURES, and `task` is from `task_factors`."""
    wrist, arms = 1 + (task[parts.WRIST] > 0) + (task[parts.WRIST] > 15), 0
    for side in range(2):
        lower = parts.lower_arm(body, side) + (body[angles.FOREARM_SWEEP + side] > MIN_SWEEP_DEG)
        arms = max(arms, TABLE_A[parts.upper_arm(body, side) - 1, lower - 1, wrist - 1])

    flexion = body[angles.NECK_FLEXION]
    neck = 4 if flexion < -parts.MIN_EXTENSION_DEG else 1 + (flexion > 10) + (flexion > 20)
    neck += parts.neck_is_tilted(body)
    trunk = parts.trunk(body) + parts.is_twisted(body) + parts.leans_sideways(body)
    stance = TABLE_B[neck - 1, trunk - 1, int(parts.is_on_one_foot(body))]

    load, muscle = task[parts.LOAD_KG], int(task[parts.STATIC] + task[parts.REPETITIVE] > 0)
    effort = muscle + (0 if load < 2 else 1 + (load >= 10) + muscle)
    return TABLE_C[min(arms + effort, 8) - 1, min(stance + effort, 7) - 1]
