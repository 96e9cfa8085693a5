"""Geometry for comparing two views of a body, where either may mistake its sides or distance."""

import numpy as np

from calibration.placement import Array
from calibration.poses import MIRRORED, STANDARD

MAX_POSTURE_DIFFERENCE_M = 0.08  # between two views of one posture
MAX_INTERPOLATION_S = 0.35  # between two detections, up to which joints are interpolated
RAY_UNCERTAINTY = 3.0  # in a fit, of a camera with no depth, for each metre along its rays

MIRROR = np.array(MIRRORED)  # an array is a quicker index than a list
_ONE_SIDE = np.array([n for n, name in enumerate(STANDARD) if not name.startswith("right")])


def length(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...c,...c->...", vectors, vectors))


def nanmean(values: Array, axis: int = 0) -> Array:
    """Returns what `np.nanmean` does, but sooner, and with no warning where all values are NaN."""
    seen = values == values
    count = seen.sum(axis)
    return np.where(seen, values, 0.0).sum(axis) / np.where(count, count, np.nan)


def midline(xyz: Array) -> Array:
    """Returns the (..., 9, 3) middles of the pairs of (..., 15, 3) joints, whatever their sides."""
    return (xyz[..., _ONE_SIDE, :] + xyz[..., MIRROR[_ONE_SIDE], :]) / 2


def same_posture(one: Array, other: Array) -> bool:
    """Whether two (15, 3) bodies have one posture, whatever their places and headings."""
    distances = [length(xyz[:, None] - xyz) for xyz in (one, other)]
    return bool(nanmean(np.abs(distances[0] - distances[1]).ravel()) < MAX_POSTURE_DIFFERENCE_M)


def whitened(difference: Array, *uncertainties: Array) -> Array:
    """Returns a (..., 3) difference, shrunk along each uncertainty by about that one's length.

    The result's length is a Mahalanobis distance. A camera with no depth has an uncertainty along
    its ray, and other sensors have none.
    """
    if not any(uncertainty.any() for uncertainty in uncertainties):
        return difference
    spread = np.eye(3) + sum(one[..., None] * one[..., None, :] for one in uncertainties)
    return np.linalg.solve(np.linalg.cholesky(spread), difference[..., None])[..., 0]


def best_rotation(covariance: Array) -> tuple[Array, Array]:
    """Kabsch: from (..., 3, 3) sums of a bᵀ, returns the rotation of b onto a, and its Σ a · b."""
    u, values, vt = np.linalg.svd(covariance)
    handed = np.sign(np.linalg.det(u @ vt))
    u[..., 2] *= handed[..., None]
    return u @ vt, values[..., 0] + values[..., 1] + handed * values[..., 2]
