"""Reads what the sink that began a recording took over from the journal."""

from itertools import takewhile
from pathlib import Path

from engines.stages.packet import RESUME
from engines.stages.sink.resumption import Resumption
from nodes.storage.recordings.format import Note, read_inputs


def read_resumption(path: Path, source: str) -> Resumption | None:
    """Returns None unless a sink began with this recording, and its format has notes."""
    opening = takewhile(lambda one: isinstance(one, Note), read_inputs(path, quiet=True))
    for note in opening:
        if isinstance(note, Note) and (note.source, note.kind) == (source, RESUME):
            return Resumption.from_json(note.text)
    return None
