"""What waits to be committed."""

import math
from collections.abc import Collection, Iterable, Mapping

from engines.records import EventMessage
from engines.work.records import Record, Saved
from nodes.sink.work.interpreter import Interpreter
from nodes.sink.work.replays import Replays
from nodes.storage.journal import ACTIONS, WORK, Journal

REFRESHED = 64  # people whose state is saved at a checkpoint though nothing has come of it


class Backlog:
    """Events and work records, and the state that must be committed with those records."""

    def __init__(self, journal: Journal, takes: Mapping[str, str]) -> None:
        """`takes` identifies the file of each source that plays one."""
        self._journal = journal
        self.events: list[EventMessage] = journal.interrupted()
        self.records: list[Record] = []
        self.saved: dict[tuple[str, str], Saved | None] = {}
        self.replays = Replays(journal.epoch, takes, self.next_seqs)

    def __len__(self) -> int:
        return len(self.events) + len(self.records)

    @property
    def next_seqs(self) -> tuple[int, int]:
        """Of the next event, and the next work record, to be added."""
        last = self._journal.last
        return last[ACTIONS] + len(self.events) + 1, last[WORK] + len(self.records) + 1

    def add(
        self, source: str, records: Iterable[Record], saved: Mapping[str, Saved | None]
    ) -> None:
        self.records += records
        self.saved |= {(source, key): state for key, state in saved.items()}

    def collect(self, interpreter: Interpreter) -> bool:
        """Returns whether it had any record."""
        if records := interpreter.monitor.drain():
            self.add(interpreter.source.name, records, interpreter.monitor.unsaved())
        return bool(records)

    def collect_all(self, interpreters: Collection[Interpreter]) -> None:
        """With the state that has made no record. A crowd's is saved a share at a time."""
        share = REFRESHED / max(sum(len(one.events.people) for one in interpreters), REFRESHED)
        for one in interpreters:
            refreshed = math.ceil(share * len(one.events.people))
            self.add(one.source.name, one.monitor.drain(), one.monitor.unsaved(refreshed))

    def commit(self) -> dict[str, list[EventMessage]]:
        """Returns them numbered, by stream. If it raises, all of them still wait."""
        replays, split = list(self.replays.unsaved.values()), len(self.events)
        numbered = self._journal.commit(self.events, self.records, self.saved, replays)
        self.replays.unsaved.clear()
        self.events, self.records, self.saved = [], [], {}
        return {ACTIONS: numbered[:split], WORK: numbered[split:]}
