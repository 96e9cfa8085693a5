"""One detection in a colour image: a person's landmarks, and the colours of their clothes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibration.kinematics import Array
from calibration.skeleton import HEAD, HIPS, KNEES, NECK, PELVIS, SHOULDERS, TORSO_CORNERS
from engines.pose.blazepose.networks import SURE_SCORE, Image, Landmarks
from engines.pose.colour.motion import BoundingBox
from engines.pose.finder import MIN_CONFIDENCE
from engines.pose.proposals import Roi

MIN_RADIUS_PX = 16  # from the hips to the crown
MIN_TRUNK_M = 0.27  # a crop that holds a part of someone gives a crumpled body
MIN_WHOLE_RATIO = 1.6  # of a whole body's radius to that of a crop around its head and shoulders
# In radii: between two spines of one person, and from a spine or thigh to the body's outline.
MAX_OVERLAP_DISTANCE, BODY_RADIUS = 0.17, 0.18
_OCCLUDING_BONES = np.array([(HEAD, NECK), (NECK, PELVIS), *zip(HIPS, KNEES, strict=True)])
# Colours are sampled on the chest, the belly and the thighs, between a left and a right line.
_LINES = np.array([(SHOULDERS, HIPS), (SHOULDERS, HIPS), (HIPS, KNEES)]).swapaxes(1, 2)
_ALONG = np.array([np.linspace(*span, 5) for span in ((0.1, 0.45), (0.5, 0.85), (0.2, 0.8))])
_ACROSS = np.array([(0.25, 0.5, 0.75), (0.25, 0.5, 0.75), (0.0, 0.1, 1.0)])


@dataclass(frozen=True, eq=False)
class Candidate:
    """Landmarks that could be a person's."""

    landmarks: Landmarks
    seen: NDArray[np.bool_]  # (15,) in the image, and not hidden
    colours: Array  # (3, 3) each part's RGB from 0 to 1; NaN if it is out of view

    @staticmethod
    def of(landmarks: Landmarks, image: Image) -> Candidate | None:
        """Returns None if the crop or the body has shrunk, or the trunk is mostly out of view."""
        inside = landmarks.inside(image)
        if inside[TORSO_CORNERS].sum() < 2 or not landmarks.roi.radius > MIN_RADIUS_PX:
            return None
        if not np.linalg.norm(landmarks.body[NECK] - landmarks.body[PELVIS]) > MIN_TRUNK_M:
            return None
        seen = inside & (landmarks.confidence >= MIN_CONFIDENCE)
        return Candidate(landmarks, seen, _colours(landmarks.pixels, image))

    @property
    def roi(self) -> Roi:
        return self.landmarks.roi

    @property
    def box(self) -> BoundingBox:
        pixels, margin = self.landmarks.pixels, 0.25 * self.roi.radius
        return BoundingBox(pixels.min(axis=0) - margin, pixels.max(axis=0) + margin)

    def overlaps(self, other: Candidate) -> bool:
        """Whether both are of one person, as when a crop has slid onto someone else."""
        gaps = (self.landmarks.pixels - other.landmarks.pixels)[[PELVIS, NECK, HEAD]]
        near = np.sort(np.linalg.norm(gaps, axis=1))[:2].mean()
        return bool(near < MAX_OVERLAP_DISTANCE * max(self.roi.radius, other.roi.radius))

    def is_beside(self, other: Candidate) -> bool:
        """Whether the two are so near that one may hide a part of the other."""
        distance = np.linalg.norm(self.roi.hips - other.roi.hips)
        return bool(distance < 0.35 * (self.roi.radius + other.roi.radius))

    def is_whole_of(self, other: Candidate) -> bool:
        """Whether the other is a small body that the network has fitted to a part of this one."""
        larger = self.roi.radius > MIN_WHOLE_RATIO * other.roi.radius
        return larger and self.landmarks.score > SURE_SCORE and self.overlaps(other)

    def occludes(self, other: Candidate) -> bool:
        """Whether the other is smaller, and its head and trunk lie within this body."""
        if self.roi.radius <= other.roi.radius:
            return False
        start, end = np.moveaxis(self.landmarks.pixels[_OCCLUDING_BONES], 1, 0)
        points, bones = other.landmarks.pixels[[PELVIS, NECK, HEAD], None] - start, end - start
        along = ((points * bones).sum(axis=-1) / ((bones**2).sum(axis=-1) + 1e-9)).clip(0, 1)
        gaps = np.linalg.norm(points - along[..., None] * bones, axis=-1).min(axis=1)
        return bool(gaps.max() < BODY_RADIUS * self.roi.radius)


def _colours(pixels: Array, image: Image) -> Array:
    ends, along = pixels[_LINES][:, :, :, None], _ALONG[:, None, :, None]
    left, right = np.moveaxis(ends[:, :, 0] * (1 - along) + ends[:, :, 1] * along, 1, 0)
    places = left[:, None] + _ACROSS[:, :, None, None] * (right - left)[:, None]
    places = np.rint(places).astype(int).reshape(3, -1, 2)
    clipped = places.clip(0, np.subtract(image.shape[1::-1], 1))
    colours = np.median(image[clipped[..., 1], clipped[..., 0]], axis=1) / 255
    return np.where((places == clipped).all(axis=2).mean(axis=1)[:, None] > 0.7, colours, np.nan)
