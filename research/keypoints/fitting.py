"""Fits the lifting network to examples that are drawn afresh as it goes, on a CPU."""

import logging
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from calibration.skeleton import BONES
from engines.keypoints.features import FEATURES, JOINTS
from engines.keypoints.network import ELEVATION, LOG_SIZE, OUTPUTS, STRETCHED
from engines.muon import Muon
from research.keypoints.examples import draw
from research.keypoints.motions import Motions

log = logging.getLogger(__name__)

BATCH = 1024  # pairs of frames
# So many samples are drawn so many times, and mixed. The network learns a smaller pool by heart.
SAMPLES, DRAWS = 2000, 8
RATE, WARM_UP_STEPS, REPORT_STEPS = 1.6e-2, 100, 1000
# The action model reads the bones' directions and their changes, so both count beside the places.
DIRECTION_WEIGHT, CHANGE_WEIGHT, CAMERA_WEIGHT, STRETCH_WEIGHT = 0.3, 1.0, 0.1, 0.02

_PARENTS, _CHILDREN = map(list, zip(*BONES, strict=True))


class LiftingNetwork(nn.ModuleList):
    """The network that `engines.keypoints.network.forward` runs."""

    def __init__(self, width: int, blocks: int) -> None:
        widths = FEATURES, *[width] * (2 * blocks + 1), OUTPUTS
        super().__init__(nn.Linear(*pair) for pair in pairwise(widths))

    def forward(self, features: Tensor) -> Tensor:
        first, *inner, last = self
        stream = first(features)
        for widen, narrow in zip(inner[::2], inner[1::2], strict=True):
            stream = stream + narrow(widen(stream).relu())
        return last(stream)


def fit(network: LiftingNetwork, motions: Motions, steps: int, random: Generator) -> Iterator[int]:
    """Trains in place, in bfloat16. Yields the steps done, now and then and at the end."""
    *hidden, last = network
    matrices = Muon([layer.weight for layer in hidden], weight_decay=0.03)
    others = torch.optim.Adam([last.weight, *(layer.bias for layer in network)], fused=True)
    losses = []
    for step, batch in zip(range(1, steps + 1), _batches(motions, random), strict=False):
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(batch[0])
        loss, error = _loss(outputs.float(), *batch[1:])
        network.zero_grad()
        loss.backward()
        rate = RATE * min(step / WARM_UP_STEPS, 1 - step / steps + 0.002)
        for optimiser, share in ((matrices, 1), (others, 0.1)):
            for group in optimiser.param_groups:
                group["lr"] = share * rate
            with torch.autocast("cpu", torch.bfloat16):
                optimiser.step()
        losses.append((loss.item(), 100 * error.item()))
        if step % REPORT_STEPS == 0 or step == steps:
            log.info("step %d: loss %.4f, %.2f cm from the truth", step, *np.mean(losses, 0))
            losses.clear()
            yield step


def _batches(motions: Motions, random: Generator) -> Iterator[list[Tensor]]:
    while True:
        drawn = zip(*(draw(motions, SAMPLES, random) for _ in range(DRAWS)), strict=True)
        examples = [torch.from_numpy(np.concatenate(column)) for column in drawn]
        for rows in torch.randperm(len(examples[0])).split(BATCH)[:-1]:
            yield [column[rows] for column in examples]


def _loss(
    outputs: Tensor, xyz: Tensor, elevation: Tensor, log_size: Tensor, stretched: Tensor
) -> tuple[Tensor, Tensor]:
    """The loss, and the mean error of a joint in metres. A stretched picture teaches no pose."""
    known = (xyz[..., 0].isfinite() & ~stretched[:, None, None]).float()
    found, xyz = outputs[..., :ELEVATION].unflatten(-1, (JOINTS, 3)), xyz.nan_to_num()
    bones = torch.eye(JOINTS)[_CHILDREN] - torch.eye(JOINTS)[_PARENTS]
    turn = normalize(bones @ found, dim=-1, eps=1e-3) - normalize(bones @ xyz, dim=-1)
    miss, whole = found - xyz, known[..., _CHILDREN] * known[..., _PARENTS]
    error = _mean_length(miss, known)
    camera = (outputs[..., ELEVATION] - elevation).abs() + (outputs[..., LOG_SIZE] - log_size).abs()
    odds = outputs[:, 0, STRETCHED]
    loss = (
        error
        + DIRECTION_WEIGHT * _mean_length(turn, whole)
        + CHANGE_WEIGHT * _mean_length(miss[:, 1] - miss[:, 0], known[:, 0] * known[:, 1])
        + CAMERA_WEIGHT * (camera * ~stretched[:, None]).mean()
        + STRETCH_WEIGHT * binary_cross_entropy_with_logits(odds, stretched.float())
    )
    return loss, error


def _mean_length(vectors: Tensor, weights: Tensor) -> Tensor:
    return ((vectors.square().sum(dim=-1) + 1e-6).sqrt() * weights).sum() / weights.sum()
