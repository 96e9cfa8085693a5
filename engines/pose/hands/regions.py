"""The regions of an image that move, and the hands that their shapes suggest."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.kinematics import Array
from engines.pose.hands.shape import RELAXED, HandShape
from engines.pose.opencv import cv2

Mask = NDArray[np.uint8]  # (rows, columns) of cells, each 0 or 1

MIN_CELLS, MIN_MOVING_CELLS = 20, 8
# An arm's width as a share of the image's longer side, and its least length in widths.
MIN_ARM_WIDTH, MAX_ARM_WIDTH, MIN_ARM_ELONGATION = 0.02, 0.22, 1.6
HAND_LENGTH_IN_WIDTHS = 2.0
MIN_MOVING_SHARE = 0.15  # of the cells at a leading end
MIN_SLEEVE_RATIO = 2.5  # of a region's area to that of the skin at its end
MAX_ENCLOSED_SHARE = 0.5  # of the cells around a hand that belong to its region; more is no end


class Region(NamedTuple):
    """A connected part of a mask, of which some has just changed."""

    cells: Array  # (n, 2) the pixel of each of its cells
    moving: NDArray[np.bool_]  # (n,) whether each has just changed
    at_edge: NDArray[np.bool_]  # (n,) whether each is at the image's edge
    step: int  # pixels from one cell to the next

    def distances(self, pixel: Array) -> Array:
        across, down = (self.cells - pixel).T
        return np.asarray(np.sqrt(across**2 + down**2))

    def without_still_end(self, root: Array) -> Region:
        """Cuts off what lies beyond all motion, such as a thing that an arm has just let go of."""
        distances = self.distances(root)
        kept = distances <= distances[self.moving].max()
        return Region(self.cells[kept], self.moving[kept], self.at_edge[kept], self.step)

    def touches(self, shape: HandShape) -> bool:
        return bool(self.distances(shape.centre).min() < 0.3 * shape.length)


def moving_regions(mask: Mask, moving: Mask, step: int) -> Iterator[Region]:
    """Yields the regions of a mask that move, largest first."""
    joined = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    last_row, last_column = np.subtract(mask.shape, 1)
    for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable"):
        left, top, width, height, area = stats[label]
        if area < MIN_CELLS:
            return
        rows, columns = np.nonzero(labels[top : top + height, left : left + width] == label)
        rows, columns = rows + top, columns + left
        if (moved := moving[rows, columns] > 0).sum() >= MIN_MOVING_CELLS:
            at_edge = (rows % last_row == 0) | (columns % last_column == 0)
            yield Region(np.column_stack([columns, rows]) * float(step), moved, at_edge, step)


def end_of_arm(region: Region, image_side: int) -> HandShape | None:
    """Returns a hand at the far end of a region that reaches in from the edge as an arm does."""
    if not region.at_edge.any():
        return None
    entry = region.cells[region.at_edge]
    region = region.without_still_end(entry.mean(axis=0))
    hand = _far_end(region, entry.mean(axis=0), image_side)
    if not hand:
        return None
    width = max(_mean_width(region, entry.mean(axis=0)), hand.length / HAND_LENGTH_IN_WIDTHS)
    reach = region.distances(entry.mean(axis=0)).max()
    is_arm = reach > MIN_ARM_ELONGATION * width and np.ptp(entry, axis=0).max() < 3 * width
    return hand if is_arm else None


def end_of_sleeve(skin: Region, region: Region, image_side: int) -> HandShape | None:
    """Returns a hand where a patch of `skin` sticks out of a region that comes from the edge."""
    if not region.at_edge.any() or len(region.cells) < MIN_SLEEVE_RATIO * len(skin.cells):
        return None
    centre = skin.cells.mean(axis=0)
    radius, distances = 2.5 * skin.distances(centre).max(), region.distances(centre)
    if distances.min() > region.step:
        return None
    hand = _far_end(skin, region.cells[distances < radius].mean(axis=0), image_side)
    if not hand:
        return None
    around = (region.distances(hand.centre) < hand.length).sum() * region.step**2
    return hand if around < MAX_ENCLOSED_SHARE * math.pi * hand.length**2 else None


def _mean_width(region: Region, root: Array) -> float:
    return float(
        len(region.cells) * region.step**2 / (np.ptp(region.distances(root)) + region.step)
    )


def _far_end(region: Region, root: Array, image_side: int) -> HandShape | None:
    """Returns a hand at the end farthest from `root`, if that moves and is as wide as an arm."""
    tip = region.cells[region.distances(root).argmax()]
    from_tip = region.distances(tip)
    width = _mean_width(region, tip)
    for _ in range(2):  # an arm is narrower at its hand than on the whole
        length = HAND_LENGTH_IN_WIDTHS * width
        span = min(length, from_tip.max() + region.step)
        width = (from_tip <= span).sum() * region.step**2 / span
    hand = from_tip <= 0.8 * length
    is_as_wide = MIN_ARM_WIDTH < length / HAND_LENGTH_IN_WIDTHS / image_side < MAX_ARM_WIDTH
    if not is_as_wide or region.moving[hand].mean() < MIN_MOVING_SHARE:
        return None
    centre = region.cells[hand].mean(axis=0)
    direction = tip - region.cells[from_tip <= 1.5 * length].mean(axis=0)
    direction /= max(math.hypot(*direction), 1e-6)
    return HandShape.guess(centre - direction * length * RELAXED[:, 1].mean(), direction, length)
