"""`--add-to`: a model learns more actions, and keeps its own without its training data.

On the simulated worker and on unlabelled frames, it is distilled from its earlier self.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np

from calibration.poses import SOLE_PERSON, Poses
from edge.training.dataset import MIN_EXAMPLES, LabelledTake, Takes
from edge.training.evaluation import Evaluation
from engines.dest.card import Card
from engines.dest.model import Model
from engines.dest.training.hyperparameters import (
    brief_lengths,
    durations,
    examples,
    hand_actions,
    leg_postures,
)
from engines.simulation.worker import Worker

DEFAULT_LIMITS = 1200, 3.0  # steps and minutes
REHEARSAL_SHARE = 0.6  # the simulated worker's share of the training
IDLE = ("stand", "walk")
MIN_BUSY_SHARE = 0.25  # of an example's frames, for its idle ends to be trimmed
TEST_WORKERS, TEST_WORK_S = 6, 120  # simulated workers, unseen in training, that show forgetting


class ScoreChange(TypedDict):
    """One action's F1@50, before and after."""

    segments: int
    labelled: bool  # or else it is scored against the earlier model's own answers
    before: float
    after: float


def extended_card(base: Card, name: str, classes: dict[str, str], takes: Sequence[Poses]) -> Card:
    """Adds classes to a card. Its decoder stays as it is, since a few examples cannot tune it."""
    new = {*classes.values()} - {*base.outcomes}
    by_hand = hand_actions(takes, new) if base.format >= 2 else ()
    postures = {*base.leg_postures, *new} if base.format >= 2 else set()
    rules = {
        "hand_actions": (*base.hand_actions, *by_hand),
        "leg_postures": tuple(one for one in leg_postures(takes, classes) if one in postures),
    }
    card = base.model_copy(update={"name": name, "classes": classes, **rules})
    brief = brief_lengths(takes, card) | base.decoding.brief
    return card.model_copy(update={"decoding": base.decoding.model_copy(update={"brief": brief})})


def trim_idle_ends(take: LabelledTake, base: Model) -> LabelledTake:
    """Unlabels the ends of each new example, where `base` sees the person stand or walk.

    Labels are often too wide, and would teach the model that standing is the new action.
    """
    idle = np.isin(Evaluation(base, "numba", {}).answers(take.poses), IDLE)
    labels = np.array(take.poses.action, object)
    for rows, parts in examples(take.poses):
        for label, part in parts:
            busy = np.flatnonzero(~idle[own := rows[part]])
            if label not in base.card.outcomes and len(busy) > MIN_BUSY_SHARE * len(own):
                labels[own[: busy[0]]] = labels[own[busy[-1] + 1 :]] = ""
    return replace(take, poses=replace(take.poses, action=labels.tolist()))


def can_hold_out(takes: Takes) -> bool:
    """Whether there are enough people and examples to hold some out."""
    fewest = min(map(len, durations([take.poses for take in takes]).values()))
    return fewest >= MIN_EXAMPLES and len({take.who for take in takes}) > 1


def compare(
    base: Model, model: Model, takes: Takes, rename: Mapping[str, str]
) -> tuple[Evaluation, dict[str, ScoreChange]]:
    """Scores both models against the labels, and where there are none, against `base`'s answers."""
    times = np.arange(0, TEST_WORK_S, 1 / base.card.rate)
    work = (Worker(2**33 + seed).perform(times)[0] for seed in range(TEST_WORKERS))
    simulated = [Poses(times, [SOLE_PERSON] * len(times), xyz) for xyz in work]
    before, after = (Evaluation(one, "numba", rename) for one in (base, model))
    for poses in [*(take.poses for take in takes), *simulated]:
        pairs = zip(poses.action or [""] * len(poses), before.answers(poses), strict=True)
        reference = replace(poses, action=[label or answer for label, answer in pairs])
        before.add([reference])
        after.add([reference])

    on_labels = Evaluation(model, "numba", rename)
    for take in takes:
        on_labels.add([take.poses])
    old, new = before.report()["counts"], after.report()["counts"]
    return on_labels, {
        action: ScoreChange(
            segments=found["labelled"],
            labelled=action in on_labels.board.labelled,
            before=old[action]["f1_50"],
            after=found["f1_50"],
        )
        for action, found in new.items()
        if found["labelled"]
    }


def describe_changes(changes: Mapping[str, ScoreChange]) -> list[str]:
    """Returns the table of scores before and after, as lines for a terminal."""
    lines = [f"{'f1_50':24} segments  before   after  against"]
    for action, change in sorted(changes.items(), key=lambda item: not item[1]["labelled"]):
        against = "your labels" if change["labelled"] else "its earlier answers"
        scores = f"{change['segments']:8} {change['before']:7.1f} {change['after']:7.1f}"
        lines.append(f"{action:24} {scores}  {against}")
    return lines
