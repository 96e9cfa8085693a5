"""What a user may say about a source's joints, and the choice of axes that follows from it."""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from calibration.axes import (
    ADULT_HEIGHT_M,
    ADULT_SIZES,
    METRES,
    Axes,
    Handedness,
    Survey,
    Units,
    Up,
)
from calibration.camera import Mounting
from calibration.keypoints import Dimensions, count_dimensions
from calibration.kinematics import Array
from calibration.layouts import Layout, built_in
from engines.errors import InputError
from engines.keypoints.picture import KeypointPicture
from nodes.files.camera_calibration import read_mounting
from nodes.files.layouts import load_layout
from nodes.settings import ConfigPath, Settings

log = logging.getLogger(__name__)

MAX_TIME = 1e11  # seconds: far past Unix time, and short of that in milliseconds

UNCLEAR_UP = (
    "the body does not show which axis is up (it is tilted, lying or bent over throughout); "
    "say which with `up` (--up x, y or z, with a minus if the axis points down), "
    "or give a steep sensor's `tilt` (--tilt)"
)

NEVER_UPRIGHT = (
    "nobody stands upright in these keypoints. For a camera on its side or upside down, give "
    "`rotate` (--rotate 90, 180 or 270); if Y points up, `up` (--up y); if Y comes before X, swap "
    "them; and if people do lie throughout, --rotate 0"
)
NEEDS_SIZE = "`tilt` and `calibration` are not used, as 2D keypoints need `image_size` for them"

_UNIT_WORDS: dict[Units, tuple[str, ...]] = {
    "m": ("meter", "metre"),
    "cm": ("centimeter", "centimetre"),
    "mm": ("millimeter", "millimetre"),
    "in": ("inch", "inche"),
    "ft": ("foot", "feet"),
}


def units_called(word: str) -> Units | None:
    word = word.strip().casefold().removesuffix("s")
    return next((units for units, words in _UNIT_WORDS.items() if word in (units, *words)), None)


def _normalised(word: Any) -> Any:
    if not isinstance(word, str):
        return word
    return units_called(word) or word.strip().casefold().removeprefix("+")


def _whole_number(word: Any) -> Any:
    """A flag's text as an integer, since a Literal takes none."""
    return int(word) if isinstance(word, str) and re.fullmatch(r"-?[0-9]{1,9}", word) else word


def _quarter_turns(degrees: Any) -> Any:
    degrees = _whole_number(degrees)
    return degrees + 360 if degrees in (-90, -180, -270) else degrees


def _sides(size: Any) -> Any:
    if isinstance(size, str) and len(size := re.split(r"[x×,]", size.casefold())) != 2:
        raise ValueError("give the picture's width and height in pixels, as 1280x720")
    return size


# The degrees by which a camera's picture must be turned clockwise to stand upright.
Rotation = Annotated[Literal[0, 90, 180, 270], BeforeValidator(_quarter_turns)]
Side = Annotated[int, Field(ge=16, le=1 << 16)]  # of a picture, in pixels


def _beside_config(layout: str, info: ValidationInfo) -> str:
    if not info.context or layout.casefold() in built_in():
        return layout
    return str(info.context["folder"] / Path(layout).expanduser())


