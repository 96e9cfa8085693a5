"""A stand-in for an IP camera: H.264 of a rendered worker, decoded at a camera's pace."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import ClassVar

import av
import numpy as np

from calibration.camera import Intrinsics, Mounting
from edge.bench.load import ticks
from engines.pose.frame import Frame
from engines.simulation import render
from engines.simulation.worker import Worker
from nodes.capture.cameras.video.source import VideoSource
from nodes.source import Origin, Reading

CAMERA = Intrinsics(1280, 720, 1, 1, 639.5, 359.5).with_fov(70)
MOUNTING = Mounting(2.0, 18)
RATE, BIT_RATE = 30, 3_000_000
CLIP_S = 1.5  # of work, which then plays backwards


class LoopedVideo(VideoSource):
    """A file without end. Every frame is decoded, as a stream's must be, and none waits."""

    origin: ClassVar[Origin] = "simulated"

    def expected_frames(self) -> None:
        return None

    def stream(self) -> Generator[Reading, None, None]:
        for frame, (_, due) in zip(self.looped(), ticks(self.sample_rate or RATE), strict=False):
            yield replace(frame, t=due)

    def looped(self) -> Iterator[Frame]:
        assert self.path
        return chain.from_iterable(self.recorded(self.path) for _ in count())


def write_clip(path: Path) -> Path:
    """Writes the video, with a sensor's noise, since a clean picture costs little to decode."""
    work = Worker(0).perform(1 + np.arange(0, CLIP_S, 1 / RATE))[0]
    work[..., :2] += (0, 3.5) - work[0, 0, :2]
    room = render.room(back=7, clutter=4, clear=work[:, 0, :2])
    pictures = [render.render([joints], room, CAMERA, MOUNTING).colour for joints in work]
    noise = np.random.default_rng(0).integers(8, size=(7, *pictures[0].shape), dtype=np.uint8)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "veryfast"})
        codec = stream.codec_context
        codec.width, codec.height, codec.bit_rate = CAMERA.width, CAMERA.height, BIT_RATE
        for index, picture in enumerate(pictures + pictures[::-1]):
            noisy = picture.clip(max=247) + noise[index % len(noise)]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "rgb24")))
        container.mux(stream.encode())
    return path
