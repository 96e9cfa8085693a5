"""Median flow: follows a patch through a few images, until it is lost."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from calibration.kinematics import Array
from engines.items.frames.difference import Mask, Pixels
from engines.items.frames.stabiliser import Grey
from engines.pose.opencv import cv2

Points = NDArray[np.float32]  # (n, 2) columns and rows

MAX_POINTS, MIN_POINTS, MIN_GOOD_SHARE = 24, 3, 0.15
MIN_WINDOW_PX, MAX_WINDOW_PX = 5, 15  # that is matched around each point
SEARCH_PX = 32  # around all the points
MAX_ERROR = 14.0  # grey levels between a point's window and its match
MAX_RETURN_PX, MAX_RETURN_SHARE = 0.7, 0.1  # by which a point that is tracked back may miss


def median_flow(images: Sequence[Grey], pixels: Pixels, extent: float, max_travel: float) -> Array:
    """Returns the (n, 2) pixels that a patch has moved by each image in which it is still found.

    `pixels` are some of the patch's own, `extent` is its size, and `max_travel` is in extents.
    """
    points = pixels[:: max(len(pixels) // MAX_POINTS, 1)].astype(np.float32, order="C")
    window = int(np.clip(extent / 2, MIN_WINDOW_PX, MAX_WINDOW_PX)) | 1
    step, offsets = np.zeros(2, np.float32), [np.zeros(2)]
    for one, other in pairwise(images):
        there, good = _track(one, other, points, (points + step).astype(np.float32), window)
        if good.sum() < max(MIN_POINTS, MIN_GOOD_SHARE * len(points)):
            break
        step = np.median((there - points)[good], axis=0)
        points = np.where(good[:, None], there, points + step)
        offsets.append(offsets[-1] + step)
        if np.hypot(*offsets[-1]) > max_travel * extent:
            break
    return np.array(offsets)


def _track(
    one: Grey, other: Grey, points: Points, guess: Points, window: int
) -> tuple[Points, Mask]:
    """Returns the points in the other image, and which of them come back when tracked back."""
    inside = points.clip(0, np.subtract(one.shape[::-1], 1)).astype(int)
    corner, end = (inside.min(axis=0) - SEARCH_PX).clip(min=0), inside.max(axis=0) + SEARCH_PX
    one, other = (image[corner[1] : end[1], corner[0] : end[0]] for image in (one, other))
    start, guess = ((each - corner).astype(np.float32) for each in (points, guess))
    size, flags = (window, window), cv2.OPTFLOW_USE_INITIAL_FLOW
    there, found, error = cv2.calcOpticalFlowPyrLK(
        one, other, start, guess, winSize=size, maxLevel=2, flags=flags
    )
    back, _, _ = cv2.calcOpticalFlowPyrLK(
        other, one, there, start.copy(), winSize=size, maxLevel=2, flags=flags
    )
    missed, moved = np.hypot(*(back - start).T), np.hypot(*(there - start).T)
    is_match = (found.ravel() > 0) & (error.ravel() < MAX_ERROR)
    return there + corner.astype(np.float32), is_match & (
        missed < MAX_RETURN_PX + MAX_RETURN_SHARE * moved
    )
