"""What the checks of a camera's mount share: their verdict, schedule and boxes around people."""

import math
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics
from calibration.kinematics import Array

BODY_MARGIN = 0.15  # around a person's joints, as a share of their extent
SEARCH_INTERVAL_S, REPEAT_INTERVAL_S = 0.5, 5.0  # the second is for a move that was found twice
UPDATE_INTERVAL_S = 2.0  # between two updates of the background

SmallImage = NDArray[np.float32]  # (rows, columns), small; NaN where nothing was measured
Boxes = Array  # (people, 2, 2) two opposite corners, from 0 to 1 across and down
SavedBackground = Mapping[str, NDArray[Any]]  # a background, as it is kept in a file


class MountVerdict(IntEnum):
    """What one check says of the camera's place. Where two differ, the higher value holds."""

    UNDECIDED = 0  # too little of the background shows
    UNRECOGNISED = 1  # the background is another: the camera has turned far, or is blocked
    STEADY = 2
    MOVED = 3  # the same background, in another place


class SearchSchedule:
    """Limits how often a missing background is searched for, since a search takes milliseconds."""

    def __init__(self) -> None:
        self._verdict = MountVerdict.UNDECIDED
        self._searched, self._interval = -math.inf, SEARCH_INTERVAL_S

    def reset(self) -> None:
        """Notes that the background is in its place, so that the next search is due at once."""
        self._verdict, self._searched = MountVerdict.STEADY, -math.inf

    def verdict(self, t: float, search: Callable[[], MountVerdict]) -> MountVerdict:
        """Returns the last search's verdict, or runs `search` if it is due."""
        if not 0 <= t - self._searched < self._interval:
            before, self._verdict, self._searched = self._verdict, search(), t
            again = before == self._verdict == MountVerdict.MOVED
            self._interval = REPEAT_INTERVAL_S if again else SEARCH_INTERVAL_S
        return self._verdict


def box_around(pixels: Array, camera: Intrinsics) -> Array:
    """Returns one of the Boxes, around a person's (joints, 2) pixels, of which any may be NaN."""
    low, high = np.fmin.reduce(pixels), np.fmax.reduce(pixels)
    margin = BODY_MARGIN * (high - low).max()
    return np.array([low - margin, high + margin]) / (camera.width, camera.height)


def is_inside(places: NDArray[np.number], boxes: Boxes, picture: SmallImage) -> NDArray[np.bool_]:
    """Returns, for each of (n, 2) columns and rows of the picture, whether any box holds it."""
    shares = places[:, None] / picture.shape[::-1]
    return np.asarray(((shares >= boxes[:, 0]) & (shares <= boxes[:, 1])).all(axis=2).any(axis=1))
