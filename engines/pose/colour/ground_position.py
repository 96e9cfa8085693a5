"""Puts a person on the floor, since one camera's estimate of their distance is too rough."""

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Mounting
from calibration.kinematics import Array, unit
from calibration.skeleton import ANKLES, BONES, LEGS, NECK, PELVIS, Joints
from engines.pose.colour.mounting import ANKLE_HEIGHT_M, MAX_SCALE, MIN_SCALE, is_standing
from engines.tracking.smoothing import low_pass_gain

MIN_UPRIGHT_COSINE = 0.9  # of the lean of someone who stands
MIN_PELVIS_HEIGHT_M = 0.35  # above the ankle, for the feet to give the scale
CUTOFF_HZ = 0.5
LYING_HEIGHT_M = 0.12  # from the floor to the joints of someone on it
MAX_LYING_NECK_M = 0.45  # hips under the floor mean lying, if the neck is lower than this
MIN_KNEE_LIFT_M = 0.15  # a knee this far above its hip is drawn up, and so is not on the floor


class GroundPosition:
    """Estimates where one person meets the floor.

    A calibrated floor is known, so where the feet meet it gives the person's distance and size.
    Otherwise their size is taken as average, and the floor as where they last stood.
    """

    def __init__(self, calibrated: bool) -> None:
        self._calibrated = calibrated
        self._scale: float | None = None
        self._ankle: Array | None = None  # (3,) in the camera's frame

    def update(
        self, elapsed: float, joints: Joints, seen: NDArray[np.bool_], mounting: Mounting
    ) -> None:
        """Learns from the feet among `joints`, which are in the camera's frame."""
        up = mounting.rotation[2]
        ankles = joints[ANKLES][seen[ANKLES]]
        if not len(ankles):
            return
        ankle = ankles[(ankles @ up).argmin()]
        if self._calibrated:
            scale = (mounting.height - ANKLE_HEIGHT_M) / max(-ankle @ up, 1e-6)
            pelvis_height = (joints[PELVIS] - ankle) @ up
            if MIN_SCALE < scale < MAX_SCALE and pelvis_height > MIN_PELVIS_HEIGHT_M:
                before = self._scale or scale
                self._scale = before + float(low_pass_gain(elapsed, CUTOFF_HZ)) * (scale - before)
        elif is_standing(joints, seen) and unit(joints[NECK] - ankle) @ up > MIN_UPRIGHT_COSINE:
            last = ankle if self._ankle is None else self._ankle
            self._ankle = last + low_pass_gain(elapsed, CUTOFF_HZ) * (ankle - last)

    def to_room(self, joints: Joints, mounting: Mounting) -> Joints:
        """Returns the joints, which are in the camera's frame, in the room's frame."""
        rays = joints * (self._scale or 1.0) @ mounting.rotation.T
        height = mounting.height
        if self._ankle is not None:
            height = ANKLE_HEIGHT_M - self._ankle @ mounting.rotation[2]
        known = self._calibrated or self._ankle is not None
        if known and rays[PELVIS, 2] + height < 0 and rays[NECK, 2] + height < MAX_LYING_NECK_M:
            rays = _laid_down(rays, height)
        return np.add(rays, (0, 0, height))


def _laid_down(rays: Joints, height: float) -> Joints:
    """Lays a body on the floor: each bone keeps its length, and turns as its image lies there.

    Seen from the head or the feet, someone who lies seems to stand far away, under the floor.
    """
    drop = min(LYING_HEIGHT_M - height, -0.1)
    flat = rays * drop / rays[:, 2:].clip(max=0.2 * drop)
    lifted = [leg for hip, *leg in LEGS if rays[leg[0], 2] > rays[hip, 2] + MIN_KNEE_LIFT_M]
    laid = flat.copy()
    for parent, joint in BONES:
        bone = rays[joint] - rays[parent]
        if not any(joint in leg for leg in lifted):
            bone = np.linalg.norm(bone) * unit(flat[joint] - flat[parent])
        laid[joint] = laid[parent] + bone
    return laid
