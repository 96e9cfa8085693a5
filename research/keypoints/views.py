"""Shows real joints to a made-up camera, as a detector of COCO's keypoints would give them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from calibration.camera import Intrinsics, Mounting
from calibration.layouts import built_in
from calibration.poses import JOINT, Poses
from calibration.skeleton import HEAD, PELVIS
from research.keypoints.motions import turned

CAMERA = Intrinsics(1280, 720, 914.0, 914.0, 640.0, 360.0)  # 70° across
COCO = [JOINT.get(name, HEAD) for name in built_in()["coco"].order]


@dataclass(frozen=True)
class View:
    """A camera that is aimed at where a person usually is."""

    bearing: float = 0.0  # degrees around them
    tilt: float = 15.0  # degrees below the horizon
    distance: float = 5.0  # metres
    noise: float = 2.0  # pixels, in each of X and Y

    def keypoints(self, take: Poses, random: Generator) -> NDArray[np.float64]:
        """(rows, 17, 3): x, y and a confidence."""
        xyz = take.xyz[:, COCO] - np.nanmedian(take.xyz[:, PELVIS], axis=0)
        xyz = turned(xyz, np.radians([self.bearing]))
        pixels = CAMERA.project(
            np.add(Mounting(tilt=self.tilt).to_camera(xyz), (0, 0, self.distance))
        )
        pixels += random.normal(0, self.noise, pixels.shape)
        return np.dstack([pixels, random.uniform(0.6, 1, pixels.shape[:2])])
