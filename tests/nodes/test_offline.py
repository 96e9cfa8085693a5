"""The driver gives what the nodes give."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from calibration.placement import Placement, Rig
from calibration.poses import Poses
from edge.pipeline.configure import identify
from edge.replay.plan import plan_replay
from engines.dest.model import Model
from engines.errors import InputError
from engines.stages.packet import MARK, SILENCE, Packet
from nodes.capture.sources.file import FileSource
from nodes.files.hints import Hints
from nodes.files.station_calibration import StationFile
from nodes.offline import process
from nodes.station import Station
from nodes.storage.recordings.format import Header
from nodes.storage.recordings.recorder import Record, Recorder
from research.synthetic.views import ASIDE, rows, seen_from, take
from tests.support.people.shop_floor import packing, ready_config
from tests.support.pipeline import replay, write_take

STORED = Path(__file__).parents[1] / "stored"
BEGAN = 1.8e9  # Unix time


def results(sources, model, *site, **options):
    outputs = list(process(sources, model, *site, **options))
    events = [event.to_message() for output in outputs for event in output.events]
    return events, [record for output in outputs for record in output.records]


def in_this_process(*paths):
    plan = plan_replay(paths, Hints())
    return results(plan.sources, plan.model, models=plan.recorded_models)


def without(messages, *keys):
    return [{k: v for k, v in message.items() if k not in keys} for message in messages]


def assert_as_replayed(events, records, *paths):
    for own, stream in ((events, "action"), (records, "work")):
        replayed = replay(*paths, "--stream", stream)
        assert without(own, "journal", "epoch") == without(replayed, "journal", "epoch")


def record_shift(path, undated=()):
    """A packer whose tracker's clock jumps on and back, and which then is silent for 20 s."""
    header = Header(
        model=identify(Model.open("warehouse")),
        sources={"bench": 1.0},
        undated=undated,
        config=ready_config(),
    )
    work, shift, late = packing(120), 0.0, 0.0
    with closing(Recorder(Record(path=path), header)) as recorder:
        for row in range(len(work)):
            shift += {250: 3600, 520: -7200}.get(row, 0)
            unix = BEGAN + row / 10 + late
            if row in (100, 800):
                badge = json.dumps({"key": "badge", "value": f"worker-{row}"})
                recorder.record(Packet("bench", 0, unix, MARK, badge))
            if row == 800:
                recorder.record(Packet("bench", 0, unix + 1, SILENCE))
                shift, late, unix = shift + 20, 20, unix + 20
            frame = work[row : row + 1]
            recorder.record(Packet("bench", 0, unix, poses=replace(frame, t=frame.t + shift)))
    return path


def test_a_recording_with_clock_jumps_a_silence_and_marks_gives_what_its_replay_does(tmp_path):
    events, records = in_this_process(path := record_shift(tmp_path / "shift.mcap"))
    assert_as_replayed(events, records, path)
    assert [event["reason"] for event in events].count("lost") == 3
    assert {"mark", "reach", "cycle", "posture"} <= {record["type"] for record in records}


def test_a_clock_jump_is_bridged_only_where_the_frames_were_dated(tmp_path):
    dated, undated = (
        without(in_this_process(record_shift(tmp_path / name, names))[0], "journal", "epoch")
        for name, names in (("live.mcap", ()), ("file.mcap", ("bench",)))
    )
    assert all(BEGAN <= event["time"] <= BEGAN + 141 for event in dated)
    assert without(dated, "time") != without(undated, "time")


def test_the_deaths_of_sinks_in_a_recording_are_repeated():
    paths = sorted((STORED / "3/restarts").glob("*.mcap"))
    events, records = in_this_process(*paths)
    assert_as_replayed(events, records, *paths)
    assert "restart" in {event["reason"] for event in events}


def file_of(folder, name, poses):
    write_take(path := folder / f"{name}.csv", poses.t, poses.xyz)
    return FileSource(name=name, path=path, speed=None)


def test_a_station_gives_one_person_as_one_view_hands_over_to_the_other(tmp_path):
    whole, model = take(90), Model.open("warehouse")
    views = {
        "left": rows(whole, whole.t < 55),
        "right": seen_from(ASIDE, rows(whole, whole.t > 20)),
    }
    rig = StationFile.of(list(views), Rig((Placement(), ASIDE)))
    (calibration := tmp_path / "bench.json").write_text(rig.model_dump_json())
    sensors = {name: file_of(tmp_path, name, view) for name, view in views.items()}
    station = Station(name="bench", sources=tuple(views), calibration=calibration).among(sensors)

    events, _ = results([*sensors.values(), station], model)
    alone, _ = results([file_of(tmp_path, "whole", whole)], model)
    assert {(event["source"], event["person"]) for event in events} == {("bench", "1")}
    assert [event["action"] for event in events] == [event["action"] for event in alone]


class Failing(FileSource):
    def stream(self):
        yield next(super().stream())[:299]
        raise InputError("row 300 is damaged")


def test_a_source_that_fails_is_ended_and_stops_no_other(tmp_path):
    good = file_of(tmp_path, "good", take(60))
    bad, events = Failing(name="bad", path=good.path, speed=None), []
    with pytest.raises(InputError, match="row 300"):
        for output in process([bad, good], Model.open("warehouse")):
            events += output.events
    last = {event.source: event for event in events}
    assert last["bad"].reason == last["good"].reason == "stopped"
    assert last["bad"].t < 50 < last["good"].t
    assert [event.seq for event in events] == list(range(1, len(events) + 1))


def test_with_no_model_it_gives_the_joints_alone(tmp_path):
    poses = take(30)
    outputs = list(process([file_of(tmp_path, "take", poses)], None))
    read = Poses.join([p.poses for output in outputs for p in output.packets if p.poses])
    np.testing.assert_allclose(read.xyz, poses.xyz, atol=1e-3)
    assert not any(output.events or output.records for output in outputs)
