"""The source `realsense`: a RealSense camera, a recording of one, or an RGB-D folder."""

from __future__ import annotations

import logging
from collections.abc import Generator
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pydantic import model_validator

from engines.extras import extra
from nodes.capture.cameras import why_no_camera
from nodes.capture.cameras.source import CameraSource
from nodes.capture.cameras.video.images import ImageFolder
from nodes.source import Reading

log = logging.getLogger(__name__)

USUAL_RATE = 15  # the slowest of a D400's rates that is no slower than the bundled model


class RealSenseSource(CameraSource):
    """The driver for Intel's depth cameras."""

    kind: Literal["realsense"] = "realsense"
    serial: str | None = None  # needed only where several cameras are plugged in

    @model_validator(mode="after")
    def _is_a_camera_or_a_recording(self) -> RealSenseSource:
        if self.path and self.serial:
            raise ValueError("'serial' names a camera and 'path' a recording: keep one")
        return self

    @property
    def read_timeout_s(self) -> float:
        return super().read_timeout_s or 3.0  # opening a camera again takes the SDK a while

    def check(self) -> None:
        with extra("realsense"):
            if self.path is None and not find_spec("pyrealsense2"):
                raise ImportError("No module named 'pyrealsense2'")
        if self.path is None and (why := why_no_camera(self.serial)):
            log.warning("%s: %s. Waiting for it", self.name, why)
        super().check()

    def _find_rotation(self, path: Path) -> int:
        """Looks only at an RGB-D folder's colour, since the SDK cannot be used before a fork."""
        from nodes.capture.cameras.video.rotation import rotation_of

        if not path.is_dir() or self.choice.name != "blazepose":
            return 0
        return rotation_of(lambda: nullcontext(ImageFolder(path, None)), self.blazepose_files)

    def live(self, colour: bool) -> Generator[Reading, None, None]:
        with extra("realsense"):
            from nodes.capture.cameras.realsense_sdk import watch
        return watch(self.serial, self.rate or USUAL_RATE, colour)
