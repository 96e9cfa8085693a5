"""Background subtraction: finds the regions of an image in which something moves."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from calibration.kinematics import Array
from engines.pose.blazepose.networks import Image

GRID_SIDE = 160  # cells along the image's longer side
MIN_CHANGE = 14.0  # of 255, by which a cell must differ
BACKGROUND_MEMORY_S = 3.0  # the time constant with which what keeps still becomes background
MIN_CELLS, MIN_MOVING_SHARE = 20, 0.1  # in a region, and their share that has just changed


class BoundingBox(NamedTuple):
    """An upright rectangle, given by the (2,) pixels of two opposite corners."""

    low: Array
    high: Array


class MotionDetector:
    """Keeps one camera's background, at a low resolution."""

    def __init__(self) -> None:
        self._t = -math.inf
        self._background = self._last = np.empty((0, 0, 3), np.float32)

    def regions(self, t: float, image: Image, ignored: Sequence[BoundingBox]) -> list[BoundingBox]:
        """Returns what has moved since the last call, outside `ignored`, largest first."""
        step = max(round(max(image.shape[:2]) / GRID_SIDE), 1)
        cells = image[step // 2 :: step, step // 2 :: step].astype(np.float32)
        if cells.shape != self._background.shape:
            self._background, self._last = cells.copy(), cells
        foreground, moving = _differs(cells, self._background), _differs(cells, self._last)
        rate = 1 - math.exp((self._t - t) / BACKGROUND_MEMORY_S)
        self._background += rate * (cells - self._background)
        self._t, self._last = t, cells
        for box in ignored:
            (left, top), (right, bottom) = (np.array(box) / step).clip(min=0).astype(int)
            foreground[top : bottom + 1, left : right + 1] = False

        labels, count = ndimage.label(ndimage.maximum_filter(foreground, 3))
        sizes = np.bincount(labels[foreground], minlength=count + 1)
        moved = np.bincount(labels[foreground & moving], minlength=count + 1)
        large = np.flatnonzero((sizes >= MIN_CELLS) & (moved >= MIN_MOVING_SHARE * sizes))
        spans = ndimage.find_objects(labels * foreground)
        largest = (spans[label - 1] for label in sorted(large, key=lambda label: -sizes[label]))
        corners = ([[x.start, y.start], [x.stop, y.stop]] for y, x in largest)
        return [BoundingBox(*step * np.array(pair, float)) for pair in corners]


def _differs(cells: NDArray[np.float32], before: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Returns which cells have changed. A change of exposure, which moves all, does not count."""
    change = cells - before
    change = abs(change - np.median(change[::4, ::4]))
    largest = np.maximum.reduce(list(np.moveaxis(change, -1, 0)))
    return ndimage.uniform_filter(largest, 3) > MIN_CHANGE
