"""From images to events, through the real SDK."""

import csv
import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from calibration.camera import Intrinsics, Mounting
from calibration.poses import JOINT, STANDARD
from engines.ddskel.datasets import utd_mhad
from engines.ddskel.evaluation import held_out
from engines.dest.evaluation.metrics import matches
from engines.pose.frame import ColourLens, Frame
from engines.simulation import render
from engines.spans import Span
from nodes.capture.takes import read_poses
from nodes.files.hints import Hints
from nodes.storage.recordings.format import read_images
from research.synthetic.filming import CAMERA, ON_A_WALL, film, photograph, standing, write_folder
from tests.support.cameras.software_camera import record
from tests.support.pipeline import (
    analyzed,
    assert_whole,
    edge,
    json_lines,
    until,
    work,
    write_take,
)

RATE = 10
IN_A_CORNER = Mounting(2.0, 17)
D435 = Intrinsics(640, 480, 385, 385, 319.5, 239.5)  # its depth lens, in the mode that is asked for


def calibrated(recording, mounting):
    stated = json.dumps({"height": mounting.height, "tilt": mounting.tilt})
    recording.with_suffix(".calibration.json").write_text(stated)
    return recording


def segments(events):
    ends = [event for event in events if event["kind"] == "end"]
    return [
        Span(round((end["t"] - end["duration"]) * RATE), round(end["t"] * RATE), end["action"])
        for end in ends
        if end["duration"]
    ]


def joints_in(path):
    with path.open() as file:
        rows = list(csv.DictReader(file))
    cells = [
        [row[f"{joint}_{axis}"] or "nan" for joint in STANDARD for axis in "xyz"] for row in rows
    ]
    return np.array(cells, float).reshape(len(rows), -1, 3)


@pytest.mark.slow
def test_a_filmed_worker_gives_the_actions_that_its_joints_give(tmp_path):
    times, xyz, _ = work(seed=20, seconds=60, rate=RATE)
    xyz = np.add(xyz, (0, 3.4, 0))  # they roam 1.5 m to either side of the advised distance
    room = render.room(clutter=6, back=7.5, clear=xyz[:, JOINT["pelvis"], :2])
    frames = [
        film([joints], room, IN_A_CORNER, t, colour=False, camera=D435)
        for t, joints in zip(times, xyz, strict=True)
    ]
    recording = calibrated(record(tmp_path / "filmed.db3", frames, rate=RATE), IN_A_CORNER)
    events = analyzed(recording, write_take(tmp_path / "direct.csv", times, xyz))

    assert_whole(events)
    filmed, direct = ([e for e in events if e["source"] == name] for name in ("filmed", "direct"))
    assert {event["person"] for event in filmed} == {"1"}
    truth, guess = segments(direct), segments(filmed)
    assert len(truth) >= 20
    f1_50 = 200 * len(matches(truth, guess, 0.5)) / (len(truth) + len(guess))
    print(f"F1@50 {f1_50:.1f}, over {len(truth)} actions")
    assert f1_50 >= 80
    for event in filmed:
        pelvis = xyz[round(event["t"] * RATE), JOINT["pelvis"]]
        assert np.linalg.norm(event["position"] - pelvis) < 0.4


def test_real_squats_and_pick_ups_are_low_and_arm_waves_are_not(data, tmp_path):
    low = {"squat": 27, "pick-up": 21}
    for name, number in (low | {"swipe-left": 1, "swipe-right": 2, "wave": 3}).items():
        samples = list(
            utd_mhad.read_clip(data / f"utd-mhad/test/a{number}_s6_t1_depth.mat", every=3)
        )
        # A clip is no longer than its action, so the person first stands for a moment, and after.
        samples = held_out.in_a_room(
            [samples[0]] * RATE + samples + [samples[-1]] * RATE, seed=number
        )
        frames = [Frame(0, s.camera, (s.depth * 1000).astype(np.uint16), 0.001) for s in samples]
        write_folder(tmp_path / name, frames, RATE)
    # A squat with the arms held out is exercise, which `warehouse` calls unknown.
    for model, expected in (("warehouse-1", set(low)), ("warehouse", {"pick-up"})):
        events = analyzed(*tmp_path.iterdir(), model=model)
        assert len({event["source"] for event in events}) == 5
        lowly = [e for e in events if e["action"] in ("bend", "pick_low", "place_low")]
        assert {event["source"] for event in lowly} == expected


@pytest.mark.parametrize("finder", ["blazepose", "ddskel"])
def test_real_people_are_found_with_human_proportions_and_a_robot_is_not(data, tmp_path, finder):
    counts = {"cleaning-whiteboard": 1, "person-standing": 1, "two-people-moving": 2, "robot": 0}
    bones = [
        ("left_shoulder", "right_shoulder", 0.25, 0.5),
        ("neck", "pelvis", 0.35, 0.65),
        *((f"{side}_shoulder", f"{side}_elbow", 0.17, 0.42) for side in ("left", "right")),
        *((f"{side}_elbow", f"{side}_wrist", 0.15, 0.38) for side in ("left", "right")),
    ]
    for name, count in counts.items():
        folder = write_folder(tmp_path / name, [photograph(data, name)])
        (poses,) = read_poses(folder, Hints(finder=finder))
        people = [xyz for xyz in poses.xyz if not np.isnan(xyz).all()]
        assert len(people) == count, name
        for xyz in people:
            assert np.isnan(xyz[JOINT["left_ankle"]]).all()  # nobody's feet are in view
            for one, other, least, most in bones:
                length = np.linalg.norm(xyz[JOINT[one]] - xyz[JOINT[other]])
                assert least < length < most or ("elbow" in one + other and np.isnan(length)), name


