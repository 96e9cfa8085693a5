"""One colour camera's people, from its images to their joints in the room."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics, Mounting
from engines.pose.blazepose.networks import Landmarks, Networks
from engines.pose.colour.body import BodyFilter
from engines.pose.colour.following import ImageTrack, ImageTracker
from engines.pose.colour.footing import Footing
from engines.pose.colour.levelling import MountingEstimator
from engines.pose.finder import Tracked, View
from engines.pose.smoothing import FORGOTTEN


class Placed(NamedTuple):
    """What one image gave."""

    people: dict[int, Tracked]  # by their numbers
    heads: NDArray[np.float32]  # (n, 3) column, row and radius
    mounting: Mounting  # as calibrated, or as found so far


class ColourEstimator:
    """Follows, lifts and levels the people of a camera that has no depth."""

    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._follower: ImageTracker | None = None
        self._leveller = MountingEstimator(Mounting())
        self._moved = False  # whether the camera is out of its place
        self._bodies: dict[ImageTrack, tuple[BodyFilter, Footing]] = {}
        self._camera: Intrinsics | None = None
        self._t = -math.inf
        self._glanced: tuple[View | None, list[Landmarks]] = (None, [])

    @staticmethod
    def glance(views: Mapping[ColourEstimator, View]) -> None:
        """Looks at everyone who is followed ahead of each scene's `place`, in one batch a graph."""
        for networks in {s._networks.landmarker: s._networks for s in views}.values():
            places = {
                scene: [(view.image, roi) for roi in scene._follower_for(view).places(view.t)]
                for scene, view in views.items()
                if scene._networks.landmarker is networks.landmarker
            }
            looks = iter(networks.look([place for own in places.values() for place in own]))
            for scene, own in places.items():
                scene._glanced = views[scene], list(islice(looks, len(own)))

    def place(self, view: View, *, moved: bool = False) -> Placed:
        """A camera that has `moved` is levelled from the people, whatever its calibration says."""
        if self._glanced[0] is not view:
            self.glance({self: view})
        assert self._follower
        self._follower.follow(view.t, view.image, self._glanced[1])
        self._glanced, everyone = (None, []), self._follower.people
        calibrated = bool(view.mounting.height) and not moved
        if moved != self._moved:
            last = view.mounting if view.mounting.height else self._leveller.mounting(view.t)
            self._moved, self._leveller = (
                moved,
                MountingEstimator(Mounting() if moved else view.mounting, last),
            )
            self._bodies = {one: (b, Footing(calibrated)) for one, (b, _) in self._bodies.items()}
        self._bodies = {one: self._bodies[one] for one in everyone if one in self._bodies}
        # Each fresh sighting, and the seconds for which it stands.
        fresh = {one: self._lift(one, view, calibrated) for one in everyone if one.last == view.t}
        bodies = {one: self._bodies[one] for one in everyone if one.in_sight and one.number}

        mounting = view.mounting
        if not calibrated and bodies:
            for person, (body, _) in bodies.items():
                if person in fresh:
                    self._leveller.see(fresh[person], body.joints(view.t), body.seen)
            mounting = self._leveller.mounting(view.t)
        people = {}
        for person, (body, footing) in sorted(bodies.items(), key=lambda pair: pair[0].number):
            joints, placed = body.joints(view.t), body.placed[:, None]
            if person in fresh:
                footing.see(fresh[person], joints, body.seen, mounting)
            people[person.number] = Tracked(
                np.where(placed, footing.to_room(joints, mounting), np.nan),
                np.where(placed, body.pixels, np.nan),
                body.confidence,
            )
        heads = np.array([person.head(view.t) for person in everyone], np.float32)
        return Placed(people, heads.reshape(-1, 3), mounting)

    def forget(self) -> None:
        """People get new numbers from here on."""
        self._follower, self._glanced = None, (None, [])

    def _lift(self, person: ImageTrack, view: View, calibrated: bool) -> float:
        if person not in self._bodies:
            body = BodyFilter(view.t, person.sighting, view.camera)
            self._bodies[person] = body, Footing(calibrated)
            return 0.1
        body, _ = self._bodies[person]
        elapsed = min(max(view.t - body.t, 1e-6), FORGOTTEN)
        body.see(view.t, person.sighting, view.camera)
        return elapsed

    def _follower_for(self, view: View) -> ImageTracker:
        """A new one after the image has changed its size, or the clock has gone back."""
        if view.camera != self._camera:
            self._leveller = MountingEstimator(view.mounting)
        if not self._follower or view.camera != self._camera or view.t < self._t:
            numbered = self._follower.numbered if self._follower else 0
            self._follower = ImageTracker(self._networks, view.image, numbered)
        self._camera, self._t = view.camera, view.t
        return self._follower
