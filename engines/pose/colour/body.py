"""Lifts one person's landmarks to joints in the camera's frame.

BlazePose gives a body of average size, as seen along the line of sight. How large it looks in the
image then says how far away it is.
"""

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics
from calibration.kinematics import Array, unit
from calibration.poses import MIRRORED
from calibration.skeleton import ANKLES, ARMS, HIPS, KNEES, PELVIS, SHOULDERS, TRUNK, Joints
from engines.pose.colour.candidate import Candidate
from engines.tracking.smoothing import MAX_GAP_S, OneEuroFilter, low_pass_gain

MIN_DISTANCE_M = 0.3
DISTANCE_CUTOFF_HZ = 0.8  # apparent size is the noisiest thing that the network gives
ARM_DEPTH_SCALE = 0.75  # the network overstates an arm's reach along the line of sight
MIN_SHOULDER_WIDTH_M = 0.2  # the shoulders close in while the network is unsure of the sides
MAX_SIDE_HOLD_S = 1.0  # for which left and right are kept against the network's output
# The network gives the legs that it invents behind a table a middling confidence, with brief peaks.
# So the surest leg joint's confidence is smoothed, and has hysteresis.
LEGS_APPEAR_CONFIDENCE, LEGS_VANISH_CONFIDENCE, LEGS_CUTOFF_HZ = 0.8, 0.65, 0.4


class LegVisibility:
    """Decides whether one person's legs are really seen."""

    def __init__(self) -> None:
        self._confidence: float | None = None
        self._visible = False

    def update(
        self, elapsed: float, seen: NDArray[np.bool_], confidence: NDArray[np.float32]
    ) -> NDArray[np.bool_]:
        """Takes one detection's (15,) joints, and returns `seen` without any invented legs."""
        legs = KNEES + ANKLES
        now = float((seen * confidence)[legs].max())
        before = now if self._confidence is None else self._confidence
        self._confidence = before + float(low_pass_gain(elapsed, LEGS_CUTOFF_HZ)) * (now - before)
        least = LEGS_VANISH_CONFIDENCE if self._visible else LEGS_APPEAR_CONFIDENCE
        self._visible, seen = self._confidence > least, seen.copy()
        seen[legs] &= self._visible
        return seen


class BodyFilter:
    """One person's smoothed joints, with left and right kept consistent from frame to frame."""

    def __init__(self, t: float, candidate: Candidate, camera: Intrinsics) -> None:
        self.t, self._side_hold_s = t, 0.0
        landmarks = candidate.landmarks
        self.pixels, self.confidence = landmarks.pixels, landmarks.confidence
        self._shape, self._legs = landmarks.body, LegVisibility()
        self.seen = self._legs.update(MAX_GAP_S, candidate.seen, self.confidence)
        joints = _in_camera(self._shape, self.pixels, self._weights(), camera)
        self._distance = float(np.linalg.norm(joints[PELVIS]))
        self._filter = OneEuroFilter(joints)

    @property
    def reported(self) -> NDArray[np.bool_]:
        """(15,) the joints to report: those seen, and the trunk, which every person must have."""
        reported = self.seen.copy()
        reported[TRUNK] = True
        return reported

    @property
    def glimpsed(self) -> NDArray[np.bool_]:
        """(15,) the joints that are seen, or else sure in the last detection alone."""
        return self.seen | (self.confidence > LEGS_APPEAR_CONFIDENCE)

    def joints(self, t: float) -> Joints:
        """Returns all the joints, seen or not, extrapolated from the last detection to `t`."""
        return self._filter.joints + self._filter.velocities * (t - self.t)

    def update(self, t: float, candidate: Candidate, camera: Intrinsics) -> float:
        """Takes a detection, and returns the seconds since the one before."""
        elapsed, self.t = max(t - self.t, 1e-6), t
        self._resolve_sides(elapsed, candidate)
        self.seen = self._legs.update(elapsed, self.seen, self.confidence)
        joints = _in_camera(self._shape, self.pixels, self._weights(), camera)
        distance = float(np.linalg.norm(joints[PELVIS]))
        gain = float(low_pass_gain(elapsed, DISTANCE_CUTOFF_HZ))
        self._distance *= (distance / self._distance) ** gain
        self._filter.update(elapsed, joints + joints[PELVIS] * (self._distance / distance - 1))
        return elapsed

    def _resolve_sides(self, elapsed: float, candidate: Candidate) -> None:
        """Takes the landmarks, but undoes the sudden swap of sides that a hidden face causes."""
        landmarks, order = candidate.landmarks, list(range(len(MIRRORED)))
        shape = landmarks.body
        narrow = np.linalg.norm(np.subtract(*shape[SHOULDERS])) < MIN_SHOULDER_WIDTH_M
        turned = _leftwards(shape) @ _leftwards(self._shape) < 0
        if not (narrow or turned):
            self._side_hold_s = min(self._side_hold_s + elapsed, MAX_SIDE_HOLD_S)
        elif elapsed > MAX_GAP_S or self._side_hold_s < elapsed:
            self._side_hold_s = 0.0
        else:
            self._side_hold_s -= elapsed
            if narrow:
                self.pixels = self.pixels + (landmarks.pixels - self.pixels)[PELVIS]
                return
            order = MIRRORED
            shape = np.c_[shape[order, :2], self._shape[:, 2]]
        self.pixels, self.confidence = landmarks.pixels[order], landmarks.confidence[order]
        self.seen, self._shape = candidate.seen[order], shape

    def _weights(self) -> Array:
        return np.asarray(self.seen * self.confidence + 0.05, np.float64)


def _leftwards(shape: Joints) -> Array:
    left, right = shape[SHOULDERS] + shape[HIPS]
    return np.subtract(left, right)


def _in_camera(shape: Joints, pixels: Array, weights: Array, camera: Intrinsics) -> Joints:
    """Puts a body's `shape` at the distance where it is as large as its `pixels`."""
    shape = shape.copy()
    for shoulder, *arm in ARMS:
        shape[arm, 2] = shape[shoulder, 2] + ARM_DEPTH_SCALE * (shape[arm, 2] - shape[shoulder, 2])
    rays = camera.deproject(pixels, np.ones(len(pixels)))
    ahead = unit(rays[PELVIS])
    # The least rotation from the optical axis to the line of sight.
    halfway = np.add(ahead, (0, 0, 1))
    rotation = np.eye(3) - np.outer(halfway, halfway) / halfway[2] + 2 * np.outer(ahead, (0, 0, 1))
    rays = rays @ rotation
    rays /= rays[:, 2:].clip(min=0.1)

    def spread(points: Array) -> float:
        centred = points[:, :2] - np.average(points[:, :2], 0, weights)
        return float(np.sqrt(weights @ (centred**2).sum(axis=1))) + 1e-9

    distance = max(spread(shape) / spread(rays), MIN_DISTANCE_M)
    # The network's metres and its pixels err independently, so their mean is better than either.
    on_rays = rays * (distance + shape[:, 2:])
    return (on_rays + shape + (0, 0, distance)) / 2 @ rotation.T
