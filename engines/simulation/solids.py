"""Boxes, balls and cones, and the depth image that a camera takes of them."""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibration.camera import Intrinsics, Mounting
from calibration.kinematics import Array

BOX, BALL, CONE = range(3)
MIN_DEPTH_M = 0.15  # no depth camera sees what is closer

Point = Sequence[float] | Array
Solid = tuple[float, ...]
Solids = Array  # (solids, 13): a row from `solid` for each, in metres
_START, _END, _SIDE = slice(1, 4), slice(4, 7), slice(7, 10)


def solid(
    shape: int,
    start: Point,
    end: Point,
    across: float,
    through: float | None = None,
    side: Point = (1.0, 0.013, 0.007),  # a little askew, so that no usual axis is parallel to it
    taper: float = 1.0,
) -> Solid:
    """A shape that reaches from `start` to `end`.

    Its half width is `across` towards `side`, and `through` the other way. A cone's end is `taper`
    times as wide as its start.
    """
    return (shape, *start, *end, *side, across, across if through is None else through, taper)


def rotation_z(heading: float) -> Array:
    """Returns the (3, 3) rotation about Z by `heading` radians."""
    sin, cos = np.sin(heading), np.cos(heading)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def cross(a: Array, b: Array) -> Array:
    """Returns `np.cross` of (..., 3) vectors, but much sooner for so few."""
    (ax, ay, az), (bx, by, bz) = a.T, b.T
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]).T


def _transformed(solids: Solids, rotation: Array, shift: Point) -> Solids:
    result = solids.copy()
    result[:, _START] = solids[:, _START] @ rotation.T + shift
    result[:, _END] = solids[:, _END] @ rotation.T + shift
    result[:, _SIDE] = solids[:, _SIDE] @ rotation.T
    return result


def placed(solids: ArrayLike, at: Point, heading: float = 0.0) -> Solids:
    """Returns the solids turned about Z by `heading` radians, and then moved to `at`."""
    return _transformed(np.asarray(solids), rotation_z(heading), at)


def cast(
    solids: Solids, camera: Intrinsics, mounting: Mounting
) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """Ray-casts the solids. Returns each pixel's depth and solid, or infinity and -1 for none."""
    seen = _transformed(solids, mounting.rotation.T, mounting.to_camera((0, 0, 0)))
    centre, along = (seen[:, _END] + seen[:, _START]) / 2, (seen[:, _END] - seen[:, _START]) / 2
    through = cross(along, seen[:, _SIDE])
    axes = np.stack([cross(through, along), through, along], axis=1)
    with np.errstate(all="ignore"):  # a solid with no length, or with an end that is NaN
        axes[:, :2] *= (seen[:, 10:12] / np.linalg.norm(axes[:, :2], axis=2))[..., None]
        reach = np.abs(axes).sum(axis=1) * np.maximum(seen[:, 12:], 1)
        corners = np.stack([centre - reach, centre + reach], axis=1)
        span = corners[..., 2].clip(min=MIN_DEPTH_M)
        slopes = (corners[:, :, None, :2] / span[:, None, :, None]).reshape(-1, 4, 2)
        boxes = np.stack([slopes.min(axis=1), slopes.max(axis=1)], axis=1)
        boxes = boxes * (camera.fx, camera.fy) + (camera.cx, camera.cy) + [[0], [1]]
        boxes = boxes.clip(0, (camera.width, camera.height)).reshape(-1, 4)
        boxes[~(span[:, 0] < span[:, 1])] = 0
        to_cube = axes / (axes**2).sum(axis=2, keepdims=True)
        origins = -(to_cube * centre[:, None]).sum(axis=2)

    depth = np.full((camera.height, camera.width), np.inf, np.float32)
    index = np.full(depth.shape, -1, np.int32)
    xs = (np.arange(camera.width) - camera.cx) / camera.fx
    ys = (np.arange(camera.height) - camera.cy) / camera.fy
    _cast(seen, to_cube, origins, boxes.astype(np.int64), xs, ys, depth, index)
    return depth, index


@numba.njit(cache=True, error_model="numpy")
def _cast(
    solids: Solids,
    to_cube: Array,  # (solids, 3, 3): to a frame where each fills -1 to 1
    origins: Array,  # (solids, 3): the camera in that frame
    boxes: NDArray[np.int64],  # (solids, 4): the left, top, right and bottom of its pixels
    xs: Array,  # each column's ray, at a depth of 1
    ys: Array,
    depth: NDArray[np.float32],
    index: NDArray[np.int32],
) -> None:
    for i in range(len(solids)):
        m, shape, taper = to_cube[i], solids[i, 0], solids[i, 12]
        x, y, z = origins[i, 0], origins[i, 1], origins[i, 2]
        for v in range(boxes[i, 1], boxes[i, 3]):
            for u in range(boxes[i, 0], boxes[i, 2]):
                dx = m[0, 0] * xs[u] + m[0, 1] * ys[v] + m[0, 2]
                dy = m[1, 0] * xs[u] + m[1, 1] * ys[v] + m[1, 2]
                dz = m[2, 0] * xs[u] + m[2, 1] * ys[v] + m[2, 2]
                hit = _entry(shape, taper, x, y, z, dx, dy, dz)
                if MIN_DEPTH_M < hit < depth[v, u]:
                    depth[v, u], index[v, u] = hit, i


@numba.njit(error_model="numpy")
def _entry(
    shape: float, taper: float, x: float, y: float, z: float, dx: float, dy: float, dz: float
) -> float:
    """Returns how far along a ray from (x, y, z) it enters the unit shape, or infinity."""
    if shape == BALL:
        a, b = dx * dx + dy * dy + dz * dz, x * dx + y * dy + z * dz
        root = b * b - a * (x * x + y * y + z * z - 1)
        return (-b - np.sqrt(root)) / a if root > 0 else np.inf
    enters, leaves = _slab(z, dz)
    if shape == BOX:
        (x_in, x_out), (y_in, y_out) = _slab(x, dx), _slab(y, dy)
        enters = max(enters, x_in, y_in)
        return enters if enters < min(leaves, x_out, y_out) else np.inf
    radius, growth = 1 + (taper - 1) * (z + 1) / 2, (taper - 1) * dz / 2
    a, b = dx * dx + dy * dy - growth * growth, x * dx + y * dy - radius * growth
    c = x * x + y * y - radius * radius
    if (a * enters + 2 * b) * enters + c <= 0:  # through a flat end
        return enters
    root = b * b - a * c
    wall = (-b - np.sqrt(root)) / a if root > 0 else np.inf
    return wall if enters <= wall <= leaves else np.inf


@numba.njit(error_model="numpy")
def _slab(start: float, direction: float) -> tuple[float, float]:
    step = 1 / (direction + 1e-12)  # a level ray runs along the faces of an upright solid
    return -start * step - abs(step), -start * step + abs(step)
