"""Merges the sightings of one change, and decides which changes to publish, and when."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from engines.items.candidates import ItemCandidate
from engines.items.change import ItemChange
from engines.items.evidence import ItemEvidence
from engines.items.frames.history import KEPT_S

MIN_LOG_ODDS = -0.5  # of a change that is published
WAIT_S = 0.25  # for one more search, which may see more of the thing
MIN_RISE = 0.15  # in its own extents, for a thing that slid at first to count as lifted
SAME_TIME_S, SAME_PLACE_PX, SAME_THING_HANDS = 0.8, 2.0, 0.3  # between two sightings of one change
# A sighting may show only a part of the thing. So among those that trail the best by at most the
# first, each gains the second for each unit of the log of its area. Both are log-odds.
RUNNER_UP, WHOLENESS = 2.0, 1.5


class ScoredCandidate(NamedTuple):
    """A candidate with its score."""

    log_odds: float
    candidate: ItemCandidate


class Selector:
    """Gives one `ItemChange` for each group of candidates whose evidence is strong enough."""

    def __init__(self, weights: ItemEvidence) -> None:
        self._weights = np.array(weights)
        self.published: list[ItemCandidate] = []  # those of the last KEPT_S
        self._slides: list[ItemCandidate] = []
        self._waiting: list[list[ScoredCandidate]] = []

    def add(self, candidates: Iterable[ItemCandidate]) -> None:
        """Takes the candidates of one search."""
        scored = [
            ScoredCandidate(self._weights @ c.evidence + c.volume_log_odds, c) for c in candidates
        ]
        for new in sorted(scored, key=lambda one: -one.log_odds):
            if new.log_odds < MIN_LOG_ODDS:
                break
            if new.candidate.path.is_slide:
                self._slides.append(new.candidate)
            elif not new.candidate.is_held:
                self._group_for(new.candidate).append(new)

    def due(self, t: float, *, final: bool = False) -> list[ItemChange]:
        """Returns the changes that have waited long enough, or all of them if `t` is `final`."""
        self.published, self._slides = (
            [one for one in kept if t - one.item.t <= KEPT_S]
            for kept in (self.published, self._slides)
        )
        items, groups, self._waiting = [], self._waiting, []
        for group in groups:
            first = group[0].candidate
            if not final and t < min(first.item.seen + WAIT_S, first.deadline - WAIT_S):
                self._waiting.append(group)
                continue
            top, whole = max(one.log_odds for one in group), _most_whole(group)
            has_risen = any(one.candidate.path.rise > MIN_RISE for one in group)
            others = self.published if has_risen else self.published + self._slides
            if not any(_is_same(whole, other) for other in others):
                self.published.append(whole)
                items.append(whole.item._replace(seen=t, confidence=float(expit(top))))
        return sorted(items, key=lambda item: item.t)

    def _group_for(self, candidate: ItemCandidate) -> list[ScoredCandidate]:
        for group in self._waiting:
            if any(_is_same(candidate, one.candidate) for one in group):
                return group
        self._waiting.append([])
        return self._waiting[-1]


def _most_whole(group: list[ScoredCandidate]) -> ItemCandidate:
    top = max(one.log_odds for one in group)
    good = (one for one in group if one.log_odds >= top - RUNNER_UP)
    best = max(good, key=lambda one: one.log_odds + WHOLENESS * math.log(one.candidate.area))
    return best.candidate


def _is_same(one: ItemCandidate, other: ItemCandidate) -> bool:
    """Whether two sightings are of one change.

    At one time they are, if they are by one hand or are parts of one thing. At one place they are
    whatever their times, if both compare with a snapshot from before either.
    """
    if one.item.change != other.item.change:
        return False
    (low, high), (other_low, other_high) = one.box, other.box
    gap = math.hypot(*np.maximum(low - other_high, other_low - high).clip(min=0))
    if abs(one.item.t - other.item.t) < SAME_TIME_S:
        is_one_hand = one.contact.grip.hand.track == other.contact.grip.hand.track
        return is_one_hand or gap < max(SAME_PLACE_PX, SAME_THING_HANDS * one.contact.size)
    return gap < SAME_PLACE_PX and max(one.since, other.since) < min(one.item.t, other.item.t)
