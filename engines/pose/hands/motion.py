"""What moves in one camera's images: where, and which way."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from calibration.kinematics import Array
from engines.pose.blazepose.networks import Image
from engines.pose.colour.motion import BoundingBox
from engines.pose.hands.regions import MIN_MOVING_CELLS, Mask, Region, moving_regions
from engines.pose.hands.shape import HandShape
from engines.pose.hands.skin import is_skin
from engines.pose.opencv import cv2

MAX_FLOW_SIDE_PX = 640  # a larger image is halved for optical flow
MAX_GRID_SIDE = 240  # cells; the image is halved until it fits
# Motion is the change over so long, since a slow hand hardly moves between two frames at 30 Hz.
MOTION_INTERVAL_S, MAX_RECENT_IMAGES = 0.06, 8
MIN_CHANGE, MIN_CONTRAST = 10, 22  # of 255: from the last image, and from the background
MAX_CHANGED_SHARE = 0.6  # of the image; more is a change of light or a knock, and not motion
BACKGROUND_MEMORY_S = 3.0  # the time constant with which what keeps still becomes background
MAX_REGIONS = 4
MAX_FLOW_ERROR = 0.1  # hand lengths by which a point may miss its start when it is traced back
MIN_FLOW_POINTS = 5
# A shadow leaves this share of the light or more, and changes the channels' ratios by this little.
MIN_SHADOW_LIGHT, MAX_SHADOW_TINT = 0.55, 0.12


class ImageMotion:
    """Compares each of one camera's images with the one before, and with the background."""

    def __init__(self, t: float, image: Image) -> None:
        self._t, self._recent = t, deque[tuple[float, Image]](maxlen=MAX_RECENT_IMAGES)
        self._shrink(image)
        self._grey_before, self._background = self._grey, self._cells.astype(np.float32)
        self._moving: Mask = np.zeros(self._cells.shape[:2], np.uint8)

    def update(self, t: float, image: Image) -> None:
        self._grey_before = self._grey
        self._recent.append((self._t, self._cells))
        while len(self._recent) > 1 and t - self._recent[1][0] >= MOTION_INTERVAL_S:
            self._recent.popleft()
        self._shrink(image)
        _, before = self._recent[0]
        changes = np.maximum.reduce(cv2.split(cv2.absdiff(self._cells, before)))
        self._moving = (changes > MIN_CHANGE).view(np.uint8)
        is_upset = self._moving.mean() > MAX_CHANGED_SHARE
        rate = 1.0 if is_upset else 1 - math.exp((self._t - t) / BACKGROUND_MEMORY_S)
        cv2.accumulateWeighted(self._cells, self._background, rate)
        self._t = t

    def share_moving(self, shape: HandShape) -> float:
        """Returns the share of the cells around a hand that have just changed."""
        cells = self._moving[self._box(shape.pixels.min(axis=0), shape.pixels.max(axis=0))]
        return float(cells.mean()) if cells.size else 0.0

    def flow(self, shape: HandShape, expected: Array) -> Array | None:
        """Returns the (2,) pixels by which a hand has moved, or None if it cannot be followed."""
        start, ahead = shape.pixels / self._flow_step, expected / self._flow_step
        side = int(np.clip(0.3 * shape.length / self._flow_step, 7, 21))
        end, found = _lucas_kanade(self._grey_before, self._grey, start, start + ahead, side)
        back, found_back = _lucas_kanade(self._grey, self._grey_before, end, end - ahead, side)
        errors = np.linalg.norm(back - start, axis=1) * self._flow_step
        good = found & found_back & (errors < MAX_FLOW_ERROR * shape.length)
        if good.sum() < MIN_FLOW_POINTS:
            return None
        return np.asarray(np.median((end - start)[good], axis=0) * self._flow_step, np.float64)

    def regions(self, ignored: Sequence[BoundingBox]) -> tuple[list[Region], list[Region]]:
        """Returns the regions that move, largest first, and then their parts of skin colour.

        What moves within the `ignored` boxes does not count.
        """
        moving = self._moving.copy()
        for box in ignored:
            moving[self._box(*box)] = 0
        if np.count_nonzero(moving) < MIN_MOVING_CELLS:
            return [], []
        cells = self._cells.astype(np.float32) + 1
        gains = (cells / (self._background + 1)).transpose(2, 0, 1)
        gains /= np.median(gains[:, ::8, ::8], axis=(1, 2), keepdims=True)  # the exposure's
        low, high = np.minimum.reduce(list(gains)), np.maximum.reduce(list(gains))
        is_shadow = (low > MIN_SHADOW_LIGHT) & (high < 1) & (high < low * (1 + MAX_SHADOW_TINT))
        changes = abs(gains - 1) * self._background.transpose(2, 0, 1)
        foreground = (np.maximum.reduce(list(changes)) > MIN_CONTRAST) & ~is_shadow
        skin = foreground & is_skin(cells.transpose(2, 0, 1) / np.float32(255))
        regions, patches = (
            list(islice(moving_regions(mask.view(np.uint8), moving, self._step), MAX_REGIONS))
            for mask in (foreground, skin)
        )
        return regions, patches

    def _box(self, low: Array, high: Array) -> tuple[slice, slice]:
        """Returns the rows and columns of the cells between two pixels."""
        (left, top), (right, bottom) = (np.array([low, high]) / self._step).clip(min=0).astype(int)
        return slice(top, bottom + 1), slice(left, right + 1)

    def _shrink(self, image: Image) -> None:
        image, self._flow_step = _halved(image, MAX_FLOW_SIDE_PX)
        self._grey = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)
        cells, step = _halved(image, MAX_GRID_SIDE)
        self._cells = np.asarray(cv2.blur(cells, (3, 3)), np.uint8)
        self._step = step * self._flow_step


def _halved(image: Image, longest: int) -> tuple[Image, int]:
    """Halves an image until its sides are within `longest`. Returns it, and the factor."""
    step = 1
    while max(image.shape[:2]) > longest and min(image.shape[:2]) >= 4:
        size = image.shape[1] // 2, image.shape[0] // 2
        image, step = np.asarray(cv2.resize(image, size), np.uint8), 2 * step
    return image, step


def _lucas_kanade(
    first: Image, second: Image, points: Array, guesses: Array, side: int
) -> tuple[Array, NDArray[np.bool_]]:
    starts, aims = points.astype(np.float32), guesses.astype(np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        first, second, starts, aims, winSize=(side, side), flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    return ends.astype(np.float64), found.ravel() > 0
