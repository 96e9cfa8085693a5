"""Serves the pages /metrics and /health."""

import json
import socket
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from engines.records import Event, Record, StatusMessage, is_partly_seen
from nodes.storage.journal import Tail

STALE_AFTER_S = 3.0  # without a status, after which the pipeline is not ready
PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"
STATES = ("ok", "degraded", "no_signal")

# For each section of `status`: its key, the metric's name, and its help. Counters end in _total.
STATUS_METRICS = {
    "source": (
        ("people", "people", "People in view."),
        ("alerts", "alerts", "Alerts that are raised."),
        ("malformed", "malformed_total", "Messages that could not be used."),
        ("clock_jumps", "clock_jumps_total", "Times that the source's clock jumped."),
    ),
    "node": (
        ("frames", "frames_total", "Frames dealt with, counted for each person."),
        ("dropped", "dropped_total", "Frames dropped."),
        ("restarts", "restarts_total", "Times that the node was restarted."),
        ("latency", "latency_seconds", "A running mean of a packet's time in the node."),
    ),
}
# What is counted of the work stream: each metric's help, and its labels beside `source`.
WORK_METRICS = {
    "work_records_total": ("Work records.", ("type",)),
    "reaches_total": ("Reaches into a bin.", ("bin",)),
    "empty_reaches_total": ("Those that were seen to take and put nothing.", ("bin",)),
    "items_total": ("Things that were taken or put down.", ("change", "bin")),
    "cycles_total": (
        'Passes that have ended. One that was partly out of sight is "unseen".',
        ("procedure", "complete"),
    ),
    "cycle_seconds_total": (
        "The time of those that were seen throughout.",
        ("procedure", "complete"),
    ),
    "alerts_total": ("Alerts raised.", ("rule",)),
}


class MetricValues:
    """The newest status and counts. Each is replaced whole, so that threads need no lock."""

    def __init__(self, tail: Tail, work_tail: Tail) -> None:
        self._tail, self._work_tail, self._status_at = tail, work_tail, -STALE_AFTER_S
        self.status: StatusMessage | None = None
        self.actions = Counter[tuple[str, str, str]]()  # by source, action and zone
        self.work: dict[tuple[str, ...], float] = {}  # by a metric's name and its labels

    @property
    def ready(self) -> bool:
        is_fresh = time.monotonic() - self._status_at < STALE_AFTER_S
        return bool(is_fresh and self.status and self.status["ready"])

    def note(self, status: StatusMessage) -> None:
        """Takes a status, and counts the journal's new records, so that a restart loses none."""
        with suppress(sqlite3.Error):
            while page := self._tail.read():
                self.actions = self.actions + Counter(
                    (event.source, event.action, event.zone or "")
                    for event in map(Event.from_message, page)
                    if event.is_counted
                )
            while page := self._work_tail.read():
                work = self.work.copy()
                for key, amount in (count for record in page for count in _counts(record)):
                    work[key] = work.get(key, 0) + amount
                self.work = work
        self.status, self._status_at = status, time.monotonic()


class Exposition(Collector):
    """Gives Prometheus the metrics of the newest status."""

    def __init__(self, metrics: MetricValues) -> None:
        self._values = metrics

    def collect(self) -> Iterator[Metric]:
        status = self._values.status
        yield _single("ready", "Every node is up and events can be committed.", self._values.ready)
        if not status:
            return
        yield _single("events_total", "Events in the journal's life.", status["last_seq"])
        yield _single("journal_damaged", "It needs a salvage.", bool(status["journal_damage"]))
        actions = self._values.actions.items()
        yield _family("actions_total", "Actions begun.", ("source", "action", "zone"), actions)
        work = self._values.work
        for name, (text, labels) in WORK_METRICS.items():
            counts = ((key[1:], amount) for key, amount in work.items() if key[0] == name)
            yield _family(name, text, ("source", *labels), counts)
        states = (
            ((name, state), source["state"] == state)
            for name, source in status["sources"].items()
            for state in STATES
        )
        yield _family("source_state", "1 for its present state.", ("source", "state"), states)
        sections: dict[str, Any] = {"source": status["sources"], "node": status["nodes"]}
        for label, rows in STATUS_METRICS.items():
            for key, name, text in rows:
                values = (((who,), fields.get(key, 0)) for who, fields in sections[label].items())
                yield _family(f"{label}_{name}", text, (label,), values)
        if recording := status["recording"]:
            yield _single("recording", "It is recording.", recording["state"] == "recording")
            yield _single("recording_dropped_total", "Frames left out.", recording["dropped"])
        if mqtt := status["mqtt"]:
            waiting = max(status["last_seq"] - mqtt["seq"], 0)
            waiting += max(status["work_last_seq"] - mqtt["work_seq"], 0)
            is_connected = mqtt["state"] == "connected"
            yield _single("mqtt_connected", "The broker takes events.", is_connected)
            yield _single("mqtt_backlog", "Events that wait for the broker.", waiting)
            missed = mqtt["missed"] + mqtt["work_missed"]
            yield _single("mqtt_missed_total", "Events and records gone before their turn.", missed)


def serve(listener: socket.socket, metrics: MetricValues) -> None:
    """Starts the HTTP server, on threads that end with the process."""

    class Pages(BaseHTTPRequestHandler):
        timeout = 5  # seconds, so that idle connections do not pile up

        def handle(self) -> None:
            with suppress(ConnectionError):
                super().handle()

        def do_GET(self) -> None:
            page = self.path.partition("?")[0]
            if page == "/metrics":
                self._reply(200, PROMETHEUS_TEXT, generate_latest(Exposition(metrics)))
            elif page == "/health":
                ready, sources = metrics.ready, metrics.status["sources"] if metrics.status else {}
                body = {"ready": ready, "sources": {n: s["state"] for n, s in sources.items()}}
                self._reply(200 if ready else 503, "application/json", json.dumps(body).encode())
            else:
                self._reply(404, "text/plain", b"The pages are /metrics and /health.\n")

        def log_message(self, *_: Any, **__: Any) -> None:
            pass

        def _reply(self, code: int, kind: str, body: bytes) -> None:
            self.send_response(code)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    server = ThreadingHTTPServer(("", 0), Pages, bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    threading.Thread(target=server.serve_forever, daemon=True).start()


def _counts(record: Record) -> Iterator[tuple[tuple[str, ...], float]]:
    """Each counter that a work record adds to, as its name and labels, with the amount."""
    source = record["source"]
    yield ("work_records_total", source, record["type"]), 1
    if record["type"] == "reach":
        yield ("reaches_total", source, record["bin"]), 1
        if (is_empty := record.get("empty")) is not None:
            yield ("empty_reaches_total", source, record["bin"]), int(is_empty)
    elif record["type"] == "item":
        yield ("items_total", source, record["change"], record["bin"] or ""), 1
    elif record["type"] == "cycle":
        is_unseen = is_partly_seen(record) and not record["skipped"]
        outcome = "unseen" if is_unseen else json.dumps(record["complete"])
        labels = source, record["procedure"], outcome
        yield ("cycles_total", *labels), 1
        if not is_partly_seen(record):
            yield ("cycle_seconds_total", *labels), record["duration"]
    elif record["type"] == "alert" and record["state"] == "raised":
        yield ("alerts_total", source, record["rule"]), 1


def _single(name: str, text: str, value: float) -> Metric:
    return _family(name, text, (), [((), value)])


def _family(
    name: str, text: str, labels: Sequence[str], values: Iterable[tuple[Sequence[str], float]]
) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"edge_{name}", text, labels=labels)
    for which, value in values:
        family.add_metric(which, value)
    return family
