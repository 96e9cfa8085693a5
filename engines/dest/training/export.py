"""Writes a PyTorch network as a model folder, with its step exported to ONNX."""

import warnings
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor, nn

from engines.dest.card import FEATURES, Card
from engines.dest.layers import DSTI, LinearAttention, TemporalLayer
from engines.dest.model import GRAPH, Model
from engines.dest.network import DeST, Network
from engines.dest.shape import HEAD
from engines.model_folder import CARD, WEIGHTS


class StepModule(nn.Module):
    """One step of causal DeST for a batch of people, with their past kept outside."""

    def __init__(self, network: DeST) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, features: Tensor, taps: Tensor, memory: Tensor, context: Tensor
    ) -> tuple[Tensor, ...]:
        """Gives `scores`, then the `columns`, `products` and `pairs` from which the past is made.

        taps: (people, temporal layers, 2, channels), each layer's input 2 and 1 dilations ago
        memory: (people, DSTI layers, joints, channels)
        context: (people, attending layers, channels, HEAD + 1). Only a transformer's graph has
        this and `pairs`.
        """
        columns: list[Tensor] = []
        products: list[Tensor] = []
        pairs: list[Tensor] = []

        def attend(attention: LinearAttention, x: Tensor) -> Tensor:
            answer, pair = attention.step(x, context[:, len(pairs)])
            pairs.append(pair)
            return answer

        def temporal(layer: TemporalLayer, x: Tensor) -> Tensor:
            past = taps[:, len(columns)]
            columns.append(x)
            return layer.step(x, past[:, :1], past[:, 1:], attend)

        def interaction(dsti: DSTI, s: Tensor, h: Tensor) -> Tensor:
            past = memory[:, len(products)]
            products.append(s.transpose(-1, -2) * h)
            return dsti.step(s, h, past)

        maps = self.network.spatial.step(features)
        classes, boundaries = self.network.stages(maps, temporal, interaction)
        scores = torch.cat([classes[-1], boundaries[-1]], -1)[:, 0]
        sums = [torch.stack(parts, 1) for parts in (products, pairs) if parts]
        return scores, torch.cat(columns, 1), *sums


def save_model(network: Network, card: Card, folder: Path) -> Model:
    """Writes the weights and the card, and the graph unless the network runs only in PyTorch."""
    folder.mkdir(parents=True, exist_ok=True)
    network = network.cpu().eval()
    (folder / WEIGHTS).write_bytes(save(network.state_dict()))
    if isinstance(network, DeST) and not card.shape.pytorch_only:
        _export(network, card, folder / GRAPH)
    else:
        (folder / GRAPH).unlink(missing_ok=True)
    (folder / CARD).write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return Model(folder, card)


def _export(network: DeST, card: Card, path: Path) -> None:
    shape, joints = card.shape, len(card.layout)
    example = (
        torch.zeros(2, joints, FEATURES),
        torch.zeros(2, len(shape.dilations), 2, shape.channels),
        torch.zeros(2, shape.layers - 1, joints, shape.channels),
        torch.zeros(2, shape.attending, shape.channels, HEAD + 1),
    )
    inputs, outputs = ["features", "taps", "memory"], ["scores", "columns", "products"]
    if shape.attending:
        inputs, outputs = [*inputs, "context"], [*outputs, "pairs"]
    # The tracing exporter, since the newer one writes the paths of its source into the graph.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            StepModule(network).eval(),
            example,
            str(path),
            input_names=inputs,
            output_names=outputs,
            dynamic_axes={name: {0: "people"} for name in [*inputs, *outputs]},
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )
