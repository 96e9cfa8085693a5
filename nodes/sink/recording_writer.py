"""Keeps the recording in step with the journal, so that a replay can repeat what a kill cost.

The frames behind a commit reach the recording first. A COMMIT note goes before those frames, and
the next sink notes how far the journal got. If the two agree, that commit never took place.
"""

import json
import math
import time
from collections.abc import Collection, Mapping

from engines.records import EventMessage
from engines.stages.packet import RESUME, Packet
from engines.work.records import Saved
from nodes.sink.work.backlog import Backlog
from nodes.storage.journal import ACTIONS, WORK, Journal
from nodes.storage.recordings.format import COMMIT
from nodes.storage.recordings.recorder import Recorder
from nodes.storage.recordings.resumption import Resumption

WAIT_FOR_DISK = 0.25  # seconds that a commit waits for its frames to be recorded, at most
WAIT_AFTER_RESTART = 2.0  # the same for the ends after a restart: one death often brings another
SLOW_DISK_PAUSE = 10.0  # seconds in which no commit waits, once one has waited in vain
LONGEST_UNCOMMITTED = 5.0  # seconds of a source's frames, which a kill would cost its events


class RecordingWriter:
    """Gives the recorder each packet, note and event. With no recorder, it does nothing."""

    def __init__(self, recorder: Recorder | None, journal: Journal, pending: Backlog) -> None:
        self._recorder, self._journal, self._pending = recorder, journal, pending
        self._announced = ""  # the position in the last COMMIT note
        self._slow_until = -math.inf
        self._uncommitted_since: dict[str, float] = {}  # each source's `t`, while events wait
        self.is_commit_due = False  # even in the middle of a batch, as when a backlog is worked off

    def record(self, packet: Packet) -> None:
        """Call it once all that comes of the packet is pending."""
        if not self._recorder:
            return
        if self._pending and (position := self._position()) != self._announced:
            self._announced = position
            self._recorder.record(Packet(packet.source, 0, packet.unix, COMMIT, position))
        self._recorder.record(packet)
        if self._pending and (poses := packet.poses):
            since = self._uncommitted_since.setdefault(packet.source, poses.t[0])
            self.is_commit_due |= bool(poses.t[-1] - since > LONGEST_UNCOMMITTED)

    def note(self, source: str, kind: str, content: object = None, unix: float = 0.0) -> None:
        """`unix` is now unless it is given."""
        self.record(Packet(source, 0, unix or time.time(), kind, json.dumps(content)))  # noqa: TID251

    def note_resumption(
        self, sources: Collection[str], saved: Mapping[str, Mapping[str, Saved]], by_station: bool
    ) -> None:
        """The first thing in a sink's recording. It has the `saved` work of each source."""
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
            self._recorder.flush(WAIT_AFTER_RESTART, pictures=False)
        elif time.monotonic() < self._slow_until:
            self._recorder.flush()
        elif not self._recorder.flush(WAIT_FOR_DISK, pictures=False):
            self._slow_until = time.monotonic() + SLOW_DISK_PAUSE

    def record_committed(self, streams: Mapping[str, list[EventMessage]]) -> None:
        self._uncommitted_since, self.is_commit_due = {}, False
        if self._recorder and any(streams.values()):
            for stream, messages in streams.items():
                for message in messages:
                    self._recorder.record_event(message, stream)
            self._recorder.flush()

    def _position(self) -> str:
        journal = self._journal
        return json.dumps([journal.id, journal.last[ACTIONS], journal.last[WORK]])
