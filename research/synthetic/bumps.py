"""Faults of a camera, laid over its frames."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy.spatial.transform import Rotation

from calibration.camera import Mounting
from engines.pose.frame import Frame
from engines.pose.health.monitor import CameraMonitor
from engines.pose.health.mount import Mount
from engines.pose.preprocessing import Preprocessor
from research.synthetic.filming import CAMERA

NOBODY = np.empty((0, 2, 2))
view_of = Preprocessor((320, 240), Mounting()).view


def turned(frame: Frame, pan: float = 0.0, tilt: float = 0.0, roll: float = 0.0) -> Frame:
    """The colour as the camera would see it after a turn by so many degrees."""
    camera = frame.camera
    lens = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    turn = Rotation.from_euler("yxz", [pan, tilt, roll], degrees=True).as_matrix()
    warp = lens @ turn @ np.linalg.inv(lens)
    image = Image.fromarray(frame.colour)
    image = image.transform(
        image.size, Image.PERSPECTIVE, (warp / warp[2, 2]).flat[:8], Image.BILINEAR
    )
    return replace(frame, colour=np.array(image))


def lit(frame: Frame, gain: ArrayLike, black: float = 0.0, noise: float = 2.0) -> Frame:
    """`gain` may differ from column to column."""
    grain = np.random.default_rng(round(1000 * frame.t)).standard_normal(
        frame.colour.shape[:2], "f4"
    )
    colour = frame.colour * np.float32(gain).reshape(-1, 1) + (black + noise * grain)[..., None]
    return replace(frame, colour=colour.clip(0, 255).astype(np.uint8))


def side_lit(frame: Frame) -> Frame:
    return lit(frame, np.linspace(0.3, 1.5, frame.camera.width))


def with_a_load(frame: Frame, share: float, across: float) -> Frame:
    """A patterned load, `share` of the picture wide, whose left edge is so far `across` it."""
    height, width, _ = frame.colour.shape
    pattern = np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8)
    image = Image.fromarray(frame.colour)
    load = Image.fromarray(pattern).resize((round(share * width), height), Image.NEAREST)
    image.paste(load, (round(across * width), 0))
    return replace(frame, colour=np.array(image))


def patterned_wall(seed: int = 0) -> Frame:
    """A frame of colour alone, with corners all over it."""
    tiles = np.random.default_rng(seed).integers(20, 236, (22, 29, 3), np.uint8)
    colour = np.array(Image.fromarray(tiles).resize((CAMERA.width, CAMERA.height), Image.NEAREST))
    return Frame(0.0, CAMERA, None, 0.001, colour)


class Camera:
    """Shows frames to a monitor, five a second, after the `first` for long enough to learn it."""

    def __init__(self, first: Frame | None, anchored: bool = True) -> None:
        self.monitor, self.t = CameraMonitor(Mount(anchored=anchored)), 0.0
        if first:
            assert not any(one.misplaced or one.is_blind for one in self.show(first, 1.6))

    def show(self, frame: Frame, seconds: float) -> list[Any]:
        view, conditions = view_of(frame), []
        for _ in range(round(5 * seconds)):
            self.t += 0.2
            conditions.append(self.monitor.check(replace(view, t=self.t), NOBODY))
        return conditions
