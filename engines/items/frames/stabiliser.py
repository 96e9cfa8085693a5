"""Measures a camera's shake and drift, so that its images can be compared pixel by pixel."""

import numpy as np
from numpy.typing import NDArray

from calibration.kinematics import Array
from engines.pose.opencv import cv2

Grey = NDArray[np.uint8]  # (height, width)

MAX_CORNERS, MIN_CORNERS = 60, 12
MAX_ERROR_PX = 0.4  # of a corner that moves with the camera
MIN_INLIERS = 0.5  # the share of the corners that must agree on a shift
KEY_FRAME_S = 3.0  # after which new corners are taken


class Stabiliser:
    """Fits a rotation, scale and shift to the corners of a key frame, which it renews."""

    def __init__(self, t: float, grey: Grey) -> None:
        self._to_first: Array = np.eye(3)
        self._set_key(t, grey)

    def fit(self, t: float, grey: Grey) -> Array:
        """Returns the (2, 3) affine map from this image's pixels to those of the first image.

        Where too few corners agree, as behind a passer-by, the camera is taken to be at rest.
        """
        if (to_key := self._to_key(grey)) is not None:
            self._to_first = self._key_to_first @ np.vstack([to_key, (0, 0, 1)])
        if t - self._key_t >= KEY_FRAME_S:
            self._set_key(t, grey)
        return self._to_first[:2]

    def _set_key(self, t: float, grey: Grey) -> None:
        self._key_t, self._key, self._key_to_first = t, grey, self._to_first
        self._corners = cv2.goodFeaturesToTrack(grey, MAX_CORNERS, 0.01, max(grey.shape) / 20)

    def _to_key(self, grey: Grey) -> Array | None:
        if self._corners is None or len(self._corners) < MIN_CORNERS:
            return None
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            self._key, grey, self._corners, self._corners.copy(), winSize=(11, 11), maxLevel=2
        )
        found = status.ravel() > 0
        if found.sum() < MIN_CORNERS:
            return None
        fitted, inliers = cv2.estimateAffinePartial2D(
            moved[found], self._corners[found], ransacReprojThreshold=MAX_ERROR_PX, maxIters=100
        )
        agreed = fitted is not None and inliers.sum() > MIN_INLIERS * len(found)
        return np.asarray(fitted, np.float64) if agreed else None
