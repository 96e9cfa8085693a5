"""A model cannot tell what hands are doing while it sees none."""

import numpy as np

from engines.dest.card import UNKNOWN, Card
from engines.dest.features.featurizer import NO_HAND, Floats

NEVER = -100.0  # added to a logit


class HandRule:
    """Gives the chance of the card's `hand_actions` to `unknown`, where no hand is seen."""

    def __init__(self, card: Card) -> None:
        actions = list(card.classes.values())
        self._by_hand = np.flatnonzero([action in card.hand_actions for action in actions])
        self._unknown = [actions.index(UNKNOWN)] if card.hand_actions else []

    def apply(self, features: Floats, scores: Floats) -> None:
        """`features` is (steps, joints, FEATURES), and `scores`, (steps, classes + 1), changes."""
        if self._unknown and len(features) and (blind := features[:, 0, NO_HAND] >= 1).any():
            logits = scores[blind]
            joined = np.logaddexp.reduce(logits[:, [*self._by_hand, *self._unknown]], axis=1)
            logits[:, self._unknown], logits[:, self._by_hand] = (
                joined[:, None],
                joined[:, None] + NEVER,
            )
            scores[blind] = logits
