"""Tells recordings apart by what they hold, since a name can pass from one file to another."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from edge.console.files import file_stamp
from nodes.storage.recordings.format import is_recording, read_header

BLOCKS, BLOCK_BYTES = 16, 2**16  # that are hashed, spread over a file


class Content(NamedTuple):
    """What one source in a file is, whatever the file is called."""

    fingerprint: str = ""  # empty if an earlier release read the file, and it is gone
    simulated: bool = False
    played: Sequence[str] = ()  # the paths of the files that it replayed while it was recorded


def read_contents(path: Path) -> tuple[float, dict[str, Content]]:
    """Returns when a file was begun, and its sources. A plain file has one, with an empty name."""
    return _read_contents(path, file_stamp(path))


@lru_cache(4096)
def _read_contents(path: Path, _stamp: str) -> tuple[float, dict[str, Content]]:
    if not is_recording(path):
        return path.stat().st_mtime, {"": Content(_hash_file(path))}
    header = read_header(path)
    key = header.id or _hash_file(path)  # the id stays the same while the recording grows
    return header.started, {name: _recorded(key, name, header.config) for name in header.sources}


def _recorded(key: str, name: str, config: dict[str, Any]) -> Content:
    """Describes a source or a station by the config with which it was recorded."""
    stations = {one["name"]: one["sources"] for one in config.get("stations") or ()}
    names = stations.get(name, [name])
    sensors = [one for one in config.get("sources") or () if one["name"] in names]
    return Content(
        hashlib.sha256(f"{key}/{name}".encode()).hexdigest()[:32],
        any(one.get("far", one).get("kind") == "simulated" for one in sensors),
        [path for one in sensors for path in one.get("paths") or [one.get("path")] if path],
    )


def _hash_file(path: Path) -> str:
    """Hashes the size and at most 1 MB of the bytes, so a long video takes no longer to list.

    A folder of images is known by the last of them.
    """
    if path.is_dir():
        path = max(path.rglob("*.png"), default=path)
    size = path.stat().st_size if path.is_file() else 0
    digest, stride = hashlib.sha256(str(size).encode()), max(size // BLOCKS, BLOCK_BYTES)
    if size:
        with path.open("rb") as file:
            for offset in range(0, size, stride):
                file.seek(offset)
                digest.update(file.read(BLOCK_BYTES))
    return digest.hexdigest()[:32]
