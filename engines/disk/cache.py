"""Where downloads and built engines are kept."""

import os
from pathlib import Path

from engines.errors import InputError


def cache_root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edge"


def cache_folder(name: str) -> Path:
    folder = cache_root() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"the cache {folder} cannot be made ({error.strerror}): set XDG_CACHE_HOME to a folder "
            "that this user may write"
        ) from error
    return folder


def store(path: Path, content: bytes) -> None:
    """Writes a cached file atomically, even if another process does too or the power fails."""
    partial = path.with_suffix(f".{os.getpid()}")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
