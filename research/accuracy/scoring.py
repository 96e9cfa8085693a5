"""The measurements that both the accuracy page and the tests make."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from calibration.poses import Poses
from edge.training.evaluation import Evaluation
from engines.dest.decoding.segmenter import Transition
from engines.dest.model import Model
from nodes.capture.takes import find_takes, read_poses
from nodes.files.hints import Hints
from research.accuracy import hardships
from research.accuracy.hardships import Hardship

HARDSHIPS = {
    "2 cm of noise on every joint": hardships.noisy,
    "Tilted by 10°": hardships.tilted,
    "10% of frames dropped": hardships.dropping,
    "An arm hidden for 1 s in every 5": hardships.arm_hidden,
    "Knees and ankles hidden throughout": hardships.legs_hidden,
    "Left and right swapped": hardships.sides_swapped,
}
HANDLING = ("pick", "place")
# The clips in which nothing is taken up, held or put down.
EMPTY_HANDED = {
    "walk_around", "sit_down", "stand_up", "bend", "clap", "draw_tick", "draw_x", "kick_forward",
    "kick_sideways", "walk", "wave_both", "wave_high", "wave_sideways",
    "elbowToKnee1RepsLelbowStart", "hopBothLegs1hops", "jogLeftCircle4StepsRstart",
    "kickLFront1Reps", "lieDownFloor", "rotateArmsBothBackward1Reps", "sneak2StepsLStart",
    "squat1Reps",
}  # fmt: skip

ClipStarts = Sequence[tuple[str, list[Transition]]]  # each clip's label, and the starts in it


def takes_in(path: Path) -> list[Poses]:
    return [Poses.join(list(read_poses(take, Hints()))) for take in find_takes([path])]


def evaluated(
    model: Model,
    takes: Sequence[Poses],
    hardship: Hardship | None = None,
    ignore: Collection[str] = (),
) -> Evaluation:
    evaluation, random = Evaluation(model, "numba", {}, ignore), np.random.default_rng(0)
    for take in takes:
        evaluation.add([hardship(take, random) if hardship else take])
    return evaluation


def f1(model: Model, takes: Sequence[Poses], hardship: Hardship | None = None) -> float:
    return evaluated(model, takes, hardship).report()["f1_50"]


def pick_error(model: Model, takes: Sequence[Poses]) -> float:
    """Percent: the mean over recordings of the error in the count of all picks."""
    errors = []
    for take in takes:
        board = evaluated(model, [take]).board
        found, labelled = (
            sum(count for action, count in counts.items() if action.startswith("pick"))
            for counts in (board.found, board.labelled)
        )
        errors.append(abs(found - labelled) / labelled)
    return 100 * np.mean(errors)


def answers(model: Model, takes: Sequence[Poses], ending: str = "") -> Counter[str]:
    """Percent, for each answer, of the frames whose label has this ending."""
    labelled = [replace(take, action=take.action or ["any"] * len(take)) for take in takes]
    said = Counter()
    for (label, answer), frames in evaluated(model, labelled).confusion.items():
        said[answer] += frames * label.endswith(ending)
    return Counter({answer: 100 * frames / said.total() for answer, frames in said.items()})


def handling_f1(model: Model, takes: Sequence[Poses], hardship: Hardship | None = None) -> float:
    """F1@50 of the picks and places alone."""
    others = [action for action in model.card.outcomes if not action.startswith(HANDLING)]
    return evaluated(model, takes, hardship, others).report()["f1_50"]


def clip_rows(take: Poses) -> list[slice]:
    """A set's clips are joined with a gap between them."""
    cuts = [0, *(np.flatnonzero(np.diff(take.t) > 1) + 1), len(take)]
    return [slice(start, end) for start, end in pairwise(cuts)]


def changes_of(evaluation: Evaluation, take: Poses) -> list[Transition]:
    return [change for visit in evaluation.recognize(take).visits for change in visit.changes]


def clip_starts(model: Model, takes: Sequence[Poses]) -> ClipStarts:
    """Each clip's label, and the starts that the model gave it."""
    evaluation = evaluated(model, [])
    clips = (take[rows] for take in takes for rows in clip_rows(take))
    return [
        (c.action[0], [s for s in changes_of(evaluation, c) if s.kind == "start"]) for c in clips
    ]


def falsely_handled(clips: ClipStarts) -> list[tuple[str, bool]]:
    """Of each empty-handed clip, its label and whether it has a pick or place."""
    return [
        (label, any(start.action.startswith(HANDLING) for start in starts))
        for label, starts in clips
        if label in EMPTY_HANDED
    ]


def picked_once(clips: ClipStarts) -> list[bool]:
    """Of each pick-up clip, whether exactly one pick would be counted."""
    return [
        sum(start.action.startswith("pick") and start.reason == "boundary" for start in starts) == 1
        for label, starts in clips
        if label.startswith("pick_up")
    ]


def found(clips: ClipStarts, label: str, action: str) -> list[bool]:
    return [any(start.action == action for start in starts) for of, starts in clips if of == label]
