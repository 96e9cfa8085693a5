"""The file in which `edge calibrate` keeps a camera's mounting."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from calibration.camera import FOV_RANGE, Mounting
from engines.errors import InputError
from engines.settings import describe_faults

SUFFIX = ".calibration.json"


class MountingFile(BaseModel):
    """The stored form of a Mounting, with its limits."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format: Literal[1, 2] = 1  # 2 adds `fov`; a file with none is still written as 1
    height: float = Field(gt=0, le=20)  # metres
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
            "above the floor and tilt in degrees below the horizon, or run 'edge calibrate'"
        ) from error
    return Mounting(stated.height, stated.tilt, stated.roll, stated.fov or 0.0)


def read_mounting(path: Path) -> Mounting:
    try:
        return checked(json.loads(path.read_bytes()), str(path))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is no calibration ({error}): run 'edge calibrate'") from error


def as_stored(mounting: Mounting) -> str:
    names = ["height", "tilt", "roll", *(["fov"] if mounting.fov else [])]
    values = {name: round(getattr(mounting, name), 3) + 0.0 for name in names}
    checked(values, "the calibration")
    return MountingFile(format=2 if mounting.fov else 1, **values).model_dump_json(
        exclude_none=True
    )
