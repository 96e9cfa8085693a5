"""A station's calibration, and a recording that holds its sensors' joints beside its own."""

from pathlib import Path

import pytest

from nodes.capture.recorded import recorded_sources
from nodes.capture.sources.simulated import SimulatedSource
from nodes.files.station_calibration import read_rig
from nodes.storage.recordings.format import read_entries
from tests.support.pipeline import edge

STORED = Path(__file__).with_name("2")
NAMES = "left", "right", "bench"


def test_its_calibration_opens():
    sensors = [SimulatedSource(name=name) for name in ("left", "right")]
    left, right = read_rig(STORED / "station.calibration.json", sensors).placements
    assert (*left.position, *left.angles, left.offset) == (0,) * 7
    assert (*right.position, *right.angles) == pytest.approx((2, -1.5, 0.1, 70, 0, 0), abs=0.1)
    assert right.offset == pytest.approx(2.9, abs=0.02)


def test_its_recording_has_every_sensor_and_replays_the_station_alone():
    entries = list(read_entries(STORED / "station.mcap"))
    frames = {name: sum(len(e.poses or ()) for e in entries if e.source == name) for name in NAMES}
    assert frames == dict.fromkeys(NAMES, 30)
    assert [s.name for s in recorded_sources([STORED / "station.mcap"], None)] == ["bench"]


def test_its_report_knows_the_station(tmp_path):
    edge("report", STORED / "station.mcap", "--out", tmp_path / "report.html")
    assert "bench" in (tmp_path / "report.html").read_text()
