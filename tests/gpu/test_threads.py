"""pycuda keeps a stack of contexts for each thread, and aborts if one is left on it."""

import gc
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from calibration.camera import Mounting
from engines.ddskel.card import BUNDLED, GRAPH
from engines.runtimes.gpu.device import why_no_gpu
from engines.runtimes.graph import open_graph
from engines.simulation.worker import Worker
from research.synthetic.filming import film, write_folder
from tests.gpu.threaded_caller import in_a_new_thread, opened
from tests.support.pipeline import edge


@pytest.mark.parametrize("scenario", ["at-once", "handed-on", "left-running"])
def test_any_thread_may_open_use_and_drop_a_runtime(any_gpu, scenario):
    command = [sys.executable, "-m", "tests.gpu.threaded_caller", scenario]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.filterwarnings("error")
def test_what_a_thread_drops_or_fails_to_open_is_freed(stub_gpu, monkeypatch):
    assert why_no_gpu() is None  # so that the context is another thread's
    gc.collect()
    before = stub_gpu.resources()
    held = [opened("cuda"), opened("tensorrt"), open_graph(BUNDLED / GRAPH, "tensorrt")]
    assert stub_gpu.resources() > before
    in_a_new_thread(held.clear)
    assert stub_gpu.resources() == before

    def fail_to_open():
        with pytest.raises(RuntimeError, match="could not run"):
            opened("tensorrt")

    monkeypatch.setenv("STUB_FAULT", "fails")
    in_a_new_thread(fail_to_open)
    assert stub_gpu.resources() == before


def test_a_station_of_cameras_is_calibrated(any_gpu, pipeline, tmp_path):
    times = np.arange(120) / 10
    work = Worker(0).perform(times)[0]
    work[..., :2] -= work[:, 0, :2].mean(axis=0)

    def camera(name, heading):
        seen = Rotation.from_euler("z", -heading, degrees=True).apply(work.reshape(-1, 3))
        seen = seen.reshape(work.shape) + np.array([0, 3.2, 0])
        mounting = Mounting(1.5, 10)
        frames = (
            film([joints], mounting=mounting, t=t, colour=False)
            for t, joints in zip(times, seen, strict=True)
        )
        write_folder(tmp_path / name, frames)
        return {"name": name, "kind": "realsense", "path": name, "tilt": 10}

    with ThreadPoolExecutor(2) as threads:
        sources = list(threads.map(camera, ["left", "right"], [0, 30]))
    station = {"name": "bench", "sources": ["left", "right"], "calibration": "bench.json"}
    config = pipeline.configure(*sources, stations=[station], runtime="auto")
    done = edge("calibrate", "--config", config, "--station", "bench")
    assert "runs on tensorrt" in done.stderr and "PyCUDA" not in done.stderr
    assert done.stderr.count("trying ddskel.onnx") == 1
    right = json.loads((tmp_path / "bench.json").read_text())["sensors"]["right"]
    assert right["heading"] == pytest.approx(30, abs=5)
