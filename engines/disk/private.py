"""Files and folders for their owner alone, whatever the umask. All personal data goes in these."""

import logging
import os
import stat
from contextlib import suppress
from pathlib import Path

log = logging.getLogger(__name__)

FILE_MODE, FOLDER_MODE = 0o600, 0o700
UMASK = 0o077  # for a process that writes nothing but personal data


def private_opener(path: str | Path, flags: int) -> int:
    """For `open(path, "xb", opener=private_opener)`. A file that exists keeps its permissions."""
    return os.open(path, flags, FILE_MODE)


def make_private_file(path: Path) -> None:
    """Makes an empty file for a library to write to, unless the file exists.

    One that exists is not even opened: closing it would release this process's SQLite locks on it.
    """
    with suppress(FileExistsError):
        os.close(private_opener(os.path.realpath(path), os.O_WRONLY | os.O_CREAT | os.O_EXCL))


def make_private_folder(folder: Path) -> None:
    """Makes the folder and its missing parents. Those that exist keep their permissions."""
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(FOLDER_MODE, exist_ok=True)


def make_private_if_public(path: Path) -> None:
    """Closes a file or folder that is open to every user, as earlier releases left theirs.

    One that is open only to its group has been shared on purpose, and stays as it is.
    """
    try:
        mode = path.stat().st_mode
        if mode & stat.S_IRWXO:
            path.chmod(mode & stat.S_IRWXU)
    except FileNotFoundError:
        pass
    except OSError as error:  # it is another user's, or its file system has no permissions
        log.warning("%s is open to every user, and cannot be closed: %s", path, error.strerror)
