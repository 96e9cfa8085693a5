"""A source of images: what every camera has in common, whatever its driver."""

from __future__ import annotations

import logging
from abc import abstractmethod
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar, cast

from pydantic import Field, model_validator

from calibration.camera import Mounting
from engines.errors import InputError
from engines.pose.finders import MAX_ROLL, TILT_RANGES, FinderChoice, FinderName
from engines.pose.frame import Frame
from engines.pose.rotation.bodies import MAX_TILT
from engines.pose.rotation.frames import rotated
from nodes.capture.cameras import has_colour, read_frames
from nodes.files.camera_calibration import beside, read_mounting
from nodes.files.hints import Rotation
from nodes.settings import ConfigPath
from nodes.source import Origin, Reading, Source, paced

log = logging.getLogger(__name__)

Read = TypeVar("Read", bound=Reading)


class CameraSource(Source):
    """A camera or a recording of one. A driver's subclass adds its own keys, and `live`."""

    rate: float | None = Field(default=None, ge=0.01, le=1000)  # frames a second
    path: ConfigPath | None = None  # a recording, in place of a camera
    speed: float | None = Field(default=1.0, gt=0)  # None is as fast as the pipeline goes
    calibration: ConfigPath | None = None
    tilt: float | None = Field(default=None, ge=-90, le=110)  # degrees below the horizon
    rotate: Rotation | None = None  # None is found from the people in a recording
    finder: FinderName | None = None
    ddskel: ConfigPath | None = None
    blazepose_files: ConfigPath | None = None
    hands: bool = True  # whether hands and items are looked for, where there is colour
    publish: tuple[Literal["axis", "depth"], ...] = ()  # images that get a topic

    @model_validator(mode="after")
    def _has_one_tilt(self) -> CameraSource:
        if self.calibration and self.tilt is not None:
            raise ValueError("a 'calibration' holds a tilt of its own, so remove 'tilt'")
        return self

    def for_model(self, rate: float) -> CameraSource:
        return self

    @property
    def origin(self) -> Origin:
        return "replay" if self.path else "live"

    @property
    def camera(self) -> CameraSource:
        return self

    @cached_property
    def choice(self) -> FinderChoice:
        colour = self.path is None or has_colour(self.path, self.finder != "ddskel")
        if self.finder == "blazepose" and not colour:
            raise InputError(f"{self.path} has no colour for 'blazepose': use the finder 'ddskel'")
        name = self.finder or ("blazepose" if colour else "ddskel")
        # What a camera sends, here or on another host, is known only from its frames.
        unknown = self.path is None and self.finder is None
        return replace(self._choice_of(name), fall_back_to_depth=unknown)

    def _choice_of(self, finder: FinderName) -> FinderChoice:
        files = self.ddskel, self.blazepose_files
        return FinderChoice(finder, *files, hands=self.hands, is_upright=self.rotate == 0)

    @cached_property
    def rotation(self) -> int:
        """The degrees clockwise by which its pictures are turned."""
        if self.rotate is not None or not self.path or (self.tilt or 0) >= MAX_TILT:
            return self.rotate or 0
        return self._find_rotation(self.path)

    def _find_rotation(self, path: Path) -> int:
        """The rotation that a recording's people show. A driver that can look for it does."""
        return 0

    @cached_property
    def mounting(self) -> Mounting:
        """A given `tilt` takes the place of that in a calibration beside the recording."""
        path = self.calibration or (self.path and beside(self.path))
        # A camera's config names its calibration before there is one.
        if path and (path.exists() or (self.path and self.calibration)):
            found = read_mounting(path)
        else:
            found = Mounting()
            self.warn_uncalibrated(f" ({self.calibration} is missing)" if self.calibration else "")
        return found if self.tilt is None else replace(found, tilt=self.tilt, tilt_given=True)

    def files(self) -> Sequence[Path]:
        return [self.path] if self.path else []

    def warn_uncalibrated(self, why: str) -> None:
        level = ", so the camera is taken as level, and" if self.tilt is None else ", so"
        risk = "; if it is tilted, actions will be wrong" if self.tilt is None else ""
        log.warning(
            "%s: not calibrated%s%s heights are from the camera%s: run 'edge calibrate'",
            *(self.name, why, level, risk),
        )

    def check(self) -> None:
        finder, mounting = self.choice.name, self.mounting
        log.info("%s: finding joints with %s", self.name, finder)
        if self.rotate is None and self.rotation:
            log.warning(
                "%s: its people are seen %s, so the picture is turned by %d° clockwise; `rotate` "
                "(--rotate) gives another angle, and 0 leaves it",
                *(
                    self.name,
                    "head down" if self.rotation == 180 else "on their side",
                    self.rotation,
                ),
            )
        least, most = TILT_RANGES[finder]
        if not least <= round(mounting.tilt) <= most or abs(mounting.roll) > MAX_ROLL:
            log.warning(
                "%s: the camera has a tilt of %.0f° and a roll of %.0f°, but %s supports tilts "
                "from %d° to %d° and rolls up to %d°: move the camera, or try the other finder",
                *(self.name, mounting.tilt, mounting.roll, finder, least, most, MAX_ROLL),
            )

    def stream(self) -> Generator[Reading, None, None]:
        colour = self.choice.name == "blazepose"  # depth alone sees wider, and spares the cable
        if self.path is None:
            with closing(self.live(colour)) as readings:
                yield from map(self.upright, readings)
            return
        with closing(self.recorded(self.path, colour)) as frames:
            yield from frames if self.speed is None else paced(frames, self.speed)

    def recorded(self, path: Path, colour: bool) -> Generator[Frame, None, None]:
        """The recording's frames, upright."""
        with closing(read_frames(path, colour)) as read:
            for index, frame in enumerate(map(self.upright, read)):
                yield replace(frame, t=index / self.rate) if self.rate else frame

    def upright(self, reading: Read) -> Read:
        return (
            cast(Read, rotated(reading, self.rotation)) if isinstance(reading, Frame) else reading
        )

    @abstractmethod
    def live(self, colour: bool) -> Generator[Reading, None, None]:
        """The camera's frames as they come, without end, and with `colour` if it has that."""
