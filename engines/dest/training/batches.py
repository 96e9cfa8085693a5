"""Batches of training samples and their labels, as the tensors that the losses take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from engines.dest.card import Card
from engines.dest.labels import is_partial, meaning
from engines.dest.training.clips import DataSet, simulated
from engines.dest.training.postures import MotionSynthesizer
from engines.dest.training.sampler import Sampler
from engines.errors import InputError
from engines.spans import frame_spans

CAMERA_ERROR_SHARE = 0.6  # of the simulated samples
SIMULATED_WORKERS, SIMULATED_S = 100, 60
MAX_SOMEWHERE_S = 60.0  # the length of a `somewhere:` label


@dataclass(frozen=True)
class Recipe:
    """The settings of a training, which ends at `steps` or after `minutes`."""

    steps: float
    minutes: float = np.inf
    batch: int = 5
    length: int = 128  # model steps in a sample
    learning_rate: float = 4e-3
    weight_decay: float = 0.05
    dropout: float = 0.0  # no sample repeats, which guards against overfitting at less cost
    simulated: float = 0.0  # the share of samples that the simulated worker performs
    seed: int = 0


class TrainingBatch(NamedTuple):
    """A batch. The first three are (samples, steps, …), and a 1 marks a class that is allowed."""

    features: Tensor
    targets: Tensor  # 0 throughout where there is no label
    somewhere: Tensor  # the classes that some stretch of the frame's span must have
    spans: Tensor  # (spans, 3): the sample, start and end of each such span


class Batches(Dataset):
    """Each step's batch, which depends on the seed and the step's number alone.

    With a `teacher`, the simulated worker has no labels, and is learned by distillation alone.
    """

    def __init__(
        self, card: Card, sets: Sequence[DataSet], recipe: Recipe, teacher: Card | None = None
    ) -> None:
        self._card, self._recipe, self._real_sets = card, recipe, len(sets)
        self._given_labels = {name for s in sets for clip in s.clips for name in clip.labels}
        self._encoded: dict[str, NDArray] = {}
        self._only_given, postures = teacher is not None, None
        if recipe.simulated:
            share = sum(s.share for s in sets) * recipe.simulated / (1 - recipe.simulated)
            work = simulated(card, SIMULATED_WORKERS, SIMULATED_S)
            if teacher:
                work = [replace(clip, labels=np.full(len(clip), "", object)) for clip in work]
            sets = [*sets, DataSet(work, share, CAMERA_ERROR_SHARE)]
            actions = {*teacher.actions} - self._given_labels if teacher else card.actions
            postures = MotionSynthesizer(card, actions)
        self._sampler = Sampler(sets, card, postures)

        indivisible = {label for label in self._given_labels if "somewhere:" in label}
        longest = max(one.lengths(indivisible).max(initial=0) for one in self._sampler.corpora)
        if longest > MAX_SOMEWHERE_S * card.rate:
            raise InputError(
                f"a `somewhere:` label lasts {longest / card.rate:.0f} s, and the limit is "
                f"{MAX_SOMEWHERE_S:.0f} s: label a shorter stretch"
            )
        self._length = max(recipe.length, round(1.3 * longest) + card.decoding.look_ahead)

    def class_weights(self) -> Tensor:
        """Returns class weights that favour brief actions, as scores count segments, not frames."""
        classes, corpora = self._card.classes, self._sampler.corpora[: self._real_sets]
        usual = []
        for action in classes.values():
            labels = {action, *(name for name in classes if classes[name] == action)}
            lengths = np.concatenate([corpus.lengths(labels) for corpus in corpora])
            usual.append(np.median(lengths) if len(lengths) else np.nan)
        weights = np.array(usual) ** -0.5
        known = np.isfinite(weights)
        normalised = weights * known.sum() / (np.nansum(weights) or 1)
        return torch.tensor(np.where(known, normalised, 1)).float()

    def __getitem__(self, step: int) -> TrainingBatch:
        random = np.random.default_rng([self._recipe.seed, step])
        samples = [self._sampler.draw(self._length, random) for _ in range(self._recipe.batch)]
        # The answer at a step names the action `look_ahead` steps before it, or at the first step.
        delayed = (np.arange(self._length) - self._card.decoding.look_ahead).clip(0)
        labels = [names[delayed].tolist() for _, names in samples]
        encoded = torch.tensor(np.array([list(map(self._encode, names)) for names in labels]))
        spans = [
            (sample, span.start, span.end)
            for sample, names in enumerate(labels)
            for span in frame_spans(names)
            if span.end < self._length and self._encode(span.action)[1].any()
        ]
        features = torch.tensor(np.stack([features for features, _ in samples]))
        targets, somewhere = encoded.unbind(2)
        return TrainingBatch(features, targets, somewhere, torch.tensor(spans).long())

    def _encode(self, label: str) -> NDArray[np.float32]:
        """Returns (2, classes): a frame's `targets` and `somewhere`."""
        if label not in self._encoded:
            classes = self._card.classes
            encoded = np.zeros((2, len(classes)), np.float32)
            if label in self._given_labels or not self._only_given:
                if is_partial(label) and label not in classes:
                    parts = meaning(label, self._card.outcomes)
                    encoded[:] = [[action in part for action in classes.values()] for part in parts]
                else:
                    encoded[0] = [label in pair for pair in classes.items()]
            self._encoded[label] = encoded * (not encoded[0].all() or encoded[1].any())
        return self._encoded[label]
