"""Vicon Nexus's CSV export: several tables in one file, of which Trajectories has the markers."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from calibration.retarget import fold
from engines.errors import InputError
from nodes.files.hints import Hints, units_called
from nodes.files.joints.export import Export, Frames
from nodes.files.joints.markers import join_pieces
from nodes.files.tables.clock import stated_rate
from nodes.files.tables.table import Table, lines

# A table starts with a line that holds its title, and one that holds its rate.
_TITLES = "Devices|Events|Joints|Model Outputs|Segments|Trajectories"
SIGNATURE = rf'({_TITLES})[\s,;|"]*[\r\n][ "]*\d[\d.,]*[ \t,;|"]*[\r\n]'.encode()
_TITLE = re.compile(rf'[ "]*({_TITLES})[\s,;|"]*', re.I)


def read(path: Path, hints: Hints) -> Export:
    table = Table(path, _is_axis_row, "a line 'Frame, Sub Frame, X, Y, Z'", section=_section(path))
    line, above = table.line, [row for row in table.above if any(row)]
    if len(above) != 2:
        raise InputError(f"{path}:{line}: the rate and the names must stand above; export it again")
    rate = hints.rate or stated_rate(path, above[0][0])

    # Velocities and accelerations are X' and X''.
    axes = [cell.upper() for cell in table.header]
    headings = enumerate(zip_longest(above[1], axes, fillvalue=""))
    markers = {column: name.strip() for column, (name, axis) in headings if axis == "X"}
    if any(
        axes[column : column + 3] != ["X", "Y", "Z"] or not markers[column] for column in markers
    ):
        raise InputError(f"{path}:{line}: put each marker's X, Y and Z in order, under its name")
    columns = [column + axis for column in markers for axis in range(3)]

    units = None
    for number, cells in table.peek()[:1]:
        if not cells[0]:  # a row with no frame has the units
            table.line, units = number, units_called("".join(cells[columns[0] : columns[1]]))

    def frames() -> Iterator[Frames]:
        first = None
        for rows in table.chunks():
            numbers = rows.times(0)
            first = numbers[0] if first is None else first
            yield Frames((numbers - first) / rate, rows.points(columns))

    return join_pieces(path, Export(list(markers.values()), frames, units, line))


def _is_axis_row(keys: list[str]) -> bool:
    return keys[:2] == ["frame", "subframe"] and "x" in keys


def _section(path: Path) -> tuple[int, int | None]:
    """The lines below the title Trajectories, up to the next title."""
    start = None
    for number, line in enumerate(lines(path)):
        if title := _TITLE.fullmatch(line):
            if start is not None:
                return start, number
            start = number + 1 if fold(title[1]) == "trajectories" else None
    if start is None:
        raise InputError(f"{path}: this Nexus export has no Trajectories; export it with them")
    return start, None
