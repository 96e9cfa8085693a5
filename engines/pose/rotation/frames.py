"""Turns a frame's images, and their optics with them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics, quarter_turns
from engines.pose.frame import ColourLens, Frame

CLOCKWISE = quarter_turns(1)


def rotated(frame: Frame, degrees: int) -> Frame:
    """The frame of a camera in the same place whose picture is turned so far clockwise."""
    if not (turns := degrees // 90):
        return frame
    camera, lens = frame.camera, frame.lens
    for _ in range(turns):
        camera, lens = _turned_camera(camera), lens and _turned_lens(lens)
    depth, colour = (_turned_image(image, turns) for image in (frame.depth, frame.colour))
    return replace(frame, camera=camera, depth=depth, colour=colour, lens=lens)


def _turned_image(image: NDArray[Any] | None, turns: int) -> NDArray[Any] | None:
    from engines.pose.opencv import cv2  # slow to load, and several times as fast as NumPy here

    code = (cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE)[turns - 1]
    return None if image is None else cv2.rotate(image, code)


def _turned_camera(old: Intrinsics) -> Intrinsics:
    return Intrinsics(old.height, old.width, old.fy, old.fx, old.height - 1 - old.cy, old.cx)


def _turned_lens(old: ColourLens) -> ColourLens:
    moved = CLOCKWISE @ old.from_depth
    moved[:, :3] = moved[:, :3] @ CLOCKWISE.T
    k1, k2, p1, p2, k3 = old.distortion
    distortion = np.array([k1, k2, p2, -p1, k3], np.float32)
    return ColourLens(_turned_camera(old.camera), moved.astype(np.float32), distortion)
