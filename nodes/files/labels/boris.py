"""What a table from BORIS has beyond a plain one: observations, their media and a time offset."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.retarget import fold
from engines.errors import InputError
from engines.spans import Span
from nodes.files.labels import selection
from nodes.files.labels.contents import limited_chunks, listed
from nodes.files.labels.selection import Names
from nodes.files.tables.rows import Rows
from nodes.files.tables.table import Table

STATUS_COLUMNS = ("status", "behaviortype")
NO_SUBJECT = "No focal subject"

_OFFSET = "timeoffsets"
_MEDIA_COLUMNS = ("mediafilename", "mediafilepath", "mediafile")  # where an event starts
_NO_MEDIA = ("", "NA", "Not found")
_PLAYER = re.compile(r"^\s*player #\d+:\s*")


def is_header(keys: list[str]) -> bool:
    return "behavior" in keys and bool(set(keys) & set(STATUS_COLUMNS))


def own_rows(table: Table, recording: Path, time: int) -> list[Rows]:
    """The rows of the observation that is named after the recording, or that plays it."""
    chunks = selection.own_rows(table, recording, partial(_names, table), "observations")
    found = {names[0] for rows in chunks for names in _names(table, rows)}
    if len(found) > 1 and len(found := selection.matching(recording, found) or found) > 1:
        raise InputError(
            f"{table.path}: the observations {listed(sorted(found))} all label "
            f"{recording.absolute().name}; export one of them alone"
        )
    own = (selection.only(rows, [n[0] in found for n in _names(table, rows)]) for rows in chunks)
    chunks = list(filter(len, own))
    if chunks and table.column("source") is None:
        _refuse_later_media(table, recording, chunks, time)
    return chunks


def offset(table: Table, rows: Rows) -> NDArray[np.float64]:
    """What BORIS has added to the video's times. Before version 8 it stands above the header."""
    if (column := table.column(_OFFSET)) is not None:
        return rows.times(column) if np.nan_to_num(rows.numbers([column])).any() else np.zeros(1)
    for line, cells in enumerate(table.above, 1):
        if cells and fold(cells[0]) == _OFFSET:
            return Rows(table.path, ["", cells[0]], [line], [cells]).times(1)
    return np.zeros(1)


def on_own_media(table: Table, rows: Rows, recording: Path, spans: Iterable[Span]) -> list[Span]:
    """The spans within the recording, since times run on through the files that a player has."""
    start, end = _playing_time(table, rows, recording)
    if end == math.inf:
        return list(spans)
    return [
        s._replace(start=round(max(s.start - start, 0), 6), end=round(min(s.end, end) - start, 6))
        for s in spans
        if s.start < end and s.end > start
    ]


def _playing_time(table: Table, rows: Rows, recording: Path) -> tuple[float, float]:
    """When the recording starts and ends in its observation, if it is one of several in turn."""
    source, durations = table.column("source"), table.column("mediadurations")
    for player, files in enumerate(_playlists(_cells(rows, source)[0])):
        if len(files) > 1 and (own := selection.matching(recording, files)):
            index = files.index(min(own))
            try:
                lengths = list(map(float, _playlists(_cells(rows, durations)[0])[player]))
                return sum(lengths[:index]), sum(lengths[:index]) + lengths[index]
            except (ValueError, IndexError):
                raise _times_run_on(table, recording) from None
    return 0, math.inf


def _refuse_later_media(table: Table, recording: Path, own: Sequence[Rows], time: int) -> None:
    """Refuses a recording that follows another in its observation, since its start is not given."""
    first, (observation, *_) = min(rows.times(time).min() for rows in own), _names(table, own[0])[0]
    last: dict[Names, float] = {}
    for rows in limited_chunks(table):
        rows = selection.only(rows, [names[0] == observation for names in _names(table, rows)])
        for names, t in zip(_names(table, rows), rows.times(time).tolist(), strict=True):
            last[names] = max(t, last.get(names, t))
    if min(last.values()) < first:
        raise _times_run_on(table, recording)


def _times_run_on(table: Table, recording: Path) -> InputError:
    return InputError(
        f"{table.path}: its times run on through several media files, and it does not say when "
        f"{recording.absolute().name} starts; export it with the columns `Source` and "
        "`Media duration (s)`, or make an observation for each file"
    )


def _names(table: Table, rows: Rows) -> list[Names]:
    """Each row's observation, and then its media files."""
    observations = _cells(rows, table.column("observationid"))
    media = _cells(rows, table.column("source", *_MEDIA_COLUMNS))
    files = {
        cell: [file for files in _playlists(cell) for file in files if file not in _NO_MEDIA]
        for cell in set(media)
    }
    return [(one, *files[cell]) for one, cell in zip(observations, media, strict=True)]


def _playlists(cell: str) -> list[list[str]]:
    """What each player has in turn, from a cell such as `player #1:a.mp4;b.mp4|player #2:c.mp4`."""
    return [_PLAYER.sub("", player).split(";") for player in cell.split("|")]


def _cells(rows: Rows, column: int | None) -> list[str]:
    return [""] * len(rows) if column is None else [cell.strip() for cell in rows.column(column)]
