"""Findings, which are work records that still lack their header, and an alert's two findings."""

from copy import copy
from typing import Any

from typing_extensions import TypedDict

from engines.records import (
    AlertFields,
    CycleFields,
    ItemFields,
    LiftFields,
    PostureFields,
    ReachFields,
)

RESOLVED = "resolved"  # the reason for a clearing, unless its person, pass or rule ended first
# The name of the worker of whom only arms are in view, which no person can have. Records say nil.
ARMS = "\tarms"


class Attribution(TypedDict, total=False):
    """Whom a finding is about. A key that is absent means whoever it is reported for."""

    person: str | None
    worker: str | None


class AlertFinding(AlertFields, Attribution):
    """An alert. It keeps the names under which it was raised, and is cleared under them."""


class CycleFinding(CycleFields, Attribution):
    """A cycle, which may belong to an earlier track number or badge."""


class ReachFinding(ReachFields, Attribution):
    """A reach, which may have ended under an earlier badge."""


Finding = ReachFinding | ItemFields | CycleFinding | AlertFinding | PostureFields | LiftFields
Saved = dict[str, Any]  # state that must outlive the process, as plain JSON


def saved_fields(state: Any) -> Saved:
    """A dataclass's fields, each copied one level deep, which is much quicker than `asdict`."""
    return {name: copy(getattr(state, name)) for name in state.__match_args__}


def seconds(span: float) -> float:
    """Rounds away the noise that subtracting two times leaves."""
    return round(span, 6)


def raised(rule: str, t: float, text: str) -> AlertFinding:
    """A new alert. The caller keeps it, to make its clearing from."""
    return {"type": "alert", "t": seconds(t), "rule": rule, "state": "raised", "text": text}


def cleared(alert: AlertFinding | None, t: float, reason: str = RESOLVED) -> list[Finding]:
    """The finding that clears `alert` at `t`, or nothing if there is no alert."""
    if not alert:
        return []
    t, since = max(seconds(t), alert["t"]), alert["t"]
    ended = alert | {"t": t, "raised": since, "duration": seconds(t - since)}
    return [ended | {"state": "cleared", "reason": reason}]
