"""ELAN's tab-delimited and CSV exports, with a column for each tier or with no header at all."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from calibration.retarget import fold
from engines.errors import InputError
from engines.spans import EVERYONE, Span
from nodes.files.labels import timecodes
from nodes.files.labels.spans import ACTION_COLUMNS, MAX_OVERLAP_S, TIME_TOLERANCE_S, limited_chunks
from nodes.files.labels.timecodes import EDGES, STANDARDS
from nodes.files.tables.rows import Rows
from nodes.files.tables.table import Table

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


def is_header(keys: list[str]) -> bool:
    return _time_columns(keys) is not None


def read(table: Table) -> Iterator[Span]:
    tier, participant = table.column("tier"), table.column("participant")
    file, files = table.column("file", "filename", "filepath"), set[str]()
    tiers: dict[str, list[Span]] = {}
    known: dict[str, str] = {}
    times = _time_reader(table)
    for rows in limited_chunks(table):
        files.update(() if file is None else filter(None, map(str.strip, rows.column(file))))
        if len(files) > 1:
            raise InputError(
                f"{table.path}: it holds several files, such as {min(files)!r} and "
                f"{max(files)!r}; export each to a file of its own"
            )
        starts, ends = times(rows)
        people = [EVERYONE] * len(rows) if participant is None else rows.people(participant)
        for column, heading in enumerate(table.header):
            if column not in (tier, participant) and not _NO_TIER.fullmatch(fold(heading)):
                names = [heading] * len(rows) if tier is None else rows.people(tier)
                found = map(Span, starts, ends, rows.actions(column, known), people, rows.lines)
                for name, span in zip(names, found, strict=True):
                    if span.action:
                        tiers.setdefault(name, []).append(span)
    return _action_spans(table, tiers)


def _action_spans(table: Table, tiers: dict[str, list[Span]]) -> Iterator[Span]:
    """The spans of the tiers called `action` or, if there is none, of each tier as a person's.

    A tier such as `hand@W1` is left out, since in ELAN it is a further tier about W1.
    """
    named = [
        name for name in tiers if fold(normalize("NFKC", name).partition("@")[0]) in ACTION_COLUMNS
    ]
    read = named or [name for name in tiers if name.partition("@")[2] not in tiers or not name]
    if others := [name for name in tiers if name not in read]:
        log.info("%s: left out the tiers %s", table.path, str(others[:10])[1:-1])
    spans = [
        (span._replace(person=span.person or owner) if len(read) > 1 else span, name)
        for name in read
        for owner in [name.partition("@")[2] or (EVERYONE if named else name)]
        for span in tiers[name]
    ]
    spans.sort(key=lambda each: (each[0].person, each[0]))
    for (one, its), (other, theirs) in pairwise(spans):
        clash = one.person == other.person and one.action != other.action and its != theirs
        if clash and min(one.end, other.end) - other.start > MAX_OVERLAP_S + TIME_TOLERANCE_S:
            raise InputError(
                f"{table.path}:{other.line}: the tiers {its!r} and {theirs!r} both label "
                f"{other.person!r} at {other.start:.3f} s; call the tier of actions `action` or "
                f"`action@{other.person}`, or export it alone"
            )
    return (span for span, _ in spans)


def _time_columns(keys: list[str]) -> tuple[str, int, int, bool] | None:
    """The format, the columns of the start and of the end, and whether that is a duration."""
    for last, (unit, pattern) in product(EDGES[1:], _UNITS.items()):
        headings = [re.compile(fold(edge) + pattern) for edge in (EDGES[0], last)]
        found = [[c for c, key in enumerate(keys) if each.fullmatch(key)] for each in headings]
        if all(found):
            return unit, found[0][0], found[1][0], last == "Duration"
    return None


def _time_reader(table: Table) -> Callable[[Rows], tuple[list[float], list[float]]]:
    """A function that gives the starts and ends of some rows, in seconds."""
    found = _time_columns([fold(cell) for cell in table.header])
    assert found
    unit, *columns, is_duration = found
    if unit == "SMPTE":
        unit = _guess_smpte_standard(table, columns)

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


def _guess_smpte_standard(table: Table, columns: Sequence[int]) -> str:
    """The lowest frame rate that fits every time code, since a time code does not state it."""
    cells = [cell for rows in limited_chunks(table) for c in columns for cell in rows.column(c)]
    standard = min(STANDARDS, key=lambda s: np.isnan(timecodes.from_smpte(cells, s)).sum())
    if STANDARDS[standard] < max(STANDARDS.values()):
        log.warning(
            "%s: its time codes are taken to be %s; export ss.msec too, to be sure",
            *(table.path, standard),
        )
    return standard
