"""Writes a trained network as a model folder, and reads one back to train it further."""

import logging
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnxruntime import quantization
from safetensors import SafetensorError
from safetensors.torch import load_file
from safetensors.torch import save as serialise
from torch import Tensor, nn

from engines.ddskel.card import GRAPH, INT8_GRAPH, DDSkelCard
from engines.ddskel.edge_network import EdgeDDSkel
from engines.ddskel.paper_network import PaperDDSkel
from engines.ddskel.window import CHANNELS
from engines.disk.atomic import replacing_files
from engines.errors import InputError
from engines.model_folder import WEIGHTS

OPSET = 17  # has LayerNormalization as one operator, and TensorRT 10.3 reads it

Network = TypeVar("Network", bound=nn.Module)
# The last layers stay in floating point, so that no output comes in 256 steps.
_FLOAT_LAYERS = ("/axis_head/", "/joint_head.1/", "/person_head/")


class _Deployed(nn.Module):
    """A network as it is run: with chances in place of logits, and each output named."""

    def __init__(self, network: EdgeDDSkel | PaperDDSkel) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
        if isinstance(self.network, PaperDDSkel):
            return (self.network(**inputs).sigmoid(),)
        maps, person, centres, front, heat, votes = self.network(**inputs)
        axis, mask = maps.sigmoid().unbind(1)
        heat = heat.flatten(3).softmax(-1)
        return axis, mask, person.sigmoid(), centres.sigmoid(), front, heat, votes


def export(network: EdgeDDSkel | PaperDDSkel, side: int, folder: Path) -> None:
    """Writes the network's ONNX graph, in FP32, for one image of `side` by `side`."""
    if isinstance(network, PaperDDSkel):
        channels = {name: 3 if name == "colour" else 1 for name in network.inputs}
        outputs = ["axis"]
    else:
        channels = {"planes": CHANNELS}
        outputs = ["axis", "mask", "person", "centres", "front", "heat", "votes"]
    inputs = {name: torch.zeros(1, count, side, side) for name, count in channels.items()}
    with warnings.catch_warnings():
        # The tracer warns that shapes become constants, which is what is wanted. Its successor
        # takes several times as long, and writes the trainer's file paths into the graph.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Deployed(network).eval(),
            (inputs, {}),
            str(folder / GRAPH),
            input_names=list(inputs),
            output_names=outputs,
            opset_version=OPSET,
            dynamo=False,
        )


def save(
    network: EdgeDDSkel | PaperDDSkel,
    card: DDSkelCard,
    folder: Path,
    finished: bool,
    windows: Sequence[NDArray[np.float32]] = (),
) -> None:
    """Writes the weights, the card and a `finished` network's graph, all in one atomic step.

    With some typical `windows`, the graph is written in INT8 too.
    """
    card = card.model_copy(update={"int8": finished and len(windows) > 0})
    tensors = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    if card.size == "edge":
        tensors = {name: v.half() if v.ndim == 4 else v for name, v in tensors.items()}
    with replacing_files(folder, stale=[GRAPH, INT8_GRAPH]) as drafts:
        (drafts / WEIGHTS).write_bytes(serialise(tensors))
        card.write(drafts)
        if finished:
            export(restored(network.cpu(), drafts), card.side, drafts)
        if card.int8:
            quantise(drafts / GRAPH, drafts / INT8_GRAPH, windows)


def restored(network: Network, folder: Path | None) -> Network:
    """Returns the network, with the folder's weights loaded if there is a folder."""
    try:
        if folder:
            network.load_state_dict(load_file(folder / WEIGHTS))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise InputError(
            f"{folder}: {WEIGHTS} does not hold the network that the card describes "
            f"({str(error)[:200]}): copy the model's whole folder again"
        ) from error
    return network


class _Windows(quantization.CalibrationDataReader):
    def __init__(self, windows: Iterable[NDArray[np.float32]]) -> None:
        self._inputs = ({"planes": planes[None]} for planes in windows)

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self._inputs, None)


def quantise(graph: Path, out: Path, windows: Iterable[NDArray[np.float32]]) -> None:
    """Writes the INT8 graph, with ranges calibrated on (CHANNELS, SIDE, SIDE) `windows`."""
    nodes = onnx.load(graph).graph.node
    logging.disable(logging.WARNING)  # it advises steps that the exporter has taken already
    try:
        quantization.quantize_static(
            graph,
            out,
            _Windows(windows),
            op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
            nodes_to_exclude=[
                n.name for n in nodes if any(part in n.name for part in _FLOAT_LAYERS)
            ],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # 7-bit weights, since x86 without VNNI overflows on 8
        )
    finally:
        logging.disable(logging.NOTSET)
