"""The action model of each source, which is the same for all except just after a reload."""

import logging
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Protocol

from engines.dest.features.featurizer import Steps
from engines.dest.model import Model
from engines.runtimes import open_runtime
from engines.runtimes.scorer import Scorer
from engines.runtimes.selection import choose_runtime
from engines.stages.packet import Packet
from engines.stages.setups import Setups
from engines.stages.watchdog import UNWATCHED, Watchdog

log = logging.getLogger(__name__)

MAX_BUILD_S = 3600.0  # for TensorRT on a small Jetson


class Scoring(Protocol):
    """Turns features into scores, as a Scorer does."""

    def score(self, batch: Sequence[tuple[str, Steps]]) -> list[Steps]: ...
    def forget(self, source: str) -> None: ...


class Scorers:
    """Scores each packet with the model that its features were made for."""

    def __init__(
        self,
        setups: Setups,
        runtime: str,
        *,
        first: Scoring | None = None,
        watchdog: Watchdog = UNWATCHED,
        on_runtime: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`first` scores for the first model. `on_runtime` is told each runtime that is chosen."""
        self.setups, self._runtime = setups, runtime
        self._watchdog, self._on_runtime = watchdog, on_runtime
        self._scorers: dict[int, Scoring] = {0: first} if first else {}  # by model number
        self._numbers: dict[str, int] = {}  # of each source's model

    def load(self, number: int) -> Scoring:
        """The scorer of that model, which is opened if need be."""
        if number not in self._scorers:
            with self._watchdog.taking_up_to(MAX_BUILD_S):
                self._scorers[number], chosen, why = open_scorer(
                    self.setups[number].model, self._runtime, self._watchdog.beat
                )
            log.info("runtime %s: %s", chosen, why)
            self._on_runtime(chosen)
        return self._scorers[number]

    def score(self, packets: Sequence[Packet]) -> None:
        """Replaces the features in each packet that has any by their scores."""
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
        """Forgets the source's people, and frees each earlier unused model other than `keep`."""
        if (number := self._numbers.pop(source, None)) is not None:
            self._scorers[number].forget(source)
        used = {*self._numbers.values(), keep, max(self._scorers)}
        self._scorers = {n: scorer for n, scorer in self._scorers.items() if n in used}


def open_scorer(
    model: Model, runtime: str, beat: Callable[[], None] = lambda: None
) -> tuple[Scorer, str, str]:
    """Returns a scorer for the model, the runtime that was chosen, and the reason for that."""
    chosen, why = choose_runtime(runtime, model)
    try:
        return Scorer(model.card, open_runtime(chosen, model), beat), chosen, why
    except Exception as error:  # such as a GPU whose memory has filled since `auto` tried it
        if chosen in (runtime, "numba"):
            raise
        why = f"{chosen} failed ({error})"
    return Scorer(model.card, open_runtime("numba", model), beat), "numba", why
