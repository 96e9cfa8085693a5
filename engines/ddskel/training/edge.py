"""Trains the `edge` size on a stream of examples."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from calibration.poses import STANDARD
from engines.ddskel.edge_network import EdgeDDSkel, EdgeOutputs
from engines.ddskel.training.examples import Example
from engines.ddskel.window import CELL, SIDE
from engines.muon import Muon

BATCH = 32
RATE = 0.005
_WARM_UP_STEPS = 60
_DECAY_SHARE = 0.6  # the last share of the steps, over which the rate falls to nothing
_WEIGHT_DECAY = 0.03
_JOINT_WEIGHTS = torch.tensor(
    [2.0 if "wrist" in name else 1.3 if "elbow" in name else 0.85 for name in STANDARD]
)


def losses(
    outputs: EdgeOutputs, maps: Tensor, centres: Tensor, joints: Tensor, front: Tensor
) -> dict[str, Tensor]:
    """Returns each weighted term of the loss. The targets are batches of an Example's fields."""
    weights = joints.isfinite().all(dim=-1) * _JOINT_WEIGHTS
    occupied = weights.any(dim=1).float()
    joints = joints.nan_to_num()
    # From the side, either of the two outputs may be taken, so both learn it.
    taken = torch.arange(len(front)), front.bernoulli().long()
    place = (joints[..., :2] + 0.5) / CELL - 0.5
    cells = torch.arange(SIDE // CELL)
    across, down = torch.broadcast_tensors(
        place[..., 0, None, None] - cells, place[..., 1, None, None] - cells[:, None]
    )
    distance = (across**2 + down**2).flatten(2)
    share = weights[..., None] / weights.sum().clamp(min=1)
    heat = -torch.softmax(-distance / 0.5, -1) * outputs.heat[taken].flatten(2).log_softmax(-1)

    # Only the cells around a joint are trained to vote for it.
    near, nearest = distance.topk(9, largest=False)
    offsets = torch.stack([axis.flatten(2).gather(2, nearest) for axis in (across, down)], 2)
    votes = outputs.votes[taken].flatten(3).gather(3, nearest[:, :, None].expand(-1, -1, 3, -1))
    voters = torch.softmax(-near / 1.2, -1) * share
    bce = functional.binary_cross_entropy_with_logits
    return {
        "heat": (heat * share).sum(),
        "place": 1.5 * ((votes[:, :, :2] - offsets).abs().sum(2) * voters).sum(),
        "depth": 10 * ((votes[:, :, 2] - joints[..., 2:]).abs() * voters).sum(),
        "person": 3.5 * bce(outputs.person, occupied),
        # Every recorded person faces the camera, so fronts are twice as common as backs.
        "front": 5 * bce(outputs.front, front, occupied, pos_weight=torch.tensor(0.45)),
        "centre": 30 * bce(outputs.centres, centres),
        "axis": 14 * bce(outputs.maps[:, 0], maps[:, 0], pos_weight=torch.tensor(3.0)),
        "mask": 6 * bce(outputs.maps[:, 1], maps[:, 1]),
    }


def train(
    network: EdgeDDSkel, stream: Iterator[Example], steps: int, rate: float = RATE
) -> Iterator[dict[str, float]]:
    """Yields the losses after each step."""
    use_bf16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))  # slower where it is emulated
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    kernels = [p for p in network.parameters() if p.shape[2:] == (3, 3)]
    others = [p for p in network.parameters() if p.shape[2:] != (3, 3)]
    optimisers = (
        Muon(kernels, _WEIGHT_DECAY),
        torch.optim.AdamW(others, betas=(0.9, 0.99), fused=True),
    )
    for step in range(steps):
        warm_up = (step + 1) / min(_WARM_UP_STEPS, steps / 5)
        schedule = min(warm_up, 1, (1 - step / steps) / _DECAY_SHARE)
        batch = zip(*islice(stream, BATCH), strict=True)
        planes, *targets = (torch.from_numpy(np.stack(column)) for column in batch)
        with torch.autocast("cpu", enabled=use_bf16):
            outputs = network(planes.contiguous(memory_format=torch.channels_last))
        terms = losses(EdgeOutputs(*(part.float() for part in outputs)), *targets)
        network.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        for optimiser, share in zip(optimisers, (1, 0.3), strict=True):
            for group in optimiser.param_groups:
                group["lr"] = rate * schedule * share
            with torch.autocast("cpu", enabled=use_bf16):
                optimiser.step()
        yield {name: term.item() for name, term in terms.items()}
