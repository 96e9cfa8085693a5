"""A camera's last few seconds, as small aligned images that are kept in memory alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics, Mounting
from calibration.kinematics import Array
from calibration.poses import Poses
from engines.items.frames.difference import Difference, Image, Mask, Pixels, exposure_gain, motion
from engines.items.frames.grips import Grip, body_mask, grips_of, hand_mask
from engines.items.frames.stabiliser import Grey, Stabiliser
from engines.pose.finder import View
from engines.pose.opencv import cv2

SMALL_AREA_PX = 320 * 180  # of the images that are compared, in whose pixels all places are given
DETAIL = 2  # the classifier's crops come from an image that is so many times as wide
MIN_INTERVAL_S, MAX_GAP_S = 0.075, 1.0  # between two snapshots
DENSE_S, KEPT_S, SPARSE_INTERVAL_S = 4.5, 10.0, 0.5  # snapshots older than the first are thinned
MOTION_S = 0.18  # the time over which motion is measured
MIN_MOTION = 0.12  # the difference of a pixel that moves
MIN_SHIFT_PX = 0.25  # a smaller shift of the camera is left alone, since warping blurs
MAX_SHIFT_PX = 16.0  # after a greater one the camera sees another scene


@dataclass(eq=False)
class Snapshot:
    """One frame, with its hands and bodies."""

    t: float
    small: Image  # aligned with the other snapshots
    detail: Image  # DETAIL times as wide, and not aligned
    depth: NDArray[np.float32] | None  # as `small`: metres along z; 0 where unknown
    to_aligned: Array  # (2, 3) from a pixel of the small image as the camera gave it
    grips: Sequence[Grip]
    bodies: Array  # (people, STANDARD, 2) pixels; NaN where not seen
    motion: Difference  # since MOTION_S ago
    log_exposure: float  # from that of the first snapshot; a product could overflow in months
    camera: Intrinsics
    mounting: Mounting | None  # None while the camera's place is in doubt

    @cached_property
    def grey(self) -> Grey:
        return _grey(self.small)

    @cached_property
    def hand_mask(self) -> Mask:
        return hand_mask(self.grips, self.motion.shape)

    @cached_property
    def body_mask(self) -> Mask:
        return body_mask(self.bodies, self.motion.shape)

    @cached_property
    def busy(self) -> Mask:
        """The pixels at which something moves, or a hand is."""
        return (self.motion > MIN_MOTION) | self.hand_mask

    def crop(self, centre: Array, side: float, pixels: int) -> Image:
        """Returns a square at a size of so many `pixels`. Beyond the picture, its edge repeats."""
        image, step = self.small, side / pixels
        if step < 1:
            image, step = self.detail, step * DETAIL
            centre = (self.unaligned(centre) + 0.5) * DETAIL - 0.5
        to_image = np.c_[np.eye(2) * step, centre - step * (pixels - 1) / 2]
        flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        return np.asarray(
            cv2.warpAffine(image, to_image, (pixels, pixels), None, flags, border), np.uint8
        )

    def colours(self, pixels: Pixels, like: Snapshot) -> Array:
        """Returns the (n, 3) colours of some pixels, at the exposure of another snapshot."""
        gain = math.exp(like.log_exposure - self.log_exposure)
        return np.asarray(self.small[pixels[:, 1], pixels[:, 0]] * gain, np.float64)

    def unaligned(self, pixel: Array) -> Array:
        return np.asarray(np.linalg.solve(self.to_aligned[:, :2], pixel - self.to_aligned[:, 2]))

    def share_of_picture(self, pixel: Array) -> Array:
        """Returns an aligned pixel from 0 to 1 across and down this frame."""
        return np.asarray(((self.unaligned(pixel) + 0.5) / self.motion.shape[::-1]).clip(0, 1))


class FrameHistory:
    """Keeps the snapshots of one unbroken view of one scene, oldest first."""

    def __init__(self) -> None:
        self.snapshots: list[Snapshot] = []
        self.began = math.inf  # the time of its first snapshot ever
        self._stabiliser: Stabiliser | None = None

    def continues(self, view: View) -> bool:
        """Whether a view can be compared with the snapshots: no jump in time, and no other lens."""
        if not self.snapshots:
            return True
        last = self.snapshots[-1]
        is_in_place = _shift(last.to_aligned, last.small) <= MAX_SHIFT_PX
        return is_in_place and view.camera == last.camera and 0 <= view.t - last.t <= MAX_GAP_S

    def add(self, view: View, poses: Poses) -> bool:
        """Takes a snapshot of a view with colour, unless one was just taken. Says if it did."""
        if self.snapshots and view.t - self.snapshots[-1].t < MIN_INTERVAL_S:
            return False
        height, width, _ = view.image.shape
        scale = math.sqrt(SMALL_AREA_PX / (width * height))
        size = round(width * scale), round(height * scale)
        detail = _resized(view.image, (size[0] * DETAIL, size[1] * DETAIL))
        small = _resized(detail, size)
        self._stabiliser = self._stabiliser or Stabiliser(view.t, _grey(small))
        to_aligned = self._stabiliser.fit(view.t, _grey(small))
        small, depth = _aligned(small, view, to_aligned)
        from_camera = to_aligned * (size[0] / width, size[1] / height, 1)
        grips, bodies = grips_of(view.t, poses, from_camera)
        mounting = view.mounting if poses.misplaced is None else None
        moved, exposure = self._motion(view.t, small)
        self._thin(view.t)
        self.began = min(self.began, view.t)
        self.snapshots.append(
            Snapshot(
                view.t, small, detail, depth, to_aligned, grips, bodies, moved, exposure,
                view.camera, mounting,
            )
        )  # fmt: skip
        return True

    def before(self, t: float) -> int:
        """Returns the index of the last snapshot up to `t`, or else of the first."""
        return max(sum(one.t <= t + 1e-6 for one in self.snapshots) - 1, 0)

    def _motion(self, t: float, small: Image) -> tuple[Difference, float]:
        if not self.snapshots:
            return np.zeros(small.shape[:2], np.float32), 0.0
        earlier = self.snapshots[self.before(t - MOTION_S)]
        gain = exposure_gain(small, earlier.small)
        moved = motion(small, earlier.small, gain)
        if len(self.snapshots) == 1:
            earlier.motion = moved
        return moved, earlier.log_exposure + math.log(gain.mean())

    def _thin(self, t: float) -> None:
        kept: list[Snapshot] = []
        for one in self.snapshots:
            is_spaced = not kept or one.t - kept[-1].t >= SPARSE_INTERVAL_S - 1e-6
            if t - one.t <= DENSE_S or (t - one.t <= KEPT_S and is_spaced):
                kept.append(one)
        self.snapshots = kept


def _aligned(small: Image, view: View, affine: Array) -> tuple[Image, NDArray[np.float32] | None]:
    """Returns the small image, a little smoothed, and the view's depth at the same pixels."""
    size, is_shifted = small.shape[1::-1], _shift(affine, small) >= MIN_SHIFT_PX
    warped = (
        cv2.warpAffine(small, affine, size, borderMode=cv2.BORDER_REPLICATE)
        if is_shifted
        else small
    )
    colour = np.asarray(cv2.GaussianBlur(warped, (3, 3), 0.6), np.uint8)
    if not view.has_depth:
        return colour, None
    depth = cv2.resize(view.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return colour, np.asarray(
        cv2.warpAffine(depth, affine, size, flags=cv2.INTER_NEAREST), np.float32
    )


def _grey(image: Image) -> Grey:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)


def _resized(image: Image, size: tuple[int, int]) -> Image:
    """Shrinking by area is quick only for whole factors, and needed only for large ones."""
    method = cv2.INTER_AREA if image.shape[1] >= 2 * size[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size, interpolation=method), np.uint8)


def _shift(affine: Array, image: Image) -> float:
    """Returns the pixels by which an affine map moves the image's corners, at most."""
    corners = np.array([(0, 0, 1), (image.shape[1], image.shape[0], 1)])
    return float(abs(corners @ affine.T - corners[:, :2]).max())
