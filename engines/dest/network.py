"""DeST (Li et al., arXiv 2312.05830), and MS-TCN to measure it against."""

from collections.abc import Callable
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from engines.dest.card import FEATURES, Card
from engines.dest.layers import DSTI, MultiScaleSpatial, TemporalLayer, temporal_layers
from engines.dest.model import Model
from engines.model_folder import WEIGHTS

Temporal = Callable[[Any, Tensor], Tensor]  # applies a TemporalLayer
Interaction = Callable[[Any, Tensor, Tensor], Tensor]  # applies a DSTI
Stages = tuple[list[Tensor], list[Tensor]]


class Network(nn.Module):
    """Maps (batch, time, joints, features) to each stage's class logits and boundary logits."""

    def scores(self, features: Tensor) -> Tensor:
        """Returns the last stage's (batch, time, classes + 1) logits. The last is the boundary."""
        classes, boundaries = self(features)
        return torch.cat([classes[-1], boundaries[-1]], -1)


def build_network(card: Card, dropout: float = 0.5) -> Network:
    return (DeST if card.shape.network == "dest" else MSTCN)(card, dropout)


class Stage(nn.Module):
    """Temporal layers between two 1×1 convolutions."""

    def __init__(self, inputs: int, channels: int, layers: nn.ModuleList, outputs: int) -> None:
        super().__init__()
        self.embed = nn.Linear(inputs, channels)
        self.layers = layers
        self.head = nn.Linear(channels, outputs)

    def forward(self, x: Tensor, temporal: Temporal = TemporalLayer.__call__) -> Tensor:
        h = self.embed(x)
        for layer in self.layers:
            h = temporal(layer, h)
        return self.head(h)


class DeST(Network):
    """The network of figure 3. The paper's dropout is 0.5 in temporal layers, and 0.3 in DSTI."""

    def __init__(self, card: Card, dropout: float = 0.5) -> None:
        super().__init__()
        shape, classes = card.shape, len(card.classes)
        channels, transformer = shape.channels, shape.temporal == "transformer"

        def refinement(width: int, attends: bool) -> Stage:
            layers = temporal_layers(shape, shape.refine_layers, attends, dropout)
            return Stage(width, channels, layers, width)

        self.spatial = MultiScaleSpatial(card.parents, shape)
        self.embed = nn.Linear(self.spatial.width, channels)
        self.jtm = temporal_layers(shape, shape.layers, transformer, dropout)
        self.dsti = nn.ModuleList(
            DSTI(self.spatial.width, shape, 0.6 * dropout) for _ in range(shape.layers - 1)
        )
        self.class_head = nn.Linear(channels, classes)
        self.boundary_head = nn.Linear(channels, 1)
        self.asb = refinement(classes, transformer)  # the action segmentation branch
        self.brb = nn.ModuleList(refinement(1, False) for _ in range(2))  # boundary regression

    def forward(self, features: Tensor) -> Stages:
        return self.stages(self.spatial(features), TemporalLayer.__call__, DSTI.__call__)

    def stages(self, maps: Tensor, temporal: Temporal, interaction: Interaction) -> Stages:
        """Runs all after the spatial model. The callables apply the layers that have a past."""
        h = temporal(self.jtm[0], self.embed(maps[..., 0]))
        for layer in range(1, len(self.jtm)):
            h = temporal(self.jtm[layer], interaction(self.dsti[layer - 1], maps[..., layer], h))

        classes, boundaries = [self.class_head(h)], [self.boundary_head(h)]
        classes.append(self.asb(classes[-1].softmax(-1), temporal))
        for stage in self.brb:
            boundaries.append(stage(boundaries[-1].sigmoid(), temporal))
        return classes, boundaries


class MSTCN(Network):
    """MS-TCN (Abu Farha and Gall, arXiv 1903.01945): four stages over the joints side by side.

    It has no boundary branch, so its boundary logits are 0, which tells a decoder nothing.
    """

    def __init__(self, card: Card, dropout: float = 0.5) -> None:
        super().__init__()
        shape, classes = card.shape, len(card.classes)
        first = len(card.layout) * (shape.features or FEATURES), shape.layers
        self.stages = nn.ModuleList(
            Stage(inputs, shape.channels, temporal_layers(shape, layers, False, dropout), classes)
            for inputs, layers in [first, *[(classes, shape.refine_layers)] * 3]
        )

    def forward(self, features: Tensor) -> Stages:
        x, classes = features.flatten(2), []
        for stage in self.stages:
            classes.append(stage(x))
            x = classes[-1].softmax(-1)
        return classes, [torch.zeros_like(x[..., :1])]


def load_network(model: Model) -> Network:
    network = build_network(model.card)
    network.load_state_dict(load_file(model.folder / WEIGHTS))
    return network.eval()
