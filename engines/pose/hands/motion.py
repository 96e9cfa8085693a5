"""What moves in one camera's images: where, which way, and which arms reach in from the edge."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.kinematics import Array
from engines.pose.blazepose.networks import Image
from engines.pose.hands.shape import RELAXED, HandShape
from engines.pose.opencv import cv2

MAX_FLOW_SIDE_PX = 640  # a larger image is halved for optical flow
MAX_GRID_SIDE = 240  # cells; the image is halved until it fits
MIN_CHANGE, MIN_CONTRAST = 10, 22  # of 255: from the last image, and from the background
MAX_CHANGED_SHARE = 0.6  # of the image; more is a change of light or a knock, and not motion
BACKGROUND_MEMORY_S = 3.0  # the time constant with which what keeps still becomes background
MIN_REGION_CELLS = 25
MAX_FLOW_ERROR = 0.1  # hand lengths by which a point may miss its start when it is traced back
MIN_FLOW_POINTS = 5
# An arm's width as a share of the image's longer side, and its least length in widths.
MIN_ARM_WIDTH, MAX_ARM_WIDTH, MIN_ARM_ELONGATION = 0.025, 0.2, 1.8
HAND_LENGTH_IN_ARM_WIDTHS = 2.0


class Region(NamedTuple):
    """A connected part of the image that differs from the background, and moves."""

    cells: Array  # (n, 2) the pixel of each of its cells
    moving: NDArray[np.bool_]  # (n,) whether each has just changed
    at_edge: NDArray[np.bool_]  # (n,) whether each is at the image's edge
    step: int  # pixels from one cell to the next

    def leading_end(self, longer_side: int) -> HandShape | None:
        """Returns a hand at the far end, if this is shaped like an arm that comes from the edge."""
        if not self.at_edge.any():
            return None
        entry = self.cells[self.at_edge]
        reaches = np.linalg.norm(self.cells - entry.mean(axis=0), axis=1)
        reach = reaches.max() + self.step
        width = len(self.cells) * self.step**2 / reach
        is_arm = (
            MIN_ARM_WIDTH < width / longer_side < MAX_ARM_WIDTH
            and reach > MIN_ARM_ELONGATION * width
            and np.ptp(entry, axis=0).max() < 3 * width
        )
        length = HAND_LENGTH_IN_ARM_WIDTHS * width
        hand = reaches > reach - 0.8 * length
        forearm = ~hand & (reaches > reach - 1.6 * length)
        if not is_arm or not forearm.any() or self.moving[hand].mean() < 0.1:
            return None
        centre = self.cells[hand].mean(axis=0)
        direction = centre - self.cells[forearm].mean(axis=0)
        direction /= max(math.hypot(*direction), 1e-6)
        wrist = centre - direction * length * RELAXED[:, 1].mean()
        return HandShape.guess(wrist, direction, length)


class ImageMotion:
    """Compares each of one camera's images with the one before, and with the background."""

    def __init__(self, t: float, image: Image) -> None:
        self._t = t
        self._shrink(image)
        self._grey_before, self._background = self._grey, self._cells.astype(np.float32)
        self._moving = self._foreground = np.zeros(self._cells.shape[:2], np.uint8)

    def update(self, t: float, image: Image) -> None:
        self._grey_before, before = self._grey, self._cells
        self._shrink(image)
        self._moving = _differs(self._cells, before, MIN_CHANGE)
        self._foreground = _differs(self._cells, self._background.astype(np.uint8), MIN_CONTRAST)
        rate = 1 - math.exp((self._t - t) / BACKGROUND_MEMORY_S)
        if max(self._moving.mean(), self._foreground.mean()) > MAX_CHANGED_SHARE:
            self._foreground, rate = np.zeros_like(self._foreground), 1.0
        cv2.accumulateWeighted(self._cells, self._background, rate)
        self._t = t

    def share_moving(self, shape: HandShape) -> float:
        """Returns the share of the cells around a hand that have just changed."""
        low, high = shape.pixels.min(axis=0), shape.pixels.max(axis=0)
        (left, top), (right, bottom) = (np.array([low, high]) / self._step).clip(min=0).astype(int)
        cells = self._moving[top : bottom + 1, left : right + 1]
        return float(cells.mean()) if cells.size else 0.0

    def flow(self, shape: HandShape, expected: Array) -> Array | None:
        """Returns the (2,) pixels by which a hand has moved, or None if it cannot be followed."""
        start = (shape.pixels / self._flow_step).astype(np.float32)
        ahead = (expected / self._flow_step).astype(np.float32)
        side = int(np.clip(0.3 * shape.length / self._flow_step, 7, 21))
        end, found = _lucas_kanade(self._grey_before, self._grey, start, start + ahead, side)
        back, found_back = _lucas_kanade(self._grey, self._grey_before, end, end - ahead, side)
        errors = np.linalg.norm(back - start, axis=1) * self._flow_step
        good = found & found_back & (errors < MAX_FLOW_ERROR * shape.length)
        if good.sum() < MIN_FLOW_POINTS:
            return None
        return np.asarray(np.median((end - start)[good], axis=0) * self._flow_step, np.float64)

    def regions(self) -> Iterator[Region]:
        """Yields the regions that move, largest first."""
        if not self._moving.any():
            return
        joined = cv2.morphologyEx(self._foreground, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        _, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
        last = np.subtract(joined.shape[::-1], 1)
        for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable"):
            left, top, width, height, area = stats[label]
            if area < MIN_REGION_CELLS:
                return
            rows, columns = np.nonzero(labels[top : top + height, left : left + width] == label)
            cells = np.c_[columns + left, rows + top]
            moving = self._moving[cells[:, 1], cells[:, 0]] > 0
            if moving.sum() >= MIN_REGION_CELLS / 2:
                at_edge = ((cells == 0) | (cells == last)).any(axis=1)
                yield Region(cells * float(self._step), moving, at_edge, self._step)

    def _shrink(self, image: Image) -> None:
        image, self._flow_step = _halved(image, MAX_FLOW_SIDE_PX)
        self._grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        cells, step = _halved(image, MAX_GRID_SIDE)
        self._cells, self._step = cv2.blur(cells, (3, 3)), step * self._flow_step


def _halved(image: Image, longest: int) -> tuple[Image, int]:
    """Halves an image until its sides are within `longest`. Returns it, and the factor."""
    step = 1
    while max(image.shape[:2]) > longest and min(image.shape[:2]) >= 4:
        size = image.shape[1] // 2, image.shape[0] // 2
        image, step = np.asarray(cv2.resize(image, size), np.uint8), 2 * step
    return image, step


def _differs(cells: Image, other: Image, threshold: int) -> NDArray[np.uint8]:
    red, green, blue = cv2.split(cv2.absdiff(cells, other))
    return np.asarray(np.maximum(np.maximum(red, green), blue) > threshold).view(np.uint8)


def _lucas_kanade(
    first: Image, second: Image, points: Array, guesses: Array, side: int
) -> tuple[Array, NDArray[np.bool_]]:
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        first, second, points, guesses, winSize=(side, side), flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    return ends, found.ravel() > 0
