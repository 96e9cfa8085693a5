"""Numba kernels that filter a depth image and align it to the colour image.

The arithmetic is float32 and its loops have no branches, so that they compile to SIMD.
"""

import math
from dataclasses import astuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration.camera import Intrinsics
from engines.pose.frame import ColourLens

EDGE = np.float32(0.04)  # neighbours that differ by this share of their depth are two surfaces
ZERO, HALF, ONE, TWO = np.float32(0), np.float32(0.5), np.float32(1), np.float32(2)
MIN_Z, MAX_Z = np.float32(0.01), np.float32(1e9)  # metres


@njit(cache=True, fastmath=True, inline="always")
def _is_flying(before: np.float32, z: np.float32, after: np.float32) -> np.bool_:
    gap = z * EDGE
    return (
        (min(before, after) > ZERO)
        & (min(before, after) < z - gap)
        & (max(before, after) > z + gap)
    )


@njit(cache=True, fastmath=True, inline="always")
def _infill(before: np.float32, after: np.float32) -> np.float32:
    return (before + after) * HALF if abs(before - after) < min(before, after) * EDGE else ZERO


@njit(cache=True, fastmath=True)
def clean(raw: NDArray[np.uint16], scale: float, out: NDArray[np.float32]) -> None:
    """Writes the depth in metres, with flying pixels removed and small holes filled.

    A hole is filled only from two pixels on opposite sides that lie on one surface, so that
    neither a person nor the wall behind grows. A border of two pixels is left unknown.
    """
    height, width = raw.shape
    metres = np.float32(scale)
    result = np.zeros(width, np.float32)  # apart from `out`, which the compiler must fear is `raw`
    out[:2] = out[-2:] = 0
    for y in range(2, height - 2):
        row = raw[y]
        up2, up, down, down2 = raw[y - 2], raw[y - 1], raw[y + 1], raw[y + 2]
        for i in range(width - 4):
            x = i + 2
            z, left, right = np.float32(row[x]), np.float32(row[i + 1]), np.float32(row[x + 1])
            above, below = np.float32(up[x]), np.float32(down[x])
            fill = max(
                max(_infill(left, right), _infill(above, below)),
                max(
                    _infill(np.float32(row[i]), np.float32(row[x + 2])),
                    _infill(np.float32(up2[x]), np.float32(down2[x])),
                ),
            )
            kept = ZERO if _is_flying(left, z, right) | _is_flying(above, z, below) else z
            result[x] = (kept if z > ZERO else fill) * metres
        for x in range(width):
            out[y, x] = result[x]


def align(
    depth: NDArray[np.float32], camera: Intrinsics, lens: ColourLens, out: NDArray[np.float32]
) -> None:
    """Writes the depth as the colour camera would have measured it. The nearest surface wins."""
    # Each depth pixel covers a square a little larger than its own image, to leave no cracks.
    side = math.ceil(max(lens.camera.fx / camera.fx, lens.camera.fy / camera.fy) + 0.1)
    source, target = (np.array(astuple(c)[2:], np.float32) for c in (camera, lens.camera))
    target[2:] += side / 2  # to the square's bottom right pixel, once the fraction is cut off
    _scatter(depth, source, target, lens.from_depth, lens.distortion, out)
    _spread(out, side)


@njit(cache=True, fastmath=True, error_model="numpy")
def _scatter(
    depth: NDArray[np.float32],
    source: NDArray[np.float32],
    target: NDArray[np.float32],
    move: NDArray[np.float32],
    distortion: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    source_fx, source_fy, source_cx, source_cy = source
    fx, fy, cx, cy = target
    k1, k2, p1, p2, k3 = distortion
    (xx, xy, xz, x0), (yx, yy, yz, y0), (zx, zy, zz, z0) = move
    bottom, right = np.float32(out.shape[0]), np.float32(out.shape[1])
    nearest = out.reshape(-1)
    nearest[:] = MAX_Z
    slopes = (np.arange(depth.shape[1]).astype(np.float32) - source_cx) / source_fx
    cells, distances = np.empty(len(slopes), np.int32), np.empty(len(slopes), np.float32)
    for row in range(len(depth)):
        line, b = depth[row], (np.float32(row) - source_cy) / source_fy
        for i in range(len(line)):
            a, d = slopes[i], line[i]
            z = max((zx * a + zy * b + zz) * d + z0, MIN_Z)
            x = ((xx * a + xy * b + xz) * d + x0) * (ONE / z)
            y = ((yx * a + yy * b + yz) * d + y0) * (ONE / z)
            r2 = x * x + y * y
            radial = ONE + r2 * (k1 + r2 * (k2 + r2 * k3))
            u = (x * radial + TWO * p1 * x * y + p2 * (r2 + TWO * x * x)) * fx + cx
            v = (y * radial + TWO * p2 * x * y + p1 * (r2 + TWO * y * y)) * fy + cy
            inside = (u >= ZERO) & (v >= ZERO) & (u < right) & (v < bottom)
            inside &= (d > ZERO) & (radial > HALF)  # far outside, the polynomial turns back
            cells[i] = np.int32(v) * np.int32(right) + np.int32(u) if inside else -1
            distances[i] = z
        for i in range(len(line)):
            if cells[i] >= 0:
                cell = np.uint32(cells[i])
                nearest[cell] = min(nearest[cell], distances[i])


@njit(cache=True, fastmath=True)
def _spread(image: NDArray[np.float32], side: int) -> None:
    """Gives each pixel the nearest value in the square of which it is the top left corner."""
    height, width = image.shape
    columns = np.full(width + side, MAX_Z)
    for y in range(height):
        row = image[y]
        for x in range(width):
            columns[x] = row[x]
        for lower in range(y + 1, min(y + side, height)):
            _keep_nearest(columns[:width], image[lower])
        for across in range(side):
            _keep_nearest(row, columns[across:])
        for x in range(width):
            row[x] = row[x] if row[x] < MAX_Z else ZERO


@njit(cache=True, fastmath=True, inline="always")
def _keep_nearest(row: NDArray[np.float32], other: NDArray[np.float32]) -> None:
    for x in range(len(row)):
        row[x] = min(row[x], other[x])
