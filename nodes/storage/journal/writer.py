"""Writes the journal, and repairs it when its files are damaged or deleted."""

import json
import logging
import secrets
import sqlite3
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from engines.errors import InputError
from engines.records import EventMessage, Record
from engines.stages.sink.results import numbered
from engines.stages.sink.resumption import interrupted_end
from engines.work.findings import Saved
from nodes.storage.journal.epochs import ACTIONS, OUTAGES, WORK, Epochs
from nodes.storage.journal.files import (
    FILE,
    RESERVE_BYTES,
    JournalConnection,
    OpenFiles,
    Reserve,
    make_journal_private,
)
from nodes.storage.journal.retention import Retention, prune
from nodes.storage.journal.rows import is_damage, records_after, to_json
from nodes.storage.journal.salvage import salvage
from nodes.storage.journal.schema import (
    TABLES,
    checked_version,
    create_tables,
    journal_row,
    try_migration,
)
from nodes.storage.journal.spans import Degradation, Outage, Replay, Watch

log = logging.getLogger(__name__)

CURE = "Stop the pipeline and run `edge doctor --salvage` with its config"
MAX_IDLE_LOG_BYTES = 4 * 2**20  # a write-ahead log that has grown is cut back to this

# SQLite's words for faults that a connection does not get over. Python 3.10 gives no error codes.
RECONNECT_ERRORS = ("readonly", "disk I/O", "unable to open", "closed database")


class JournalReplaced(Exception):
    """The file is no longer what this sink has written, so it cannot go on where it was."""


