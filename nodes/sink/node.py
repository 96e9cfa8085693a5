"""The sink node: scores become events and work records, committed and only then published."""

import gc
import json
import logging
import sqlite3
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

from engines.records import StatusMessage
from engines.stages.packet import NOTES, RELOAD, STOP, TAKE, WAIT, Packet, unix_now
from engines.stages.setups import Setup
from engines.stages.sink.stage import SinkStage
from engines.stages.topics import joints_message, timing_message
from nodes.setups import SharedSetups
from nodes.sink import status
from nodes.sink.health.log import HealthLog
from nodes.sink.publisher import Events, Publisher
from nodes.sink.recording_writer import RecordingWriter
from nodes.sink.work.backlog import Backlog
from nodes.sink.work.marks import MARK_IDS_SOURCE, MarkPort
from nodes.source import Source
from nodes.storage.journal import WORK, Journal, JournalReplaced, announce
from nodes.storage.recordings.format import DEGRADED
from nodes.storage.recordings.recorder import Recorder
from nodes.transport.board import CORE_NODES
from nodes.transport.node import Node

log = logging.getLogger(__name__)

MAX_COMMIT_S = 30.0  # a busy SD card can take this long, and a restart would not help
MAX_REPAIR_S = 1800.0  # for a write that must first copy or salvage the whole journal
RETRY_INTERVAL_S = 0.25  # while the journal fails
MAX_PENDING = 100_000  # events held meanwhile; past this, sources wait or drop
GC_THRESHOLD = 20_000  # new objects: each step makes many, and none of them is in a cycle
LATENCY_SMOOTHING = 0.1  # each packet's share in a node's running mean latency
CHECKPOINT_INTERVAL_S, STATUS_INTERVAL_S = 1.0, 0.95  # the next tick makes the latter a second


