"""Holds a person's model steps back until all that bears on each of them is known."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engines.work.plan import Plan, Sight
from engines.work.procedures.gaps import ALL_STEPS
from engines.work.procedures.order import Order
from engines.work.reaches.hands import HINDSIGHT, Hand

UNSEEN_REACH = 0.25  # seconds without a frame, or without a wrist, in which a reach can be missed
FROM_ELBOW, FROM_PELVIS = 0.5, 1.4  # metres within which a hidden wrist may be in a bin

Chances = Sequence[float]  # of each of the model's outcomes


class Visibility(NamedTuple):
    """What could not be seen of someone at a model step."""

    t: float
    frameless: float = 0.0  # the seconds until the next frame, if frames were dropped
    hidden_bins: Sequence[str] = ()  # those that a hidden wrist could be in
    no_hands: bool = False

    @staticmethod
    def of(t: float, seen: float, sight: Sight, hands: Sequence[Hand], plan: Plan) -> "Visibility":
        frameless = seen - t if seen - t >= UNSEEN_REACH else 0.0
        hidden = [side for side, hand in enumerate(hands) if t - hand.seen >= UNSEEN_REACH]
        if not (hidden and plan.boxes):
            return Visibility(t, frameless)
        elbow, pelvis = sight.points[2 * hidden[0] + 1], sight.points[-1]
        known, radius = (elbow, FROM_ELBOW) if math.isfinite(sum(elbow)) else (pelvis, FROM_PELVIS)
        is_anywhere = not math.isfinite(sum(known))
        bins = [box.name for box in plan.boxes if is_anywhere or box.holds(known, -radius)]
        return Visibility(t, frameless, bins, no_hands=len(hidden) == len(hands))

    def hidden_steps(self, order: Order) -> int:
        """A bit for each step of the procedure that could have been taken unseen."""
        if self.no_hands and order.has_bins:
            return ALL_STEPS
        steps = order.at_bins(self.hidden_bins) if self.hidden_bins else 0
        # A step of twice the length would still have lost half of its evidence.
        return steps | order.briefer_than(2 * self.frameless) if self.frameless else steps


class EvidenceQueue:
    """Pairs each view with the model's answer about it, which comes a look-ahead later.

    With bins it also waits until it is known whether a hand in one was reaching into it.
    """

    def __init__(self) -> None:
        self._views: deque[Visibility] = deque()
        self._chances: deque[Chances] = deque()  # for the first of those
        self._newest: Chances = ()
        self._steps = 0  # since it was last flushed

    def push(
        self, view: Visibility, chances: Chances, plan: Plan
    ) -> Iterator[tuple[Visibility, Chances]]:
        """Yields the steps that are now ready."""
        self._views.append(view)
        self._steps, self._newest = self._steps + 1, chances
        if self._steps > plan.look_ahead:  # the first answers are about the time before
            self._chances.append(chances)
        wait = HINDSIGHT - 1e-6 if plan.boxes else -math.inf
        while self._chances and view.t - self._views[0].t >= wait:
            yield self._views.popleft(), self._chances.popleft()

    def flush(self) -> Iterator[tuple[Visibility, Chances]]:
        """The model's newest answer stands for the steps that it has yet to answer."""
        self._steps = 0
        while self._views:
            yield self._views.popleft(), self._chances.popleft() if self._chances else self._newest
