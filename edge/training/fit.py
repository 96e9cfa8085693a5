"""A resumable training run, and the tuning of the decoder and the confidence on held-out takes."""

import hashlib
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from edge.training.adding import trim_idle_ends
from edge.training.dataset import Takes, by_set
from edge.training.evaluation import Evaluation
from edge.training.options import TrainingProgress
from engines.dest.card import Card
from engines.dest.confidence import fit_scaling
from engines.dest.labels import is_partial
from engines.dest.model import Model
from engines.dest.training.batches import Recipe
from engines.dest.training.clips import DataSet, clips
from engines.dest.training.trainer import Trainer
from engines.errors import InputError, PipelineError
from engines.spans import frame_spans

log = logging.getLogger(__name__)

CHECKPOINT_EVERY_S = 10.0
CONTEXT_S = 2.0  # on each side of an added example
REFIT_SHARE = 0.5  # of the first run's length
# The decoder's settings to search. The grid is small, since few people are held out.
COSTS = {"switch_cost": (3.0, 5.0), "boundary_weight": (0.5, 1.0), "haste_cost": (0.0, 15.0)}


@dataclass(frozen=True)
class TrainingRun:
    """Trains one model, with checkpoints from which it can resume."""

    card: Card
    recipe: Recipe
    start: Model | None
    folder: Path  # for checkpoints
    rename: Mapping[str, str]
    shares: Mapping[str, float]  # the sampling weight of each data set that was given one
    teacher: Model | None  # the model that is being added to, whose answers unlabelled frames keep
    progress: Callable[[TrainingProgress], object] | None
    workers: int  # processes that make the batches

    def refit(self, takes: Takes, trained: Trainer) -> Trainer:
        """Goes on from the weights of `trained`, in a shorter run on `takes`."""
        steps, minutes = self.recipe.steps * REFIT_SHARE, self.recipe.minutes * REFIT_SHARE
        recipe = replace(self.recipe, steps=steps, minutes=minutes, seed=self.recipe.seed + 1)
        return replace(self, recipe=recipe).train(takes, trained)

    def train(self, takes: Takes, after: Trainer | None = None) -> Trainer:
        """Trains to the recipe's end, from the checkpoint of an identical run if there is one."""
        if self.teacher:
            takes = [trim_idle_ends(take, self.teacher) for take in takes]
        sets = [self._data_set(name, own) for name, own in by_set(takes).items()]
        if self.teacher:
            sets += [_near_labels(dataset, round(CONTEXT_S * self.card.rate)) for dataset in sets]
        trainer = Trainer(self.card, sets, self.recipe, self.teacher)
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
        device = trainer.device.type.replace("cuda", "gpu").upper()
        log.info("training on %d takes, on the %s", len(takes), device)
        self._optimise(trainer, checkpoint)
        return trainer

    def _optimise(self, trainer: Trainer, checkpoint: Path) -> None:
        """Runs the remaining steps, and saves and reports now and then."""
        began, began_at = time.monotonic(), trainer.progress
        saved, shown, losses = began, began_at, []
        for loss in trainer.run(self.workers):
            if not np.isfinite(loss):
                raise PipelineError(f"training diverged at step {trainer.done}; try another --seed")
            losses.append(loss)
            now, fraction = time.monotonic(), min(trainer.progress, 1.0)
            if now - saved > CHECKPOINT_EVERY_S or fraction - shown >= 0.1 or fraction == 1:
                trainer.save(checkpoint)
                left = (now - began) * (1 - fraction) / (fraction - began_at)
                report = TrainingProgress(fraction, trainer.done, float(np.mean(losses)), left)
                log.info("%3.0f%%  step %d  loss %.3f  %.0f s left", 100 * fraction, *report[1:])
                if self.progress:
                    self.progress(report)
                saved, shown, losses = now, fraction, []

    def _data_set(self, name: str, takes: Takes) -> DataSet:
        """Cuts takes into clips. By default a set's weight is the square root of its length."""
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

    def delete_checkpoints(self) -> None:
        for checkpoint in self.folder.glob("checkpoint-*"):
            checkpoint.unlink()


def _near_labels(dataset: DataSet, steps: int) -> DataSet:
    """Returns excerpts around each label, since a few examples in a long take are seldom drawn."""
    excerpts = [
        clip[slice(max(span.start - steps, 0), span.end + steps)]
        for clip in dataset.clips
        for span in frame_spans(clip.labels.tolist())
    ]
    return replace(dataset, clips=excerpts)


def validate(
    model: Model, takes: Takes, brief: dict[str, float], rename: Mapping[str, str], tune: bool
) -> tuple[Card, Evaluation]:
    """Scores the model on `takes`. With `tune`, its costs and confidence are first fitted there."""

    def scored(**settings: Any) -> tuple[Card, Evaluation]:
        decoding = model.card.decoding.model_copy(update=settings | {"brief": brief})
        card = model.card.model_copy(update={"decoding": decoding})
        evaluation = Evaluation(Model(model.folder, card), "numba", rename)
        for take in takes:
            evaluation.add([take.poses])
        return card, evaluation

    def objective(costs: dict[str, float]) -> float:
        report = scored(**costs)[1].report()
        spans = report["partial"].values()
        kept, total = (sum(found[key] for found in spans) for key in ("kept", "spans"))
        return report["f1_50"] + report["edit"] + 100 * (kept / max(total, 1))

    if not tune:
        return scored()
    grid = (dict(zip(COSTS, values, strict=True)) for values in product(*COSTS.values()))
    costs = max(grid, key=objective) if model.card.shape.causal else {}
    verdicts = scored(**costs)[1].verdicts
    return scored(**costs, scalings={kind: fit_scaling(found) for kind, found in verdicts.items()})
