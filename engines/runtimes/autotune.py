"""What `auto` takes on a machine with a GPU: it tries each runtime once, and keeps the result."""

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

_one_trial = threading.Lock()  # other threads wait for its record, rather than try the same again


def fastest(model: Model, on_gpu: Sequence[str]) -> tuple[str, str]:
    """The runtime and the reason. One counts only if it gives the CPU's answers."""
    runtimes = ["numba", *on_gpu]
    path = _record(model.graph, runtimes)
    ms, faults = _timings(model.folder, runtimes, path)
    if not (ranked := sorted(ms, key=ms.__getitem__)):
        return "numba", "; ".join(faults)
    times = ", ".join(f"{name} {ms[name]:.3f} ms" for name in ranked)
    again = faults or [f"delete {path} to time them again"]
    return ranked[0], "; ".join([f"the fastest here for {PEOPLE} people ({times})", *again])


def why_not_on_tensorrt(graph: Path) -> str:
    """Empty if it gives the CPU's answer for this image network. It needs no timing to win."""
    with _one_trial:
        return "".join(_timings(graph, ["tensorrt"], _record(graph, ["tensorrt"]))[1])


def _record(graph: Path, runtimes: Sequence[str]) -> Path:
    digest = hashlib.sha256(repr([describe_gpu(), runtimes]).encode() + graph.read_bytes())
    return cache_folder("autotune") / f"{digest.hexdigest()[:16]}.json"


def _timings(
    network: Path, runtimes: Sequence[str], record: Path
) -> tuple[dict[str, float], list[str]]:
    """The milliseconds of each runtime that passes, and what is wrong with each other."""
    with suppress(OSError, ValueError):
        return json.loads(record.read_bytes()), []
    log.info("trying %s on %s, once; this can take minutes", network.name, ", ".join(runtimes))
    trials = Trials()
    verdicts = [trials.judge(network, runtime) for runtime in runtimes]
    ms = {v.runtime: v.ms for v in verdicts if v.result == "ok" and v.ms is not None}
    faults = [f"{v.runtime} {v.why}" for v in verdicts if v.result != "ok"]
    if not faults:  # or its cure would go unnoticed
        store(record, json.dumps(ms).encode())
    return ms, faults
