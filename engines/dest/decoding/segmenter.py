"""Turns people's scores into the starts and ends of their actions."""

import math
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from calibration.poses import Poses
from calibration.skeleton import PELVIS
from engines.dest.card import UNKNOWN, Card
from engines.dest.confidence import UNSCALED, scaled
from engines.dest.decoding.decoder import Decision, Decoder, Floats
from engines.dest.features.featurizer import Steps
from engines.dest.features.presence import BEGIN, STEP, Moment

# A newcomer's first moments count as one action. With no past the model's first answers are
# unstable, and each change would count an action that was already under way a second time.
WARM_UP_S = 0.5
# In a gap the model can only guess how high a hand went. So there, `pick_mid` and then `pick_low`
# are one pick, which has the later name.
HEIGHT_SUFFIX = re.compile(r"_(low|mid|high)$")

Position = Sequence[float] | None


class State(NamedTuple):
    """The provisional best guess at a person's action."""

    action: str
    confidence: float


class Transition(NamedTuple):
    """An action starts or ends."""

    kind: Literal["start", "end"]
    reason: str
    action: str
    t: float
    seen: float
    confidence: float
    position: Position
    duration: float | None = None
    jumps: int = 0  # of the person's clock, before `t`
    late: bool = False  # the action began out of sight, some time before its start's `t`


# A moment, the best guess if it was a step, and the starts and ends that it caused.
Update = tuple[Moment, State | None, Sequence[Transition]]


class Segmenters:
    """Gives each of a source's people a Segmenter, for as long as they are in view."""

    def __init__(self, card: Card) -> None:
        self._card, self.people = card, dict[str, Segmenter]()
        self._departed = dict[int, Segmenter]()  # by slot, in case their person returns

    def advance(self, scored: Steps, poses: Poses | None, leaving: str) -> Iterator[Update]:
        """Yields an Update for each moment. `leaving` is the end's reason for anyone who goes."""
        pelvises = poses.places[:, PELVIS].tolist() if poses else []
        scores, missed = iter(scored.values), iter(() if scored.missed is None else scored.missed)
        for moment in scored.moments:
            if moment.kind == STEP:
                segmenter, position = self.people[moment.person], _position(pelvises[moment.row])
                if poses and poses.misplaced is not None and poses.misplaced[moment.row]:
                    segmenter.forget_position()
                if moment.continues:
                    earlier = self._departed.pop(moment.slot)
                    segmenter.take_over(earlier, islice(missed, moment.missed))
                yield moment, *segmenter.step(moment, next(scores), position)
            elif moment.kind == BEGIN:
                position = _position(pelvises[moment.row])
                self.people[moment.person] = Segmenter(self._card, moment, position)
                yield moment, None, ()
            else:
                self._departed[moment.slot] = segmenter = self.people.pop(moment.person)
                yield moment, None, list(segmenter.leave(leaving, moment))


