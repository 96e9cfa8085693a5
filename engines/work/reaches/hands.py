"""Hands that reach into bins: they come to rest there, or stop or turn back for a moment."""

import math
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal, get_args

from engines.work.findings import Attribution, Finding, ReachFinding, seconds
from engines.work.reaches.boxes import MARGIN_M, BinBox, Point, box_at
from engines.work.reaches.quick import QuickReachDetector, Stay
from engines.work.settings import Bin

MIN_REST_S = 0.2  # for which it must rest there, unless it is a quick reach
MAX_REST_SPEED = 0.35  # metres a second, from one end of that time to the other
MIN_OUTSIDE_S = 0.25  # after which it has left
MAX_WRIST_HIDDEN_S = 2.0  # for which a wrist may go unseen in a bin, whose walls often hide it
MIN_UNSEEN_S = 0.25  # without a frame, or without a wrist, in which a reach can be missed
MAX_FOREARM_M = 0.45  # a wrist further from its elbow is the tracker's guess
REACH_DELAY_S = 0.8  # after which it is known whether a hand in a bin was reaching into it
MAX_RECENT_REACHES = 16  # of each hand, which are kept, to be matched with actions

Side = Literal["left", "right"]
HANDS: tuple[Side, ...] = get_args(Side)


@dataclass(slots=True, eq=False)
class Reach:
    """A hand's stay in a bin."""

    box: BinBox
    side: Side
    start: float
    end: float  # when it was last seen there, and one step more
    has_ended: bool = False
    changes: list[str] = field(default_factory=list)  # of the items that were seen in it
    is_in_doubt: bool = False  # an item may have been missed
    pinned: Attribution = field(default_factory=Attribution)  # its worker, despite later badges

    def finding(self) -> ReachFinding:
        t, name, duration = self.start, self.box.name, seconds(self.end - self.start)
        return {"type": "reach", "t": t, "bin": name, "hand": self.side, "duration": duration}

    def finding_with_items(self) -> ReachFinding:
        """The same, where items were looked for."""
        empty = False if self.changes else None if self.is_in_doubt else True
        taken, put = self.changes.count("taken"), self.changes.count("put")
        return {**self.finding(), "empty": empty, "taken": taken, "put": put, **self.pinned}

    def gap_to(self, t: float) -> float:
        """The seconds by which a time lies outside it."""
        return max(self.start - t, t - self.end, 0.0)

    def adjoins(self, other: "Reach") -> bool:
        """Whether the two are in one bin, with too little time between them to have left it."""
        apart = max(self.start, other.start) - min(self.end, other.end)
        return self.box.name == other.box.name and apart < MIN_OUTSIDE_S


Send = Callable[[Reach], list[Finding]]  # takes a reach that has ended, and may hold it back


