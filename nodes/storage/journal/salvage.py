"""Makes a sound journal of all that can be read in a damaged one, with the same id and seqs."""

import json
import mmap
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from engines.disk.atomic import replacing
from nodes.storage.journal.epochs import ACTIONS, OUTAGES, WORK
from nodes.storage.journal.files import (
    DAMAGED,
    FILE,
    SHM_FILE,
    WAL_FILE,
    connect_read_only,
    make_journal_private,
    require_room,
)
from nodes.storage.journal.rows import is_damage, is_unreadable, read_records, to_json
from nodes.storage.journal.schema import TABLES, add_views, create_tables, has_table, journal_row

IDENTITY = rb'"v": 1, "journal": "\w+", "seq": (\d{1,18}),'
RECORD_STARTS = {
    ACTIONS: re.compile(rb"\{" + IDENTITY),
    WORK: re.compile(rb'\{"type": "\w+", ' + IDENTITY),
}
MAX_RECORD_BYTES = 4096  # a record that is longer is not all on one page

# Queries that rebuild a damaged table from the events themselves.
REBUILD_QUERIES = {
    "epochs": " UNION ALL ".join(
        f"""SELECT '{stream}', min(seq), max(seq), json_extract(event, '$.epoch') AS epoch
        FROM {table} WHERE epoch IS NOT NULL GROUP BY epoch"""
        for stream, table in TABLES.items()
    ),
    "open_actions": """
        SELECT source, person, event, json_extract(event, '$.seen') FROM (
            SELECT json_extract(event, '$.source') AS source,
                json_extract(event, '$.person') AS person, event, max(seq)
            FROM events GROUP BY source, person)
        WHERE json_extract(event, '$.kind') = 'start'""",
}
JSON_COLUMNS = {"open_actions": "start", "open_work": "state"}
OTHER_TABLES = (
    "epochs", *JSON_COLUMNS, "sources", "outages", "watches", "degradations", "replays", "migrated"
)  # fmt: skip


class Salvaged(NamedTuple):
    """The result of a salvage."""

    saved: int  # events and work records
    lost: int  # of those after the oldest that was saved
    damaged: Path  # where the damaged file is kept

    def __str__(self) -> str:
        return (
            f"{self.saved:,} events were saved, and {self.lost:,} among them are lost. The damaged "
            f"file is kept as {self.damaged}"
        )


def salvage(folder: Path) -> Salvaged:
    """Replaces a journal that is not in use. After OSError or sqlite3.Error it is as it was."""
    path = folder / FILE
    require_room(folder, path.stat().st_size)
    make_journal_private(folder)
    names = (folder / DAMAGED.format(number) for number in count(1))
    aside = next(name for name in names if not name.exists())
    with replacing(path) as draft:
        with closing(connect_read_only(path)) as old, closing(sqlite3.connect(draft)) as new:
            create_tables(new, draft, "")
            add_views(new)
            with new:
                for stream in TABLES:
                    _copy_stream(old, new, folder, stream)
                for table in OTHER_TABLES:
                    if not _copy_table(old, new, table) and table in REBUILD_QUERIES:
                        new.execute(f"INSERT OR IGNORE INTO {table} {REBUILD_QUERIES[table]}")
                saved, lost = _set_counters(old, new)
        os.link(path, aside)  # so that at no moment is there no journal
        with suppress(FileNotFoundError):
            (folder / WAL_FILE).rename(f"{aside}-wal")
        (folder / SHM_FILE).unlink(missing_ok=True)
    return Salvaged(saved, lost, aside)


