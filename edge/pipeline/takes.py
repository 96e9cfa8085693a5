"""Identifies a source's files by their content, whatever their place or date."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from nodes.files.joints.detectors.frame_folder import frame_files
from nodes.source import Source

BLOCK_BYTES = 2**16
MAX_BLOCKS = 1024  # that are read of one source. More than that is sampled evenly


def identify_takes(sources: Mapping[str, Source]) -> dict[str, str]:
    """A digest for each source that plays files, except recordings, which have ids of their own."""
    takes = {}
    for name, source in sources.items():
        if source.origin == "replay" and not source.recordings():
            with suppress(OSError):  # its capture node says what cannot be read
                takes[name] = _digest(source.files())
    return takes


def _files_of(path: Path) -> Sequence[Path]:
    if not path.is_dir():
        return [path]
    return sorted(path.rglob("*.png")) or frame_files(path)


def _digest(paths: Sequence[Path]) -> str:
    files = [file for path in paths for file in _files_of(path)]
    sizes = [file.stat().st_size for file in files]
    digest = hashlib.sha256(str(sizes).encode())
    blocks = [
        (file, at)
        for file, size in zip(files, sizes, strict=True)
        for at in range(0, size, BLOCK_BYTES)
    ]
    for file, at in blocks[:: len(blocks) // MAX_BLOCKS + 1]:
        with file.open("rb") as stream:
            stream.seek(at)
            digest.update(stream.read(BLOCK_BYTES))
    return digest.hexdigest()
