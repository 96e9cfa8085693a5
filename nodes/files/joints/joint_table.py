"""The joints file: a table with a time, then X, Y and Z for each joint."""

import re
from collections.abc import Iterator
from pathlib import Path

from calibration.axes import METRES
from calibration.layouts import Layout
from calibration.poses import MAX_JOINTS, MAX_NAME, SOLE_PERSON
from calibration.retarget import fold, recognise
from engines.errors import InputError
from nodes.files.hints import Hints, units_called
from nodes.files.joints.export import Export, Frames
from nodes.files.tables.clock import RowClock
from nodes.files.tables.table import ACTION, MAX_LINE, PERSON, Table

_COORDINATE = re.compile(
    r"(?P<joint>.*?)([\W_]*pos(ition)?)?[\W_]*(?P<axis>[xyz])(position)?"
    r"\s*([(\[](?P<unit>\w+)[)\]])?",
    re.I,
)


def names_coordinates(path: Path) -> bool:
    """Whether a file's top names coordinates, however it is encoded and whatever else is wrong."""
    with path.open("rb") as file:
        top = file.read(MAX_LINE).replace(b"\0", b"")
    return all(
        re.search(rb"(?i)\w[_. -]%c(position)?\b|[a-z]%c[,;\t]" % (a, a), top) for a in b"xyz"
    )


def read(path: Path, hints: Hints) -> Export:
    return export(open_table(path), hints)


def open_table(path: Path) -> Table:
    return Table(path, _is_header, "a column t, then JOINT_x, JOINT_y and JOINT_z for each joint")


def export(
    table: Table, hints: Hints, coordinate: re.Pattern[str] = _COORDINATE, per_second: float = 1
) -> Export:
    """The table's joints. A vendor's dialect may give its own column pattern and unit of time."""
    names, columns, unit = _coordinates(table, hints.chosen_layout(), coordinate)
    person, action = table.column(*PERSON), table.column(*ACTION)

    def frames() -> Iterator[Frames]:
        clock, spellings = RowClock(table, hints.rate, per_second), dict[str, str]()
        for rows in table.chunks():
            yield Frames(
                clock.seconds(rows),
                rows.points(columns),
                None if person is None else [p or SOLE_PERSON for p in rows.people(person)],
                None if action is None else rows.actions(action, spellings),
            )

    return Export(names, frames, units_called(unit), table.line)


def _is_header(keys: list[str]) -> bool:
    endings = [tuple(axis + unit for unit in ("", "position", *METRES)) for axis in "xy"]
    return all(sum(key.endswith(ending) for key in keys) > 1 for ending in endings)


def _coordinates(
    table: Table, layout: Layout | None, coordinate: re.Pattern[str]
) -> tuple[list[str], list[int], str]:
    """The joints' names, their X, Y and Z columns in turn, and the unit that the header names."""
    place = f"{table.path}:{table.line}"
    names: dict[str, str] = {}
    axes: dict[str, dict[str, int]] = {}
    unit = ""
    for column, cell in enumerate(table.header):
        if len(cell) <= 2 * MAX_NAME and (match := coordinate.fullmatch(cell)):
            joint, unit = fold(match["joint"]), match.groupdict().get("unit") or unit
            names.setdefault(joint, match["joint"])
            if axes.setdefault(joint, {}).setdefault(match["axis"].lower(), column) != column:
                raise InputError(f"{place}: two columns are {cell!r}; remove one")
    if any(len(found) < 3 for found in axes.values()) and len(axes) <= MAX_JOINTS:
        # Others, such as `bbox_x` or `visibility`, are no joints and are left out.
        used = recognise(list(names.values()), layout)[0].used
        for index, (joint, found) in enumerate(axes.items()):
            if index in used and (absent := " or ".join(sorted(set("xyz") - set(found)))):
                raise InputError(f"{place}: {names[joint]!r} has no {absent} column; add it")
    whole = [joint for joint in axes if len(axes[joint]) == 3]
    return [names[j] for j in whole], [axes[j][axis] for j in whole for axis in "xyz"], unit
