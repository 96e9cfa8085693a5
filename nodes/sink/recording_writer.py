"""Keeps the recording in step with the journal, so that a replay can repeat what a kill cost.

The frames behind a commit reach the recording first. A COMMIT note goes before those frames, and
the next sink notes how far the journal got. If the two agree, that commit never took place.
"""

import json
import math
import time
from collections.abc import Collection, Mapping, Sequence

from engines.records import EventMessage, Record
from engines.stages.packet import RESUME, Packet, unix_now
from engines.stages.sink.resumption import Resumption
from engines.work.findings import Saved
from nodes.sink.work.backlog import Backlog
from nodes.storage.journal import ACTIONS, WORK, Journal
from nodes.storage.recordings.format import COMMIT
from nodes.storage.recordings.recorder import Recorder

MAX_DISK_WAIT_S = 0.25  # that a commit waits for its frames to be recorded
MAX_RESTART_WAIT_S = 2.0  # the same for the ends after a restart: one crash often brings another
SLOW_DISK_PAUSE_S = 10.0  # in which no commit waits, once one has timed out
MAX_UNCOMMITTED_S = 5.0  # of a source's frames, whose events a kill would lose


class RecordingWriter:
    """Gives the recorder each packet, note and event. With no recorder, it does nothing."""

    def __init__(self, recorder: Recorder | None, journal: Journal, pending: Backlog) -> None:
        self._recorder, self._journal, self._pending = recorder, journal, pending
        self._announced = ""  # the position in the last COMMIT note
        self._slow_until = -math.inf
        self._uncommitted_since: dict[str, float] = {}  # each source's `t`, while events wait
        self.is_commit_due = False  # even in the middle of a batch, as when a backlog is worked off

    def record(self, packet: Packet) -> None:
        """Records a packet. Call it only once the packet's events and records are pending."""
        if not self._recorder:
            return
        if self._pending and (position := self._position()) != self._announced:
            self._announced = position
            self._recorder.record(Packet(packet.source, 0, packet.unix, COMMIT, position))
        self._recorder.record(packet)
        if self._pending and (poses := packet.poses):
            since = self._uncommitted_since.setdefault(packet.source, poses.t[0])
            self.is_commit_due |= bool(poses.t[-1] - since > MAX_UNCOMMITTED_S)

    def note(self, source: str, kind: str, content: object = None, unix: float = 0.0) -> None:
        """Records a note of what the sink did, at the time `unix` or else now."""
        self.record(Packet(source, 0, unix or unix_now(), kind, json.dumps(content)))

    def note_resumption(
        self, sources: Collection[str], saved: Mapping[str, Mapping[str, Saved]], by_station: bool
    ) -> None:
        """Records the open actions and `saved` work that a new sink takes over."""
        if not self._recorder:
            return
        starts = self._journal.open_actions()
        for name in sorted({*sources, *saved, *(start["source"] for start, _ in starts)}):
            last_seen = {s["person"]: (s["t"], t) for s, t in starts if s["source"] == name}
            state = saved.get(name, {})
            resumed = Resumption(self._position(), last_seen, state, name not in sources)
            self.note(name, RESUME, (resumed.anonymous() if by_station else resumed)._asdict())

    def prepare_commit(self) -> None:
        """Waits until the frames behind the pending events would outlast this process."""
        if not (self._recorder and self._pending):
            return
        if any(event["reason"] == "restart" for event in self._pending.events):
            self._recorder.flush(MAX_RESTART_WAIT_S, pictures=False)
        elif time.monotonic() < self._slow_until:
            self._recorder.flush()
        elif not self._recorder.flush(MAX_DISK_WAIT_S, pictures=False):
            self._slow_until = time.monotonic() + SLOW_DISK_PAUSE_S

    def record_committed(self, streams: Mapping[str, Sequence[EventMessage | Record]]) -> None:
        self._uncommitted_since, self.is_commit_due = {}, False
        if self._recorder and any(streams.values()):
            for stream, messages in streams.items():
                for message in messages:
                    self._recorder.record_event(message, stream)
            self._recorder.flush()

    def _position(self) -> str:
        journal = self._journal
        return json.dumps([journal.id, journal.last[ACTIONS], journal.last[WORK]])
