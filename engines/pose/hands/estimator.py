"""Estimates one camera's hands: their pixels, their points in the room, and whose they are."""

import math
from collections import defaultdict
from collections.abc import Mapping
from itertools import count

import numpy as np

from calibration.camera import Mounting
from calibration.poses import HAND_POINTS, Hand
from calibration.skeleton import WRISTS
from engines.pose.finder import TrackedPerson, View
from engines.pose.hands.lifting import from_depth, from_wrist
from engines.pose.hands.networks import HandNetworks
from engines.pose.hands.track import HandTrack
from engines.pose.hands.tracker import HandTracker

MAX_FRAME_GAP_S = 1.0  # after a longer gap, the last frame is of no use


class HandEstimator:
    """Tracks and lifts the hands of a camera that has colour."""

    def __init__(self, networks: HandNetworks | None) -> None:
        """With no `networks`, every hand is a guess."""
        self._networks, self._numbers = networks, count(1)
        self._tracker: HandTracker | None = None
        self._t, self._size = -math.inf, (0, 0)

    def estimate(
        self, view: View, people: Mapping[int, TrackedPerson], mounting: Mounting
    ) -> dict[int | None, list[Hand]]:
        """Returns the hands by their person's number, and those of nobody under None."""
        follows = 0 < view.t - self._t <= MAX_FRAME_GAP_S and view.image.shape[:2] == self._size
        if not self._tracker or not follows:
            self._tracker = HandTracker(self._networks, view.t, view.image, self._numbers)
        self._t, self._size = view.t, view.image.shape[:2]
        hands = defaultdict[int | None, list[Hand]](list)
        for track in self._tracker.update(view.t, view.image, people):
            number = track.arm.person if track.arm else None
            person = None if number is None else people[number]
            hands[number].append(_lifted(track, view, person, mounting))
        return hands

    def forget(self) -> None:
        """Drops all tracks, and numbers the hands from 1 again."""
        self._tracker, self._numbers = None, count(1)


def _lifted(track: HandTrack, view: View, person: TrackedPerson | None, mounting: Mounting) -> Hand:
    joint = WRISTS[track.is_right]
    wrist = person.xyz[joint] if person else None
    xyz = from_depth(view, track.shape, wrist) if view.has_depth else None
    if xyz is None and person:
        xyz = from_wrist(track.shape, person.xyz[joint], person.pixels[joint], mounting)
    return Hand(
        "right" if track.is_right else "left",
        track.number,
        person is not None,
        track.confidence,
        track.shape.pixels.astype(np.float32),
        np.full((HAND_POINTS, 3), np.nan, np.float32) if xyz is None else xyz.astype(np.float32),
    )
