"""The rotation that one body implies, if it stands or sits."""

import math

import numpy as np

from calibration.kinematics import Array, unit
from calibration.skeleton import ANKLES, KNEES, NECK, PELVIS, Joints

MAX_TRUNK_LEAN, MAX_SHIN_LEAN = 30, 50  # degrees from the picture's axis
# A camera that looks down more steeply sees people point any way, and so does a body that points at
# it by as much.
MAX_TILT = 50


def implied_rotation(pixels: Array, body: Joints) -> int | None:
    """The rotation that makes this body upright. It is None for one that stoops, or leans far.

    `pixels` is (15, 2), with NaN where a joint is not seen, and `body` is in the camera frame.
    """
    trunk = pixels[NECK] - pixels[PELVIS]
    if not abs(unit(body[NECK] - body[PELVIS])[2]) < math.sin(math.radians(MAX_TILT)):
        return None
    rotation = round(_degrees(trunk) / 90) % 4 * 90
    shins = [shin for shin in pixels[KNEES] - pixels[ANKLES] if np.isfinite(shin).all()]
    on_feet = not shins or min(_lean(shin, rotation) for shin in shins) < MAX_SHIN_LEAN
    return rotation if on_feet and _lean(trunk, rotation) < MAX_TRUNK_LEAN else None


def _degrees(direction: Array) -> float:
    """The clockwise turn that makes a direction in the picture point up."""
    return math.degrees(math.atan2(-direction[0], -direction[1]))


def _lean(direction: Array, rotation: int) -> float:
    return abs((_degrees(direction) - rotation + 180) % 360 - 180)
