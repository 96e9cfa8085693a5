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

from engines.stages.packet import MARK, NOTES, RELOAD, RESTART, STOP, TAKE, WAIT, Packet
from engines.work.marks.keys import anonymous
from engines.work.site import RecordedSites
from nodes.setups import Setup, Setups
from nodes.sink import status
from nodes.sink.debug_topics import joints_message, timing_message
from nodes.sink.health.log import HealthLog
from nodes.sink.publisher import Events, Publisher
from nodes.sink.recording_writer import RecordingWriter
from nodes.sink.source_events import Message
from nodes.sink.work.backlog import Backlog
from nodes.sink.work.interpreter import Interpreter, abandoned
from nodes.sink.work.marks import IDS, MarkPort
from nodes.source import Source
from nodes.storage.journal import WORK, Journal, JournalReplaced, announce
from nodes.storage.recordings.format import DEGRADED
from nodes.storage.recordings.recorder import Recorder
from nodes.transport.board import CORE
from nodes.transport.node import Node

log = logging.getLogger(__name__)

SYNCS_WITHIN = 30.0  # seconds: a busy SD card can take this long, and a restart would not help
MENDS_WITHIN = 1800.0  # seconds, for a write that must first copy or salvage the whole journal
RETRY_EVERY = 0.25  # seconds, while the journal fails
MOST_PENDING = 100_000  # events held meanwhile; past this, sources wait or drop
COLLECT_AFTER = 20_000  # new objects: each step makes many, and none of them is in a cycle
SMOOTHING = 0.1  # each packet's share in a node's running mean latency