class Segmenter:
    """Follows one person from their first sighting until they leave.

    After a short gap, the action from before it appears again. The decoder has gone on through the
    gap, and each action that began there then starts at a boundary, one a step, so that it is
    counted once and no event is dated further back than the model's delay.
    """

    def __init__(self, card: Card, first: Moment, position: Position = None) -> None:
        self._decoder, self._actions = Decoder(card), card.outcomes
        scalings = card.decoding.scalings
        self._start_scaling = scalings.get("start", UNSCALED)
        self._end_scaling = scalings.get("end", UNSCALED)
        self._state_scaling = scalings.get("state", UNSCALED)
        self._min_confidence = card.decoding.least_confidence
        self._warm_up_steps = round(WARM_UP_S * card.rate)
        self._unsettled: deque[tuple[float, Position]] = deque()  # each step's time and place
        self._interval, self._step_time = 1 / card.rate, math.nan  # of the newest step
        # For each jump of the clock among those: the step after it, and the last sighting before.
        self._jumps: deque[tuple[int, float]] = deque()
        self.jumps = self._settled_jumps = self._step_count = 0
        self._first = first.t, position
        self._position = position
        self._seen = first.t
        self._state: State | None = None
        self._open: Transition | None = None
        self._confidence_sum, self._steps = 0.0, 0  # over the open action's steps
        # After a gap: the actions that are yet to start, each with the decoder's own confidence,
        # and the first step that was seen again.
        self._overdue: deque[State] = deque()
        self._returned_at = 0

    @property
    def last_seen(self) -> float:
        """The time of the last sighting, on the timeline of the open action."""
        return self._jumps[0][1] if self._jumps else self._seen

    def step(
        self, moment: Moment, scores: Floats, position: Position = None
    ) -> tuple[State, Sequence[Transition]]:
        """Takes one step's scores, and returns the best guess and any starts and ends."""
        if abs(moment.t - self._step_time - self._interval) > self._interval / 2:
            self._jumps.append((self._step_count, self._seen))
            self.jumps += 1
        self._step_time, self._step_count = moment.t, self._step_count + 1
        self._unsettled.append((moment.t, position))
        self._position, self._seen = position or self._position, moment.seen
        action, prob, decision = self._decoder.push(scores)
        changes = self._settle(decision, moment.seen) if decision else ()
        self._state = State(self._actions[action], scaled(prob, self._state_scaling))
        return self._state, changes

    def take_over(self, earlier: "Segmenter", missed: Iterable[Floats]) -> None:
        """Carries on from `earlier`, who has left, through the scores of the steps since then.

        It must come before this person's first event.
        """
        self._decoder, self._unsettled = earlier._decoder, earlier._unsettled
        self._step_count, self._overdue = earlier._step_count, earlier._overdue
        if earlier._open:
            confidence = earlier._confidence_sum / earlier._steps
            self._overdue.appendleft(State(earlier._open.action, confidence))
        if self._jumps:
            self._first, self._settled_jumps = (self._step_time, self._position), self.jumps
            self._jumps.clear()
        for scores in missed:
            self._unsettled.append((math.nan, None))
            self._step_count += 1
            if decision := self._decoder.push(scores)[2]:
                self._unsettled.popleft()
                self._postpone(decision)
        self._returned_at = self._step_count

    def forget_position(self) -> None:
        """Drops the last known position, which no longer holds once the sensor has moved."""
        self._position = None

    def leave(self, reason: str, last: Moment | None = None) -> Iterator[Transition]:
        """Settles what is still undecided, and ends the open action at the last sighting."""
        t, seen = (last.t, last.seen) if last else (self._seen, self._seen)
        for decision in self._decoder.flush():
            yield from self._settle(decision, t)
        if self._jumps:  # too late to be settled
            t = seen = self.last_seen
        if self._state and not self._open:  # they left before anything could be settled
            (action, confidence), (first, position) = self._state, self._first
            if self._overdue:
                action, confidence = self._overdue.popleft()
            else:
                action, confidence = self._gated(action, confidence)
            self._open = self._start("appeared", action, first, t, confidence, position)
            self._confidence_sum, self._steps = confidence, 1
            yield self._open
        if self._open:
            yield self._end(self._open, reason, max(t, self._open.t), seen, self._position)

    def _settle(self, decision: Decision, seen: float) -> Sequence[Transition]:
        """Applies the decoder's decision for the oldest step, and returns the transitions."""
        t, position = self._unsettled.popleft()
        action, changes, reason = self._actions[decision.action], list[Transition](), "boundary"
        if self._jumps and self._jumps[0][0] == decision.step:
            changes += self._cross_jump(t, seen, position)
        seen, before = self.last_seen if self._jumps else seen, self._open
        if decision.step < self._warm_up_steps:
            return ()
        prob, is_overdue = decision.confidence, bool(self._overdue)
        if is_overdue:
            self._postpone(decision)
        if decision.step < self._returned_at:
            return ()
        if is_overdue:
            action, prob = self._overdue.popleft()
        if not before or before.action != action:
            confidence = scaled(prob, self._start_scaling)
            if not is_overdue:
                action, confidence = self._gated(action, confidence)
            if not before:
                (t, position), reason = self._first, "appeared"
            elif before.action == action:
                return changes
            else:
                changes.append(self._end(before, reason, t, seen, position))
            self._open = self._start(reason, action, t, seen, confidence, position)
            if is_overdue and before:
                self._open = self._open._replace(late=True)
            self._confidence_sum, self._steps = 0.0, 0
            changes.append(self._open)
        self._confidence_sum, self._steps = self._confidence_sum + prob, self._steps + 1
        return changes

    def _postpone(self, decision: Decision) -> None:
        """Queues a change of action that happened in a gap, if its confidence is high enough."""
        action, overdue = self._actions[decision.action], self._overdue
        if decision.step < self._warm_up_steps or not overdue or action == overdue[-1].action:
            return
        if scaled(decision.confidence, self._start_scaling) < self._min_confidence.get(action, 0):
            return
        if HEIGHT_SUFFIX.sub("", action) == HEIGHT_SUFFIX.sub("", overdue[-1].action):
            overdue.pop()
        overdue.append(State(action, decision.confidence))

    def _gated(self, action: str, confidence: float) -> State:
        """Keeps the open action while a new one is below its minimum confidence."""
        if confidence >= self._min_confidence.get(action, 0):
            return State(action, confidence)
        return State(self._open.action if self._open else UNKNOWN, 1 - confidence)

    def _cross_jump(self, t: float, seen: float, position: Position) -> Iterator[Transition]:
        """Ends the open action before a clock jump, and starts it again after the jump."""
        (_, last), before = self._jumps.popleft(), self._open
        if before:
            yield self._end(before, "lost", max(last, before.t), last, position)
        self._first, self._settled_jumps = (t, position), self._settled_jumps + 1
        if before:
            seen = self.last_seen if self._jumps else seen
            self._open = self._start(
                "appeared", before.action, t, seen, before.confidence, position
            )
            yield self._open

    def _start(
        self, reason: str, action: str, t: float, seen: float, prob: float, position: Position
    ) -> Transition:
        return Transition(
            "start", reason, action, t, seen, prob, position, None, self._settled_jumps
        )

    def _end(
        self, start: Transition, reason: str, t: float, seen: float, position: Position
    ) -> Transition:
        confidence = scaled(self._confidence_sum / self._steps, self._end_scaling)
        return start._replace(
            kind="end", reason=reason, t=t, seen=seen,
            confidence=confidence, position=position, duration=t - start.t,
        )  # fmt: skip


def _position(pelvis: list[float]) -> Position:
    return pelvis if math.isfinite(sum(pelvis)) else None
