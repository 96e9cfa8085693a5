"""The file in which `edge calibrate --station` keeps each sensor's place, heading and clock."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from calibration.camera import FOV_RANGE
from calibration.placement import MAX_SPAN_M, Placement, Rig, rotation_from_angles
from engines.errors import InputError
from engines.settings import describe_faults
from nodes.files.calibration_text import is_toml, read_text
from nodes.files.camera_toml import read_toml_rig
from nodes.source import Source

log = logging.getLogger(__name__)

CURE = "run 'edge calibrate --config FILE --station NAME'"

Length = Annotated[float, Field(ge=-1e7, le=1e7)]  # metres, unless someone wrote it by hand


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SensorEntry(_Stored):
    """The stored form of a Placement."""

    position: tuple[Length, Length, Length] = (0, 0, 0)
    heading: float = 0  # degrees, as are the next two
    tilt: float = 0
    roll: float = 0
    offset: float = Field(default=0, ge=-1e11, le=1e11)  # seconds
    delay: float | None = Field(default=None, ge=-60, le=60)
    error: float = Field(default=0, ge=0)  # metres
    fov: float | None = Field(default=None, ge=FOV_RANGE[0], le=FOV_RANGE[1])

    @staticmethod
    def of(one: Placement) -> "SensorEntry":
        values = dict(zip(("heading", "tilt", "roll"), one.angles, strict=True))
        values |= {"offset": one.offset, "error": one.error}
        values |= {} if one.delay is None else {"delay": one.delay}
        values |= {"fov": one.fov} if one.fov else {}
        rounded = {key: round(value, 4) + 0.0 for key, value in values.items()}
        return SensorEntry(position=(one.position.round(4) + 0.0).tolist(), **rounded)

    def placement(self) -> Placement:
        rotation, position = (
            rotation_from_angles(self.heading, self.tilt, self.roll),
            np.array(self.position),
        )
        return Placement(rotation, position, self.offset, self.delay, self.error, self.fov or 0.0)


class StationFile(_Stored):
    """The stored form of a Rig."""

    format: Literal[1] = 1
    levelled: bool = False
    sensors: dict[str, SensorEntry]

    @staticmethod
    def of(names: Sequence[str], rig: Rig) -> "StationFile":
        entries = dict(zip(names, map(SensorEntry.of, rig.placements), strict=True))
        return StationFile(levelled=rig.levelled, sensors=entries)


def read_rig(path: Path, sensors: Sequence[Source], *, any_names: bool = False) -> Rig:
    """Reads a station's calibration for these sensors, from JSON or from TOML.

    With `any_names`, a file that has none of the sensors' names is matched by its order.
    """
    names = [sensor.name for sensor in sensors]
    text = read_text(path, CURE)
    if is_toml(path):
        if joint_sources := [sensor.name for sensor in sensors if not sensor.camera]:
            raise InputError(f"{path} places cameras, and {joint_sources[0]} gives joints: {CURE}")
        rig = read_toml_rig(text, path, names)  # of the images as they come, before `rotate`
        turns = (sensor.camera.rotation // 90 for sensor in sensors if sensor.camera)
        return replace(rig, placements=tuple(map(Placement.turned, rig.placements, turns)))
    stored = _parsed(text, path)
    entries = stored.sensors
    if any_names and len(entries) == len(names) and not entries.keys() & names:
        log.info("%s: taking %s as %s", path, ", ".join(entries), ", ".join(names))
        entries = dict(zip(names, entries.values(), strict=True))
    if missing := [name for name in names if name not in entries]:
        raise InputError(f"{path} places {', '.join(entries)}, and not {missing[0]}: {CURE}")
    rig = Rig(tuple(entries[name].placement() for name in names), stored.levelled)
    is_measured = all(one.error for one in rig.placements) and rig.span <= MAX_SPAN_M
    return rig if is_measured else replace(rig, unknown="unit")


def _parsed(text: str, path: Path) -> StationFile:
    try:
        fields = json.loads(text)
        if isinstance(fields, dict) and "height" in fields:
            raise InputError(f"{path} is one camera's calibration, not a station's: {CURE}")
        return StationFile.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{path}: {describe_faults(error)[0]}. Mend it, or {CURE}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is no station's calibration ({error}): {CURE}") from error
