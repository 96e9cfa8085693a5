import json
import os
import signal

import numpy as np
import pytest

from calibration.placement import Placement, Rig
from calibration.poses import Poses
from edge.config import load_config
from engines.errors import InputError
from nodes.capture.cameras.video.source import VideoSource
from nodes.capture.takes import read_poses
from nodes.files.hints import Hints
from nodes.files.station_calibration import StationFile, read_rig
from research.synthetic.views import ASIDE, rows, seen_from, take
from tests.support.pipeline import (
    Tracker,
    analyzed,
    assert_whole,
    edge,
    json_lines,
    replay,
    stories,
    write_take,
)

BENCH = {"name": "bench", "sources": ["left", "right"], "calibration": "bench.json"}


def write_rig(folder):
    stored = StationFile.of(BENCH["sources"], Rig((Placement(), ASIDE)))
    (folder / "bench.json").write_text(stored.model_dump_json())


def file_sources(folder, *views):
    for name, view in zip(BENCH["sources"], views, strict=True):
        write_take(folder / f"{name}.csv", view.t, view.xyz)
    return [
        {"name": n, "kind": "file", "path": f"{n}.csv", "speed": None} for n in BENCH["sources"]
    ]


def actions(events):
    return [event["action"] for event in events if event["kind"] == "start"]


def test_a_calibrated_station_counts_each_action_once_as_one_view_hands_over(pipeline, tmp_path):
    whole = take(90)
    views = rows(whole, whole.t < 55), seen_from(ASIDE, rows(whole, whole.t > 20))
    zone = {"name": "floor", "source": "bench", "polygon": [[-9, -9], [9, -9], [9, 9], [-9, 9]]}
    config = pipeline.configure(*file_sources(tmp_path, *views), stations=[BENCH], zones=[zone])
    assert "edge calibrate" in edge("run", "--config", config, status=2).stderr

    found = json.loads(edge("calibrate", "--config", config, "--station", "bench", "--json").stdout)
    right = found["sensors"]["right"]
    assert right["position"] == pytest.approx(ASIDE.position, abs=0.01)
    assert (right["heading"], right["offset"]) == pytest.approx((70, 2.9), abs=0.05)
    assert found["error"] < 0.005
    assert (tmp_path / "bench.png").read_bytes().startswith(b"\x89PNG")

    events = json_lines(edge("run", "--config", config, "--json").stdout)
    assert_whole(events)
    assert {(e["source"], e["person"], e["zone"]) for e in events} == {("bench", "1", "floor")}
    alone = analyzed(write_take(tmp_path / "whole.csv", whole.t, whole.xyz))
    assert actions(events) == actions(alone)
    assert len(actions(alone)) > 10

    files = tmp_path / "left.csv", tmp_path / "right.csv"
    fused = replay(*files, "--fuse", "--calibration", tmp_path / "bench.json")
    assert stories(fused)["fused", "1"] == stories(events)["bench", "1"]


@pytest.mark.realtime
def test_a_live_station_outlasts_a_sensor_and_replays_as_it_ran(pipeline, tmp_path):
    write_rig(tmp_path)
    left, right = Tracker("left"), Tracker("right")
    sources = [tracker.source | {"lost_after": 3} for tracker in (left, right)]
    pipeline.start(*sources, stations=[BENCH | {"wait": 1}], record={"path": "shift.mcap"})
    whole, frames = take(600), iter(range(6000))
    aside = seen_from(ASIDE, whole)

    def feed(status_is_met, *trackers):
        def step(status):
            row = slice(first := next(frames), first + 1)
            for tracker in trackers:
                view = whole if tracker is left else aside
                tracker.send(view.t[row], view.xyz[row])
            return status_is_met(status["sources"])

        return pipeline.until(step)["sources"]

    sources = feed(lambda s: s["bench"]["state"] == "ok" and s["bench"]["people"], left, right)
    assert (sources["left"]["station"], sources["left"]["people"]) == ("bench", 1)
    os.kill(pipeline.status()["nodes"]["capture/left"]["pid"], signal.SIGKILL)
    sources = feed(lambda s: s["bench"]["state"] == "degraded", right)
    assert sources["bench"]["why"].startswith("left: ")
    before = len(pipeline.printed)
    feed(lambda s: len(pipeline.printed) > before + 2, right)
    feed(lambda s: s["bench"]["state"] == "ok", left, right)
    pipeline.until(lambda s: s["sources"]["bench"]["state"] == "no_signal")
    events = pipeline.stop()

    assert_whole(events)
    assert set(stories(events)) == {("bench", "1")}
    assert [e["reason"] for e in events if e["reason"] != "boundary"] == ["appeared", "lost"]
    assert stories(analyzed(tmp_path / "shift.mcap")) == stories(events)


def test_a_station_goes_on_after_the_inference_node_dies(pipeline, tmp_path):
    (tmp_path / "bench.json").write_text('{"sensors": {"left": {}, "right": {}}}')
    twins = [{"name": name, "kind": "simulated", "people": 2} for name in BENCH["sources"]]
    pipeline.start(*twins, stations=[BENCH])
    status = pipeline.until(lambda s: s["sources"]["bench"]["people"] and pipeline.printed)
    os.kill(status["nodes"]["inference"]["pid"], signal.SIGKILL)
    pipeline.until(lambda _: any(e["reason"] == "restart" for e in pipeline.printed))
    pipeline.until(lambda s: pipeline.printed[-1]["kind"] == "start" and s["ready"])
    events = pipeline.stop()
    assert_whole(events)
    assert {(event["source"], event["origin"]) for event in events} == {("bench", "simulated")}


