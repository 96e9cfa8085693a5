"""The job that trains a model on what was checked, and compares it with the one before."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from edge.console.files import write_json
from edge.console.review.labels import write_labels
from edge.console.review.take import JOINTS
from edge.console.task import Task
from edge.console.teach.models import LESSON, learned_from
from engines.dest.card import UNKNOWN
from engines.dest.model import Model
from engines.errors import PipelineError
from nodes.files.labels.spans import Span

_PROGRESS = re.compile(r"\s*(\d+)%.* (\d+) s left")

Checked = dict[str, Any]  # a take's `id`, `title`, `worker`, cache `folder` and checked `lanes`


def teach(
    task: Task, base: str, out: str, learn: list[Checked], held: list[Checked], steps: int | None
) -> str:
    old, draft = Model.open(base), task.scratch / Path(out).name
    task.progress("Gathering what was checked")
    learned, tested = _stage(learn, task.scratch / "learn"), _stage(held, task.scratch / "held")
    _train(
        task, [*learned, "--add-to", base, "--out", draft, *(["--steps", steps] if steps else [])]
    )

    task.progress("Comparing the two models")
    new, known = Model.open(str(draft)), learned_from(old)
    before, after = (_score(model, tested or learned) for model in (old, new))
    nothing = {"labelled": 0, "found": 0, "f1_50": 0.0}
    lesson = {
        "base": old.card.name,
        "added": sorted({*new.card.actions} - {*old.card.actions}),
        "learned": sorted({*known, *(take["id"] for take in learn)}),
        "learned_titles": [take["title"] for take in learn],
        "held_out": sorted({take["worker"] for take in held}),
        "seen_before": [take["title"] for take in held if take["id"] in known],
        "overall": {key: [before[key], after[key]] for key in ("accuracy", "f1_50")},
        "actions": {
            action: [
                count["labelled"],
                before["counts"].get(action, nothing)["f1_50"],
                count["f1_50"],
            ]
            for action, count in after["counts"].items()
            if count["labelled"]
        },
        "kept": {
            action: change["after"]
            for action, change in new.card.scores["changes"].items()
            if not change["labelled"] and action != UNKNOWN
        },
    }
    write_json(draft / LESSON, lesson)
    return draft.rename(out).name


def _stage(takes: list[Checked], folder: Path) -> list[Path]:
    """All are named as one person's, so that the training holds out no more of its own."""
    folder.mkdir()
    paths = [folder / f"p1-{take['id']}.mcap" for take in takes]
    for take, path in zip(takes, paths, strict=True):
        shutil.copyfile(Path(take["folder"], JOINTS), path)
        spans = (
            Span(start, end, action, person, 0)
            for person, lane in take["lanes"].items()
            for start, end, action, _ in lane
        )
        write_labels(path.with_suffix(".labels.csv"), spans)
    return paths


def _train(task: Task, arguments: list[Any]) -> None:
    task.progress("Starting to train")
    command = [sys.executable, "-m", "edge", "train", "dest", *map(str, arguments)]
    fault, environment = "see the console's log", os.environ | {"EDGE_LOG": "json"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment, text=True) as training:
        for line in training.stderr or ():
            if not line.startswith('{"time"'):
                sys.stderr.write(line)
                continue
            level, message = map(json.loads(line).get, ("level", "message"))
            if done := _PROGRESS.match(message):
                left = f"Training, about {done[2]} s to go" if int(done[2]) else "Finishing"
                task.progress(left, int(done[1]) / 100)
            elif level == "error":
                fault = message
    if training.returncode:
        raise PipelineError(f"the training failed: {fault}")


def _score(model: Model, takes: list[Path]) -> dict[str, Any]:
    from engines.dest.evaluation.streaming import Evaluation
    from nodes.capture.takes import Hints, read_poses

    evaluation = Evaluation(model, "numba", {})
    for take in takes:
        evaluation.add(read_poses(take, Hints()))
    return evaluation.report()
