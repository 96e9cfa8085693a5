"""DeepLabCut's CSV, in 2D or 3D. Its header is the rows scorer, individuals, bodyparts, coords."""

from collections.abc import Sequence
from pathlib import Path

from calibration.retarget import fold
from engines.errors import InputError
from nodes.files.hints import Hints
from nodes.files.joints import joint_table
from nodes.files.joints.export import Export
from nodes.files.tables.table import Table

SIGNATURE = rb"coords\W+x\W+y\b"


def read(path: Path, hints: Hints) -> Export:
    table = Table(path, lambda keys: keys[:1] == ["coords"], "a row that starts with 'coords'")
    above = {fold(row[0]): row for row in table.above if row}
    levels = [above.get(name, table.header) for name in ("scorer", "individuals", "bodyparts")]
    if "bodyparts" not in above or min(map(len, levels)) < len(table.header):
        raise InputError(f"{path}:{table.line}: the row 'bodyparts' above is missing or too short")
    levels = [levels[0], *levels[1 if "individuals" in above else 2 :], table.header]
    table.header = ["frame", *list(map(column_name, zip(*levels, strict=False)))[1:]]
    return joint_table.export(table, hints)


def column_name(levels: Sequence[object]) -> str:
    """A column's scorer, any individual, its body part and its coordinate, as in a joints file."""
    _, *individual, part, coordinate = (str(level).strip() for level in levels)
    return f"{''.join(individual)}{':' * len(individual)}{part}_{coordinate}" if part else ""
