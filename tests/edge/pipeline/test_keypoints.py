"""2D keypoints through the commands, the `zmq` source, a recording and the API."""

import json
import runpy
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
import yaml

import edge
from calibration.poses import Poses
from nodes.capture.live_keypoints import LiveInput
from nodes.capture.sources.zmq import ZmqSource, parse
from nodes.files.hints import KeypointHints
from nodes.source import Degraded, Malformed
from tests.support import pipeline as commands
from tests.support.mocap.listening import Listening
from tests.support.people.keypoints import COCO, SIZE, detected, lifted, worker
from tests.support.pipeline import Tracker, analyzed, replay, stories, until
from tests.support.ports import free_endpoint

TAKE = worker(seconds=40)
SEEN = detected(TAKE)
ARRAY = {"layout": "coco", "rate": 10}


def messages(keypoints, key="keypoints"):
    named = (dict(zip(COCO, person.tolist(), strict=True)) for person in keypoints)
    return [msgpack.packb({"t": number / 10, key: each}) for number, each in enumerate(named)]


def received(sent, **hints):
    live = LiveInput(KeypointHints(**hints), "a")
    return [reading for message in sent for reading in live.convert([parse(message)])]


def wrist_bin(tmp_path):
    """A config with a bin in the picture, where the wrist is highest."""
    wrists = SEEN[:, COCO.index("right_wrist"), :2] / SIZE
    top = wrists[wrists[:, 1].argmin()]
    bins = [{"name": "shelf", "picture": [(top - 0.03).tolist(), (top + 0.03).tolist()]}]
    (tmp_path / "site.yaml").write_text(yaml.safe_dump({"bins": bins}))
    return tmp_path / "site.yaml"


def test_a_file_the_api_and_a_processor_agree_and_say_that_depth_is_estimated(tmp_path):
    np.save(tmp_path / "joints.npy", SEEN)
    events = replay(tmp_path / "joints.npy", "--layout", "coco", "--rate", 10)
    result, pushed = edge.analyze(SEEN, name="joints", **ARRAY), []
    with edge.Processor(layout="coco", live=False) as processor:
        for t, keypoints in zip(TAKE.t, SEEN, strict=True):
            pushed += processor.push_joints(t, keypoints).events
    pushed += processor.close().events
    for others in (result.events, pushed):
        assert stories(event.to_message() for event in others) == stories(events)

    in_3d = edge.analyze(TAKE.xyz, layout="standard", rate=10)
    picks = [[a for a in r.actions.action if a.startswith("pick")] for r in (result, in_3d)]
    assert picks[0] == picks[1] != []
    assert {event["depth"] for event in events} == {"estimated"}
    assert {record["type"] for record in result.records} == {"posture", "lift"}
    assert all(r["depth"] == "estimated" and "depth" in r["assumed"] for r in result.records)
    assert not any("depth" in record or "depth" in record["assumed"] for record in in_3d.records)


def test_a_bin_in_the_picture_needs_its_size_and_then_sees_the_wrist(tmp_path, caplog):
    config = wrist_bin(tmp_path)
    np.save(tmp_path / "a.npy", SEEN)
    with pytest.raises(edge.InputError, match="image_size"):
        edge.analyze(tmp_path / "a.npy", config=config, **ARRAY)
    edge.analyze(SEEN, config=config, name="sizeless", **ARRAY)
    assert "sizeless: bins in the picture see nothing" in caplog.text

    np.save(tmp_path / "b.npy", SEEN / (*SIZE, 1))
    given = edge.analyze(tmp_path / "a.npy", config=config, image_size=SIZE, **ARRAY).work("reach")
    found = edge.analyze(tmp_path / "b.npy", config=config, **ARRAY).work("reach")
    assert {*given.bin} == {"shelf"} and "right" in {*given.hand}
    assert found.t.tolist() == given.t.tolist()


@pytest.mark.parametrize(
    ("key", "values"), [("keypoints", 3), ("keypoints", 2), ("joints", 3), ("joints", 2)]
)
def test_a_message_is_in_2d_by_its_key_or_by_its_values(key, values):
    poses = Poses.join(received(messages(SEEN[:30, :, :values], key)))
    assert np.array_equal(poses.xyz, lifted(SEEN[:30]).xyz) and {*poses.person} == {"1"}


def test_live_keypoints_that_cannot_be_trusted_say_why():
    normalised = messages(SEEN[:3] / (*SIZE, 1))
    assert all("image_size" in fault.why for fault in received(normalised))
    assert received(normalised, image_size=SIZE)[0].pixels == pytest.approx(lifted(SEEN[:1]).pixels)
    assert isinstance(received(messages(SEEN[:1]), dimensions=3)[0], Malformed)
    assert isinstance(parse(msgpack.packb({"t": 0, "keypoints": {"nose": [1]}})), Malformed)

    sideways = messages(SEEN[:60, :, [1, 0, 2]])
    assert isinstance(last := received(sideways)[-1], Degraded) and "--rotate" in last.why
    assert all(isinstance(reading, Poses) for reading in received(sideways, rotate=90))


@pytest.mark.slow
def test_a_live_source_gives_the_files_events_and_so_does_its_recording(pipeline):
    tracker, recording = Tracker("joints"), pipeline.folder / "shift.mcap"
    config = yaml.safe_load(wrist_bin(pipeline.folder).read_text())
    pipeline.start(
        tracker.source | {"image_size": list(SIZE)}, record={"path": str(recording)}, **config
    )
    for message in messages(SEEN):
        tracker.socket.send(message)
    until(lambda: len(pipeline.messages("state/")) >= len(SEEN))
    events = pipeline.stop()

    expected = edge.analyze(SEEN, name="joints", image_size=SIZE, **ARRAY).events
    assert stories(events) == stories(event.to_message() for event in expected)
    replayed = analyzed(recording)
    assert stories(replayed) == stories(events)
    assert {event["depth"] for event in events + replayed} == {"estimated"}
    work = commands.edge("replay", recording, "--stream", "work", "--json").stdout.splitlines()
    assert "reach" in {json.loads(line)["type"] for line in work}


def test_the_example_sends_a_detectors_people_and_its_empty_frames(monkeypatch):
    """YOLO's weights are not at hand, so its results are made up. The socket is the real one."""
    people = [np.zeros((0, 17, 3)), *np.stack([SEEN, SEEN + np.array([400, 0, 0])], axis=1)[:5]]
    results = [
        SimpleNamespace(boxes=[*each], keypoints=SimpleNamespace(data=each)) for each in people
    ]

    def predict(*_, **__):
        for result in results:
            time.sleep(1 / 30)  # as a camera paces its frames
            yield result

    model = SimpleNamespace(predict=predict)
    source = ZmqSource(name="a", endpoint=free_endpoint())
    monkeypatch.setitem(sys.modules, "ultralytics", SimpleNamespace(YOLO=lambda _: model))
    monkeypatch.setattr(sys, "argv", ["", source.endpoint, "0"])
    with Listening(source) as listening:
        script = runpy.run_path(
            str(Path(edge.__file__).parents[1] / "examples/python/send_keypoints.py")
        )
        poses = listening.take(11)
        script["socket"].close()
    assert np.isnan(poses.xyz[0]).all() and poses.person[1:] == ["1", "2"] * 5
