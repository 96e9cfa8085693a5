"""Which of a video's pictures are worth converting, and the optics that they are given."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from calibration.camera import USUAL_FOV, Intrinsics, focal_length
from engines.dest.features.presence import TOLERANCE_S
from engines.pose.frame import MIN_SIDE, Frame

SCALED_SIDE_PX = 1280  # pixels: a larger picture is scaled down to this
MAX_SIDE_PX = 8192  # pixels: past this a picture is refused
MIN_INTERVAL_S = 0.003  # between two frames: a clock that moves by less has stalled
NO_DEPTH = 0.001  # a depth scale, which every Frame has

DecoderName = Literal["auto", "nvdec", "cpu"]
NextWanted = Callable[[float], float]  # the first time, from one on, whose frame is of use


class FrameSampler:
    """Picks the first frame on or after each of a model's steps, which is the one that answers it.

    Of a video that is barely faster than the model it picks all, since jitter would leave holes.
    """

    def __init__(self, rate: float | None) -> None:
        """With no `rate`, it picks every frame."""
        self._rate, self._last = rate, -math.inf

    def picks(self, t: float) -> bool:
        last, self._last = self._last, t
        if self._rate is None or not 0 <= (t - last) * self._rate < 0.8:
            return True
        return math.floor((t + TOLERANCE_S) * self._rate) > math.floor(
            (last + TOLERANCE_S) * self._rate
        )


def scaled_size(width: float, height: float, longest: int = SCALED_SIDE_PX) -> tuple[int, int]:
    """The size within `longest`. Raises ValueError for a picture too small or too large."""
    scale = min(longest / max(width, height), 1)
    if min(width, height) * scale < MIN_SIDE or max(width, height) > MAX_SIDE_PX:
        raise ValueError(
            f"its pictures are {width:.0f}×{height:.0f}, and a side must have {MIN_SIDE} to "
            f"{MAX_SIDE_PX} pixels"
        )
    return round(width * scale), round(height * scale)


def frame_of(t: float, colour: NDArray[np.uint8], camera: Intrinsics | None = None) -> Frame:
    """A Frame for a colour image. With no `camera`, it gets a typical lens."""
    height, width = colour.shape[:2]
    focal = focal_length(width, height, USUAL_FOV)
    usual = Intrinsics(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
    return Frame(t, camera or usual, None, NO_DEPTH, colour)
