"""The scores of body parts that REBA and RULA share. `body` is a row of MEASURES with no NaN."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration import angles
from engines.work.ergonomics.settings import GRIPS, ErgonomicsSettings

# The worksheets leave these to the eye. They allow for a tracker's jitter.
MAX_UPRIGHT_DEG = 5.0
MIN_EXTENSION_DEG = 10.0  # of the neck, backwards
MIN_TWIST_DEG = 20.0  # twisted, or bent to a side
MIN_ABDUCTION_DEG = 30.0
MIN_FOOT_RAISE_M = 0.25  # which is higher than a foot is lifted in walking

LOAD_KG, GRIP, WRIST, STATIC, REPETITIVE = range(5)

Body = NDArray[np.float64]


def task_factors(settings: ErgonomicsSettings) -> NDArray[np.float64]:
    """The settings as numbers, each neutral where it is not given."""
    grip = GRIPS.index(settings.grip or "good")
    factors = settings.load_kg, grip, settings.wrist, settings.static, settings.repetitive
    return np.array([factor or 0 for factor in factors], np.float64)


@njit(cache=True)
def trunk(body: Body) -> int:
    flexion = body[angles.TRUNK_FLEXION]
    return 1 + (abs(flexion) > MAX_UPRIGHT_DEG) + (abs(flexion) > 20) + (flexion > 60)


@njit(cache=True)
def upper_arm(body: Body, side: int) -> int:
    elevation = body[angles.ARM_ELEVATION + side]
    abducted = body[angles.ARM_ABDUCTION + side] > MIN_ABDUCTION_DEG
    return 1 + (elevation > 20) + (elevation > 45) + (elevation > 90) + abducted


@njit(cache=True)
def lower_arm(body: Body, side: int) -> int:
    return 1 if 60 <= body[angles.ELBOW_FLEXION + side] <= 100 else 2


@njit(cache=True)
def is_twisted(body: Body) -> bool:
    return body[angles.TRUNK_TWIST] > MIN_TWIST_DEG


@njit(cache=True)
def leans_sideways(body: Body) -> bool:
    return body[angles.TRUNK_SIDE_BEND] > MIN_TWIST_DEG


@njit(cache=True)
def neck_is_tilted(body: Body) -> bool:
    return body[angles.NECK_SIDE_BEND] > MIN_TWIST_DEG


@njit(cache=True)
def is_on_one_foot(body: Body) -> bool:
    return body[angles.FOOT_RAISED] > MIN_FOOT_RAISE_M
