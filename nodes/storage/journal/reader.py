"""Reads a journal from outside the sink. Any read may raise sqlite3.Error."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from engines.records import EventMessage, Record
from nodes.storage.journal.epochs import ACTIONS, OUTAGES, WORK, Epochs
from nodes.storage.journal.files import FILE, connect_read_only
from nodes.storage.journal.rows import (
    ROWS_PER_READ,
    is_damage,
    parse_row,
    read_records,
    records_after,
)
from nodes.storage.journal.schema import LONG_S, TABLES, checked_version, has_table, journal_row
from nodes.storage.journal.spans import Degradation, Outage, Replay, Watch

TIME_MARGIN_S = 0.001  # SQLite may round a time's last digit otherwise than Python does


class StreamBatch(NamedTuple):
    """The next part of a stream, for a process that follows it."""

    events: list[Any]  # or work records
    reached: int  # the seq to go on from
    missed: int  # how many before that were removed by retention or damage


class JournalReader:
    """Reads a journal, even one in use, and never holds it up. It skips what is damaged."""

    def __init__(self, path: Path, *, timeout: float = 5.0) -> None:
        """Opens it read-only. `path` is a state_dir, or the file in one."""
        path = path / FILE if path.is_dir() else path
        self._db = connect_read_only(path, timeout)
        self.found_damage = False
        try:
            checked_version(self._db, path)
            self.id, self.last_seq, _ = journal_row(self._db)
        except Exception:
            self.close()
            raise

    def first(self, stream: str) -> int:
        """The seq of the stream's oldest readable record, or the next seq if it has none."""
        return next((one["seq"] for one in self.after(0, 1, stream)), self.newest(stream) + 1)

    def after(self, seq: int, limit: int = 1000, stream: str = ACTIONS) -> list[Any]:
        """Up to `limit` records that follow `seq`."""
        if not has_table(self._db, table := TABLES[stream]):
            return []
        return [one for _, one in records_after(self._db, table, seq, limit, self._note_damage)]

    def batch(self, seq: int, newest: int, stream: str, limit: int = 1000) -> StreamBatch:
        """The records after `seq`. `newest` was committed before this call, and may be gone."""
        events = self.after(seq, limit, stream)
        reached = events[-1]["seq"] if events else newest
        return StreamBatch(events, reached, reached - seq - len(events))

    def events(self, after: int = 0) -> Iterator[EventMessage]:
        """The events after a seq, oldest first."""
        return self._stored(ACTIONS, after)

    def work_records(self, after: int = 0) -> Iterator[Record]:
        """The work records after a seq, oldest first."""
        return self._stored(WORK, after)

    def select(
        self,
        stream: str,
        *,
        since: float = -math.inf,
        until: float = math.inf,
        source: str | None = None,
        kind: str | None = None,
        long: bool = False,
        after: int = 0,
    ) -> Iterator[Any]:
        """The records whose `time` is from `since` to before `until`, in order from seq `after`.

        `kind` is an event's kind or a work record's type. `long` keeps only those that last over
        LONG_S. Where the indexes are missing or damaged, it reads the whole stream.
        """
        seqs = self.seqs_between(stream, since, until, source)
        terms = ["+time >= :since AND +time < :until"]  # `+` keeps SQLite to the order of seqs
        terms += ["+source = :source"] * (source is not None) + ["kind = :kind"] * bool(kind)
        condition = f"({' AND '.join(terms)} OR time IS NULL OR +seq >= :stop)"
        condition += " AND is_long" * long
        values = _period(since, until, source) | {"kind": kind, "stop": seqs.stop}
        for record in self._indexed(stream, max(after, seqs.start - 1), condition, values):
            if (
                since <= record["time"] < until
                and source in (None, record["source"])
                and kind in (None, record.get("kind") or record.get("type"))
                and (not long or record.get("duration", 0) > LONG_S)
            ):
                yield record

    def seqs_between(
        self, stream: str, since: float, until: float, source: str | None = None
    ) -> range:
        """A range with the seq of every record of that period and source, and perhaps others."""
        index, period = f"{TABLES[stream]}_index", "time >= :since AND time < :until"
        if has_table(self._db, index) and (math.isfinite(since) or math.isfinite(until)):
            query = f"SELECT min(+seq), max(+seq) FROM {index} WHERE {period}"
            query += " AND source = :source" * (source is not None)
            with self._noting_damage():
                first, last = self._db.execute(query, _period(since, until, source)).fetchone()
                return range(first or 1, (last or 0) + 1)
        return range(1, self.newest(stream) + 1)

    def open_starts(self) -> list[EventMessage]:
        """The start of each action that has no end yet."""
        return [json.loads(start) for (start,) in self._rows("open_actions", ["start"], "rowid")]

    def epochs(self, stream: str) -> Epochs:
        return Epochs(self._db, stream)

    def newest(self, stream: str) -> int:
        """The last number that the stream has used, even if that record has been pruned."""
        if stream == OUTAGES:
            return dict(self._db.execute("SELECT * FROM sqlite_sequence")).get("outages", 0)
        if stream == WORK:
            return self.epochs(WORK).newest if has_table(self._db, "epochs") else 0
        return self.last_seq

    def watches(self) -> list[Watch]:
        rows = self._rows("watches", Watch._fields, "since")
        return [Watch(name, since, until, bool(stopped)) for name, since, until, stopped in rows]

    def degradations(self) -> list[Degradation]:
        rows = self._rows("degradations", Degradation._fields, "since")
        return list(map(Degradation._make, rows))

    def replays(self) -> list[Replay]:
        return list(map(Replay._make, self._rows("replays", Replay._fields, "age")))

    def heard(self) -> dict[str, float]:
        """The Unix time at which each source last gave a frame."""
        return dict(self._db.execute("SELECT source, heard FROM sources"))

    def outages(self, after: int = 0, limit: int = -1) -> dict[int, Outage]:
        """The outages that have changed since the revision `after`, by their revision."""
        rows = self._db.execute(
            "SELECT revision, source, since, until, why FROM outages WHERE revision > ? "
            "ORDER BY revision LIMIT ?",
            (after, limit),
        )
        return {revision: Outage(*fields) for revision, *fields in rows}

    def first_fault(self) -> str | None:
        """The first fault that SQLite's integrity check finds, if any."""
        (found,) = self._db.execute("PRAGMA integrity_check(1)").fetchone()
        return None if found == "ok" else found.splitlines()[-1]

    def close(self) -> None:
        self._db.close()

    def _rows(self, table: str, columns: Sequence[str], by: str) -> Iterable[Any]:
        """A table's rows, in order. A journal from a release without that table has none."""
        query = f"SELECT {', '.join(columns)} FROM {table} ORDER BY {by}"
        return self._db.execute(query) if has_table(self._db, table) else ()

    def _stored(self, stream: str, after: int) -> Iterator[Any]:
        if has_table(self._db, table := TABLES[stream]):
            yield from (one for _, one in read_records(self._db, table, after, self._note_damage))

    def _indexed(
        self, stream: str, after: int, condition: str, values: dict[str, Any]
    ) -> Iterator[Any]:
        """The records before seq `stop` that meet a condition on the index, or all past damage.

        The condition also lets through the rows from `stop` on. If SQLite were to stop there by
        itself, one garbled seq in the index would end the search unnoticed.
        """
        table = TABLES[stream]
        query = (
            f"SELECT seq, CAST(event AS BLOB) FROM {table}_index LEFT JOIN {table} USING (seq) "
            f"WHERE seq > :after AND {condition} ORDER BY seq LIMIT {ROWS_PER_READ}"
        )
        if has_table(self._db, f"{table}_index"):
            with self._noting_damage():
                while after + 1 < values["stop"] and (
                    rows := self._db.execute(query, values | {"after": after}).fetchall()
                ):
                    seqs = [after, *(seq for seq, _ in rows)]
                    records = [parse_row(text, seq) for seq, text in rows]
                    if None in records or seqs != sorted(set(seqs)):
                        raise sqlite3.DatabaseError("a record or its index is garbled")
                    yield from (record for record in records if record["seq"] < values["stop"])
                    after = seqs[-1]
                return
        yield from self._stored(stream, after)

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        """Leaves the block at a damaged page. Other errors pass."""
        try:
            yield
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self._note_damage()

    def _note_damage(self) -> None:
        self.found_damage = True


def _period(since: float, until: float, source: str | None) -> dict[str, Any]:
    return {"since": since - TIME_MARGIN_S, "until": until + TIME_MARGIN_S, "source": source}
