"""The file in which `edge calibrate` keeps a camera's mounting."""

import json
import logging
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from calibration.axes import METRES
from calibration.camera import FOV_RANGE, Mounting
from calibration.fitting.single_camera import units_of_height
from engines.errors import InputError
from engines.settings import describe_faults
from nodes.files.calibration_text import is_toml, read_text

log = logging.getLogger(__name__)

SUFFIX = ".calibration.json"
CURE = "run 'edge calibrate'"
MAX_HEIGHT_M = 20


class MountingFile(BaseModel):
    """The stored form of a Mounting, with its limits."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format: Literal[1, 2] = 1  # 2 adds `fov`; a file with none is still written as 1
    height: float = Field(gt=0, le=MAX_HEIGHT_M)
    tilt: float = Field(ge=-90, le=110)  # degrees
    roll: float = Field(default=0, ge=-45, le=45)
    fov: float | None = Field(default=None, ge=FOV_RANGE[0], le=FOV_RANGE[1])  # degrees


def beside(recording: Path) -> Path:
    """Where a recording's calibration is kept, unless another place is named."""
    path = recording.resolve() if recording.name in ("", "..") else recording
    return path.with_name((path.name if path.is_dir() else path.stem) + SUFFIX)


def checked(values: Any, place: str) -> Mounting:
    try:
        stated = MountingFile.model_validate(values)
    except ValidationError as error:
        raise InputError(
            f"{place}: {describe_faults(error)[0]}. Give height in metres "
            f"above the floor and tilt in degrees below the horizon, or {CURE}"
        ) from error
    return Mounting(stated.height, stated.tilt, stated.roll, stated.fov or 0.0)


def read_mounting(path: Path) -> Mounting:
    """Reads edge's own file, or another program's TOML that has one camera."""
    if is_toml(path):
        from nodes.files.camera_toml import read_toml_mounting  # SciPy is slow to load

        return read_toml_mounting(read_text(path, CURE), path)
    try:
        values = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is no calibration ({error}): {CURE}") from error
    return checked(_in_metres(values, path), str(path))


def _in_metres(values: Any, path: Path) -> Any:
    """Converts a height that cannot be metres, if it is a camera's in only one other unit."""
    height = values.get("height") if isinstance(values, dict) else None
    if not isinstance(height, int | float) or not MAX_HEIGHT_M < height < 1e6:
        return values
    units = units_of_height(height)
    if len(units) > 1:
        raise InputError(
            f"{path}: a height of {height:g} is not in metres, and may be in "
            f"{' or '.join(units)}: give it in metres"
        )
    if not units:
        return values
    log.info("%s: its height of %g is taken as %s", path, height, units[0])
    return values | {"height": height * METRES[units[0]]}


def as_stored(mounting: Mounting) -> str:
    names = ["height", "tilt", "roll", *(["fov"] if mounting.fov else [])]
    values = {name: round(getattr(mounting, name), 3) + 0.0 for name in names}
    checked(values, "the calibration")
    return MountingFile(format=2 if mounting.fov else 1, **values).model_dump_json(
        exclude_none=True
    )
