"""The report of a real pipeline: a packer at one station, and nobody at another."""

import os
import signal
import time
from pathlib import Path

import msgpack
import numpy as np
import pytest
import yaml

from engines.simulation.packer import Packer
from tests.support.people.shifts import column
from tests.support.pipeline import Tracker, edge, json_lines, until, write_take

READY = yaml.safe_load((Path(__file__).parents[3] / "deploy/warehouse.yaml").read_text())
WORK = {key: READY[key] for key in ("bins", "procedures", "rules")}


def test_the_journal_and_the_recording_report_what_the_work_stream_said(pipeline, reported):
    times = np.arange(900) / 10
    write_take(pipeline.folder / "take.csv", times, Packer(0).perform(times)[0])
    source = {"name": "bench", "kind": "file", "path": "take.csv", "speed": 1000}
    config = pipeline.configure(source, record={"path": "shift.mcap"}, **WORK)
    records = json_lines(edge("run", "--config", config, "--stream", "work", "--json").stdout)
    sent = {kind: [r for r in records if r["type"] == kind] for kind in ("cycle", "lift")}

    sheets, recorded = reported(config), reported(pipeline.folder / "shift.mcap")
    assert [float(row["seconds"]) for row in sheets["cycles"]] == pytest.approx(
        sorted((cycle["duration"] for cycle in sent["cycle"]), reverse=True)
    )
    assert [row["step"] for row in sheets["steps"]] == ["parts", "carton", "labels", "conveyor"]
    assert column(sheets["skipped"], "skipped", "step") == {"labels": 1}
    assert column(sheets["rules"], "alerts", "cause") == {"skipped": 1, "overtime": 1}
    assert (len(sheets["alerts"]), len(sheets["lifts"])) == (2, len(sent["lift"]))
    assert max(sheets["step_strain"], key=lambda row: float(row["bent_share"]))["step"] == "parts"
    for name in ("cycles", "alerts", "strain", "step_strain", "lifts", "people"):
        assert recorded[name] == sheets[name]


def test_degraded_time_is_logged_and_reported_alike_from_the_journal_and_the_recording(
    pipeline, reported
):
    tracker = Tracker()
    pipeline.start(tracker.source | {"lost_after": 60}, record={"path": "shift.mcap"})

    def is_logged():
        tracker.socket.send(msgpack.packb({"t": time.monotonic(), "joints": {}}))
        tracker.socket.send(b"\xc1")
        return "tracker: degraded: some input is refused" in pipeline.log

    until(is_logged)
    pipeline.stop()
    sheets, recorded = reported(pipeline.config), reported(pipeline.folder / "shift.mcap")
    (span,) = sheets["degraded"]
    assert recorded["degraded"] == [span] and float(span["lost_share"]) == pytest.approx(1)
    for (source,) in (sheets["sources"], recorded["sources"]):
        assert float(source["degraded_seconds"]) > 0 and float(source["coverage"]) < 1


def test_an_empty_station_is_covered_until_its_pipeline_dies(pipeline, reported):
    tracker = Tracker()
    pipeline.start(tracker.source | {"lost_after": 2})

    def covered():
        tracker.socket.send(msgpack.packb({"t": time.monotonic(), "joints": {}}))
        return pipeline.status()["nodes"]["sink"]["frames"] > 150

    until(covered)
    (source,) = reported(pipeline.config)["sources"]
    assert "Nobody was seen at tracker" in (pipeline.folder / "report.html").read_text()

    os.killpg(pipeline.process.pid, signal.SIGKILL)
    until(lambda: [gap for gap in reported(pipeline.config)["gaps"] if "died" in gap["why"]])
    (dead,) = reported(pipeline.config)["sources"]
    assert float(dead["coverage"]) < float(source["coverage"])
