"""Decides whether someone who returns to an earlier step has begun their next pass.

The beam search decides that by the order alone, as order.py describes. The rules here add what
pauses, gaps, colleagues and the person's own habits show.
"""

from engines.work.procedures.gaps import MAX_HIDDEN_S
from engines.work.procedures.open_pass import Pass
from engines.work.procedures.sharing import Participant

MAX_HESITATION_S = 2.0  # a step that is taken up again within this is still the same visit
MAX_FUMBLE_S = 0.75  # the same for a hand that is back in the first bin
DEFAULT_CYCLE_S = 5.0  # a longer gap may hide a cycle, until one has been timed
MAX_HAND_HIDDEN_S = 1.0  # in more time than this, one pass may end unseen and the next begin

# A pause before the first step is taken again:
SKIP_AFTER_HESITATIONS = 2.5  # after which a pass of only that step has skipped the others
ABANDON_AFTER_S = 10.0  # or a cycle's time if that is more, for a pass of more steps
MIN_HABIT_CYCLES = 3  # in a row with the first step repeated, after which that is no new pass


class PassBoundaries:
    """Learns one person's pace and habits, and tells from them where their passes end."""

    def __init__(self, person: Participant) -> None:
        self._person = person
        self.hand_hidden_for = 0.0  # seconds, since their newest visit
        self._cycle_time: float | None = None  # of their newest complete pass
        self._habit_cycles = 0  # complete passes in a row that repeated the first step
        self._had_false_start = False  # since the newest of those

    def may_hide_a_cycle(self, current: Pass, t: float, gap: float) -> bool:
        """Whether in `gap` seconds they could have come round to the same step of the next pass."""
        if (cycle_time := self._cycle_time) is None:
            return gap > DEFAULT_CYCLE_S
        return gap > max(cycle_time / 2, MAX_HIDDEN_S) and t - current.steps[-1]["t"] >= cycle_time

    def starts_next_pass(self, current: Pass, t: float, step: int) -> bool:
        """Whether a step that the beam search puts in `current` starts another pass after all."""
        person, order, reached = self._person, self._person.order, current.reached
        if current.helping:
            return order.can_begin(step) or order.stages[step] < reached.stage
        if not reached.done >> step & 1:
            return str(step) in current.unseen and order.can_begin(step) and person.has_company()
        if self._continues_visit(current, t, step):
            return False
        if self._may_have_ended_unseen(current, step):
            return True
        return order.can_begin(step) and (
            (reached.done == 1 << step and self._habit_cycles < MIN_HABIT_CYCLES)
            or t - current.end >= max(ABANDON_AFTER_S, self._cycle_time or 0)
            or (order.stages[step] < reached.stage and person.has_company())
        )

    def note_false_start(self, current: Pass, t: float, step: int) -> bool:
        """Notes that a pass of only `step` ends. Returns whether it skipped the other steps."""
        self._had_false_start = True
        return t - current.end >= SKIP_AFTER_HESITATIONS * self._max_hesitation(step)

    def learn_from(self, complete: Pass, *, is_timed: bool) -> None:
        if is_timed or self._cycle_time is None:
            self._cycle_time = complete.end - complete.start
        has_repeated = self._had_false_start or complete.steps[0]["name"] in complete.repeated
        self._habit_cycles = self._habit_cycles + 1 if has_repeated and not complete.shared else 0
        self._had_false_start = False

    def _continues_visit(self, current: Pass, t: float, step: int) -> bool:
        """Whether `step` is the newest one, taken up again after a hesitation or a gap."""
        person = self._person
        unseen = person.gaps.unseen_since(current.end - person.interval)
        # A second reach in plain view is measured, unlike a flicker in the model's scores.
        is_measured = person.order.steps[step].is_measured and not unseen >> step & 1
        max_pause = MAX_FUMBLE_S if is_measured else self._max_hesitation(step)
        is_brief = t - current.end <= max_pause or not current.end_seen
        return step == current.reached.step and is_brief

    def _may_have_ended_unseen(self, current: Pass, step: int) -> bool:
        """Whether a long gap hid every step from the newest one round to `step`."""
        order, gaps = self._person.order, self._person.gaps
        since = current.end - self._person.interval
        was_long = gaps.long_gap_ended >= since or self.hand_hidden_for > MAX_HAND_HIDDEN_S
        between = order.passed_over(current.reached, None) | order.required_before(step)
        return bool(was_long and between and not between & ~gaps.unseen_since(since))

    def _max_hesitation(self, step: int) -> float:
        return max(MAX_HESITATION_S, self._person.order.short_durations[step])
