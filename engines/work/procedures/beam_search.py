"""Finds which steps someone takes, from the evidence for each, with their order as a prior.

It is a beam search. A hypothesis gains the evidence for the step that it takes to be under way, and
pays a cost to depart from the order. A flicker never earns that cost back, and a real step does.
Scores are in seconds of full evidence.
"""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from engines.work.procedures.order import Progress, StepOrder

PAUSE = -1  # in the place of a step's number: none is under way

ENTER_COST, RESUME_COST = 0.05, 0.1  # of a step in order, and of taking one up again
# These two are shares of a step's short duration, so that slow work is judged at its own pace.
MIN_EVIDENCE = 0.2  # without which the step was not taken at all
FAULT_COST = 0.3  # of coming to it by a fault, such as a skipped step
EXTRA_FAULT_WEIGHT = 0.5  # the share of that cost which each further fault adds

MIN_LEAD_S = 1.0  # for which a move must be in the best hypothesis, to be settled
BEAM_WIDTH = 8  # hypotheses of those that are gaining evidence, and as many of the rest
PRUNE_MARGIN = 3  # fault costs behind the best, at which one that is not gaining is dropped


class Move(NamedTuple):
    """The start of a step, or of a pause."""

    t: float
    step: int
    starts_pass: bool = False


class Hypothesis(NamedTuple):
    """One sequence of moves that may have happened since the last settled one."""

    score: float
    progress: Progress
    working: bool = False  # at the newest step
    shortfall: float = 0.0  # the evidence that this step still lacks
    moves: tuple[Move, ...] = ()


class BeamSearch:
    """Decodes one person's steps through one procedure. A settled move is never taken back."""

    def __init__(self, order: StepOrder, interval: float, progress: Progress) -> None:
        self._order, self._interval = order, interval
        self._beam = [Hypothesis(0.0, progress)]  # the best first
        self._best_since: dict[Move, float] = {}  # since when each has been in the best one
        self._margin = PRUNE_MARGIN * FAULT_COST * max(order.short_durations)

    @property
    def best(self) -> Hypothesis:
        return self._beam[0]

    def push(self, t: float, evidence: Sequence[float]) -> list[Move]:
        """Takes each step's evidence at `t`, and returns the moves that are now settled."""
        likely = [step for step, amount in enumerate(evidence) if amount > 0]
        if likely or any(one.working for one in self._beam):
            self._extend(t, evidence, likely)
        if not (self._best_since or self._beam[0].moves):
            return []
        self._best_since = {move: self._best_since.get(move, t) for move in self.best.moves}
        settled = []
        for move in self.best.moves:
            lead = max(MIN_LEAD_S, self._order.short_durations[self.best.progress.step])
            is_unproven = self.best.shortfall and len(self.best.moves) == 1
            if is_unproven or t - self._best_since[move] < lead:
                break
            settled.append(move)
            agreeing = (one for one in self._beam if one.moves[:1] == (move,))
            self._beam = [one._replace(moves=one.moves[1:]) for one in agreeing]
        return settled

    def flush(self) -> tuple[Move, ...]:
        """The moves that are left, when nothing more will be seen."""
        sure = next((one for one in self._beam if not one.shortfall), None)
        return sure.moves if sure else self.best.moves[:-1]

    def end_pass(self) -> None:
        """Keeps only the hypotheses in which nothing more belongs to the pass."""
        self._beam = [
            one if one.moves else Hypothesis(one.score, Progress())
            for one in self._beam
            if (one.moves[0].starts_pass if one.moves else not one.working)
        ] or [Hypothesis(0.0, Progress())]

    def rebase(self, progress: Progress) -> None:
        """Recomputes each hypothesis from `progress`, the outcome of the settled moves."""

        def after(moves: Sequence[Move]) -> Progress:
            reached = progress
            for _, step, starts_pass in moves:
                if step != PAUSE:
                    reached = self._order.after(Progress() if starts_pass else reached, step)
            return reached

        self._beam = [one._replace(progress=after(one.moves)) for one in self._beam]

    def _extend(self, t: float, evidence: Sequence[float], likely: Sequence[int]) -> None:
        """Extends each hypothesis by one model step, merges equal ones, and prunes the beam."""
        kept: dict[tuple[Progress, bool, bool], Hypothesis] = {}
        for before in self._beam:
            for one in self._successors(before, t, evidence, likely):
                key = one.progress, one.working, one.shortfall > 0
                if key not in kept or one.score > kept[key].score:
                    kept[key] = one
        ranked = sorted(kept.values(), key=attrgetter("score"), reverse=True)
        self._beam, room = [], [BEAM_WIDTH, BEAM_WIDTH]
        for one in ranked:
            gaining = one.working and evidence[one.progress.step] > 0
            if room[gaining] and (gaining or one.score >= ranked[0].score - self._margin):
                room[gaining] -= 1
                self._beam.append(one)

    def _successors(
        self, one: Hypothesis, t: float, evidence: Sequence[float], likely: Sequence[int]
    ) -> Iterator[Hypothesis]:
        order, (score, progress, working, shortfall, moves) = self._order, one
        if working:
            gain = evidence[progress.step] * self._interval
            yield Hypothesis(score + gain, progress, True, max(shortfall - max(gain, 0), 0), moves)
            if shortfall:
                return
            if gain <= 0:
                yield Hypothesis(score, progress, False, 0, (*moves, Move(t, PAUSE)))
        else:
            yield one
        for step in likely:
            if working and order.cues[step] == order.cues[progress.step]:
                continue  # two steps that look alike need a pause between them
            gain, short = evidence[step] * self._interval, order.short_durations[step]
            for starts_pass in (False, True) if progress.done else (True,):
                count = order.faults_of_new_pass if starts_pass else order.faults_in_same_pass
                faults = count(progress, step)
                resumes = step == progress.step and not starts_pass
                cost = RESUME_COST if resumes else ENTER_COST
                cost += FAULT_COST * short * min(faults, 1 + EXTRA_FAULT_WEIGHT * (faults - 1))
                missing = 0 if resumes else max(MIN_EVIDENCE * short - gain, 0)
                after = order.after(Progress() if starts_pass else progress, step)
                move = Move(t, step, starts_pass)
                yield Hypothesis(score + gain - cost, after, True, missing, (*moves, move))
