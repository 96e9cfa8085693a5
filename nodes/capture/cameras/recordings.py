"""The source for a recording of images that a command's argument, or a `file` source, names."""

from pathlib import Path

from nodes.capture.cameras import holds_depth
from nodes.capture.cameras.realsense import RealSenseSource
from nodes.capture.cameras.source import CameraSource
from nodes.capture.cameras.video.source import VideoSource
from nodes.files.hints import Hints

HINTS = {"rate", "finder", "calibration", "ddskel", "tilt", "rotate", "lost_after"}


def filmed(name: str, path: Path, hints: Hints, speed: float | None) -> CameraSource:
    driver = RealSenseSource if holds_depth(path) else VideoSource
    return driver(name=name, path=path, speed=speed, **hints.model_dump(include=HINTS))
