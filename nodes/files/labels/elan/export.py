"""ELAN's tab-delimited and CSV exports, with a column for each tier or with no header at all."""

import logging
import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.retarget import fold
from engines.spans import EVERYONE, Span
from nodes.files.labels import selection
from nodes.files.labels.contents import Contents, Timebase
from nodes.files.labels.elan import timecodes
from nodes.files.labels.elan.tiers import action_tiers, merged
from nodes.files.labels.elan.timecodes import EDGES, STANDARDS
from nodes.files.tables.rows import Rows
from nodes.files.tables.table import Table, lines

log = logging.getLogger(__name__)

# How a folded heading names each time format, the most exact first.
_UNITS = {
    "ss.msec": "ssmsec",
    "hh:mm:ss.ms": "hhmmssms",
    "msec": "msec",
    "PAL-50": "pal50.*",
    "PAL": "pal",
    "NTSC": "ntsc.*",
    "SMPTE": "smpte.*",
}
_NO_TIER = re.compile(r"(begintime|endtime|duration).*|file(name|path)?|.*cv|cvdescription|")
_FILE_COLUMNS = ("file", "filename", "filepath")
_FILE_ROW = re.compile(r'"?#(.+\.eaf)"?[,;\s]*', re.IGNORECASE)


def is_header(keys: list[str]) -> bool:
    return _time_columns(keys) is not None


def read(table: Table, recording: Path) -> Contents:
    tier, participant = table.column("tier"), table.column("participant")
    tiers: dict[str, list[Span]] = {}
    known: dict[str, str] = {}
    chunks = _own_rows(table, recording)
    times = _time_reader(table, chunks)
    for rows in chunks:
        starts, ends = times(rows)
        people = [EVERYONE] * len(rows) if participant is None else rows.people(participant)
        for column, heading in enumerate(table.header):
            if column not in (tier, participant) and not _NO_TIER.fullmatch(fold(heading)):
                names = [heading] * len(rows) if tier is None else rows.people(tier)
                found = map(Span, starts, ends, rows.actions(column, known), people, rows.lines)
                for name, span in zip(names, found, strict=True):
                    if span.action:
                        tiers.setdefault(name, []).append(span)
    chosen = {name: tiers[name] for name in action_tiers(table.path, tiers)}
    return Contents(merged(table.path, chosen), Timebase("video"))


def _own_rows(table: Table, recording: Path) -> list[Rows]:
    """The export of multiple files names each in columns, or in a row above its annotations."""
    columns = [c for c, cell in enumerate(table.header) if fold(cell) in _FILE_COLUMNS]
    naming = partial(selection.cells_in, columns=columns) if columns else _by_title(table.path)
    return selection.own_rows(table, recording, naming, "files", _is_annotation)


def _by_title(path: Path) -> Callable[[Rows], list[selection.Names]]:
    """Names each row after the last row above it that names a file."""
    found = ((n, _FILE_ROW.fullmatch(line)) for n, line in enumerate(lines(path), 1))
    titles = {0: ""} | {number: match[1] for number, match in found if match}
    starts = list(titles)
    return lambda rows: [(titles[starts[bisect_right(starts, line) - 1]],) for line in rows.lines]


def _is_annotation(cells: Sequence[str]) -> bool:
    """Whether a row is not one of those that name a file or its media."""
    return not cells[0].startswith("#") or any(map(str.strip, cells[1:]))


def _time_columns(keys: list[str]) -> tuple[str, int, int, bool] | None:
    """The format, the columns of the start and of the end, and whether that is a duration."""
    for last, (unit, pattern) in product(EDGES[1:], _UNITS.items()):
        headings = [re.compile(fold(edge) + pattern) for edge in (EDGES[0], last)]
        found = [[c for c, key in enumerate(keys) if each.fullmatch(key)] for each in headings]
        if all(found):
            return unit, found[0][0], found[1][0], last == "Duration"
    return None


def _time_reader(
    table: Table, chunks: Sequence[Rows]
) -> Callable[[Rows], tuple[list[float], list[float]]]:
    """A function that gives the starts and ends of some rows, in seconds."""
    found = _time_columns([fold(cell) for cell in table.header])
    assert found
    unit, *columns, is_duration = found
    if unit == "SMPTE":
        unit = _guess_smpte_standard(table.path, chunks, columns)

    def seconds(rows: Rows, column: int) -> NDArray[np.float64]:
        if unit not in STANDARDS:
            return rows.times(column) / (1000 if unit == "msec" else 1)
        times = timecodes.from_smpte(rows.column(column), unit)
        for row in np.flatnonzero(np.isnan(times))[:1]:
            raise rows.fault(row, column, f"every row needs a {unit} time code, hh:mm:ss:ff")
        return times

    def times(rows: Rows) -> tuple[list[float], list[float]]:
        starts, ends = (seconds(rows, column) for column in columns)
        return starts.tolist(), (np.round(starts + ends, 6) if is_duration else ends).tolist()

    return times


def _guess_smpte_standard(path: Path, chunks: Sequence[Rows], columns: Sequence[int]) -> str:
    """The lowest frame rate that fits every time code, since a time code does not state it."""
    cells = [cell for rows in chunks for c in columns for cell in rows.column(c)]
    standard = min(STANDARDS, key=lambda s: np.isnan(timecodes.from_smpte(cells, s)).sum())
    if STANDARDS[standard] < max(STANDARDS.values()):
        log.warning(
            "%s: its time codes are taken to be %s; export ss.msec too, to be sure",
            *(path, standard),
        )
    return standard
