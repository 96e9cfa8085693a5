"""Each source's alerts and recent cycles, followed in the journal."""

import sqlite3
import threading
from collections import defaultdict, deque
from contextlib import closing, suppress
from statistics import median
from typing import Any

from edge.console.workspace import Workspace
from engines.errors import InputError
from engines.work.marks.keys import ACK
from engines.work.records import Record, is_partly_seen
from nodes.storage.journal import WORK, JournalReader

LOOK_BACK = 200_000  # records that are read at the start
AT_ONCE = 2000
USUAL_OF = 50  # complete cycles, whose median is the usual time
FEWEST = 3  # of them, for there to be a usual time
SHOWN = 12  # cycles
OVER = 50  # alerts of one source that are cleared, and wait to be acknowledged


class WorkLog:
    """Reads on a thread of its own, whether or not the pipeline runs."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock, self._closing = workspace, threading.Lock(), threading.Event()
        self._begin("", 0)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def alerts(self, source: str) -> list[dict[str, Any]]:
        """Those that stand, and those that nobody has acknowledged. The most urgent come first."""
        with self._lock:
            found = [*self._raised[source].values(), *self._over[source]]
        wanted = (alert for alert in found if alert["open"] or not alert["acknowledged"])
        return sorted(wanted, key=lambda one: (one["acknowledged"], not one["open"], -one["seq"]))

    def cycles(self, source: str) -> dict[str, dict[str, Any]]:
        """By procedure."""
        with self._lock:
            return dict(self._cycles[source])

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _begin(self, journal: str, newest: int) -> None:
        self._journal, self._read = journal, max(newest - LOOK_BACK, 0)
        self._raised = defaultdict[str, dict[tuple[Any, ...], dict[str, Any]]](dict)
        self._over = defaultdict[str, deque[dict[str, Any]]](lambda: deque(maxlen=OVER))
        self._times = defaultdict[tuple[str, str], deque[float]](lambda: deque(maxlen=USUAL_OF))
        self._cycles = defaultdict[str, dict[str, dict[str, Any]]](dict)

    def _run(self) -> None:
        pause = 0.0
        while not self._closing.wait(pause):
            pause = 0.25
            with suppress(sqlite3.Error, InputError, OSError):  # there may be no journal yet
                pause = 0.01 if self._catch_up() else pause

    def _catch_up(self) -> bool:
        """Returns whether there is more."""
        with closing(JournalReader(self._workspace.config.state_dir, timeout=0.5)) as journal:
            newest = journal.newest(WORK)
            if journal.id != self._journal or newest < self._read:
                with self._lock:
                    self._begin(journal.id, newest)
            records = journal.after(self._read, AT_ONCE, WORK) if newest > self._read else []
        with self._lock:
            for record in records:
                self._take(record)
        self._read = records[-1]["seq"] if records else newest
        return len(records) == AT_ONCE

    def _take(self, record: Record) -> None:
        source, kind = record["source"], record["type"]
        if kind == "alert":
            since = record.get("raised", record["t"])
            key = since, *map(record.get, ("rule", "person", "cause", "step"))
            if record["state"] == "raised":
                told = {
                    name: record[name] for name in ("seq", "rule", "text", "person", "t", "time")
                }
                self._raised[source][key] = told | {"open": True, "acknowledged": False}
            elif alert := self._raised[source].pop(key, None):
                self._over[source].append(alert | {"open": False})
        elif kind == "mark" and record["key"] == ACK:
            for alert in (*self._raised[source].values(), *self._over[source]):
                alert["acknowledged"] |= alert["seq"] == record["value"]
        elif kind == "cycle":
            times = self._times[source, record["procedure"]]
            if record["complete"]:
                times.append(record["duration"])
            before = self._cycles[source].pop(record["procedure"], {}).get("recent", [])
            told = {name: record[name] for name in ("duration", "complete", "person", "t", "time")}
            told["partly_seen"] = is_partly_seen(record)
            self._cycles[source][record["procedure"]] = {
                "usual": median(times) if len(times) >= FEWEST else None,
                "recent": [*before, told][-SHOWN:],
            }
