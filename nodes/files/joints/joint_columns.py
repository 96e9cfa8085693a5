"""Finds each joint's columns in the header of a joints file."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from calibration.axes import METRES
from calibration.layouts import Layout
from calibration.poses import MAX_JOINTS, MAX_NAME
from calibration.retarget import REQUIRED, fold, recognise
from engines.errors import InputError
from nodes.files.layouts import names_in_order, usual_layout
from nodes.files.tables.table import Table

CONFIDENCE = ("confidence", "conf", "score", "likelihood", "visibility", "vis", "visible", "prob")
SHORT_CONFIDENCE = ("c", "v", "s", "p")  # beside a Z, and a joint's name, these may be anything
MIN_NUMBERED = 10  # joints in a series, so that the corners of a box are none

COORDINATE = re.compile(
    r"(?P<joint>.*?)([\W_]*pos(ition)?)?[\W_]*(?P<axis>[xyz])(position)?"
    r"\s*([(\[](?P<unit>\w+)[)\]])?",
    re.I,
)
_WORDS, _LETTERS = "|".join(CONFIDENCE), "".join(SHORT_CONFIDENCE)
# `x12` or `x_left_wrist`
_AXIS_FIRST = re.compile(rf"(?P<axis>{_WORDS}|[xyz{_LETTERS}])([\W_]+|(?=\d))(?P<joint>.+)", re.I)
# `left_wrist_score`, `left_wrist_c` or `12c`
_CONFIDENCE_LAST = re.compile(
    rf"(?P<joint>.+?)[\W_]*(?P<axis>{_WORDS}|(?<=[\W_\d])[{_LETTERS}])", re.I
)
_NUMBERED = re.compile(r"(?P<prefix>.*?)(?P<number>\d{1,4})")


class JointColumns(NamedTuple):
    """Where a table has its joints."""

    names: Sequence[str]
    columns: Sequence[int]  # for each joint in turn: its coordinates, then any confidence
    axes: int  # 2 or 3
    values: int  # for each joint
    unit: str  # that the header names


def is_header(keys: list[str]) -> bool:
    """Whether these folded cells name several points."""

    def count(axis: str) -> int:
        endings = tuple(axis + unit for unit in ("", "position", *METRES))
        return sum(key.endswith(endings) or key.startswith(axis) for key in keys)

    return count("x") > 1 and count("y") > 1


def find(table: Table, layout: Layout | None, coordinate: re.Pattern[str]) -> JointColumns:
    place = f"{table.path}:{table.line}"
    found, unit = _by_joint(table, coordinate)
    points = {name: own for name, own in found.items() if own.keys() & set("xyz")}
    if len(points) <= MAX_JOINTS and (numbered := _numbered(points, layout)):
        usual = usual_layout(len(numbered), has_z="z" in points[numbered[0]])
        names = names_in_order(len(numbered), layout, place, usual)
        points = {name: points[own] for name, own in zip(names, numbered, strict=True)}
    else:
        numbered = []

    # Others, such as `bbox_x`, are no joints and need not be whole.
    used = list(points)
    if len({frozenset(own) for own in points.values()}) > 1 and len(points) <= MAX_JOINTS:
        used = [used[index] for index in sorted(recognise(used, layout)[0].used)]
    axes = "xyz" if any("z" in points[name] for name in used) else "xy"
    for name in used:
        if absent := " or ".join(axis for axis in axes if axis not in points[name]):
            raise InputError(f"{place}: {name!r} has no {absent} column; add it")

    words = CONFIDENCE + (SHORT_CONFIDENCE if numbered or axes == "xy" else ())
    keys = [*axes, *[word for word in words if used and all(word in points[n] for n in used)][:1]]
    whole = [name for name, own in points.items() if own.keys() >= set(keys)]
    columns = [points[name][key] for name in whole for key in keys]
    return JointColumns(whole, columns, len(axes), len(keys), unit)


def _by_joint(table: Table, coordinate: re.Pattern[str]) -> tuple[dict[str, dict[str, int]], str]:
    """For each joint, its columns by their axis or their word for a confidence; and the unit."""
    leading = Counter(m["axis"].lower() for m in map(_AXIS_FIRST.fullmatch, table.header) if m)
    is_axis_first = min(leading["x"], leading["y"]) >= len(REQUIRED)
    patterns = (_AXIS_FIRST,) if is_axis_first else (coordinate, _CONFIDENCE_LAST)
    spellings, found, unit = dict[str, str](), dict[str, dict[str, int]](), ""
    for column, cell in enumerate(table.header):
        matches = (pattern.fullmatch(cell) for pattern in patterns if len(cell) <= 2 * MAX_NAME)
        if match := next(filter(None, matches), None):
            name = spellings.setdefault(fold(match["joint"]), match["joint"])
            unit = match.groupdict().get("unit") or unit
            if found.setdefault(name, {}).setdefault(match["axis"].lower(), column) != column:
                raise InputError(f"{table.path}:{table.line}: two columns are {cell!r}; remove one")
    return found, unit


def _numbered(names: Collection[str], layout: Layout | None) -> list[str]:
    """The longest series such as `kp0`, `kp1` and so on, unless the names make up a body."""
    series = dict[str, dict[int, str]]()
    for match in filter(None, map(_NUMBERED.fullmatch, names)):
        series.setdefault(match["prefix"], {})[int(match["number"])] = match[0]
    longest = max(series.values(), key=len, default={})
    if len(longest) < MIN_NUMBERED or not recognise(list(names), layout)[0].missing:
        return []
    return [longest[number] for number in sorted(longest)]
