"""Scores a whole take at once in PyTorch, for the networks that no runtime can stream."""

from collections.abc import Sequence
from itertools import count, islice, pairwise

import numpy as np
import torch
from numpy.typing import NDArray

from engines.dest.features.featurizer import Floats, Steps
from engines.dest.features.presence import BEGIN, STEP
from engines.dest.hands import HandRule
from engines.dest.legs import LegRule
from engines.dest.model import Model
from engines.dest.network import load_network

CERTAIN_LOGIT = 100.0  # so large that the decoder leaves an offline decision as it is


def vote_between_peaks(classes: NDArray[np.floating], boundary: NDArray[np.floating]) -> NDArray:
    """The paper's offline decoding, from (time, classes) scores and (time,) boundary logits.

    Every peak of the boundary's probability above 0.5 starts a piece. A piece takes the class that
    most of its steps name, and of several such, the one with the highest scores.
    """
    before, here, after = boundary[:-2], boundary[1:-1], boundary[2:]
    peaks = 1 + np.flatnonzero((here > 0) & (here > before) & (here >= after))
    labels = classes.argmax(axis=1)
    for start, end in pairwise([0, *peaks, len(labels)]):
        votes = np.bincount(labels[start:end], minlength=classes.shape[1])
        totals = classes[start:end].sum(axis=0)
        labels[start:end] = np.where(votes == votes.max(), totals, -np.inf).argmax()
    return labels


class FullSequenceScorer:
    """Stands in for a Scorer, as long as each visit of a person comes in one piece."""

    def __init__(self, model: Model) -> None:
        self._card, self._network = model.card, load_network(model)
        self._legs = LegRule(model.card)
        self._legs.reserve(1)

    def score(self, batch: Sequence[tuple[str, Steps]]) -> list[Steps]:
        return [self._scored(steps) for _, steps in batch]

    def forget(self, source: str) -> None:
        """Does nothing, since no state is kept between calls."""

    def _scored(self, steps: Steps) -> Steps:
        moments, seen, missed = steps
        features = seen if missed is None else np.concatenate([seen, missed])
        visits: list[list[int]] = []
        present, seen_rows, missed_rows = {}, count(), count(len(seen))
        for moment in moments:
            if moment.kind == BEGIN:
                visits.append([])
                present[moment.slot] = visits[-1]
            elif moment.kind == STEP:
                present[moment.slot] += [*islice(missed_rows, moment.missed), next(seen_rows)]
        scores = np.zeros((len(features), len(self._card.classes) + 1), np.float32)
        for rows in (rows for rows in visits if len(rows) > 1):
            with torch.no_grad():
                found = self._network.scores(torch.tensor(features[rows])[None])[0].numpy()
            ages = np.arange(len(rows))
            self._legs.apply(np.zeros_like(ages), ages, features[rows], found)
            HandRule(self._card).apply(features[rows], found)
            scores[rows] = found if self._card.shape.causal else self._decode_offline(found)
        return Steps(moments, scores[: len(seen)], None if missed is None else scores[len(seen) :])

    def _decode_offline(self, scores: Floats) -> Floats:
        merge = self._card.merge
        probs = np.exp(scores[:, :-1] - scores[:, :-1].max(axis=1, keepdims=True)) @ merge
        cut = self._card.shape.network == "dest"
        actions = vote_between_peaks(probs, scores[:, -1]) if cut else probs.argmax(axis=1)
        return np.c_[CERTAIN_LOGIT * merge.T[actions], np.zeros(len(scores), np.float32)]
