"""`--add-to`: a model learns more actions, and keeps its own with none of its data.

It rehearses on the simulated worker and on the unlabelled frames, where it is held to the answers
that it gave before.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np

from calibration.poses import SOLE_PERSON, Poses
from edge.training.dataset import FEW, LabelledTake
from engines.dest.card import Card
from engines.dest.evaluation.streaming import Evaluation
from engines.dest.model import Model
from engines.dest.training.hyperparameters import brief_lengths, durations, examples, hand_actions
from engines.simulation.worker import Worker

STEPS, MINUTES = 1200, 3.0
REHEARSED = 0.6  # the simulated worker's share of the runs
IDLE, LEAST_BUSY = ("stand", "walk"), 0.25
WITNESSES, SECONDS = 6, 120  # simulated workers, other than those rehearsed on, that show a change


class ScoreChange(TypedDict):
    """One action's F1@50, before and after."""

    segments: int
    labelled: bool  # or else it is scored against the earlier model's own answers
    before: float
    after: float


def extended(base: Card, name: str, classes: dict[str, str], takes: Sequence[Poses]) -> Card:
    """The decoder keeps its costs and its confidence, which a few examples could not set."""
    new = {*classes.values()} - {*base.outcomes}
    by_hand = hand_actions(takes, new) if base.format >= 2 else ()
    card = base.model_copy(
        update={"name": name, "classes": classes, "hand_actions": (*base.hand_actions, *by_hand)}
    )
    brief = brief_lengths(takes, card) | base.decoding.brief
    return card.model_copy(update={"decoding": base.decoding.model_copy(update={"brief": brief})})


def trimmed(take: LabelledTake, base: Model) -> LabelledTake:
    """People label generously, and the standing around an example would teach it to mean standing.

    Those frames lose their label, and so keep the model's opinion, unless little would be left.
    """
    idle = np.isin(Evaluation(base, "numba", {}).answers(take.poses), IDLE)
    labels = np.array(take.poses.action, object)
    for rows, parts in examples(take.poses):
        for label, start, end in parts:
            busy = start + np.flatnonzero(~idle[rows[start:end]])
            if label not in base.card.outcomes and len(busy) > LEAST_BUSY * (end - start):
                labels[rows[start : busy[0]]] = labels[rows[busy[-1] + 1 : end]] = ""
    return replace(take, poses=replace(take.poses, action=labels.tolist()))


def can_spare_some(takes: Sequence[LabelledTake]) -> bool:
    """Whether there are people and examples enough to hold some out."""
    fewest = min(map(len, durations([take.poses for take in takes]).values()))
    return fewest >= FEW and len({take.who for take in takes}) > 1


def compare(
    base: Model, model: Model, takes: Sequence[LabelledTake], rename: Mapping[str, str]
) -> tuple[Evaluation, dict[str, ScoreChange]]:
    """Scores both models against the labels, and where there are none, against `base`'s answers."""
    times = np.arange(0, SECONDS, 1 / base.card.rate)
    work = (Worker(2**33 + seed).perform(times)[0] for seed in range(WITNESSES))
    witnesses = [Poses(times, [SOLE_PERSON] * len(times), xyz) for xyz in work]
    before, after = (Evaluation(one, "numba", rename) for one in (base, model))
    for poses in [*(take.poses for take in takes), *witnesses]:
        pairs = zip(poses.action or [""] * len(poses), before.answers(poses), strict=True)
        reference = replace(poses, action=[label or answer for label, answer in pairs])
        before.add([reference])
        after.add([reference])

    alone = Evaluation(model, "numba", rename)
    for take in takes:
        alone.add([take.poses])
    old, new = before.report()["counts"], after.report()["counts"]
    return alone, {
        action: ScoreChange(
            segments=found["labelled"],
            labelled=action in alone.board.labelled,
            before=old[action]["f1_50"],
            after=found["f1_50"],
        )
        for action, found in new.items()
        if found["labelled"]
    }


def table(changes: Mapping[str, Any]) -> list[str]:
    lines = [f"{'f1_50':24} segments  before   after  against"]
    for action, change in sorted(changes.items(), key=lambda item: not item[1]["labelled"]):
        against = "your labels" if change["labelled"] else "its earlier answers"
        scores = f"{change['segments']:8} {change['before']:7.1f} {change['after']:7.1f}"
        lines.append(f"{action:24} {scores}  {against}")
    return lines
