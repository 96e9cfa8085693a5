"""Sources whose `t` is the monotonic time at which each frame is due, so that a stall counts."""

import math
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import count
from typing import Any, ClassVar, Literal

import numpy as np

from calibration.camera import Intrinsics, Mounting
from calibration.poses import Poses
from edge.commands.setup.init import READY
from edge.config import load_config
from engines.pose.frame import ColourLens, Frame
from engines.simulation.packer import Packer
from engines.simulation.worker import Worker
from engines.work.settings import Work
from nodes.capture.cameras.source import CameraSource
from nodes.source import Origin, Reading, Source

LOOP_S = 30  # of work, made before the clock starts and then repeated
CAMERA = Intrinsics(640, 480, 460.0, 460.0, 319.5, 239.5)
MOUNTING = Mounting(1.5, 10)


def ticks(rate: float) -> Iterator[tuple[int, float]]:
    """Yields each frame's number and due time, when it is due."""
    for frame in count(math.ceil(time.monotonic() * rate)):
        due = frame / rate
        time.sleep(max(due - time.monotonic(), 0))
        yield frame, due


def packing_site() -> dict[str, Any]:
    """The config's keys for the simulated packer's bins, procedure, rules and ergonomics."""
    ready = load_config(READY / "warehouse.yaml")
    return {key: getattr(ready, key) for key in Work.model_fields}


class Crowd(Source):
    """Simulated people in any number, as a load."""

    kind: Literal["crowd"] = "crowd"
    people: int
    rate: float
    packing: bool = False
    origin: ClassVar[Origin] = "simulated"

    def stream(self) -> Iterator[Reading]:
        work = (Packer if self.packing else Worker)(0).perform(np.arange(0, LOOP_S, 1 / self.rate))[
            0
        ]
        names = tuple(map(str, range(self.people)))
        ahead = np.arange(self.people) * 7  # frames by which each person leads the first
        clock = ticks(self.rate)
        frame, _ = next(clock)
        while True:  # a sensor's own work is over before its frame is due
            due = np.full(self.people, (frame + 1) / self.rate)
            poses = Poses(due, names, work[(frame + ahead) % len(work)])
            frame, _ = next(clock)
            yield poses


class RenderedCamera(CameraSource):
    """A rendered worker, as a camera's depth and colour that are yet to be aligned."""

    kind: Literal["rendered"] = "rendered"
    rate: float = 15
    origin: ClassVar[Origin] = "simulated"
    mounting: ClassVar[Mounting] = MOUNTING

    def check(self) -> None:
        self.choice.graphs()

    def live(self, colour: bool) -> Generator[Reading, None, None]:
        frames = rendered(12, self.rate, colour)
        frames += frames[-2:0:-1]
        for number, due in ticks(self.rate):
            yield replace(frames[number % len(frames)], t=due)


def rendered(frames: int, rate: float, colour: bool) -> list[Frame]:
    """Renders a depth camera's frames of a simulated worker."""
    from engines.simulation import render
    from engines.simulation.sensor import DepthNoise

    work = Worker(0).perform(1 + np.arange(frames) / rate)[0]
    work[..., :2] += (0, 2.8) - work[0, 0, :2]
    room, random = render.room(back=6, clutter=4), np.random.default_rng(0)
    lens = ColourLens(CAMERA, np.eye(3, 4, dtype=np.float32), np.zeros(5, np.float32))
    lens.from_depth[0, 3] = 0.015  # as in a D435
    pictures = (render.render([joints], room, CAMERA, MOUNTING) for joints in work)
    made = []
    for picture in pictures:
        depth = np.rint(DepthNoise().read(picture.depth, random) * 1000).astype(np.uint16)
        frame = Frame(0.0, CAMERA, depth, 0.001)
        made.append(replace(frame, colour=picture.colour, lens=lens) if colour else frame)
    return made
