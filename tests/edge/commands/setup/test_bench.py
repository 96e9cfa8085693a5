import json
import socket
import sys
from itertools import islice

import pytest

from edge.bench import steps
from edge.bench.machine import jetson_state
from edge.bench.results import latency_bars, show
from edge.bench.suite import Suite
from edge.config import Config
from engines.dest.model import Model
from nodes.capture.cameras.video.source import VideoSource
from tests.support.pipeline import edge, json_lines

# Each crowd takes seconds, in which no other test may run, so only every other size is tried.
FEWER_CROWDS = """
from edge.bench import pipelines
from edge.cli import main
pipelines.CROWD_SIZES = pipelines.CROWD_SIZES[:-1:2]
main()
"""


@pytest.mark.realtime
def test_a_config_is_measured_without_touching_its_journal_or_its_ports(
    pipeline, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("tests.support.pipeline.EDGE", [sys.executable, "-c", FEWER_CROWDS])
    config = pipeline.configure({"name": "a", "kind": "simulated", "people": 3})
    with socket.create_server(("127.0.0.1", int(pipeline.endpoint.rpartition(":")[2]))):
        briefly = "--seconds", 1.5, "--answers", 15
        done = edge("bench", "--config", config, *briefly, "--json", "--out", tmp_path)
    assert not (tmp_path / "state").exists()
    machine, latency, *crowds, command, slow, fast = rows = json_lines(done.stdout)
    assert json.loads((tmp_path / "bench.json").read_text()) == rows
    assert (tmp_path / "bench.png").read_bytes().startswith(b"\x89PNG")

    assert "numba" in machine["versions"]
    for spread in (latency, latency["baselines"]["bare"]):
        assert 0 < spread["p50_ms"] <= spread["p99_ms"] <= spread["max_ms"]
    assert latency["stages_ms"]["inference"] > 0
    assert latency["model_delay_ms"] == 1000 * Model.open("warehouse").card.delay
    assert [crowd["held"] for crowd in crowds[:-1]] == [True] * (len(crowds) - 1)
    assert min(command["start_s"], slow["times_real_time"], fast["times_real_time"]) > 0
    show(rows)
    assert f"{latency['baselines']['bare']['p99_ms']}" in capsys.readouterr().out


def test_the_plot_sets_the_baselines_against_the_run_that_took_turns_with_them():
    set_up = {"measure": "latency", "model": "warehouse", "runtime": "numba", "rate": 10.0}
    in_turns = set_up | {"p50_ms": 3.0, "baselines": {"bare": {"p50_ms": 1.5}}}
    bars = latency_bars([in_turns, set_up | {"p50_ms": 2.0}])
    shown = {label: bar["p50_ms"] for label, bar in bars.items()}
    assert shown == {"warehouse, numba, 10 Hz": 3.0, "bare chain, 10 Hz": 1.5}


@pytest.mark.realtime
def test_a_video_source_is_measured_on_a_stream_that_is_really_decoded(tmp_path):
    source = VideoSource(name="a", url="rtsp://127.0.0.1:9/never-opened")
    config = Config(sources=(source,), state_dir=tmp_path / "state")
    rows = Suite(1.0, tmp_path).own(config, Model.open("warehouse"))
    _, video = islice(rows, 2)
    assert (video["measure"], video["streams"]) == ("video", 1)
    assert min(video["fresh_steps_a_second"], video["cores"], video["p50_ms"]) > 0


@pytest.mark.slow
def test_the_paper_size_is_marked_as_random_and_can_be_stepped_and_recomputed(tmp_path):
    model = steps.paper_model(tmp_path, "transformer")
    assert "random" in model.card.name
    assert min(steps.step_ms(model, "numba", 70), *steps.window_ms(model).values()) > 0


def test_the_step_alone_is_timed_on_each_runtime(tmp_path):
    rows = Suite(1.0, tmp_path).networks([2, 70])
    machine, *timed = islice(rows, 5)
    assert machine["measure"] == "machine"
    assert [(row["measure"], row["people"]) for row in timed] == [("step", 2), ("step", 70)] * 2
    assert timed[0]["runtime"] != timed[2]["runtime"] and min(row["ms"] for row in timed) > 0


def test_a_jetson_gives_its_temperature_and_watts(tmp_path):
    assert jetson_state(tmp_path) == {}
    monitor = "sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon3"
    files = {"etc/nv_tegra_release": "# R36", "sys/class/thermal/thermal_zone1/temp": "48500\n"}
    for channel, rail, milliamps in ((1, "VDD_IN", 1500), (2, "VDD_SOC", 400)):
        values = {"in{}_label": rail, "in{}_input": 5000, "curr{}_input": milliamps}
        files |= {f"{monitor}/{name.format(channel)}": f"{v}\n" for name, v in values.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    state = jetson_state(tmp_path)
    assert (state["celsius"], state["watts"]) == (48.5, pytest.approx(7.5))
