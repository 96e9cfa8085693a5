"""Adds an action from four examples, and sees how it does on other people."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from calibration.poses import STANDARD, Poses
from engines.dest.model import Model
from engines.spans import frame_spans
from research.accuracy.recipes import SETS, train
from research.accuracy.scoring import evaluated, f1, takes_in
from research.takes import write_take


class Addition(NamedTuple):
    """An action to add to a model, and where its examples come from."""

    base: str
    action: str
    data_set: str
    label: str  # the set's own, of which one example is labelled in each of these takes
    takes: tuple[str, ...]


ADDITIONS = [
    Addition("warehouse", "clap", "kard", "clap", ("s01", "s03", "s05", "s06")),
    Addition("warehouse", "kick", "precog", "side_left_kick", ("s01-3", "s03-3", "s05-3", "s06-3")),
    Addition("warehouse-1", "sit", "kard", "sit_down", ("s01", "s03", "s05", "s06")),
]


def added(data: Path, addition: Addition, name: str | None = None) -> Model:
    """A site's takes hold the example and 10 s on each side, less any other example."""
    name = name or f"{addition.base}-with-{addition.action}"
    (site := SETS / name).mkdir(parents=True, exist_ok=True)
    for stem in addition.takes:
        (take,) = takes_in(data / addition.data_set / f"train/{stem}.csv")
        label = np.array(take.action) == addition.label
        start = take.t[label][0]
        broken = ~label | (np.diff(take.t, prepend=np.inf) > 1)
        end = min(take.t[broken & (take.t > start)], default=np.inf)
        example = (take.t >= start) & (take.t < end)
        kept = (take.t > start - 10) & (take.t < end + 10) & (example | ~label)
        labels = np.where(example, addition.action, "")[kept].tolist()
        write_take(site / f"{stem}.csv", take.t[kept], take.xyz[kept, : len(STANDARD)], labels)
    return train(name, [site, "--add-to", addition.base])


def outcome(
    model: Model, addition: Addition, others: Sequence[Poses], work: Sequence[Poses]
) -> tuple[list[bool], list[bool], float, float]:
    """On `others`' takes: examples found, and other spans taken for it. On `work`: F1@50."""
    evaluation, hits, false = evaluated(model, []), [], []
    for take in others:
        said = evaluation.answers(take)
        visit = np.cumsum(np.diff(take.t, prepend=np.inf) > 1)
        names = [f"{n} {a}" for n, a in zip(visit, take.action, strict=True)]
        for start, end, name, *_ in frame_spans(names):
            own = name.endswith(f" {addition.label}")
            (hits if own else false).append(addition.action in said[start:end])
    return hits, false, f1(Model.open(addition.base), work), f1(model, work)
