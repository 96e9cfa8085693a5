"""The joints file: a table with a time, then X, Y and perhaps Z for each joint."""

import re
from collections.abc import Iterator
from pathlib import Path

from calibration.poses import UNTRACKED
from calibration.retarget import REQUIRED, fold
from nodes.files.hints import Hints, units_called
from nodes.files.joints import joint_columns, joint_rows
from nodes.files.joints.export import Export, Frames
from nodes.files.tables.clock import RowClock
from nodes.files.tables.table import ACTION, MAX_LINE, PERSON, Table


def names_coordinates(path: Path) -> bool:
    """Whether a file's top names coordinates, however it is encoded and whatever else is wrong."""
    with path.open("rb") as file:
        top = file.read(MAX_LINE).replace(b"\0", b"")
    spellings = rb"(?i)\w[_. -]%c(position)?\b|[a-z]%c[,;\t]|\b%c_?\d\d\b|\b%c_[a-z]"
    x, y, z = (len(re.findall(spellings % ((axis,) * 4), top)) for axis in b"xyz")
    return min(x, y, z) > 0 or min(x, y) >= len(REQUIRED) or bool(joint_rows.HEADER.search(top))


def read(path: Path, hints: Hints) -> Export:
    return export(open_table(path), hints)


def open_table(path: Path) -> Table:
    def is_header(keys: list[str]) -> bool:
        return joint_columns.is_header(keys) or joint_rows.is_header(keys)

    return Table(path, is_header, "a column t, then JOINT_x, JOINT_y and JOINT_z for each joint")


def export(
    table: Table,
    hints: Hints,
    coordinate: re.Pattern[str] = joint_columns.COORDINATE,
    per_second: float = 1,
) -> Export:
    """The table's joints. A vendor's dialect may give its own column pattern and unit of time."""
    if joint_rows.is_header([fold(cell) for cell in table.header]):
        return joint_rows.export(table, hints)
    found = joint_columns.find(table, hints.chosen_layout(), coordinate)
    person, action = table.column(*PERSON), table.column(*ACTION)

    def frames() -> Iterator[Frames]:
        clock, spellings = RowClock(table, hints.rate, per_second), dict[str, str]()
        for rows in table.chunks():
            t, points = clock.seconds(rows), rows.points(found.columns, found.values)
            yield Frames(
                t,
                points[..., : found.axes],
                [UNTRACKED] * len(rows) if person is None else rows.people(person),
                None if action is None else rows.actions(action, spellings),
                points[..., -1] if found.values > found.axes else None,
            )

    unit, is_2d = units_called(found.unit), found.axes == 2
    return Export(found.names, frames, unit, table.line, is_2d=is_2d, may_be_2d=True)
