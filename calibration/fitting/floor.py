"""Finds the floor in a depth image, and from it the camera's mounting.

The floor is a plane that could be level, with nothing seen below it. A table has something below
it, or else is too small.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics, Mounting

Points = NDArray[np.float64]  # (n, 3) metres in the camera frame

# Degrees. Beyond these tilts, a floor seen from above looks just like a wall seen from the front.
TILT_RANGE, MAX_ROLL, MAX_HINT_ERROR = (-35, 78), 20, 20
USUAL_TILT, SIMILAR_TILT = 30, 10  # degrees: of floors about as near to it, the largest is chosen
HEIGHT_RANGE_M = (0.25, 10.0)
MIN_INLIER_SHARE, MIN_INLIERS = 0.01, 30  # the points that a plane needs
MAX_SHARE_BELOW = 0.005  # of the points, under a floor
MAX_BENCH_AREA_M2 = 2.5  # twice this from less than a metre above it
TABLE_HEIGHT_RANGE_M = (0.55, 1.3)
MAX_DEPTH_M = 8.0
MAX_PLANES, RANSAC_SAMPLES = 16, 80


class NoFloor(Exception):
    """No floor was found. The message says what was seen in its place."""


class Plane(NamedTuple):
    """A flat surface that might be the floor."""

    up: NDArray[np.float64]  # (3,) its unit normal, on the camera's side
    height: float  # of the camera above it
    points: Points


def fit_floor(
    depth: NDArray[np.float32], camera: Intrinsics, tilt: float | None = None
) -> Mounting:
    """Fits the mounting to a depth image in metres, about 160 pixels wide. `tilt` is a hint."""
    points, normals = _surface(depth, camera)
    tilts = TILT_RANGE if tilt is None else (tilt - MAX_HINT_ERROR, tilt + MAX_HINT_ERROR)
    planes = list(_planes(points, normals, tilts))
    if not planes:
        raise NoFloor("no level surface is in view")
    margin = 0.08 + 0.02 * points[:, 2]
    lowest = [p for p in planes if np.mean(points @ p.up + p.height < -margin) < MAX_SHARE_BELOW]
    if not lowest:
        raise NoFloor("the level surface in view has things below it, so it is a table or a shelf")
    floors = [p for p in lowest if _is_wide(p) or any(_is_over(other, p) for other in planes)]
    if not floors:
        raise NoFloor("the level surface in view is small enough to be a table")
    # A camera that looks upwards sees the wall ahead as a second, steeper floor.
    mountings = [Mounting.above(plane.up, plane.height) for plane in floors]
    usual = USUAL_TILT if tilt is None else tilt
    best = min(abs(mounting.tilt - usual) for mounting in mountings)
    return next(one for one in mountings if abs(one.tilt - usual) < best + SIMILAR_TILT)


def on_floor(
    depth: NDArray[np.float32], camera: Intrinsics, mounting: Mounting
) -> NDArray[np.bool_]:
    return (depth > 0) & (abs(mounting.to_room(camera.cloud(depth))[..., 2]) < 0.02 + 0.01 * depth)


def _surface(depth: NDArray[np.float32], camera: Intrinsics) -> tuple[Points, Points]:
    """The measured points, and the unit normal at each; NaN where a neighbour is unknown."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(depth, 1), (3, 3))
    smooth = np.median(windows, axis=(2, 3))
    cloud = camera.cloud(np.where((smooth > 0) & (smooth < MAX_DEPTH_M), smooth, np.nan))
    padded = np.pad(cloud, ((2, 2), (2, 2), (0, 0)), constant_values=np.nan)
    normals = np.cross(padded[4:, 2:-2] - padded[:-4, 2:-2], padded[2:-2, 4:] - padded[2:-2, :-4])
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    known = np.isfinite(cloud[..., 2])
    return cloud[known], normals[known]


def _planes(points: Points, normals: Points, tilts: tuple[float, float]) -> Iterator[Plane]:
    """Every plane that could be level, the largest first, by RANSAC."""
    rng, least = np.random.default_rng(0), max(MIN_INLIER_SHARE * len(points), MIN_INLIERS)
    free = np.isfinite(normals[:, 0])

    def could_be_level(up: NDArray[np.float64], height: float) -> bool:
        seen = Mounting.above(up, height)
        upright = tilts[0] <= seen.tilt <= tilts[1] and abs(seen.roll) <= MAX_ROLL
        return upright and HEIGHT_RANGE_M[0] <= height <= HEIGHT_RANGE_M[1]

    def inliers(up: NDArray[np.float64], height: float) -> NDArray[np.bool_]:
        near = abs(points @ up + height) < 0.015 + 0.008 * points[:, 2]
        return free & near & (normals @ up > 0.8)

    for _ in range(MAX_PLANES):
        candidates = np.flatnonzero(free)
        if len(candidates) < least:
            return
        guesses = []
        for seed in rng.choice(candidates, RANSAC_SAMPLES):
            alike = candidates[normals[candidates] @ normals[seed] > 0.9]
            gaps = points[alike] - points[seed]
            alike = alike[abs(gaps @ normals[seed]) < 0.02 + 0.15 * np.linalg.norm(gaps, axis=1)]
            if len(alike) >= 3:
                guesses.append(_fit(points[[seed, *rng.choice(alike, 3)]]))
        level = [inliers(*guess) for guess in guesses if could_be_level(*guess)]
        first = chosen = max(level, key=np.count_nonzero, default=np.zeros_like(free))
        if chosen.sum() < least:
            return
        for _ in range(4):
            up, height = _fit(points[chosen], rounds=8)
            chosen = inliers(up, height) if inliers(up, height).any() else chosen
        if chosen.sum() >= least and could_be_level(up, height):
            yield Plane(up, height, points[chosen])
        free &= ~(chosen | first)


def _fit(points: Points, rounds: int = 1) -> tuple[NDArray[np.float64], float]:
    """Least squares on inverse depth, in which a depth camera's noise is even.

    Each further round gives less weight to what fits badly, such as the foot of a wall.
    """
    rays, inverse_depth, weights = points / points[:, 2:], 1 / points[:, 2], np.ones(len(points))
    for _ in range(rounds):
        inward = np.linalg.lstsq(rays * weights[:, None], inverse_depth * weights, rcond=None)[0]
        errors = abs(rays @ inward - inverse_depth)
        weights = 1 / np.hypot(1, errors / (np.median(errors) + 1e-9)) ** 2
    height = 1 / float(np.linalg.norm(inward))
    return -inward * height, height


def _is_wide(plane: Plane) -> bool:
    plan = Mounting.above(plane.up, plane.height).to_room(plane.points)[:, :2]
    area = 12 * np.sqrt(max(np.linalg.det(np.cov(plan.T)), 0))  # of a rectangle with this spread
    return bool(area > MAX_BENCH_AREA_M2 * (2 if plane.height < 1 else 1))


def _is_over(table: Plane, floor: Plane) -> bool:
    lowest, highest = TABLE_HEIGHT_RANGE_M
    return bool(table.up @ floor.up > 0.99 and lowest < floor.height - table.height < highest)
