"""`edge.evaluate`: scores actions and items against labelled recordings."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict

from edge.api.arguments import (
    HintArguments,
    PathArg,
    as_hints,
    as_model_name,
    as_number,
    as_path,
    as_paths,
)
from edge.training.dataset import read_renaming
from edge.training.evaluation import Evaluation
from edge.training.items import evaluate_items
from engines.dest.model import Model
from engines.errors import InputError
from engines.items.evaluation.metrics import ItemScores
from nodes.capture.takes import find_takes, is_filmed
from nodes.files.labels.items import read_item_labels
from nodes.files.labels.timeline import labels_beside
from nodes.storage.recordings.format import is_recording

if TYPE_CHECKING:
    from pandas import DataFrame
    from typing_extensions import Unpack

log = logging.getLogger(__name__)


class ActionCount(TypedDict):
    """One action's segments in the labels and in the model's answer, and its own F1@50."""

    labelled: int
    found: int
    f1_50: float


@dataclass(frozen=True, eq=False)
class Scores(Mapping[str, Any]):
    """The scores that `edge eval --json` prints, by attribute and by key. Most are in percent.

    Where only items are labelled, the actions' scores are NaN or empty, and have no keys.

    >>> edge.sample_joints(seconds=30).to_csv("take.csv", index=False)
    >>> scores = edge.evaluate("take.csv")
    >>> scores.f1_50 == scores["f1_50"]
    True
    >>> list(scores.actions.columns)
    ['labelled', 'found', 'count_error', 'f1_50']
    """

    accuracy: float = math.nan  # of frames
    edit: float = math.nan  # 100 less the edit distance between the two orders of actions
    f1_10: float = math.nan  # of segments, where a match overlaps its label by 10% of their union
    f1_25: float = math.nan
    f1_50: float = math.nan
    # For each labelled action: segments found against labelled.
    count_error: dict[str, float] = field(default_factory=dict)
    counts: dict[str, ActionCount] = field(default_factory=dict)
    # Seconds: `model`, and `median`, `p95` and `boundary_error` if any segment matches.
    delay: dict[str, float] = field(default_factory=dict)
    # Of the confidence in a `start`, an `end` and a `state`.
    calibration_error: dict[str, float] = field(default_factory=dict)
    unknown: float = math.nan  # labelled frames that were called `unknown`
    # For each partial label: its `spans`, and those `kept`.
    partial: dict[str, dict[str, int]] = field(default_factory=dict)
    recordings: int | None = None  # how many were scored; no key in a training's scores
    item: ItemScores | None = None  # where things taken and put down are labelled

    @property
    def actions(self) -> DataFrame:
        """A table indexed by action. `count_error` is NaN for an action that no label has."""
        import pandas

        rows = [
            {"action": action, "count_error": self.count_error.get(action), **count}
            for action, count in self.counts.items()
        ]
        types = {"labelled": int, "found": int, "count_error": float, "f1_50": float}
        return pandas.DataFrame(rows, columns=["action", *types]).astype(types).set_index("action")

    def __getitem__(self, key: str) -> Any:
        if key not in list(self):
            raise KeyError(key)
        return vars(self)[key]

    def __iter__(self) -> Iterator[str]:
        keys = ("recordings", "item") if math.isnan(self.accuracy) else vars(self)
        return (key for key in keys if vars(self)[key] is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def evaluate(
    paths: PathArg | Iterable[PathArg],
    model: PathArg = "warehouse",
    *,
    rename: PathArg | None = None,
    delay: float | None = None,
    ignore: str | Iterable[str] = (),
    runtime: str = "auto",
    **hints: Unpack[HintArguments],
) -> Scores:
    """Streams labelled recordings, and scores their actions and items as `edge eval` does.

    Args:
        paths: Labelled recordings, or folders of them.
        model: A bundled model's name, a model's folder, or what `edge.train` returned.
        rename: A CSV file with columns `from` and `to`, which gives labels new names.
        delay: The wait for a boundary, in seconds. By default the model's own.
        ignore: Actions of which no segment is scored.
        runtime: `auto`, `tensorrt`, `cuda`, `numba` or `onnxruntime`.
        **hints: How to read the recordings, such as `up="y"` or `units="mm"`.

    Raises:
        InputError: An argument or a file is wrong, or nothing is labelled.

    >>> edge.sample_joints(seconds=30).to_csv("take.csv", index=False)
    >>> scores = edge.evaluate("take.csv", model="warehouse", ignore="stand")
    >>> scores.recordings, "walk" in scores.counts, "stand" in scores.counts
    (1, True, False)
    """
    given, reading = as_paths(paths, "paths"), as_hints(hints)
    name = as_model_name(model) or "warehouse"
    chosen = Model.open(name).with_delay(as_number(delay, "delay"))
    names = read_renaming(None if rename is None else as_path(rename, "rename"))
    takes, ignored = find_takes(given), as_texts(ignore, "ignore")
    item_labels = read_item_labels([t for t in takes if is_recording(t) or is_filmed(t)])
    evaluation = Evaluation(chosen, str(runtime), names, ignored)
    for take in takes:
        scored = evaluation.scored
        if take not in item_labels or is_recording(take) or labels_beside(take):
            evaluation.add_file(take, reading)
        if evaluation.scored == scored and take not in item_labels and len(takes) > 1:
            log.warning("%s has no labelled frame to score", take)
    if not evaluation.scored and not item_labels:
        raise InputError(
            f"{given[0]}: nothing is labelled; add an `action` column, or a NAME.labels.csv. "
            "Items are labelled in a NAME.items.csv beside a video, or in a labels.csv above it"
        )
    known = {names.get(action, action) for action in chosen.card.outcomes}
    if foreign := sorted(set(evaluation.board.labelled) - known):
        log.warning("the model never says %s; --rename maps labels to its actions", foreign)
    scores = evaluation.report() if evaluation.scored else {}
    if item_labels:  # the model only sets the rate of frames
        streamed = None if chosen.card.shape.pytorch_only else name
        scores["item"] = evaluate_items(item_labels, reading, streamed, str(runtime))
    return Scores(**scores, recordings=len(takes))


def as_texts(value: str | Iterable[str], name: str) -> list[str]:
    """Returns one string, or several, as a list."""
    texts = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"{name}: give a string or a list of strings, not {value!r}")
    return texts
