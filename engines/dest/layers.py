"""The parts of DeST (Li et al., arXiv 2312.05830), causal or as published.

Tensors are (batch, time, …, channels). Each part that looks back has a whole-sequence `forward`
and a `step` that is handed its past, and in the causal network the two give the same answer.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from engines.dest.card import FEATURES
from engines.dest.shape import BLOCK, HEAD, HOPS, Shape


def adjacency(parents: Sequence[int]) -> Tensor:
    """Returns (HOPS, joints, joints): graph k links joints k bones apart, normalised."""
    itself = np.eye(len(parents), dtype=bool)
    bones = itself[list(parents)] | itself[list(parents)].T | itself
    within = [np.linalg.matrix_power(bones, hops) for hops in range(HOPS)]
    exact = np.array([itself] + [within[k] & ~within[k - 1] | itself for k in range(1, HOPS)])
    scale = exact.sum(axis=2) ** -0.5
    return torch.tensor(scale[:, :, None] * exact * scale[:, None, :], dtype=torch.float32)


def in_blocks(x: Tensor) -> Tensor:
    """Reshapes (batch, time, channels) to (batch, blocks, BLOCK, channels), padding with zeros."""
    return F.pad(x, (0, 0, 0, -x.shape[1] % BLOCK)).unflatten(1, (-1, BLOCK))


def sum_of_previous(sums: Tensor, blocks: int) -> Tensor:
    """For each block of (batch, blocks, rows, columns), sums the `blocks` blocks before it."""
    padded = F.pad(sums, (0, 0, 0, 0, blocks, 0))
    return torch.stack([padded[:, first : first - blocks] for first in range(blocks)]).sum(0)


class Pooling(nn.Module):
    """The transform with no weights: the average or the maximum of each group of channels."""

    def __init__(self, reduce: Callable[..., Tensor], groups: int) -> None:
        super().__init__()
        self.reduce, self.groups = reduce, groups

    def forward(self, x: Tensor) -> Tensor:
        return torch.stack([self.reduce(part, -1) for part in x.tensor_split(self.groups, -1)], -1)


class MultiScaleSpatial(nn.Module):
    """Equation 2, then the transform of its channels into one sub-feature for each JTM layer.

    With joint-shared weights (equation 13) the transform takes away the joints instead.
    """

    def __init__(self, parents: Sequence[int], shape: Shape) -> None:
        super().__init__()
        self.fixed: Tensor
        self.register_buffer("fixed", adjacency(parents))
        self.learned = nn.Parameter(0.02 * torch.randn_like(self.fixed))
        self.mlp = nn.Linear(HOPS * (shape.features or FEATURES), shape.channels)

        self.layers, self.shared = shape.layers, shape.joint_weights == "shared"
        sizes = len(parents), shape.channels
        self.width, taken = sizes[::-1] if self.shared else sizes
        maps = shape.layers if shape.sub_features else 1
        self.transform: nn.Module
        if shape.transform == "convolution":
            self.transform = nn.Linear(taken, maps)
        else:
            reduce = torch.mean if shape.transform == "average" else torch.amax
            self.transform = Pooling(reduce, 1 if self.shared else maps)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, time, joints, features) to (batch, time, width, layers)."""
        # Gathering over the graphs and the MLP are both linear; as one product they train faster.
        graphs, joints = self.fixed + self.learned, self.fixed.shape[1]
        mlp = self.mlp.weight.unflatten(1, (HOPS, -1))
        weight = torch.einsum("kvu,ckf->vcuf", graphs, mlp).flatten(2).flatten(0, 1)
        hidden = F.linear(x.flatten(-2), weight, self.mlp.bias.repeat(joints)).relu()
        hidden = hidden.unflatten(-1, (joints, -1))
        maps = self.transform(hidden.transpose(-1, -2) if self.shared else hidden)
        return maps.expand(-1, -1, -1, self.layers)

    def step(self, x: Tensor) -> Tensor:
        graphs = (self.fixed + self.learned).transpose(0, 1).flatten(0, 1)
        gathered = (graphs @ x).reshape(-1, 1, self.fixed.shape[1], self.mlp.in_features)
        return self.transform(self.mlp(gathered).relu())


