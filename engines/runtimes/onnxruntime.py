"""ONNX Runtime on the CPU."""

import platform
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from engines.dest.model import GRAPH, Model
from engines.errors import InputError
from engines.model_folder import locate
from engines.runtimes import BATCH, Ages, Floats, Graph, Slots, Tensors
from engines.runtimes.history import RingHistory

START_TIMEOUT_S = 30
ALL_CORES = (
    "Bring every core online: take a power mode of /etc/nvpmodel.conf that has them all, with "
    "`sudo nvpmodel -m NUMBER`. Or use `runtime: tensorrt`, which needs no ONNX Runtime"
)


def offline_cores(root: Path = Path("/")) -> list[str]:
    switches = sorted(root.glob("sys/devices/system/cpu/cpu[0-9]*/online"))
    return [switch.parent.name for switch in switches if switch.read_text().strip() == "0"]


@cache
def why_no_onnxruntime() -> str | None:
    """Why ONNX Runtime cannot start, if so. A child tries it, since it may abort."""
    start = "import sys, onnxruntime; onnxruntime.InferenceSession(sys.argv[1])"
    command = [sys.executable, "-c", start, str(locate("warehouse") / GRAPH)]
    try:
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=START_TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        return f"ONNX Runtime does not start within {START_TIMEOUT_S} s"
    said = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
    return f"ONNX Runtime does not start ({said})" if done.returncode else None


class OnnxGraph:
    """A Graph on one thread of the CPU."""

    def __init__(self, path: Path) -> None:
        # Some releases abort on Arm with cores offline, as in a Jetson's lower power modes.
        if platform.machine() == "aarch64" and offline_cores() and (why := why_no_onnxruntime()):
            raise InputError(f"{why}, as {', '.join(offline_cores())} are offline. {ALL_CORES}")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other nodes need the other cores
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Tensors) -> Tensors:
        return dict(zip(self._outputs, self._session.run(None, inputs), strict=True))

    def run_all(self, batch: Sequence[Tensors]) -> list[Tensors]:
        return [self.run(inputs) for inputs in batch]


class OnnxRuntime:
    """The Runtime that runs the model's graph on the CPU."""

    batch, sequential = BATCH, False

    def __init__(self, model: Model, graph: Graph | None = None) -> None:
        self._graph, self._history = graph or OnnxGraph(model.graph), RingHistory(model.card)

    def reserve(self, people: int) -> None:
        self._history.reserve(people)

    def step(self, slots: Slots, ages: Ages, features: Floats) -> Floats:
        outputs = self._graph.run({"features": features, **self._history.recall(slots, ages)})
        self._history.remember(slots, ages, outputs)
        return outputs["scores"]
