"""Matches a new track to someone who has just gone out of sight, by position and size."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT
from calibration.skeleton import SHOULDERS, SIDE_SEGMENTS

# How far someone may be from where they were last seen.
SAME_SPOT_M = 0.3  # with no time between
DRIFT_M_PER_S = 0.3  # added for each second unseen, since someone at a station steps about
MOTION_FACTOR = 3.0  # times their usual move that way in a step is added, and again for each second
MAX_DISTANCE_M = 1.5

MAX_SIZE_RATIO = 1.14  # a Kinect measures one person's bones this differently in 3% of tries
SAME_POSE_M = 0.1  # the most that a joint may move, relative to the middle of the shoulders
MIN_RUNNER_UP_RATIO = 2.0  # any other match must be so many times further away

_BONES = np.array([SHOULDERS, *SIDE_SEGMENTS[0], *SIDE_SEGMENTS[1]])


class Appearance:
    """Where a track was over its last few steps, and how long its bones were."""

    def __init__(self, frames: Sequence[NDArray[np.float32]]) -> None:
        """Each frame is (joints, 3) metres, Z up, and shows both shoulders."""
        xyz = np.array([frame[: len(JOINT)] for frame in frames], np.float64)
        xyz[~np.isfinite(xyz)] = np.nan
        centres = xyz[:, SHOULDERS].mean(axis=1)
        self._path, self._poses = centres[:, :2], xyz - centres[:, None]
        self._bones = np.linalg.norm(xyz[:, _BONES[:, 0]] - xyz[:, _BONES[:, 1]], axis=2)
        self._first, self._last = self._path[0].tolist(), self._path[-1].tolist()

    def distance_to(self, later: "Appearance") -> float:
        """Returns the horizontal distance from where this track ended to where `later` began."""
        return math.dist(self._last, later._first)

    def could_become(self, later: "Appearance", gap: float) -> bool:
        """Whether one person could have made both tracks, with `gap` seconds between them.

        A gap of 0 or less is an overlap.
        """
        return self._is_within_reach(later, gap) and self._has_size_of(later)

    def ends_in_first_pose_of(self, later: "Appearance") -> bool:
        """Whether the body has hardly moved between the two tracks, wherever it stands."""
        moved = np.linalg.norm(later._poses[0] - self._poses[-1], axis=1)
        return bool(np.nanmax(moved) <= SAME_POSE_M)

    def _is_within_reach(self, later: "Appearance", gap: float) -> bool:
        if gap <= 0:  # a tracker may show one person twice, but two do not stand on one spot
            return bool(np.linalg.norm(later._path - self._last, axis=1).min() <= SAME_SPOT_M)
        distance, allowed = self.distance_to(later), SAME_SPOT_M + DRIFT_M_PER_S * gap
        if distance > allowed and len(self._path) > 1:
            direction = np.subtract(later._first, self._last) / distance
            usual_move = np.abs(np.diff(self._path, axis=0) @ direction).mean()
            allowed += MOTION_FACTOR * usual_move * (1 + gap)
        return bool(distance <= min(allowed, MAX_DISTANCE_M))

    def _has_size_of(self, later: "Appearance") -> bool:
        """Compares sizes by the median over the shared bones, which one bad joint cannot move."""
        shared = (self._bones > 0).any(axis=0) & (later._bones > 0).any(axis=0)
        if not shared.any():
            return False
        before, after = (np.nanmean(one._bones[:, shared], axis=0) for one in (self, later))
        return bool(1 / MAX_SIZE_RATIO <= np.median(after / before) <= MAX_SIZE_RATIO)


def unique_nearest(distances: Sequence[float]) -> int | None:
    """Returns the index of the least distance, or None if another is nearly as small."""
    ranked = sorted(range(len(distances)), key=distances.__getitem__)
    if not ranked:
        return None
    margin = MIN_RUNNER_UP_RATIO * distances[ranked[0]] + SAME_SPOT_M
    return None if len(ranked) > 1 and distances[ranked[1]] <= margin else ranked[0]
