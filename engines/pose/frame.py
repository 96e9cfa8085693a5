"""Images as a camera gives them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics

MIN_SIDE, MAX_SIDE = 16, 4096  # pixels

Heads = NDArray[np.float32]  # (n, 3) each head's column, row and radius in pixels


@dataclass(frozen=True)
class ColourLens:
    """Where the colour camera stands beside the depth camera, and how it sees."""

    camera: Intrinsics
    from_depth: NDArray[np.float32]  # (3, 4) a rotation, then a shift in metres
    distortion: NDArray[np.float32]  # (5,) Brown-Conrady: k1, k2, p1, p2, k3


@dataclass(frozen=True)
class Frame:
    """One instant's images from a camera: colour, depth or both."""

    t: float  # seconds on the source's timeline
    camera: Intrinsics  # the depth camera, or the colour camera where there is no depth
    depth: NDArray[np.uint16] | None  # (height, width) along z; 0 where unknown
    depth_scale: float  # metres for each unit
    colour: NDArray[np.uint8] | None = None  # (height, width, 3) RGB
    lens: ColourLens | None = None  # None where the colour is aligned to the depth already


class Picture(NamedTuple):
    """One colour image, with the joints that were found in it."""

    t: float
    colour: NDArray[np.uint8]  # (height, width, 3) RGB
    people: Sequence[str]
    joints: NDArray[np.float32]  # (people, STANDARD, 2) pixels; NaN if unseen
