"""A hand's 21 points in an image, and the square around them in which the network looks."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from calibration.kinematics import Array
from engines.pose.proposals import Roi

HAND_LENGTH_M = 0.18  # from the wrist to the tip of the middle finger
WRIST, KNUCKLES = 0, [5, 9, 13, 17]
PALM = [WRIST, 1, *KNUCKLES]
# The points that stay put when the fingers bend. MediaPipe's crop is twice as wide as these.
STEADY = [*PALM, 2, 3, 6, 10, 14, 18]
MIN_CROP_LENGTHS = 1.1  # the least side of a crop, so that it cannot close in on a fist


def _relaxed_hand() -> Array:
    """Returns (21, 2) hand lengths across and along a hand whose fingers are half bent."""
    bases = np.array([(0.12, 0.1), (0.15, 0.5), (0.04, 0.52), (-0.07, 0.49), (-0.17, 0.43)])
    tips = np.array([(0.32, 0.6), (0.16, 0.85), (0.04, 0.88), (-0.08, 0.84), (-0.19, 0.72)])
    return np.vstack([(0, 0), *np.linspace(bases, tips, 4, axis=1)])


RELAXED = _relaxed_hand()


class HandRoi(NamedTuple):
    """A square of the image that is turned so that the fingers point up in it."""

    centre: Array
    up: Array  # (2,) pixels from its lower side to its upper one

    def crop(self, side: int) -> Array:
        """Returns the (2, 3) affine map to the image from a crop of `side` pixels."""
        return Roi(self.centre, self.centre + self.up / 2.5).crop(side)


@dataclass(frozen=True, eq=False)
class HandShape:
    """Where a hand's points are in one image."""

    pixels: Array  # (21, 2)
    metres: Array  # (21, 3) from the wrist: the image's right, down, and away
    length: float  # the pixels that HAND_LENGTH_M spans at the hand's distance

    @staticmethod
    def guess(wrist: Array, direction: Array, length: float) -> HandShape:
        """Returns a relaxed hand. A `direction` shorter than 1 points partly along the view."""
        x, y = direction
        points = RELAXED @ np.array([np.array([y, -x]) / max(math.hypot(x, y), 1e-6), direction])
        metres = np.c_[points, np.zeros(len(points))] * HAND_LENGTH_M
        return HandShape(wrist + points * length, metres, length)

    @cached_property
    def centre(self) -> Array:
        return np.asarray(self.pixels.mean(axis=0))

    @cached_property
    def roi(self) -> HandRoi:
        x, y = self.pixels[KNUCKLES[:3]].mean(axis=0) - self.pixels[WRIST]
        angle = math.atan2(y, x)
        axes = np.array([(math.cos(angle), math.sin(angle)), (-math.sin(angle), math.cos(angle))])
        turned = self.pixels[STEADY] @ axes.T
        low, high = turned.min(axis=0), turned.max(axis=0)
        centre = ((low + high) / 2 + (0.1 * (high - low)[0], 0)) @ axes
        return HandRoi(centre, axes[0] * max(2 * max(high - low), MIN_CROP_LENGTHS * self.length))

    def moved(self, shift: Array) -> HandShape:
        return replace(self, pixels=self.pixels + shift)

    def distance(self, other: HandShape) -> float:
        """Returns the distance between the two centres, in lengths of the larger hand."""
        return math.dist(self.centre, other.centre) / max(self.length, other.length)
