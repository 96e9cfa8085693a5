"""Fits a change network to composites, on a CPU."""

import logging
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from engines.items.training.composites import Composites
from engines.items.training.network import ChangeNetwork

log = logging.getLogger(__name__)

BATCH = 32  # pairs
HEAD_RATE, BACKBONE_RATE = 3e-3, 2e-4
WARM_UP_STEPS, REPORT_STEPS = 100, 1000
# The maps say where the evidence is, which one label a pair does not.
THING_WEIGHT, PERSON_WEIGHT = 10, 3
TAKEN, NEITHER = 0, 2


def fit(
    network: ChangeNetwork, pairs: Composites, steps: int, backbone_rate: float = BACKBONE_RATE
) -> Iterator[int]:
    """Trains in place, in bfloat16. Yields the steps done, now and then and at the end."""
    rng = np.random.default_rng(0)
    head = [p for name, p in network.named_parameters() if not name.startswith("backbone.")]
    optimiser = torch.optim.AdamW(head, HEAD_RATE, weight_decay=0.05, fused=True)
    optimiser.add_param_group({"params": network.backbone.parameters(), "lr": backbone_rate})
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser,
        lambda step: min((step + 1) / WARM_UP_STEPS, 1) * math.cos(math.pi / 2 * step / steps) ** 2,
    )
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    losses = []
    for step in range(1, steps + 1):
        crops, maps, labels = _batch(pairs, rng)
        with torch.autocast("cpu", torch.bfloat16):
            logits, map_logits = network.train()(*crops.unbind(1))
        label = cross_entropy(logits.float(), labels, label_smoothing=0.02)
        cells = binary_cross_entropy_with_logits(map_logits.float(), maps, reduction="none")
        thing, person = cells.mean((0, 1, 3, 4))
        optimiser.zero_grad()
        (label + THING_WEIGHT * thing + PERSON_WEIGHT * person).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0, foreach=True)
        optimiser.step()
        schedule.step()
        losses.append((label.item(), thing.item(), person.item()))
        if step % REPORT_STEPS == 0 or step == steps:
            log.info("step %d: label %.3f, thing %.4f, people %.3f", step, *np.mean(losses, 0))
            losses.clear()
            network.eval()
            yield step


def _batch(pairs: Composites, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Random pairs, each with its own tint, and all mirrored or turned in one random way."""
    chosen = rng.integers(len(pairs.taken), size=BATCH)
    crops = torch.from_numpy(pairs.crops[chosen]).permute(0, 1, 4, 2, 3)
    maps = torch.from_numpy(pairs.maps[chosen])
    if rng.random() < 0.5:
        crops, maps = crops.flip(4), maps.flip(4)
    if rng.random() < 0.3:
        turns = int(rng.integers(1, 4))
        crops, maps = crops.rot90(turns, (3, 4)), maps.rot90(turns, (3, 4))
    tints = torch.from_numpy(np.exp(rng.normal(0, 0.04, (BATCH, 1, 3, 1, 1)))).float()
    labels = torch.from_numpy(np.where(pairs.taken[chosen], TAKEN, NEITHER))
    return crops * (tints / 255), maps / 255, labels
