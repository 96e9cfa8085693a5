"""Follows a procedure that has steps on items, which are known only after the hand has left.

Each model step waits until no item can still come for it. The items are then laid among the steps
at their own times, so that the beam search sees all of the evidence in its true order.
"""

import math
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from engines.work.findings import Finding
from engines.work.item_watch import ItemWatch
from engines.work.procedures.gaps import ALL_STEPS
from engines.work.procedures.order import StepOrder
from engines.work.procedures.passes import PassTracker
from engines.work.procedures.sharing import FindParticipants
from engines.work.reaches.hands import Reach
from engines.work.reaches.pictures import Stop

MIN_VISIT_S = 0.3  # for which an item counts as its step, at the least
# How long steps wait for a hand to leave a step's bin, and for a step with no bin, any other spot.
MAX_REACH_WAIT_S, MAX_STOP_WAIT_S = 30.0, 8.0


@dataclass(slots=True)
class WaitingStep:
    """The evidence at one model step, and where the hands then were."""

    t: float
    probabilities: Sequence[float]
    bins: Collection[str | None]
    hidden: int
    reaches: Sequence[Reach]
    stops: Sequence[Stop]
    is_last_seen: bool = False  # its person was lost from sight after it


@dataclass(slots=True)
class ItemVisit:
    """An item as evidence: it lasts as long as its reach if a step names that bin."""

    t: float
    steps: int  # the mask of the steps that it fits
    reach: Reach | None
    is_own: bool  # or else nobody's, so that it leaves those steps in doubt
    began: float | None = None  # when it was first given to the search

    @property
    def start(self) -> float:
        return self.reach.start if self.reach else self.t - MIN_VISIT_S / 2


class ItemPassTracker(PassTracker):
    """A PassTracker that runs behind the frames, by as much as the items need."""

    def __init__(
        self, order: StepOrder, interval: float, participants: FindParticipants, watch: ItemWatch
    ) -> None:
        super().__init__(order, interval, participants)
        self._watch = watch
        self._waiting: deque[WaitingStep] = deque()
        self._visits: list[ItemVisit] = []

    def queue(self, step: WaitingStep) -> list[Finding]:
        """Takes a model step, in place of `step`."""
        order = self.order
        step.reaches = [r for r in step.reaches if order.items_at(r.box.name)]
        step.stops = step.stops if order.items_at(None) else ()
        self._waiting.append(step)
        return [] if self._watch.is_on else self.flush()

    def note_item(
        self, t: float, change: str, name: str | None, reach: Reach | None, *, is_own: bool
    ) -> None:
        """Takes an item, with its bin's name and its reach where it has them."""
        steps = self.order.fitting_item(change, name)
        if not steps or t < self.entered_at:  # after a later step, it would seem to go back
            return
        if not steps & ~self.order.items_at(None):
            reach = None
        same = (visit for visit in self._visits if visit.reach is reach and visit.steps == steps)
        if not (reach and steps.bit_count() == 1 and any(same)):  # a handful is one step
            visit = ItemVisit(t, steps, reach, is_own)
            self._visits = sorted([*self._visits, visit], key=_order_of_visit)

    def catch_up(self) -> list[Finding]:
        """Takes the steps for which no item can still come."""
        found = list[Finding]()
        while self._waiting and self._is_due(self._waiting[0]):
            found += self._take(self._waiting.popleft())
        return found

    def flush(self) -> list[Finding]:
        found = list[Finding]()
        while self._waiting:
            found += self._take(self._waiting.popleft())
        return found

    def close(self, t: float, reason: str) -> list[Finding]:
        found, self._visits = super().close(t, reason), []
        return found

    def lose_sight(self) -> list[Finding]:
        if not self._waiting:
            return super().lose_sight()
        self._waiting[-1].is_last_seen = True
        return []

    def _is_due(self, step: WaitingStep) -> bool:
        watch = self._watch
        limits = [r.start + MAX_REACH_WAIT_S for r in step.reaches if not self._is_known(r)]
        limits += [s.start + MAX_STOP_WAIT_S for s in step.stops if not watch.has_settled(s.end)]
        return watch.has_settled(step.t) and watch.now >= max(limits, default=-math.inf)

    def _is_known(self, reach: Reach) -> bool:
        return reach.has_ended and self._watch.has_settled(reach.end)

    def _take(self, step: WaitingStep) -> list[Finding]:
        visit, hidden = self._visit_at(step), step.hidden | self._in_doubt(step)
        items = visit.steps if visit and visit.is_own else 0
        if visit and not visit.is_own:
            hidden |= visit.steps
        elif visit and step.t > visit.t:  # what was hidden since the item came after it
            hidden |= self.gaps.unseen_since(visit.t) | (ALL_STEPS * self.gaps.is_out_of_sight)
        found = self.step(step.t, step.probabilities, step.bins, hidden, items)
        return found + super().lose_sight() if step.is_last_seen else found

    def _in_doubt(self, step: WaitingStep) -> int:
        """The mask of the steps whose item may have been missed just then."""
        order, watch, steps = self.order, self._watch, 0
        if watch.since > step.t or not watch.has_settled(step.t):
            return order.item_steps
        # A stay is marked at its start alone, since a long time hidden would count as a gap.
        since = step.t - 1.5 * self.interval
        for reach in step.reaches:
            if reach.start >= since and (reach.is_in_doubt or not self._is_known(reach)):
                steps |= order.items_at(reach.box.name)
        if any(stop.start >= since and not watch.has_settled(stop.end) for stop in step.stops):
            steps |= order.items_at(None)
        return steps

    def _visit_at(self, step: WaitingStep) -> ItemVisit | None:
        """The item that counts at a step. They count one at a time, with a step between two."""
        if not self._visits:
            return None
        (visit, *later), middle = self._visits, step.t + self.interval / 2
        if visit.began is None:
            visit.began = step.t if middle >= visit.start else None
            return None if visit.began is None else visit
        goes_on = visit.reach in step.reaches
        if later and middle >= later[0].start:
            goes_on &= later[0].reach is visit.reach and step.t <= visit.t
        if goes_on or middle < visit.began + MIN_VISIT_S:
            return visit
        del self._visits[0]
        return None


def _order_of_visit(visit: ItemVisit) -> tuple[bool, float, float]:
    """The one under way comes first, and the others in the order in which the hands came."""
    return visit.began is None, visit.start, visit.t