class HandTracker:
    """Finds the reaches of one wrist. Where bins overlap, the first wins."""

    def __init__(
        self,
        side: Side,
        interval: float,
        send: Send = lambda reach: [reach.finding()],
        max_rest_speed: float = MAX_REST_SPEED,
    ) -> None:
        self.side, self._interval = side, interval
        self._send, self._max_rest_speed = send, max_rest_speed
        self.scale = 1.0  # the length of a metre in the units of its points and boxes
        self._candidate: Reach | None = None  # it is in this bin, and may yet rest there
        self._rest_steps = max(math.ceil(MIN_REST_S / interval - 1e-6), 1)
        self._rest_samples: deque[Point] = deque(maxlen=self._rest_steps + 1)
        self.open: Reach | None = None
        self._outside_for = 0.0  # seconds for which it has been seen out of the open one's bin
        self.reaches: deque[Reach] = deque(maxlen=MAX_RECENT_REACHES)  # by their starts
        self.last_seen = -math.inf
        self._quick = QuickReachDetector(self._is_known)

    def track(self, t: float, wrist: Point, elbow: Point) -> None:
        """Takes each of the source's frames, since a quick reach may last only a step or two."""
        if _is_seen(wrist, elbow):
            self._quick.add(t, wrist)

    def step(self, t: float, wrist: Point, elbow: Point, boxes: Sequence[BinBox]) -> list[Finding]:
        """Takes the frame of a model step. Returns the reaches that have ended."""
        if _is_seen(wrist, elbow):
            self._quick.add(t, wrist)  # a newcomer's first frame has not been through `track`
            found = self._track_resting(t, wrist, boxes)
        else:
            self._candidate = None
            found = self._close(is_cut_off=True) if t - self.last_seen > MAX_WRIST_HIDDEN_S else []
        stays = self._quick.find(t, boxes, self.scale)
        return found + self._add_quick(stays) if stays else found

    def leave(self) -> list[Finding]:
        """Ends its reaches, as the hand is out of sight."""
        return self._close(is_cut_off=True) + self._add_quick(self._quick.flush(self.scale))

    def is_unaffected_by(self, entries: Sequence[Bin]) -> bool:
        """Whether any bin that the hand is in is unchanged among these new ones."""
        return all(reach.box.entry in entries for reach in (self.open, self._candidate) if reach)

    def reach_at(self, t: float) -> Reach | None:
        """The reach under way at `t`. A long one is not taken up again after a quick one in it."""
        for reach in reversed(self.reaches):
            if reach.start <= t:
                return reach if t < reach.end else None
        return None

    def _track_resting(self, t: float, wrist: Point, boxes: Sequence[BinBox]) -> list[Finding]:
        """Follows the reaches in which the hand comes to rest."""
        self.last_seen = t
        found: list[Finding] = []
        if reach := self.open:
            if reach.box.contains(wrist, -MARGIN_M * self.scale):
                reach.end = t + self._interval if reach.box.contains(wrist) else reach.end
                self._candidate, self._outside_for = None, 0.0
                return found
            self._outside_for += self._interval
            if self._outside_for >= MIN_OUTSIDE_S:
                found += self._close()
        if rested := self._approach(t, wrist, boxes):
            found += self._close()
            self.open, self._candidate, self._outside_for = rested, None, 0.0
            self.reaches.append(rested)
        return found

    def _close(self, *, is_cut_off: bool = False) -> list[Finding]:
        """Ends the open reach. One that `is_cut_off` was not seen to leave its bin."""
        reach, self.open = self.open, None
        if not reach:
            return []
        reach.has_ended = True
        reach.is_in_doubt |= is_cut_off and not self._outside_for
        return self._send(reach)

    def _add_quick(self, stays: Sequence[Stay]) -> list[Finding]:
        """Adds and returns the quick reaches that are not part of a known reach."""
        found = list[Finding]()
        for stay in stays:
            if not self._is_known(stay):
                quick = self._as_reach(stay)
                in_order = sorted([*self.reaches, quick], key=attrgetter("start"))
                self.reaches = deque(in_order, maxlen=MAX_RECENT_REACHES)
                found += self._send(quick)
        return found

    def _is_known(self, stay: Stay) -> bool:
        return any(map(self._as_reach(stay).adjoins, self.reaches))

    def _as_reach(self, stay: Stay) -> Reach:
        end = stay.first + max(stay.duration, self._interval)
        return Reach(stay.box, self.side, stay.first, end, has_ended=True)

    def _approach(self, t: float, wrist: Point, boxes: Sequence[BinBox]) -> Reach | None:
        """Returns a new reach once the wrist has rested well inside a bin."""
        if not (box := box_at(wrist, boxes)):
            self._candidate = None
            return None
        if not self._candidate or self._candidate.box.name != box.name:
            self._candidate = Reach(box, self.side, t, t)
            self._rest_samples.clear()
        self._candidate.end = t + self._interval
        self._rest_samples.append(wrist)
        if not box.contains(wrist, box.margin(self.scale)):
            self._rest_samples.clear()
        if len(self._rest_samples) <= self._rest_steps:
            return None
        speed = math.dist(self._rest_samples[0], wrist) / (self._rest_steps * self._interval)
        return self._candidate if speed <= self._max_rest_speed * self.scale else None


def _is_seen(wrist: Point, elbow: Point) -> bool:
    """Whether the wrist is seen, and is not implausibly far from a visible elbow."""
    return math.isfinite(sum(wrist)) and not math.dist(wrist, elbow) > MAX_FOREARM_M


def bin_during(hands: Sequence[HandTracker], start: float, end: float) -> str | None:
    """The bin in which the hands spent most of this time."""
    spent: Counter[str] = Counter()
    for hand in hands:
        for reach in reversed(hand.reaches):
            if reach.start < end and reach.end > start:
                overlap = min(reach.end, end) - max(reach.start, start)
                spent[reach.box.name] += round(1000 * overlap)  # in ms, so that ties are exact
    return max(spent, key=spent.__getitem__, default=None)
