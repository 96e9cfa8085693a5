"""The forms in which the work's results are handed on. docs/work.md gives each one's keys."""

from collections.abc import Mapping
from typing import Any

Finding = dict[str, Any]  # a record's `type`, its `t`, and the keys of that type
Record = dict[str, Any]  # with `source`, `person`, `worker`, `origin` and `time`; yet unnumbered
Saved = dict[str, Any]  # what must outlive the process, as plain JSON

RAN_ITS_COURSE = ("finished", "next")  # the reasons of a cycle that was not broken off


class WorkRecord(dict[str, Any]):
    """A record as a subscriber gets it. Its keys can also be read as attributes."""

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(f"this {self.get('type')} record has no {key!r}") from None


def is_partly_seen(cycle: Mapping[str, Any]) -> bool:
    """Whether a cycle touches a gap. One that an older release stored says so only by `unseen`."""
    return bool(cycle.get("partly_seen") or cycle.get("unseen"))


def seconds(span: float) -> float:
    """Without the noise that subtracting two times leaves."""
    return round(span, 6)
