"""Whether a new track is someone who has just gone out of sight, by their place and their size."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT

# How far someone may be from where they were last seen, in metres.
SAME_SPOT = 0.3  # with no time between
DRIFT = 0.3  # more for each second unseen, since someone at a station steps about
MOTION = 3.0  # more, times their usual move or jitter that way in a step; as much again a second
MAX_DISTANCE = 1.5

MAX_SIZE_RATIO = 1.14  # a Kinect measures one person's bones this differently in 3% of tries
SAME_POSE = 0.1  # metres that no joint has moved, about the middle of the shoulders
CLEAR_LEAD = 2.0  # any other match must be so many times further away

_SHOULDERS = [JOINT["left_shoulder"], JOINT["right_shoulder"]]
_LIMBS = ("shoulder", "elbow", "wrist"), ("shoulder", "hip", "knee", "ankle")
_BONES = np.array(
    [_SHOULDERS]
    + [
        [JOINT[f"{side}_{joint}"] for joint in bone]
        for side in ("left", "right")
        for limb in _LIMBS
        for bone in pairwise(limb)
    ]
)


class Appearance:
    """Where a track was over its last few steps, and how long its bones were."""

    def __init__(self, frames: Sequence[NDArray[np.float32]]) -> None:
        """Each frame is (joints, 3) metres, Z up, and shows both shoulders."""
        xyz = np.array([frame[: len(JOINT)] for frame in frames], np.float64)
        xyz[~np.isfinite(xyz)] = np.nan
        centres = xyz[:, _SHOULDERS].mean(axis=1)
        self._path, self._poses = centres[:, :2], xyz - centres[:, None]
        self._bones = np.linalg.norm(xyz[:, _BONES[:, 0]] - xyz[:, _BONES[:, 1]], axis=2)
        self._first, self._last = self._path[0].tolist(), self._path[-1].tolist()

    def distance_to(self, later: "Appearance") -> float:
        """Metres over the floor, from where this track ended to where `later` began."""
        return math.dist(self._last, later._first)

    def could_become(self, later: "Appearance", gap: float) -> bool:
        """Whether one person could have made both tracks, with `gap` seconds between them.

        A gap of 0 or less is an overlap.
        """
        return self._is_within_reach(later, gap) and self._has_size_of(later)

    def ends_in_first_pose_of(self, later: "Appearance") -> bool:
        """Whether the body has hardly moved between the two tracks, wherever it stands."""
        moved = np.linalg.norm(later._poses[0] - self._poses[-1], axis=1)
        return bool(np.nanmax(moved) <= SAME_POSE)

    def _is_within_reach(self, later: "Appearance", gap: float) -> bool:
        if gap <= 0:  # a tracker may show one person twice, but two do not stand on one spot
            return bool(np.linalg.norm(later._path - self._last, axis=1).min() <= SAME_SPOT)
        distance, allowed = self.distance_to(later), SAME_SPOT + DRIFT * gap
        if distance > allowed and len(self._path) > 1:
            direction = np.subtract(later._first, self._last) / distance
            usual_move = np.abs(np.diff(self._path, axis=0) @ direction).mean()
            allowed += MOTION * usual_move * (1 + gap)
        return bool(distance <= min(allowed, MAX_DISTANCE))

    def _has_size_of(self, later: "Appearance") -> bool:
        """By the median over the bones that both show, so that one bad joint changes nothing."""
        shared = (self._bones > 0).any(axis=0) & (later._bones > 0).any(axis=0)
        if not shared.any():
            return False
        before, after = (np.nanmean(one._bones[:, shared], axis=0) for one in (self, later))
        return bool(1 / MAX_SIZE_RATIO <= np.median(after / before) <= MAX_SIZE_RATIO)


def clear_nearest(distances: Sequence[float]) -> int | None:
    """The index of the least distance, unless another is nearly as small."""
    ranked = sorted(range(len(distances)), key=distances.__getitem__)
    if len(ranked) > 1 and distances[ranked[1]] <= CLEAR_LEAD * distances[ranked[0]] + SAME_SPOT:
        return None
    return ranked[0] if ranked else None
