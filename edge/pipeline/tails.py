"""Follows the journal's two streams at once, for a person who watches a pipeline."""

import heapq
from pathlib import Path
from typing import Any

from edge.display import decided_at
from engines.records import ItemRecord
from nodes.storage.journal import ACTIONS, WORK, Tail
from nodes.transport.board import PipelineState


class EventAndItemTail:
    """Like a `Tail` of the events, with the `item` records among them."""

    def __init__(self, state_dir: Path, pipeline: PipelineState) -> None:
        self._events, self._work = (Tail(state_dir, pipeline, name) for name in (ACTIONS, WORK))
        self._items: list[ItemRecord] = []  # are kept if the events cannot be read after them

    @property
    def behind(self) -> bool:
        """Whether there is something to read."""
        return bool(self._items) or self._events.behind or self._work.behind

    def read(self) -> list[Any]:
        """The next events and items, in the order in which they were decided."""
        self._items += [record for record in self._work.read() if record["type"] == "item"]
        merged = list(heapq.merge(self._events.read(), self._items, key=decided_at))
        self._items = []
        return merged
