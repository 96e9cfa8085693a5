"""Checks and converts the arguments that the API's functions share."""

import math
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, time
from numbers import Real
from pathlib import Path
from typing import TypedDict

import numpy as np

from edge.options import option_errors
from engines.errors import InputError
from engines.runtimes import check_runtime
from engines.settings import unknown
from nodes.files.hints import MAX_TIME, Hints

PathArg = str | os.PathLike[str]
TimeArg = float | datetime | date | np.datetime64 | str


class SensorArguments(TypedDict, total=False):
    """The keywords that say how to read joints or images. Each is as the flag of its name."""

    up: str | None
    units: str | None
    handedness: str | None
    layout: PathArg | None
    dimensions: int | None
    image_size: tuple[int, int] | str | None
    rotate: int | None
    finder: str | None
    ddskel: PathArg | None
    tilt: float | None
    calibration: PathArg | None


class HintArguments(SensorArguments, total=False):
    """The keywords that say how to read a file or an array, which may also lack a rate."""

    rate: float | None


def as_string(value: object, name: str) -> str:
    """Return a name or a path as text."""
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text or "\0" in text:
        raise InputError(f"{name}: give a name or a path, and not {value!r:.80}")
    return text


def as_path(value: object, name: str) -> Path:
    """Return a path, with `~` expanded as a shell would for a command."""
    return Path(os.path.expanduser(as_string(value, name)))  # noqa: PTH111 (Path's can raise)


def as_paths(value: object, name: str) -> list[Path]:
    """Return one path, or several, as a list that is not empty."""
    if isinstance(value, str | bytes | os.PathLike | Mapping) or not isinstance(value, Iterable):
        return [as_path(value, name)]
    if not (paths := [as_path(each, name) for each in value]):
        raise InputError(f"{name} is empty: give at least one path")
    return paths


def as_model_name(model: object) -> str | None:
    """Return a bundled model's name or a model's folder as text. None is the default model."""
    return None if model is None else os.path.expanduser(as_string(model, "model"))  # noqa: PTH111


def as_runtime(runtime: object) -> str:
    return check_runtime(as_string(runtime, "runtime"))


def as_frame_time(t: object) -> float:
    if (seconds := as_number(t, "t")) is None or abs(seconds) >= MAX_TIME:
        raise InputError(f"t: give the frame's time in seconds, below {MAX_TIME:g}, and not {t}")
    return seconds


def as_hints(keywords: Mapping[str, object]) -> Hints:
    """Validate the keywords of HintArguments. An unknown one suggests the nearest."""
    for name in keywords.keys() - Hints.model_fields.keys():
        raise InputError(unknown("keyword", name, Hints.model_fields))
    plain = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in keywords.items()}
    with option_errors():
        return Hints.model_validate(plain)


def as_number(value: object, name: str) -> float | None:
    """Return a finite number as a float, and None as it is."""
    if value is None:
        return None
    with suppress(OverflowError):
        if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
            return float(value)
    raise InputError(f"{name}: give a finite number, and not {value!r:.80}")


def as_unix_time(value: object, name: str) -> float | None:
    """Return Unix seconds, a datetime, a date or ISO text as Unix seconds.

    A time with no zone is local, and a date stands for its midnight.
    """
    try:
        instant = np.datetime_as_string(value, "us") if isinstance(value, np.datetime64) else value
        if isinstance(instant, str):
            instant = datetime.fromisoformat(instant.replace("Z", "+00:00"))
        if isinstance(instant, datetime):  # pandas' own method takes a time with no zone as UTC
            return datetime.combine(instant.date(), instant.timetz()).timestamp()
        if isinstance(instant, date):
            return datetime.combine(instant, time()).timestamp()
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{name} {value}: write a date as 2026-03-02 or 2026-03-02T06:00"
        ) from error
    if (seconds := as_number(value, name)) is not None and abs(seconds) >= MAX_TIME:
        raise InputError(f"{name} {value}: give Unix time in seconds, and not in a smaller unit")
    return seconds
