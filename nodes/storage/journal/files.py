"""The journal's files, which can be deleted or replaced under it with no write failing."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from engines.disk.atomic import replacing
from engines.disk.private import (
    make_private_file,
    make_private_folder,
    make_private_if_public,
    private_opener,
)

FILE = "journal.sqlite3"
LOG, INDEX = f"{FILE}-wal", f"{FILE}-shm"  # SQLite's, which belong to one database alone
DAMAGED = "damaged-{}.sqlite3"  # what a salvage sets aside, by number
RESERVE = 32 * 2**20  # bytes held back on the disk, for the day that something else fills it


class OpenFiles:
    """The files that a connection has just opened, as against those that have their names now."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths = {name: folder / name for name in (FILE, LOG, INDEX)}
        self._opened = self._present()

    @property
    def in_place(self) -> bool:
        return self._present() == self._opened

    @property
    def replaced(self) -> bool:
        return _identity(self._paths[FILE]) not in (None, self._opened[FILE])

    def put_back(self, db: sqlite3.Connection) -> None:
        """Writes all that `db` holds to the journal's place again, and closes it."""
        make_private_folder(self._folder)
        (size,) = db.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        )
        require_room(self._folder, *size)
        with replacing(self._folder / FILE) as draft:
            with closing(sqlite3.connect(draft)) as copy:
                db.backup(copy)
            db.close()
            for name in (LOG, INDEX):
                (self._folder / name).unlink(missing_ok=True)

    def withdraw_log(self) -> None:
        """SQLite would apply it to the file that has taken the journal's place, and ruin that."""
        for name, identity in self._present().items():
            if name != FILE and identity == self._opened[name]:
                (self._folder / name).unlink(missing_ok=True)

    def _present(self) -> dict[str, tuple[int, int] | None]:
        return {name: _identity(path) for name, path in self._paths.items()}


class Reserve:
    """Room on the disk that is given up to the journal when all the rest is taken."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / "reserve"

    def hold(self, at_least: int) -> None:
        """Takes the reserve, or a quarter of what is free if that is less."""
        with suppress(OSError):
            if not self._file.exists():  # noqa: SIM102
                if (size := min(RESERVE, free_bytes(self._folder) // 4)) >= at_least:
                    with open(self._file, "wb", opener=private_opener) as file:
                        os.posix_fallocate(file.fileno(), 0, size)

    def release_if_full(self) -> bool:
        with suppress(OSError):
            if free_bytes(self._folder) < 2**20:
                self._file.unlink(missing_ok=True)
                return True
        return False


def make_journal_private(folder: Path) -> None:
    """Call it before SQLite opens the journal: its log and index take the journal's permissions."""
    make_private_folder(folder)
    make_private_file(folder / FILE)
    for path in (*folder.glob(f"{FILE}*"), *folder.glob(f"{DAMAGED.format('*')}*")):
        make_private_if_public(path)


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
