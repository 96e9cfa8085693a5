"""Matches the items that were found with those that are labelled, and counts the hits."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Protocol, TypedDict

import numpy as np

from engines.tracking.tracks import cheapest_pairs

MAX_TIME_ERROR_S = 1.0
MAX_DISTANCE = 0.15  # between two points (u, v), each from 0 to 1
CHANGES = ("taken", "put")

_ROUNDING = 1e-9  # lets a pair that lies exactly on a limit count


class LocatedChange(Protocol):
    """A thing that was taken or put down: when, and where in the picture."""

    @property
    def change(self) -> str: ...
    @property
    def t(self) -> float: ...
    @property
    def pixel(self) -> Sequence[float]: ...


class FoundChange(LocatedChange, Protocol):
    """An `ItemChange`, or an `item` record."""

    @property
    def seen(self) -> float: ...


class HitCounts(TypedDict):
    """Counts of items, and their ratios in percent. A ratio of no items is None."""

    hits: int
    misses: int
    false: int
    precision: float | None
    recall: float | None
    f1: float | None


class UnmatchedItem(TypedDict):
    """A label that was missed, or an item that was found falsely."""

    change: str
    t: float
    pixel: list[float]


class ClipScores(HitCounts):
    """One clip's counts, and its mistakes."""

    missed_items: list[UnmatchedItem]
    false_items: list[UnmatchedItem]


class EmptyClips(TypedDict):
    """The clips in which nothing is taken or put down."""

    count: int
    with_item: list[str]  # the names of those in which an item was found


class ItemScores(HitCounts):
    """The counts pooled over all clips, and the same for each kind of change and each clip."""

    changes: dict[str, HitCounts]
    clips: dict[str, ClipScores]
    empty_clips: EmptyClips
    delay: dict[str, float]  # seconds, over the hits: `median`, `p95`, `max` and `time_error`


def match_items(labels: Sequence[LocatedChange], found: Sequence[LocatedChange]) -> dict[int, int]:
    """Returns the index of each hit in `found`, by the index of its label.

    The matching is one to one. It has the most hits possible, and of those the closest pairs.
    """
    costs = np.array([[_pair_cost(label, one) for one in found] for label in labels])
    if not costs.size:
        return {}
    no_hit = len(labels) + 1  # more than all hits cost together
    return cheapest_pairs(costs, no_hit)


def score_items(
    clips: Mapping[str, tuple[Sequence[LocatedChange], Sequence[FoundChange]]],
) -> ItemScores:
    """Scores the clips, each of which is given by its name as its labels and what was found."""
    hits, misses, false = Counter[str](), Counter[str](), Counter[str]()  # by kind of change
    by_clip, pairs = dict[str, ClipScores](), list[tuple[LocatedChange, FoundChange]]()
    for name, (labels, found) in clips.items():
        matches = match_items(labels, found)
        matched = set(matches.values())
        missed = [label for index, label in enumerate(labels) if index not in matches]
        extra = [one for index, one in enumerate(found) if index not in matched]
        pairs += [(labels[row], found[column]) for row, column in matches.items()]
        hits.update(labels[row].change for row in matches)
        misses.update(label.change for label in missed)
        false.update(one.change for one in extra)
        by_clip[name] = {
            **_counts(len(matches), len(missed), len(extra)),
            "missed_items": [*map(_unmatched, missed)],
            "false_items": [*map(_unmatched, extra)],
        }
    empty = {name: found for name, (labels, found) in clips.items() if not labels}
    return {
        **_counts(hits.total(), misses.total(), false.total()),
        "changes": {kind: _counts(hits[kind], misses[kind], false[kind]) for kind in CHANGES},
        "clips": by_clip,
        "empty_clips": {"count": len(empty), "with_item": [name for name in empty if empty[name]]},
        "delay": _delay(pairs),
    }


def _pair_cost(label: LocatedChange, found: LocatedChange) -> float:
    """From 0 for the same instant and place to 1 at both limits, and infinity for no hit."""
    errors = (
        abs(found.t - label.t) / MAX_TIME_ERROR_S,
        math.dist(found.pixel, label.pixel) / MAX_DISTANCE,
    )
    is_hit = found.change == label.change and all(error <= 1 + _ROUNDING for error in errors)
    return sum(errors) / 2 if is_hit else math.inf


def _counts(hits: int, misses: int, false: int) -> HitCounts:
    def percent(part: int, whole: int) -> float | None:
        return round(100 * part / whole, 2) if whole else None

    return {
        "hits": hits,
        "misses": misses,
        "false": false,
        "precision": percent(hits, hits + false),
        "recall": percent(hits, hits + misses),
        "f1": percent(2 * hits, 2 * hits + misses + false),
    }


def _unmatched(item: LocatedChange) -> UnmatchedItem:
    pixel = [round(float(value), 3) for value in item.pixel]
    return {"change": item.change, "t": round(float(item.t), 3), "pixel": pixel}


def _delay(pairs: Sequence[tuple[LocatedChange, FoundChange]]) -> dict[str, float]:
    if not pairs:
        return {}
    delays = [found.seen - label.t for label, found in pairs]
    median, p95, longest = np.percentile(delays, [50, 95, 100]).round(3).tolist()
    time_error = round(float(np.median([abs(found.t - label.t) for label, found in pairs])), 3)
    return {"median": median, "p95": p95, "max": longest, "time_error": time_error}
