"""Forwards the journal to an MQTT broker, from a process of its own so that the sink never waits.

It moves its bookmark only past what the broker has acknowledged, so all arrives at least once.
"""

import logging
import os
import re
import sqlite3
import time
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError

from engines.disk.private import private_opener
from engines.errors import InputError
from nodes.sink.mqtt.bookmark import MISSED, NUMBERS, Bookmark
from nodes.sink.mqtt.connection import BrokerConnection
from nodes.sink.mqtt.marks import MarkRelay
from nodes.sink.mqtt.settings import Mqtt
from nodes.sink.work.marks import inner_endpoint
from nodes.storage.journal import OUTAGES, JournalReader
from nodes.transport.board import FORWARDED
from nodes.transport.node import TICK_S, Node

log = logging.getLogger(__name__)

BOOKMARK = "mqtt.json"  # in the state_dir
MAX_BATCH_RECORDS = 200  # of each stream, from one move of the bookmark to the next
MAX_BLOCK_S = 60.0  # for a name's look-up, a handshake or the disk
MIN_BACK_OFF_S, MAX_BACK_OFF_S = 0.25, 4.0


class Forwarder:
    """Sends the journal to the broker, and reconnects when it must."""

    def __init__(self, node: Node, settings: Mqtt, state_dir: Path, muted: Collection[str]) -> None:
        """`muted` are the sources that are not live, and so are not forwarded."""
        self._node, self._settings, self._muted = node, settings, muted
        self._state_dir, self._file = state_dir, state_dir / BOOKMARK
        self._pipeline, self._status = node.board.pipeline, node.board.forwarding
        self._bookmark = self._saved = self._load()
        self._back_off = MIN_BACK_OFF_S
        self._post_status("connecting")

    def run(self) -> None:
        self._node.set_ready()
        while not self._pipeline.finished:
            try:
                with self._node.taking_up_to(MAX_BLOCK_S):
                    connection = BrokerConnection(self._settings, self._bookmark.journal)
                self._relay = MarkRelay(connection, inner_endpoint(self._node.folder))
                with closing(connection), closing(self._relay):
                    self._forward(connection)
            except (OSError, InputError, sqlite3.Error) as error:
                self._back_off_after(str(error))
        self._save()

    def _forward(self, connection: BrokerConnection) -> None:
        self._wait_for_acks(connection)
        connection.publish("online", True, retain=True)
        due = 0.0
        while not self._pipeline.finished:
            now, pipeline, mark = time.monotonic(), self._pipeline, self._bookmark
            is_behind = (
                pipeline.action.last_seq > mark.seq or pipeline.work.last_seq > mark.work_seq
            )
            if is_behind or now > due:
                self._catch_up(connection)
            if now > due:  # the sink journals outages once a second
                due = now + 1
                self._save()
            self._poll(connection)
        self._catch_up(connection)

    def _catch_up(self, connection: BrokerConnection) -> None:
        while True:
            messages, mark = self._next_messages()
            for family, message in messages:
                source = re.sub("[+#%]", lambda sign: quote(sign[0]), message["source"])
                connection.publish(f"{family}/{source}", message)
            self._wait_for_acks(connection)
            moved = mark != self._bookmark
            self._advance(mark)
            if not moved:
                return
            unsaved = max(mark.seq - self._saved.seq, mark.work_seq - self._saved.work_seq)
            if unsaved >= MAX_BATCH_RECORDS:
                self._save()

    def _next_messages(self) -> tuple[list[tuple[str, Mapping[str, Any]]], Bookmark]:
        """The next messages with their topics' families, and the bookmark past them."""
        mark = self._bookmark.model_copy(deep=True)
        with self._node.taking_up_to(MAX_BLOCK_S), closing(JournalReader(self._state_dir)) as read:
            mark.rewind_to(read)
            messages = list[tuple[str, Mapping[str, Any]]]()
            for stream, count in MISSED.items():
                sent, newest = getattr(mark, NUMBERS[stream]), read.newest(stream)
                found, reached, missed = read.batch(sent, newest, stream, MAX_BATCH_RECORDS)
                if reached > sent:
                    setattr(mark, count, getattr(mark, count) + missed)
                    mark.move(stream, reached, read)
                messages += [(stream, message) for message in found if message["origin"] == "live"]
            if outages := read.outages(mark.revision, MAX_BATCH_RECORDS):
                mark.move(OUTAGES, max(outages), read)
        return messages + [
            (OUTAGES, {"v": 1, "journal": mark.journal, "revision": revision} | outage._asdict())
            for revision, outage in outages.items()
            if outage.source not in self._muted
        ], mark

    def _wait_for_acks(self, connection: BrokerConnection) -> None:
        while not connection.is_idle:
            self._poll(connection)

    def _poll(self, connection: BrokerConnection) -> None:
        connection.poll()
        self._relay.poll()
        self._node.beat()

    def _advance(self, mark: Bookmark) -> None:
        """Moves on to a bookmark that the broker has acknowledged, and logs what was missed."""
        if missed := mark.missed - self._bookmark.missed:
            log.error("retention or damage removed %d events before the broker had them", missed)
        if missed := mark.work_missed - self._bookmark.work_missed:
            log.error("%d work records were removed before the broker had them", missed)
        if mark.rewinds > self._bookmark.rewinds:
            log.error(
                "the journal has gone back in time since the broker had seq %d. Its new events are "
                "forwarded, and only `epoch` tells them from earlier ones of the same seq",
                self._bookmark.seq,
            )
        if self._status.why:
            log.info("forwarding to %s, under %s", self._settings.broker, self._settings.topic)
        self._bookmark, self._back_off = mark, MIN_BACK_OFF_S
        self._post_status("")

    def _back_off_after(self, why: str) -> None:
        before = self._status.why
        self._post_status(why)
        if self._status.why != before:
            log.warning("%s: %s. Events wait in the journal", self._settings.broker, why)
        self._save()
        until = time.monotonic() + self._back_off
        while time.monotonic() < until and not self._pipeline.finished:
            time.sleep(TICK_S)
            self._node.beat()
        self._back_off = min(2 * self._back_off, MAX_BACK_OFF_S)

    def _post_status(self, why: str) -> None:
        self._status.why = why.encode(errors="replace")[:500]
        for key in FORWARDED:
            setattr(self._status, key, getattr(self._bookmark, key))

    def _load(self) -> Bookmark:
        start = Bookmark(journal=self._pipeline.journal.decode())
        try:
            saved = Bookmark.model_validate_json(self._file.read_bytes())
        except FileNotFoundError:
            return start
        except (OSError, ValidationError):
            log.warning("%s cannot be read, so the whole journal is forwarded again", self._file)
            return start
        return saved if saved.journal == start.journal else start

    def _save(self) -> None:
        """Saves the bookmark if it can. If it cannot, more is sent twice after a restart."""
        if self._bookmark != self._saved or not os.path.lexists(self._file):
            with suppress(OSError), self._node.taking_up_to(MAX_BLOCK_S):
                draft = self._file.with_suffix(".new")
                with open(draft, "w", opener=private_opener) as file:
                    print(self._bookmark.model_dump_json(), file=file, flush=True)
                    os.fsync(file)
                draft.replace(self._file)
                self._saved = self._bookmark
