"""Finds the hand that was at a thing when it left or met its support."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibration.kinematics import Array
from calibration.poses import MEASURED_CONFIDENCE
from engines.items.frames.grips import Grip
from engines.items.path import Path

MAX_TIME_APART_S, FREE_TIME_APART_S = 1.0, 0.3  # from the change; the second costs next to nothing
MAX_DISTANCE = 2.5  # from the fingertips to the thing, in hand sizes like the next two
TOUCHING, NEAR = 0.2, 1.0  # a hand that is further than the second has left the place
MIN_CARRIED = 0.5  # the product of three shares, each 1 for a thing that is plainly carried
TOUCH_S = 0.25  # a hand that was touching so recently may still be, though it is out of sight


class Contact(NamedTuple):
    """One hand at one thing."""

    grip: Grip  # the hand when it fitted best
    newest: Grip  # the same hand's last sighting, by which its side is known best
    cost: float  # how poorly it fits: its distance in hand sizes, plus seconds, plus doubt
    size: float  # the hand's usual size around then
    times: Array  # (n,) of all its sightings
    places: Array  # (n, 2) where its fingertips were
    touches: Array  # the times at which any hand touched the thing's place
    left: float  # the last time at which any hand was near it

    def is_touched(self, t: float) -> bool:
        return bool((abs(self.touches - t) <= TOUCH_S).any())

    def travel(self, start: float, end: float) -> float:
        """Returns how far the hand got from the thing in a period, in its own sizes."""
        places = self.places[(self.times >= start) & (self.times <= end)]
        return float(np.hypot(*(places - self.grip.place).T).max(initial=0)) / self.size

    def carries(self, path: Path, extent: float) -> bool:
        """Whether the thing itself was seen to leave its place, and to go where the hand went."""
        period = path.times[[path.start, -1]]
        hand = [np.diff(np.interp(period, self.times, axis))[0] / extent for axis in self.places.T]
        own = path.offsets[-1] - path.offsets[path.start]
        agreement = 1 - math.dist(own, hand) / (math.hypot(*own) + 0.1)
        return agreement * path.likeness * min(2 * path.travel, 1.0) >= MIN_CARRIED


def find_contact(grips: Sequence[Grip], path: Path) -> Contact | None:
    """Returns the best of the `grips`, or None if no hand was near the thing at that time."""
    times, sizes = np.array([(one.t, one.size) for one in grips]).T
    places = np.array([one.place for one in grips])
    distances = np.linalg.norm(places[:, None] - path.pixels, axis=2).min(axis=1) / sizes
    apart = abs(times - path.t)
    doubt = (MEASURED_CONFIDENCE - np.array([one.hand.confidence for one in grips])).clip(min=0)
    costs = distances + (apart - FREE_TIME_APART_S).clip(min=0) + 0.1 * apart + doubt
    best = costs.argmin()
    if apart[best] > MAX_TIME_APART_S or distances[best] > MAX_DISTANCE:
        return None
    own = np.array([one.hand.track == grips[best].hand.track for one in grips])
    return Contact(
        grips[best],
        grips[np.flatnonzero(own)[-1]],
        float(costs[best]),
        float(np.median(sizes[own & (apart <= MAX_TIME_APART_S)])),
        times[own],
        places[own],
        touches=times[distances <= np.clip(distances[best] + TOUCHING / 2, TOUCHING, NEAR / 2)],
        left=float(times[distances <= max(NEAR, distances[best])].max()),
    )
