"""What a model makes of a take: its spans of actions, and the scores behind them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from calibration.poses import Poses
from edge.console.files import read_json, write_json
from edge.console.review.take import ABOUT, JOINTS, make_rows, rows_of, save_rows
from edge.console.task import Task
from engines.dest.decoding.segmenter import Update
from engines.dest.features.featurizer import Steps
from engines.dest.features.presence import STEP
from engines.dest.model import Model
from engines.dest.recognizer import ActionRecognizer
from engines.dest.scorer import Scorer
from engines.runtimes import open_runtime
from nodes.capture.takes import Hints, read_poses


def recognise(
    task: Task, model: Model, folder: Path, text: str
) -> Iterator[tuple[Poses | None, Steps, list[Update]]]:
    """A take's joints through the model, with `text` beside the progress."""
    about, card = read_json(folder / ABOUT), model.card
    task.progress(text, 0)
    scorer = Scorer(card, open_runtime("numba", model))
    recognizer = ActionRecognizer(card, scorer, lost_after=about["lost_after"])
    for poses in chain(read_poses(folder / JOINTS, Hints(), labels=False), [None]):
        if poses:
            card.check_joints(poses, "this recording")
            task.progress(text, (poses.t[0] - about["start"]) / (about["end"] - about["start"] + 1))
        yield poses, *recognizer.push(poses)


def guess(task: Task, model: Model, folder: Path) -> None:
    about, card = read_json(folder / ABOUT), model.card
    index = {person["name"]: person["index"] for person in about["people"]}
    kind, scores = rows_of(len(card.outcomes)), []
    spans = defaultdict[str, list[list[Any]]](list)
    for _, steps, updates in recognise(task, model, folder, "Recognising actions"):
        stepped = [moment for moment in steps.moments if moment.kind == STEP]
        logits = steps.values[:, :-1]
        chances = np.exp(logits - logits.max(axis=1, keepdims=True)) @ card.merge
        chances /= chances.sum(axis=1, keepdims=True)
        # A step's scores are about the time that the model's look-ahead lies before it.
        times = [moment.t - card.decoding.look_ahead / card.rate for moment in stepped]
        scores.append(make_rows(kind, times, [index[m.person] for m in stepped], chances))
        for moment, _, changes in updates:
            for change in (change for change in changes if change.duration):
                own, end = spans[moment.person], round(change.t, 6)
                start = round(change.t - (change.duration or 0), 6)
                start = own[-1][1] if own and start < own[-1][1] + 1e-4 else start
                if start < end:
                    own.append([start, end, change.action, round(change.confidence, 2)])

    name = model.sha256[:12]
    for earlier in (*folder.glob("guesses-*"), *folder.glob("scores-*")):
        earlier.unlink()
    save_rows(folder / f"scores-{name}.npy", scores, kind)
    found = {"stamp": about["stamp"], "model": name, "actions": card.outcomes, "people": spans}
    write_json(folder / f"guesses-{name}.json", found)