class LinearAttention(nn.Module):
    """Equation 6, with a sigmoid for φ and the weights of each answer summing to 1.

    The causal form sums over the last `blocks` finished blocks and the one under way. Each block is
    summed afresh and none is ever subtracted, so rounding errors leave with their block.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.causal, self.blocks, self.channels = shape.causal, shape.blocks, shape.channels
        self.qkv = nn.Linear(shape.channels, 3 * shape.channels)
        self.out = nn.Linear(shape.channels, shape.channels)

    def forward(self, x: Tensor) -> Tensor:
        batch, steps, _ = x.shape
        q, k, v = (part.transpose(1, 2).flatten(0, 1) for part in self._heads(x))
        if self.causal:
            q, k, v = in_blocks(q), in_blocks(k), in_blocks(v)
            keys = k.transpose(-1, -2)
            sums = (q @ keys).tril() @ v + q @ sum_of_previous(keys @ v, self.blocks)
            sums = sums.flatten(1, 2)[:, :steps]
        else:
            sums = q @ (k.transpose(-1, -2) @ v)
        return self._merged(sums.unflatten(0, (batch, -1)).transpose(1, 2))

    def step(self, x: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """Gives the answer and this step's k·vᵀ. `context` is its sum over the steps before.

        Both are (people, channels, HEAD + 1).
        """
        q, k, v = self._heads(x)
        pairs = k[..., None] * v[..., None, :]
        past = context.reshape(-1, 1, self.channels // HEAD, HEAD, HEAD + 1)
        sums = (q[..., None] * (past + pairs)).sum(-2)
        return self._merged(sums), pairs.reshape(-1, self.channels, HEAD + 1)

    def _heads(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Returns q, k, v as (batch, time, heads, HEAD). A last 1 in v sums the weights."""
        x = F.layer_norm(x, [self.channels]) if self.causal else self._instance_norm(x)
        heads = self.channels // HEAD
        q, k, v = self.qkv(x).reshape(-1, x.shape[1], 3 * heads, HEAD).split(heads, 2)
        return q.sigmoid(), k.sigmoid(), torch.cat([v, torch.ones_like(v[..., :1])], -1)

    def _merged(self, sums: Tensor) -> Tensor:
        values, weight = sums.split([HEAD, 1], -1)
        return self.out((values / (weight + 1e-6)).flatten(2))

    @staticmethod
    def _instance_norm(x: Tensor) -> Tensor:
        return F.layer_norm(x.transpose(-1, -2), [x.shape[1]]).transpose(-1, -2)


class TemporalLayer(nn.Module):
    """Equation 5: a dilated residual layer. When causal, its three taps end at the present.

    The transformer's layer also attends, between its two convolutions.
    """

    def __init__(self, shape: Shape, dilation: int, attends: bool, dropout: float) -> None:
        super().__init__()
        self.dilation, self.ahead = dilation, 0 if shape.causal else dilation
        self.dilated = nn.Linear(3 * shape.channels, shape.channels)
        self.attention = LinearAttention(shape) if attends else None
        self.out = nn.Linear(shape.channels, shape.channels)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.dilated.weight.unflatten(1, (1, 3, -1)).permute(0, 3, 1, 2)
        padded = F.pad(x, (0, 0, 2 * self.dilation - self.ahead, self.ahead))
        image = padded[:, None].permute(0, 3, 1, 2)
        mixed = F.conv2d(image, kernel, self.dilated.bias, dilation=(1, self.dilation))
        return self._residual(x, mixed.permute(0, 2, 3, 1).squeeze(1), LinearAttention.__call__)

    def step(self, x: Tensor, far: Tensor, near: Tensor, attend: Callable[..., Tensor]) -> Tensor:
        return self._residual(x, self.dilated(torch.cat([far, near, x], -1)), attend)

    def _residual(self, x: Tensor, mixed: Tensor, attend: Callable[..., Tensor]) -> Tensor:
        hidden = mixed.relu()
        if self.attention:
            hidden = hidden + attend(self.attention, hidden)
        return x + self.dropout(self.out(hidden))


def temporal_layers(shape: Shape, count: int, attends: bool, dropout: float) -> nn.ModuleList:
    return nn.ModuleList(TemporalLayer(shape, 2**n, attends, dropout) for n in range(count))


class DSTI(nn.Module):
    """Equation 3. When causal, its sum over time is taken over the last `blocks` finished blocks.

    That sum holds nothing of the present, so the present's own sub-feature is added as well, as in
    the paper's summation variant.
    """

    def __init__(self, width: int, shape: Shape, dropout: float) -> None:
        super().__init__()
        self.shape = shape
        self.project = nn.Linear(width, shape.channels, bias=False)
        self.hidden = nn.Linear(shape.channels, shape.channels)
        self.out = nn.Linear(shape.channels, shape.channels)
        self.dropout = nn.Dropout(dropout)

    def forward(self, s: Tensor, h: Tensor) -> Tensor:
        steps = h.shape[1]
        if self.shape.interaction == "summation":
            return self._mlp(h + self.project(s))
        if not self.shape.causal:
            return self._mlp(self._attended(h, s.transpose(-1, -2) @ h, steps))
        s, h = in_blocks(s), in_blocks(h)
        memory = sum_of_previous(s.transpose(-1, -2) @ h, self.shape.blocks)
        return self.step(s, h, memory).flatten(1, 2)[:, :steps]

    def step(self, s: Tensor, h: Tensor, memory: Tensor) -> Tensor:
        """Takes one step. `memory` is (…, joints, channels): s·hᵀ summed over finished blocks."""
        return self._mlp(self._attended(h, memory, self.shape.blocks * BLOCK) + self.project(s))

    def _attended(self, h: Tensor, memory: Tensor, steps: int) -> Tensor:
        attention = (self.project.weight @ memory / steps).softmax(-1)
        return h @ attention.transpose(-1, -2) + h

    def _mlp(self, r: Tensor) -> Tensor:
        return r + self.dropout(self.out(F.gelu(self.hidden(r))))
