# Generated from EventMessage in records.py by docs/make_reference.py. Do not edit.
from dataclasses import dataclass
from typing import Literal

@dataclass(frozen=True)
class EventFields:
    v: int
    journal: str
    seq: int
    kind: Literal["start", "end"]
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
    depth: str | None = None
