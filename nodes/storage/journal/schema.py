"""The journal's tables."""

import sqlite3
from pathlib import Path

from engines.errors import InputError
from nodes.storage.journal.epochs import ACTIONS, WORK

FORMAT = 1
TABLES = {ACTIONS: "events", WORK: "work"}  # of the streams that have a seq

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
"""


def has_table(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone())


def create_tables(db: sqlite3.Connection, path: Path, journal: str) -> None:
    """Those that it lacks. `journal` is the id for one that is new."""
    if checked_version(db, path) == 0:
        db.executescript(
            f"BEGIN; {SCHEMA} INSERT INTO journal VALUES ('{journal}', 0, 0);"
            f"PRAGMA user_version = {FORMAT}; COMMIT;"
        )
    db.executescript(ADDITIONS)


def checked_version(db: sqlite3.Connection, path: Path) -> int:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise InputError(f"{path} has journal format {version}: upgrade edge")
    return version
