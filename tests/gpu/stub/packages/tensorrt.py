"""Stands in for TensorRT, whose engines need a real GPU. An engine is an ONNX Runtime session.

Its work goes on the stub driver's streams, so it needs a current context and can be captured.
STUB_FAULT spoils every engine: it `fails`, `crashes`, `hangs`, or is `wrong` or `nan`.
"""

import ctypes
import os
import time
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import onnxruntime

__version__ = "0"

driver = ctypes.CDLL("libcuda.so.1")

Logger = Mock()
BuilderFlag = SimpleNamespace(TF32=1)
NetworkDefinitionCreationFlag = SimpleNamespace(STRONGLY_TYPED=1)
DynamicShapesKernelSpecializationStrategy = SimpleNamespace(EAGER=1)
TensorIOMode = SimpleNamespace(INPUT="input")


class Builder:
    def __init__(self, logger):
        self.create_builder_config = Mock

    def create_network(self, flags):
        return SimpleNamespace(num_inputs=0)

    def build_serialized_network(self, network, config):
        return network.graph


class OnnxParser:
    def __init__(self, network, logger):
        self.network = network

    def parse(self, graph):
        self.network.graph = graph
        return True


class Runtime:
    def __init__(self, logger):
        pass

    def deserialize_cuda_engine(self, graph):
        return Engine(graph) if graph else None


class Engine:
    def __init__(self, graph):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self.session = onnxruntime.InferenceSession(graph, options)
        self.inputs = {tensor.name: tensor.shape for tensor in self.session.get_inputs()}
        self.outputs = [tensor.name for tensor in self.session.get_outputs()]
        self.num_io_tensors = len(self.inputs) + len(self.outputs)

    def get_tensor_name(self, index):
        return [*self.inputs, *self.outputs][index]

    def get_tensor_mode(self, name):
        return "input" if name in self.inputs else "output"

    def get_tensor_shape(self, name):
        return [size if isinstance(size, int) else -1 for size in self.inputs[name]]

    def create_runtime_config(self):
        config = SimpleNamespace(create_runtime_cache=IRuntimeCache, cache=IRuntimeCache())
        config.set_runtime_cache = lambda cache: setattr(config, "cache", cache)
        return config

    def create_execution_context(self, config):
        return Context(self, config.cache)


class IRuntimeCache:
    """TensorRT-RTX's kernels, which it compiles for each shape that it has not met."""

    def __init__(self):
        self.shapes = set()

    def serialize(self):
        return "\n".join(sorted(self.shapes)).encode()

    def deserialize(self, blob):
        self.shapes = set(blob.decode().splitlines())
        return True


class Context:
    def __init__(self, engine, cache):
        self.engine, self.cache = engine, cache
        self.shapes, self.addresses, self.has_run = {}, {}, False
        self.callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: self.run())

    def set_input_shape(self, name, shape):
        assert not self.has_run, "a captured context must not change"
        self.shapes[name] = shape

    def get_tensor_shape(self, name):
        if name in self.shapes:
            return self.shapes[name]
        zeros = {name: np.zeros(shape, np.float32) for name, shape in self.shapes.items()}
        return self.engine.session.run([name], zeros)[0].shape

    def set_tensor_address(self, name, memory):
        self.addresses[name] = memory

    def execute_async_v3(self, stream_handle):
        stream, capturing = ctypes.c_void_p(stream_handle), ctypes.c_int()
        driver.cuStreamIsCapturing(stream, ctypes.byref(capturing))
        assert self.has_run or not capturing, "run once before a capture"
        self.has_run, fault = True, os.environ.get("STUB_FAULT")
        if repr(self.shapes) not in self.cache.shapes:
            driver.stub_note(b"compile")
            self.cache.shapes.add(repr(self.shapes))
        if fault == "crashes":
            ctypes.string_at(0)
        while fault == "hangs":
            time.sleep(1)
        return driver.cuLaunchHostFunc(stream, self.callback, None) == 0 and fault != "fails"

    def run(self):
        factor = {"wrong": 0.9, "nan": np.nan}.get(os.environ.get("STUB_FAULT"), 1)
        inputs = {name: floats_at(self.addresses[name], s) for name, s in self.shapes.items()}
        outputs = self.engine.session.run(None, inputs)
        for name, output in zip(self.engine.outputs, outputs, strict=True):
            floats_at(self.addresses[name], output.shape)[...] = output * factor


def floats_at(address, shape):
    return np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_float)), shape)
