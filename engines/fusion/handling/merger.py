"""Makes one item of what several cameras saw of one change.

An item waits a moment for the other cameras, so that it has each one's pixel. What they report
later than that is known to be the same change, and is dropped.
"""

import math
from collections.abc import Sequence, Set
from itertools import combinations, product
from typing import NamedTuple

from engines.fusion.handling.locus import Locus, position_of
from engines.items.item import Item

MAX_WAIT_S = 0.19  # for the other cameras: two frames at 10 a second
MEMORY_S = 10.0  # for which a change that was given is known again
MAX_TIME_GAP_S = 1.0  # between two cameras' times for one change
# Between their places for it: if they agree on the person and the hand, on the side alone, or
# on neither. One thing may be lifted with both hands, and a bare arm's side may be mistaken.
MAX_GAP_ONE_HAND_M, MAX_GAP_ONE_SIDE_M, MAX_GAP_M = 0.6, 0.25, 0.15


class Sighting(NamedTuple):
    """One sensor's item, with the station's clock and people."""

    sensor: int
    item: Item
    locus: Locus | None
    arrival: float  # the instant at which the station came to know it


class _Change(NamedTuple):
    sightings: tuple[Sighting, ...]  # by different sensors
    is_given: bool = False

    @property
    def arrival(self) -> float:
        return min(one.arrival for one in self.sightings)


class ItemMerger:
    """Takes the sightings as they come, and gives each change once."""

    def __init__(self) -> None:
        self._waiting: list[Sighting] = []
        self._given: list[_Change] = []

    def add(self, sightings: Sequence[Sighting]) -> None:
        self._waiting += sightings

    def due(self, t: float, looking: Set[int] | None) -> list[Item]:
        """The items that no longer wait for any of the sensors that are `looking`; all, if None."""
        if not self._waiting:
            return []
        # What waits is grouped anew each time, since a better match may have come.
        given = [change for change in self._given if t - change.arrival < MEMORY_S]
        changes = _grouped([*given, *(_Change((one,)) for one in self._waiting)])
        items, self._waiting, self._given = [], [], []
        for change in changes:
            if not (change.is_given or looking is None or _is_settled(change, t, looking)):
                self._waiting += change.sightings
                continue
            self._given.append(change._replace(is_given=True))
            if not change.is_given:
                items.append(_merged(change.sightings, t))
        return sorted(items, key=lambda item: item.t)


def _is_settled(change: _Change, t: float, looking: Set[int]) -> bool:
    sensors = {one.sensor for one in change.sightings}
    is_one_hand = len({one.item.hand for one in change.sightings}) == 1
    return (is_one_hand and sensors >= looking) or t - change.arrival >= MAX_WAIT_S


def _grouped(changes: list[_Change]) -> list[_Change]:
    """Joins the two that match best, for as long as any two match."""
    while True:
        pairs = combinations(range(len(changes)), 2)
        costs = ((_joining_cost(changes[a], changes[b]), a, b) for a, b in pairs)
        cost, a, b = min(costs, default=(math.inf, 0, 0))
        if cost == math.inf:
            return changes
        first, second = changes[a], changes.pop(b)
        changes[a] = _Change(first.sightings + second.sightings, first.is_given or second.is_given)


def _joining_cost(one: _Change, other: _Change) -> float:
    if one.is_given and other.is_given:
        return math.inf
    return max(_association_cost(a, b) for a, b in product(one.sightings, other.sightings))


def _association_cost(one: Sighting, other: Sighting) -> float:
    """How unlike two sightings are. It is infinite if they cannot be of one change."""
    a, b = one.item, other.item
    people, time_gap = {a.person, b.person}, abs(a.t - b.t)
    if one.sensor == other.sensor or a.change != b.change or time_gap > MAX_TIME_GAP_S:
        return math.inf
    if len(people - {None}) > 1:
        return math.inf
    if a.hand != b.hand:
        max_gap = MAX_GAP_M
    else:
        max_gap = MAX_GAP_ONE_SIDE_M if None in people else MAX_GAP_ONE_HAND_M
    gap = one.locus.gap_to(other.locus) if one.locus and other.locus else MAX_GAP_ONE_SIDE_M
    if gap > max_gap:
        return math.inf
    return time_gap / MAX_TIME_GAP_S + gap / MAX_GAP_M + (a.hand != b.hand)


def _merged(sightings: Sequence[Sighting], seen: float) -> Item:
    """The surest camera's item, with every camera's pixel, and the person from any that knows."""
    items = sorted((one.item for one in sightings), key=lambda item: -item.confidence)
    named = next((item for item in items if item.person), items[0])
    position = position_of([one.locus for one in sightings if one.locus])
    return items[0]._replace(
        seen=max(seen, items[0].t),
        person=named.person,
        hand=named.hand,
        pixels={camera: pixel for item in items for camera, pixel in item.pixels.items()},
        position=None if position is None else tuple(position.round(4).tolist()),
    )
