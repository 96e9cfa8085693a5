"""A source's own saved state: its clock, and the marks that wait for a cycle."""

from dataclasses import dataclass, field
from typing import Any

from engines.records import CycleMark
from engines.work.findings import Saved
from engines.work.marks.keys import BADGE, Value, anonymise

STATION_KEY = ""  # the key of its saved state, among people's names, none of which is empty
MAX_WAITING_MARKS = 256  # for a procedure's next cycle; the oldest are dropped


@dataclass(slots=True)
class StationState:
    """The part of a source's state that is no one person's."""

    origin: str
    newest: float | None = None  # the time of its newest frame
    offset: float | None = None  # Unix time minus that, once anyone has been seen
    handling: dict[str, Value] = field(default_factory=dict)  # the load and the grip
    waiting: dict[str, list[CycleMark]] = field(default_factory=dict)  # by procedure

    @staticmethod
    def restore(saved: Saved) -> "StationState":
        """Drops any unclaimed badge that an older release saved here, as its age is unknown."""
        return StationState(**{key: value for key, value in saved.items() if key != "badge"})

    def clear(self, origin: str) -> None:
        self.origin, self.newest, self.offset = origin, None, None
        self.handling, self.waiting = {}, {}

    def queue_mark(self, procedure: str, mark: CycleMark) -> None:
        self.waiting[procedure] = [*self.waiting.get(procedure, ()), mark][-MAX_WAITING_MARKS:]

    def pop_marks(self, procedure: str, until: float, worker: str | None) -> list[CycleMark]:
        """Removes and returns a cycle's marks up to `until`, without other workers' badges."""
        marks, newest = self.waiting.pop(procedure, []), self.newest or 0.0
        if later := [mark for mark in marks if until < mark["t"] <= newest]:
            self.waiting[procedure] = later
        due = [mark for mark in marks if not until < mark["t"] <= newest]
        return [
            m for m in due if m["key"] != BADGE or m["value"] is None or str(m["value"]) == worker
        ]


def without_names(state: Any) -> Any:
    """A copy of saved state, or of any part of it, that names no worker."""
    if isinstance(state, list):
        return [without_names(each) for each in state]
    if not isinstance(state, dict):
        return state
    if state.keys() == {"t", "key", "value"}:
        key, value = anonymise(state["key"], state["value"])
        return state | {"key": key, "value": value}
    return {
        key: None if key in ("worker", BADGE) and isinstance(value, str) else without_names(value)
        for key, value in state.items()
    }
