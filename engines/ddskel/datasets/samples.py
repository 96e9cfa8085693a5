"""Real depth frames whose people are known, and those people cut out to stand in other rooms."""

from __future__ import annotations

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics, Mounting
from calibration.kinematics import Array
from calibration.skeleton import PELVIS


@dataclass(frozen=True)
class DepthSample:
    """A depth image whose people and joints are known."""

    camera: Intrinsics
    depth: NDArray[np.float32]  # (height, width) metres along z; 0 where unknown
    person: NDArray[np.integer]  # (height, width): 1 + the index of the person seen, or 0
    joints: Array  # (people, 15, 3) metres in the camera's frame; NaN if not known
    colour: NDArray[np.uint8] | None = None  # (height, width, 3) RGB, for BlazePose
    overhead: bool = False  # whether it looks so steeply down that any side could be its top


@dataclass(frozen=True)
class Cutout:
    """The side of a person that a level camera saw from -Y, on the floor at the origin."""

    points: NDArray[np.floating]  # (points, 3) metres, Z up
    links: NDArray[np.int32]  # (points, 2): the next point across and down, or itself at an edge
    spacing: float  # metres between neighbouring points
    joints: Array  # (15, 3) in the same frame

    @staticmethod
    def of(sample: DepthSample) -> Cutout:
        """Cuts out the sample's first person, whose feet must be in view."""
        rows, columns = np.nonzero((sample.person == 1) & (sample.depth > 0))
        depth, own = sample.depth[rows, columns], np.arange(len(rows))
        index = np.full(np.add(sample.depth.shape, 1), -1)
        index[rows, columns] = own
        links = np.array([index[rows, columns + 1], index[rows + 1, columns]])
        links = np.where((links >= 0) & (np.abs(depth[links] - depth) < 0.15), links, own)

        points = Mounting().to_room(sample.camera.deproject(np.c_[columns, rows], depth))
        joints = Mounting().to_room(sample.joints[0])
        origin = (*joints[PELVIS, :2], points[:, 2].min())
        return Cutout(
            (points - origin).astype(np.float32),
            np.ascontiguousarray(links.T, np.int32),
            float(np.median(depth)) / sample.camera.fx,
            joints - origin,
        )

    def transformed(self, change: Array, shift: Array) -> Cutout:
        """Returns the cutout after a (3, 3) rotation and stretch, and then a shift."""
        points, joints = self.points @ change.T + shift, self.joints @ change.T + shift
        return Cutout(points, self.links, self.spacing * np.linalg.norm(change, 2), joints)

    def draw(self, onto: DepthSample, mounting: Mounting, number: int) -> None:
        """Draws this person onto a sample, wherever they are nearer than what is there."""
        seen = mounting.to_camera(self.points)
        if seen[:, 2].min() > 0.3:
            half = self.spacing * onto.camera.fx / seen[:, 2].mean() / 2
            pixels = onto.camera.project(seen)
            _splat(pixels, seen[:, 2], self.links, half, onto.depth, onto.person, number)


@numba.njit(cache=True)
def _splat(
    pixels: Array,
    z: Array,
    links: NDArray[np.int32],
    half: float,
    depth: NDArray[np.float32],
    person: NDArray[np.integer],
    number: int,
) -> None:
    """Draws each point as a square that reaches its neighbours, so that a surface has no gaps."""
    height, width = depth.shape
    for i in range(len(z)):
        u, v, across, down = pixels[i, 0], pixels[i, 1], links[i, 0], links[i, 1]
        left = min(u - half, pixels[across, 0], pixels[down, 0])
        right = max(u + half, pixels[across, 0], pixels[down, 0])
        top = min(v - half, pixels[across, 1], pixels[down, 1])
        bottom = max(v + half, pixels[across, 1], pixels[down, 1])
        for row in range(max(int(np.ceil(top)), 0), min(int(np.floor(bottom)) + 1, height)):
            for column in range(max(int(np.ceil(left)), 0), min(int(np.floor(right)) + 1, width)):
                if z[i] < depth[row, column]:
                    depth[row, column], person[row, column] = z[i], number
