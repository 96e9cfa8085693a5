"""What a procedure expects next, and how far any other step departs from that."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from engines.work.checks import matching
from engines.work.settings import Procedure

BRIEF = 1.0  # seconds that a step is taken to last at least, where the model does not say
EVEN = 0.35  # the chance at which a step is as likely to be under way as not
CERTAIN = 5.0  # what a hand in a bin weighs beside a model's full confidence, since it is measured

# In faults, of which each skipped step is one. Going back a step is a little more, so that where
# as many steps would be skipped as gone back over, a new pass has begun.
BACK, AGAIN = 1.1, 0.1


class Progress(NamedTuple):
    """How far a pass has come."""

    done: int = 0  # a bit for each step; none between passes
    stage: int = 0  # the furthest place in the order
    step: int = -1  # the newest


class Order:
    """A procedure's steps, by their numbers."""

    def __init__(
        self, procedure: Procedure, actions: Sequence[str], brief: Mapping[str, float]
    ) -> None:
        """`brief` is, for each action, the seconds that a short one of its kind lasts."""
        self.procedure = procedure
        self.stages = [stage for stage, _ in procedure.staged]
        self.steps = [step for _, step in procedure.staged]
        named = [matching(step.action, actions) if step.action else [] for step in self.steps]
        self.brief = [min((brief.get(a, BRIEF) for a in each), default=BRIEF) for each in named]
        self.cues = [
            (tuple(map(actions.index, each)), step.bin)
            for each, step in zip(named, self.steps, strict=True)
        ]
        self.last, self.has_bins = len(procedure.steps) - 1, bool(procedure.bins)
        # For each stage, and one past the last: the required steps that come before it
        self._before = [
            sum(
                1 << n
                for n, (at, s) in enumerate(procedure.staged)
                if at < stage and not s.optional
            )
            for stage in range(self.last + 2)
        ]
        self.first_steps = sum(1 << n for n in range(len(self.steps)) if self.can_begin(n))
        self._closing = sum(1 << n for n, stage in enumerate(self.stages) if stage == self.last)

    def evidence(self, chances: Sequence[float], bins: Collection[str | None]) -> list[float]:
        """For each step, how much says that it is under way: above 0 if more says so than not."""
        found = []
        for actions, place in self.cues:
            chance = sum([chances[action] for action in actions]) - EVEN if actions else 1.0
            if place is not None:  # it is measured, so that even a quick reach is enough
                chance = CERTAIN * chance if place in bins else -CERTAIN
            found.append(chance)
        return found

    def after(self, progress: Progress, step: int) -> Progress:
        return Progress(progress.done | 1 << step, max(progress.stage, self.stages[step]), step)

    def passed_over(self, progress: Progress, step: int | None) -> int:
        """A bit for each required step that going on to `step`, or to the end, leaves undone."""
        stage = self.last + 1 if step is None else self.stages[step]
        return self._before[stage] & ~self._before[progress.stage] & ~progress.done

    def required_before(self, step: int) -> int:
        """A bit for each required step that comes before it."""
        return self._before[self.stages[step]]

    def can_begin(self, step: int) -> bool:
        return not self.required_before(step)

    def has_later_required(self, step: int) -> bool:
        return self._before[self.stages[step] + 1] != self._before[-1]

    def labels(self, steps: int) -> dict[str, str]:
        """The names of the steps whose bits are set, by their numbers as text."""
        return {str(n): step.label for n, step in enumerate(self.steps) if steps >> n & 1}

    def at_bins(self, names: Collection[str]) -> int:
        """A bit for each step that is at one of these bins."""
        return sum(1 << n for n, step in enumerate(self.steps) if step.bin in names)

    def briefer_than(self, seconds: float) -> int:
        """A bit for each step that could pass unnoticed in so much time. A reach always could."""
        pairs = enumerate(zip(self.steps, self.brief, strict=True))
        return sum(1 << n for n, (step, brief) in pairs if step.bin or brief <= seconds)

    def has_same_steps(self, other: "Order") -> bool:
        """Whether they are one procedure, but for its time limits."""

        def outline(order: Order) -> list[object]:
            steps = [step.model_dump(exclude={"max"}) for step in order.steps]
            return [order.procedure.name, order.stages, steps]

        return outline(self) == outline(other)

    def faults_within(self, progress: Progress, step: int) -> float:
        """Of taking `step` as part of this pass."""
        back = self.stages[progress.step] - self.stages[step] if progress.done else 0
        if back > 0:
            return BACK * back
        if progress.done >> step & 1 and step != progress.step:
            return AGAIN if back else BACK  # forward again, or back among steps in any order
        return self.passed_over(progress, step).bit_count()

    def faults_anew(self, progress: Progress, step: int) -> float:
        """Of taking `step` as the start of the next pass."""
        left = self.passed_over(progress, None) if progress.done else 0
        return left.bit_count() + self._before[self.stages[step]].bit_count()

    def is_finished(self, progress: Progress) -> bool:
        """Whether no step is left that could still come in order."""
        return not self._closing & ~progress.done and self.stages[progress.step] == self.last

    def is_complete(self, progress: Progress) -> bool:
        return not self._before[-1] & ~progress.done
