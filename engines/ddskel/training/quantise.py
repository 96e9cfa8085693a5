"""Makes the INT8 graph on which CPUs run the `edge` size."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnxruntime import quantization

# The last layers stay in floating point, so that no output comes in 256 steps.
_FLOAT_LAYERS = ("/axis_head/", "/joint_head.1/", "/person_head/")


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
