"""Numbers the people of a detector that gives no track ids."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration.poses import MAX_PEOPLE
from engines.keypoints.features import apparent_scale, shoulder_centre
from engines.runtimes import Floats
from engines.tracking.tracks import MAX_UNSEEN_S, Track, assign

VELOCITY_GAIN = 0.3
SAME_FRAME_S = 0.0005  # a sender may read its clock anew for each of a frame's people
SIZE_COST_M = 0.5  # of being e times as large, as someone who passes in front is


class KeypointTrack(Track[Floats]):
    """One person in the picture. A detection is (joints, 2) pixels, with a shoulder among them."""

    GATE, GATE_GROWTH = 1.0, 1.5
    MAX_PREDICTION_S = 0.5

    def __init__(self, t: float, detection: Floats, number: int) -> None:
        super().__init__(t, np.array(shoulder_centre(detection)))
        self.number, self._keypoints = number, detection

    def association_cost(self, t: float, detection: Floats) -> float:
        cost = _mismatch(self._keypoints, self.predicted_shift(t), detection)
        return cost if cost < self.gate(t) else math.inf

    def update(self, t: float, detection: Floats) -> None:
        self.move_to(t, np.array(shoulder_centre(detection)), VELOCITY_GAIN)
        self._keypoints = detection


class KeypointTracker:
    """Follows people from frame to frame. A frame's detections may come in several calls."""

    def __init__(self) -> None:
        self._tracks: list[KeypointTrack] = []
        self._count = 0

    def follow(self, times: Sequence[float], detections: Floats) -> list[int]:
        """The number of the person in each of (rows, joints, 2), counted from 1."""
        numbers = []
        for t, rows in groupby(range(len(times)), times.__getitem__):
            found = [detections[row] for row in rows]
            recent = (each for each in self._tracks if abs(t - each.last_seen) <= MAX_UNSEEN_S)
            self._tracks = list(recent)[-MAX_PEOPLE:]
            free = [track for track in self._tracks if t - track.last_seen > SAME_FRAME_S]
            matched = assign(t, found, free, unmatched_cost=KeypointTrack.GATE)
            for index, detection in enumerate(found):
                if track := matched.get(index):
                    track.update(t, detection)
                else:
                    self._count += 1
                    self._tracks.append(track := KeypointTrack(t, detection, self._count))
                numbers.append(track.number)
        return numbers


@njit(cache=True)
def _mismatch(before: Floats, shift: NDArray[np.float64], now: Floats) -> float:
    """About how many metres the keypoints lie from where they were expected, on average."""
    pixels, count = 0.0, 0
    for joint in range(len(now)):
        x, y = now[joint, 0] - before[joint, 0], now[joint, 1] - before[joint, 1]
        if not np.isnan(x):
            pixels, count = pixels + np.hypot(x - shift[0], y - shift[1]), count + 1
    if not count:
        return np.inf
    old, new = apparent_scale(before[None]), apparent_scale(now[None])
    return pixels / count / max(old, new) + SIZE_COST_M * abs(np.log(new / old))