class Sink:
    """Makes events of each packet, commits them, and publishes them with the status."""

    def __init__(
        self,
        node: Node,
        setups: Setups,
        sources: Mapping[str, Source],
        recorded: Mapping[str, RecordedSites],
        takes: Mapping[str, str],
        journal: Journal,
        events: Events | None,
        recorder: Recorder | None,
        marks: MarkPort | None,
    ) -> None:
        """`recorded` has the sites of each source's recordings, and `takes` any other file's id."""
        self._node, self._setups, self._journal, self._recorder = node, setups, journal, recorder
        self._publisher = Publisher(events, journal, node) if events else None
        self._marks, self._setup = marks, setups.current
        self._pending, saved = Backlog(journal, takes), journal.open_work()
        saved.pop(IDS, None)
        self._sources = {
            name: Interpreter(source, self._setup, recorded[name], saved.get(name, {}))
            for name, source in sources.items()
        }
        for name in saved.keys() - sources.keys():
            monitor = abandoned(name, self._setup.card, self._setup.site, saved[name])
            self._pending.add(name, monitor.drain(), dict.fromkeys(saved[name]))
        for interpreter in self._sources.values():
            self._pending.collect(interpreter)
        self._recording = RecordingWriter(recorder, journal, self._pending)
        self._recording.note_resumption(sources, saved, self._setup.site.by_station)
        self._health = HealthLog(sources, node.board.captures, journal.heard(), time.time())  # noqa: TID251
        announce(journal, node.board.notices)
        self._stopped = False
        self._unacknowledged: dict[str, int] = {}
        self._fault: str | None = None  # why the journal cannot be written
        self._retry_at = self._checkpoint_at = self._status_at = 0.0
        self._was_ready = False
        self._latency = defaultdict[str, float](float)

    def run(self) -> None:
        gc.set_threshold(COLLECT_AFTER)
        with ExitStack() as closing:
            for part in (self._journal, self._recorder, self._publisher, self._marks):
                if part:
                    closing.callback(part.close)
            for batch in self._node.batches():
                for packet in batch:
                    self._take(packet)
                    if self._recording.is_commit_due and not self._fault:
                        self._write(checkpoint=False)
                self._attend(time.monotonic())

            for name, interpreter in self._sources.items():
                self._pending.events += interpreter.close()
                self._pending.collect(interpreter)
                if not interpreter.has_stopped:
                    self._recording.record(Packet(name, 0, time.time(), STOP))  # noqa: TID251
            self._stopped = True
            self._write(checkpoint=True)
            if self._fault:  # the next write mends what it can
                self._write(checkpoint=True)
            self._publish("status", self._status() | {"ready": False})
            if self._pending:
                log.error("%d events were lost: %s", len(self._pending), self._fault)
                raise SystemExit(1)

    def _take(self, packet: Packet) -> None:
        kept: Packet | None = packet
        if packet.mark in NOTES:
            kept = self._take_note(packet) if packet.source in self._sources else None
        elif packet.source in self._health.sensors:
            self._health.sensors[packet.source].note(packet)
        else:
            self._interpret(packet)
        for family, picture in (packet.pictures or {}).items():
            self._publish(f"{family}/{packet.source}/", {"source": packet.source, **picture})
        if kept:
            self._recording.record(kept)
        if packet.source in self._node.board.captures:  # a station has no capture node
            self._unacknowledged[packet.source] = packet.number

    def _take_note(self, packet: Packet) -> Packet | None:
        """From a recording that is being played. Returns what is to be recorded of it again."""
        interpreter, kept = self._sources[packet.source], None
        if packet.mark == MARK:
            kept = interpreter.repeat_mark(packet)
        elif packet.mark == TAKE:
            take, epoch = json.loads(packet.why)
            self._pending.replays.begin(packet.source, take, epoch, self._pending.next_seqs)
        else:
            self._follow_recording(interpreter, packet)
        self._pending.collect(interpreter)
        return kept

    def _follow_recording(self, interpreter: Interpreter, packet: Packet) -> None:
        with self._node.taking_up_to(SYNCS_WITHIN):
            cued = self._setups.cued_by(packet)
            self._pending.events += interpreter.follow_recording(packet, cued)

    def _interpret(self, packet: Packet) -> None:
        interpreter, publisher = self._sources[packet.source], self._publisher
        if packet.poses is not None and packet.model != interpreter.setup.model_number:
            self._reload()
            is_newest = packet.model == self._setup.model_number
            self._configure(interpreter, self._setup if is_newest else self._setups[packet.model])
        show = partial(publisher.publish, f"state/{packet.source}/") if publisher else None
        self._pending.events += interpreter.take(packet, show)
        if packet.poses is not None:
            self._publish_debug(packet, (*packet.stamps, time.monotonic()))
            self._pending.replays.note(packet.source, packet.poses)
        elif packet.mark == RESTART:
            self._follow_recording(interpreter, packet)
        self._pending.collect(interpreter)
        self._health.sources[packet.source].note(packet)

    def _reload(self) -> None:
        """A source whose model changes waits for the first packet that the new one has scored."""
        if not (setup := self._setups.news()):
            return
        if setup.number != self._setup.number:
            self._setup, self._status_at = setup, 0.0
            if self._recorder:
                self._recorder.reconfigure(setup.header)
            for interpreter in self._sources.values():
                if interpreter.setup.model_number == setup.model_number or interpreter.is_silent:
                    self._configure(interpreter, setup)
        self._node.board.notices.reloaded = setup.number

    def _configure(self, interpreter: Interpreter, setup: Setup) -> None:
        with self._node.taking_up_to(SYNCS_WITHIN):
            self._pending.events += interpreter.configure(setup)
        self._pending.collect(interpreter)
        self._recording.note(interpreter.source.name, RELOAD, setup.number)

    def _take_mark(self, source: str, key: object, value: object) -> int:
        interpreter = self._sources[source]
        if self._setup.site.by_station:  # even before this source has reloaded
            key, value = anonymous(key, value)
        packet = interpreter.mark(key, value, time.time())  # noqa: TID251
        self._pending.collect(interpreter)
        self._recording.record(packet)
        return self._journal.last[WORK] + len(self._pending.records)

    def _publish_debug(self, packet: Packet, stamps: tuple[float, ...]) -> None:
        """What only those who watch the pipeline itself need, after the answer has gone out."""
        names = (f"capture/{packet.source}", *CORE)
        for name, came, left in zip(names, stamps[::2], stamps[1::2], strict=True):
            self._latency[name] += (left - came - self._latency[name]) * SMOOTHING
        requested = self._publisher.requested if self._publisher else ()
        if "timing" in requested:
            self._publish(f"timing/{packet.source}/", timing_message(packet, stamps))
        if "joints" in requested:
            interpreter = self._sources[packet.source]
            message = joints_message(packet, interpreter.setup.card)
            for name, person in message["people"].items():
                person["work"] = interpreter.monitor.progress(name)
            self._publish(f"joints/{packet.source}/", message)

    def _attend(self, now: float) -> None:
        """All that is due once a batch has been taken."""
        self._reload()
        if (marks := self._marks) and marks.socket in self._node.woken_by:
            by_station = self._setup.site.by_station
            marks.serve(list(self._sources), self._take_mark, by_station=by_station)
            self._pending.saved |= marks.unsaved()
        checkpoint = now >= self._checkpoint_at
        if (self._pending or checkpoint) and now >= self._retry_at:
            self._write(checkpoint=checkpoint)
        if marks:
            marks.acknowledge(self._journal.last[WORK])
        while self._unacknowledged and len(self._pending) < MOST_PENDING:
            source, number = self._unacknowledged.popitem()
            self._node.board.captures[source].acknowledged = number

        greet = self._publisher and self._publisher.serve(self._node.woken_by)
        ready = self._ready()
        if greet or ready != self._was_ready or now >= self._status_at:
            self._was_ready, self._status_at = ready, now + 0.95  # the next tick makes it a second
            self._publish("status", self._status())

    def _write(self, *, checkpoint: bool) -> None:
        if checkpoint:
            self._review(time.time())  # noqa: TID251
            self._pending.collect_all(self._sources.values())
        try:
            with self._node.taking_up_to(MENDS_WITHIN if self._fault else SYNCS_WITHIN):
                self._commit()
                if checkpoint:
                    self._checkpoint()
        except JournalReplaced as error:
            log.error("%s; starting again with it, less %d events", error, len(self._pending))
            raise SystemExit(1) from error
        except sqlite3.Error as error:
            if self._fault is None:
                log.error("the journal cannot be written (%s); events wait until it can", error)
            self._fault, self._retry_at = str(error), time.monotonic() + RETRY_EVERY
        else:
            if self._fault is not None:
                log.info("the journal can be written again")
            self._fault = None

    def _review(self, unix: float) -> None:
        """What comes of time alone: degraded spans grow, and people leave a silent source."""
        for span in self._health.review(unix):
            self._recording.note(span.source, DEGRADED, span._asdict())
        for name, interpreter in self._sources.items():
            if interpreter.source.origin != "replay":
                interpreter.wait(unix)
                if self._pending.collect(interpreter):
                    self._recording.note(name, WAIT, unix=unix)

    def _commit(self) -> None:
        self._recording.prepare_commit()
        committed = self._pending.commit()
        self._recording.record_committed(committed)
        for stream, messages in committed.items():
            getattr(self._node.board.notices, stream).last_seq = self._journal.last[stream]
            for message in messages:
                self._publish(f"{stream}/{message['source']}/", message)

    def _checkpoint(self) -> None:
        last_seen = [
            (segmenter.last_seen, name, person)
            for name, interpreter in self._sources.items()
            for person, segmenter in interpreter.events.people.items()
        ]
        self._health.save(self._journal, last_seen, stopped=self._stopped)
        self._checkpoint_at = time.monotonic() + 1

    def _publish(self, topic: str, message: Message) -> None:
        if self._publisher:
            self._publisher.publish(topic, message)

    def _ready(self) -> bool:
        return self._fault is None and all(node.up for node in self._node.board.chain.values())

    def _status(self) -> Message:
        board = self._node.board
        return {
            "ready": self._ready(),
            **status.of_journal(self._journal, self._fault),
            "reloads": self._setup.number,
            "catch_up_port": self._publisher and self._publisher.catch_up_port,
            "model": status.of_model(self._setup.card, board),
            "sources": status.of_sources(self._sources, self._health),
            "nodes": status.of_nodes(board, self._latency),
            "recording": self._recorder and self._recorder.status(),
            "mqtt": status.of_forwarding(board),
        }
