"""One person's passes through one procedure: their cycles, and their alerts."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence

from engines.records import NORMAL_ENDINGS
from engines.work.findings import Finding
from engines.work.procedures.beam_search import PAUSE, BeamSearch, Move
from engines.work.procedures.boundaries import MAX_HESITATION_S, PassBoundaries
from engines.work.procedures.gaps import ALL_STEPS
from engines.work.procedures.open_pass import Pass
from engines.work.procedures.order import Progress, StepOrder
from engines.work.procedures.sharing import FindParticipants, Participant

MIN_TIME_AFTER_GAP_S = 0.5  # a step that is seen sooner was not seen to begin
MAX_VISITS = 2000  # to its steps, after which a pass that never ends is broken off


class PassTracker(Participant):
    """Makes cycles and alerts from the moves that its beam search settles."""

    def __init__(
        self, order: StepOrder, interval: float, participants: FindParticipants = lambda _: ()
    ) -> None:
        super().__init__(order, interval, participants)
        self._search = BeamSearch(order, interval, Progress())
        self._boundaries = PassBoundaries(self)
        self._idle_since = -math.inf  # when their newest visit ended
        self.entered_at = -math.inf  # and when it began
        self.settled_moves = 0

    @property
    def task(self) -> tuple[str, str] | None:
        """The procedure and the step that are under way, by the best hypothesis."""
        best, order = self._search.best, self.order
        return (order.procedure.name, order.names[best.progress.step]) if best.working else None

    def step(
        self,
        t: float,
        probabilities: Sequence[float],
        bins: Collection[str | None] = (),
        hidden: int = 0,
        items: int = 0,
    ) -> list[Finding]:
        """Takes one model step: each action's probability, and the bins that a hand is in.

        `hidden` is the mask of the steps that could not have been seen just then, and `items`
        that of the steps whose item is being taken or put.
        """
        if t <= self.gaps.last_seen:  # a tracker has shown them under two numbers at once
            return []
        found = self._reappear(t) if self.gaps.is_out_of_sight else []
        self.gaps.last_seen = t
        if hidden:
            self._note_hidden(t, hidden)
        if moves := self._search.push(t, self.order.evidence(probabilities, bins, items)):
            found += self._apply_moves(moves)
        for parked in self.parked[:]:
            if reason := self.reason_to_end_parked(parked, t):
                found += self._close(parked, t, reason)
        if (current := self.current) and not self._search.best.moves:
            found += self._advance_time(current, t)
        return found

    def flush(self) -> list[Finding]:
        """Takes any steps that it has held back. Only a tracker that waits for items holds any."""
        return []

    def restore(self, passes: Sequence[Pass], last_seen: float) -> None:
        """Takes up the passes that an earlier process left open. Frames have been lost since."""
        for one in passes:  # older releases did not save this
            one.to_come = self.order.labels(self.order.passed_over(one.reached, None))
        self.parked = [one for one in passes if one.parked_at is not None]
        self.current = next((one for one in passes if one.parked_at is None), None)
        self.gaps.last_seen, self.gaps.outage_ended = last_seen, math.inf
        self._restart_search()

    def configure(self, order: StepOrder, interval: float) -> list[Finding]:
        """Goes on with the same steps, under other time limits or another model."""
        has_same_evidence = (order.cues, interval) == (self.order.cues, self.interval)
        found = [] if has_same_evidence else self.flush() + self.lose_sight()
        self.order, self.interval = order, interval
        if not has_same_evidence:
            self._restart_search()
        return found

    def lose_sight(self) -> list[Finding]:
        """Settles the pending moves. The pass stays open, unless its last step was seen to end."""
        if self.gaps.is_out_of_sight:
            return []
        found = self._apply_moves(self._search.flush())
        if (current := self.current) and self.is_working:
            found += current.extend(self.order, self.gaps.last_seen + self.interval)
        elif current and self.order.is_finished(current.reached):
            found += self._end_current(current.end, "finished")
        self._restart_search()
        return found

    def close(self, t: float, reason: str) -> list[Finding]:
        """Breaks off every open pass. Whoever comes next under this name is a stranger."""
        found = self.flush() + self.lose_sight()
        for parked in self.parked[:]:
            found += self._close(parked, t, reason)
        found += self._end_current(t, reason)
        self.works_alone, self.is_helped, self.offers = False, False, 0
        return found

    @property
    def _progress(self) -> Progress:
        return self.current.reached if self.current else Progress()

    def _restart_search(self) -> None:
        self._search = BeamSearch(self.order, self.interval, self._progress)
        self.is_working, self.gaps.is_out_of_sight = False, True

    def _reappear(self, t: float) -> list[Finding]:
        """A long gap leaves the current pass partly seen, or ends it if it could hide a cycle."""
        current, last_seen = self.current, self.gaps.last_seen
        for parked in self.parked if self.gaps.follows_an_outage else ():
            parked.touches_gap = True
        if not self.gaps.reappear(t) or not current:
            return []
        if self._boundaries.may_hide_a_cycle(current, t, t - last_seen):
            return self._end_current(last_seen, "lost")
        current.touches_gap |= current.is_unfinished
        return []

    def _note_hidden(self, t: float, steps: int) -> None:
        """Hidden hands are common, so they count as a gap only if that could join two cycles."""
        current, boundaries = self.current, self._boundaries
        self.gaps.note_hidden(t, steps)
        boundaries.hand_hidden_for += 0.0 if self.is_working else self.interval
        if current and boundaries.may_hide_a_cycle(current, t, boundaries.hand_hidden_for):
            current.touches_gap |= current.is_unfinished

    def _advance_time(self, current: Pass, t: float) -> list[Finding]:
        """Extends the visit under way, or ends a pass that is finished or has timed out."""
        if self.is_working:
            return current.extend(self.order, t + self.interval)
        if not current.end_seen and t - self.gaps.back_at <= MAX_HESITATION_S:
            return []  # the step that a gap cut short may yet go on
        current.end_seen = True
        if self.order.is_finished(current.reached):
            return self._end_current(current.end, "finished")
        if current.offered and self.was_finished_by_others(current):
            return self._end_current(t, "finished")
        if t - current.end > self.order.procedure.timeout or len(current.steps) > MAX_VISITS:
            return self._end_current(t, "timeout")
        return []

    def _apply_moves(self, moves: Iterable[Move]) -> list[Finding]:
        found = list[Finding]()
        for t, step, starts_pass in moves:
            self.settled_moves += 1
            if (current := self.current) and self.is_working:
                found += current.extend(self.order, t) + current.clear_overtime(t)
                self.is_working, current.end_seen, self._idle_since = False, True, t
            if step == PAUSE:
                continue
            if current and (starts_pass or self._boundaries.starts_next_pass(current, t, step)):
                found += self._leave_for_next(current, t, step, has_skipped=starts_pass)
            self.current = self.current or self._new_pass(t, step)
            found += self._enter_step(self.current, t, step)
            self._boundaries.hand_hidden_for = 0.0
        self._search.rebase(self._progress)
        return found

    def _leave_for_next(
        self, current: Pass, t: float, step: int, *, has_skipped: bool
    ) -> list[Finding]:
        """Closes the current pass as the next begins, or parks it if others may finish it."""
        if current.reached.done == 1 << step:
            has_skipped |= self._boundaries.note_false_start(current, t, step)
        self.current, current.abandoned = None, not has_skipped
        if not (current.to_come and not current.helping and self.has_company()):
            return self._close(current, t, "next")
        current.parked_at = t
        self.parked.append(current)
        return current.clear_overtime(t)

    def _new_pass(self, t: float, step: int) -> Pass:
        order, since_gap = self.order, t - self.gaps.long_gap_ended
        new = Pass(order.procedure.name, touches_gap=since_gap < MIN_TIME_AFTER_GAP_S)
        if not order.can_begin(step):
            new.helping = self.would_help(step)
        elif not (self.works_alone or self.is_helped) and self.others():
            new.tentative = not order.is_complete(order.after(Progress(), step))
        return new

    def _enter_step(self, current: Pass, t: float, step: int) -> Iterator[Finding]:
        """Begins or resumes a visit, and accounts for the required steps that it passes over."""
        order, before = self.order, current.reached
        since = current.end if current.steps else self._idle_since
        unseen = self.unseen_since(since - self.interval)
        if current.steps and self.gaps.long_gap_ended >= since - self.interval:
            current.touches_gap = True
        yield from current.settle_offers(order, step, t)

        passed = order.passed_over(before, step) & ~current.reached.done
        if current.tentative and current.steps and step != before.step:
            current.tentative, current.helping = False, bool(passed) and self.is_another_at_work()
        # Someone who has not yet worked alone may have joined late, or be taking turns.
        may_take_turns = current.unseen and self.others()
        is_unknown = not self.works_alone and (not current.steps or may_take_turns)
        if current.helping or self.parked or is_unknown:
            unseen = ALL_STEPS
        yield from current.pass_over(order, passed, unseen, t)

        # Each reach or item is a visit of its own, unless the hand was hidden between the two.
        may_hesitate = not order.steps[step].is_measured or unseen >> step & 1
        hesitated = may_hesitate and t - since <= MAX_HESITATION_S
        if step == before.step and (hesitated or not current.end_seen):
            current.resume_visit(t)
        else:
            yield from current.begin_visit(order, step, t)
            if current.helping:
                self.offer(step, current.steps[-1])
        self.is_working, self.entered_at = True, t

    def _end_current(self, t: float, reason: str) -> list[Finding]:
        current, self.current = self.current, None
        self._search.end_pass()
        return self._close(current, t, reason) if current else []

    def _close(self, ended: Pass, t: float, reason: str) -> list[Finding]:
        """Makes a pass's cycle. A normal ending shows that nobody will finish older parked ones."""
        order, found = self.order, list[Finding]()
        self.parked = [parked for parked in self.parked if parked is not ended]
        is_normal = reason in NORMAL_ENDINGS and not ended.helping
        for older in [p for p in self.parked if is_normal and p.start < ended.start]:
            older.abandoned |= self.is_helped and not older.offered  # it may wait in a queue
            found += self._close(older, t, "next")

        missing, unseen = ended.missing_steps(order), self.unseen_since(ended.end - self.interval)
        found += ended.accept_offers(order)
        if not ended.makes_a_cycle:
            return found + ended.clear_overtime(t)
        if not is_normal:
            missing, unseen = missing & ~order.passed_over(ended.reached, None), ALL_STEPS
        elif ended.abandoned and not (ended.shared and self.is_helped):
            reason = "abandoned" if missing & ~unseen else reason
            missing &= unseen
        found += ended.pass_over(order, missing, unseen, ended.parked_at or t)
        found += ended.close(t, reason)
        self.learn_from(ended)
        if ended.complete:
            self._boundaries.learn_from(ended, is_timed=not ended.is_partly_seen(reason))
        return found
