"""Frames of a camera: rendered, or real."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calibration.camera import Intrinsics, Mounting
from engines.pose.frame import Frame
from engines.simulation import render
from engines.simulation.sensor import DepthNoise
from engines.simulation.worker import Worker

CAMERA = Intrinsics(320, 240, 230, 230, 159.5, 119.5)
ON_A_WALL = Mounting(2.2, 22)


def standing(x: float = 0.0, y: float = 3.0) -> NDArray:
    joints = Worker(0).perform(np.zeros(1))[0][0].astype(float)
    return joints + np.append((x, y) - joints[0, :2], 0)


def film(
    people: Sequence[NDArray] = (),
    scenery: Any = None,
    mounting: Mounting = ON_A_WALL,
    t: float = 0.0,
    colour: bool = True,
    camera: Intrinsics = CAMERA,
) -> Frame:
    scenery = render.room(clutter=4, back=6) if scenery is None else scenery
    picture = render.render(people, scenery, camera, mounting)
    depth = DepthNoise().read(picture.depth, np.random.default_rng(round(t * 1000)))
    millimetres = np.rint(depth * 1000).astype(np.uint16)
    return Frame(t, camera, millimetres, 0.001, picture.colour if colour else None)


def photograph(data: Path, name: str) -> Frame:
    depth, colour = (
        Image.open(data / "rgbd" / f"{name}-{kind}.png") for kind in ("depth", "color")
    )
    camera = Intrinsics(640, 480, 525, 525, 319.5, 239.5)
    return Frame(0.0, camera, np.array(depth), 1 / 5000, np.array(colour.convert("RGB")))


def write_folder(folder: Path, frames: Iterable[Frame], rate: float = 10) -> Path:
    for index, frame in enumerate(frames):
        for name, pixels in (("depth", frame.depth), ("color", frame.colour)):
            if pixels is not None:
                (folder / name).mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(folder / name / f"{index}.png", compress_level=1)
    optics = {key: getattr(frame.camera, key) for key in ("fx", "fy", "cx", "cy")}
    stated = optics | {"depth_scale": frame.depth_scale, "rate": rate}
    (folder / "camera.json").write_text(json.dumps(stated))
    return folder
