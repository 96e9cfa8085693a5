"""Where an image differs from the room as it usually looks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from engines.pose.blazepose.networks import Image

SIDE = 160  # cells along the image's longer side
CHANGED = 14.0  # of 255, by which a cell must differ
ABSORBED_IN = 3.0  # seconds in which what keeps still becomes two thirds background
LEAST_CELLS, LEAST_MOVING = 20, 0.1  # in a region, and their share that has just changed


class BoundingBox(NamedTuple):
    """An upright rectangle, by two (2,) pixels."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]


class MotionDetector:
    """Keeps one camera's background, at a low resolution."""

    def __init__(self) -> None:
        self._t = -math.inf
        self._background = self._last = np.empty((0, 0, 3), np.float32)

    def regions(
        self, t: float, image: Image, explained: Sequence[BoundingBox]
    ) -> list[BoundingBox]:
        """What has moved since the last call, outside the `explained` boxes. The largest first."""
        step = max(round(max(image.shape[:2]) / SIDE), 1)
        cells = image[step // 2 :: step, step // 2 :: step].astype(np.float32)
        if cells.shape != self._background.shape:
            self._background, self._last = cells.copy(), cells
        foreign, moving = _differs(cells, self._background), _differs(cells, self._last)
        self._background += (1 - math.exp((self._t - t) / ABSORBED_IN)) * (cells - self._background)
        self._t, self._last = t, cells
        for box in explained:
            (left, top), (right, bottom) = (np.array(box) / step).clip(min=0).astype(int)
            foreign[top : bottom + 1, left : right + 1] = False

        labels, _ = ndimage.label(ndimage.maximum_filter(foreign, 3))
        sizes, moved = (
            np.bincount(labels[chosen], minlength=labels.max() + 1)
            for chosen in (foreign, foreign & moving)
        )
        large = np.flatnonzero((sizes >= LEAST_CELLS) & (moved >= LEAST_MOVING * sizes))
        spans = ndimage.find_objects(labels * foreign)
        return [
            BoundingBox(
                *step * np.array([[columns.start, rows.start], [columns.stop, rows.stop]], float)
            )
            for rows, columns in (
                spans[label - 1] for label in sorted(large, key=lambda i: -sizes[i])
            )
        ]


def _differs(cells: NDArray[np.float32], before: NDArray[np.float32]) -> NDArray[np.bool_]:
    """A change of exposure, which moves all cells alike, does not count."""
    change = cells - before
    change = abs(change - np.median(change[::4, ::4]))
    return ndimage.uniform_filter(np.maximum.reduce(list(np.moveaxis(change, -1, 0))), 3) > CHANGED
