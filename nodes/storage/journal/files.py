"""Notices when the journal's files are deleted or replaced, and keeps room on their disk."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from engines.disk.atomic import replacing
from engines.disk.private import (
    make_private_file,
    make_private_folder,
    make_private_if_public,
    private_opener,
)

FILE = "journal.sqlite3"
WAL_FILE, SHM_FILE = f"{FILE}-wal", f"{FILE}-shm"  # SQLite's, which belong to one database alone
DAMAGED = "damaged-{}.sqlite3"  # what a salvage sets aside, by number
RESERVE_BYTES = 32 * 2**20  # held back on the disk, in case something else fills it
FULL_DISK_BYTES = 2**20  # a disk with less room counts as full


class OpenFiles:
    """Compares the files that a connection opened with those that have their names now."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths = {name: folder / name for name in (FILE, WAL_FILE, SHM_FILE)}
        self._opened = self._identities()

    @property
    def in_place(self) -> bool:
        return self._identities() == self._opened

    @property
    def replaced(self) -> bool:
        return _identity(self._paths[FILE]) not in (None, self._opened[FILE])

    def restore(self, db: sqlite3.Connection) -> None:
        """Writes all that `db` holds to the journal's place again, and closes it."""
        make_private_folder(self._folder)
        require_room(self._folder, database_bytes(db))
        with replacing(self._folder / FILE) as draft:
            with closing(sqlite3.connect(draft)) as copy:
                db.backup(copy)
            db.close()
            for name in (WAL_FILE, SHM_FILE):
                (self._folder / name).unlink(missing_ok=True)

    def delete_old_log(self) -> None:
        """Deletes the old write-ahead log, which SQLite would apply to the new file."""
        for name, identity in self._identities().items():
            if name != FILE and identity == self._opened[name]:
                (self._folder / name).unlink(missing_ok=True)

    def _identities(self) -> dict[str, tuple[int, int] | None]:
        return {name: _identity(path) for name, path in self._paths.items()}


class Reserve:
    """A file that holds room on the disk, and is deleted when the journal needs that room."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / "reserve"

    def hold(self, at_least: int = FULL_DISK_BYTES) -> None:
        """Takes the reserve, or a quarter of what is free if that is less."""
        with suppress(OSError):
            size = min(RESERVE_BYTES, free_bytes(self._folder) // 4)
            if size >= at_least and not self._file.exists():
                with open(self._file, "wb", opener=private_opener) as file:
                    os.posix_fallocate(file.fileno(), 0, size)

    def release_if_full(self) -> bool:
        with suppress(OSError):
            if free_bytes(self._folder) < FULL_DISK_BYTES:
                self._file.unlink(missing_ok=True)
                return True
        return False


def make_journal_private(folder: Path) -> None:
    """Closes the files to other users. Call it first: SQLite's own take on their permissions."""
    make_private_folder(folder)
    make_private_file(folder / FILE)
    for path in (*folder.glob(f"{FILE}*"), *folder.glob(f"{DAMAGED.format('*')}*")):
        make_private_if_public(path)


class JournalConnection(sqlite3.Connection):
    """A connection that reports a garbled schema as a DatabaseError, like any other damage."""

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        try:
            return super().execute(sql, parameters)
        except UnicodeDecodeError as error:  # SQLite's message quotes the garbled bytes
            raise sqlite3.DatabaseError("malformed database schema") from error


def connect_read_only(path: Path, timeout: float = 5.0) -> sqlite3.Connection:
    return JournalConnection(f"{path.resolve().as_uri()}?mode=ro", timeout, uri=True)


def database_bytes(db: sqlite3.Connection, *, with_free_pages: bool = True) -> int:
    pages, free, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages if with_free_pages else pages - free) * size


def free_bytes(folder: Path) -> int:
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize


def require_room(folder: Path, size: int, purpose: str = "a copy of the journal") -> None:
    if free_bytes(folder) < size:
        raise OSError(f"{folder} needs {size / 2**20:,.1f} MB of room for {purpose}")


def _identity(path: Path) -> tuple[int, int] | None:
    """The file's device and inode, or None if there is none."""
    try:
        found = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return found.st_dev, found.st_ino
