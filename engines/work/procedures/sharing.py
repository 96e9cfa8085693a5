"""Several people at one procedure: colleagues who share its steps, and passers-by.

A pass belongs to whoever began it. Someone who starts at a later step while another is at work is
*helping*: each of their visits is offered to a pass that lacks that step. The pass accepts an offer
only if its owner goes on without doing the step, so a passer-by's hand in a bin changes nothing.
An owner who begins the next pass in company *parks* the unfinished one for the helpers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from engines.records import Visit
from engines.work.procedures.gaps import ALL_STEPS, Gaps
from engines.work.procedures.open_pass import Pass
from engines.work.procedures.order import StepOrder

MAX_HANDOVER_WAIT_S = 15.0  # that a parked pass waits for someone who has never helped before
MAX_PARKED = 32  # passes of one person; the oldest is then broken off


FindParticipants = Callable[[str], Iterable["Participant"]]


class Offer(NamedTuple):
    """A helper's visit to a step, and the pass that it went to."""

    step: int
    visit: Visit
    to: Pass | None


class Participant:
    """One person's open passes through a procedure, and their place among the others there."""

    def __init__(self, order: StepOrder, interval: float, participants: FindParticipants) -> None:
        """`participants` finds everyone at the procedure of some name, this person included."""
        self.order, self.interval, self._participants = order, interval, participants
        self.procedure_name, self.gaps = order.procedure.name, Gaps(len(order.steps))
        self.current: Pass | None = None
        self.parked: list[Pass] = []  # the oldest first
        self.is_working = False  # at the newest settled step
        # What their earlier passes have shown
        self.works_alone = self.is_helped = False
        self.offers = 0  # that they have made since they last worked alone
        self._was_partly_seen = False  # their newest cycle
        self._helped_with: set[int] = set()  # the steps' numbers
        self._offer: Offer | None = None  # their newest

    @property
    def open(self) -> list[Pass]:
        return [*self.parked, self.current] if self.current else [*self.parked]

    @property
    def own_pass(self) -> Pass | None:
        """The pass under way, unless they only help or may just have brushed a bin."""
        return self.current if self.current and self.current.makes_a_cycle else None

    @property
    def working_since(self) -> float | None:
        """The start of the pass under way, once it shows more than a passer-by's touch."""
        if own := self.own_pass:
            return own.start if len(own.steps) > 1 or not own.unseen else None
        return self.current.start if self.current and self.offers > 1 else None

    def others(self) -> list[Participant]:
        return [one for one in self._participants(self.procedure_name) if one is not self]

    def has_company(self) -> bool:
        """Whether someone else might take over the steps that this person leaves."""
        return any(other.offers or other._is_free() for other in self.others())

    def is_another_at_work(self) -> bool:
        return any(other.works_alone or other.own_pass for other in self.others())

    def would_help(self, step: int) -> bool:
        """Whether starting at this later step is part of another's work, and no skip."""
        if self.works_alone:
            sharers = [other for other in self.others() if not other.works_alone]
            return any(one.makes_a_cycle for one in self._awaiting(step, sharers))
        return any(
            other.works_alone or other.is_helped or any(not one.helping for one in other.open)
            for other in self.others()
        )

    def offer(self, step: int, visit: Visit) -> None:
        """Offers a helper's visit to another person's pass, if one awaits that step."""
        if chosen := self._pass_for(step):
            chosen.offered[str(step)] = visit
            chosen.touches_gap |= self.offers > 0 and self.gaps.long_gap_ended >= chosen.end
        self._offer, self.works_alone = Offer(step, visit, chosen), False
        self.offers += 1
        self._helped_with.add(step)

    def unseen_since(self, t: float) -> int:
        """The mask of the steps that this person, or a helper, may have taken unseen.

        In shared work any gap can put a visit in the wrong pass, so it leaves all steps in doubt.
        """
        unseen = self.gaps.unseen_since(t)
        fewest_offers = 1 if self.is_helped else 2  # a single one may be a passer-by's
        helpers = [other for other in self.others() if other.offers >= fewest_offers]
        if not (helpers or self.is_helped):
            return unseen
        is_in_doubt = unseen or self._was_partly_seen or not helpers
        were_hidden = (one.gaps.is_out_of_sight or one.gaps.unseen_since(t) for one in helpers)
        return ALL_STEPS if is_in_doubt or any(were_hidden) else 0

    def was_finished_by_others(self, one: Pass) -> bool:
        """Whether helpers have done a pass's last steps. A stranger's one visit is not enough."""
        is_trusted = self.is_helped or (len(one.offered) > 1 and not one.missing_steps(self.order))
        return is_trusted and one.is_ended_by_offers(self.order) and not self._is_being_helped(one)

    def reason_to_end_parked(self, one: Pass, t: float) -> str | None:
        """The reason for which a parked pass now ends, if it does."""
        order, waited = self.order, t - (one.parked_at or 0.0)
        if self._is_being_helped(one):
            return None
        if not one.missing_steps(order) or one.is_ended_by_offers(order):
            return "finished"
        if waited > MAX_HANDOVER_WAIT_S and not any(other.offers for other in self.others()):
            return "next"
        is_over_limit = len(self.parked) > MAX_PARKED and one is self.parked[0]
        return "timeout" if waited > order.procedure.timeout or is_over_limit else None

    def learn_from(self, ended: Pass) -> None:
        """Notes whether they work alone, as shown by several steps of a pass with no help."""
        has_many_steps = ended.complete or ended.reached.done.bit_count() > 1
        may_have_been_helped = ended.unseen and self.others()
        self._was_partly_seen = ended.touches_gap or bool(ended.unseen)
        self.is_helped = ended.shared or (self.is_helped and not ended.complete)
        if self.is_helped:
            self.works_alone = False
        elif has_many_steps and not may_have_been_helped:
            self.works_alone, self.offers = True, 0

    def _is_free(self) -> bool:
        has_own_pass = self.own_pass and not self.own_pass.unseen
        return not (self.gaps.is_out_of_sight or self.works_alone or has_own_pass)

    def _is_regular_at(self, step: int) -> bool:
        is_available = not (self.gaps.is_out_of_sight or self.own_pass)
        return is_available and self.offers > 1 and step in self._helped_with

    def _is_being_helped(self, one: Pass) -> bool:
        """Whether a visit that was offered to this pass is still going on."""
        visits = [
            other._offer.visit for other in self.others() if other.is_working and other._offer
        ]
        return any(offer is visit for offer in one.offered.values() for visit in visits)

    def _pass_for(self, step: int) -> Pass | None:
        """The pass to which a helper's visit is offered: the one they last helped, or the oldest.

        After a gap they may have finished the oldest unseen, so they take the newest. A
        stranger's first visit is a passer-by's if the regular helper for that step is in sight.
        """
        order, previous = self.order, self._offer
        if not self.offers and any(other._is_regular_at(step) for other in self.others()):
            return None
        passes = self._awaiting(step, self.others())
        if previous and order.stages[previous.step] < order.stages[step]:
            to = previous.to
            was_taken_up = to and to.has_visit(previous.visit)
            return to if was_taken_up and to in passes else None
        passes = [one for one in passes if one.makes_a_cycle] or passes
        earlier = order.required_before(step)
        passes = [one for one in passes if not one.missing_steps(order) & earlier] or passes
        if not passes:
            return None
        return passes[-1 if self.gaps.unseen_since(passes[0].end) else 0]

    def _awaiting(self, step: int, people: Iterable[Participant]) -> list[Pass]:
        passes = (one for person in people for one in person.open if one.awaits(self.order, step))
        return sorted(passes, key=lambda one: one.start)
