"""Reads the labels tables that name the action in a column: our own, and BORIS's."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from calibration.poses import MAX_NAME
from calibration.retarget import fold
from engines.errors import InputError
from engines.spans import EVERYONE, Span
from nodes.files.labels import boris, selection
from nodes.files.labels.boris import STATUS_COLUMNS
from nodes.files.labels.contents import ACTION_NAMES, PERSON_NAMES, RATE_NAMES, Contents, Timebase
from nodes.files.tables.rows import Rows, spelled
from nodes.files.tables.table import Table


def _frame_columns(*edges: str) -> tuple[str, ...]:
    forms = ("{}frame", "{}frames", "frame{}", "{}framenumber", "{}frameindex", "{}frameidx")
    return tuple(form.format(edge) for edge in edges for form in forms)


# Column names, folded, in order of preference. BORIS may have a `Start time` beside `Start (s)`.
START_COLUMNS = ("start", "starts", "starttime", "begin", "begintime", "startsec", "startseconds")
END_COLUMNS = ("end", "ends", "stop", "stops", "endtime", "stoptime", "endsec", "endseconds")
START_FRAME_COLUMNS = _frame_columns("start", "begin", "first", "from", "onset")
END_FRAME_COLUMNS = _frame_columns("end", "stop", "last", "to", "offset")
CHECKED = "checked"

YES, NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0", "")

_MODIFIER = re.compile(r"modifier(s|\d*)")
# The columns that can give a span's times, in order of preference.
_SECONDS, _EVENTS, _FRAMES = _TIME_COLUMNS = (
    (START_COLUMNS, END_COLUMNS),
    (("time",), STATUS_COLUMNS),
    (START_FRAME_COLUMNS, END_FRAME_COLUMNS),
)


def is_header(keys: list[str]) -> bool:
    return bool(set(ACTION_NAMES) & set(keys) and _time_columns(keys))


def read(table: Table, recording: Path) -> Contents:
    keys = [fold(cell) for cell in table.header]
    kind, from_boris = _time_columns(keys), boris.is_header(keys)
    first, second = (table.column(*names) or 0 for names in kind)
    if from_boris:
        chunks = boris.own_rows(table, recording, first)
    else:
        chunks = selection.own_rows(table, recording, selection.by_columns(table, recording))
    spans = list((_start_stop_events if kind == _EVENTS else _spans)(table, chunks, first, second))
    if kind == _FRAMES:
        _check_frame_numbers(chunks, (first, second))
        return Contents(spans, Timebase("frames", _rate(table, chunks), "last" in keys[second]))
    if from_boris and chunks:
        spans = boris.on_own_media(table, chunks[0], recording, spans)
    return Contents(spans, Timebase("video" if from_boris else "take"))


def _time_columns(keys: list[str]) -> tuple[tuple[str, ...], ...]:
    return next((kind for kind in _TIME_COLUMNS if all(set(keys) & set(n) for n in kind)), ())


def _spans(table: Table, chunks: Iterable[Rows], start: int, end: int) -> Iterator[Span]:
    """A row for each span: our own kind, and BORIS's aggregated events."""
    for rows, actions, people in _with_actions(table, chunks):
        starts, ends = _times(table, rows, start), _times(table, rows, end)
        yield from map(Span, starts, ends, actions, people, rows.lines, _checked(table, rows))


def _checked(table: Table, rows: Rows) -> list[bool | None]:
    if (column := table.column(CHECKED)) is None:
        return [None] * len(rows)
    answers = rows.texts(column, str.lower)
    for row, answer in enumerate(answers):
        if answer not in (*YES, *NO):
            raise rows.fault(row, column, "write yes, or no for a guess")
    return [answer in YES for answer in answers]


def _check_frame_numbers(chunks: Iterable[Rows], columns: Sequence[int]) -> None:
    for rows in chunks:
        numbers = rows.numbers(columns)
        for row, edge in np.argwhere((numbers % 1 != 0) | (numbers < 0))[:1]:
            cure = "give a whole frame number from 0 up, or seconds in the columns start and end"
            raise rows.fault(row, columns[edge], cure)


def _rate(table: Table, chunks: Sequence[Rows]) -> float | None:
    """The frames a second at which the frames were counted, if a column states that."""
    if (column := table.column(*RATE_NAMES)) is None:
        return None
    rate = None
    for rows in chunks:
        for row, stated in enumerate(rows.numbers([column])[:, 0].tolist()):
            if not np.isnan(stated) and not 0 < stated == (rate := rate or stated) < np.inf:
                raise rows.fault(row, column, "give one rate above 0 for a recording, or none")
    return rate


def _start_stop_events(
    table: Table, chunks: Iterable[Rows], time: int, status: int
) -> Iterator[Span]:
    """BORIS's tabular events: a row where a behaviour starts, and another where it stops."""
    open_spans: dict[tuple[str, str], Span] = {}
    for rows, actions, people in _with_actions(table, chunks):
        times, statuses = _times(table, rows, time), rows.texts(status, str.upper)
        for row, here in enumerate(map(Span, times, times, actions, people, rows.lines)):
            key = here.action, here.person
            if statuses[row] == "POINT":
                yield here
            elif statuses[row] == "START" and key not in open_spans:
                open_spans[key] = here
            elif statuses[row] == "STOP" and key in open_spans:
                yield open_spans.pop(key)._replace(end=here.end)
            else:
                raise rows.fault(row, status, f"{here.action!r} must START and STOP in turn")
    for span in open_spans.values():
        raise InputError(
            f"{table.path}:{span.line}: {span.action!r} starts and never stops; add its STOP"
        )


def _times(table: Table, rows: Rows, column: int) -> list[float]:
    times, offset = rows.times(column), boris.offset(table, rows)
    return list((np.round(times - offset, 6) if offset.any() else times).tolist())


def _with_actions(
    table: Table, chunks: Iterable[Rows]
) -> Iterator[tuple[Rows, list[str], list[str]]]:
    """The rows, with each one's action and person."""
    who, known = table.column(*PERSON_NAMES), dict[str, str]()
    for rows in chunks:
        people = [EVERYONE] * len(rows) if who is None else rows.people(who)
        people = [EVERYONE if person == boris.NO_SUBJECT else person for person in people]
        yield rows, [spelled(action, known) for action in _actions(table, rows)], people


def _actions(table: Table, rows: Rows) -> Iterator[str]:
    """BORIS's behaviour `pick` with the modifier `high` is the action `pick_high`."""
    what = table.column(*ACTION_NAMES) or 0
    modifiers = [c for c, cell in enumerate(table.header) if _MODIFIER.fullmatch(fold(cell))]
    for row, (behavior, *cells) in enumerate(
        zip(*map(rows.texts, [what, *modifiers]), strict=True)
    ):
        chosen = [word for cell in cells for word in cell.split("|") if word not in ("", "None")]
        action = behavior and "_".join([behavior, *chosen])
        if len(action) > MAX_NAME:
            raise rows.fault(row, what, f"with its modifiers it has over {MAX_NAME} characters")
        yield action
