"""`edge doctor --runtimes`: every runtime, on every kind of network."""

import platform
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from edge.doctor.finding import Finding, Level
from edge.doctor.machine import Machine
from engines.ddskel.card import BUNDLED, graph_in
from engines.dest.model import Model
from engines.errors import InputError
from engines.pose.blazepose import model_files
from engines.pose.finders import ITEMS_GRAPH, FinderChoice
from engines.runtimes import RUNTIMES
from engines.runtimes.gpu.device import NO_START, PACKAGES
from engines.runtimes.onnxruntime import offline_cores
from engines.runtimes.trials import TrialResult, Trials

IMAGE_RUNTIMES = "tensorrt", "onnxruntime"  # `numba` and `cuda` give their images to these
LEVELS: dict[str, Level] = {"ok": "ok", "skipped": "note"}

Details = dict[str, Any]


def check_runtimes(
    machine: Machine, model: Model, finders: Sequence[FinderChoice]
) -> Iterator[tuple[Finding, Details]]:
    """Runs the action model and the `finders`' networks on each runtime, and yields each result."""
    yield _describe_machine(machine)
    trials = Trials()
    for name, network in _networks(model, finders):
        for runtime in RUNTIMES if name == "actions" else IMAGE_RUNTIMES:
            if isinstance(network, InputError):
                trial = TrialResult(runtime, "skipped", f"cannot run: {network}")
            else:
                trial = trials.judge(network, runtime)
            if trial.result == "skipped" and NO_START in trial.why and machine.has_gpu:
                trial = trial._replace(result="failed")
            yield _finding(name, trial), {"network": name} | trial._asdict()


def _networks(
    model: Model, finders: Sequence[FinderChoice]
) -> Iterator[tuple[str, Path | InputError]]:
    yield "actions", model.folder
    for folder in dict.fromkeys(finder.ddskel or BUNDLED for finder in finders) or [BUNDLED]:
        yield "ddskel", graph_in(folder)
    yield "items", ITEMS_GRAPH
    files = next((finder.blazepose_files for finder in finders if finder.blazepose_files), None)
    try:
        for name in (*model_files.BODY_GRAPHS, *model_files.HAND_GRAPHS):
            yield f"blazepose-{name}", model_files.graph(name, files)
    except InputError as error:
        yield "blazepose", error


def _finding(network: str, trial: TrialResult) -> Finding:
    if trial.result == "ok":
        found = f"error {trial.error:.1e}  {trial.ms:7.3f} ms"
    else:
        found = "skipped, as it " * (trial.result == "skipped") + trial.why
    return Finding(trial.runtime, LEVELS.get(trial.result, "fault"), f"{network:22}{found}")


def _describe_machine(machine: Machine) -> tuple[Finding, Details]:
    packages = "edge", "numpy", "numba", "onnx", "onnxruntime", *PACKAGES
    versions = {name: release for name in packages if (release := machine.release_of(name))}
    details = {
        "system": platform.platform(),
        "python": platform.python_version(),
        "board": machine.read("proc/device-tree/model").strip("\0"),
        "jetson": machine.jetson,
        "driver": machine.read("proc/driver/nvidia/version").partition("\n")[0],
        "offline_cores": offline_cores(machine.root),
        "versions": versions,
    }
    found = f"Python {machine.version} on {machine.jetson or machine.processor}, with "
    found += ", ".join(f"{name} {release}" for name, release in versions.items())
    return Finding("machine", "ok", found), details
