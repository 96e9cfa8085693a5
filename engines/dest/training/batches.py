"""Runs and their labels, as the tensors that the losses take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from engines.dest.card import Card
from engines.dest.decoding.segments import segments
from engines.dest.labels import is_partial, meaning
from engines.dest.training.clips import DataSet, simulated
from engines.dest.training.postures import MotionSynthesizer
from engines.dest.training.sampler import Sampler
from engines.errors import InputError

GUESSED = 0.6  # the share of simulated runs that get a camera's errors
LONGEST_SOMEWHERE = 60.0  # seconds


@dataclass(frozen=True)
class Recipe:
    """Training ends at `steps` or after `minutes`, whichever comes first."""

    steps: float
    minutes: float = np.inf
    batch: int = 5
    length: int = 128  # model steps in a run
    learning_rate: float = 4e-3
    weight_decay: float = 0.05
    dropout: float = 0.0  # the runs never repeat, which guards against overfitting at less cost
    simulated: float = 0.0  # the share of runs that the simulated worker performs
    seed: int = 0


class TrainingBatch(NamedTuple):
    """The first three are (runs, steps, …). Each 1 stands for a class that the label allows."""

    features: Tensor
    targets: Tensor  # 0 throughout where there is no label
    somewhere: Tensor  # the classes that some stretch of the frame's span must have
    spans: Tensor  # (spans, 3): the run, start and end of each such span


class Batches(Dataset):
    """Each step's batch, which depends on the seed and the step's number alone.

    Where a `teacher` gives its opinion of the made-up motion, that motion has no labels.
    """

    def __init__(
        self, card: Card, sets: Sequence[DataSet], recipe: Recipe, teacher: Card | None = None
    ) -> None:
        self._card, self._recipe, self._real = card, recipe, len(sets)
        self._taught = {name for s in sets for clip in s.clips for name in clip.labels}
        self._meanings: dict[str, NDArray] = {}
        self._only_taught, postures = teacher is not None, None
        if recipe.simulated:
            share = sum(s.share for s in sets) * recipe.simulated / (1 - recipe.simulated)
            work = simulated(card, 100, 60)
            if teacher:
                work = [replace(clip, labels=np.full(len(clip), "", object)) for clip in work]
            sets = [*sets, DataSet(work, share, GUESSED)]
            postures = MotionSynthesizer(
                card, {*teacher.actions} - self._taught if teacher else card.actions
            )
        self._sampler = Sampler(sets, card, postures)

        whole = {label for label in self._taught if "somewhere:" in label}
        longest = max(corpus.lengths(whole).max(initial=0) for corpus in self._sampler.corpora)
        if longest > LONGEST_SOMEWHERE * card.rate:
            raise InputError(
                f"a `somewhere:` label lasts {longest / card.rate:.0f} s, and the limit is "
                f"{LONGEST_SOMEWHERE:.0f} s: label a shorter stretch"
            )
        self._length = max(recipe.length, round(1.3 * longest) + card.decoding.look_ahead)

    def weights(self) -> Tensor:
        """Scores count segments and the loss counts frames, so brief actions weigh more."""
        classes, corpora = self._card.classes, self._sampler.corpora[: self._real]
        usual = []
        for action in classes.values():
            kin = {action, *(name for name in classes if classes[name] == action)}
            lengths = np.concatenate([corpus.lengths(kin) for corpus in corpora])
            usual.append(np.median(lengths) if len(lengths) else np.nan)
        weights = np.array(usual) ** -0.5
        known = np.isfinite(weights)
        return torch.tensor(
            np.where(known, weights * known.sum() / (np.nansum(weights) or 1), 1)
        ).float()

    def __getitem__(self, step: int) -> TrainingBatch:
        random = np.random.default_rng([self._recipe.seed, step])
        runs = [self._sampler.draw(self._length, random) for _ in range(self._recipe.batch)]
        # The answer at a step names the action `look_ahead` steps before it, or at the first step.
        then = (np.arange(self._length) - self._card.decoding.look_ahead).clip(0)
        labels = [names[then].tolist() for _, names in runs]
        meant = torch.tensor(np.array([[self._meaning(name) for name in run] for run in labels]))
        spans = [
            (run, start, end)
            for run, names in enumerate(labels)
            for name, start, end in segments(names)
            if end < self._length and self._meaning(name)[1].any()
        ]
        features = torch.tensor(np.stack([features for features, _ in runs]))
        return TrainingBatch(features, meant[:, :, 0], meant[:, :, 1], torch.tensor(spans).long())

    def _meaning(self, label: str) -> NDArray[np.float32]:
        """(2, classes): a frame's `targets` and `somewhere`."""
        if label not in self._meanings:
            classes, meant = self._card.classes, np.zeros((2, len(self._card.classes)), np.float32)
            if label in self._taught or not self._only_taught:
                if is_partial(label) and label not in classes:
                    parts = meaning(label, self._card.outcomes)
                    meant[:] = [[action in part for action in classes.values()] for part in parts]
                else:
                    meant[0] = [label in pair for pair in classes.items()]
            self._meanings[label] = meant * (not meant[0].all() or meant[1].any())
        return self._meanings[label]