class BodyHints(Settings):
    """How to read a source's joints. Each key overrides what would be found from the data."""

    up: Annotated[Up, BeforeValidator(_normalised)] | None = None
    units: Annotated[Units, BeforeValidator(_normalised)] | None = None
    handedness: Annotated[Handedness, BeforeValidator(_normalised)] | None = None
    layout: Annotated[str, AfterValidator(_beside_config)] | None = None  # a name or a YAML file
    tilt: float | None = Field(default=None, ge=-90, le=110)  # degrees below the horizon
    calibration: ConfigPath | None = None

    @field_validator("calibration")
    @classmethod
    def _excludes_tilt(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        if path and info.data.get("tilt") is not None:
            raise ValueError("a calibration holds a tilt of its own, so give one or the other")
        return path

    def check_files(self) -> None:
        self.chosen_layout()
        self.chosen_mounting()

    def chosen_mounting(self) -> Mounting | None:
        if self.calibration:
            return read_mounting(self.calibration)
        return None if self.tilt is None else Mounting(tilt=self.tilt, tilt_given=True)

    def chosen_layout(self) -> Layout | None:
        return load_layout(self.layout) if self.layout else None

    def choose_axes(self, survey: Survey, place: str, stated: Units | None = None) -> Axes:
        """Logs the axes and where each part came from. `stated` is the unit that the data names."""
        warnings = []

        def origin(given: str | None) -> str:
            return "as given" if given else "from the body"

        up = self.up or survey.up or "z"

        if stated and not self.units and survey.fits(stated):
            metres, unit = METRES[stated], f"units {stated} (as stated)"
        elif units := self.units or survey.units:
            metres, unit = METRES[units], f"units {units} ({origin(self.units)})"
            size, height = survey.size * metres, survey.size * metres * ADULT_HEIGHT_M
            if survey.rows and not ADULT_SIZES[0] <= size <= ADULT_SIZES[1]:
                warnings.append(f"in {units}, the people are about {height:.1f} m tall")
        else:
            metres, unit = 1 / survey.size, f"a unit of {1 / survey.size:.3g} m (from the body)"
            warnings.append("no usual unit fits the body, so it is scaled to an adult's size")
        if stated and not self.units and not survey.fits(stated):
            warnings = [f"the stated unit, {stated}, does not fit the body"]

        if handedness := self.handedness or survey.handedness:
            hand = f"{handedness}-handed ({origin(self.handedness)})"
        else:
            hand = "right-handed (assumed; `handedness` settles it)"

        log.info("%s: %s up (%s), %s, %s", place, up.upper(), origin(self.up), unit, hand)
        for doubt in warnings:
            log.warning("%s: %s; `units` (--units) settles it", place, doubt)
        return Axes(up, metres, handedness or "right")


class KeypointHints(BodyHints):
    """How to read a source that may give 2D keypoints in place of joints."""

    dimensions: Annotated[Dimensions, BeforeValidator(_whole_number)] | None = None
    image_size: Annotated[tuple[Side, Side], BeforeValidator(_sides)] | None = None
    rotate: Rotation | None = None

    def choose_dimensions(self, bodies: Array, place: str) -> Dimensions:
        """Whether these rows of standard joints, with three values each, are in 2D or 3D."""
        if found := self.dimensions or count_dimensions(bodies):
            return found
        if self.units:
            return 3
        raise InputError(
            f"{place}: all values lie between 0 and 1, so they may be 2D keypoints with a "
            "confidence, or 3D joints; say which with `dimensions` (--dimensions 2 or 3)"
        )

    def picture(self, stated: tuple[int, int] | None = None) -> KeypointPicture:
        """The picture of 2D keypoints in pixels. `stated` is the size that the data gives."""
        size, mounting = self.image_size or stated, self.chosen_mounting()
        return KeypointPicture(size, False, self.up == "y", self.rotate or 0, mounting)


class Hints(KeypointHints):
    """How to read a file, which may also lack a rate or hold images."""

    rate: float | None = Field(default=None, ge=0.01, le=100_000)  # frames a second
    # For a recording of images
    finder: Literal["blazepose", "ddskel"] | None = None
    ddskel: ConfigPath | None = None


def log_picture(picture: KeypointPicture, place: str, origin: str = "") -> None:
    """Logs how keypoints are read. `origin` says where the picture's size came from."""
    if picture.mounting and not picture.size:
        log.warning("%s: %s", place, NEEDS_SIZE)
    log.info("%s: %s%s; depth is estimated", place, picture.describe(), origin)


def to_room(axes: Axes, mounting: Mounting | None) -> Callable[[Array], NDArray[np.float32]]:
    """A function that converts a source's points to metres with Z up, levelled by `mounting`."""
    if not mounting:
        matrix = axes.matrix
        return lambda points: (points @ matrix).astype(np.float32)
    matrix, lift = axes.levelled(mounting), np.array([0, 0, mounting.height])
    return lambda points: (points @ matrix + lift).astype(np.float32)
