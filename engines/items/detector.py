"""From one camera's images and hands to the things that are taken and put down."""

import math

from calibration.poses import Poses
from engines.items.candidates import search
from engines.items.change import ItemChange
from engines.items.classifier import ChangeClassifier
from engines.items.evidence import WEIGHTS, ItemEvidence
from engines.items.frames.history import FrameHistory
from engines.items.selection import Selector
from engines.pose.finder import Opener, View
from engines.runtimes.graph import open_graph

SEARCH_INTERVAL_S = 0.28


class ItemDetector:
    """Takes one camera's frames in order, and gives each change once, soon after it is seen."""

    def __init__(
        self,
        runtime: str = "onnxruntime",
        opener: Opener = open_graph,
        weights: ItemEvidence = WEIGHTS,
    ) -> None:
        self._classifier, self._weights = ChangeClassifier(runtime, opener), weights
        self.forget()

    def update(self, view: View, poses: Poses) -> list[ItemChange]:
        """Takes a view with colour, and its poses with their pixels and hands."""
        items = [] if self._history.continues(view) else self.finish()
        if self._history.add(view, poses) and view.t - self._searched >= SEARCH_INTERVAL_S:
            self._search()
        return items + self._selector.due(view.t)

    def finish(self) -> list[ItemChange]:
        """Gives what the last frame shows, when no more will follow it, and starts afresh."""
        if not self._history.snapshots:
            return []
        self._search(final=True)
        items = self._selector.due(self._searched, final=True)
        self.forget()
        return items

    def forget(self) -> None:
        """Drops all that it has seen."""
        self._history, self._selector = FrameHistory(), Selector(self._weights)
        self._searched = -math.inf

    def _search(self, *, final: bool = False) -> None:
        self._searched = self._history.snapshots[-1].t
        known = self._selector.published
        self._selector.add(search(self._history, self._classifier, known, final=final))
