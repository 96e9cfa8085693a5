"""The journal's tables and indexes, and the migration that adds the indexes and views."""

import logging
import sqlite3
from contextlib import suppress
from pathlib import Path

from engines.errors import InputError
from nodes.storage.journal.epochs import ACTIONS, WORK
from nodes.storage.journal.files import database_bytes, require_room
from nodes.storage.journal.rows import is_damage
from nodes.storage.journal.views import view_queries

log = logging.getLogger(__name__)

FORMAT = 1
TABLES = {ACTIONS: "events", WORK: "work"}  # of the streams that have a seq
LONG_S = 3600  # the few records that last longer have an index of their own
SLOW_MIGRATION_BYTES = 32 * 2**20  # a larger journal's migration is logged

# `age` is how long the journal has been in use, in seconds. It stands in for the date, which a box
# with no battery gets wrong. An outage gets a new `revision` whenever it changes, as when it ends.
SCHEMA = """
CREATE TABLE journal (id TEXT NOT NULL, last_seq INTEGER NOT NULL, age REAL NOT NULL);
CREATE TABLE events (seq INTEGER PRIMARY KEY, age REAL NOT NULL, event TEXT NOT NULL);
CREATE TABLE open_actions (
    source TEXT, person TEXT, start TEXT NOT NULL, last_seen REAL NOT NULL,
    PRIMARY KEY (source, person));
CREATE TABLE sources (source TEXT PRIMARY KEY, heard REAL NOT NULL);
CREATE TABLE outages (
    revision INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT, since REAL, until REAL, why TEXT NOT NULL, age REAL NOT NULL,
    UNIQUE (source, since));
CREATE INDEX outages_by_age ON outages (age);
"""

# A journal may lack these. They need no new format: a release that ignores them does no harm.
# `open_work` is what each WorkMonitor has saved. Pruning moves a watch's `since` on from `began`.
# `migrated` has the records that were there before the indexes, and what indexing added for each.
ADDITIONS = """
CREATE TABLE IF NOT EXISTS epochs (
    stream TEXT, first INTEGER, last INTEGER NOT NULL, epoch TEXT NOT NULL,
    PRIMARY KEY (stream, first)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS work (seq INTEGER PRIMARY KEY, age REAL NOT NULL, event TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS open_work (
    source TEXT, key TEXT, state TEXT NOT NULL, PRIMARY KEY (source, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS watches (
    source TEXT, began REAL, since REAL NOT NULL, until REAL NOT NULL, stopped INTEGER NOT NULL,
    age REAL NOT NULL, PRIMARY KEY (source, began)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS degradations (
    source TEXT, since REAL, until REAL NOT NULL, why TEXT NOT NULL, lost REAL NOT NULL,
    station TEXT, age REAL NOT NULL, PRIMARY KEY (source, since)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS degradations_by_age ON degradations (age);
CREATE TABLE IF NOT EXISTS replays (
    epoch TEXT, source TEXT, take TEXT, recorded_epoch TEXT, first_seq INTEGER NOT NULL,
    first_work_seq INTEGER NOT NULL, since REAL NOT NULL, until REAL NOT NULL, age REAL NOT NULL,
    PRIMARY KEY (epoch, source, take)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS migrated (stream TEXT, last_seq INTEGER, bytes_each REAL);
"""

# Beside each stream's table is one with the columns to search by, which triggers keep in step. An
# index on the JSON itself would be corrupted by a SQLite that rounds the same digits another way.
# A row whose JSON is damaged has only its seq there.
_INDEX_ROW = f"""seq, json_extract(json, '$.time'), json_extract(json, '$.source'),
    json_extract(json, '$.person'),
    coalesce(json_extract(json, '$.kind'), json_extract(json, '$.type')),
    json_extract(json, '$.duration') > {LONG_S}"""
