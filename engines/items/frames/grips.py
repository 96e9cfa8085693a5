"""Where the hands and bodies are in the detector's small, aligned images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.kinematics import Array
from calibration.poses import STANDARD, Hand, Poses
from calibration.skeleton import BONES, HEAD, NECK, TORSO_CORNERS
from engines.items.frames.difference import Mask
from engines.pose.opencv import cv2

FINGERTIPS = [4, 8, 12]  # of the thumb and the two fingers that hold most things
MIN_SIZE_PX = 4.0


class Grip(NamedTuple):
    """One hand in one image."""

    t: float
    hand: Hand
    person: str | None
    points: Array  # (21, 2) pixels
    place: Array  # (2,) the pixel between the fingertips
    size: float  # pixels across the box around its points

    def has_on_its_arm(self, pixel: Array) -> bool:
        """Whether a pixel lies behind the wrist, within 45° of the forearm and 3 hand sizes."""
        wrist = self.points[0]
        back, to_pixel = wrist - self.place, pixel - wrist
        distance = np.hypot(*to_pixel)
        return bool(back @ to_pixel > 0.7 * np.hypot(*back) * distance and distance < 3 * self.size)

    @property
    def position(self) -> Array:
        """(3,) metres, between the fingertips; NaN if unknown."""
        return np.asarray(self.hand.xyz[FINGERTIPS].mean(axis=0), np.float64)


def grips_of(t: float, poses: Poses, from_camera: Array) -> tuple[list[Grip], Array]:
    """Returns a frame's hands, and its people's joints. `from_camera` is a (2, 3) affine map."""

    def mapped(pixels: NDArray[np.floating]) -> Array:
        return np.asarray(pixels @ from_camera[:, :2].T + from_camera[:, 2])

    grips = []
    for person, hands in zip(poses.person, poses.hands or (), strict=False):
        for hand in hands:
            points = mapped(hand.pixels)
            size = max(float(np.hypot(*np.ptp(points, axis=0))), MIN_SIZE_PX)
            owner = person if hand.has_person else None
            grips.append(Grip(t, hand, owner, points, points[FINGERTIPS].mean(axis=0), size))
    joints = np.empty((0, len(STANDARD), 2)) if poses.pixels is None else poses.pixels
    return grips, mapped(joints[:, : len(STANDARD)])


def hand_mask(grips: Sequence[Grip], shape: tuple[int, ...]) -> Mask:
    """Returns the pixels that the hands and their wrists cover."""
    mask = np.zeros(shape, np.uint8)
    for grip in grips:
        hull = cv2.convexHull(np.rint(grip.points).astype(np.int32))
        cv2.fillConvexPoly(mask, hull, 1)
        cv2.polylines(mask, [hull], True, 1, max(round(grip.size / 6), 1))
        wrist, knuckle = grip.points[[0, 9]]
        _line(mask, wrist, wrist + 1.5 * (wrist - knuckle), grip.size / 2.5)
    return mask.view(np.bool_)


def body_mask(bodies: Array, shape: tuple[int, ...]) -> Mask:
    """Returns the pixels that the people's heads, trunks and limbs cover, roughly."""
    mask = np.zeros(shape, np.uint8)
    for joints in bodies:
        bones = [joints[[*bone]] for bone in BONES if np.isfinite(joints[[*bone]]).all()]
        width = 0.3 * max((np.hypot(*(a - b)) for a, b in bones), default=0.0)
        for a, b in bones:
            _line(mask, a, b, width)
        if np.isfinite(head := joints[[HEAD, NECK]]).all():
            _line(mask, head[0], head[0], 1.8 * width)
        if np.isfinite(torso := joints[TORSO_CORNERS]).all():
            hull = cv2.convexHull(np.rint(torso).astype(np.int32))
            cv2.fillConvexPoly(mask, hull, 1)
            cv2.polylines(mask, [hull], True, 1, max(round(width), 1))
    return mask.view(np.bool_)


def _line(mask: NDArray[np.uint8], a: Array, b: Array, width: float) -> None:
    start, end = np.rint([a, b]).astype(int).tolist()
    cv2.line(mask, start, end, 1, max(round(width), 1))