def _copy_stream(
    old: sqlite3.Connection, new: sqlite3.Connection, folder: Path, stream: str
) -> None:
    """Copies each record that SQLite can read, and then those that only a search finds."""
    if _lacks_table(old, table := TABLES[stream]):
        return
    rows = ((event["seq"], age or 0, to_json(event)) for age, event in read_records(old, table, 0))
    new.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)

    # Damage near the table's root hides sound pages from SQLite, but their JSON is in plain sight.
    for seq, content in (
        found for name in (WAL_FILE, FILE) for found in _search(folder / name, stream)
    ):
        known = new.execute(f"SELECT 1 FROM {table} WHERE seq = ?", (seq,)).fetchone()
        if not known and is_unreadable(old, table, seq):
            with suppress(ValueError):
                event, _ = json.JSONDecoder().raw_decode(content.decode(errors="replace"))
                new.execute(f"INSERT INTO {table} VALUES (?, -1, ?)", (seq, to_json(event)))

    # Each that was found so takes the age of the next that has one.
    _, _, later = _readable_journal_row(old) or ("", 0, 0)
    ageless = new.execute(f"SELECT seq FROM {table} WHERE age < 0 ORDER BY seq DESC").fetchall()
    new.executemany(
        f"UPDATE {table} SET age = coalesce((SELECT age FROM {table} WHERE seq > :seq "
        "ORDER BY seq LIMIT 1), :age) WHERE seq = :seq",
        ({"seq": seq, "age": later} for (seq,) in ageless),
    )


def _lacks_table(db: sqlite3.Connection, table: str) -> bool:
    """Whether the table is known to be missing, which it is not if the schema is damaged."""
    with suppress(sqlite3.DatabaseError):
        return not has_table(db, table)
    return False


def _search(path: Path, stream: str) -> Iterator[tuple[int, bytes]]:
    """Finds what looks like a record in the file's bytes. Yields its seq and those bytes."""
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            at = 0
            while found := RECORD_STARTS[stream].search(content, at):
                at = found.end()
                yield int(found[1]), content[found.start() : found.start() + MAX_RECORD_BYTES]


def _copy_table(old: sqlite3.Connection, new: sqlite3.Connection, table: str) -> bool:
    """Copies a table as far as it can be read. Returns whether that was all of it."""
    try:
        for row in old.execute(f"SELECT * FROM {table}"):
            new.execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    except sqlite3.DatabaseError:
        return False
    column = JSON_COLUMNS.get(table)
    garbled = f"DELETE FROM {table} WHERE NOT json_valid({column})"
    return not (column and new.execute(garbled).rowcount)


def _set_counters(old: sqlite3.Connection, new: sqlite3.Connection) -> tuple[int, int]:
    """Moves each counter past all numbers in use. Returns how many records are saved and lost."""
    used = dict(new.execute("SELECT stream, max(last) FROM epochs GROUP BY stream"))
    summary = "SELECT count(*), min(seq), max(seq), max(age), json_extract(event, '$.journal') FROM"
    saved, first, last, age, journal = new.execute(f"{summary} events").fetchone()
    records, oldest, newest, work_age, work_journal = new.execute(f"{summary} work").fetchone()
    if records and newest > used.get(WORK, 0):  # the epochs are that stream's only counter
        new.execute(f"REPLACE INTO epochs SELECT * FROM ({REBUILD_QUERIES['epochs']})")
        used[WORK] = newest
    inferred = journal or work_journal, 0, max(age or 0, work_age or 0)
    journal, last_seq, age = _readable_journal_row(old) or inferred
    if not journal:
        raise sqlite3.DatabaseError("nothing in it can be read")
    last_seq = max(last_seq, last or 0, used.get(ACTIONS, 0))
    new.execute("UPDATE journal SET id = ?, last_seq = ?, age = ?", (journal, last_seq, age))
    new.execute("DELETE FROM sqlite_sequence")
    new.execute(
        "INSERT INTO sqlite_sequence SELECT 'outages', max(coalesce(max(revision), 0), ?) "
        "FROM outages",
        (used.get(OUTAGES, 0),),
    )
    lost = last_seq - first + 1 - saved if saved else 0
    return saved + records, lost + (used.get(WORK, 0) - oldest + 1 - records if records else 0)


def _readable_journal_row(db: sqlite3.Connection) -> tuple[str, int, float] | None:
    try:
        return journal_row(db)
    except sqlite3.Error as error:
        if is_damage(error):
            return None
        raise
