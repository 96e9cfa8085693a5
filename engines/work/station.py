"""What marks have told a source, until a person or a cycle takes it up."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from engines.work.marks import Value, anonymous

MOST_MARKS = 256  # that wait for a procedure's next cycle; the oldest give way


@dataclass(slots=True)
class Station:
    """The part of a source's state that is no one person's."""

    origin: str
    newest: float | None = None  # the time of its newest frame
    offset: float | None = None  # Unix time less that, once anyone has been seen
    badge: str | None = None  # that is yet to name anyone
    handling: dict[str, Value] = field(default_factory=dict)  # the load and the grip
    waiting: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # by procedure

    def hold(self, procedure: str, mark: dict[str, Any]) -> None:
        self.waiting[procedure] = [*self.waiting.get(procedure, ()), mark][-MOST_MARKS:]

    def keep_for(self, procedures: Collection[str]) -> None:
        self.waiting = {name: marks for name, marks in self.waiting.items() if name in procedures}

    def withhold_badges(self) -> None:
        for mark in (mark for marks in self.waiting.values() for mark in marks):
            mark["key"], mark["value"] = anonymous(mark["key"], mark["value"])

    def release(self, procedure: str, until: float) -> list[dict[str, Any]]:
        """The marks of a cycle that lasted `until` then. Later ones belong to the next."""
        marks, newest = self.waiting.pop(procedure, []), self.newest or 0.0
        if later := [mark for mark in marks if until < mark["t"] <= newest]:
            self.waiting[procedure] = later
        return [mark for mark in marks if not until < mark["t"] <= newest]
