"""The input and the output of a finder, which finds people's joints in an image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics, Mounting
from calibration.skeleton import Joints
from engines.runtimes import Graph

THUMBNAIL_SIZE = (320, 240)  # the width and height of the thumbnail that finders take
MIN_CONFIDENCE = 0.3  # a joint with less is left out

Opener = Callable[[Path, str], Graph]  # opens a graph, from its path and a runtime's name


@dataclass(frozen=True)
class Thumbnail:
    """The whole image, scaled into the middle of a smaller one and padded with zeros."""

    camera: Intrinsics
    depth: NDArray[np.float32]  # (height, width) metres along z; 0 where unknown


@dataclass(frozen=True)
class View:
    """One frame after alignment and filtering."""

    t: float  # seconds on the source's timeline
    camera: Intrinsics
    depth: NDArray[np.float32]  # (height, width) metres along z; 0 where unknown; or (0, 0)
    colour: NDArray[np.uint8] | None  # (height, width, 3) RGB
    small: Thumbnail
    mounting: Mounting

    @property
    def has_depth(self) -> bool:
        """Whether the camera measures depth. If not, the thumbnail is empty too."""
        return self.depth.size > 0

    @property
    def image(self) -> NDArray[np.uint8]:
        """The colour image, for callers that know that there is one."""
        assert self.colour is not None
        return self.colour


@dataclass(frozen=True)
class Figure:
    """One person in the thumbnail, with a row for each of the STANDARD joints."""

    pixels: NDArray[np.float32]  # (15, 2) column and row, to a fraction of a pixel
    confidence: NDArray[np.float32]  # (15,) from 0 to 1
    # A finder that sees depth gives each joint's own (15,) metres along z. One that sees only
    # colour gives a rough `relative_depth`, which is measured from the pelvis.
    depth: NDArray[np.float32] | None = None
    relative_depth: NDArray[np.float32] | None = None
    mask: NDArray[np.bool_] | None = None  # (height, width): this person's pixels


@dataclass(frozen=True)
class Findings:
    """The people and the medial axis that a finder found in one view."""

    figures: Sequence[Figure]
    axis: NDArray[np.float32] | None = None  # (height, width) the chance of a medial axis


class TrackedPerson(NamedTuple):
    """One tracked person, with a row for each of the STANDARD joints."""

    xyz: Joints  # in the room's frame
    pixels: NDArray[np.float64]  # (15, 2) in the whole image; NaN where not seen
    confidence: NDArray[np.float32]  # (15,) from 0 to 1


class Finder(Protocol):
    """Finds joints in one camera's views. It may keep state from one frame to the next."""

    def find(self, view: View) -> Findings: ...
