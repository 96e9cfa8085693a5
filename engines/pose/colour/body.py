"""From one person's landmarks to their joints in the camera's frame.

BlazePose gives a body of average size, as seen along the line of sight. How large it looks in the
image then says how far away it is.
"""

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics
from calibration.kinematics import unit
from calibration.poses import JOINT, MIRRORED
from engines.pose.colour.sighting import Candidate
from engines.pose.finder import TRUNK
from engines.pose.lifting import HIPS, PELVIS, SHOULDERS, Joints
from engines.pose.smoothing import FORGOTTEN, Smoother, gain

NEAREST = 0.3  # metres
DISTANCE_CUTOFF = 0.8  # Hz: apparent size is the noisiest thing that the network gives
ARM_DEPTH = 0.75  # the share that is believed: an arm's reach along the line of sight is overstated
NARROWEST = 0.2  # metres between the shoulders, which close in while the network doubts the sides
STEADFAST = 1.0  # seconds for which the sides are kept against the network, at most
ARMS = [
    [JOINT[f"{side}_{part}"] for part in ("shoulder", "elbow", "wrist")]
    for side in ("left", "right")
]


class BodyFilter:
    """One person's steadied joints, with left and right kept apart from frame to frame."""

    def __init__(self, t: float, sighting: Candidate, camera: Intrinsics) -> None:
        self.t, self._belief = t, 0.0
        landmarks = sighting.landmarks
        self.pixels, self.confidence = landmarks.pixels, landmarks.confidence
        self.seen, self._shape = sighting.seen, landmarks.body
        joints = _in_camera(self._shape, self.pixels, self._weights(), camera)
        self._distance = float(np.linalg.norm(joints[PELVIS]))
        self._smoother = Smoother(joints)

    @property
    def placed(self) -> NDArray[np.bool_]:
        """Without a trunk there is no person, so a hidden one is taken on the network's word."""
        placed = self.seen.copy()
        placed[TRUNK] = True
        return placed

    def joints(self, t: float) -> Joints:
        """All of them, guessed or not. Between two sightings they keep their speed."""
        return self._smoother.joints + self._smoother.speeds * (t - self.t)

    def see(self, t: float, sighting: Candidate, camera: Intrinsics) -> None:
        elapsed, self.t = max(t - self.t, 1e-6), t
        self._take_sides(elapsed, sighting)
        joints = _in_camera(self._shape, self.pixels, self._weights(), camera)
        distance = float(np.linalg.norm(joints[PELVIS]))
        self._distance *= (distance / self._distance) ** float(gain(elapsed, DISTANCE_CUTOFF))
        self._smoother.see(elapsed, joints + joints[PELVIS] * (self._distance / distance - 1))

    def _take_sides(self, elapsed: float, sighting: Candidate) -> None:
        """With no face to see, the network can turn a person round in one frame. Nobody does."""
        landmarks, order = sighting.landmarks, list(range(len(MIRRORED)))
        shape = landmarks.body
        narrow = np.linalg.norm(np.subtract(*shape[SHOULDERS])) < NARROWEST
        turned = _leftwards(shape) @ _leftwards(self._shape) < 0
        if not (narrow or turned):
            self._belief = min(self._belief + elapsed, STEADFAST)
        elif elapsed > FORGOTTEN or self._belief < elapsed:
            self._belief = 0.0
        else:
            self._belief -= elapsed
            if narrow:
                self.pixels = self.pixels + (landmarks.pixels - self.pixels)[PELVIS]
                return
            order = MIRRORED
            shape = np.c_[shape[order, :2], self._shape[:, 2]]
        self.pixels, self.confidence = landmarks.pixels[order], landmarks.confidence[order]
        self.seen, self._shape = sighting.seen[order], shape

    def _weights(self) -> NDArray[np.float64]:
        return np.asarray(self.seen * self.confidence + 0.05, np.float64)


def _leftwards(shape: Joints) -> NDArray[np.float64]:
    left, right = shape[SHOULDERS] + shape[HIPS]
    return np.subtract(left, right)


def _in_camera(
    shape: Joints, pixels: NDArray[np.float64], weights: NDArray[np.float64], camera: Intrinsics
) -> Joints:
    shape = shape.copy()
    for shoulder, *arm in ARMS:
        shape[arm, 2] = shape[shoulder, 2] + ARM_DEPTH * (shape[arm, 2] - shape[shoulder, 2])
    rays = camera.deproject(pixels, np.ones(len(pixels)))
    ahead = unit(rays[PELVIS])
    # The least rotation from the optical axis to the line of sight.
    halfway = np.add(ahead, (0, 0, 1))
    turn = np.eye(3) - np.outer(halfway, halfway) / halfway[2] + 2 * np.outer(ahead, (0, 0, 1))
    rays = rays @ turn
    rays /= rays[:, 2:].clip(min=0.1)

    def spread(points: NDArray[np.float64]) -> float:
        centred = points[:, :2] - np.average(points[:, :2], 0, weights)
        return float(np.sqrt(weights @ (centred**2).sum(axis=1))) + 1e-9

    distance = max(spread(shape) / spread(rays), NEAREST)
    # The network's metres and its pixels err apart, so their mean is nearer than either.
    on_rays = rays * (distance + shape[:, 2:])
    return (on_rays + shape + (0, 0, distance)) / 2 @ turn.T
