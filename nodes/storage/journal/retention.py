"""Prunes the journal to its limits of age and size."""

import sqlite3
from collections.abc import Mapping

from pydantic import Field

from nodes.settings import Settings
from nodes.storage.journal.epochs import Epochs
from nodes.storage.journal.files import database_bytes
from nodes.storage.journal.rows import records_after
from nodes.storage.journal.schema import TABLES

MAX_PRUNED_ROWS = 100_000  # rows of a table, so that a lowered limit never stalls the sink
MIN_BYTES = 160 * 1024  # the lowest limit that leaves room for records: the schema takes 124 KB


class Retention(Settings):
    """The config's `journal` section: how much is kept."""

    max_days: float = Field(default=90, gt=0)  # of running
    max_mb: float = Field(default=1024, ge=0.1)


def prune(db: sqlite3.Connection, limits: Retention, age: float, held: Mapping[str, range]) -> None:
    """Deletes the oldest rows of every table. `held` has each stream's seqs, and `age` is now."""
    older_than = age - limits.max_days * 86400
    size = database_bytes(db, with_free_pages=False)
    for stream, last_seq, bytes_each in db.execute("SELECT * FROM migrated").fetchall():
        size -= bytes_each * max(last_seq + 1 - held[stream].start, 0)  # their indexes are free
    if (excess := 1 - max(limits.max_mb * 2**20, MIN_BYTES) / size) > 0:
        longest = max(held, key=lambda stream: len(held[stream]))
        table, seqs = TABLES[longest], held[longest]
        surplus = min(int(excess * len(seqs)) + 1, MAX_PRUNED_ROWS)
        db.execute(f"DELETE FROM {table} WHERE seq < ?", (seqs.start + surplus,))
        if oldest := records_after(db, table, 0, 1):
            older_than = max(older_than, oldest[0].age)
    for stream, seqs in held.items():
        db.execute(
            f"DELETE FROM {TABLES[stream]} WHERE seq < coalesce((SELECT seq FROM {TABLES[stream]} "
            "WHERE seq < :stop AND age >= :age ORDER BY seq LIMIT 1), :stop)",
            {"stop": seqs.start + MAX_PRUNED_ROWS, "age": older_than},
        )
        Epochs(db, stream).forget_before(seqs.start - 1)
    db.execute("DELETE FROM outages WHERE age < ? AND until IS NOT NULL", (older_than,))
    for table in ("watches", "degradations", "replays"):
        db.execute(f"DELETE FROM {table} WHERE age < ?", (older_than,))
    # A watch's `age` is that of its `until`, so this is the Unix time at which the rest was cut.
    db.execute(
        "UPDATE watches SET since = until - (age - :age) WHERE since < until - (age - :age) - 1",
        {"age": older_than},
    )