def test_convert_places_the_views_by_itself_in_the_first_ones_frame(tmp_path):
    whole = take(40)
    file_sources(tmp_path, rows(whole, whole.t < 30), seen_from(ASIDE, rows(whole, whole.t > 8)))
    edge("convert", "left.csv", "right.csv", "out.csv", "--fuse", cwd=tmp_path)
    fused = Poses.join(list(read_poses(tmp_path / "out.csv", Hints())))
    assert fused.t == pytest.approx(whole.t, abs=0.01)
    assert np.abs(fused.xyz - whole.xyz).max() < 0.03


@pytest.mark.realtime
def test_live_sensors_are_calibrated_with_their_delays(pipeline, tmp_path):
    left, right = Tracker("left"), Tracker("right")
    config = pipeline.configure(left.source, right.source, stations=[BENCH])
    whole = take(30)
    for tracker, view in ((left, whole), (right, seen_from(ASIDE, whole))):
        tracker.send(view.t, view.xyz)  # it waits in the socket until the command binds
    done = edge("calibrate", "--config", config, "--station", "bench", "--duration", 2)
    assert "heading 70.0°" in done.stdout
    stored = json.loads((tmp_path / "bench.json").read_text())["sensors"]["right"]
    assert stored["offset"] == pytest.approx(2.9, abs=0.02)
    assert abs(stored["delay"]) < 2


def test_videos_are_one_source_by_pose2sims_calibration(data):
    folder = data / "video/four-cameras"
    videos = sorted(folder.glob("*.mp4"))
    events = analyzed(*videos, fuse=True, calibration=folder / "calibration.toml")
    assert_whole(events)
    near = [e for e in events if np.hypot(e["position"][0] + 1.1, e["position"][1]) < 1]
    assert {(e["source"], e["person"]) for e in near} == {("fused", "1")}
    assert near[0]["position"] == pytest.approx([-1.4, -0.03, 0.9], abs=0.15)  # Pose2Sim's hips


def test_videos_of_another_shape_than_their_calibration_are_refused(data, tmp_path):
    folder = data / "video/four-cameras"
    (tmp_path / "a.toml").write_text(
        (folder / "calibration.toml").read_text().replace("1088", "1920")
    )
    flags = "--fuse", "--calibration", tmp_path / "a.toml"
    done = edge("convert", *sorted(folder.glob("*.mp4")), tmp_path / "out.csv", *flags, status=2)
    assert "cam_01 was calibrated at 1920×1920" in done.stderr
    assert not (tmp_path / "out.csv").exists()


def test_a_cameras_frame_is_levelled_and_can_be_stored(data, pipeline, tmp_path):
    videos = sorted((data / "video/four-cameras").glob("*.mp4"))
    sources = [{"name": v.stem, "kind": "video", "path": str(v), "hands": False} for v in videos]
    stated = str(data / "faults/camera-zero-origin.toml")
    station = {"name": "lab", "sources": [v.stem for v in videos], "calibration": stated}
    command = "calibrate", "--config", pipeline.configure(*sources, stations=[station])
    assert "never overwritten" in edge(*command, "--station", "lab", status=2).stderr

    edge(*command, "--station", "lab", "--out", tmp_path / "lab.toml")
    cameras = [VideoSource(name=video.stem, path=video) for video in videos]
    found, true = (
        read_rig(path, cameras).placements
        for path in (tmp_path / "lab.toml", data / "video/four-cameras/calibration.toml")
    )
    for one, other in zip(found, true, strict=True):
        assert one.angles[1:] == pytest.approx(other.angles[1:], abs=3.5)
        assert one.position[2] == pytest.approx(other.position[2], abs=0.3)
        assert one.lens.camera == other.lens.camera


def test_a_calibration_by_hand_may_be_in_millimetres(tmp_path):
    whole = take(5)
    file_sources(tmp_path, whole, seen_from(ASIDE, whole))
    right = {"position": [2000, -1500, 100], "heading": 70, "offset": 2.9}
    (tmp_path / "a.json").write_text(json.dumps({"sensors": {"left": {}, "right": right}}))
    flags = "--fuse", "--calibration", "a.json"
    done = edge("convert", "left.csv", "right.csv", "out.csv", *flags, cwd=tmp_path)
    assert "units mm" in done.stderr
    fused = Poses.join(list(read_poses(tmp_path / "out.csv", Hints())))
    assert fused.xyz == pytest.approx(whole.xyz, abs=0.03)


def test_views_that_hardly_overlap_are_refused(pipeline, tmp_path):
    whole = take(60)
    views = rows(whole, whole.t < 31), seen_from(ASIDE, rows(whole, whole.t > 29))
    config = pipeline.configure(*file_sources(tmp_path, *views), stations=[BENCH])
    done = edge("calibrate", "--config", config, "--station", "bench", status=2)
    assert "too little overlap" in done.stderr
    assert not (tmp_path / "bench.json").exists()


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"stations": [BENCH | {"sources": ["left", "rihgt"]}]}, "did you mean 'right'"),
        ({"stations": [BENCH | {"sources": ["left"]}]}, "at least 2"),
        ({"stations": [BENCH | {"name": "left"}]}, "rename one"),
        ({"stations": [BENCH, BENCH | {"name": "other"}]}, "is in 'bench' already"),
        ({"stations": [BENCH | {"wiat": 1}]}, "did you mean 'wait'"),
    ],
)
def test_a_faulty_station_is_named(pipeline, change, told):
    sources = [{"name": name, "kind": "simulated"} for name in BENCH["sources"]]
    with pytest.raises(InputError, match=told):
        load_config(pipeline.configure(*sources, **change))
