"""Where a thing is in a station: at a point, or from colour alone, somewhere on a ray."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibration.placement import Array
from engines.fusion.geometry import length

MIN_PARALLAX_DEGREES = 10.0  # between two rays, below which they tell no distance

_NO_DIRECTION = np.zeros(3)


class Locus(NamedTuple):
    """A point, or a ray from it, in the station's frame."""

    origin: Array  # (3,) metres
    direction: Array = _NO_DIRECTION  # (3,) a unit vector, or zero for a point

    @property
    def across(self) -> Array:
        """(3, 3): keeps the part of a difference that this locus can tell."""
        return np.eye(3) - np.outer(self.direction, self.direction)

    def gap_to(self, other: "Locus") -> float:
        """The metres by which the two miss each other."""
        point = _nearest_to((self, other))
        if any((point - one.origin) @ one.direction < 0 for one in (self, other)):
            return math.inf  # they meet only behind a camera
        return float(sum(length(one.across @ (point - one.origin)) for one in (self, other)))


def position_of(loci: Sequence[Locus]) -> Array | None:
    """The mean of the points, or with none, where the rays meet. None if they cannot tell."""
    if points := [one.origin for one in loci if not one.direction.any()]:
        return np.mean(points, axis=0)
    weakest = np.linalg.eigvalsh(sum((one.across for one in loci), np.zeros((3, 3))))[0]
    is_fixed = weakest >= 1 - math.cos(math.radians(MIN_PARALLAX_DEGREES))
    return _nearest_to(loci) if is_fixed else None


def _nearest_to(loci: Sequence[Locus]) -> Array:
    """The point with the least sum of squared distances to them."""
    across = np.vstack([one.across for one in loci])
    targets = np.concatenate([one.across @ one.origin for one in loci])
    return np.linalg.lstsq(across, targets, rcond=None)[0]
