"""Rewrites a TFLite network as ONNX. It knows only the operators of the networks in use here.

TFLite keeps channels last. Here every tensor of four dimensions, inputs and outputs included, has
them first, and is turned back only where the order of its elements matters.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import tflite
from numpy.typing import NDArray
from onnx import helper, numpy_helper

CHANNELS_FIRST = [0, 3, 1, 2]
CHANNELS_LAST = [0, 2, 3, 1]
DTYPES = {tflite.TensorType.FLOAT32: "<f4", tflite.TensorType.FLOAT16: "<f2"}
INDEX_VECTORS = {
    tflite.SparseIndexVector.Int32Vector: tflite.Int32Vector,
    tflite.SparseIndexVector.Uint16Vector: tflite.Uint16Vector,
    tflite.SparseIndexVector.Uint8Vector: tflite.Uint8Vector,
}


def convert(flatbuffer: bytes, names: Mapping[str, str]) -> onnx.ModelProto:
    """Returns the ONNX model of the outputs in `names`, which renames them and the input."""
    return _Converter(tflite.Model.GetRootAs(flatbuffer), names).build()


def _unpack(table: Any, kind: type) -> Any:
    unpacked = kind()
    unpacked.Init(table.Bytes, table.Pos)
    return unpacked


class _Converter:
    def __init__(self, model: tflite.Model, names: Mapping[str, str]) -> None:
        self.model, self.graph, self.names = model, model.Subgraphs(0), names
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.values: dict[int, str] = {}  # by tensor index: its name in the ONNX graph
        self.stored: dict[int, int] = {}  # by tensor index: the packed tensor that it comes from

    def build(self) -> onnx.ModelProto:
        image = self.declare(self.graph.Inputs(0))
        self.values[self.graph.Inputs(0)] = image.name
        for index in range(self.graph.OperatorsLength()):
            self.translate(self.graph.Operators(index))
        outputs = []
        for index in self.graph.OutputsAsNumpy():
            if self.graph.Tensors(index).Name().decode() in self.names:
                outputs.append(self.declare(index))
                self.nodes.append(
                    helper.make_node("Identity", [self.values[index]], [outputs[-1].name])
                )
        graph = helper.make_graph(self.nodes, "tflite", [image], outputs, self.weights)
        whole = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return onnx.utils.Extractor(whole).extract_model([image.name], [o.name for o in outputs])

    def translate(self, op: tflite.Operator) -> None:
        kind = tflite.opcode2name(self.model.OperatorCodes(op.OpcodeIndex()).BuiltinCode())
        inputs, output = op.InputsAsNumpy().tolist(), op.Outputs(0)
        if kind in ("DEQUANTIZE", "DENSIFY"):
            self.stored[output] = self.stored.get(inputs[0], inputs[0])
            return
        x = self.values[inputs[0]]
        match kind:
            case "CONV_2D" | "DEPTHWISE_CONV_2D":
                dense = kind == "CONV_2D"
                table = tflite.Conv2DOptions if dense else tflite.DepthwiseConv2DOptions
                options = _unpack(op.BuiltinOptions(), table)
                kernel = self.read(inputs[1]).transpose(CHANNELS_FIRST if dense else [3, 0, 1, 2])
                weights = map(self.constant, (kernel, self.read(inputs[2])))
                window = self.window(op, options, kernel.shape[2:])
                groups = self.shape(inputs[0])[1] // kernel.shape[1]
                y = self.activate(self.emit("Conv", x, *weights, group=groups, **window), options)
            case "MAX_POOL_2D":
                options = _unpack(op.BuiltinOptions(), tflite.Pool2DOptions)
                window = self.window(op, options, (options.FilterHeight(), options.FilterWidth()))
                y = self.activate(self.emit("MaxPool", x, **window), options)
            case "ADD":
                options = _unpack(op.BuiltinOptions(), tflite.AddOptions)
                y = self.activate(self.emit("Add", x, self.values[inputs[1]]), options)
            case "PAD":
                pads = self.read(inputs[1])[CHANNELS_FIRST].T.ravel()
                y = self.emit("Pad", x, self.constant(pads))
            case "RESIZE_BILINEAR":
                options = _unpack(op.BuiltinOptions(), tflite.ResizeBilinearOptions)
                mode = "half_pixel" if options.HalfPixelCenters() else "asymmetric"
                sizes = self.constant(np.array(self.shape(output)))
                how = {"mode": "linear", "coordinate_transformation_mode": mode}
                y = self.emit("Resize", x, "", "", sizes, **how)
            case "DEPTH_TO_SPACE":
                options = _unpack(op.BuiltinOptions(), tflite.DepthToSpaceOptions)
                y = self.emit("DepthToSpace", x, blocksize=options.BlockSize(), mode="DCR")
            case "RESHAPE":
                x = self.emit("Transpose", x, perm=CHANNELS_LAST)
                y = self.emit("Reshape", x, self.constant(np.array(self.shape(output))))
            case "CONCATENATION":
                axis = _unpack(op.BuiltinOptions(), tflite.ConcatenationOptions).Axis()
                y = self.emit("Concat", *(self.values[index] for index in inputs), axis=axis)
            case "PRELU":
                # As a·x + (1 - a)·relu(x). ONNX Runtime's own PRelu makes it leave its blocked
                # layout at each layer, and the palm detector then takes over twice as long.
                slopes, positive = self.read(inputs[1]), self.emit("Relu", x)
                y = self.emit("Add", self.scale(x, slopes), self.scale(positive, 1 - slopes))
            case "MEAN":
                axes = [CHANNELS_LAST[axis] for axis in self.read(inputs[1])]
                y = self.emit("ReduceMean", x, axes=axes, keepdims=0)
            case "FULLY_CONNECTED":
                options = _unpack(op.BuiltinOptions(), tflite.FullyConnectedOptions)
                weights = map(self.constant, map(self.read, inputs[1:]))
                y = self.activate(self.emit("Gemm", x, *weights, transB=1), options)
            case "LOGISTIC":
                y = self.emit("Sigmoid", x)
            case _:
                raise NotImplementedError(f"the TFLite operator {kind}")
        self.values[output] = y

    def window(self, op: tflite.Operator, options: Any, kernel: tuple[int, ...]) -> dict[str, Any]:
        """Returns an operator's kernel, strides and padding. Odd padding has more at the end."""
        strides = np.array([options.StrideH(), options.StrideW()])
        before, after = (np.array(self.shape(index)[2:]) for index in (op.Inputs(0), op.Outputs(0)))
        total = ((after - 1) * strides + kernel - before).clip(min=0)
        pads = np.concatenate([total // 2, total - total // 2])
        return {"kernel_shape": kernel, "strides": strides.tolist(), "pads": pads.tolist()}

    def scale(self, x: str, factors: NDArray[np.float32]) -> str:
        """Multiplies each channel by its factor, as a depthwise convolution."""
        return self.emit("Conv", x, self.constant(factors.reshape(-1, 1, 1, 1)), group=factors.size)

    def activate(self, x: str, options: Any) -> str:
        match options.FusedActivationFunction():
            case tflite.ActivationFunctionType.NONE:
                return x
            case tflite.ActivationFunctionType.RELU:
                return self.emit("Relu", x)
            case tflite.ActivationFunctionType.RELU6:
                return self.emit("Clip", x, *(self.constant(np.array(b, "f4")) for b in (0, 6)))
        raise NotImplementedError(f"the TFLite activation {options.FusedActivationFunction()}")

    def read(self, index: int) -> NDArray[Any]:
        """Returns a constant tensor, as dense float32 or int64."""
        tensor = self.graph.Tensors(self.stored.get(index, index))
        values = self.model.Buffers(tensor.Buffer()).DataAsNumpy()
        shape = tensor.ShapeAsNumpy()
        if tensor.Type() == tflite.TensorType.INT32:
            return values.view("<i4").astype(np.int64).reshape(shape)
        values = values.view(DTYPES[tensor.Type()]).astype(np.float32)
        if tensor.Sparsity() is None:
            return values.reshape(shape)
        # Compressed sparse rows, in the last dimension alone.
        last = tensor.Sparsity().DimMetadata(len(shape) - 1)
        starts = _unpack(last.ArraySegments(), INDEX_VECTORS[last.ArraySegmentsType()])
        columns = _unpack(last.ArrayIndices(), INDEX_VECTORS[last.ArrayIndicesType()])
        dense = np.zeros((shape[:-1].prod(), shape[-1]), np.float32)
        rows = np.arange(len(dense)).repeat(np.diff(starts.ValuesAsNumpy()))
        dense[rows, columns.ValuesAsNumpy()] = values
        return dense.reshape(shape)

    def shape(self, index: int) -> list[int]:
        shape = self.graph.Tensors(index).ShapeAsNumpy()
        return (shape[CHANNELS_FIRST] if len(shape) == 4 else shape).tolist()

    def declare(self, index: int) -> onnx.ValueInfoProto:
        name = self.names[self.graph.Tensors(index).Name().decode()]
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, self.shape(index))

    def constant(self, array: NDArray[Any]) -> str:
        self.weights.append(numpy_helper.from_array(array, f"weight_{len(self.weights)}"))
        return self.weights[-1].name

    def emit(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name
