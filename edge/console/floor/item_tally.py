"""Counts one source's items and empty reaches over the last hour."""

from collections import Counter, defaultdict
from typing import Any

from engines.records import ItemRecord, ReachRecord

COUNTED_MINUTES = 60
MAX_LATEST = 8
KINDS = ("taken", "put", "empty")


class ItemTally:
    """Keeps a count for each minute, so that its size does not depend on the pace of the work."""

    def __init__(self) -> None:
        self._minutes = defaultdict[int, Counter[str]](Counter)  # by Unix time, in minutes
        self._latest: list[dict[str, Any]] = []

    def add(self, record: ItemRecord | ReachRecord) -> None:
        """Takes any item or reach. They come in the order of their decision, not of their time."""
        if record["type"] == "reach" and not record.get("empty"):
            return
        kind = record["change"] if record["type"] == "item" else "empty"
        minute = int(record["time"] // 60)
        if minute not in self._minutes:
            for old in [one for one in self._minutes if one < minute - COUNTED_MINUTES]:
                del self._minutes[old]
        self._minutes[minute][kind] += 1
        shown = {key: record.get(key) for key in ("bin", "person", "t", "time")} | {"change": kind}
        self._latest = sorted([*self._latest[1 - MAX_LATEST :], shown], key=lambda one: one["time"])

    def describe(self, now: float) -> dict[str, Any] | None:
        """Returns the counts up to the Unix time `now`, and the latest few, the newest last."""
        if not self._latest:
            return None
        first = now // 60 - COUNTED_MINUTES
        recent = [counts for minute, counts in self._minutes.items() if minute >= first]
        totals = {kind: sum(counts[kind] for counts in recent) for kind in KINDS}
        return totals | {"latest": self._latest}
