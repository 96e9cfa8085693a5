"""Repairs marker names: one marker split into several trajectories, or two people's sets alike."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nodes.files.joints.export import Export, Frames

log = logging.getLogger(__name__)

_PIECE = re.compile(r"(.+)-\d+")  # a further trajectory of the marker before the dash
_UNLABELLED = re.compile(r"(\*\d*)?")  # as Vicon calls them


def join_pieces(path: Path, export: Export) -> Export:
    """Gives each marker one column, from whichever of its pieces is seen."""
    names = _numbered_subjects(export.names)
    known, pieces = set(names), dict[str, list[int]]()
    for column, name in enumerate(names):
        if not _UNLABELLED.fullmatch(export.names[column]):
            piece = _PIECE.fullmatch(name)
            pieces.setdefault(piece[1] if piece and piece[1] in known else name, []).append(column)
    firsts = [columns[0] for columns in pieces.values()]
    warned = set[str]()

    def frames() -> Iterator[Frames]:
        for chunk in export.frames():
            xyz = chunk.xyz[:, firsts]
            for marker, (name, columns) in enumerate(pieces.items()):
                if len(columns) > 1:
                    own = chunk.xyz[:, columns]
                    seen = np.isfinite(own).all(axis=-1) & own.any(axis=-1)
                    xyz[:, marker] = own[np.arange(len(own)), seen.argmax(axis=1)]
                    if seen.sum(axis=1).max() > 1 and name not in warned:
                        warned.add(name)
                        log.warning("%s: two points are %r at once; the first is used", path, name)
            yield replace(chunk, xyz=xyz)

    return replace(export, names=list(pieces), frames=frames)


def _numbered_subjects(names: Sequence[str]) -> Sequence[str]:
    """Prefixes each name with a subject's number, if every name appears more than once."""
    counts = Counter(name for name in names if not _UNLABELLED.fullmatch(name))
    if min(counts.values(), default=1) == 1:
        return names
    counts.clear()
    numbered = []
    for name in names:
        counts[name] += 1
        numbered.append(f"{counts[name]}:{name}")
    return numbered