class Journal:
    """The sink's connection to the journal. If `durable`, each commit waits for the disk.

    A write that fails raises sqlite3.Error, and the next one first tries to repair the cause.
    """

    _db: sqlite3.Connection
    _files: OpenFiles | None  # None while it is closed
    _synced: bool | None  # whether the connection is set to wait for the disk

    def __init__(
        self, folder: Path, retention: Retention, *, durable: bool = True, migrate: bool = True
    ) -> None:
        """Opens or creates it. To `migrate` a large one takes too long for a watched process."""
        self._folder, self._retention, self._durable = folder, retention, durable
        self._reserve = Reserve(folder)
        self._repair: Callable[[], None] | None = None
        self.epoch = secrets.token_hex(8)
        self.damage: str | None = None  # what is wrong in a part that commits do not need
        try:
            self.id, last_seq, age = self._open_or_salvage()
            # By stream: the newest seq, and its epoch
            self.last = {ACTIONS: last_seq, WORK: self.epochs(WORK).newest}
            self.last_epochs = {name: self.epochs(name).of(n) for name, n in self.last.items()}
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"state_dir: cannot open {folder / FILE} ({error}). Make room on the disk, or move "
                "the file aside to start a new journal"
            ) from error
        if migrate:
            try_migration(self._db, folder / FILE)
        self._age_origin = time.monotonic() - age
        if durable:
            self._reserve.hold()

    @property
    def last_seq(self) -> int:
        return self.last[ACTIONS]

    def first(self, stream: str) -> int:
        """The seq of the stream's oldest readable record, or the next seq if it has none."""
        oldest = self.after(0, 1, stream)
        return oldest[0]["seq"] if oldest else self.last[stream] + 1

    def epochs(self, stream: str) -> Epochs:
        return Epochs(self._db, stream)

    def commit(
        self,
        events: Sequence[EventMessage],
        work: Sequence[Record] = (),
        saved: Mapping[tuple[str, str], Saved | None] | None = None,
        replays: Sequence[Replay] = (),
    ) -> list[Any]:
        """Stores all or none, and returns the events and then the work records, numbered.

        `saved` is the state that goes with those records, by source and key, and `replays` are the
        files that they come from. Alone, these do not wait for the disk.
        """
        streams: dict[str, list[Any]] = {
            stream: numbered(messages, self.id, self.epoch, self.last[stream] + 1)
            for stream, messages in ((ACTIONS, events), (WORK, work))
            if messages
        }
        if not (streams or saved or replays):
            return []
        with self._transaction(synced=self._durable and bool(streams)) as (db, age):
            for stream, messages in streams.items():
                self._append(stream, messages, age)
            for event in streams.get(ACTIONS, ()):
                self._store_open_action(event)
            for key, state in (saved or {}).items():
                self._store_open_work(key, state)
            for replay in replays:
                db.execute(
                    "REPLACE INTO replays VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*replay, age)
                )
            db.execute("UPDATE journal SET last_seq = ?", (self.last_seq + len(events),))
        for stream, messages in streams.items():
            self.last[stream], self.last_epochs[stream] = messages[-1]["seq"], self.epoch
        return [message for messages in streams.values() for message in messages]

    def after(self, seq: int, limit: int, stream: str = ACTIONS) -> list[Any]:
        """Up to `limit` records that follow `seq`, less any that are damaged."""
        stored = records_after(self._db, TABLES[stream], seq, limit, self._note_damage)
        return [record for _, record in stored]

    def interrupted(self) -> list[EventMessage]:
        """An end, yet to be committed, for each action that the last sink left open."""
        return [interrupted_end(start, last_seen) for start, last_seen in self.open_actions()]

    def open_actions(self) -> list[tuple[EventMessage, float]]:
        """Each start that has no end, and the `t` at which its person was last seen."""
        rows = self._db.execute("SELECT start, last_seen FROM open_actions ORDER BY rowid")
        return [(json.loads(start), last_seen) for start, last_seen in rows.fetchall()]

    def open_work(self) -> dict[str, dict[str, Saved]]:
        """What each source's WorkMonitor saved last."""
        saved: dict[str, dict[str, Saved]] = {}
        for source, key, state in self._db.execute("SELECT * FROM open_work").fetchall():
            saved.setdefault(source, {})[key] = json.loads(state)
        return saved

    def heard(self) -> dict[str, tuple[float, bool]]:
        """The Unix time at which each source last gave a frame, and whether it is in an outage."""
        out = set(self._db.execute("SELECT source, since FROM outages WHERE until IS NULL"))
        rows = self._db.execute("SELECT source, heard FROM sources")
        return {source: (heard, (source, heard) in out) for source, heard in rows}

    def checkpoint(
        self,
        last_seen: Iterable[tuple[float, str, str]],
        heard: Iterable[tuple[str, float]],
        outages: Sequence[Outage],
        watches: Iterable[Watch] = (),
        degradations: Iterable[Degradation] = (),
    ) -> None:
        """Stores the sources' health and prunes. Only outages make it wait for the disk."""
        with self._transaction(synced=self._durable and bool(outages)) as (db, age):
            db.executemany(
                "UPDATE open_actions SET last_seen = ? WHERE (source, person) = (?, ?)", last_seen
            )
            db.executemany("REPLACE INTO sources VALUES (?, ?)", heard)
            db.executemany(
                "INSERT INTO watches VALUES (:source, :since, :since, :until, :stopped, :age) ON "
                "CONFLICT (source, began) DO UPDATE SET until = :until, stopped = :stopped, "
                "age = :age",
                (watch._asdict() | {"age": age} for watch in watches),
            )
            db.executemany(
                "REPLACE INTO degradations VALUES (?, ?, ?, ?, ?, ?, ?)",
                ((*span, age) for span in degradations),
            )
            for outage in outages:
                row = db.execute(
                    "REPLACE INTO outages VALUES (NULL, ?, ?, ?, ?, ?)", (*outage, age)
                )
                self.epochs(OUTAGES).extend(self.epoch, row.lastrowid or 0, row.lastrowid or 0)
        try:
            with self._transaction(synced=False) as (db, age):
                held = {stream: range(self.first(stream), n + 1) for stream, n in self.last.items()}
                prune(db, self._retention, age, held)
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self._note_damage()
            self._repair = None  # old events are not worth keeping new ones waiting for a salvage
        if self._durable:
            self._reserve.hold(at_least=RESERVE_BYTES)  # again, once a full disk has been cleared

    def close(self) -> None:
        self._db.close()

    def _append(self, stream: str, messages: Sequence[EventMessage], age: float) -> None:
        rows = ((one["seq"], age, to_json(one)) for one in messages)
        self._db.executemany(f"INSERT INTO {TABLES[stream]} VALUES (?, ?, ?)", rows)
        self.epochs(stream).extend(self.epoch, messages[0]["seq"], messages[-1]["seq"])

    def _store_open_action(self, event: EventMessage) -> None:
        who = event["source"], event["person"]
        if event["kind"] == "start":
            row = *who, to_json(event), event["seen"]
            self._db.execute("REPLACE INTO open_actions VALUES (?, ?, ?, ?)", row)
        else:
            self._db.execute("DELETE FROM open_actions WHERE (source, person) = (?, ?)", who)

    def _store_open_work(self, key: tuple[str, str], state: Saved | None) -> None:
        if state is None:
            self._db.execute("DELETE FROM open_work WHERE (source, key) = (?, ?)", key)
        else:
            self._db.execute("REPLACE INTO open_work VALUES (?, ?, ?)", (*key, json.dumps(state)))

    @contextmanager
    def _transaction(self, *, synced: bool) -> Iterator[tuple[sqlite3.Connection, float]]:
        """Runs one transaction. Yields the connection and the journal's age."""
        self._check_files()
        db, age = self._db, time.monotonic() - self._age_origin
        try:
            if synced != self._synced:
                db.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
                self._synced = synced
            with db:
                db.execute("BEGIN IMMEDIATE")
                if self._stored_position() != (self.id, self.last[ACTIONS], self.last[WORK]):
                    self._raise_replaced()
                yield db, age
                db.execute("UPDATE journal SET age = ?", (age,))
        except sqlite3.Error as error:
            if is_damage(error):
                self._repair = self._salvage_and_reopen
            elif self._reserve.release_if_full():
                with suppress(sqlite3.Error):  # so that the log's own pages are used again
                    db.execute("PRAGMA wal_checkpoint(PASSIVE)")
            elif any(words in str(error) for words in RECONNECT_ERRORS):
                self._repair = self._reopen
            raise

    def _stored_position(self) -> tuple[object, ...]:
        row = self._db.execute("SELECT id, last_seq FROM journal").fetchone()
        return *(row or ()), self.epochs(WORK).newest

    def _check_files(self) -> None:
        """Raises if the files have been deleted or replaced, and runs any repair that is due."""
        try:
            if self._files and self._files.replaced:
                self._files.delete_old_log()
                self._raise_replaced()
            if self._files and not self._files.in_place and self._repair != self._restore:
                self._repair = self._restore  # but not yet, since `rm -r` may still be at work
                raise OSError("its files have been deleted or moved")
            if self._repair:
                self._repair()
                self._repair = None
        except OSError as error:
            raise sqlite3.OperationalError(str(error)) from error

    def _restore(self) -> None:
        if self._files and not self._files.in_place:
            self._files.restore(self._db)
            log.warning("%s has been written anew, with all that it held", self._folder / FILE)
        self._reopen()

    def _salvage(self) -> None:
        self._db.close()
        self._files, self.damage = None, None
        log.error("%s was damaged. %s", self._folder / FILE, salvage(self._folder))

    def _salvage_and_reopen(self) -> None:
        self._repair = self._reopen  # if this fails, someone may yet move the file aside
        self._salvage()
        self._reopen()

    def _reopen(self) -> None:
        self._db.close()
        self._repair = self._reopen
        self._open_or_salvage()

    def _open_or_salvage(self) -> tuple[str, int, float]:
        try:
            return self._open()
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
        self._salvage()
        return self._open()

    def _open(self) -> tuple[str, int, float]:
        """Connects, and checks what a sink starts from. Returns the id, last seq and age."""
        path = self._folder / FILE
        self._files = None
        make_journal_private(self._folder)
        self._db = db = JournalConnection(path, timeout=0.2, isolation_level=None)
        self._synced = None
        checked_version(db, path)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute(f"PRAGMA journal_size_limit = {MAX_IDLE_LOG_BYTES}")
        create_tables(db, path, uuid.uuid4().hex)
        row = journal_row(db)
        try:
            self.interrupted(), self.open_work(), self.heard()
            db.execute("SELECT * FROM epochs").fetchall()
        except (ValueError, KeyError, TypeError) as error:
            raise sqlite3.DatabaseError("what was left open is malformed") from error
        self._files = OpenFiles(self._folder)
        return row

    def _raise_replaced(self) -> NoReturn:
        raise JournalReplaced(f"{self._folder / FILE} has been replaced, or has gone back in time")

    def _note_damage(self) -> None:
        if not self.damage:
            self.damage = f"some of its older events cannot be read or pruned. {CURE}"
            log.error("%s is damaged: %s", self._folder / FILE, self.damage)