class Sink:
    """Makes events of each packet, commits them, and publishes them with the status."""

    def __init__(
        self,
        node: Node,
        setups: SharedSetups,
        sources: Mapping[str, Source],
        takes: Mapping[str, str],
        journal: Journal,
        events: Events | None,
        recorder: Recorder | None,
        marks: MarkPort | None,
    ) -> None:
        """`sources` are those that give events, and `takes` identifies the file that each plays."""
        self._node, self._setups, self._journal, self._recorder = node, setups, journal, recorder
        self._publisher = Publisher(events, journal, node) if events else None
        self._marks, self._pending, saved = marks, Backlog(journal, takes), journal.open_work()
        saved.pop(MARK_IDS_SOURCE, None)
        specs = [source.spec for source in sources.values()]
        self._stage = SinkStage(
            specs, setups, self._pending, saved, watchdog=node, on_switch=self._note_switch
        )
        self._sources = self._stage.interpreters
        self._recording = RecordingWriter(recorder, journal, self._pending)
        self._recording.note_resumption(sources, saved, self._stage.setup.site.by_station)
        self._health = HealthLog(sources, node.board.captures, journal.heard(), unix_now())
        announce(journal, node.board.pipeline)
        self._stopped = False
        self._unacknowledged: dict[str, int] = {}
        self._fault: str | None = None  # why the journal cannot be written
        self._retry_at = self._checkpoint_at = self._status_at = 0.0
        self._was_ready = False
        self._latency = defaultdict[str, float](float)

    def run(self) -> None:
        gc.set_threshold(GC_THRESHOLD)
        with ExitStack() as closing:
            for part in (self._journal, self._recorder, self._publisher, self._marks):
                if part:
                    closing.callback(part.close)
            for batch in self._node.batches():
                for packet in batch:
                    self._take(packet)
                    if self._recording.is_commit_due and not self._fault:
                        self._write(checkpoint=False)
                self._after_batch(time.monotonic())

            for name in self._stage.close():
                self._recording.record(Packet(name, 0, unix_now(), STOP))
            self._stopped = True
            self._write(checkpoint=True)
            if self._fault:  # the next write repairs what it can
                self._write(checkpoint=True)
            self._publish("status", self._status() | {"ready": False})
            if self._pending:
                log.error("%d events were lost: %s", len(self._pending), self._fault)
                raise SystemExit(1)

    def _take(self, packet: Packet) -> None:
        name, publisher = packet.source, self._publisher
        self._follow_reload()
        show = partial(publisher.publish, f"state/{name}/") if publisher else None
        kept = self._stage.take(packet, show)
        if packet.kind == TAKE and name in self._sources:
            take, epoch = json.loads(packet.text)
            self._pending.replays.begin(name, take, epoch, self._pending.next_seqs)
        elif packet.poses is not None and name in self._sources:
            self._publish_debug(packet, (*packet.stamps, time.monotonic()))
            self._pending.replays.note(name, packet.poses)
        if packet.kind not in NOTES:
            (self._health.sensors.get(name) or self._health.sources[name]).note(packet)
        for family, picture in (packet.pictures or {}).items():
            self._publish(f"{family}/{name}/", {"source": name, **picture})
        if kept:
            self._recording.record(kept)
        if name in self._node.board.captures:  # a station has no capture node
            self._unacknowledged[name] = packet.number

    def _follow_reload(self) -> None:
        if self._setups.newest != self._stage.setup.number:
            setup, self._status_at = self._setups.current, 0.0
            if self._recorder:
                self._recorder.reconfigure(setup.header)
            self._stage.reload(setup)

    def _note_switch(self, source: str, setup: Setup) -> None:
        self._recording.note(source, RELOAD, setup.number)

    def _take_mark(self, source: str, key: object, value: object) -> int:
        """Returns the seq that the mark's record will get."""
        self._recording.record(self._stage.mark(source, key, value, unix_now()))
        return self._journal.last[WORK] + len(self._pending.records)

    def _publish_debug(self, packet: Packet, stamps: tuple[float, ...]) -> None:
        """Updates each node's latency, and publishes timing and joints if anyone listens."""
        names = (f"capture/{packet.source}", *CORE_NODES)
        for name, came, left in zip(names, stamps[::2], stamps[1::2], strict=True):
            self._latency[name] += (left - came - self._latency[name]) * LATENCY_SMOOTHING
        requested = self._publisher.requested if self._publisher else ()
        if "timing" in requested:
            self._publish(f"timing/{packet.source}/", timing_message(packet, stamps))
        if "joints" in requested:
            interpreter = self._sources[packet.source]
            message = joints_message(packet, interpreter.setup.card)
            for name, person in message["people"].items():
                person["work"] = interpreter.monitor.progress(name)
            message["arms"] = interpreter.monitor.progress(None)
            self._publish(f"joints/{packet.source}/", message)

    def _after_batch(self, now: float) -> None:
        """Serves marks and subscribers, commits, acknowledges packets and publishes the status."""
        self._follow_reload()
        self._node.board.pipeline.reloaded = self._stage.setup.number
        if (marks := self._marks) and marks.socket in self._node.readable:
            by_station = self._stage.setup.site.by_station
            marks.serve(list(self._sources), self._take_mark, by_station=by_station)
            self._pending.saved |= marks.unsaved()
        checkpoint = now >= self._checkpoint_at
        if (self._pending or checkpoint) and now >= self._retry_at:
            self._write(checkpoint=checkpoint)
        if marks:
            marks.acknowledge(self._journal.last[WORK])
        while self._unacknowledged and len(self._pending) < MAX_PENDING:
            source, number = self._unacknowledged.popitem()
            self._node.board.captures[source].acknowledged = number

        has_new_subscriber = self._publisher and self._publisher.serve(self._node.readable)
        ready = self._ready()
        if has_new_subscriber or ready != self._was_ready or now >= self._status_at:
            self._was_ready, self._status_at = ready, now + STATUS_INTERVAL_S
            self._publish("status", self._status())

    def _write(self, *, checkpoint: bool) -> None:
        if checkpoint:
            self._pass_time(unix_now())
            self._pending.collect_all(self._sources.values())
        try:
            with self._node.taking_up_to(MAX_REPAIR_S if self._fault else MAX_COMMIT_S):
                self._commit()
                if checkpoint:
                    self._checkpoint()
        except JournalReplaced as error:
            log.error("%s; starting again with it, less %d events", error, len(self._pending))
            raise SystemExit(1) from error
        except sqlite3.Error as error:
            if self._fault is None:
                log.error("the journal cannot be written (%s); events wait until it can", error)
            self._fault, self._retry_at = str(error), time.monotonic() + RETRY_INTERVAL_S
        else:
            if self._fault is not None:
                log.info("the journal can be written again")
            self._fault = None

    def _pass_time(self, unix: float) -> None:
        """Lets degraded spans grow, and people leave a silent source."""
        for span in self._health.review(unix):
            self._recording.note(span.source, DEGRADED, span._asdict())
        for name in self._stage.wait(unix):
            self._recording.note(name, WAIT, unix=unix)

    def _commit(self) -> None:
        self._recording.prepare_commit()
        committed = self._pending.commit()
        self._recording.record_committed(committed)
        for stream, messages in committed.items():
            getattr(self._node.board.pipeline, stream).last_seq = self._journal.last[stream]
            for message in messages:
                self._publish(f"{stream}/{message['source']}/", message)

    def _checkpoint(self) -> None:
        last_seen = [
            (segmenter.last_seen, name, person)
            for name, interpreter in self._sources.items()
            for person, segmenter in interpreter.events.people.items()
        ]
        self._health.save(self._journal, last_seen, stopped=self._stopped)
        self._checkpoint_at = time.monotonic() + CHECKPOINT_INTERVAL_S

    def _publish(self, topic: str, message: Mapping[str, Any]) -> None:
        if self._publisher:
            self._publisher.publish(topic, message)

    def _ready(self) -> bool:
        return self._fault is None and all(node.up for node in self._node.board.chain.values())

    def _status(self) -> StatusMessage:
        board = self._node.board
        return {
            "ready": self._ready(),
            **status.of_journal(self._journal, self._fault),
            "reloads": self._stage.setup.number,
            "catch_up_port": self._publisher.catch_up_port if self._publisher else None,
            "model": status.of_model(self._stage.setup.card, board),
            "sources": status.of_sources(self._sources, self._health),
            "nodes": status.of_nodes(board, self._latency),
            "recording": self._recorder.status() if self._recorder else None,
            "mqtt": status.of_forwarding(board),
        }
