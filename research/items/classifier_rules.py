"""Rules that tell a thing taken from one put down, to compare with the learned classifier.

Each scores a pair of crops: above 0 for taken, below it for put, and near it for neither.
"""

from collections.abc import Callable

import numpy as np

from engines.items.classifier import SIDE, Crop
from engines.pose.opencv import cv2

MIN_DIFFERENCE = 15  # grey levels
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_CENTRE = np.exp(-((np.indices((SIDE, SIDE)) / SIDE - 0.5) ** 2).sum(0) / (2 * 0.25**2))


def more_edges(before: Crop, after: Crop) -> float:
    """The crop with more edges where the two differ holds the thing."""
    weights = cv2.dilate(_changed(before, after), _DISC) * _CENTRE
    return _balance(_edges(before), _edges(after), weights)


def outline(before: Crop, after: Crop) -> float:
    """The crop with the stronger contour along the change's outline holds the thing."""
    weights = cv2.morphologyEx(_changed(before, after), cv2.MORPH_GRADIENT, _DISC) * _CENTRE
    return _balance(_edges(before), _edges(after), weights)


def unlike_surround(before: Crop, after: Crop) -> float:
    """The crop in which the change is less like what surrounds it holds the thing."""
    changed = _changed(before, after)
    one, other = (
        cv2.absdiff(crop, cv2.inpaint(crop, cv2.dilate(changed, _DISC), 3, cv2.INPAINT_TELEA))
        for crop in (before, after)
    )
    return _balance(one.max(2), other.max(2), changed * _CENTRE)


def all_three(before: Crop, after: Crop) -> float:
    return sum(rule(before, after) for rule in (more_edges, outline, unlike_surround)) / 3


RULES: dict[str, Callable[[Crop, Crop], float]] = {
    "more edges": more_edges,
    "contour along the outline": outline,
    "unlike the surround": unlike_surround,
    "mean of the three rules": all_three,
}


def _changed(before: Crop, after: Crop) -> np.ndarray:
    difference = cv2.GaussianBlur(cv2.absdiff(before, after).max(2), (5, 5), 0)
    otsu, _ = cv2.threshold(difference, 0, 1, cv2.THRESH_OTSU)
    changed = (difference > max(0.7 * otsu, MIN_DIFFERENCE)).astype(np.uint8)
    return cv2.morphologyEx(changed, cv2.MORPH_CLOSE, _DISC)


def _edges(crop: Crop) -> np.ndarray:
    across, down = (cv2.Sobel(crop, cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1)))
    return np.hypot(across, down).max(2)


def _balance(one: np.ndarray, other: np.ndarray, weights: np.ndarray) -> float:
    """From -1 to 1. The constant holds it near 0 where little has changed."""
    first, second = (one * weights).sum(), (other * weights).sum()
    return float((first - second) / (first + second + 2000))
