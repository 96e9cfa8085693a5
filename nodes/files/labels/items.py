"""Labels of things taken and put down: NAME.items.csv beside a clip, or a labels.csv for many."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple
from unicodedata import normalize

from calibration.retarget import fold
from engines.errors import InputError
from nodes.files.labels.timeline import labels_paths
from nodes.files.tables.rows import Rows
from nodes.files.tables.table import Table

log = logging.getLogger(__name__)

SUFFIX = ".items.csv"
SHARED_NAME = "labels.csv"

_CHANGES: dict[str, Literal["taken", "put"]] = {
    "taken": "taken",
    "pick": "taken",
    "put": "put",
    "place": "put",
}
_NOTHING = "none"
# For each column, its folded names in order of preference.
_COLUMNS = (("t", "time"), ("event", "change"), ("u",), ("v",))
_FILE_COLUMN = ("file",)


class ItemLabel(NamedTuple):
    """A thing that is known to have been taken or put down."""

    change: Literal["taken", "put"]
    t: float  # when the thing left or met its support
    pixel: tuple[float, float]  # the thing, from 0 to 1 across and down the picture


def read_item_labels(clips: Sequence[Path]) -> dict[Path, list[ItemLabel]]:
    """The labels of each of the `clips` that has any. Those of a clip labelled `none` are empty.

    A clip's own file comes first, and then the nearest labels.csv, in its folder or above, that
    names it. The rows of other clips are not interpreted.
    """
    labels = {clip: _read_own(path) for clip in clips if (path := _own_path(clip)).exists()}
    whole = {clip: plain_path(clip) for clip in clips}
    folders = {folder for path in whole.values() for folder in path.parents}
    for folder in sorted(folders, reverse=True):  # each comes before those above it
        wanted = [clip for clip in clips if clip not in labels and folder in whole[clip].parents]
        if wanted and (folder / SHARED_NAME).is_file():
            labels |= _read_shared(folder / SHARED_NAME, wanted)
    return {clip: labels[clip] for clip in clips if clip in labels}


def _own_path(clip: Path) -> Path:
    return labels_paths(clip, [SUFFIX])[0]


def _read_own(path: Path) -> list[ItemLabel]:
    table, columns = _open(path, _COLUMNS)
    return [label for row in _single_rows(table, columns) for label in _labels(row, *columns)]


def _read_shared(path: Path, clips: Sequence[Path]) -> dict[Path, list[ItemLabel]]:
    try:
        table, (file, *columns) = _open(path, (_FILE_COLUMN, *_COLUMNS))
    except InputError as error:  # the name is common, so the file may be another program's
        log.warning("no items are read from %s", error)
        return {}
    by_path, labels = {_path_key(clip): clip for clip in clips}, dict[Path, list[ItemLabel]]()
    for row in _single_rows(table, [file, *columns]):
        name = row.column(file)[0].strip().replace("\\", "/")
        if clip := by_path.get(_path_key(path.parent / name)):
            labels.setdefault(clip, []).extend(_labels(row, *columns))
    return labels


def plain_path(path: Path) -> Path:
    """The absolute path with no `..` in it. Links are kept, since a label names the link."""
    return Path(os.path.normpath(path.absolute()))


def _path_key(path: Path) -> str:
    return normalize("NFC", str(plain_path(path)))


def _open(path: Path, columns: Sequence[Sequence[str]]) -> tuple[Table, list[int]]:
    """The table, and the place of each of the `columns` in it."""
    table = Table(
        path,
        lambda keys: all(set(names) & set(keys) for names in columns),
        f"the columns {', '.join(names[0] for names in columns)}",
    )
    return table, [table.column(*names) or 0 for names in columns]


def _single_rows(table: Table, columns: Sequence[int]) -> Iterator[Rows]:
    """Each row by itself, so that a fault in one does not touch the others."""
    for rows in table.chunks(at_least=max(columns) + 1):
        for line, cells in zip(rows.lines, rows.cells, strict=True):
            yield Rows(rows.path, rows.header, [line], [cells])


def _labels(row: Rows, time: int, event: int, *place: int) -> Iterator[ItemLabel]:
    """The row's label, unless it says `none`."""
    if (word := fold(row.column(event)[0])) == _NOTHING:
        return
    if word not in _CHANGES:
        raise row.fault(0, event, "write taken (or pick), put (or place), or none")
    u, v = row.numbers(place)[0].tolist()
    for column, value in zip(place, (u, v), strict=True):
        if not 0 <= value <= 1:
            raise row.fault(0, column, "give a share of the picture from 0 to 1, not pixels")
    yield ItemLabel(_CHANGES[word], float(row.times(time)[0]), (u, v))
