"""Executes a runtime on built-in input, and compares its answer with the CPU's.

Each trial is a process of its own, since a driver or an engine can crash or hang.
"""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

import numpy as np

from engines.runtimes import Tensors

# A trial's stages in order, and the seconds that a small Jetson may take for each.
STAGES = {"loading": 45, "building its engine": 3600, "compiling": 180, "running": 45}
# ONNX's reference evaluator. It shares no code with a runtime, and runs wherever NumPy does.
REFERENCE = "numpy"
LOGITS_TOLERANCE = 1e-2  # of a logit: far above rounding, and far below any fault
IMAGES_TOLERANCE = 3e-2  # of an output's largest value: the same, in FP16
LOG_TAIL = 4000  # characters

Result = Literal["ok", "wrong", "failed", "crashed", "hung", "skipped"]


class TrialResult(NamedTuple):
    """How one runtime did with one network."""

    runtime: str
    result: Result
    why: str = ""  # a sentence without its subject, the runtime
    error: float | None = None
    tolerance: float | None = None
    ms: float | None = None  # the median of a step, or of an image
    log: str = ""  # the end of what its process printed


class Trials:
    """Judges runtimes. A network is an action model's folder, or an image network's graph."""

    def __init__(self) -> None:
        self._expected = cache(lambda network: self._execute(network, REFERENCE))
        self._unloadable: dict[str, TrialResult] = {}  # no other network would fare better

    def judge(self, network: Path, runtime: str) -> TrialResult:
        result, answer = self._execute(network, runtime)
        if not answer:
            return result
        reference, expected = self._expected(network)
        if not expected:
            return reference._replace(
                runtime=runtime, why=f"has no reference, which {reference.why}"
            )
        tolerance = LOGITS_TOLERANCE if network.is_dir() else IMAGES_TOLERANCE
        error = largest_error(answer, expected, relative=not network.is_dir())
        result = result._replace(error=error if np.isfinite(error) else None, tolerance=tolerance)
        if error <= tolerance:
            return result
        why = f"gave wrong answers (an error of {error:.2g}, where {tolerance:g} is allowed)"
        return result._replace(result="wrong", why=why)

    def _execute(self, network: Path, runtime: str) -> tuple[TrialResult, Tensors]:
        if runtime in self._unloadable:
            return self._unloadable[runtime], {}
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            stage, status = _supervise([runtime, str(network.absolute()), scratch], folder)
            result = _read_result(runtime, stage, status, folder)
            if result.result == "ok":
                with np.load(folder / "answer.npz") as answer:
                    return result, dict(answer)
        if stage == "loading":
            self._unloadable[runtime] = result
        return result, {}


def largest_error(answer: Tensors, expected: Tensors, relative: bool) -> float:
    """The largest absolute error or, if `relative`, its share of an output's largest value."""
    errors = [
        np.abs(answer[name] - values).max() / (max(np.abs(values).max(), 1) if relative else 1)
        if name in answer and answer[name].shape == values.shape
        else np.inf
        for name, values in expected.items()
    ]
    return float(np.max(errors))


def _supervise(arguments: list[str], folder: Path) -> tuple[str, int | None]:
    """The stage in which the process ended, and its status, which is None if its time ran out."""
    command = [sys.executable, "-X", "faulthandler", "-m", __name__, *arguments]
    # It imports what this process does, and nothing from the folder that the user is in.
    env = os.environ | {"PYTHONPATH": os.pathsep.join(str(Path(p).absolute()) for p in sys.path)}
    with (folder / "log").open("wb") as log:
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=folder, env=env
        )
    try:
        for stage, limit in STAGES.items():
            deadline = time.monotonic() + limit
            while (status := child.poll()) is None and not (folder / stage).exists():
                if time.monotonic() > deadline:
                    return stage, None
                time.sleep(0.02)
            if not (folder / stage).exists():
                return stage, status
        return stage, 0
    finally:
        child.kill()
        with suppress(subprocess.TimeoutExpired):  # one that is stuck in the driver cannot die
            child.wait(1)


def _read_result(runtime: str, stage: str, status: int | None, folder: Path) -> TrialResult:
    log = (folder / "log").read_text(errors="replace")[-LOG_TAIL:].strip()
    if status is None:
        return TrialResult(runtime, "hung", f"hung while {stage}, for {STAGES[stage]} s", log=log)
    if (report := folder / "report.json").exists():
        return TrialResult(runtime, **json.loads(report.read_bytes()), log=log)
    cause = signal.strsignal(-status) if status < 0 else f"status {status}"
    return TrialResult(runtime, "crashed", f"crashed while {stage} ({cause})", log=log)
