"""What a new sink takes over from the journal, as it is noted in the recording.

A sink that dies leaves only what it had committed: the starts of its open actions, and the work
state that it had saved. A replay gives the same results only if it loses and keeps the same.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from engines.stages.packet import RESUME
from engines.work.marks.station import without_names
from engines.work.records import Saved
from nodes.storage.recordings.format import Note, read_inputs


class Resumption(NamedTuple):
    """One source's part of it."""

    position: str  # how far the journal had got, as a COMMIT note gives that
    last_seen: Mapping[str, tuple[float, float]]  # by person: an open action's start and last `t`
    saved: Mapping[str, Saved]  # its WorkMonitor's state
    is_removed: bool  # from the config, so that its passes and alerts were broken off

    @staticmethod
    def from_json(text: str) -> Resumption:
        return Resumption(**json.loads(text))

    def to_json(self) -> str:
        return json.dumps(self._asdict())

    def anonymous(self) -> Resumption:
        """For `by_station`, which may have been turned on since the state was saved."""
        return self._replace(saved=without_names(dict(self.saved)))


def read_resumption(path: Path, source: str) -> Resumption | None:
    """None unless a sink began with this recording, and its format has notes."""
    opening = takewhile(lambda one: isinstance(one, Note), read_inputs(path, quiet=True))
    for note in opening:
        if isinstance(note, Note) and (note.source, note.kind) == (source, RESUME):
            return Resumption.from_json(note.text)
    return None
