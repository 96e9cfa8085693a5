"""Reads events or work records from their table, skipping any damage."""

import json
import sqlite3
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

ROWS_PER_READ = 200
MAX_LINEAR_PROBES = 256  # seqs tried one by one after a damaged one; past these the steps double
MAX_SEQ = 2**62

# What a garbled row causes: it holds text that is not UTF-8, claims an impossible length, or has
# the number of a new row. These are matched by their words, since Python 3.10 gives no error codes.
GARBLED_ROW_ERRORS = ("Could not decode to UTF-8", "string or blob too big", "UNIQUE constraint")

Row = tuple[int, float, bytes]  # seq, age and JSON

to_json = json.JSONEncoder(ensure_ascii=False).encode  # gives a record's text in its row


class Stored(NamedTuple):
    """An event or work record, with the journal's age when it was committed."""

    age: float
    record: Any


def is_damage(error: Exception) -> bool:
    """Whether the file is malformed, is no database, or has a garbled row."""
    return type(error) is sqlite3.DatabaseError or str(error).startswith(GARBLED_ROW_ERRORS)


def read_records(
    db: sqlite3.Connection,
    table: str,
    after: int,
    on_damage: Callable[[], None] = lambda: None,
    rows_per_read: int = ROWS_PER_READ,
) -> Iterator[Stored]:
    """Yields each readable record with its age, oldest first. It holds no lock between two."""

    def read(seq: int, limit: int = 1) -> list[Stored] | None:
        return _records_from(db, table, seq, limit, on_damage)

    while True:
        found = read(after + 1, rows_per_read)
        if found is None:
            found = _first_readable(read, after + 1)
        if not found:
            return
        yield from found
        after = found[-1].record["seq"]


def records_after(
    db: sqlite3.Connection,
    table: str,
    seq: int,
    limit: int,
    on_damage: Callable[[], None] = lambda: None,
) -> list[Stored]:
    """Up to `limit` readable records that follow `seq`."""
    return list(islice(read_records(db, table, seq, on_damage, min(limit, ROWS_PER_READ)), limit))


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


def _records_from(
    db: sqlite3.Connection, table: str, seq: int, limit: int, on_damage: Callable[[], None]
) -> list[Stored] | None:
    """The sound records in up to `limit` rows from `seq` on, or None if damage leaves none.

    A row's own number may be garbled, and then SQLite's search lands on the wrong row of that page.
    So a number counts only if the record within agrees with it.
    """
    rows = _rows_from(db, table, seq, limit)
    sound = []
    for number, age, text in rows or ():
        if number >= seq and (record := parse_row(text, number)):
            sound.append(Stored(age, record))
            seq = number + 1
    if rows is None or len(sound) < len(rows):
        on_damage()
        return sound or None
    return sound


def _first_readable(read: Callable[[int], list[Stored] | None], seq: int) -> list[Stored] | None:
    """What `read` gives at the first seq from this one on that is undamaged. The steps grow."""
    bad, step = seq - 1, 1
    while read(bad + step) is None:
        bad += step
        step *= 1 if bad - seq < MAX_LINEAR_PROBES else 2
        if bad + step > MAX_SEQ:
            return None
    later = range(bad + 1, bad + step)
    return read(later.start + bisect_left(later, True, key=lambda seq: read(seq) is not None))


def parse_row(text: bytes, seq: int) -> Any:
    """The record in a row, or None if it is garbled."""
    with suppress(ValueError, TypeError, KeyError):
        if (event := json.loads(text))["seq"] == seq:
            return event
    return None
