"""From one source's joints to its people's actions: features, scores, and then boundaries.

A pipeline runs the three stages in three nodes. All else runs them through ActionRecognizer.
"""

from collections.abc import Sequence
from typing import Protocol

from calibration.poses import Poses
from engines.dest.card import Card
from engines.dest.decoding.segmenter import Segmenters, Update
from engines.dest.features.featurizer import Featurizer, Steps


class Scoring(Protocol):
    """The middle stage, which the sources of one process share."""

    def score(self, batch: Sequence[tuple[str, Steps]]) -> list[Steps]: ...


class ActionRecognizer:
    """Takes one source's joints, and tells when each person's actions start and end."""

    def __init__(
        self, card: Card, scorer: Scoring, source: str = "", lost_after: float = 1.0
    ) -> None:
        self._source, self._scorer = source, scorer
        self._featurizer, self._segmenters = Featurizer(card, lost_after), Segmenters(card)

    def push(self, poses: Poses | None) -> tuple[Steps, list[Update]]:
        """The scores of the steps that are now due, and what they settle. None ends everyone."""
        features = self._featurizer.dismiss() if poses is None else self._featurizer.push(poses)
        (scores,) = self._scorer.score([(self._source, features)])
        return scores, list(self._segmenters.advance(scores, poses, "lost"))
