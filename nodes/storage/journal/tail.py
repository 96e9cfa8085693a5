"""Lets a pipeline's other processes follow what its sink commits."""

import logging
from contextlib import closing
from pathlib import Path
from typing import Any

from nodes.storage.journal.epochs import ACTIONS
from nodes.storage.journal.reader import JournalReader
from nodes.storage.journal.writer import Journal
from nodes.transport.board import PipelineState

log = logging.getLogger(__name__)


def announce(journal: Journal, pipeline: PipelineState) -> None:
    """Tells every Tail where a journal that has just been opened ends."""
    heads = [(getattr(pipeline, stream), last) for stream, last in journal.last.items()]
    gone_back = any(head.last_seq > last for head, last in heads)
    if gone_back or pipeline.journal not in (b"", journal.id.encode()):
        log.error(
            "this is not the journal as it was left: journal %s goes on from seq %d",
            journal.id, journal.last_seq,
        )  # fmt: skip
        for head, last in heads:
            head.last_seq, head.rewound_to = 0, last
        pipeline.rewinds += 1
    pipeline.journal = journal.id.encode()
    for head, last in heads:
        head.last_seq = last


class Tail:
    """Reads the records that the sink commits to one stream from now on."""

    def __init__(self, state_dir: Path, pipeline: PipelineState, stream: str = ACTIONS) -> None:
        self._state_dir, self._pipeline, self._stream = state_dir, pipeline, stream
        self._head = getattr(pipeline, stream)
        self._rewinds, self._read = pipeline.rewinds, self._head.last_seq

    @property
    def behind(self) -> bool:
        """Whether there is something to read."""
        if self._rewinds != self._pipeline.rewinds:
            self._rewinds, self._read = self._pipeline.rewinds, self._head.rewound_to
        return self._read < self._head.last_seq

    def read(self) -> list[Any]:
        """The next records. It leaves no connection open, since SQLite's must not cross a fork."""
        if not self.behind:
            return []
        newest = self._head.last_seq
        with closing(JournalReader(self._state_dir, timeout=0.2)) as journal:
            events, reached, missed = journal.batch(self._read, newest, self._stream)
        if missed:
            log.warning(
                "%d of seqs %d to %d in the %s stream are left out here: retention or damage "
                "removed them before their turn",
                missed, self._read + 1, reached, self._stream,
            )  # fmt: skip
        self._read = reached
        return events
