"""The layout that a user names, and the bodies that a file's joint names make up."""

from collections.abc import Sequence
from pathlib import Path

import yaml
from pydantic import ValidationError

from calibration.layouts import Layout, built_in, parse_layout
from calibration.retarget import Skeleton, no_body_message, recognise
from engines.errors import InputError

MAX_BYTES = 1 << 20
# The layout of a detector that gives so many keypoints. Larger sets add the face and hands.
DETECTORS = {
    17: "coco", 23: "coco", 133: "coco", 26: "halpe", 136: "halpe", 25: "openpose", 33: "blazepose",
}  # fmt: skip


def names_in_order(count: int, layout: Layout | None, place: str, usual: str = "") -> Sequence[str]:
    """The names of so many numbered joints, by the user's `layout` or else the `usual` one."""
    chosen = layout or built_in().get(usual)
    if chosen and (len(chosen.order) == count or chosen.name == DETECTORS.get(count)):
        return (*chosen.order, *map(str, range(len(chosen.order), count)))
    fault = f"{layout.name} orders {len(layout.order)} joints" if layout else "no joint has a name"
    raise InputError(f"{place}: {fault}; give {layouts_for(count)}")


def usual_layout(count: int, *, has_z: bool) -> str:
    """The detector's layout for so many numbered joints, if any. Only BlazePose's have a Z."""
    name = DETECTORS.get(count, "")
    return name if name == "blazepose" or not has_z else ""


def layouts_for(count: int) -> str:
    """Tells the user which layouts have so many joints."""
    fitting = [
        name
        for name, each in built_in().items()
        if len(each.order) == count or name == DETECTORS.get(count)
    ]
    choices = ", ".join([*fitting, "your own YAML file"])
    return f"a `layout` (--layout) of {count} joints: {choices}"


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
