"""Follows a procedure that has a template, whose matcher tells each step a few seconds late.

The matcher only gives evidence, as the model does for actions. Cycles and alerts are made of it by
the same PassTracker, and so by the same rules.
"""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from engines.work.findings import Finding
from engines.work.procedures.gaps import ALL_STEPS, MAX_HIDDEN_S
from engines.work.procedures.open_pass import Pass
from engines.work.procedures.order import StepOrder
from engines.work.procedures.passes import PassTracker
from engines.work.procedures.sharing import FindParticipants
from engines.work.templates.backtrace import NO_STEP, Matches
from engines.work.templates.matcher import MAX_MISMATCH, Matcher
from engines.work.templates.points import UNSEEN, Points

# The matcher waits for the length of a usual step, within these seconds.
MIN_LAG_S, MAX_LAG_S = 3.0, 8.0
MIN_UNLIKE_S = 1.0  # of motion that fits no step, which may have been a step done another way
MOST_STEPS = 0.75  # the share that a newcomer who fits only loosely must take, to make a cycle
STEPS_TO_BE_SURE = 2  # that must follow where a worker is first found in the middle of a cycle
MAX_SURE_WIDENING = 1.4  # of the tolerance, beyond which steps are missed and imagined


class MatchFollower(PassTracker):
    """A PassTracker whose evidence is a template's matches."""

    def __init__(
        self, order: StepOrder, interval: float, participants: FindParticipants = lambda _: ()
    ) -> None:
        super().__init__(order, interval, participants)
        self._evidence = np.eye(len(order.steps) + 1).tolist()  # the last is for NO_STEP
        self._step, self._doubtful_steps, self._is_loose = NO_STEP, 0, False
        self._unlike_for = self._paused_for = 0.0
        self._skipped_first = 0  # the mask of the steps before the first of a tentative pass
        # To go back to one of these after a pass is rework, and not a pass that skips most steps.
        self._rework = range(len(order.steps) // 2 + 1, len(order.steps))

    def follow(self, t: float, match: tuple, hidden: int = 0) -> list[Finding]:
        """Takes a MATCH, as a tuple, and the mask of the steps that could not be seen then."""
        step, _, _, is_matched, is_fresh, _, idle, widening = match
        if not (self.current or is_fresh) and step in self._rework and self._step in self._rework:
            step = NO_STEP
        if is_fresh and step != NO_STEP:
            self._doubtful_steps, self._step = 1 + STEPS_TO_BE_SURE * (step > 0), step
        elif step not in (self._step, NO_STEP):
            self._doubtful_steps, self._step = max(self._doubtful_steps - 1, 0), step
        if is_matched:
            self._unlike_for = self._paused_for = 0.0
        else:
            self._paused_for += self.interval
            self._unlike_for += self.interval * (idle > 0.99 * MAX_MISMATCH)
        self._is_loose = widening > MAX_SURE_WIDENING
        if self._doubtful_steps > 1 or (is_fresh and step > 0) or self._is_loose:
            hidden = ALL_STEPS
        elif self._unlike_for > MIN_UNLIKE_S:
            hidden |= self.order.shorter_than(self._unlike_for)
        is_given_up = self._paused_for > self.order.procedure.timeout
        return self.step(t, self._evidence[NO_STEP if is_given_up else step], (), hidden)

    def _enter_step(self, current: Pass, t: float, step: int) -> Iterator[Finding]:
        """Any motion may look like one step, so a pass counts and blames only from its second."""
        order = self.order
        if not current.steps and len(order.steps) > 2:
            seen = ~self.unseen_since(self._idle_since - self.interval)
            is_sure = self.works_alone and not (current.helping or self.parked)
            self._skipped_first = order.required_before(step) & seen if is_sure else 0
            self.gaps.note_hidden(t, self._skipped_first)
            current.tentative = not current.helping
        yield from super()._enter_step(current, t, step)
        if self._is_loose and not self.works_alone:
            current.tentative |= not self._shows_the_job(current)
        if self._skipped_first and current.makes_a_cycle:
            skipped, self._skipped_first = self._skipped_first & ~current.reached.done, 0
            for number in order.labels(skipped):
                current.unseen.pop(number, None)
            yield from current.pass_over(order, skipped, 0, t)

    def _shows_the_job(self, current: Pass) -> bool:
        """A stranger's other work fits some steps loosely, but hardly ever most of them."""
        has_most = current.reached.done.bit_count() > MOST_STEPS * len(self.order.steps)
        return bool(has_most or current.complete or current.skipped or current.shared)


class TemplatePassTracker(MatchFollower):
    """Matches a person's model steps to the template as they come, and follows them later."""

    def __init__(self, order: StepOrder, interval: float, participants: FindParticipants) -> None:
        super().__init__(order, interval, participants)
        assert order.graph
        self._rate = order.graph.rate
        lag = np.clip(
            np.median(np.diff(order.graph.graph.edges)) / self._rate, MIN_LAG_S, MAX_LAG_S
        )
        self._matcher = Matcher(order.graph, lag)
        # Each model step's time, its hidden steps, and the number of the matcher's frame for it
        self._waiting = deque[tuple[float, int, int]]()
        self._tick, self._taken, self._decided = -math.inf, 0, 0
        self._match: tuple = ()

    @property
    def task(self) -> tuple[str, str] | None:
        step = self._matcher.newest_step if self._waiting else NO_STEP
        return None if step == NO_STEP else (self.procedure_name, self.order.names[step])

    def queue(self, t: float, points: Points, hidden: int) -> list[Finding]:
        """Takes a model step, in place of `step`."""
        tick = math.floor(t * self._rate + 1e-6)
        missed, self._tick = tick - self._tick - 1, tick
        if not -1 <= missed <= MAX_HIDDEN_S * self._rate:
            self._matcher.lose_track()
            missed = 0
        frames = [*[UNSEEN] * int(missed), points] if missed >= 0 else []
        self._taken += len(frames)
        self._waiting.append((t, hidden, self._taken))
        return self._follow_all(self._matcher.push(np.array(frames))) if frames else []

    def flush(self) -> list[Finding]:
        return self._follow_all(self._matcher.flush())

    def lose_sight(self) -> list[Finding]:
        return self.flush() + super().lose_sight()

    def _follow_all(self, matches: Matches) -> list[Finding]:
        found = self._follow_waiting()
        for self._match in matches.tolist():
            self._decided += 1
            found += self._follow_waiting()
        return found

    def _follow_waiting(self) -> list[Finding]:
        found = list[Finding]()
        while self._waiting and self._waiting[0][2] <= self._decided:
            t, hidden, _ = self._waiting.popleft()
            found += self.follow(t, self._match, hidden)
        return found
