"""The source `video`: a file, a folder of images, an RTSP or HTTP stream, or a webcam."""

from __future__ import annotations

import logging
import time
from collections.abc import Generator
from contextlib import AbstractContextManager, closing, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, SecretStr, field_validator, model_validator

from engines.errors import InputError
from engines.pose.finders import FinderChoice
from engines.pose.frame import Frame
from nodes.capture.cameras.source import CameraSource
from nodes.capture.cameras.video.images import ImageFolder
from nodes.capture.cameras.video.inputs import Address, Device, check_url
from nodes.capture.cameras.video.pictures import (
    MAX_SIDE_PX,
    SCALED_SIDE_PX,
    DecoderName,
    FrameSampler,
    NextWanted,
)
from nodes.settings import ConfigPath
from nodes.source import Reading

if TYPE_CHECKING:
    from nodes.capture.cameras.video.file import VideoFile

log = logging.getLogger(__name__)

STILL_TIMEOUT_S = 15.0


class VideoSource(CameraSource):
    """The driver for any camera that gives colour alone."""

    kind: Literal["video"] = "video"
    url: SecretStr | None = None
    device: ConfigPath | None = None
    username: str | None = None
    password_file: ConfigPath | None = None
    ca: ConfigPath | None = None
    insecure: bool = False
    timeout: float = Field(default=3, ge=0.5, le=60)  # seconds, after which it is opened again
    frozen_after: float = Field(default=5, ge=1)  # seconds
    decoder: DecoderName = "auto"
    # Frames a second in which people are looked for. A pipeline sets its model's rate.
    sample_rate: float | None = Field(default=None, ge=1, le=1000)

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            check_url(url.get_secret_value())
        return url

    @model_validator(mode="after")
    def _has_one_input(self) -> VideoSource:
        if [self.url, self.device, self.path].count(None) != 2:
            raise ValueError("give one of 'url', 'device' and 'path'")
        if not self.url and (self.username or self.password_file or self.ca or self.insecure):
            raise ValueError("'username', 'password_file', 'ca' and 'insecure' go with a 'url'")
        if self.url and self.rate:
            raise ValueError("a stream has its own 'rate'; 'sample_rate' takes fewer of its frames")
        if self.publish:
            raise ValueError("'publish' shows depth, and a video has none: remove it")
        return self

    @property
    def read_timeout_s(self) -> float:
        return super().read_timeout_s or 3.0  # FFmpeg is loaded, and a large key frame is slow

    @cached_property
    def choice(self) -> FinderChoice:
        if self.finder == "ddskel":
            raise InputError(f"{self.name}: a video has no depth for 'ddskel': use 'blazepose'")
        return self._choice_of("blazepose")

    def _find_rotation(self, path: Path) -> int:
        from nodes.capture.cameras.video.rotation import rotation_of

        return rotation_of(partial(self._opened, path), self.blazepose_files)

    def for_model(self, rate: float) -> VideoSource:
        return self.model_copy(update={"sample_rate": self.sample_rate or rate})

    def warn_uncalibrated(self, why: str) -> None:
        level = logging.WARNING if why else logging.INFO
        log.log(level, "%s: not calibrated%s, so `position` is rough", self.name, why)

    def check(self) -> None:
        if self.path:
            with self._opened(self.path) as video:
                next(video.frames(FrameSampler(None)))
                for note in video.notes:
                    log.warning("%s: %s", self.path, note)
        elif self.url:
            self._address(self.url).check()
        elif self.device and not self.device.exists():
            log.warning("%s: there is no %s. Waiting for it", self.name, self.device)
        super().check()

    def expected_frames(self) -> int | None:
        if not self.path:
            return None
        with self._opened(self.path) as video:
            return sum(map(FrameSampler(self.sample_rate).picks, video.times().tolist())) or None

    def recorded(
        self,
        path: Path,
        colour: bool = True,
        longest: int = SCALED_SIDE_PX,
        wanted: NextWanted | None = None,
    ) -> Generator[Frame, None, None]:
        """The recording's frames, upright. Those that are not `wanted` may be skipped."""
        with self._opened(path, self.decoder) as video:
            frames = video.frames(FrameSampler(self.sample_rate), longest, wanted)
            yield from map(self.upright, frames)

    def live(
        self, colour: bool = True, longest: int = SCALED_SIDE_PX
    ) -> Generator[Reading, None, None]:
        from nodes.capture.cameras.video.live import LiveVideo

        source = self._address(self.url) if self.url else Device(self.device or Path(), self.rate)
        sampler = FrameSampler(self.sample_rate)
        video = LiveVideo(source, sampler, self.timeout, self.frozen_after, longest, self.decoder)
        return video.readings()

    def still(self) -> NDArray[np.uint8]:
        """Its first whole picture, upright and at its full size."""
        whole = partial(self.recorded, self.path) if self.path else self.live
        why, deadline = "it sends no picture", time.monotonic() + STILL_TIMEOUT_S
        with closing(whole(longest=MAX_SIDE_PX)) as readings:
            for reading in readings if self.path else map(self.upright, readings):
                if isinstance(reading, Frame) and reading.colour is not None:
                    return reading.colour
                why = getattr(reading, "why", "") or why
                if time.monotonic() > deadline:
                    break
        raise InputError(f"{self.name}: {why}")

    def _address(self, url: SecretStr) -> Address:
        secrets = self.username, self.password_file
        return Address(url.get_secret_value(), *secrets, self.ca, self.insecure)

    def _opened(
        self, path: Path, decoder: DecoderName = "cpu"
    ) -> AbstractContextManager[ImageFolder | VideoFile]:
        """Checks use the CPU, since they come before the nodes are forked."""
        if path.is_dir():
            return nullcontext(ImageFolder(path, self.rate))
        from nodes.capture.cameras.video.file import open_video

        return open_video(path, self.rate, decoder)
