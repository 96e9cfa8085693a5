"""Finds a colour camera's mounting and lens from points that were measured on the floor.

The points' own origin, heading and handedness do not matter: only the distances between them do.
"""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import OptimizeResult, least_squares

from calibration.camera import FOV_RANGE, USUAL_FOV, Intrinsics, Mounting

MIN_POINTS, MAX_POINTS = 4, 20
FOV_SPREAD = 30  # degrees about USUAL_FOV: a weak prior on the lens
CLICK_ERROR = 0.002  # a careful user's error in pointing, as a share of the image's longer side
MAX_ERROR = 0.012  # the same, beyond which a point is wrong
MIN_ASPECT = 0.04  # a triangle's height over its base, below which its corners are in line


class NoFit(Exception):
    """No mounting fits the points. The message says what is wrong with them."""


class MountingFit(NamedTuple):
    """A mounting, and how well the points bear it out."""

    mounting: Mounting
    places: NDArray[np.float64]  # (n, 2) each point's X and Y in the room's frame
    height_error: float  # metres: the standard error


def fit_points(
    camera: Intrinsics,
    pixels: NDArray[np.float64],
    metres: NDArray[np.float64],
    height: float | None = None,
    fov: float | None = None,
) -> MountingFit:
    """Fits a mounting in which (n, 2) `pixels` show (n, 2) `metres`, keeping any given value."""
    if not MIN_POINTS <= len(pixels) <= MAX_POINTS:
        raise NoFit(f"it takes {MIN_POINTS} to {MAX_POINTS} points, and there are {len(pixels)}")
    if not any(map(_none_in_line, combinations(metres, MIN_POINTS))):
        raise NoFit("it takes four points of which no three are in line")
    scale = CLICK_ERROR * max(camera.width, camera.height)

    def mounting_of(values: NDArray[np.float64]) -> Mounting:
        fitted_height, tilt, roll, fitted_fov = values[:4].tolist()
        return Mounting(height or fitted_height, tilt, roll, fov or fitted_fov)

    def residuals(values: NDArray[np.float64], plan: NDArray[np.float64]) -> NDArray[np.float64]:
        mounting = mounting_of(values)
        points = mounting.to_camera(np.c_[_moved(plan, *values[4:]), np.zeros(len(plan))])
        points[:, 2] = points[:, 2].clip(min=0.01)
        gaps = (camera.with_fov(mounting.fov).project(points) - pixels) / scale
        return np.append(gaps, (values[3] - USUAL_FOV) / FOV_SPREAD)

    bounds = (
        [0.05, -90, -90, FOV_RANGE[0], *[-np.inf] * 3],
        [100, 110, 90, FOV_RANGE[1], *[np.inf] * 3],
    )
    fits: list[tuple[OptimizeResult, NDArray[np.float64]]] = []
    for handedness, tilt in product((1, -1), (15, 40, 75)):
        plan = (metres - metres.mean(axis=0)) * (1, handedness)
        start = _first_guess(camera.with_fov(fov or USUAL_FOV), pixels, plan, tilt)
        start = np.clip(start, *bounds)
        fits.append(
            (least_squares(residuals, start, bounds=bounds, args=(plan,), max_nfev=200), plan)
        )
    best, plan = min(fits, key=lambda fit: fit[0].cost)

    gaps = np.linalg.norm(best.fun[:-1].reshape(-1, 2), axis=1)
    if gaps.max() > MAX_ERROR / CLICK_ERROR:
        raise NoFit(
            f"no camera sees them so: the best fit misses by {gaps.max() * scale:.0f} pixels"
        )
    variance = np.linalg.pinv(best.jac.T @ best.jac)[0, 0] * max(np.mean(gaps**2), 1)
    return MountingFit(mounting_of(best.x), _moved(plan, *best.x[4:]), float(np.sqrt(variance)))


def _moved(plan: NDArray[np.float64], turn: float, x: float, y: float) -> NDArray[np.float64]:
    sin, cos = np.sin(turn), np.cos(turn)
    return plan @ np.array([[cos, sin], [-sin, cos]]) + (x, y)


def _first_guess(
    camera: Intrinsics, pixels: NDArray[np.float64], plan: NDArray[np.float64], tilt: float
) -> NDArray[np.float64]:
    """The height, turn and shift that best lay the `plan` on the floor as seen at this `tilt`."""
    highest = np.degrees(np.arctan((camera.cy - pixels[:, 1].min()) / camera.fy))
    tilt = max(tilt, highest + 5)
    seen, wanted = Mounting(1, tilt).to_floor(camera, pixels) @ (1, 1j), plan @ (1, 1j)
    factor = np.vdot(wanted, seen - seen.mean()) / np.vdot(wanted, wanted)
    height = 1 / max(abs(factor), 1e-6)
    middle = height * seen.mean()
    return np.nan_to_num([height, tilt, 0, USUAL_FOV, np.angle(factor), middle.real, middle.imag])


def _none_in_line(points: tuple[NDArray[np.float64], ...]) -> bool:
    return all(
        abs(np.linalg.det([b - a, c - a])) > MIN_ASPECT * max(v @ v for v in (b - a, c - a, c - b))
        for a, b, c in combinations(points, 3)
    )
