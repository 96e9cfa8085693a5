"""The training loop of the action networks, with its optimisers, losses and checkpoints."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from threading import RLock

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import DataLoader

from engines.dest.card import UNKNOWN, Card
from engines.dest.model import Model
from engines.dest.network import Network, Stages, build_network, load_network
from engines.dest.training import losses
from engines.dest.training.batches import Batches, Recipe, TrainingBatch
from engines.dest.training.clips import DataSet
from engines.model_folder import WEIGHTS
from engines.muon import Muon

WARM_UP_SHARE, DECAY_SHARE = 0.03, 0.7  # of a training, in which the learning rate rises and falls
MIN_SOMEWHERE_S = 0.6  # the least that the action of a `somewhere:` label is taken to last
DISTILLATION_WEIGHT = 3.0  # relative to the labels
UNKNOWN_WEIGHT = 0.3  # the share of that weight that remains where the teacher says `unknown`
HEAD_LR_SCALE, BACKBONE_LR_SCALE = 0.4, 0.05  # with a teacher
PER_CLASS = ("class_head.", "asb.head.", "asb.embed.weight")  # weights with a part for each class

ScaledOptimiser = tuple[torch.optim.Optimizer, float]  # with its factor on the learning rate
_TORCH_LOCK = RLock()


@contextmanager
def isolated_torch() -> Iterator[None]:
    """Lets one thread train at a time, and restores the PyTorch settings that a Trainer changes."""
    with _TORCH_LOCK, torch.random.fork_rng(range(torch.cuda.device_count())):
        threads, flushes_denormals = torch.get_num_threads(), sys.float_info.min / 2 == 0
        try:
            yield
        finally:
            torch.set_num_threads(threads)
            torch.set_flush_denormal(flushes_denormals)


def _adam(parameters: list[torch.nn.Parameter], weight_decay: float) -> torch.optim.Optimizer:
    return torch.optim.AdamW(parameters, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)


class Trainer:
    """A network and its optimisers, stepped through a Recipe.

    With a `teacher`, whose classes must come first in `card`, unlabelled frames are distilled.
    """

    def __init__(
        self, card: Card, sets: Sequence[DataSet], recipe: Recipe, teacher: Model | None = None
    ) -> None:
        torch.manual_seed(recipe.seed)
        self._card, self._recipe = card, recipe
        self._batches = Batches(card, sets, recipe, teacher.card if teacher else None)
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network = build_network(card, recipe.dropout).to(self.device)
        self._teacher = load_network(teacher).to(self.device) if teacher else None
        self._weights = self._batches.class_weights().to(self.device)
        self._merge = torch.tensor(card.merge, device=self.device)
        self.done, self._seconds = 0, 0.0

        self._parameters = list(self.network.parameters())
        self._optimisers = self._tuning_optimisers() if teacher else self._default_optimisers()

    def _default_optimisers(self) -> list[ScaledOptimiser]:
        wide = {p for p in self._parameters if p.dim() == 2 and min(p.shape) >= 32}
        decay = self._recipe.weight_decay
        adam = _adam([p for p in self._parameters if p not in wide], decay)
        muon = [(Muon((p for p in self._parameters if p in wide), decay), 1.5)] if wide else []
        return [(adam, 1.0), *muon]

    def _tuning_optimisers(self) -> list[ScaledOptimiser]:
        """Returns plain Adam. Muon and weight decay would move unused weights, and so forget."""
        named = list(self.network.named_parameters())
        heads = [p for name, p in named if name.startswith(PER_CLASS)]
        others = [p for name, p in named if not name.startswith(PER_CLASS)]
        return [(_adam(heads, 0.0), HEAD_LR_SCALE), (_adam(others, 0.0), BACKBONE_LR_SCALE)]

    @property
    def progress(self) -> float:
        return max(self.done / self._recipe.steps, self._seconds / 60 / self._recipe.minutes)

    def start_from(self, model: Model) -> None:
        """Copies a model's weights. Per-class weights are copied for the classes that it knows."""
        theirs, ours = list(model.card.classes), list(self._card.classes)
        weights = self.network.state_dict()
        for name, given in load_file(model.folder / WEIGHTS).items():
            if name.startswith(PER_CLASS):
                axis = int("embed" in name)
                for index, known in enumerate(ours):
                    finer = [n for n, old in enumerate(theirs) if model.card.classes[old] == known]
                    sources = [theirs.index(known)] if known in theirs else finer
                    if sources:
                        mean = given.index_select(axis, torch.tensor(sources)).mean(axis)
                        weights[name].select(axis, index).copy_(mean)
            else:
                weights[name].copy_(given)

    def run(self, workers: int = 0) -> Iterator[float]:
        """Yields the loss of each step that is still to do. `workers` forks make the batches."""
        torch.set_num_threads(1)  # the tensors are too small to share between threads
        torch.set_flush_denormal(True)
        batches = DataLoader(self._batches, None, sampler=count(self.done), num_workers=workers)
        self.network.train()
        began = time.monotonic() - self._seconds
        for batch in batches:
            if self.progress >= 1:
                return
            loss = self._loss(batch)
            for parameter in self._parameters:
                parameter.grad = None
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self._parameters, 1.0, foreach=True)
            warm_up, decay = self.progress / WARM_UP_SHARE + 0.01, (1 - self.progress) / DECAY_SHARE
            for optimiser, scale in self._optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = self._recipe.learning_rate * scale * min(warm_up, 1, decay)
                optimiser.step()
            self.done, self._seconds = self.done + 1, time.monotonic() - began
            yield loss.item()

    def save(self, path: Path) -> None:
        """Writes a checkpoint, from which `restore` resumes exactly."""
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for number, (optimiser, _) in enumerate(self._optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
        tensors["progress"] = torch.tensor([self.done, self._seconds], dtype=torch.float64)
        save_file(tensors, draft := path.with_suffix(".part"))
        draft.replace(path)

    def restore(self, path: Path) -> None:
        tensors = load_file(path)
        done, self._seconds = tensors.pop("progress").tolist()
        self.done = int(done)
        weights, states = {}, [optimiser.state_dict() for optimiser, _ in self._optimisers]
        for key, value in tensors.items():
            owner, *index, name = key.split("/")
            if index:
                states[int(owner)]["state"].setdefault(int(index[0]), {})[name] = value
            else:
                weights[name] = value
        self.network.load_state_dict(weights)
        for (optimiser, _), state in zip(self._optimisers, states, strict=True):
            optimiser.load_state_dict(state)

    def _loss(self, batch: TrainingBatch) -> Tensor:
        features, targets, somewhere, spans = (part.to(self.device) for part in batch)
        action = (targets @ self._merge).clamp(max=1)
        labelled, exact = action.amax(-1), (action.sum(-1) == 1).float()
        change = (1 - (action[:, 1:] * action[:, :-1]).amax(-1)) * exact[:, 1:] * exact[:, :-1]
        boundaries = losses.boundary_targets(change)
        # Beside a frame whose action is not known, neither is it known whether one ends there.
        certain = -F.max_pool1d(-exact, 5, stride=1, padding=2)

        classes, boundary_logits = stages = self.network(features)
        related, stretch = action @ self._merge.T, max(round(MIN_SOMEWHERE_S * self._card.rate), 1)
        loss = losses.segmentation_loss(classes, targets, related, self._weights, features)
        loss = loss + losses.somewhere_loss(classes, somewhere, spans, stretch, labelled.sum())
        loss = loss + losses.boundary_loss(boundary_logits, boundaries * certain, certain)
        if self._teacher:
            loss = loss + self._distil(self._teacher, features, stages, 1 - labelled)
        return loss

    def _distil(self, teacher: Network, features: Tensor, ours: Stages, mask: Tensor) -> Tensor:
        """Returns the loss for differing from the teacher, on the frames where `mask` is 1."""
        with torch.no_grad():
            classes, boundary_logits = teacher(features)
        probs = classes[-1].softmax(-1)
        unknown = probs @ self._merge[: probs.shape[-1], self._card.outcomes.index(UNKNOWN)]
        weight = DISTILLATION_WEIGHT * mask * (1 - (1 - UNKNOWN_WEIGHT) * unknown)
        class_loss = losses.distillation_loss(ours[0], classes, weight)
        return class_loss + 0.3 * losses.distillation_loss(ours[1], boundary_logits, weight)
