"""Turns an FP32 ONNX graph into one that computes in FP16, and still takes and gives FP32.

ONNX Runtime has such a converter, but importing that aborts on a Jetson with cores offline.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FLOAT, HALF = TensorProto.FLOAT, TensorProto.FLOAT16
# What sums or squares many values overflows in FP16, as LayerNorm and ConvNeXtV2's GRN do.
REDUCTIONS = {
    "GlobalAveragePool",
    "CumSum",
    "ReduceL2",
    "ReduceMean",
    "ReduceSum",
    "ReduceSumSquare",
}
SET_THEIR_OWN_TYPE = {"Cast", "Constant", "ConstantOfShape", "Range"}
KEPT_IN_FP32 = {"LayerNormalization", "Pow", "Sqrt", "Div", *REDUCTIONS, *SET_THEIR_OWN_TYPE}


def in_half(path: Path) -> onnx.ModelProto:
    model = onnx.shape_inference.infer_shapes(onnx.load(path))
    graph = model.graph
    described = [*graph.input, *graph.value_info, *graph.output]
    floats = {value.name for value in described if value.type.tensor_type.elem_type == FLOAT}
    weights = {tensor.name: tensor for tensor in graph.initializer if tensor.data_type == FLOAT}
    # Each tensor's name in each precision in which it exists so far.
    names: dict[str, dict[int, str]] = {name: {FLOAT: name} for name in floats | set(weights)}
    nodes: list[onnx.NodeProto] = []

    def named(tensor: str, precision: int) -> str:
        forms = names[tensor]
        if precision not in forms:
            name = tensor if precision == FLOAT else f"{tensor}.half"
            if tensor in weights:
                graph.initializer.append(_halved(weights[tensor], name))
            else:
                nodes.append(helper.make_node("Cast", list(forms.values()), [name], to=precision))
            forms[precision] = name
        return forms[precision]

    sums = {name for node in graph.node if node.op_type in REDUCTIONS for name in node.output}
    for node in graph.node:
        adds_epsilon = node.op_type == "Add" and not sums.isdisjoint(node.input)
        precision = FLOAT if node.op_type in KEPT_IN_FP32 or adds_epsilon else HALF
        for index, tensor in enumerate(node.input):
            if tensor in names:
                is_scale = node.op_type == "Resize" and index > 0
                node.input[index] = named(tensor, FLOAT if is_scale else precision)
        for index, tensor in enumerate(node.output):
            if tensor in names and precision == HALF:
                node.output[index] = f"{tensor}.half"
                names[tensor] = {HALF: node.output[index]}
        nodes.append(node)
    for output in floats & {value.name for value in graph.output}:
        named(output, FLOAT)

    used = {tensor for node in nodes for tensor in node.input}
    kept = [tensor for tensor in graph.initializer if tensor.name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    return model


def _halved(weights: TensorProto, name: str) -> TensorProto:
    most = np.finfo(np.float16).max
    values = numpy_helper.to_array(weights).clip(-most, most)
    return numpy_helper.from_array(np.asarray(values, np.float16), name)
