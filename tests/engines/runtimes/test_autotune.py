"""`auto` beside a GPU, which is the stub."""

import logging
import subprocess

import numpy as np
import pytest

from engines.ddskel.card import BUNDLED, GRAPH
from engines.dest.model import Model
from engines.runtimes.gpu import device
from engines.runtimes.gpu.tensorrt import TensorRTGraph
from engines.runtimes.graph import open_graph
from engines.runtimes.onnxruntime import OnnxGraph
from engines.runtimes.selection import choose_runtime
from engines.runtimes.trials import TrialResult, Trials, inputs
from tests.gpu.fixtures import forget
from tests.support.pipeline import edge, json_lines, work, write_take

DDSKEL, WAREHOUSE = BUNDLED / GRAPH, Model.open("warehouse")

pytestmark = pytest.mark.usefixtures("stub_gpu")


@pytest.mark.parametrize("winner", ["numba", "cuda"])
def test_actions_take_the_fastest_and_are_timed_once_for_each_tensorrt(monkeypatch, winner):
    tried = []

    def judge(_, network, runtime):
        tried.append(runtime)
        return TrialResult(runtime, "ok", ms=1 if runtime == winner else 2)

    monkeypatch.setattr(Trials, "judge", judge)
    chosen = choose_runtime("auto", WAREHOUSE)
    assert chosen[0] == winner
    assert all(f"{name} " in chosen[1] for name in ("numba", "cuda", "tensorrt"))
    assert choose_runtime("auto", WAREHOUSE) == chosen
    assert len(tried) == 3
    monkeypatch.setattr(device, "release_of", lambda package: "99.0" * (package == "tensorrt"))
    choose_runtime("auto", WAREHOUSE)
    assert len(tried) == 6


def test_actions_pass_over_a_runtime_that_is_wrong(monkeypatch):
    monkeypatch.setenv("STUB_FAULT", "wrong")
    name, why = choose_runtime("auto", WAREHOUSE)
    assert name != "tensorrt"
    assert "tensorrt gave wrong answers" in why
    assert all(f"{sound} " in why.partition(";")[0] for sound in ("numba", "cuda"))


def test_an_image_network_takes_tensorrt_after_one_trial(monkeypatch):
    runtime = choose_runtime("auto")[0]
    assert isinstance(open_graph(DDSKEL, runtime), TensorRTGraph)
    forget()
    monkeypatch.delattr(subprocess, "Popen")
    assert isinstance(open_graph(DDSKEL, runtime), TensorRTGraph)

    monkeypatch.setenv("STUB_FAULT", "fails")  # only now, as when the GPU's memory has filled
    assert isinstance(open_graph(DDSKEL, runtime), OnnxGraph)
    with pytest.raises(RuntimeError, match="could not run its engine"):
        open_graph(DDSKEL, "tensorrt")


@pytest.mark.parametrize(
    ("runtime", "fault", "reason"),
    [
        ("auto", "fails", "tensorrt failed (TensorRT could not run its engine"),
        ("auto", "crashes", "tensorrt crashed while compiling (Segmentation fault)"),
        ("cuda", "nan", "tensorrt gave wrong answers (an error of nan"),
    ],
)
def test_an_image_network_falls_back_with_the_reason(monkeypatch, caplog, runtime, fault, reason):
    monkeypatch.setenv("STUB_FAULT", fault)
    images = inputs.images(DDSKEL)
    with caplog.at_level(logging.WARNING):
        answer = open_graph(DDSKEL, choose_runtime(runtime)[0]).run(images)
    np.testing.assert_equal(answer, OnnxGraph(DDSKEL).run(images))
    assert f"ddskel.onnx runs on onnxruntime: {reason}" in caplog.text


def test_a_pipeline_on_tensorrt_gives_numbas_events_and_outlives_its_failure(monkeypatch, tmp_path):
    def events(runtime):
        done = edge("replay", take, "--runtime", runtime, "--json")
        return [(e["kind"], e["action"], e["t"]) for e in json_lines(done.stdout)], done.stderr

    write_take(take := tmp_path / "take.csv", *work(0, 20))
    expected, _ = events("numba")
    assert len(expected) > 4
    monkeypatch.setattr(
        Trials, "judge", lambda _, __, name: TrialResult(name, "ok", ms=1 + (name != "tensorrt"))
    )
    assert choose_runtime("auto", WAREHOUSE)[0] == "tensorrt"  # and is remembered
    found, log = events("auto")
    assert found == expected and "runtime tensorrt" in log
    monkeypatch.setenv("STUB_FAULT", "fails")
    found, log = events("auto")
    assert found == expected and "runtime numba: tensorrt failed" in log
