"""Reads events or work records from their table, skipping any damage."""

import json
import sqlite3
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

ROWS_PER_READ = 200
MAX_LINEAR_PROBES = 256  # seqs tried one by one after a damaged one; past these the steps double
MAX_SEQ = 2**62

Row = tuple[int, float, bytes]  # seq, age and JSON

to_json = json.JSONEncoder(ensure_ascii=False).encode  # gives a record's text in its row


def is_damage(error: Exception) -> bool:
    """Whether the file is malformed or is no database. Every other fault has its own subclass."""
    return type(error) is sqlite3.DatabaseError


def read_records(
    db: sqlite3.Connection, table: str, after: int, on_damage: Callable[[], None] = lambda: None
) -> Iterator[tuple[float, Any]]:
    """Yields each readable record with its age, oldest first. It holds no lock between two."""
    while True:
        first = after + 1
        rows = _rows_from(db, table, first, ROWS_PER_READ) or _rows_from(db, table, first, 1)
        if rows is None:
            on_damage()
            rows = _rows_past_damage(db, table, first)
        if not rows:
            return
        before = after
        for seq, age, text in rows:
            if seq > after and (event := parse_row(text, seq)):
                after = seq
                yield age, event
            else:
                on_damage()
        if after == before:  # the rows' own numbers may be wrong too, so the least is passed
            after = max(after + 1, min(seq for seq, _, _ in rows))


def first_seq(db: sqlite3.Connection, table: str, on_damage: Callable[[], None]) -> int | None:
    """The seq of the oldest record that can be read, or None if there is none."""
    try:
        return db.execute(f"SELECT min(seq) FROM {table}").fetchone()[0]
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
    return next((event["seq"] for _, event in read_records(db, table, 0, on_damage)), None)


def is_unreadable(db: sqlite3.Connection, table: str, seq: int) -> bool:
    """Whether this record is damaged. One that retention has removed is not."""
    rows = _rows_from(db, table, seq, 1)
    return rows is None or any(found == seq and not parse_row(text, seq) for found, _, text in rows)


def _rows_from(db: sqlite3.Connection, table: str, seq: int, limit: int) -> list[Row] | None:
    """Up to `limit` rows from `seq` on, or None if one of them is on a damaged page."""
    query = f"SELECT seq, age, CAST(event AS BLOB) FROM {table} WHERE seq >= ? ORDER BY seq LIMIT ?"
    try:
        return db.execute(query, (seq, limit)).fetchall()
    except sqlite3.Error as error:
        if is_damage(error):
            return None
        raise


def _rows_past_damage(db: sqlite3.Connection, table: str, seq: int) -> list[Row] | None:
    """The first row after `seq` that is on a sound page, found by an exponential search."""

    def readable(seq: int) -> bool:
        return _rows_from(db, table, seq, 1) is not None

    bad, step = seq, 1
    while not readable(bad + step):
        bad += step
        step *= 1 if bad - seq < MAX_LINEAR_PROBES else 2
        if bad + step > MAX_SEQ:
            return None
    first = bad + bisect_left(range(bad, bad + step), True, key=readable)
    return _rows_from(db, table, first, 1)


def parse_row(text: bytes, seq: int) -> Any:
    """The record in a row, or None if it is garbled."""
    with suppress(ValueError, TypeError, KeyError):
        if (event := json.loads(text))["seq"] == seq:
            return event
    return None
