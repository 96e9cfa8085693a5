"""Merges the sightings of one change, and decides which changes to publish, and when."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from engines.items.candidates import Candidate
from engines.items.change import ItemChange
from engines.items.evidence import Evidence
from engines.items.frames.history import KEPT_S

MIN_LOG_ODDS = -0.5  # of a change that is published
MIN_RELEASE, MIN_RISE, SLIDE = 0.25, 0.15, True
WAIT_S = 0.25  # for one more search, which may see more of the thing
WHOLENESS = 1.5  # the log-odds that a sighting gains in the choice for each e-fold of its area
RUNNER_UP = 2.0  # the log-odds by which that sighting may trail the best


class Sighting(NamedTuple):
    """A candidate with its score."""

    log_odds: float
    candidate: Candidate


class Selector:
    """Gives one `ItemChange` for each group of candidates whose evidence is strong enough."""

    def __init__(self, weights: Evidence, min_log_odds: float = MIN_LOG_ODDS) -> None:
        self._weights, self._min_log_odds = np.array(weights), min_log_odds
        self._waiting: list[list[Sighting]] = []
        self._published: list[Candidate] = []
        self._slides: list[Candidate] = []

    def add(self, candidates: Iterable[Candidate]) -> None:
        """Takes the candidates of one search."""
        scored = [Sighting(self._weights @ c.evidence + c.volume_log_odds, c) for c in candidates]
        for new in sorted(scored, key=lambda one: -one.log_odds):
            is_old = any(_is_same(new.candidate, old) for old in self._published)
            if is_old or new.log_odds < self._min_log_odds:
                continue
            if new.candidate.is_slide and SLIDE:
                self._slides.append(new.candidate)
                continue
            if new.candidate.evidence.released < MIN_RELEASE and not new.candidate.is_at_edge:
                continue
            for group in self._waiting:
                if any(_is_same(new.candidate, one.candidate) for one in group):
                    group.append(new)
                    break
            else:
                self._waiting.append([new])

    def due(self, t: float, *, final: bool = False) -> list[ItemChange]:
        """Returns the changes that have waited long enough, or all of them if `t` is `final`."""
        self._published = [one for one in self._published if t - one.item.t <= KEPT_S]
        self._slides = [one for one in self._slides if t - one.item.t <= KEPT_S]
        items, groups, self._waiting = [], self._waiting, []
        for group in groups:
            first = group[0].candidate
            if not final and t < min(first.item.seen + WAIT_S, first.deadline - WAIT_S):
                self._waiting.append(group)
                continue
            top = max(one.log_odds for one in group)
            best = max(
                (one for one in group if one.log_odds >= top - RUNNER_UP),
                key=lambda one: one.log_odds + WHOLENESS * math.log(one.candidate.area),
            ).candidate
            rose = any(one.candidate.evidence.rise > MIN_RISE for one in group)
            if not any(
                _is_same(best, old) for old in self._published + ([] if rose else self._slides)
            ):
                self._published.append(best)
                items.append(best.item._replace(seen=t, confidence=1 / (1 + math.exp(-top))))
        return sorted(items, key=lambda item: item.t)


def _is_same(one: Candidate, other: Candidate) -> bool:
    """Whether two sightings are of one change.

    At one place they are, if each was found across the other's time. At one time they are, if
    they are by one hand or are parts of one thing.
    """
    if one.item.change != other.item.change:
        return False
    gap = math.hypot(*np.maximum(one.box[0] - other.box[1], other.box[0] - one.box[1]).clip(min=0))
    first, second = sorted((one.item.t, other.item.t))
    are_across = (
        max(one.since, other.since) < first and second < min(one.item.seen, other.item.seen) + 0.5
    )
    if gap < 2 and (second - first < 0.8 or are_across):
        return True
    return second - first < 0.8 and (one.track == other.track or gap < 0.3 * one.hand_size)
