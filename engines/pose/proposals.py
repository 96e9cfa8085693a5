"""Proposes regions of interest (ROIs) of an image, in which to look for a person."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from calibration.kinematics import Array
from calibration.skeleton import HEAD, PELVIS
from engines.pose.finder import Figure, View

HEAD_TO_HIPS_M = 0.68
HIPS_TO_CROWN_M = 0.9  # to the rim of a circle that holds the whole body
# Metres right of and below a head's middle, where there must be nothing, and where a body must be.
EMPTY_PROBES = ((-0.2, 0), (0.2, 0), (-0.15, -0.15), (0.15, -0.15), (0, -0.2))
BODY_PROBES = ((-0.04, 0), (0.04, 0), (0, -0.05), (0, 0.15), (-0.07, 0.33), (0.07, 0.33))


class Roi(NamedTuple):
    """A region of interest: a circle around a body, given by two pixels of the whole image."""

    hips: Array  # its centre
    crown: Array  # on its rim, beyond the head

    @property
    def radius(self) -> float:
        return math.dist(self.hips, self.crown)

    def crop(self, side: int) -> Array:
        """Returns the (2, 3) affine map to the image from an upright crop with a 25% margin."""
        x, y = (self.hips - self.crown) * 2.5 / side
        turn = np.array([[y, x], [-x, y]])
        return np.c_[turn, self.hips - turn.sum(axis=1) * (side - 1) / 2]

    def is_close_to(self, other: Roi, radii: float = 0.1) -> bool:
        gaps = np.linalg.norm(np.subtract(self, other), axis=1)
        return bool(gaps.max() < radii * self.radius)

    def overlaps(self, other: Roi) -> bool:
        """Whether both ROIs have their chest in one place."""
        gap = np.linalg.norm((self.hips + self.crown - other.hips - other.crown) / 2)
        return bool(gap < 0.3 * min(self.radius, other.radius))


def around_figures(view: View, figures: Sequence[Figure]) -> Iterator[Roi]:
    for figure in figures:
        spine = figure.pixels[[PELVIS, HEAD]]
        hips, head = view.small.camera.transfer(spine, view.camera)
        yield Roi(hips, hips + (head - hips) * HIPS_TO_CROWN_M / HEAD_TO_HIPS_M)


def under_heads(view: View) -> Iterator[Roi]:
    """Yields an ROI below each free-standing, head-sized shape in the depth, nearest first."""
    camera, depth = view.small.camera, view.small.depth
    step = max(camera.width // 160, 1)
    pixels = step * np.argwhere(depth[::step, ::step] > 0.5)[:, ::-1]
    z = depth[pixels[:, 1], pixels[:, 0]]
    for probe in (*EMPTY_PROBES, *BODY_PROBES):
        probed = np.rint(pixels + np.multiply(probe, camera.fx) / z[:, None]).astype(int)
        inside = ((probed >= 0) & (probed < depth.shape[::-1])).all(axis=1)
        there = np.where(inside, depth[probed[:, 1] % len(depth), probed[:, 0] % depth.shape[1]], 0)
        fits = (there == 0) | (there > z + 0.2) if probe in EMPTY_PROBES else abs(there - z) < 0.3
        fits &= inside | (probe[1] < 0)  # a head may touch the top of the image, but no side
        pixels, z = pixels[fits], z[fits]
    points, up = camera.deproject(pixels, z), view.mounting.rotation[2]
    while len(points):
        same = np.linalg.norm(points - points[points[:, 2].argmin()], axis=1) < 0.3
        hips = points[same].mean(axis=0) - HEAD_TO_HIPS_M * up + (0, 0, 0.08)
        points = points[~same]
        if min(hips[2], hips[2] + HIPS_TO_CROWN_M * up[2]) > 0.3:
            yield Roi(*view.camera.project([hips, hips + HIPS_TO_CROWN_M * up]))