INDEXES = f"""
CREATE TABLE {{table}}_index (
    seq INTEGER PRIMARY KEY, time REAL, source TEXT, person TEXT, kind TEXT, is_long INTEGER);
CREATE INDEX {{table}}_by_time ON {{table}}_index (time);
CREATE INDEX {{table}}_by_source ON {{table}}_index (source, time);
CREATE INDEX {{table}}_long ON {{table}}_index (seq) WHERE is_long;
INSERT INTO {{table}}_index SELECT {_INDEX_ROW}
    FROM (SELECT seq, iif(json_valid(event), event, NULL) AS json FROM {{table}});
CREATE TRIGGER {{table}}_inserted AFTER INSERT ON {{table}} BEGIN
    INSERT INTO {{table}}_index SELECT {_INDEX_ROW}
    FROM (SELECT new.seq AS seq, iif(json_valid(new.event), new.event, NULL) AS json); END;
CREATE TRIGGER {{table}}_deleted AFTER DELETE ON {{table}} BEGIN
    DELETE FROM {{table}}_index WHERE seq = old.seq; END;
"""


def has_table(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone())


def create_tables(db: sqlite3.Connection, path: Path, journal: str) -> None:
    """Creates the tables that the file lacks. `journal` is the id to give a new one."""
    if checked_version(db, path) == 0:
        db.executescript(
            f"BEGIN; {SCHEMA} INSERT INTO journal VALUES ('{journal}', 0, 0);"
            f"PRAGMA user_version = {FORMAT}; COMMIT;"
        )
    db.executescript(ADDITIONS)


def journal_row(db: sqlite3.Connection) -> tuple[str, int, float]:
    """The journal's id, last seq and age. Raises DatabaseError if they are garbled."""
    match db.execute("SELECT id, last_seq, age FROM journal").fetchone():
        case (str(journal), int(last_seq), float(age)):
            return journal, last_seq, age
    raise sqlite3.DatabaseError("the journal's own row is malformed")


def add_views(db: sqlite3.Connection) -> None:
    """Adds the indexes and views that are missing or out of date, in one transaction."""
    present = dict(db.execute("SELECT name, sql FROM sqlite_master"))
    script = [INDEXES.format(table=t) for t in TABLES.values() if f"{t}_index" not in present]
    for name, query in view_queries().items():
        if present.get(name) != (statement := f"CREATE VIEW {name} AS{query}"):
            script.append(f"DROP VIEW IF EXISTS {name}; {statement};")
    if script:
        before = database_bytes(db, with_free_pages=False)
        with db:
            db.executescript(f"BEGIN IMMEDIATE; {''.join(script)}")
            if "events_index" not in present:
                _note_migrated(db, database_bytes(db, with_free_pages=False) - before)


def _note_migrated(db: sqlite3.Connection, added_bytes: int) -> None:
    """Notes the room that indexing has taken, so that no record is pruned to pay for it."""
    held = {
        stream: db.execute(f"SELECT max(seq), count(*) FROM {table}_index").fetchone()
        for stream, table in TABLES.items()
    }
    total = sum(count for _, count in held.values())
    rows = [(stream, last, added_bytes / total) for stream, (last, count) in held.items() if count]
    db.executemany("INSERT INTO migrated VALUES (?, ?, ?)", rows)


def try_migration(db: sqlite3.Connection, path: Path) -> None:
    """Runs `add_views`. Events can be committed without them, so a failure is only logged."""
    try:
        if not has_table(db, "events_index"):
            size = path.stat().st_size
            require_room(path.parent, size * 3 // 4, "the indexes")  # in the log, and in the file
            if size > SLOW_MIGRATION_BYTES:
                log.info("indexing %s, which is done once and may take minutes", path)
        add_views(db)
    except (sqlite3.Error, OSError) as error:
        cure = "Run `edge doctor --salvage`" if is_damage(error) else "The next start tries again"
        log.warning("%s goes on without its SQL views (%s). %s", path, error, cure)
    with suppress(sqlite3.Error):  # gives back the room that the log took
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def checked_version(db: sqlite3.Connection, path: Path) -> int:
    """The journal's format, or 0 for an empty file. Raises InputError if it is too new."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise InputError(f"{path} has journal format {version}: upgrade edge")
    return version
