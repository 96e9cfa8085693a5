"""What one camera's extrinsics show of its mounting, when their unit and frame are not stated.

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
FLOOR_NORMALS = (0, 0, 1), (0, 0, -1)  # the Z of a board on the floor points up or down
Y_UP = (0, 1, 0)  # not its opposite, which is nearly up in the frame of any other camera


def units_of_height(height: float) -> list[Units]:
    """The units in which a camera would hang at a usual height. Feet would pass for metres."""
    least, most = USUAL_HEIGHTS_M
    return [unit for unit in METRES if unit != "ft" and least <= height * METRES[unit] <= most]


def mounting_of(placement: Placement) -> Mounting:
    """Leaves out a height or a tilt that is in doubt, as for a camera that is not calibrated."""
    for up in np.array([*FLOOR_NORMALS, Y_UP], float):
        found = Mounting.above(up @ placement.rotation @ FROM_CAMERA, up @ placement.position)
        is_upright = TILT_RANGE[0] <= found.tilt <= TILT_RANGE[1] and abs(found.roll) <= MAX_ROLL
        if is_upright and found.height > 0:
            units = units_of_height(found.height)
            # A number that suits inches suits a board's squares too, and Y is up on a wall's board.
            is_clear = len(units) == 1 and units != ["in"] and up[2]
            height = found.height * METRES[units[0]] if is_clear else 0.0
            return replace(found, height=height, tilt_given=not height)
    return Mounting()
