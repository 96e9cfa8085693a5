"""The paper's training recipe."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import default_collate

from engines.ddskel.datasets.image_folder import LabelledImage
from engines.ddskel.paper_network import PaperDDSkel

SIDE, EPOCHS, BATCH = 512, 65, 4
RATE, FUSION_RATE, WEIGHT_DECAY = 1e-5, 5e-4, 1e-4
_WARM_UP = 5 / EPOCHS  # as a share, so that a shorter run keeps the schedule's shape
_FIRST_RATE, _LAST_RATE = 1e-6, 1e-7


def rate_at(progress: float, peak: float) -> float:
    """Returns the learning rate, by warm-up and cosine decay, as `progress` runs from 0 to 1."""
    if progress < _WARM_UP:
        return _FIRST_RATE + (peak - _FIRST_RATE) * progress / _WARM_UP
    fallen = (progress - _WARM_UP) / (1 - _WARM_UP)
    return _LAST_RATE + (peak - _LAST_RATE) * (1 + math.cos(math.pi * fallen)) / 2


def balanced_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross entropy in which each class weighs as much as the other is common."""
    share = truth.mean((1, 2), keepdim=True).clamp(min=1e-3)
    weight = torch.where(truth > 0, 1 - share, share) / share
    return functional.binary_cross_entropy_with_logits(logits, truth, weight)


def augmented(picture: LabelledImage, side: int, rng: np.random.Generator) -> dict[str, Tensor]:
    """Returns the inputs and the `truth`, all flipped and turned alike."""
    images = {**picture.images(side), "truth": picture.target(side)}
    flips, turns = [axis for axis in (-1, -2) if rng.random() < 0.5], int(rng.integers(4))
    return {k: torch.from_numpy(v).flip(flips).rot90(turns, (-2, -1)) for k, v in images.items()}


def train(
    network: PaperDDSkel,
    pictures: Sequence[LabelledImage],
    side: int,
    epochs: int,
    pretrained: bool,
) -> Iterator[float]:
    """Yields the loss after each step. Backbones that start from nothing take the fusion's rate."""
    device, rng = "cuda" if torch.cuda.is_available() else "cpu", np.random.default_rng(0)
    network.to(device).train()
    fusion = [p for name, p in network.named_parameters() if name.startswith("fusion.")]
    rest = [p for name, p in network.named_parameters() if not name.startswith("fusion.")]
    groups = [
        {"params": rest, "peak": RATE if pretrained else FUSION_RATE},
        {"params": fusion, "peak": FUSION_RATE},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
    for epoch in range(epochs):
        order = rng.permutation(len(pictures))
        for first in range(0, len(order), BATCH):
            for group in optimiser.param_groups:
                group["lr"] = rate_at((epoch + first / len(order)) / epochs, group["peak"])
            examples = [augmented(pictures[i], side, rng) for i in order[first : first + BATCH]]
            batch = {
                name: stacked.to(device) for name, stacked in default_collate(examples).items()
            }
            truth = batch.pop("truth")
            loss = balanced_loss(network(**batch), truth)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            yield loss.item()
