"""Hands that reach into bins: they come to rest there, or stop or turn back for a moment."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from engines.work.reaches.quick import QuickReaches, Stay, box_at
from engines.work.records import Finding, seconds
from engines.work.settings import Bin

MARGIN = 0.02  # metres by which a wrist must be inside to have entered, and outside to have left
DWELL = 0.2  # seconds for which it must rest there, unless it is a quick reach
RESTING = 0.35  # metres a second, from one end of that time to the other
LEAVING = 0.25  # seconds outside
HIDDEN = 2.0  # seconds for which a wrist may go unseen in a bin, whose walls often hide it
FOREARM = 0.45  # metres: a wrist further from its elbow is the tracker's guess
HINDSIGHT = 0.8  # seconds after which it is known whether a hand in a bin was reaching into it
RECENT = 16  # reaches of each hand that are kept, to be matched with actions

Point = Sequence[float]


class BinExtent:
    """A bin's extent."""

    def __init__(self, entry: Bin) -> None:
        self.name, self.entry = entry.name, entry
        self.low, self.high = (tuple(map(pick, *entry.box)) for pick in (min, max))
        self.margin = min(MARGIN, *(abs(a - b) / 4 for a, b in zip(*entry.box, strict=True)))

    def holds(self, point: Point, by: float = 0.0) -> bool:
        (x, y, z), low, high = point, self.low, self.high
        return (
            low[0] + by <= x <= high[0] - by
            and low[1] + by <= y <= high[1] - by
            and low[2] + by <= z <= high[2] - by
        )

    def depth(self, point: Point) -> float:
        """Metres to the nearest wall. Outside, the distance from the bin, with a minus sign."""
        sides = zip(self.low, point, self.high, strict=True)
        depths = [min(at - low, high - at) for low, at, high in sides]
        return min(depths) if min(depths) >= 0 else -math.hypot(*(d for d in depths if d < 0))


@dataclass(slots=True)
class Reach:
    """A hand's stay in a bin."""

    box: BinExtent
    start: float
    end: float  # when it was last seen there, and one step more

    def adjoins(self, other: Reach) -> bool:
        """Whether the two are in one bin, with too little time between them to have left it."""
        apart = max(self.start, other.start) - min(self.end, other.end)
        return self.box.name == other.box.name and apart < LEAVING


class Hand:
    """Follows one wrist. Where bins overlap, the first wins."""

    def __init__(self, side: str, interval: float) -> None:
        self.side, self._interval = side, interval
        self._inside: Reach | None = None  # it has crossed into this bin, and may yet rest there
        self._deep: deque[Point] = deque(maxlen=max(math.ceil(DWELL / interval - 1e-6), 1) + 1)
        self._open: Reach | None = None
        self._outside = 0.0  # seconds for which it has been seen out of the open one's bin
        self.reaches: deque[Reach] = deque(maxlen=RECENT)  # in the order of their starts
        self.seen = -math.inf
        self._quick = QuickReaches()

    def track(self, t: float, wrist: Point, elbow: Point) -> None:
        """Takes each of the source's frames, since a quick reach may last only a step or two."""
        if self._quick.is_due(t) and _is_seen(wrist, elbow):
            self._quick.add(t, wrist)

    def step(
        self, t: float, wrist: Point, elbow: Point, boxes: Sequence[BinExtent]
    ) -> list[Finding]:
        """Takes the frame of a model step. Returns the reaches that have ended."""
        self.track(t, wrist, elbow)
        found = self._rest(t, wrist, elbow, boxes)
        stays = self._quick.find(t, boxes)
        return found + self._add_quick(stays) if stays else found

    def leave(self) -> list[Finding]:
        """The hand is out of sight."""
        return self._close() + self._add_quick(self._quick.flush())

    def owed(self) -> list[Finding]:
        return [self._record(self._open)] if self._open else []

    def fits(self, boxes: Sequence[BinExtent]) -> bool:
        """Whether any bin that it is in is among these."""
        entries = [box.entry for box in boxes]
        return all(reach.box.entry in entries for reach in (self._open, self._inside) if reach)

    def bin_at(self, t: float) -> str | None:
        for reach in reversed(self.reaches):
            if reach.start <= t:
                return reach.box.name if t < reach.end else None
        return None

    def during(self, start: float, end: float) -> Iterator[tuple[str, float]]:
        """Each bin that it was in between these times, and for how long."""
        for reach in reversed(self.reaches):
            if reach.end <= start:
                return
            if reach.start < end:
                yield reach.box.name, min(reach.end, end) - max(reach.start, start)

    def _rest(
        self, t: float, wrist: Point, elbow: Point, boxes: Sequence[BinExtent]
    ) -> list[Finding]:
        """Follows the reaches in which the hand comes to rest."""
        if not _is_seen(wrist, elbow):
            self._inside = None
            return self._close() if t - self.seen > HIDDEN else []
        self.seen = t
        found: list[Finding] = []
        if reach := self._open:
            if reach.box.holds(wrist, -MARGIN):
                reach.end = t + self._interval if reach.box.holds(wrist) else reach.end
                self._inside, self._outside = None, 0.0
                return found
            self._outside += self._interval
            if self._outside >= LEAVING:
                found += self._close()
        if rested := self._approach(t, wrist, boxes):
            found += self._close()
            self._open, self._inside, self._outside = rested, None, 0.0
            self.reaches.append(rested)
        return found

    def _close(self) -> list[Finding]:
        found, self._open = self.owed(), None
        return found

    def _add_quick(self, stays: Sequence[Stay]) -> list[Finding]:
        """Those that are not part of a reach that is already known."""
        found = []
        for stay in stays:
            quick = Reach(stay.box, stay.first, stay.first + max(stay.duration, self._interval))
            if not any(map(quick.adjoins, self.reaches)):
                in_order = sorted([*self.reaches, quick], key=attrgetter("start"))
                self.reaches = deque(in_order, maxlen=RECENT)
                found.append(self._record(quick))
        return found

    def _record(self, reach: Reach) -> Finding:
        how = {"hand": self.side, "duration": seconds(reach.end - reach.start)}
        return {"type": "reach", "t": reach.start, "bin": reach.box.name, **how}

    def _approach(self, t: float, wrist: Point, boxes: Sequence[BinExtent]) -> Reach | None:
        if not (box := box_at(wrist, boxes)):
            self._inside = None
            return None
        if not self._inside or self._inside.box.name != box.name:
            self._inside = Reach(box, t, t)
            self._deep.clear()
        self._inside.end = t + self._interval
        self._deep.append(wrist)
        if not box.holds(wrist, box.margin):
            self._deep.clear()
        if len(self._deep) != self._deep.maxlen:
            return None
        speed = math.dist(self._deep[0], wrist) / ((len(self._deep) - 1) * self._interval)
        return self._inside if speed <= RESTING else None


def _is_seen(wrist: Point, elbow: Point) -> bool:
    """An elbow that is unseen does not speak against the wrist."""
    return math.isfinite(sum(wrist)) and not math.dist(wrist, elbow) > FOREARM


def bin_during(hands: Sequence[Hand], start: float, end: float) -> str | None:
    """The bin in which they spent most of this time."""
    spent: Counter[str] = Counter()
    for name, overlap in (visit for hand in hands for visit in hand.during(start, end)):
        spent[name] += round(1000 * overlap)
    return max(spent, key=spent.__getitem__, default=None)
