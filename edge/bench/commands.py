"""Measures `edge run` and `edge replay` as a user starts them."""

from __future__ import annotations

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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
    """From the command to its first answer; then the cost of a pipeline that is sent nothing."""
    with _CommandRun(model, runtime, {"kind": "simulated"}) as run:
        _, _, came = next(run.harness.listen("state/"))
        start = came - run.began
    with _CommandRun(model, runtime, {"kind": "zmq", "endpoint": free_endpoint()}) as run:
        pids = run.harness.pids()
        used, began = cpu_seconds(pids), time.monotonic()
        time.sleep(seconds)
        idle = (cpu_seconds(pids) - used) / (time.monotonic() - began)
    return {"start_s": round(start, 2), "idle_percent": round(100 * idle, 2)}


def replay_speed(model: Model, runtime: str, rate: float, seconds: float) -> dict[str, float]:
    """The whole command, start-up included, on one person's joints file."""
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


class _CommandRun:
    def __init__(self, model: Model, runtime: str, source: dict[str, str]) -> None:
        self._folder, endpoint = tempfile.TemporaryDirectory(prefix="edge-bench-"), free_endpoint()
        config = Path(self._folder.name, "config.yaml")
        settings = {"model": str(model.folder.absolute()), "runtime": runtime, "state_dir": "state"}
        sockets = {"sources": [{"name": "bench"} | source], "events": {"endpoint": endpoint}}
        config.write_text(yaml.safe_dump(settings | sockets))
        self.began = time.monotonic()
        self._process = subprocess.Popen(
            [*EDGE, "run", "--config", str(config)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.harness = Harness(self._process.pid, lambda: self._process.poll() is None, endpoint)

    def __enter__(self) -> _CommandRun:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.wait()
        self._folder.cleanup()
