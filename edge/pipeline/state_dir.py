"""A pipeline's lock on its state_dir, and the folder for its sockets."""

import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from engines.disk.private import make_private_folder, private_opener
from engines.errors import InputError
from nodes.storage.journal import FILE

LOCK = "lock"
LOCK_TIMEOUT_S = 1.0  # nodes outlive a killed supervisor by a moment
MAX_PARENT_BYTES = 70  # a socket's whole path holds 107


class StateLock:
    """Keeps a second pipeline away from the journal."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        try:
            make_private_folder(state_dir)
            self._file = self._take()
        except OSError as error:
            raise InputError(f"state_dir: {error}; choose a folder that can be written") from error

    def renew(self) -> None:
        """Takes the lock again where the folder has been deleted and the journal has come back."""
        path = self._state_dir / LOCK
        with suppress(OSError):
            held = path.exists() and os.path.samestat(path.stat(), os.fstat(self._file.fileno()))
            if not held and (self._state_dir / FILE).exists():
                old, self._file = self._file, self._take()
                old.close()

    def close(self) -> None:
        self._file.close()

    def _take(self) -> BinaryIO:
        file = open(self._state_dir / LOCK, "a+b", buffering=0, opener=private_opener)  # noqa: SIM115
        deadline = time.monotonic() + LOCK_TIMEOUT_S
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return file
            time.sleep(0.05)
        file.close()
        raise InputError(
            f"state_dir: another pipeline is using the journal in {self._state_dir}. Stop it, or "
            "give this one a state_dir of its own"
        )


def is_locked(state_dir: Path) -> bool:
    try:
        with (state_dir / LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


@contextmanager
def socket_folder(state_dir: Path) -> Iterator[Path]:
    """A private folder for the sockets between the nodes, for whoever holds the lock."""
    for stale in socket_folders(state_dir):
        shutil.rmtree(stale, ignore_errors=True)
    parent, prefix = _socket_place(state_dir)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as folder:
        held = os.open(folder, os.O_RDONLY)
        fcntl.flock(held, fcntl.LOCK_SH)  # or systemd-tmpfiles would clear it after ten days
        try:
            yield Path(folder)
        finally:
            os.close(held)


def socket_folders(state_dir: Path) -> list[Path]:
    """This user's socket folders: the running pipeline's, or those that killed ones left."""
    parent, prefix = _socket_place(state_dir)
    return [f for f in parent.glob(f"{prefix}*") if os.getuid() in (0, _owner(f))]


def _owner(path: Path) -> int | None:
    with suppress(OSError):
        return path.lstat().st_uid
    return None


def _socket_place(state_dir: Path) -> tuple[Path, str]:
    """The folders' parent, and the start of their names, which is the journal's own."""
    parent = Path(tempfile.gettempdir())
    if len(os.fsencode(parent)) > MAX_PARENT_BYTES:
        parent = Path("/tmp")
    return parent, f"edge-{hashlib.sha256(os.fsencode(state_dir.resolve())).hexdigest()[:8]}-"
