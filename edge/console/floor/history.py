"""A page of the journal's events, alerts or cycles, the newest first."""

import sqlite3
from bisect import bisect_left
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

from engines.errors import InputError
from nodes.storage.journal import ACTIONS, FILE, WORK, JournalReader

Kind = Literal["alerts", "cycles", "events"]

PAGE = 50
AT_ONCE = 500
MOST_READ = 10_000  # for one page, which may then be short
SLACK = 200  # records: one is numbered when it is sent, which may be well after it began

WANTED: dict[Kind, Callable[[dict[str, Any]], bool]] = {
    "alerts": lambda record: record["type"] == "alert" and record["state"] == "raised",
    "cycles": lambda record: record["type"] == "cycle",
    "events": lambda event: event["kind"] == "end",  # which knows how long it took
}


def read_history(
    state_dir: Path, kind: Kind, source: str | None, before: int | None, until: float | None
) -> dict[str, Any]:
    """What lies `before` a seq and `until` a Unix time. `next` is the next page's `before`."""
    if not (state_dir / FILE).exists():
        return {"items": [], "next": None}
    stream, items = ACTIONS if kind == "events" else WORK, list[dict[str, Any]]()
    try:
        with closing(JournalReader(state_dir)) as journal:
            first, end = journal.first(stream), journal.newest(stream) + 1
            if before is None and until is not None:
                before = _first_after(journal, stream, range(first, end), until) + SLACK
            end = min(end, before or end)
            last_resort = max(end - MOST_READ, first)
            while end > last_resort and len(items) < PAGE:
                start = max(end - AT_ONCE, first)
                for record in reversed(journal.after(start - 1, end - start, stream)):
                    item = _from_its_start(record) if kind == "events" else record
                    in_time = record["seq"] < end and (until is None or item["time"] <= until)
                    if in_time and source in (None, record["source"]) and WANTED[kind](record):
                        items.append(item)
                end = start
    except sqlite3.Error as error:
        raise InputError(f"the journal cannot be read ({error}): run `edge doctor`") from error
    end = items[PAGE - 1]["seq"] if len(items) > PAGE else end
    return {"items": items[:PAGE], "next": end if end > first else None}


def _first_after(journal: JournalReader, stream: str, seqs: range, time: float) -> int:
    def is_after(seq: int) -> bool:
        return all(record["time"] > time for record in journal.after(seq - 1, 1, stream))

    return seqs.start + bisect_left(seqs, True, key=is_after)


def _from_its_start(event: dict[str, Any]) -> dict[str, Any]:
    lasted = event.get("duration", 0)
    return event | {"t": event["t"] - lasted, "time": event["time"] - lasted}
