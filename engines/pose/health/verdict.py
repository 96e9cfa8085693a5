"""What one picture says of its camera's place, and the people who hide part of it."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics

BODY_MARGIN = 0.15  # around a person's joints, as a share of their extent

Picture = NDArray[np.float32]  # (rows, columns), small; NaN where nothing was measured
Boxes = NDArray[np.float64]  # (people, 2, 2) two opposite corners, from 0 to 1 across and down
Saved = Mapping[str, NDArray[Any]]  # a background, as it is kept in a file


class MountVerdict(IntEnum):
    """Where two ways of looking differ, the higher holds."""

    UNDECIDED = 0  # too little of the background shows
    UNRECOGNISED = 1  # the background is another: the camera has turned far, or is blocked
    STEADY = 2
    MOVED = 3  # the same background, in another place


def box_around(pixels: NDArray[np.float64], camera: Intrinsics) -> NDArray[np.float64]:
    """One of the Boxes, from a person's (joints, 2) pixels, with NaN for those not seen."""
    low, high = np.fmin.reduce(pixels), np.fmax.reduce(pixels)
    margin = BODY_MARGIN * (high - low).max()
    return np.array([low - margin, high + margin]) / (camera.width, camera.height)


def is_inside(places: NDArray[np.number], boxes: Boxes, picture: Picture) -> NDArray[np.bool_]:
    """For each of (n, 2) columns and rows of the picture, whether any box holds it."""
    shares = places[:, None] / picture.shape[::-1]
    return np.asarray(((shares >= boxes[:, 0]) & (shares <= boxes[:, 1])).all(axis=2).any(axis=1))
