"""The event that marks an action's start or end, and the rule for counting actions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

EventMessage = dict[str, Any]  # an Event as it is journalled, recorded and published


@dataclass(frozen=True)
class Event:
    """A person's action starts or ends. docs/events.md gives the meaning of each field."""

    v: int
    journal: str
    seq: int
    kind: str
    reason: str
    source: str
    person: str
    action: str
    origin: str
    t: float
    time: float
    seen: float
    confidence: float
    position: list[float] | None
    duration: float | None = None
    zone: str | None = None
    epoch: str = ""
    bin: str | None = None
    late: bool = False

    @property
    def is_counted(self) -> bool:
        """True for just one event of each action that was seen to begin."""
        return self.kind == "start" and self.reason == "boundary"

    @staticmethod
    def from_message(message: Mapping[str, Any]) -> Event:
        """Keys that this version does not know are left out."""
        return Event(**{key: message[key] for key in Event.__match_args__ if key in message})

    def to_message(self) -> EventMessage:
        message = vars(self).copy()
        if self.kind != "end":
            del message["duration"], message["bin"]
        if not self.late:
            del message["late"]
        return message
