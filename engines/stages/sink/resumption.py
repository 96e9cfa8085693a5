"""What a new sink takes over from the journal, as it is noted in the recording.

A sink that dies leaves only what it had committed: the starts of its open actions, and the work
state that it had saved. A replay gives the same results only if it loses and keeps the same.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import NamedTuple

from engines.records import EventMessage
from engines.work.findings import Saved
from engines.work.marks.station import without_names


class Resumption(NamedTuple):
    """What a new sink takes over for one source."""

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
        """The same with no worker's name, for a `by_station` that was turned on since."""
        return self._replace(saved=without_names(dict(self.saved)))


def interrupted_end(start: EventMessage, last_seen: float) -> EventMessage:
    """The end of an action that was open when its sink died."""
    lasted = max(last_seen - start["t"], 0)
    end = start.copy()
    end.update({"kind": "end", "reason": "restart", "duration": round(lasted, 6)})
    end.update({"t": max(last_seen, start["t"]), "time": start["time"] + lasted, "seen": last_seen})
    end.update({"position": None, "bin": None})
    return end
