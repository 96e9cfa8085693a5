"""One person's passes through one procedure: their cycles, and their alerts."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence

from engines.work.procedures.follower import PAUSE, Follower, Move
from engines.work.procedures.gaps import ALL_STEPS, LONGEST_HIDDEN
from engines.work.procedures.open_pass import Pass
from engines.work.procedures.order import Order, Progress
from engines.work.procedures.sharing import Everyone, Participant
from engines.work.records import RAN_ITS_COURSE, Finding

HESITATION = 2.0  # seconds: a step that is taken up again within this is still the same step
SECOND_TRY = 0.75  # seconds: a hand that is back in the first bin within this has only fumbled
UNDER_WAY = 0.5  # seconds after a gap, within which a step was not seen to begin
MOST_VISITS = 2000  # to its steps, after which a pass that never ends is broken off
SHORTEST_CYCLE = 5.0  # seconds that a gap must last to hide a cycle, until one has been timed
UNSEEN_STEPS = 1.0  # seconds of a hidden hand, in which one pass may end and the next begin

# The pause before someone takes the first step again, from which on:
LEFT_UNDONE = 2.5  # hesitations; a pass of only that step has skipped the others
GIVEN_UP = 10.0  # seconds, or a cycle's time if that is more; a pass of more steps is abandoned
HABIT = 3  # cycles running with the first step repeated, after which that is how the work is done


class Passes(Participant):
    """Makes cycles and alerts of the moves that its Follower settles."""

    def __init__(self, order: Order, interval: float, everyone: Everyone = lambda _: ()) -> None:
        super().__init__(order, everyone)
        self._interval, self._follower = interval, Follower(order, interval, Progress())
        self._idle_since = -math.inf  # when their newest visit ended
        self._blind_for = 0.0  # seconds since their newest visit in which a hand was hidden
        self._usual: float | None = None  # the seconds that their newest complete pass took
        self._repeats_first_step = 0  # for so many complete passes running
        self._had_false_start = False  # since the newest of those
        self.moves = 0  # that have been settled

    @property
    def task(self) -> tuple[str, str] | None:
        """The procedure and the step that are under way, by the best guess."""
        best, order = self._follower.best, self.order
        return (
            (order.procedure.name, order.steps[best.progress.step].label) if best.working else None
        )

    def step(
        self, t: float, chances: Sequence[float], bins: Collection[str | None] = (), hidden: int = 0
    ) -> list[Finding]:
        """Takes each action's chance, and the bins that a hand is in.

        `hidden` has a bit for each step that could not have been seen just then.
        """
        if t <= self.gaps.last_seen:  # a tracker has shown them under two numbers at once
            return []
        found = self._come_back(t) if self.gaps.is_out_of_sight else []
        self.gaps.last_seen = t
        if hidden:
            self._overlook(t, hidden)
        if moves := self._follower.push(t, self.order.evidence(chances, bins)):
            found += self._take(moves)
        for parked in self.parked[:]:
            if reason := self.parked_ends(parked, t):
                found += self._close(parked, t, reason)
        if (current := self.current) and not self._follower.best.moves:
            found += self._go_on(current, t)
        return found

    def restore(self, passes: Sequence[Pass], last_seen: float) -> None:
        """Takes up what an earlier process left open. Frames have been lost since."""
        for one in passes:  # older releases did not save this
            one.to_come = self.order.labels(self.order.passed_over(one.reached, None))
        self.parked = [one for one in passes if one.parked_at is not None]
        self.current = next((one for one in passes if one.parked_at is None), None)
        self.gaps.last_seen, self.gaps.outage_ended = last_seen, math.inf
        self._follow_afresh()

    def use(self, order: Order, interval: float) -> list[Finding]:
        """Goes on with the same steps, whose limits or model may be others."""
        is_read_alike = (order.cues, interval) == (self.order.cues, self._interval)
        found = [] if is_read_alike else self.lose_sight()
        self.order, self._interval = order, interval
        if not is_read_alike:
            self._follow_afresh()
        return found

    def lose_sight(self) -> list[Finding]:
        """Settles what it can. The pass stays open, unless its last step was seen to end."""
        if self.gaps.is_out_of_sight:
            return []
        found = self._take(self._follower.flush())
        if (current := self.current) and self.is_working:
            found += current.extend(self.order, self.gaps.last_seen + self._interval)
        elif current and self.order.is_finished(current.reached):
            found += self._end(current.end, "finished")
        self._follow_afresh()
        return found

    def close(self, t: float, reason: str) -> list[Finding]:
        """Breaks off all that is open. Whoever comes next under this name is a stranger."""
        found = self.lose_sight()
        for parked in self.parked[:]:
            found += self._close(parked, t, reason)
        found += self._end(t, reason)
        self.works_alone, self.is_helped, self.offers = False, False, 0
        return found

    @property
    def _progress(self) -> Progress:
        return self.current.reached if self.current else Progress()

    def _follow_afresh(self) -> None:
        self._follower = Follower(self.order, self._interval, self._progress)
        self.is_working, self.gaps.is_out_of_sight = False, True

    def _come_back(self, t: float) -> list[Finding]:
        current, last_seen = self.current, self.gaps.last_seen
        for parked in self.parked if self.gaps.follows_an_outage else ():
            parked.touches_gap = True
        if not self.gaps.come_back(t) or not current:
            return []
        if self._may_hide_a_cycle(current, t, t - last_seen):
            return self._end(last_seen, "lost")
        current.touches_gap |= current.is_unfinished
        return []

    def _overlook(self, t: float, hidden: int) -> None:
        """Hidden hands are common, so they count as a gap only if that could join two cycles."""
        self.gaps.overlook(t, hidden)
        self._blind_for += 0.0 if self.is_working else self._interval
        if self.current and self._may_hide_a_cycle(self.current, t, self._blind_for):
            self.current.touches_gap |= self.current.is_unfinished

    def _may_hide_a_cycle(self, current: Pass, t: float, gap: float) -> bool:
        """Whether by `t` they could have come round to the same place in the next pass."""
        if self._usual is None:
            return gap > SHORTEST_CYCLE
        since_newest_step = t - current.steps[-1]["t"]
        return bool(gap > max(self._usual / 2, LONGEST_HIDDEN) and since_newest_step >= self._usual)

    def _go_on(self, current: Pass, t: float) -> list[Finding]:
        """What time alone brings about, while no move waits to be settled."""
        if self.is_working:
            return current.extend(self.order, t + self._interval)
        if not current.end_seen and t - self.gaps.back_at <= HESITATION:
            return []  # the step that a gap cut short may yet go on
        current.end_seen = True
        if self.order.is_finished(current.reached):
            return self._end(current.end, "finished")
        if current.offered and self.was_finished_by_others(current):
            return self._end(t, "finished")
        if t - current.end > self.order.procedure.timeout or len(current.steps) > MOST_VISITS:
            return self._end(t, "timeout")
        return []

    def _take(self, moves: Iterable[Move]) -> list[Finding]:
        found = list[Finding]()
        for t, step, anew in moves:
            self.moves += 1
            if self.current and self.is_working:
                found += self.current.extend(self.order, t) + self.current.clear_overtime(t)
                self.is_working, self.current.end_seen, self._idle_since = False, True, t
            if step == PAUSE:
                continue
            if self.current and (anew or self._begins_anew(self.current, t, step)):
                found += self._leave_for_next(self.current, t, step, shows_a_skip=anew)
            self.current = self.current or self._begin(t, step)
            found += self._enter(self.current, t, step)
            self._blind_for = 0.0
        self._follower.rebase(self._progress)
        return found

    def _begins_anew(self, current: Pass, t: float, step: int) -> bool:
        """Whether a step that the follower takes for going back starts another pass after all."""
        order, reached, pause = self.order, current.reached, t - current.end
        if current.helping:
            return order.can_begin(step) or order.stages[step] < reached.stage
        if not reached.done >> step & 1:
            return str(step) in current.unseen and order.can_begin(step) and self.has_company()
        since = current.end - self._interval
        # A second reach in plain view is measured, unlike a flicker in the model's scores.
        is_measured = order.steps[step].bin and not self.gaps.unseen_since(since) >> step & 1
        same_step_within = SECOND_TRY if is_measured else self._hesitation(step)
        if step == reached.step and (pause <= same_step_within or not current.end_seen):
            return False
        was_long_unseen = self.gaps.long_gap_ended >= since or self._blind_for > UNSEEN_STEPS
        between = order.passed_over(reached, None) | order.required_before(step)
        if was_long_unseen and between and not between & ~self.gaps.unseen_since(since):
            return True
        return order.can_begin(step) and (
            (reached.done == 1 << step and self._repeats_first_step < HABIT)
            or pause >= max(GIVEN_UP, self._usual or 0)
            or (order.stages[step] < reached.stage and self.has_company())
        )

    def _leave_for_next(
        self, current: Pass, t: float, step: int, *, shows_a_skip: bool
    ) -> list[Finding]:
        if current.reached.done == 1 << step:
            self._had_false_start = True
            shows_a_skip |= t - current.end >= LEFT_UNDONE * self._hesitation(step)
        self.current, current.abandoned = None, not shows_a_skip
        is_for_others = current.to_come and not current.helping and self.has_company()
        if not is_for_others:
            return self._close(current, t, "next")
        current.parked_at = t
        self.parked.append(current)
        return current.clear_overtime(t)

    def _begin(self, t: float, step: int) -> Pass:
        order = self.order
        new = Pass(order.procedure.name, touches_gap=t - self.gaps.long_gap_ended < UNDER_WAY)
        if not order.can_begin(step):
            new.helping = self.would_help(step)
        elif not (self.works_alone or self.is_helped) and self.others():
            new.tentative = not order.is_complete(order.after(Progress(), step))
        return new

    def _enter(self, current: Pass, t: float, step: int) -> Iterator[Finding]:
        order, before = self.order, current.reached
        since = current.end if current.steps else self._idle_since
        unseen = self.unseen_since(since - self._interval)
        if current.steps and self.gaps.long_gap_ended >= since - self._interval:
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

        # Each reach into a bin is a visit of its own, unless the hand was hidden between the two.
        hesitated = t - since <= HESITATION and (not order.steps[step].bin or unseen >> step & 1)
        if step == before.step and (hesitated or not current.end_seen):
            current.resume_visit(t)
        else:
            yield from current.begin_visit(order, step, t)
            if current.helping:
                self.offer(step, current.steps[-1])
        self.is_working = True

    def _hesitation(self, step: int) -> float:
        return max(HESITATION, self.order.brief[step])

    def _end(self, t: float, reason: str) -> list[Finding]:
        current, self.current = self.current, None
        self._follower.end_pass()
        return self._close(current, t, reason) if current else []

    def _close(self, one: Pass, t: float, reason: str) -> list[Finding]:
        """A pass that has run its course shows that nobody will finish the older parked ones."""
        order, found = self.order, list[Finding]()
        self.parked = [parked for parked in self.parked if parked is not one]
        ran_its_course = reason in RAN_ITS_COURSE and not one.helping
        for older in [p for p in self.parked if ran_its_course and p.start < one.start]:
            older.abandoned |= self.is_helped and not older.offered  # it may wait in a queue
            found += self._close(older, t, "next")

        lacking, unseen = one.lacking(order), self.unseen_since(one.end - self._interval)
        found += one.accept_offers(order)
        if not one.makes_a_cycle:
            return found + one.clear_overtime(t)
        if not ran_its_course:
            lacking, unseen = lacking & ~order.passed_over(one.reached, None), ALL_STEPS
        elif one.abandoned and not (one.shared and self.is_helped):
            reason = "abandoned" if lacking & ~unseen else reason
            lacking &= unseen
        found += one.pass_over(order, lacking, unseen, one.parked_at or t)
        found += one.close(t, reason)
        self.learn_from(one)
        if one.complete:
            self._learn_pace(one, is_timed=found[-1]["complete"])
        return found

    def _learn_pace(self, whole: Pass, *, is_timed: bool) -> None:
        if is_timed or self._usual is None:
            self._usual = whole.end - whole.start
        has_repeated = self._had_false_start or whole.steps[0]["name"] in whole.repeated
        is_habit = has_repeated and not whole.shared
        self._repeats_first_step = self._repeats_first_step + 1 if is_habit else 0
        self._had_false_start = False
