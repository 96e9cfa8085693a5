"""Where each sensor of a station stands, how it sees, and how its clock runs.

A sensor's own frame has X to its right, Y ahead and Z up. For a source of joints it is the frame in
which that source gives them.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics, Mounting, quarter_turns

Array = NDArray[np.float64]

FROM_CAMERA = Mounting().rotation  # (3, 3): from x right, y down, z ahead to a sensor's own frame
MAX_ASPECT_ERROR = 0.02  # the share of a side that an encoder may crop, to fit its blocks
MAX_SPAN_M = 30.0  # between two sensors of a station: a greater number is seldom in metres


@dataclass(frozen=True)
class Lens:
    """A measured lens, in OpenCV's models."""

    camera: Intrinsics
    distortion: tuple[float, ...] = ()  # k1, k2, p1, p2, k3 to k6; for a fisheye, k1 to k4
    fisheye: bool = False
    turns: int = 0  # quarters clockwise by which the images are turned from those that it measured

    def fits(self, image: Intrinsics) -> bool:
        """Whether `image` is this lens's at some scale."""
        width, height = (image.width, image.height)[:: -1 if self.turns % 2 else 1]
        ratio = width * self.camera.height / (height * self.camera.width)
        return abs(ratio - 1) < MAX_ASPECT_ERROR

    def slopes(self, pixels: Array, image: Intrinsics) -> Array:
        """Undistorts (..., 2) pixels of `image` into x / z and y / z in the camera frame."""
        own, turn = self.camera, quarter_turns(self.turns)[:2, :2]
        size = np.array([image.width, image.height])
        pixels, size = (pixels - (size - 1) / 2) @ turn, np.abs(size @ turn)
        pixels, scale = pixels + (size - 1) / 2, min(own.width / size[0], own.height / size[1])
        distorted = ((pixels + 0.5) * scale - 0.5 - (own.cx, own.cy)) / (own.fx, own.fy)
        if self.fisheye:
            return self._from_fisheye(distorted) @ turn.T
        return (self._undistorted(distorted) if any(self.distortion) else distorted) @ turn.T

    def _undistorted(self, distorted: Array) -> Array:
        k1, k2, p1, p2, k3, k4, k5, k6 = (*self.distortion, *[0.0] * 8)[:8]
        slopes = distorted
        for _ in range(10):
            x, y = slopes[..., :1], slopes[..., 1:]
            r2 = x * x + y * y
            radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            tangential = 2 * (p2 * x + p1 * y) * slopes + r2 * (p2, p1)
            slopes = (distorted - tangential) / radial
        return slopes

    def _from_fisheye(self, distorted: Array) -> Array:
        k1, k2, k3, k4 = (*self.distortion, *[0.0] * 4)[:4]
        angle = radius = np.linalg.norm(distorted, axis=-1, keepdims=True).clip(min=1e-9)
        for _ in range(10):
            a2 = angle * angle
            angle = radius / (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4))))
        return distorted * np.tan(angle.clip(max=1.5)) / radius


@dataclass(frozen=True)
class Placement:
    """One sensor in its station. The default stands at the origin and shares the clock."""

    rotation: Array = field(default_factory=lambda: np.eye(3))  # from its own frame
    position: Array = field(default_factory=lambda: np.zeros(3))  # metres
    offset: float = 0.0  # seconds added to its `t` for the station's
    delay: float | None = None  # seconds that its frames arrive after the first's, if measured
    error: float = 0.0  # metres by which its joints differed from the others' when calibrated
    fov: float = 0.0  # degrees along the longer side of a colour camera's image, if found
    lens: Lens | None = None  # takes the place of that, where it was measured

    @property
    def angles(self) -> tuple[float, float, float]:
        """Heading, tilt and roll in degrees. A heading of 0 looks along +Y, and 90 along -X."""
        right = self.rotation[:, 0]
        heading = math.degrees(math.atan2(right[1], right[0]))
        roll = math.degrees(math.atan2(-right[2], math.hypot(right[0], right[1])))
        _, ahead, up = rotation_from_angles(heading, 0, roll).T @ self.rotation[:, 1]
        return heading, math.degrees(math.atan2(-up, ahead)), roll

    def describe(self) -> str:
        (x, y, z), (heading, tilt, roll) = self.position, self.angles
        return (
            f"at ({x:.2f}, {y:.2f}, {z:.2f}) m, heading {heading:.1f}°, tilt {tilt + 0.0:.1f}°, "
            f"roll {roll:.1f}°, clock offset {self.offset:+.2f} s, error {100 * self.error:.1f} cm"
        )

    def turned(self, turns: int) -> Placement:
        """The same camera, once its images are turned by so many quarters clockwise."""
        rotation = self.rotation @ FROM_CAMERA @ quarter_turns(turns).T @ FROM_CAMERA.T
        lens = self.lens and replace(self.lens, turns=(self.lens.turns + turns) % 4)
        return replace(self, rotation=rotation, lens=lens)

    def to_station(self, points: Array) -> Array:
        """(..., 3) points from the sensor's own frame."""
        return points @ self.rotation.T + self.position


def rotation_from_angles(heading: float, tilt: float, roll: float) -> Array:
    """The rotation that has these `Placement.angles`."""
    sin, cos = math.sin(math.radians(heading)), math.cos(math.radians(heading))
    about_z = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return about_z @ Mounting(tilt=tilt, roll=roll).rotation @ FROM_CAMERA.T


@dataclass(frozen=True)
class Rig:
    """A station's calibration."""

    placements: tuple[Placement, ...]  # in the order of its sensors
    levelled: bool = False  # whether Z is known to be straight up
    # What its file leaves open, for `Fusion` to find from the people: the unit of the positions,
    # or with the frame also which way is up and where the floor is.
    unknown: Literal["unit", "frame"] | None = None

    @property
    def span(self) -> float:
        """The greatest distance between two sensors."""
        positions = np.array([one.position for one in self.placements])
        return float(np.linalg.norm(positions[:, None] - positions, axis=2).max())
