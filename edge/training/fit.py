"""One training, which can be resumed, and the setting of its decoder and its confidence."""

import hashlib
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from edge.training.adding import trimmed
from edge.training.dataset import LabelledTake, by_set
from engines.dest.card import Card
from engines.dest.confidence import fit_scaling
from engines.dest.decoding.segments import segments
from engines.dest.evaluation.streaming import Evaluation
from engines.dest.labels import is_partial
from engines.dest.model import Model
from engines.dest.training.batches import Recipe
from engines.dest.training.clips import DataSet, clips
from engines.dest.training.trainer import Trainer
from engines.errors import InputError, PipelineError

log = logging.getLogger(__name__)

SAVE_EVERY = 10.0  # seconds
CONTEXT = 2.0  # seconds on each side of an added example
REFIT = 0.5  # of the first run's length
# Few, since a handful of people cannot tell many apart.
COSTS = {"switch_cost": (3.0, 5.0), "boundary_weight": (0.5, 1.0), "haste_cost": (0.0, 15.0)}


@dataclass(frozen=True)
class TrainingRun:
    """Trains one model, with checkpoints from which it can resume."""

    card: Card
    recipe: Recipe
    start: Model | None
    folder: Path  # for checkpoints
    rename: Mapping[str, str] = field(default_factory=dict)
    shares: Mapping[str, float] = field(default_factory=dict)  # of training, for some sets
    adding: bool = False  # whether unlabelled frames keep the opinion of `start`

    def refit(self, takes: Sequence[LabelledTake], trained: Trainer) -> Trainer:
        """A shorter run, from where another ended."""
        steps, minutes = self.recipe.steps * REFIT, self.recipe.minutes * REFIT
        recipe = replace(self.recipe, steps=steps, minutes=minutes, seed=self.recipe.seed + 1)
        return replace(self, recipe=recipe).train(takes, trained)

    def train(self, takes: Sequence[LabelledTake], after: Trainer | None = None) -> Trainer:
        if self.start and self.adding:
            takes = [trimmed(take, self.start) for take in takes]
        sets = [self._data_set(name, own) for name, own in by_set(takes).items()]
        if self.adding:
            sets += [_near_labels(dataset, round(CONTEXT * self.card.rate)) for dataset in sets]
        trainer = Trainer(self.card, sets, self.recipe, self.start if self.adding else None)
        settings = self.card, self.recipe, self.start, [dataset.share for dataset in sets]
        digest = hashlib.sha256(repr(settings).encode())
        for part in (part for dataset in sets for part in dataset.clips):
            digest.update(part.xyz.tobytes() + part.labels.astype(str).tobytes())
        checkpoint = self.folder / f"checkpoint-{digest.hexdigest()[:12]}.safetensors"
        if checkpoint.exists():
            trainer.restore(checkpoint)
            log.info("resuming at step %d", trainer.done)
        elif after:
            trainer.network.load_state_dict(after.network.state_dict())
        elif self.start:
            trainer.start_from(self.start)
        log.info(
            "training on %d takes, on the %s",
            len(takes),
            trainer.device.type.replace("cuda", "gpu").upper(),
        )

        began, began_at = time.monotonic(), trainer.progress
        saved, shown, losses = began, began_at, []
        for loss in trainer.run():
            if not np.isfinite(loss):
                raise PipelineError(f"training diverged at step {trainer.done}; try another --seed")
            losses.append(loss)
            if (now := time.monotonic()) - saved > SAVE_EVERY or trainer.progress - shown >= 0.1:
                trainer.save(checkpoint)
                saved, shown = now, min(trainer.progress, 1)
                left = (now - began) * (1 - shown) / (shown - began_at)
                log.info(
                    "%3.0f%%  step %d  loss %.3f  %.0f s left",
                    100 * shown,
                    trainer.done,
                    np.mean(losses),
                    left,
                )
                losses = []
        trainer.save(checkpoint)
        return trainer

    def _data_set(self, name: str, takes: Sequence[LabelledTake]) -> DataSet:
        """Its share grows as the root of its length, so that no set drowns another."""
        found = [part for take in takes for part in clips(take.poses, self.card)]
        if not any((part.labels != "").any() for part in found):
            raise InputError(
                f"nobody is in view while anything is labelled{name and f' in {name}'}: "
                "check the labels' times"
            )
        partial = {old.casefold(): new for old, new in self.rename.items() if is_partial(new)}
        for part in found:
            part.labels[:] = [partial.get(label.casefold(), label) for label in part.labels]
        return DataSet(found, self.shares.get(name, sum(map(len, found)) ** 0.5))

    def clear(self) -> None:
        for checkpoint in self.folder.glob("checkpoint-*"):
            checkpoint.unlink()


def _near_labels(dataset: DataSet, steps: int) -> DataSet:
    """A few examples in a long take would seldom be drawn."""
    excerpts = [
        clip[max(start - steps, 0) : end + steps]
        for clip in dataset.clips
        for _, start, end in segments(clip.labels.tolist())
    ]
    return replace(dataset, clips=excerpts)


def validate(
    model: Model,
    takes: Sequence[LabelledTake],
    brief: dict[str, float],
    rename: Mapping[str, str],
    tune: bool,
) -> tuple[Card, Evaluation]:
    """How the model does on `takes`, and its card, whose costs and confidence `tune` sets there."""

    def scored(**settings: Any) -> tuple[Card, Evaluation]:
        decoding = model.card.decoding.model_copy(update=settings | {"brief": brief})
        card = model.card.model_copy(update={"decoding": decoding})
        evaluation = Evaluation(Model(model.folder, card), "numba", rename)
        for take in takes:
            evaluation.add([take.poses])
        return card, evaluation

    def merit(costs: dict[str, float]) -> float:
        report = scored(**costs)[1].report()
        spans = report["partial"].values()
        kept = sum(found["kept"] for found in spans) / max(
            sum(found["spans"] for found in spans), 1
        )
        return report["f1_50"] + report["edit"] + 100 * kept

    if not tune:
        return scored()
    grid = (dict(zip(COSTS, values, strict=True)) for values in product(*COSTS.values()))
    costs = max(grid, key=merit) if model.card.shape.causal else {}
    verdicts = scored(**costs)[1].verdicts
    return scored(**costs, scalings={kind: fit_scaling(found) for kind, found in verdicts.items()})
