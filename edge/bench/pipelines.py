"""Measures real pipelines, from when a frame was due until its answer reaches a subscriber."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from edge.bench.chains import bare_chain, dora_chain, dora_command
from edge.bench.harness import Harness, Row, cpu_seconds, running
from edge.bench.load import Crowd, packing_site
from edge.bench.machine import jetson_state
from engines.dest.model import Model
from engines.errors import PipelineError
from nodes.source import Source

STAGES = (
    "waking", "capture", "hop 1", "preprocess", "hop 2", "inference", "hop 3", "sink", "publishing",
)  # fmt: skip
CROWD_SIZES = (1, 16, 64, 200, 600, 1000, 1500, 2000, 4000)
MAX_PEOPLE_IN_A_SOURCE = 1000
WARM_UP_S = 1.0  # after the first answer, which is not measured
MAX_TURN_S = 20.0  # for which one chain is measured before the next
FIRST_ANSWER_TIMEOUT_S = 300.0


def measure(
    sources: Sequence[Source], model: Model, runtime: str, seconds: float, **keys: Any
) -> Row:
    """Measures one pipeline. `keys` are the rest of its config. Any stations hold all sources."""
    with running(sources, model, runtime, **keys) as harness:
        latencies = _latencies(
            harness, [one.name for one in keys.get("stations", sources)], seconds
        )
        return _percentiles(latencies) | _throughput_and_memory(
            harness, model, len(latencies) / seconds
        )


def compare(
    sources: Sequence[Source], model: Model, runtime: str, seconds: float, payload: int
) -> Row:
    """Measures a pipeline, and chains that only forward `payload` bytes.

    Each runs alone, or they would keep each other's cores awake. They take turns, so that a slow
    spell of the machine falls on all of them.
    """
    rate, names = getattr(sources[0], "rate", model.card.rate), [s.name for s in sources]
    chains = {"bare": bare_chain} | ({"dora": dora_chain} if dora_command() else {})
    turns, latencies = math.ceil(seconds / MAX_TURN_S), defaultdict[str, list[float]](list)
    for turn in range(turns):
        with running(sources, model, runtime) as harness:
            latencies["edge"] += _latencies(harness, names, seconds / turns)
            if turn == turns - 1:
                row = _throughput_and_memory(harness, model, len(latencies["edge"]) / seconds)
                row["stages_ms"] = _stage_times(harness, names[0], min(seconds, 3))
        for name, chain in chains.items():
            with chain(rate, payload) as harness:
                latencies[name] += _latencies(harness, [name], seconds / turns)
    baselines = {name: _percentiles(latencies[name]) for name in chains}
    return {"rate": rate} | _percentiles(latencies["edge"]) | row | {"baselines": baselines}


def _throughput_and_memory(harness: Harness, model: Model, answers_a_second: float) -> Row:
    return jetson_state() | {
        "answers_a_second": round(answers_a_second, 1),
        "dropped": sum(node["dropped"] for node in harness.status()["nodes"].values()),
        "memory_mb": round(harness.memory()),
        "model_delay_ms": round(1000 * model.card.delay),
    }


def measure_video(sources: Sequence[Source], model: Model, runtime: str, seconds: float) -> Row:
    """Measures cameras' rates and cost. A step is fresh if a frame of its own answered it."""
    seen: dict[str, set[float]] = {source.name: set() for source in sources}
    with running(sources, model, runtime) as harness:
        pids, latencies = harness.pids(), []
        _latencies(harness, list(seen), WARM_UP_S)
        start, spent = time.monotonic(), cpu_seconds(pids)
        for topic, message, came in harness.listen("state/", "status"):
            if came > start + seconds:
                break
            if topic.startswith(b"state"):
                seen[message["source"]].add(message["seen"])
                latencies.append(came - message["seen"])
        cores = (cpu_seconds(pids) - spent) / (time.monotonic() - start)
        slowest = min(seen.values(), key=len)
        fresh = (len(slowest) - 1) / (max(slowest) - min(slowest)) if len(slowest) > 1 else 0
        row = {"fresh_steps_a_second": round(fresh, 1), "cores": round(cores, 2)} | _percentiles(
            latencies
        )
        return row | jetson_state() | {"memory_mb": round(harness.memory())}


def sweep(model: Model, runtime: str, seconds: float, work: bool = False) -> Iterator[Row]:
    """Measures ever more people, until a frame is dropped or p99 passes the model's frame time.

    With `work`, they are packers, with bins, a procedure, rules and ergonomics. Otherwise
    all of those are off.
    """
    rate, keys = model.card.rate, packing_site() if work else {"ergonomics": {"enabled": False}}
    for people in CROWD_SIZES:
        parts = [
            min(people - first, MAX_PEOPLE_IN_A_SOURCE)
            for first in range(0, people, MAX_PEOPLE_IN_A_SOURCE)
        ]
        crowds = [
            Crowd(name=f"crowd-{n}", people=part, rate=rate, packing=work)
            for n, part in enumerate(parts)
        ]
        row = measure(crowds, model, runtime, seconds, **keys)
        held = not row["dropped"] and row["p99_ms"] <= 1000 / rate
        yield {"people": people, "rate": rate, "work": work, "held": held} | row
        if not held:
            return


def _latencies(harness: Harness, names: Sequence[str], seconds: float) -> list[float]:
    """The latency of each answer in `seconds`, from when all of `names` have begun to answer."""
    latencies: list[float] = []
    silent, start = set(names), time.monotonic() + FIRST_ANSWER_TIMEOUT_S
    for topic, message, came in harness.listen("state/", "status"):
        if silent:
            silent.discard(topic.decode().partition("/")[2][:-1])
            if came > start:
                raise PipelineError(f"{', '.join(silent)} gave no answer to measure")
            start = start if silent else came + WARM_UP_S
        elif came > start + seconds:
            return latencies
        elif topic != b"status" and came > start:
            latencies.append(came - message["seen"])
    raise AssertionError


def _stage_times(harness: Harness, source: str, seconds: float) -> dict[str, float]:
    """The median time in each stage, measured apart so that it adds nothing to the latency."""
    answered, spans, until = (0.0, 0.0), [], time.monotonic() + seconds
    for topic, message, came in harness.listen(f"state/{source}/", f"timing/{source}/"):
        if topic.startswith(b"state"):
            answered = message["seen"], came
        elif message["seen"] == answered[0]:
            # The sink goes on after it has published, so the answer can arrive before it is done.
            stamps = np.minimum([answered[0], *message["stamps"], answered[1]], answered[1])
            spans.append(np.diff(stamps))
            if came > until:
                break
    return dict(zip(STAGES, (1000 * np.median(spans, axis=0)).round(3).tolist(), strict=True))


def _percentiles(seconds: Sequence[float]) -> Row:
    if not seconds:
        raise PipelineError("no answer came while it was measured: give more --seconds")
    p50, p99, most = (1000 * np.percentile(seconds, [50, 99, 100])).round(3).tolist()
    return {"p50_ms": p50, "p99_ms": p99, "max_ms": most, "answers": len(seconds)}
