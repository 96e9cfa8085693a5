"""The layout that a user names, and the bodies that a file's joint names make up."""

from collections.abc import Sequence
from pathlib import Path

import yaml
from pydantic import ValidationError

from calibration.layouts import Layout, built_in, parse_layout
from calibration.retarget import Skeleton, no_body_message, recognise
from engines.errors import InputError

MAX_BYTES = 1 << 20


def find_bodies(names: Sequence[str], layout: Layout | None, place: str) -> list[Skeleton]:
    """Every whole body among `names`. Refuses them if there is none."""
    readings = recognise(names, layout)
    if readings[0].missing:
        raise InputError(f"{place}: {no_body_message(names, readings[0])}")
    return [skeleton for skeleton in readings if not skeleton.missing]


def load_layout(name: str) -> Layout:
    """A built-in layout by its name, or the user's own by its path."""
    if name.casefold() in built_in():
        return built_in()[name.casefold()]
    if not (file := Path(name)).is_file():
        raise InputError(
            f"layout: {name!r} is neither a YAML file nor one of {', '.join(built_in())}"
        )
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file}: a layout holds at most {MAX_BYTES:,} bytes")
        return parse_layout(file)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{file}:{line}: cannot be read as YAML: {error.problem}. Indent with spaces, and put "
            "a name's * at its end"
        ) from error
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{file}: cannot be read as YAML: {error}") from error
    except TypeError as error:
        raise InputError(
            f"{file}: a layout is a map with the key 'joints'; see docs/files.md"
        ) from error
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        why = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{file}: {key}: {why}; see docs/files.md") from error
