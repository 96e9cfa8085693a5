"""Renders the tutorial's video of a simulated worker: `python -m research.tutorial_video OUT`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from calibration.camera import Intrinsics, Mounting
from engines.simulation import render
from engines.simulation.assembler import Assembler
from engines.simulation.furniture import block
from engines.simulation.solids import Solids

CAMERA, MOUNTING = Intrinsics(640, 360, 1, 1, 319.5, 179.5).with_fov(75), Mounting(1.6, 12)
RATE, SECONDS = 10, 44.5
DISTANCE_M = 2.7  # from the camera to the worker


def scenery() -> Solids:
    """A bench with a carton at each end, and a shelf of parts on a post."""
    y = DISTANCE_M
    things = [
        block(0, y - 0.42, 0.85, 0.87, 0.2, 0.12),
        *(block(x, y - 0.35, 0.85, 0.97, 0.13, 0.13) for x in (-0.64, 0.64)),
        block(0.95, y, 0, 1.72, 0.025, 0.025),
        block(0.78, y - 0.05, 1.69, 1.72, 0.2, 0.15),
        block(0.74, y - 0.05, 1.72, 1.86, 0.12, 0.1),
    ]
    bench = render.table(0, y - 0.5, 0.85, closed=False)
    return np.concatenate([render.room(clutter=0, back=5), bench, things])


def pictures() -> Iterator[Image.Image]:
    joints, _ = Assembler(seed=0).perform(np.arange(0, SECONDS, 1 / RATE))
    room = scenery()
    for xyz in joints + np.float32([0, DISTANCE_M, 0]):
        picture = Image.fromarray(render.render([xyz], room, CAMERA, MOUNTING).colour)
        ImageDraw.Draw(picture).text((10, 8), "Simulated worker", "black", font_size=16)
        yield picture


def write(path: Path) -> None:
    with av.open(str(path), "w", options={"movflags": "faststart"}) as video:
        stream = video.add_stream("libx264", RATE, {"crf": "25", "preset": "veryslow"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = CAMERA.width, CAMERA.height, "yuv420p"
        for picture in pictures():
            video.mux(stream.encode(av.VideoFrame.from_image(picture)))
        video.mux(stream.encode())


if __name__ == "__main__":
    write(Path(sys.argv[1]))
