"""One person in one image: their landmarks, and the colours by which they are known again."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT, TORSO
from engines.pose.blazepose.networks import SURE, Image, Landmarks
from engines.pose.colour.motion import BoundingBox
from engines.pose.finder import SEEN
from engines.pose.lifting import HEAD, NECK, PELVIS
from engines.pose.proposals import Roi

SMALLEST = 16  # pixels from the hips to the crown
SHORTEST_TRUNK = 0.27  # metres: a crop that holds a part of someone gives a crumpled body
WHOLE = 1.6  # times the radius of a crop that has settled on a head and shoulders
GIRTH = 0.18  # radii from the spine or a leg, within which a body hides what is behind it
_TORSO = [JOINT[name] for name in TORSO]
_BULK = np.array(
    [(HEAD, NECK), (NECK, PELVIS)]
    + [(JOINT[f"{side}_hip"], JOINT[f"{side}_knee"]) for side in ("left", "right")]
)
# The colours are those of the chest, the belly and the thighs, each along two lines between joints.
_LINES = np.array(
    [
        [JOINT[f"{side}_{part}"] for side in ("left", "right") for part in parts]
        for parts in (("shoulder", "hip"), ("shoulder", "hip"), ("hip", "knee"))
    ]
).reshape(3, 2, 2)
_ALONG = np.array([np.linspace(*span, 5) for span in ((0.1, 0.45), (0.5, 0.85), (0.2, 0.8))])
_ACROSS = np.array([(0.25, 0.5, 0.75), (0.25, 0.5, 0.75), (0.0, 0.1, 1.0)])


@dataclass(frozen=True, eq=False)
class Candidate:
    """Landmarks that could be a person's."""

    landmarks: Landmarks
    seen: NDArray[np.bool_]  # (15,) in the image, and not hidden
    colours: NDArray[np.float64]  # (3, 3) each part's RGB from 0 to 1; NaN if it is out of view

    @staticmethod
    def of(landmarks: Landmarks, image: Image) -> Candidate | None:
        """None if the crop or the body has shrunk, or most of the trunk is beyond the image."""
        inside = landmarks.inside(image)
        if inside[_TORSO].sum() < 2 or not landmarks.roi.radius > SMALLEST:
            return None
        if not np.linalg.norm(landmarks.body[NECK] - landmarks.body[PELVIS]) > SHORTEST_TRUNK:
            return None
        seen = inside & (landmarks.confidence >= SEEN)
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
        return bool(near < 0.17 * max(self.roi.radius, other.roi.radius))

    def is_whole_of(self, other: Candidate) -> bool:
        """Whether the other is a small body that the network has fitted to a part of this one."""
        larger = self.roi.radius > WHOLE * other.roi.radius
        return larger and self.landmarks.score > SURE and self.overlaps(other)

    def covers(self, other: Candidate) -> bool:
        """Whether the other's head and trunk lie within this body, and so cannot be seen."""
        start, end = np.moveaxis(self.landmarks.pixels[_BULK], 1, 0)
        points, bones = other.landmarks.pixels[[PELVIS, NECK, HEAD], None] - start, end - start
        along = ((points * bones).sum(axis=-1) / ((bones**2).sum(axis=-1) + 1e-9)).clip(0, 1)
        gaps = np.linalg.norm(points - along[..., None] * bones, axis=-1).min(axis=1)
        return bool(gaps.max() < GIRTH * self.roi.radius)


def _colours(pixels: NDArray[np.float64], image: Image) -> NDArray[np.float64]:
    ends, along = pixels[_LINES][:, :, :, None], _ALONG[:, None, :, None]
    left, right = np.moveaxis(ends[:, :, 0] * (1 - along) + ends[:, :, 1] * along, 1, 0)
    places = left[:, None] + _ACROSS[:, :, None, None] * (right - left)[:, None]
    places = np.rint(places).astype(int).reshape(3, -1, 2)
    clipped = places.clip(0, np.subtract(image.shape[1::-1], 1))
    colours = np.median(image[clipped[..., 1], clipped[..., 0]], axis=1) / 255
    return np.where((places == clipped).all(axis=2).mean(axis=1)[:, None] > 0.7, colours, np.nan)
