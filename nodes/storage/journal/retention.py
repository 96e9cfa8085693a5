"""How much a journal keeps, and the pruning of the rest."""

import sqlite3
from collections.abc import Mapping

from pydantic import Field

from nodes.settings import Settings
from nodes.storage.journal.epochs import Epochs
from nodes.storage.journal.schema import TABLES

PRUNED_AT_ONCE = 100_000  # rows of a table, so that a lowered limit never stalls the sink
MIN_BYTES = 160 * 1024  # the lowest limit that leaves room for records: the schema takes 120 KB


class Retention(Settings):
    """The config's `journal` section: how much is kept."""

    max_days: float = Field(default=90, gt=0)  # of running
    max_mb: float = Field(default=1024, ge=0.1)


def prune(db: sqlite3.Connection, limits: Retention, age: float, held: Mapping[str, range]) -> None:
    """Cuts every table at about one age. `held` has each stream's seqs, and `age` is now."""
    older_than = age - limits.max_days * 86400
    if (excess := 1 - max(limits.max_mb * 2**20, MIN_BYTES) / _size(db)) > 0:
        longest = max(held, key=lambda stream: len(held[stream]))
        table, seqs = TABLES[longest], held[longest]
        surplus = min(int(excess * len(seqs)) + 1, PRUNED_AT_ONCE)
        db.execute(f"DELETE FROM {table} WHERE seq < ?", (seqs.start + surplus,))
        if oldest := db.execute(f"SELECT age FROM {table} ORDER BY seq").fetchone():
            older_than = max(older_than, oldest[0])
    for stream, seqs in held.items():
        db.execute(
            f"DELETE FROM {TABLES[stream]} WHERE seq < coalesce((SELECT seq FROM {TABLES[stream]} "
            "WHERE seq < :most AND age >= :age ORDER BY seq LIMIT 1), :most)",
            {"most": seqs.start + PRUNED_AT_ONCE, "age": older_than},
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


def _size(db: sqlite3.Connection) -> int:
    pages, free, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size
