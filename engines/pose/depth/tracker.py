"""Tracks a depth camera's people in 3D: each keeps a number, and their joints are smoothed."""

import math
from collections.abc import Sequence
from itertools import count

import numpy as np

from calibration.kinematics import Array
from calibration.skeleton import TORSO_CORNERS, Joints
from engines.tracking.smoothing import MAX_GAP_S, OneEuroFilter, low_pass_gain
from engines.tracking.tracks import MAX_UNSEEN_S, Track, assign

CONFIRM_AFTER_S = 0.12  # in sight before a track gets a number, so that a flicker is nobody
VELOCITY_CUTOFF_HZ = 0.6
# Costs in metres: for each second unseen, for a track that is not confirmed, and for no match.
UNSEEN_COST, UNCONFIRMED_COST, UNMATCHED_COST = 0.1, 0.2, 3.0


class JointTrack(Track[Array]):
    """One person's smoothed joints. Its position, and a detection, are the torso's centre."""

    def __init__(self, t: float, centre: Array, joints: Joints) -> None:
        super().__init__(t, centre)
        self.filter = OneEuroFilter(joints)

    def association_cost(self, t: float, detection: Array) -> float:
        distance = math.dist(detection, self.position + self.predicted_shift(t))
        penalty = UNSEEN_COST * (t - self.last_seen) + UNCONFIRMED_COST * (not self.number)
        return distance + penalty if distance < self.gate(t) else math.inf

    def update(self, t: float, centre: Array, joints: Joints) -> None:
        self.filter.update(self.elapsed(t), joints)
        self.move_to(t, centre, low_pass_gain(self.elapsed(t), VELOCITY_CUTOFF_HZ))


class JointTracker:
    """Matches each frame's people to the tracks of the frames before."""

    def __init__(self) -> None:
        self._tracks: list[JointTrack] = []
        self._numbers, self._t = count(1), -math.inf

    def update(self, t: float, people: Sequence[Joints]) -> dict[int, Joints]:
        """Returns the smoothed joints of the confirmed people in sight, by their numbers."""
        # After a gap no track could have been confirmed, and a still picture must give its people.
        confirm_now = not 0 <= t - self._t <= MAX_GAP_S
        self._tracks = [
            one
            for one in self._tracks
            if 0 <= t - one.last_seen <= MAX_UNSEEN_S and (one.number or one.last_seen == self._t)
        ]
        self._t, confirmed = t, {}
        people = [joints for joints in people if np.isfinite(joints[TORSO_CORNERS, 0]).sum() >= 2]
        centres = [_torso_centre(joints) for joints in people]
        matches = assign(t, centres, self._tracks, UNMATCHED_COST)
        for index, (centre, joints) in enumerate(zip(centres, people, strict=True)):
            if track := matches.get(index):
                track.update(t, centre, joints)
            else:
                self._tracks.append(track := JointTrack(t, centre, joints))
            if track.number or confirm_now or t - track.first_seen >= CONFIRM_AFTER_S:
                track.number = track.number or next(self._numbers)
                confirmed[track.number] = track.filter.joints
        return dict(sorted(confirmed.items()))


def _torso_centre(joints: Joints) -> Array:
    torso = joints[TORSO_CORNERS]
    seen = torso[~np.isnan(torso[:, 0])]  # much quicker than `nanmean`
    return seen.sum(axis=0) / len(seen)
