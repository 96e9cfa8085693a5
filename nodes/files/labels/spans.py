"""Reads the labels tables that name the action in a column: our own, and BORIS's."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from calibration.poses import MAX_NAME
from calibration.retarget import fold
from engines.errors import InputError
from engines.spans import EVERYONE, Span
from nodes.files.tables.rows import Rows, spelled
from nodes.files.tables.table import ACTION, PERSON, Table

MAX_ROWS = 1_000_000
TIME_TOLERANCE_S = (
    1e-6  # seconds by which a frame's computed time may fall short of a written boundary
)
MAX_OVERLAP_S = 0.1  # seconds by which a span may run into the next, which then wins

# Column names, folded, in order of preference. BORIS may have a `Start time` beside `Start (s)`.
START_COLUMNS = ("start", "starts", "starttime", "begin", "begintime")
END_COLUMNS = ("end", "ends", "stop", "stops", "endtime", "stoptime")
ACTION_COLUMNS = (*ACTION, "actions", "labels", "behavior", "behaviour")
PERSON_COLUMNS = (*PERSON, "subject")
STATUS_COLUMNS = ("status", "behaviortype")
OFFSET = "timeoffsets"
CHECKED = "checked"

YES, NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0", "")

_MODIFIER = re.compile(r"modifier(s|\d*)")


def is_header(keys: list[str]) -> bool:
    def has(*columns: tuple[str, ...]) -> bool:
        return all(set(names) & set(keys) for names in columns)

    return has(START_COLUMNS, END_COLUMNS, ACTION_COLUMNS) or has(
        ("time",), STATUS_COLUMNS, ACTION_COLUMNS
    )


def is_boris(keys: list[str]) -> bool:
    return "behavior" in keys and bool(set(keys) & set(STATUS_COLUMNS))


def read(table: Table) -> Iterator[Span]:
    return _start_stop_events(table) if table.column(*END_COLUMNS) is None else _spans(table)


def limited_chunks(table: Table) -> Iterator[Rows]:
    """The table's chunks. Too many rows are refused, since all labels are held in memory."""
    count = 0
    for rows in table.chunks():
        if (count := count + len(rows)) > MAX_ROWS:
            raise InputError(f"{table.path}: the limit is {MAX_ROWS:,} rows; split the recording")
        yield rows


def _spans(table: Table) -> Iterator[Span]:
    """A row for each span: our own kind, and BORIS's aggregated events."""
    edges = table.column(*START_COLUMNS) or 0, table.column(*END_COLUMNS) or 0
    for rows, actions, people in _rows_with_actions(table):
        starts, ends = (_times(table, rows, edge) for edge in edges)
        yield from map(Span, starts, ends, actions, people, rows.lines, _checked(table, rows))


def _checked(table: Table, rows: Rows) -> list[bool | None]:
    if (column := table.column(CHECKED)) is None:
        return [None] * len(rows)
    answers = rows.texts(column, str.lower)
    for row, answer in enumerate(answers):
        if answer not in (*YES, *NO):
            raise rows.fault(row, column, "write yes, or no for a guess")
    return [answer in YES for answer in answers]


def _start_stop_events(table: Table) -> Iterator[Span]:
    """BORIS's tabular events: a row where a behaviour starts, and another where it stops."""
    time, status = table.column("time") or 0, table.column(*STATUS_COLUMNS) or 0
    open_spans: dict[tuple[str, str], Span] = {}
    for rows, actions, people in _rows_with_actions(table):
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
    times, offset = rows.times(column), _offset(table, rows)
    return list((np.round(times - offset, 6) if offset.any() else times).tolist())


def _offset(table: Table, rows: Rows) -> NDArray[np.float64]:
    """What BORIS has added to the video's times. Before version 8 it stands above the header."""
    if (column := table.column(OFFSET)) is not None:
        return rows.times(column) if np.nan_to_num(rows.numbers([column])).any() else np.zeros(1)
    for line, cells in enumerate(table.above, 1):
        if cells and fold(cells[0]) == OFFSET:
            return Rows(table.path, ["", cells[0]], [line], [cells]).times(1)
    return np.zeros(1)


def _rows_with_actions(table: Table) -> Iterator[tuple[Rows, list[str], list[str]]]:
    """The rows, with each one's action and person."""
    who, observation = table.column(*PERSON_COLUMNS), table.column("observationid")
    known, observations = dict[str, str](), set[str]()
    for rows in limited_chunks(table):
        observations.update(() if observation is None else rows.texts(observation))
        if len(observations) > 1:
            raise InputError(
                f"{table.path}: it holds several observations, such as {min(observations)!r} and "
                f"{max(observations)!r}; export each to a file of its own"
            )
        people = [EVERYONE] * len(rows) if who is None else rows.people(who)
        people = [EVERYONE if person == "No focal subject" else person for person in people]
        yield rows, [spelled(action, known) for action in _actions(table, rows)], people


def _actions(table: Table, rows: Rows) -> Iterator[str]:
    """BORIS's behaviour `pick` with the modifier `high` is the action `pick_high`."""
    what = table.column(*ACTION_COLUMNS) or 0
    modifiers = [c for c, cell in enumerate(table.header) if _MODIFIER.fullmatch(fold(cell))]
    for row, (behavior, *cells) in enumerate(
        zip(*map(rows.texts, [what, *modifiers]), strict=True)
    ):
        chosen = [word for cell in cells for word in cell.split("|") if word not in ("", "None")]
        action = behavior and "_".join([behavior, *chosen])
        if len(action) > MAX_NAME:
            raise rows.fault(row, what, f"with its modifiers it has over {MAX_NAME} characters")
        yield action
