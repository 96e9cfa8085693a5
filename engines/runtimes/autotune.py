"""Times each runtime once on a machine with a GPU, and caches the result for `runtime: auto`."""

import hashlib
import json
import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from engines.dest.model import Model
from engines.disk.cache import cache_folder, store
from engines.runtimes.gpu.device import describe_gpu
from engines.runtimes.trials import Trials
from engines.runtimes.trials.inputs import PEOPLE

log = logging.getLogger(__name__)

_one_trial = threading.Lock()  # other threads wait for its result, and do not repeat it


def fastest(model: Model, on_gpu: Sequence[str]) -> tuple[str, str]:
    """The fastest runtime that gives the CPU's answers, and the reason for the log."""
    runtimes = ["numba", *on_gpu]
    path = _cache_path(model.graph, runtimes)
    ms, faults = _timings(model.folder, runtimes, path)
    if not (ranked := sorted(ms, key=ms.__getitem__)):
        return "numba", "; ".join(faults)
    times = ", ".join(f"{name} {ms[name]:.3f} ms" for name in ranked)
    again = faults or [f"delete {path} to time them again"]
    return ranked[0], "; ".join([f"the fastest here for {PEOPLE} people ({times})", *again])


def why_not_on_tensorrt(graph: Path) -> str:
    """Why TensorRT must not run this image network, or nothing if it gives the CPU's answer."""
    with _one_trial:
        return "".join(_timings(graph, ["tensorrt"], _cache_path(graph, ["tensorrt"]))[1])


def _cache_path(graph: Path, runtimes: Sequence[str]) -> Path:
    digest = hashlib.sha256(repr([describe_gpu(), runtimes]).encode() + graph.read_bytes())
    return cache_folder("autotune") / f"{digest.hexdigest()[:16]}.json"


def _timings(
    network: Path, runtimes: Sequence[str], cache_path: Path
) -> tuple[dict[str, float], list[str]]:
    """The milliseconds of each runtime that passes, and what is wrong with each other."""
    with suppress(OSError, ValueError):
        return json.loads(cache_path.read_bytes()), []
    log.info("trying %s on %s, once; this can take minutes", network.name, ", ".join(runtimes))
    trials = Trials()
    results = [trials.judge(network, runtime) for runtime in runtimes]
    ms = {v.runtime: v.ms for v in results if v.result == "ok" and v.ms is not None}
    faults = [f"{v.runtime} {v.why}" for v in results if v.result != "ok"]
    if not faults:  # a failure is not cached, so that its cure is noticed
        store(cache_path, json.dumps(ms).encode())
    return ms, faults
