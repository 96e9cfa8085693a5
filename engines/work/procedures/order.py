"""The order of a procedure's steps, and how far any step departs from it.

Someone who returns to an earlier step has either gone back within their pass or begun a new one.
It is a new pass unless that would skip more required steps than they would go back by.

    Procedure  They do   A new pass skips  They go back by  So it is
    a b c d    a b a     c, d              1                the same pass
    a b c d    a b c a   d                 2                a new pass
    a b c d    a b c b   d, a              1                the same pass
    a b c      a b a     c                 1                a new pass

A set of steps is a mask: an integer in which bit n stands for step n.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from engines.work.checks import matching_actions
from engines.work.settings import Procedure, Step
from engines.work.templates.matcher import TemplateGraph

DEFAULT_SHORT_S = 1.0  # the least that a step is taken to last, where the model does not say
TEMPLATE_SHORT_SHARE, MAX_TEMPLATE_SHORT_S = 0.4, 1.5  # the same for a step of a template
NEUTRAL = 0.35  # the probability at which a step is as likely to be under way as not
BIN_WEIGHT = 5.0  # of a hand in a bin, which is measured, against a model's full confidence
ITEM_WEIGHT = 5.5  # of an item, so that a step which asks for it wins over one for the reach alone

# Each skipped step is one fault. Going back a step is a little more, so a tie is a new pass.
GO_BACK_FAULTS, REPEAT_FAULTS = 1.1, 0.1


class Progress(NamedTuple):
    """How far a pass has come."""

    done: int = 0  # the mask of the steps that were taken; 0 between passes
    stage: int = 0  # the furthest place in the order
    step: int = -1  # the newest step


class StepOrder:
    """A procedure's steps, numbered from 0. Steps in any order share one stage."""

    def __init__(
        self,
        procedure: Procedure,
        actions: Sequence[str],
        short: Mapping[str, float],
        picture_bins: Collection[str] = (),
    ) -> None:
        """`short` has, for each action, the seconds that a short one of its kind lasts."""
        self.procedure = procedure
        self.stages = [stage for stage, _ in procedure.staged]
        self.steps = [step for _, step in procedure.staged]
        self.names = [step.label for step in self.steps]
        named = [matching_actions(s.action, actions) if s.action else [] for s in self.steps]
        self.short_durations = [
            min((short.get(a, DEFAULT_SHORT_S) for a in each), default=DEFAULT_SHORT_S)
            for each in named
        ]
        self.cues = [  # what shows each step: its actions' indices, its bin and its item
            (tuple(map(actions.index, each)), step.bin, step.item)
            for each, step in zip(named, self.steps, strict=True)
        ]
        self.graph, self.in_picture = None, False
        if (template := procedure.template) and template.frames:
            # Each step is an action of its own, whose probability the template's matcher gives.
            self.graph, self.in_picture = TemplateGraph.of(template), template.in_picture
            self.cues = [((number,), None, None) for number in range(len(self.steps))]
            self.short_durations = [
                min(TEMPLATE_SHORT_SHARE * len(frames) / template.rate, MAX_TEMPLATE_SHORT_S)
                for frames in template.step_frames
            ]
        self.last_stage = self.stages[-1]
        self.has_boxes = bool(procedure.bins.difference(picture_bins))
        self.action_steps = self._mask(lambda step: step.action)
        self.item_steps = self._mask(lambda step: step.item)
        required = [n for n, step in enumerate(self.steps) if not step.optional]
        # For each stage, and one past the last: the required steps that come before it
        self._required_before = [
            sum(1 << n for n in required if self.stages[n] < stage)
            for stage in range(self.last_stage + 2)
        ]
        self.first_steps = sum(1 << n for n in range(len(self.steps)) if self.can_begin(n))
        self._last_steps = sum(1 << n for n, at in enumerate(self.stages) if at == self.last_stage)

    def evidence(
        self, probabilities: Sequence[float], bins: Collection[str | None], items: int = 0
    ) -> list[float]:
        """The evidence that each step is under way. Below 0, it speaks against the step.

        `items` is the mask of the steps whose item is being taken or put.
        """
        amounts = list[float]()
        for actions, place, item in self.cues:
            amount = sum([probabilities[a] for a in actions]) - NEUTRAL if actions else 1.0
            if item:
                amount = ITEM_WEIGHT * amount if items >> len(amounts) & 1 else -ITEM_WEIGHT
            elif place is not None:  # it is measured, so that even a quick reach is enough
                amount = BIN_WEIGHT * amount if place in bins else -BIN_WEIGHT
            amounts.append(amount)
        return amounts

    def after(self, progress: Progress, step: int) -> Progress:
        return Progress(progress.done | 1 << step, max(progress.stage, self.stages[step]), step)

    def passed_over(self, progress: Progress, step: int | None) -> int:
        """The mask of the required steps left undone by going on to `step`, or to the end."""
        before = self._required_before[-1 if step is None else self.stages[step]]
        return before & ~self._required_before[progress.stage] & ~progress.done

    def required_before(self, step: int) -> int:
        """The mask of the required steps that come before `step`."""
        return self._required_before[self.stages[step]]

    def can_begin(self, step: int) -> bool:
        return not self.required_before(step)

    def has_later_required(self, step: int) -> bool:
        return self._required_before[self.stages[step] + 1] != self._required_before[-1]

    def labels(self, steps: int) -> dict[str, str]:
        """The names of the steps in a mask, by their numbers as text."""
        return {str(n): name for n, name in enumerate(self.names) if steps >> n & 1}

    def at_bins(self, names: Collection[str]) -> int:
        """The mask of the steps that are at one of these bins."""
        return self._mask(lambda step: step.bin in names)

    def items_at(self, name: str | None) -> int:
        """The mask of the steps on items at this bin, or for None, of those with no bin."""
        return self._mask(lambda step: step.item and step.bin == name)

    def fitting_item(self, change: str, name: str | None) -> int:
        """The mask of the steps that an item is evidence for, given its bin's name."""
        return self._mask(lambda step: step.item == change and step.bin in (None, name))

    def shorter_than(self, seconds: float) -> int:
        """The mask of the steps that could pass unnoticed in so much time, as a hand's can."""
        pairs = enumerate(zip(self.steps, self.short_durations, strict=True))
        return sum(1 << n for n, (step, short) in pairs if step.is_measured or short <= seconds)

    def has_same_steps(self, other: "StepOrder") -> bool:
        """Whether they are one procedure, but for its time limits."""

        def outline(order: StepOrder) -> list[object]:
            steps = [step.model_dump(exclude={"max"}) for step in order.steps]
            template = order.procedure.template
            path = template and (
                template.frames,
                template.step_frames,
                template.rate,
                template.relative,
            )
            return [order.procedure.name, order.stages, steps, path]

        return outline(self) == outline(other)

    def faults_in_same_pass(self, progress: Progress, step: int) -> float:
        """How many faults it takes to explain `step` as part of this pass."""
        back = self.stages[progress.step] - self.stages[step] if progress.done else 0
        if back > 0:
            return GO_BACK_FAULTS * back
        if progress.done >> step & 1 and step != progress.step:
            # It is forward again after going back, or else back among steps in any order.
            return REPEAT_FAULTS if back else GO_BACK_FAULTS
        return self.passed_over(progress, step).bit_count()

    def faults_of_new_pass(self, progress: Progress, step: int) -> float:
        """How many faults it takes to explain `step` as the start of the next pass."""
        left = self.passed_over(progress, None) if progress.done else 0
        return left.bit_count() + self.required_before(step).bit_count()

    def is_finished(self, progress: Progress) -> bool:
        """Whether no step is left that could still come in order."""
        is_at_last_stage = self.stages[progress.step] == self.last_stage
        return is_at_last_stage and not self._last_steps & ~progress.done

    def is_complete(self, progress: Progress) -> bool:
        return not self._required_before[-1] & ~progress.done

    def _mask(self, is_chosen: Callable[[Step], object]) -> int:
        return sum(1 << n for n, step in enumerate(self.steps) if is_chosen(step))
