"""Trains the offline network on whole recordings and scores it, as the paper's tables do."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from engines.dest.card import Bone, Card, Decoding
from engines.dest.evaluation.full_sequence import vote_between_peaks
from engines.dest.evaluation.metrics import Scoreboard
from engines.dest.evaluation.published.benchmark import Benchmark, BenchmarkClip, Split
from engines.dest.network import build_network
from engines.dest.shape import Shape
from engines.dest.training.losses import boundary_loss, boundary_targets, segmentation_loss


class Experiment:
    """Trains and scores one network on one split."""

    def __init__(self, benchmark: Benchmark, split: Split, shape: Shape, seed: int) -> None:
        torch.manual_seed(seed)
        self._recipe, self._split = benchmark.recipe, split
        self._random = np.random.default_rng(seed)
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

        actions = np.concatenate([clip.actions for clip in split.train])
        self._classes, frames = np.unique(actions, return_counts=True)
        self._weights = self._tensor((np.median(frames) / frames) ** self._recipe.balanced)

        # The network has no norm of its own, and a step is far smaller than a position.
        mean = np.mean([clip.inputs.mean(axis=0) for clip in split.train], axis=0)
        variance = np.mean([np.square(c.inputs - mean).mean(axis=(0, 1)) for c in split.train], 0)
        self._mean, self._std = self._tensor(mean), self._tensor(np.sqrt(variance) + 1e-3)

        # The network takes only its graph and its classes from the card.
        bones = (Bone(joint=j, parent=p, rest=(0, 0, 0)) for j, p in benchmark.bones.items())
        card = Card(
            name="published",
            layout=tuple(bones),
            classes={name: name for name in self._classes.tolist()},
            rate=1,
            shape=shape.model_copy(update={"features": split.train[0].inputs.shape[-1]}),
            decoding=Decoding(look_ahead=0, lag=0),
        )
        self.network = build_network(card, dropout=0.5).to(self._device)

    def train(self, epochs: int) -> Iterator[float]:
        """Yields each epoch's mean loss."""
        clips, size = self._split.train, self._recipe.batch
        optimizer = torch.optim.Adam(self.network.parameters(), self._recipe.learning_rate)
        self.network.train()
        for _ in range(epochs):
            order, total = self._random.permutation(len(clips)), 0.0
            for batch in np.split(order, range(size, len(order), size)):
                optimizer.zero_grad()
                for index in batch:  # one by one, since padding would enter the sums over time
                    loss = self._loss(clips[index])
                    (loss / len(batch)).backward()
                    total += loss.item()
                optimizer.step()
            yield total / len(clips)

    @torch.no_grad()
    def score(self) -> dict[str, float]:
        self.network.eval()
        board = Scoreboard()
        for clip in self._split.test:
            scores = self.network.scores(self._normalised(clip))[0].cpu().numpy()
            guesses = self._classes[vote_between_peaks(scores[:, :-1], scores[:, -1])]
            board.add(clip.actions.tolist(), guesses.tolist())
        return board.scores()

    def _loss(self, clip: BenchmarkClip) -> Tensor:
        indices = self._classes.searchsorted(clip.actions)
        targets = self._tensor(indices[:, None] == np.arange(len(self._classes)))[None]
        boundaries = boundary_targets(self._tensor(np.diff(indices) != 0)[None])
        class_stages, boundary_stages = self.network(self._normalised(clip))
        inputs = self._tensor(clip.inputs)[None]
        loss = segmentation_loss(class_stages, targets, targets, self._weights, inputs)
        return loss + boundary_loss(boundary_stages, boundaries, torch.ones_like(boundaries))

    def _normalised(self, clip: BenchmarkClip) -> Tensor:
        return ((self._tensor(clip.inputs) - self._mean) / self._std)[None]

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self._device)
