"""What one camera's calibration shows of its mounting, when their unit and frame are not stated.

With no second camera to check them by, only what can hardly be a coincidence is taken.
"""

from dataclasses import replace

import numpy as np

from calibration.axes import METRES, Units
from calibration.camera import Mounting
from calibration.placement import FROM_CAMERA, Placement

USUAL_HEIGHTS_M = 0.5, 5.0  # of a camera
# Degrees. Seen from a level camera, a board on the wall looks like a floor from overhead.
TILT_RANGE, MAX_ROLL = (-15, 75), 30
# A level board's Z points up or down. -Y is left out: it is nearly up in another camera's frame.
UP_AXES = (0, 0, 1), (0, 0, -1), (0, 1, 0)


def units_of_height(height: float) -> list[Units]:
    """The units in which a camera would hang at a usual height. Feet would pass for metres."""
    least, most = USUAL_HEIGHTS_M
    return [unit for unit in METRES if unit != "ft" and least <= height * METRES[unit] <= most]


def mounting_of(placement: Placement) -> Mounting:
    """The tilt and roll if the frame is clearly level, as for a camera whose `tilt` is given.

    The height is left to the people. The origin may be on a bench, and a floor that is taken to be
    there makes those who stand lie down.
    """
    for up in np.array(UP_AXES, float):
        found = Mounting.above(up @ placement.rotation @ FROM_CAMERA, 0.0)
        is_upright = TILT_RANGE[0] <= found.tilt <= TILT_RANGE[1] and abs(found.roll) <= MAX_ROLL
        if is_upright and up @ placement.position > 0:
            return replace(found, tilt_given=True)
    return Mounting()
