"""Suppresses the actions of the hands while no hand is seen."""

import numpy as np

from engines.dest.card import UNKNOWN, Card
from engines.dest.features.featurizer import NO_HAND, Floats

SUPPRESSED = -100.0  # added to a logit


class HandRule:
    """Moves the probability of the card's `hand_actions` to `unknown`, where no hand is seen."""

    def __init__(self, card: Card) -> None:
        actions = list(card.classes.values())
        self._hand_classes = np.flatnonzero([action in card.hand_actions for action in actions])
        self._unknown = [actions.index(UNKNOWN)] if card.hand_actions else []

    def apply(self, features: Floats, scores: Floats) -> None:
        """Changes `scores`, (steps, classes + 1), in place, given the same steps' features."""
        if self._unknown and len(features) and (no_hand := features[:, 0, NO_HAND] >= 1).any():
            logits = scores[no_hand]
            joined = np.logaddexp.reduce(logits[:, [*self._hand_classes, *self._unknown]], axis=1)
            logits[:, self._unknown] = joined[:, None]
            logits[:, self._hand_classes] = joined[:, None] + SUPPRESSED
            scores[no_hand] = logits
