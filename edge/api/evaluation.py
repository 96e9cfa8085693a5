"""`edge.evaluate`: scores a model against labelled recordings."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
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
from engines.dest.model import Model
from engines.errors import InputError
from nodes.capture.takes import find_takes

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

    >>> edge.sample_joints(seconds=30).to_csv("take.csv", index=False)
    >>> scores = edge.evaluate("take.csv")
    >>> scores.f1_50 == scores["f1_50"]
    True
    >>> list(scores.actions.columns)
    ['labelled', 'found', 'count_error', 'f1_50']
    """

    accuracy: float  # of frames
    edit: float  # 100 less the edit distance between the two orders of actions
    f1_10: float  # of segments, where a match overlaps its label by 10% of their union
    f1_25: float
    f1_50: float
    count_error: dict[str, float]  # for each labelled action: segments found against labelled
    counts: dict[str, ActionCount]
    delay: dict[str, float]  # seconds: `model`, and `median`, `p95`, `boundary_error` if any match
    calibration_error: dict[str, float]  # of the confidence in a `start`, an `end` and a `state`
    unknown: float  # labelled frames that were called `unknown`
    partial: dict[str, dict[str, int]]  # for each partial label: its `spans`, and those `kept`
    recordings: int | None = None  # how many were scored; no key in a training's scores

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
        if (value := vars(self)[key]) is None:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[str]:
        return (key for key, value in vars(self).items() if value is not None)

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
    """Streams labelled recordings through an action model and scores it, as `edge eval` does.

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
    chosen = Model.open(as_model_name(model) or "warehouse").with_delay(as_number(delay, "delay"))
    names = read_renaming(None if rename is None else as_path(rename, "rename"))
    takes, ignored = find_takes(given), as_texts(ignore, "ignore")
    evaluation = Evaluation(chosen, str(runtime), names, ignored)
    for take in takes:
        scored = evaluation.scored
        evaluation.add_file(take, reading)
        if evaluation.scored == scored and len(takes) > 1:
            log.warning("%s has no labelled frame to score", take)
    if not evaluation.scored:
        raise InputError(
            f"{given[0]}: nothing is labelled; add an `action` column, or a NAME.labels.csv"
        )
    known = {names.get(action, action) for action in chosen.card.outcomes}
    if foreign := sorted(set(evaluation.board.labelled) - known):
        log.warning("the model never says %s; --rename maps labels to its actions", foreign)
    return Scores(**evaluation.report(), recordings=len(takes))


def as_texts(value: str | Iterable[str], name: str) -> list[str]:
    """Returns one string, or several, as a list."""
    texts = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"{name}: give a string or a list of strings, not {value!r}")
    return texts
