"""The model of each source, which is the same for all except just after a reload."""

import logging
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import attrgetter

from engines.dest.model import Model
from engines.dest.scorer import Scorer
from engines.runtimes import open_runtime
from engines.runtimes.selection import choose_runtime
from engines.stages.packet import Packet
from nodes.setups import Setups
from nodes.transport.node import Node

log = logging.getLogger(__name__)

BUILDS_WITHIN = 3600.0  # seconds, for TensorRT on a small Jetson


class Scorers:
    """Scores each packet with the model that its features were made for."""

    def __init__(self, node: Node, setups: Setups, runtime: str) -> None:
        self._node, self._setups, self._runtime = node, setups, runtime
        self._scorers: dict[int, Scorer] = {}
        self._numbers: dict[str, int] = {}  # of each source's model

    def load(self, number: int) -> Scorer:
        if number not in self._scorers:
            with self._node.taking_up_to(BUILDS_WITHIN):
                model = self._setups[number].model
                self._scorers[number], chosen, why = open_scorer(
                    model, self._runtime, self._node.beat
                )
            log.info("runtime %s: %s", chosen, why)
            self._node.board.notices.runtime = chosen.encode()
        return self._scorers[number]

    def score(self, packets: Sequence[Packet]) -> None:
        """Those with no steps, which are a station's sensors', stay as they are."""
        for number, run in groupby((p for p in packets if p.steps), attrgetter("model")):
            due, scorer = list(run), self.load(number)
            for packet in due:
                if self._numbers.get(packet.source) != number:
                    self.forget(packet.source, keep=number)
                    self._numbers[packet.source] = number
            scored = scorer.score([(p.source, p.steps) for p in due if p.steps])
            for packet, steps in zip(due, scored, strict=True):
                packet.steps = steps

    def forget(self, source: str, keep: int | None = None) -> None:
        """Also frees any earlier model that no source uses now, other than `keep`."""
        if (number := self._numbers.pop(source, None)) is not None:
            self._scorers[number].forget(source)
        used = {*self._numbers.values(), keep, max(self._scorers)}
        self._scorers = {n: scorer for n, scorer in self._scorers.items() if n in used}


def open_scorer(
    model: Model, runtime: str, beat: Callable[[], None] = lambda: None
) -> tuple[Scorer, str, str]:
    """With the runtime that was chosen, and why."""
    chosen, why = choose_runtime(runtime, model)
    try:
        return Scorer(model.card, open_runtime(chosen, model), beat), chosen, why
    except Exception as error:  # such as a GPU whose memory has filled since `auto` tried it
        if chosen in (runtime, "numba"):
            raise
        why = f"{chosen} failed ({error})"
    return Scorer(model.card, open_runtime("numba", model), beat), "numba", why
