"""A pinhole camera, and how it hangs above the floor.

Camera frame: x right, y down, z ahead. Room frame: X right, Y ahead, Z up, from the floor under
the camera. Both are right-handed and in metres. Pixel (0, 0) is the centre of the top left pixel.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

USUAL_FOV = 70.0  # degrees along the longer side, between a phone's and a CCTV camera's
FOV_RANGE = (5, 150)  # degrees along the longer side: the lenses that a pinhole can stand for


def focal_length(width: int, height: int, fov: float) -> float:
    """In pixels, of a lens that spans `fov` degrees along the image's longer side."""
    return max(width, height) / 2 / math.tan(math.radians(fov) / 2)


def quarter_turns(turns: int) -> NDArray[np.float64]:
    """(3, 3): takes the camera frame to that of its image turned so often clockwise."""
    return np.linalg.matrix_power(np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]), turns % 4)


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera's image size, focal lengths and centre, in pixels."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """(..., 3) points in the camera frame to (..., 2) pixels, as column and row."""
        points = np.asarray(points, np.float64)
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def deproject(self, pixels: ArrayLike, depth: ArrayLike) -> NDArray[np.float64]:
        """(..., 2) pixels at (...) metres along z to (..., 3) points in the camera frame."""
        z = np.asarray(depth, np.float64)[..., None]
        slopes = (np.asarray(pixels, np.float64) - (self.cx, self.cy)) / (self.fx, self.fy)
        return np.concatenate([slopes * z, z], axis=-1)

    def cloud(self, depth: NDArray[np.float32]) -> NDArray[np.float64]:
        """A (height, width) image in metres to (height, width, 3) points in the camera frame."""
        pixels = np.stack(np.meshgrid(np.arange(self.width), np.arange(self.height)), axis=-1)
        return self.deproject(pixels, depth)

    def fitted(self, width: int, height: int) -> Intrinsics:
        """This camera with its whole image scaled into the middle of `width` by `height`."""
        scale = min(width / self.width, height / self.height)
        return Intrinsics(
            width,
            height,
            self.fx * scale,
            self.fy * scale,
            (self.cx - (self.width - 1) / 2) * scale + (width - 1) / 2,
            (self.cy - (self.height - 1) / 2) * scale + (height - 1) / 2,
        )

    @property
    def fov(self) -> float:
        """Degrees along the image's longer side."""
        return 2 * math.degrees(math.atan(max(self.width, self.height) / 2 / self.fx))

    def with_fov(self, fov: float) -> Intrinsics:
        """This image, as seen by a lens that spans `fov` degrees along its longer side."""
        focal = focal_length(self.width, self.height, fov)
        return replace(self, fx=focal, fy=focal)

    def transfer(self, pixels: ArrayLike, other: Intrinsics) -> NDArray[np.float64]:
        """Where (..., 2) pixels fall in another image taken from the same place."""
        slopes = (np.asarray(pixels, np.float64) - (self.cx, self.cy)) / (self.fx, self.fy)
        return slopes * (other.fx, other.fy) + (other.cx, other.cy)


@dataclass(frozen=True)
class Mounting:
    """A camera's height, tilt and roll. The default stands for one that was never calibrated."""

    height: float = 0.0  # metres above the floor
    tilt: float = 0.0  # degrees below the horizon: 90 looks straight down
    roll: float = 0.0  # degrees by which the image's right side then dips, about the Y axis
    fov: float = 0.0  # degrees along the image's longer side, where a calibration found the lens
    tilt_given: bool = False  # tells a tilt that was stated as 0 from one that is not known

    @staticmethod
    def above(up: ArrayLike, height: float) -> Mounting:
        """The mounting over a floor with this unit normal, in the camera frame, at `height`."""
        x, y, z = np.asarray(up, np.float64)
        tilt, roll = np.degrees([np.arctan2(-z, -y), np.arcsin(np.clip(-x, -1, 1))])
        return Mounting(float(height), float(tilt), float(roll))

    @property
    def knows_tilt(self) -> bool:
        return bool(self.height or self.tilt or self.tilt_given)

    @property
    def rotation(self) -> NDArray[np.float64]:
        """(3, 3): takes a direction in the camera frame to the room frame."""
        angles = np.radians([self.tilt, self.roll])
        (sin_t, sin_r), (cos_t, cos_r) = np.sin(angles), np.cos(angles)
        tilted = np.array([[1, 0, 0], [0, -sin_t, cos_t], [0, -cos_t, -sin_t]])
        return np.array([[cos_r, 0, sin_r], [0, 1, 0], [-sin_r, 0, cos_r]]) @ tilted

    def describe(self) -> str:
        lens = f", field of view {self.fov:.1f}°" if self.fov else ""
        return f"height {self.height:.2f} m, tilt {self.tilt:.1f}°, roll {self.roll:.1f}°{lens}"

    def to_room(self, points: ArrayLike) -> NDArray[np.float64]:
        """(..., 3) points from the camera frame."""
        return np.asarray(points, np.float64) @ self.rotation.T + (0, 0, self.height)

    def to_floor(self, camera: Intrinsics, pixels: ArrayLike) -> NDArray[np.float64]:
        """The (..., 2) X and Y on the floor that (..., 2) pixels show; NaN above the horizon."""
        rays = camera.deproject(pixels, np.ones(np.shape(pixels)[:-1])) @ self.rotation.T
        return rays[..., :2] * self.height / np.where(rays[..., 2:] < 0, -rays[..., 2:], np.nan)

    def to_camera(self, points: ArrayLike) -> NDArray[np.float64]:
        """(..., 3) points from the room frame."""
        return (np.asarray(points, np.float64) - (0, 0, self.height)) @ self.rotation
