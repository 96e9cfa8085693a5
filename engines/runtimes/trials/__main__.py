"""One trial: RUNTIME NETWORK FOLDER. It leaves an answer, a report, and a file for each stage."""

import json
import os
import resource
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from engines.dest.model import Model
from engines.runtimes import Graph, Runtime, Tensors, open_runtime
from engines.runtimes.gpu.device import describe_gpu, tensorrt, why_no_cuda, why_no_tensorrt
from engines.runtimes.gpu.tensorrt import TensorRTGraph
from engines.runtimes.gpu.tensorrt_build import build_engine, why_no_fp32
from engines.runtimes.onnxruntime import OnnxGraph, OnnxRuntime
from engines.runtimes.trials import REFERENCE, STAGES, inputs

IMAGES = 10  # runs of an image network, to time it


class NumpyGraph:
    """A Graph on ONNX's reference evaluator."""

    def __init__(self, path: Path) -> None:
        from onnx.reference import ReferenceEvaluator

        self._evaluator: Any = ReferenceEvaluator(str(path))

    def run(self, inputs: Tensors) -> Tensors:
        outputs = self._evaluator.run(None, inputs)
        return dict(zip(self._evaluator.output_names, outputs, strict=True))

    def run_all(self, batch: Sequence[Tensors]) -> list[Tensors]:
        return [self.run(inputs) for inputs in batch]


GRAPHS: dict[str, Callable[[Path], Graph]] = {
    "tensorrt": TensorRTGraph,
    "onnxruntime": OnnxGraph,
    REFERENCE: NumpyGraph,
}


def load(runtime: str) -> str | None:
    """Starts the runtime's libraries, or says what it lacks."""
    if runtime not in ("tensorrt", "cuda"):
        if not find_spec(runtime):
            return f"{runtime} is not installed (pip install {runtime})"
        import_module(runtime)
        return None
    if why := why_no_tensorrt() if runtime == "tensorrt" else why_no_cuda():
        return why
    print(describe_gpu(), flush=True)
    if runtime == "tensorrt":
        tensorrt()
    return None


def stepper(runtime: str, model: Model) -> Callable[[int], Tensors]:
    opened: Runtime = (
        OnnxRuntime(model, NumpyGraph(model.graph))
        if runtime == REFERENCE
        else open_runtime(runtime, model)
    )
    opened.reserve(inputs.PEOPLE)
    slots, features = np.arange(inputs.PEOPLE, dtype=np.int32), inputs.features(model.card)
    ages = np.arange(inputs.STEPS, dtype=np.int64)[:, None].repeat(inputs.PEOPLE, axis=1)
    return lambda n: {"scores": opened.step(slots, ages[n], features[n])}


def viewer(runtime: str, graph: Path) -> Callable[[int], Tensors]:
    opened, images = GRAPHS[runtime](graph), inputs.images(graph)
    return lambda _: opened.run(images)


def execute(runtime: str, network: Path, folder: Path) -> dict[str, Any]:
    """Goes through all the stages but the last, which ends with the report."""
    loaded, built, compiled, _ = (folder / stage for stage in STAGES)
    if why := load(runtime):
        return {"result": "skipped", "why": f"cannot run: {why}"}
    loaded.touch()

    model = Model.open(str(network)) if network.is_dir() else None
    if runtime == "tensorrt":
        if model and (why := why_no_fp32()):
            return {"result": "skipped", "why": f"cannot run: {why}"}
        build_engine(model.graph if model else network, half=not model)
    built.touch()

    call = stepper(runtime, model) if model else viewer(runtime, network)
    count = inputs.STEPS if model else 1 if runtime == REFERENCE else IMAGES
    seconds, answers = [], []
    for n in range(count):
        start, outputs = perf_counter(), call(n)
        seconds.append(perf_counter() - start)
        answers.append({name: values.copy() for name, values in outputs.items()})
        compiled.touch()
    whole: dict[str, Any] = {name: np.array([a[name] for a in answers]) for name in answers[0]}
    np.savez(folder / "answer.npz", **(whole if model else answers[-1]))
    return {"result": "ok", "ms": float(np.median(seconds)) * 1e3}


def main(runtime: str, network: Path, folder: Path) -> None:
    signal.alarm(sum(STAGES.values()))  # in case whoever waits for it is killed
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        report = execute(runtime, network, folder)
    except Exception as error:  # nvcc, the driver and TensorRT each have errors of their own
        traceback.print_exc()
        report = {"result": "failed", "why": f"failed ({error})"}
    (folder / "report.json").write_text(json.dumps(report), "utf-8")
    if report["result"] == "ok":
        (folder / "running").touch()
    os._exit(0)  # a driver that has failed may hang as it is unloaded


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
