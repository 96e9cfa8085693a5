"""Measures `edge run` and `edge replay` as a user starts them."""

import csv
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
import yaml

from calibration.poses import STANDARD
from edge.bench.harness import Harness, cpu_seconds, free_endpoint
from engines.dest.model import Model
from engines.errors import PipelineError
from engines.simulation.worker import Worker

EDGE = [sys.executable, "-m", "edge"]
ROWS_A_SECOND = 3000  # in the replayed file, for each second that a measurement is to take


def start_and_idle(model: Model, runtime: str, seconds: float) -> dict[str, float]:
    """Times `edge run` to its first answer, and measures its CPU use when it is sent nothing."""
    began = time.monotonic()
    with _edge_run(model, runtime, {"kind": "simulated"}) as harness:
        start = next(harness.listen("state/"))[2] - began
    with _edge_run(model, runtime, {"kind": "zmq", "endpoint": free_endpoint()}) as harness:
        pids = harness.pids()
        used, began = cpu_seconds(pids), time.monotonic()
        time.sleep(seconds)
        idle = (cpu_seconds(pids) - used) / (time.monotonic() - began)
    return {"start_s": round(start, 2), "idle_percent": round(100 * idle, 2)}


def replay_speed(model: Model, runtime: str, rate: float, seconds: float) -> dict[str, float]:
    """Times `edge replay`, start-up included, on one person's joints file."""
    with tempfile.TemporaryDirectory(prefix="edge-bench-") as folder:
        path, rows = Path(folder, "take.csv"), int(ROWS_A_SECOND * seconds * max(rate / 30, 1))
        work = Worker(0).perform(np.arange(0, 60, 1 / rate))[0].reshape(-1, 3 * len(STANDARD))
        lines = [",".join(f"{value:.3f}" for value in joints) for joints in work]
        with path.open("w", newline="") as file:
            csv.writer(file).writerow(["t", *(f"{j}_{axis}" for j in STANDARD for axis in "xyz")])
            file.writelines(f"{row / rate:.4f},{lines[row % len(lines)]}\n" for row in range(rows))
        began = time.monotonic()
        command = [*EDGE, "replay", str(path), "--model", str(model.folder), "--runtime", runtime]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise PipelineError(f"the replay under measurement failed: {done.stderr}")
        speed = rows / rate / (time.monotonic() - began)
        return {"rate": rate, "minutes": round(rows / rate / 60), "times_real_time": round(speed)}


@contextmanager
def _edge_run(model: Model, runtime: str, source: dict[str, str]) -> Iterator[Harness]:
    with tempfile.TemporaryDirectory(prefix="edge-bench-") as folder:
        config, endpoint = Path(folder, "config.yaml"), free_endpoint()
        settings = {"model": str(model.folder.absolute()), "runtime": runtime, "state_dir": "state"}
        sockets = {"sources": [{"name": "bench"} | source], "events": {"endpoint": endpoint}}
        config.write_text(yaml.safe_dump(settings | sockets))
        command = [*EDGE, "run", "--config", str(config)]
        with subprocess.Popen(command, stdout=DEVNULL, stderr=DEVNULL) as process:
            try:
                yield Harness(process.pid, lambda: process.poll() is None, endpoint)
            finally:
                process.terminate()
