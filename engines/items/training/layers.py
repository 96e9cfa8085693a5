"""Places a sprite in a crop, as a layer to be painted."""

from typing import NamedTuple

import numpy as np

from engines.items.classifier import SIDE
from engines.items.training.textures import Image
from engines.pose.opencv import cv2


class SpritePlacement(NamedTuple):
    """Where a sprite goes. Lengths are shares of the crop's side, from its centre."""

    at: Image  # (2,) across and down
    size: float
    angle: float = 0.0  # degrees
    stretch: float = 1.0  # of the width. Below 0 it mirrors the sprite.


def warped(
    image: Image, place: SpritePlacement, unit: int, anchor: tuple[float, float] | None = None
) -> Image:
    """A sprite as (4, SIDE, SIDE) planes, with `unit` of its pixels spanning `place.size`.

    Its edge pixels repeat outwards, so an arm always runs out of the crop.
    """
    pivot, scale = np.array(anchor or (len(image) / 2,) * 2), place.size * SIDE / unit
    while scale < 0.55:  # or it would alias
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        pivot, scale = pivot / 2, scale * 2
    matrix: Image = cv2.getRotationMatrix2D((0, 0), float(place.angle), scale)
    matrix[:, 0] *= place.stretch
    matrix[:, 2] = (place.at + 0.5) * SIDE - matrix[:, :2] @ pivot
    placed = cv2.warpAffine(image, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    return np.array(cv2.split(placed)) * np.float32(1 / 255)


def shifted(image: Image, by: Image) -> Image:
    matrix = np.column_stack([np.eye(2), by])
    return cv2.warpAffine(image, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
