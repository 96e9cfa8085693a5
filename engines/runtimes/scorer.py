"""Batches the steps of every source's people, and runs them through one runtime."""

from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from engines.dest.card import FEATURES, Card
from engines.dest.features.featurizer import Floats, Steps
from engines.dest.features.presence import BEGIN, STEP
from engines.dest.hands import HandRule
from engines.dest.legs import LegRule
from engines.runtimes import Runtime

Wave = tuple[list[int], list[int], list[int]]  # steps that run together: their rows, slots, ages


class Scorer:
    """Turns features into scores, and gives each person a slot in the runtime."""

    def __init__(
        self, card: Card, runtime: Runtime, heartbeat: Callable[[], None] = lambda: None
    ) -> None:
        """`heartbeat` is called after each call to the runtime, which helps in a long batch."""
        self._heartbeat, self._hands, self._legs = heartbeat, HandRule(card), LegRule(card)
        self._runtime, self._width = runtime, len(card.classes) + 1
        self._slots: dict[tuple[str, int], int] = {}  # from a source's slot to the runtime's
        self._ages: list[int] = []
        self._free: list[int] = []
        self._grow()
        # Compiles or loads whatever the first step needs, before anyone waits for it.
        nobody = np.zeros((1, len(card.layout), FEATURES), np.float32)
        self._step(np.zeros(1, np.int32), np.zeros(1, np.int64), nobody)

    def score(self, batch: Sequence[tuple[str, Steps]]) -> list[Steps]:
        """Returns each source's steps, with scores in place of their features."""
        seen = [steps.values for _, steps in batch]
        missed = [steps.missed for _, steps in batch if steps.missed is not None]
        features = np.concatenate(seen + missed) if missed or len(seen) > 1 else seen[0]
        first, first_missed = 0, sum(map(len, seen))
        scores = self._run(self._waves(batch, first_missed), features, in_order=not missed)

        scored = []
        for _, (moments, values, gaps) in batch:
            values = scores[first : (first := first + len(values))]
            if gaps is not None:
                gaps = scores[first_missed : (first_missed := first_missed + len(gaps))]
            scored.append(Steps(moments, values, gaps))
        return scored

    def _run(self, waves: Sequence[Wave], features: Floats, in_order: bool) -> Floats:
        scores = np.empty((len(features), self._width), np.float32)
        for wave_rows, slots, ages in waves:
            for first in range(0, len(slots), self._runtime.batch):
                part = slice(first, first + self._runtime.batch)
                chosen = part if in_order and len(waves) == 1 else wave_rows[part]  # saves a copy
                who = np.array(slots[part], np.int32), np.array(ages[part], np.int64)
                scores[chosen] = self._step(*who, features[chosen])
                self._heartbeat()
        self._hands.apply(features, scores)
        return scores

    def _step(self, slots: NDArray[np.int32], ages: NDArray[np.int64], features: Floats) -> Floats:
        scores = np.array(self._runtime.step(slots, ages, features), np.float32)
        self._legs.apply(slots, ages, features, scores)
        return scores

    def _waves(self, batch: Sequence[tuple[str, Steps]], first_missed: int) -> list[Wave]:
        """Groups the steps into waves. A slot's nth step goes in wave n, so none has it twice.

        A sequential runtime takes them all in one wave. The rows of the missed steps follow all the
        others, from `first_missed` on.
        """
        waves: list[Wave] = []
        depth: dict[int, int] = {}
        wave, one_step_a_wave = 0, not self._runtime.sequential
        rows, missed_rows = count(), count(first_missed)
        for source, steps in batch:
            for moment in steps.moments:
                if moment.kind == BEGIN:
                    self._begin((source, moment.slot))
                elif moment.kind == STEP:
                    slot = self._slots[source, moment.slot]
                    for left in range(moment.missed, -1, -1):
                        if one_step_a_wave:
                            wave = depth[slot] = depth.get(slot, -1) + 1
                        if wave == len(waves):
                            waves.append(([], [], []))
                        wave_rows, slots, ages = waves[wave]
                        wave_rows.append(next(missed_rows if left else rows))
                        slots.append(slot)
                        ages.append(self._ages[slot])
                        self._ages[slot] += 1
        return waves

    def _begin(self, key: tuple[str, int]) -> None:
        if key not in self._slots:
            if not self._free:
                self._grow()
            self._slots[key] = self._free.pop()
        self._ages[self._slots[key]] = 0

    def forget(self, source: str) -> None:
        """Frees the slots of a source that has ended."""
        for key in [key for key in self._slots if key[0] == source]:
            self._free.append(self._slots.pop(key))

    def _grow(self) -> None:
        had = len(self._ages)
        self._ages += [0] * max(had, 4)
        self._free += reversed(range(had, len(self._ages)))
        self._runtime.reserve(len(self._ages))
        self._legs.reserve(len(self._ages))
