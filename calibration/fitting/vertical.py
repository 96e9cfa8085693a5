"""Finds which way is up in a calibration's frame, from its cameras and the people whom they see.

The estimate minimises a sum of squared errors, each in standard deviations. That cost also tests
whether one of the frame's own axes is up, which is exact where it holds.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from calibration.kinematics import Array, unit

# All in degrees. Cameras look ahead or down, and most are not rolled, but some are by far.
USUAL_TILT, TILT_ERROR = 30.0, 25.0
ROLL_ERROR, MAX_ROLL_COST = 5.0, 5.0  # the cost is that of all cameras together
OUTLIER_ANGLE = 8.0  # from the mean, at which a body has half of its weight
MAX_Z_COST, MAX_AXIS_COST = 9.0, 5.0  # over the least cost, for Z and for another axis to be up

Z = np.array([0.0, 0.0, 1.0])
OTHER_AXES = np.vstack([np.eye(3)[:2], -np.eye(3)])


class Direction(NamedTuple):
    """One estimate of up."""

    up: Array  # (3,) a unit vector
    error: float  # degrees: its standard deviation

    @staticmethod
    def of_cameras(rotations: Array) -> "Direction":
        """From (cameras, 3, 3) `Placement.rotation`: between their images' tops and their backs."""
        tilt = math.radians(USUAL_TILT)
        ups = rotations @ (0.0, -math.sin(tilt), math.cos(tilt))
        return Direction(unit(ups.sum(axis=0) + 1e-6 * Z), TILT_ERROR)

    @staticmethod
    def of_bodies(ups: Array, bias: float, half_weight: float) -> "Direction":
        """The robust mean of (n, 3) vectors, each as long as its weight.

        The error falls to `bias` as the weight grows. At `half_weight` its square is twice that's.
        """
        kept = ups
        for _ in range(4):
            kept = ups / (1 + (angle_between(ups, kept.sum(axis=0)) / OUTLIER_ANGLE) ** 2)[:, None]
        if (weight := float(np.linalg.norm(kept.sum(axis=0)))) < 1e-9:
            return Direction(Z, math.inf)
        return Direction(kept.sum(axis=0) / weight, bias * math.sqrt(1 + half_weight / weight))


def fit_vertical(rotations: Array, estimates: list[Direction]) -> tuple[Array, Array | None]:
    """Returns the likeliest up, and the frame's axis that may be up, if there is one."""
    estimates = [*estimates, Direction.of_cameras(rotations)]
    ups, errors = map(np.array, zip(*estimates, strict=True))

    def cost(up: Array) -> float:
        rolls = (angle_between(rotations[:, :, 0], up) - 90) ** 2
        rolled = MAX_ROLL_COST * np.mean(rolls / (rolls + ROLL_ERROR**2))
        return float(rolled + np.sum((angle_between(ups, up) / errors) ** 2))

    start = upright(ups[errors.argmin()])
    fit = minimize(lambda lean: cost(np.append(lean, 1) @ start), np.zeros(2))
    best, other = unit(np.append(fit.x, 1) @ start), min(OTHER_AXES, key=cost)
    if cost(Z) < min(fit.fun + MAX_Z_COST, cost(other) + MAX_AXIS_COST):
        return best, Z
    return best, other if cost(other) < fit.fun + MAX_AXIS_COST else None


def upright(up: Array) -> Array:
    """The (3, 3) rotation that takes `up` to Z. X keeps its heading, unless it is near `up`."""
    ahead = unit(np.cross(up, np.eye(3)[int(abs(up[0]) > 0.9)]))
    return np.array([np.cross(ahead, up), ahead, up])


def angle_between(vectors: Array, other: Array) -> Array:
    """Degrees between (..., 3) vectors and one other, whatever their lengths."""
    along = vectors @ other
    squares = (vectors * vectors).sum(axis=-1) * (other @ other)
    return np.degrees(np.arctan2(np.sqrt(np.maximum(squares - along**2, 0)), along))
