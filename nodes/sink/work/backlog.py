"""What waits to be committed."""

import math
from collections.abc import Collection, Mapping

from engines.records import EventMessage
from engines.stages.sink.interpreter import Interpreter
from engines.stages.sink.results import Results
from nodes.sink.work.replays import Replays
from nodes.storage.journal import ACTIONS, WORK, Journal

MAX_REFRESHED_PEOPLE = 64  # whose state is saved at a checkpoint though it has made no record


class Backlog(Results):
    """The sink stage's results, until the journal has them."""

    def __init__(self, journal: Journal, takes: Mapping[str, str]) -> None:
        """`takes` identifies the file of each source that plays one."""
        super().__init__()
        self._journal = journal
        self.events += journal.interrupted()
        self.replays = Replays(journal.epoch, takes, self.next_seqs)

    @property
    def next_seqs(self) -> tuple[int, int]:
        """The seqs that the next event and the next work record will get."""
        last = self._journal.last
        return last[ACTIONS] + len(self.events) + 1, last[WORK] + len(self.records) + 1

    def collect_all(self, interpreters: Collection[Interpreter]) -> None:
        """Also takes the state that has made no record. A crowd's is saved a share at a time."""
        people = sum(len(one.events.people) for one in interpreters)
        share = MAX_REFRESHED_PEOPLE / max(people, MAX_REFRESHED_PEOPLE)
        for one in interpreters:
            refreshed = math.ceil(share * len(one.events.people))
            self.add(one.source.name, one.monitor.drain(), one.monitor.unsaved(refreshed))

    def commit(self) -> dict[str, list[EventMessage]]:
        """Commits all, and returns it numbered, by stream. If it raises, all of it still waits."""
        replays, split = list(self.replays.unsaved.values()), len(self.events)
        numbered = self._journal.commit(self.events, self.records, self.saved, replays)
        self.replays.unsaved.clear()
        self.events, self.records, self.saved = [], [], {}
        return {ACTIONS: numbered[:split], WORK: numbered[split:]}
