"""Writes a trained change network as a model folder."""

import warnings
from pathlib import Path

import torch
from safetensors.torch import save as serialise
from torch import Tensor, nn

from engines.ddskel.training.export import OPSET, restored
from engines.disk.atomic import replacing_files
from engines.items.classifier import GRAPH, SIDE, ClassifierCard
from engines.items.training.network import ChangeNetwork
from engines.model_folder import CARD, WEIGHTS


class _WithChances(nn.Module):
    """The network as it is run, with chances in place of logits."""

    def __init__(self, network: ChangeNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        logits, maps = self.network(before, after)
        return logits.softmax(1), maps.sigmoid()


def save(network: ChangeNetwork, card: ClassifierCard, folder: Path) -> None:
    """Writes the card, the weights in FP16, and an FP32 graph of those weights for one pair."""
    tensors = {name: value.contiguous() for name, value in network.state_dict().items()}
    tensors = {name: v.half() if v.ndim > 1 else v for name, v in tensors.items()}
    with replacing_files(folder) as drafts, warnings.catch_warnings():
        (drafts / CARD).write_text(card.model_dump_json(indent=2) + "\n", "utf-8")
        (drafts / WEIGHTS).write_bytes(serialise(tensors))
        warnings.simplefilter("ignore")  # the tracer warns that shapes become constants, as wanted
        torch.onnx.export(
            _WithChances(restored(ChangeNetwork(), drafts)).eval(),
            (torch.zeros(1, 3, SIDE, SIDE), torch.zeros(1, 3, SIDE, SIDE)),
            str(drafts / GRAPH),
            input_names=["before", "after"],
            output_names=["chances", "maps"],
            opset_version=OPSET,
            dynamo=False,
        )
