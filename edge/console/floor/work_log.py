"""Follows the journal's work stream, and keeps each source's alerts, recent cycles and items."""

import sqlite3
import threading
from collections import defaultdict, deque
from contextlib import closing, suppress
from statistics import median
from typing import Any

from edge.console.floor.item_tally import ItemTally
from edge.console.workspace import Workspace
from edge.history.pairing import OpenAlerts
from engines.errors import InputError
from engines.records import AlertRecord, CycleRecord, Record, is_partly_seen
from engines.stages.packet import unix_now
from engines.work.marks.keys import ACK
from nodes.storage.journal import WORK, JournalReader

MAX_BACKLOG = 200_000  # records that are read at the start
BATCH_SIZE = 2000
POLL_S, CATCH_UP_POLL_S = 0.25, 0.01
MIN_TIMED_CYCLES, MAX_TIMED_CYCLES = 3, 50  # complete cycles, whose median is the usual time
MAX_SHOWN_CYCLES = 12
MAX_CLEARED_ALERTS = 50  # of one source, which wait to be acknowledged


class WorkLog:
    """Reads the journal on a thread of its own, whether or not the pipeline runs."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock, self._closing = workspace, threading.Lock(), threading.Event()
        self._reset("", 0)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def alerts(self, source: str) -> list[dict[str, Any]]:
        """Lists the alerts that are open or not yet acknowledged, the most urgent first."""
        with self._lock:
            found = [*self._raised[source].values(), *self._cleared[source]]
        wanted = (alert for alert in found if alert["open"] or not alert["acknowledged"])
        return sorted(wanted, key=lambda one: (one["acknowledged"], not one["open"], -one["seq"]))

    def cycles(self, source: str) -> dict[str, dict[str, Any]]:
        """Returns the usual time and the recent cycles of each of a source's procedures."""
        with self._lock:
            return dict(self._cycles[source])

    def items(self, source: str) -> dict[str, Any] | None:
        """Returns a source's latest items and its counts, or None if it has had none."""
        with self._lock:
            return self._items[source].describe(unix_now())

    def last_frame(self, source: str) -> float | None:
        """Returns the Unix time of the last frame that the journal knows from a source."""
        return self._heard.get(source)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _reset(self, journal: str, newest: int) -> None:
        self._journal, self._last_seq = journal, max(newest - MAX_BACKLOG, 0)
        self._pairing, self._heard = OpenAlerts(), dict[str, float]()
        self._raised = defaultdict[str, dict[int, dict[str, Any]]](dict)  # by source and seq
        self._cleared = defaultdict[str, deque[Any]](lambda: deque(maxlen=MAX_CLEARED_ALERTS))
        self._times = defaultdict[Any, deque[float]](lambda: deque(maxlen=MAX_TIMED_CYCLES))
        self._cycles = defaultdict[str, dict[str, dict[str, Any]]](dict)
        self._items = defaultdict[str, ItemTally](ItemTally)

    def _run(self) -> None:
        pause = 0.0
        while not self._closing.wait(pause):
            pause = POLL_S
            with suppress(sqlite3.Error, InputError, OSError):  # there may be no journal yet
                pause = CATCH_UP_POLL_S if self._read_batch() else pause

    def _read_batch(self) -> bool:
        """Reads the next records, and returns whether more are waiting."""
        with closing(JournalReader(self._workspace.config.state_dir, timeout=0.5)) as journal:
            newest = journal.newest(WORK)
            if journal.id != self._journal or newest < self._last_seq:
                with self._lock:
                    self._reset(journal.id, newest)
            records: list[Any] = journal.after(self._last_seq, BATCH_SIZE, WORK)
            self._heard = journal.heard()
        with self._lock:
            for record in records:
                self._add(record)
        self._last_seq = records[-1]["seq"] if records else newest
        return len(records) == BATCH_SIZE

    def _add(self, record: Record) -> None:
        source = record["source"]
        if record["type"] == "alert":
            self._add_alert(record)
        elif record["type"] == "cycle":
            self._add_cycle(record)
        elif record["type"] == "item" or record["type"] == "reach":
            self._items[source].add(record)
        elif record["type"] == "mark" and record["key"] == ACK:
            for alert in (*self._raised[source].values(), *self._cleared[source]):
                alert["acknowledged"] |= alert["seq"] == record["value"]

    def _add_alert(self, alert: AlertRecord) -> None:
        raised, raising = self._raised[alert["source"]], self._pairing.update(alert)
        if alert["state"] == "raised":
            shown = {key: alert.get(key) for key in ("seq", "rule", "text", "person", "t", "time")}
            raised[alert["seq"]] = shown | {"open": True, "acknowledged": False}
        elif raising:
            self._cleared[alert["source"]].append(raised.pop(raising["seq"]) | {"open": False})

    def _add_cycle(self, cycle: CycleRecord) -> None:
        cycles, procedure = self._cycles[cycle["source"]], cycle["procedure"]
        times = self._times[cycle["source"], procedure]
        if cycle["complete"]:
            times.append(cycle["duration"])
        recent = cycles.pop(procedure, {}).get("recent", [])
        shown = {key: cycle.get(key) for key in ("duration", "complete", "person", "t", "time")}
        cycles[procedure] = {
            "usual": median(times) if len(times) >= MIN_TIMED_CYCLES else None,
            "recent": [*recent, shown | {"partly_seen": is_partly_seen(cycle)}][-MAX_SHOWN_CYCLES:],
        }
