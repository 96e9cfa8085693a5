"""The job that trains a model on what was checked, and compares it with the one before."""

import shutil
from pathlib import Path
from typing import TypedDict

import edge
from edge.console.files import write_json
from edge.console.review.take import JOINTS
from edge.console.task import Task
from edge.console.teach.models import TRAINING_SUMMARY, learned_from
from edge.training.options import spare_cores
from engines.dest.card import UNKNOWN
from engines.dest.model import Model
from engines.spans import Span
from nodes.files.labels.writer import write_labels


class CheckedTake(TypedDict):
    """A take to learn from or to hold out."""

    id: str
    identities: list[str]
    is_learned: bool  # by the model in use
    simulated: bool
    title: str
    worker: str  # empty until someone is named
    folder: str  # in the cache
    spans: list[Span]  # which reach the job as lists


def train_and_compare(
    task: Task,
    base: str,
    out: str,
    learn: list[CheckedTake],
    held: list[CheckedTake],
    steps: int | None,
) -> str:
    """Adds what was checked to the model `base`, in the folder `out`, and returns its name."""

    def show(progress: "edge.TrainingProgress") -> None:
        left = round(progress.seconds_left)
        task.progress(f"Training, about {left} s to go" if left else "Finishing", progress.fraction)

    old, draft = Model.open(base), task.scratch / Path(out).name
    task.progress("Gathering what was checked")
    learned, tested = _stage(learn, task.scratch / "learn"), _stage(held, task.scratch / "held")
    task.progress("Starting to train")
    new = edge.train(learned, draft, add_to=base, steps=steps, workers=spare_cores(), progress=show)

    task.progress("Comparing the two models")
    before, after = (edge.evaluate(tested or learned, one, runtime="numba") for one in (base, new))
    f1_before = {action: count["f1_50"] for action, count in before["counts"].items()}
    summary = {
        "base": old.card.name,
        "added": sorted({*new.actions} - {*old.card.actions}),
        "learned": sorted({*learned_from(old), *(k for take in learn for k in take["identities"])}),
        "learned_titles": [take["title"] for take in learn],
        "held_out": sorted({take["worker"] for take in held}),
        "seen_before": [take["title"] for take in held if take["is_learned"]],
        "overall": {key: [before[key], after[key]] for key in ("accuracy", "f1_50")},
        "actions": {
            action: [count["labelled"], f1_before.get(action, 0.0), count["f1_50"]]
            for action, count in after["counts"].items()
            if count["labelled"]
        },
        "kept": {
            action: change["after"]
            for action, change in new.changes.items()
            if not change["labelled"] and action != UNKNOWN
        },
    }
    write_json(draft / TRAINING_SUMMARY, summary)
    return draft.rename(out).name


def _stage(takes: list[CheckedTake], folder: Path) -> list[Path]:
    """Copies the takes' joints and labels, named as one person's so that none is held out."""
    folder.mkdir()
    paths = [folder / f"p1-{take['id']}.mcap" for take in takes]
    for take, path in zip(takes, paths, strict=True):
        shutil.copyfile(Path(take["folder"], JOINTS), path)
        write_labels(path.with_suffix(".labels.csv"), map(Span._make, take["spans"]))
    return paths
