"""Qualisys Track Manager's TSV export of 3D markers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from calibration.retarget import fold
from engines.errors import InputError
from nodes.files.hints import Hints
from nodes.files.joints.export import Export, Frames, warn_cut_off
from nodes.files.joints.markers import join_pieces
from nodes.files.tables.clock import RowClock, stated_rate
from nodes.files.tables.table import Table


def read(path: Path, hints: Hints) -> Export:
    wanted = "a line MARKER_NAMES, which QTM writes when it exports 3D data"
    table = Table(path, lambda keys: keys[:1] == ["markernames"], wanted)
    line, names = table.line, _without_empty_end(table.header[1:])
    stated = {fold(row[0]): row[1].strip() for row in table.above if len(row) > 1}
    columns = _find_columns(table, names)
    has_time = table.column("time") is not None
    rate = hints.rate or (None if has_time else stated_rate(path, stated.get("frequency", "")))
    promised = int(count) if (count := stated.get("noofframes", "")).isdecimal() else 0

    def frames() -> Iterator[Frames]:
        clock, done = RowClock(table, rate), 0
        for rows in table.chunks():
            counted = np.arange(done, done := done + len(rows))
            yield Frames(counted / rate if rate else clock.seconds(rows), rows.points(columns))
        if 0 < done < promised:
            warn_cut_off(path, done, promised)

    return join_pieces(path, Export(names, frames, "mm", line))


def _find_columns(table: Table, names: list[str]) -> list[int]:
    """The markers' columns, with or without QTM's optional headings, frame and time.

    It also moves the table on to its first frame.
    """
    headings = [f"{name} {axis}" for name in names for axis in "XYZ"]
    below = table.peek()
    while below and fold(below[0][1][0]) == "trajectorytypes":
        table.line = below.pop(0)[0]
    keys = [fold(cell) for cell in below[0][1]] if below else []
    if headings and fold(headings[0]) in keys:
        table.line, table.header = below[0]
        start = keys.index(fold(headings[0]))
        fits = keys[start : start + len(headings)] == [fold(cell) for cell in headings]
    else:
        counted = [cells[0] for _, cells in below]
        width = max((len(_without_empty_end(cells)) for _, cells in below), default=0)
        # Markers not seen may be empty, so a short row does not show what stands before them.
        start = 2 * (width > len(headings) or _counts_up(counted))
        table.header = ["Frame", "Time"][:start] + headings
        fits = width <= len(table.header) and (not start or all(map(str.isdecimal, counted)))
    if not fits:
        raise InputError(
            f"{table.path}:{below[0][0]}: these columns are not X, Y and Z for each of the "
            f"{len(names)} MARKER_NAMES in turn; export it again, with column headers"
        )
    return list(range(start, start + len(headings)))


def _counts_up(cells: list[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    return len(numbers) == len(cells) > 1 and bool((np.diff(numbers) == 1).all())


def _without_empty_end(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]
