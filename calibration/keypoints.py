"""What the values of a source's points say: whether they are 2D keypoints, and of which kind.

Each function takes (rows, STANDARD and more, 2 or 3) points as the source gives them, with NaN for
one that was not seen.
"""

from typing import Literal

import numpy as np

from calibration.axes import ADULT_SIZES, Survey
from calibration.kinematics import Array
from calibration.poses import STANDARD
from calibration.skeleton import ANKLES, HEAD, KNEES, NECK, PELVIS

MIN_PIXELS = 15.0  # that a body spans. One in metres, in feet or from 0 to 1 spans less
MAX_SCORE = 3.0  # some detectors' confidences pass 1, and COCO's flag for "visible" is 2
MAX_PERCENT = 100.0
MAX_HIP_DEPTH = 0.03  # of a body's span. MediaPipe measures an image landmark's Z from the hips
MIN_UPRIGHT_SHARE = 0.05  # of the bodies, in a picture that stands the right way up

Dimensions = Literal[2, 3]


def with_bodies(points: Array) -> Array:
    """The standard joints of the rows that show both shoulders and more."""
    points = points[:, : len(STANDARD)]
    seen = np.isfinite(points[..., 0])
    return points[seen[:, NECK] & (seen.sum(axis=1) > 3)]


def count_dimensions(bodies: Array) -> Dimensions | None:
    """2 if the third value of these rows is no depth in the units of X and Y; None if in doubt."""
    third, span, hips = np.abs(bodies[..., 2]), _span(bodies), bodies[:, PELVIS]
    if span > MIN_PIXELS and np.nanmax(third) <= MAX_SCORE:
        return 2
    if span <= MIN_PIXELS and not is_normalised(bodies):
        return 3
    across, down = _downwards(bodies).mean(axis=0)
    is_like_a_picture = down > abs(across) and (np.median(bodies[:, NECK, :2], axis=0) > 0).all()
    least = MAX_HIP_DEPTH * span
    are_landmarks = ((np.abs(hips[:, 2]) < least) & (hips[:, :2] > least).all(axis=1)).mean() > 0.9
    if span > MIN_PIXELS:
        return 2 if is_like_a_picture and (are_landmarks or np.nanmax(third) <= MAX_PERCENT) else 3
    if are_landmarks:
        return 2
    in_metres = Survey()
    in_metres.add(bodies)
    if is_like_a_picture and np.nanmedian(third) <= 1 and in_metres.size < ADULT_SIZES[0]:
        return 2
    return None if np.nanmin(bodies) >= 0 and np.nanmax(bodies) <= 1 else 3


def are_pixels(bodies: Array) -> bool:
    return _span(bodies) > MIN_PIXELS


def is_normalised(bodies: Array) -> bool:
    """Whether X and Y run from 0 to 1. Limbs may lie outside the picture."""
    centre = np.median(bodies[:, NECK, :2], axis=0)
    return not are_pixels(bodies) and bool(((centre >= 0) & (centre <= 1)).all())


def full_confidence(bodies: Array) -> float | None:
    """What the third value of 2D keypoints is at most, or None if it is no confidence."""
    third = bodies[..., 2][np.isfinite(bodies[..., 2])]
    if not third.any() or ((third < 0) & (third != -1)).any() or third.max() > MAX_PERCENT:
        return None
    return 1.0 if third.max() <= MAX_SCORE else MAX_PERCENT


class UprightCheck:
    """Checks that a picture stands the right way up once keypoints are multiplied by `turn`."""

    def __init__(self, turn: Array) -> None:
        self.bodies = self._upright = 0
        self._turn = turn

    def add(self, points: Array) -> bool:
        """Returns whether enough of the bodies so far were within 45° of upright."""
        across, down = _downwards(with_bodies(points[..., :2] @ self._turn)).T
        self.bodies += len(down)
        self._upright += int((down > np.abs(across)).sum())
        return self._upright > MIN_UPRIGHT_SHARE * self.bodies


def _span(bodies: Array) -> float:
    """The usual length of the longer side of a box around a body."""
    flat = bodies[..., :2]
    return float(np.median((np.nanmax(flat, axis=1) - np.nanmin(flat, axis=1)).max(axis=1)))


def _downwards(bodies: Array) -> Array:
    """(rows, 2) unit vectors from the shoulders to the lowest part that is seen, or else zeros."""
    flat, found = bodies[..., :2], np.zeros((len(bodies), 2))
    ends = [flat[:, PELVIS], flat[:, KNEES].mean(axis=1), flat[:, ANKLES].mean(axis=1)]
    for line in (flat[:, NECK] - flat[:, HEAD], *(end - flat[:, NECK] for end in ends)):
        found = np.where(np.isnan(line), found, line)
    return found / np.linalg.norm(found, axis=1, keepdims=True).clip(min=1e-12)
