"""Reads a page of the journal's events, alerts, cycles or items, the newest first."""

import sqlite3
from bisect import bisect_left
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

from engines.errors import InputError
from engines.records import EventMessage
from nodes.storage.journal import ACTIONS, FILE, WORK, JournalReader

Kind = Literal["alerts", "cycles", "events", "items"]

PAGE_SIZE = 50
BATCH_SIZE = 500
MAX_SCANNED = 10_000  # for one page, which may then be short
SEQ_MARGIN = 200  # records: one is numbered when it is sent, which may be well after it began

FILTERS: dict[Kind, Callable[[Any], bool]] = {
    "alerts": lambda record: record["type"] == "alert" and record["state"] == "raised",
    "cycles": lambda record: record["type"] == "cycle",
    "events": lambda event: event["kind"] == "end",  # which knows how long it took
    "items": lambda record: record["type"] == "item" or bool(record.get("empty")),
}


def read_history(
    state_dir: Path, kind: Kind, source: str | None, before: int | None, until: float | None
) -> dict[str, Any]:
    """Returns the `items` before a seq and up to a Unix time, and the `next` page's `before`."""
    if not (state_dir / FILE).exists():
        return {"items": [], "next": None}
    stream, items = ACTIONS if kind == "events" else WORK, list[Any]()
    try:
        with closing(JournalReader(state_dir)) as journal:
            first, end = journal.first(stream), journal.newest(stream) + 1
            if before is None and until is not None:
                before = _first_after(journal, stream, range(first, end), until) + SEQ_MARGIN
            end = min(end, before or end)
            lowest = max(end - MAX_SCANNED, first)
            while end > lowest and len(items) < PAGE_SIZE:
                start = max(end - BATCH_SIZE, first)
                for record in reversed(journal.after(start - 1, end - start, stream)):
                    item = _dated_by_start(record) if kind == "events" else record
                    in_time = record["seq"] < end and (until is None or item["time"] <= until)
                    if in_time and source in (None, record["source"]) and FILTERS[kind](record):
                        items.append(item)
                end = start
    except sqlite3.Error as error:
        raise InputError(f"the journal cannot be read ({error}): run `edge doctor`") from error
    end = items[PAGE_SIZE - 1]["seq"] if len(items) > PAGE_SIZE else end
    return {"items": items[:PAGE_SIZE], "next": end if end > first else None}


def _first_after(journal: JournalReader, stream: str, seqs: range, time: float) -> int:
    def is_after(seq: int) -> bool:
        return all(record["time"] > time for record in journal.after(seq - 1, 1, stream))

    return seqs.start + bisect_left(seqs, True, key=is_after)


def _dated_by_start(event: EventMessage) -> EventMessage:
    duration = event.get("duration", 0)
    return event | {"t": event["t"] - duration, "time": event["time"] - duration}
