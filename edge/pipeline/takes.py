"""Identifies a source's files by their content, whatever their place or date."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from nodes.capture.recorded import RecordedSource
from nodes.capture.sources.excerpt import Excerpt
from nodes.source import Source

BLOCK = 2**16  # bytes
MOST_BLOCKS = 1024  # that are read of one source. More than that is sampled evenly


def identify_takes(sources: Mapping[str, Source]) -> dict[str, str]:
    """Of those that play files. A recording is left out, since each of its files has an id."""
    takes = {}
    for name, source in sources.items():
        whole = source.source if isinstance(source, Excerpt) else source
        if source.origin == "replay" and not isinstance(whole, RecordedSource):
            with suppress(OSError):  # its capture node says what cannot be read
                takes[name] = _digest(list(_files(whole)))
    return takes


def _files(source: Source) -> Iterator[Path]:
    """A station has `sensors`, and fused files have `views`. Their class is slow to import."""
    if views := getattr(source, "sensors", None) or getattr(source, "views", None):
        for view in views:
            yield from _files(view)
    elif isinstance(source, RecordedSource):
        yield from source.paths
    elif path := getattr(source, "path", None):
        yield from sorted(path.rglob("*.png")) if path.is_dir() else [path]


def _digest(files: list[Path]) -> str:
    digest, sizes = hashlib.sha256(), [file.stat().st_size for file in files]
    digest.update(str(sizes).encode())
    blocks = [
        (file, at) for file, size in zip(files, sizes, strict=True) for at in range(0, size, BLOCK)
    ]
    for file, at in blocks[:: len(blocks) // MOST_BLOCKS + 1]:
        with file.open("rb") as stream:
            stream.seek(at)
            digest.update(stream.read(BLOCK))
    return digest.hexdigest()