@pytest.mark.parametrize("finder", ["blazepose", "ddskel"])
def test_a_real_bag_and_an_empty_room_give_no_events(data, tmp_path, finder):
    rooms = [film([], render.room(seed, clutter=12, clear=[(0, 0)])) for seed in range(4)]
    empty = write_folder(tmp_path / "empty", [frame for frame in rooms for _ in range(6)])
    assert not analyzed(data / "formats" / "realsense-no-person.bag", empty, finder=finder)


def test_convert_gives_upright_joints_from_a_tilted_camera_with_two_lenses(tmp_path):
    """Colour is rendered from a second place, as a RealSense takes it."""
    person, aside = standing(0.3, 2.8), 0.06
    lens = ColourLens(
        Intrinsics(424, 240, 300, 300, 211.5, 119.5),
        np.float32(np.c_[np.eye(3), (aside, 0, 0)]),
        np.zeros(5, np.float32),
    )
    shifted = np.add(person, (aside, 0, 0))
    colour = film([shifted], render.room(clutter=0), camera=lens.camera).colour
    frames = [replace(film([person], t=i / 15), colour=colour, lens=lens) for i in range(4)]
    recording = record(tmp_path / "a.db3", frames)
    edge("calibrate", recording)
    edge("convert", recording, tmp_path / "a.csv")
    found = joints_in(tmp_path / "a.csv")
    assert len(found) == len(frames)
    assert np.nanmedian(np.linalg.norm(found - shifted, axis=-1)) < 0.08


def test_with_no_camera_it_says_so_before_any_node_starts_and_stays_up(pipeline):
    pipeline.start({"name": "camera", "kind": "realsense", "serial": "000", "finder": "ddskel"})
    status = pipeline.until(lambda status: status["sources"]["camera"]["state"] == "no_signal")
    assert status["ready"]
    assert "no RealSense camera" in pipeline.log.splitlines()[0]
    assert not pipeline.stop()


def test_the_axis_is_published_and_images_are_recorded_only_where_asked(pipeline, tmp_path):
    frame = film([standing()], colour=False)
    folder = calibrated(write_folder(tmp_path / "site", [frame] * 600), ON_A_WALL)
    camera = {"kind": "realsense", "path": "site"}
    pipeline.start(
        {"name": "open", "publish": ["axis"], **camera},
        {"name": "private", **camera},
        record={"path": "shift.mcap", "images": True},
    )
    picture = until(lambda: pipeline.messages("axis/open/"))[0]
    until(lambda: pipeline.messages("state/private/"))
    pipeline.stop()

    assert {topic for topic, _ in pipeline.heard if topic.startswith(("axis", "depth"))} == {
        "axis/open/"
    }
    axis = np.frombuffer(picture["data"], np.uint8).reshape(picture["height"], picture["width"])
    body = render.render([standing()], render.floor(), CAMERA, ON_A_WALL).mask
    assert (axis > 127).sum() > 100
    assert body[axis > 127].mean() > 0.9
    _, kept = next(read_images(tmp_path / "shift.mcap"))
    np.testing.assert_array_equal(kept.depth, frame.depth)

    for path in sorted(folder.glob("depth/*"))[15:]:
        path.unlink()
    config = pipeline.configure({"name": "private", **camera}, record={"path": "bare.mcap"})
    assert json_lines(edge("run", "--config", config, "--json").stdout)
    assert not list(read_images(tmp_path / "bare.mcap"))


# Software devices are not listed among those that are plugged in, so this lists one, and films.
PLUGGED_IN = """
import threading, time, types
import pyrealsense2 as rs
from dataclasses import replace
from research.synthetic.filming import film, standing
from tests.support.cameras.software_camera import SoftwareCamera

def context(frame=film([standing()], colour=False)):
    camera = SoftwareCamera(frame)
    def flood():
        start = time.monotonic()
        while True:
            camera.send(replace(frame, t=time.monotonic() - start))
            time.sleep(0.001)
    threading.Thread(target=flood, daemon=True).start()
    return types.SimpleNamespace(query_devices=lambda: [camera.device])

rs.context = context
from edge.cli import main
main()
"""


def test_a_camera_faster_than_the_finder_has_its_drops_counted(pipeline, monkeypatch, pytestconfig):
    monkeypatch.setattr("tests.support.pipeline.EDGE", [sys.executable, "-c", PLUGGED_IN])
    monkeypatch.chdir(pytestconfig.rootpath)
    pipeline.start({"name": "camera", "kind": "realsense", "finder": "ddskel"})
    until(lambda: pipeline.messages("state/camera/"))
    status = pipeline.until(lambda status: status["nodes"]["capture/camera"]["dropped"] > 100)
    assert status["nodes"]["inference"]["frames"] < status["nodes"]["capture/camera"]["frames"]
    events = pipeline.stop()
    assert_whole(events)
    assert {event["origin"] for event in events} == {"live"}


def test_a_bad_image_in_mid_recording_is_named_and_what_began_is_ended(tmp_path):
    folder = write_folder(tmp_path / "site", [film([standing()], colour=False)] * 20)
    Image.new("L", (320, 240)).save(folder / "depth" / "19.png")
    done = edge("replay", folder, "--json", status=2)
    assert "19.png is an 8-bit image" in done.stderr
    assert_whole(json_lines(done.stdout))


def test_a_cut_off_recording_is_named(tmp_path):
    path = record(tmp_path / "cut.db3", [film(t=i / 15, colour=False) for i in range(5)])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "cut.db3 is cut off" in edge("replay", path, status=2).stderr
