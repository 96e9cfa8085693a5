"""TRC, the marker table of Motion Analysis, OpenSim and Pose2Sim."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

from calibration.retarget import fold
from engines.errors import InputError
from nodes.files.hints import Hints, units_called
from nodes.files.joints.export import Export, Frames
from nodes.files.joints.markers import join_pieces
from nodes.files.tables.clock import RowClock
from nodes.files.tables.table import Table, lines


def read(path: Path, hints: Hints) -> Export:
    table = Table(path, lambda keys: keys[:2] == ["frame", "time"], "a line 'Frame#, Time, …'")
    names = table.header[2::3]
    if sum(map(bool, names)) < sum(map(bool, table.header[2:])):  # not spaced out over X, Y and Z
        names = [name for name in table.header[2:] if name]
    columns = range(2, 2 + 3 * len(names))
    axes = re.findall("[xyz]", next(islice(lines(path), table.line, None), "").lower())
    if axes != ["x", "y", "z"] * (len(axes) // 3):
        raise InputError(f"{path}:{table.line + 1}: put each marker's columns in the order X, Y, Z")
    stated = {
        fold(key): value
        for keys, values in pairwise(filter(any, table.above))
        for key, value in zip(keys, values, strict=False)
    }

    def frames() -> Iterator[Frames]:
        clock = RowClock(table, hints.rate)
        for rows in table.chunks(at_least=columns.stop):  # markers with no name may follow
            yield Frames(clock.seconds(rows), rows.points(columns))

    return join_pieces(
        path, Export(names, frames, units_called(stated.get("units", "")), table.line)
    )
