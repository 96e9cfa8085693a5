"""Notices that a depth camera has moved, from the distances to the floor and the walls.

They need have no corners. When many points have changed, point-to-plane ICP looks for a motion of
the camera. It has moved if that motion explains far more points than it contradicts.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from calibration.camera import Intrinsics
from calibration.kinematics import Array
from engines.pose.health.verdict import (
    UPDATE_INTERVAL_S,
    Boxes,
    MountVerdict,
    SavedBackground,
    SearchSchedule,
    SmallImage,
    is_inside,
)

STRIDE = 8  # pixels of the thumbnail between two points
MAX_NOISE = 0.02  # the share of its depth by which a point may differ, and be unchanged
MAX_CURVATURE = 0.03  # the share by which a point on a plane may stand off from its neighbours
MIN_POINTS = 150
MIN_CHANGED = 0.15  # the share of the points under which no motion is looked for
MIN_EXPLAINED = 0.6  # the share of those that changed
EXPLAINED_PER_CONTRADICTED = 4
MIN_RECOGNISED = 0.25  # the share of unchanged points, under which the view is another
ICP_ITERATIONS = 20
DAMPING = 1e-4  # keeps still what the surfaces do not show, such as a slide along a wall

Mask = NDArray[np.bool_]


class DepthBackground:
    """Keeps the depth of one camera's background, on a coarse grid."""

    def __init__(self, camera: Intrinsics) -> None:
        columns, rows = (np.arange(STRIDE // 2, n, STRIDE) for n in (camera.width, camera.height))
        self._camera, self._pixels = camera, np.stack(np.meshgrid(columns, rows), axis=-1)
        self._rays = camera.deproject(self._pixels, np.ones(self._pixels.shape[:2]))
        self._last_update, self._searches = -math.inf, SearchSchedule()
        self._set_background(np.full(self._pixels.shape[:2], np.nan))

    def update(
        self, t: float, depth: SmallImage, people: Boxes, *, learn: bool = True
    ) -> MountVerdict:
        """Judges a thumbnail's depth. With `learn`, things that stay become background."""
        now = _sampled(depth)
        now[is_inside(self._pixels.reshape(-1, 2), people, depth).reshape(now.shape)] = np.nan
        change = np.abs(now / self._background - 1)
        usable = np.isfinite(change) & self._is_flat
        changed = change[usable] > MAX_NOISE
        if len(changed) < MIN_POINTS:
            verdict = MountVerdict.UNDECIDED
        elif changed.mean() < MIN_CHANGED:
            verdict = MountVerdict.STEADY
            self._searches.reset()
        else:
            verdict = self._searches.verdict(t, partial(self._search, depth, usable, changed))
        settled = verdict in (MountVerdict.STEADY, MountVerdict.UNDECIDED)
        if learn and settled and not 0 <= t - self._last_update < UPDATE_INTERVAL_S:
            # A small change is left to add up, since it may be a slow sag.
            is_new = np.isfinite(now) & ~(change < 3 * MAX_NOISE)
            self._set_background(np.where(is_new, now, self._background))
            self._last_update = t
        return verdict

    def save(self) -> SavedBackground:
        return {"surfaces": self._background.astype(np.float32)}

    def restore(self, saved: SavedBackground) -> None:
        self._set_background(saved["surfaces"].astype(np.float64))

    def _set_background(self, background: Array) -> None:
        self._background, self._points = background, self._rays * background[..., None]
        normals = np.cross(*np.gradient(self._points, axis=(0, 1)))
        with np.errstate(divide="ignore", invalid="ignore"):  # each plane is normal · point = 1
            self._normals = normals / (normals * self._points).sum(axis=-1, keepdims=True)
        inverse = np.pad(1 / background, 1, constant_values=np.nan)  # linear across a plane
        middle = inverse[1:-1, 1:-1]
        across = np.abs((inverse[1:-1, 2:] + inverse[1:-1, :-2]) / 2 - middle)
        down = np.abs((inverse[2:, 1:-1] + inverse[:-2, 1:-1]) / 2 - middle)
        self._is_flat = np.maximum(across, down) < MAX_CURVATURE * middle

    def _search(self, depth: SmallImage, usable: Mask, changed: Mask) -> MountVerdict:
        points, normals = self._points[usable], self._normals[usable]
        residuals = np.abs(_icp_residuals(points, normals, self._camera, depth))
        explained = int(np.count_nonzero(changed & (residuals < MAX_NOISE)))
        unexplained = int(np.count_nonzero(changed & (residuals >= MAX_NOISE)))
        contradicted = int(np.count_nonzero(~changed & (residuals >= MAX_NOISE)))
        enough = MIN_EXPLAINED * max(explained + unexplained, MIN_CHANGED * len(changed))
        if explained > max(enough, EXPLAINED_PER_CONTRADICTED * contradicted):
            return MountVerdict.MOVED
        if changed.mean() > 1 - MIN_RECOGNISED:
            return MountVerdict.UNRECOGNISED
        return MountVerdict.STEADY if changed.mean() < 0.5 else MountVerdict.UNDECIDED


def _sampled(depth: SmallImage) -> Array:
    """Returns the mean of four pixels around each point, or NaN if any of them is unknown."""
    near = (STRIDE // 2 - 1, STRIDE // 2 + 1)
    four = np.array([depth[y::STRIDE, x::STRIDE] for y in near for x in near], np.float64)
    return np.where(four.min(axis=0) > 0, four.mean(axis=0), np.nan)


def _icp_residuals(points: Array, normals: Array, camera: Intrinsics, depth: SmallImage) -> Array:
    """Fits the camera's motion by least absolute deviations, and returns the residuals.

    Each is the share by which the depth misses a point's plane, or NaN where that is out of sight.
    """
    jacobian = np.concatenate([np.cross(points, normals), normals], axis=1)
    rotation, shift = np.eye(3), np.zeros(3)  # from the camera as it is now, to where it was
    for _ in range(ICP_ITERATIONS):
        measured = _measured((points - shift) @ rotation, camera, depth) @ rotation.T + shift
        residuals = (normals * measured).sum(axis=1) - 1
        seen = np.isfinite(residuals)
        weighted = jacobian[seen].T / np.maximum(np.abs(residuals[seen]), MAX_NOISE / 4)
        normal_matrix = weighted @ jacobian[seen]
        normal_matrix += (DAMPING * normal_matrix.trace() / 6 + 1e-9) * np.eye(6)
        step = np.linalg.solve(normal_matrix, -weighted @ residuals[seen])
        further = Rotation.from_rotvec(step[:3]).as_matrix()
        rotation, shift = further @ rotation, further @ shift + step[3:]
    return np.asarray(residuals)


def _measured(points: Array, camera: Intrinsics, depth: SmallImage) -> Array:
    """Returns what the camera measures in the direction of each of (n, 3) points, or NaN."""
    with np.errstate(divide="ignore", invalid="ignore"):
        pixels = np.rint(camera.project(points))
        inside = ((pixels >= 0) & (pixels < depth.shape[::-1])).all(axis=1) & (points[:, 2] > 0)
        columns, rows = np.where(inside[:, None], pixels, 0).astype(int).T
        z = depth[rows, columns]
        return np.asarray(points * np.where(inside & (z > 0), z / points[:, 2], np.nan)[:, None])
