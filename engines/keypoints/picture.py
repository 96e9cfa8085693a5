"""The picture in which a detector found its keypoints."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Mounting, quarter_turns


@dataclass(frozen=True)
class KeypointPicture:
    """What is known of it. With no `size`, nothing is known of the camera either."""

    size: tuple[int, int] | None = None  # in pixels, before it is turned
    is_normalised: bool = False  # whether keypoints run from 0 to 1 across and down it
    is_y_up: bool = False
    rotate: int = 0  # degrees clockwise that turn it upright
    mounting: Mounting | None = None

    @property
    def upright_size(self) -> tuple[int, int] | None:
        return self.size and (self.size[::-1] if self.rotate % 180 else self.size)

    def describe(self) -> str:
        scale = "from 0 to 1" if self.is_normalised else "in pixels"
        size = " of a {}×{} picture".format(*self.size) if self.size else ""
        return f"2D keypoints {scale}{size}"

    @property
    def to_pixels(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The matrix and the offset that take keypoints to pixels of the upright picture."""
        size = np.array(self.size or (0, 0))
        turn = np.diag([1, -1 if self.is_y_up else 1]) @ quarter_turns(self.rotate // 90)[:2, :2].T
        offset = -(size @ turn).clip(max=0)
        return (size[:, None] if self.is_normalised else 1.0) * turn, offset
