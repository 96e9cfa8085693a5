"""One body from several views of it, at one instant.

Each view says where each joint is, and how surely. A camera with no depth is sure across its ray
and unsure along it, so the least-squares answer of several is their triangulation.
"""

import numpy as np
from numpy.typing import NDArray

from calibration.placement import Array
from engines.fusion.geometry import length

# The weight along a ray, beside that across it: before and after the body's distance is known.
UNSCALED_RAY_WEIGHT, SCALED_RAY_WEIGHT = 0.005, 0.02
OUTLIER_M = 0.06  # from the other views at which a joint has half of its weight
ITERATIONS = 3


def fuse(
    xyz: Array,  # (views, 15, 3) in the station's frame; NaN if not seen
    weights: Array,  # (views, 15) one over the variance; 0 if not seen
    origins: Array,  # (views, 3) where each sensor stands
    colour_only: NDArray[np.bool_],  # (views,)
) -> tuple[Array, Array]:
    """Returns the (15, 3) joints, and the factor by which each view was scaled about its sensor.

    Each body is first moved onto the others, so that a joint that only one view sees stays
    attached, and does not jump when another view finds it.
    """
    seen, scales = weights > 0, np.ones(len(weights))
    if len(weights) == 1:
        return xyz[0], scales
    xyz, rays = np.where(seen[..., None], xyz, 0.0), None
    shared = weights * (seen.sum(axis=0) > 1)
    shared /= shared.sum(axis=1, keepdims=True).clip(min=1e-9)
    offsets = xyz - origins[:, None]
    if colour_only.any():
        rays = offsets / length(offsets).clip(min=1e-6)[..., None] * colour_only[:, None, None]
    residuals = _robust_mean(xyz, weights, rays, UNSCALED_RAY_WEIGHT) - xyz
    shifts = np.einsum("vj,vjc->vc", shared, residuals) * ~colour_only[:, None]
    if rays is not None:
        farther = np.einsum("vjc,vjc->vj", residuals, rays) / length(offsets).clip(min=1e-6)
        scales += (shared * farther).sum(axis=1)
    xyz = origins[:, None] + offsets * scales[:, None, None] + shifts[:, None]
    joints = _robust_mean(xyz, weights, rays, SCALED_RAY_WEIGHT)
    return np.where(seen.sum(axis=0)[:, None] > 0, joints, np.nan), scales


def _robust_mean(xyz: Array, weights: Array, rays: Array | None, along: float) -> Array:
    """Returns the views' mean, by iteratively reweighted least squares with Cauchy weights."""
    kept = weights
    if rays is not None:
        information = np.eye(3) - (1 - along) * rays[..., None] * rays[..., None, :]
    for _ in range(ITERATIONS):
        if rays is None:
            mean = np.einsum("vj,vjc->jc", kept, xyz) / kept.sum(axis=0).clip(min=1e-12)[:, None]
            squares = np.einsum("vjc,vjc->vj", xyz - mean, xyz - mean)
        else:
            weighted = kept[..., None, None] * information
            total = weighted.sum(axis=0) + 1e-12 * np.eye(3)
            mean = np.linalg.solve(total, (weighted @ xyz[..., None]).sum(axis=0))[..., 0]
            squares = np.einsum("vjc,vjcd,vjd->vj", xyz - mean, information, xyz - mean)
        kept = weights / (1 + squares / OUTLIER_M**2)
    return mean
