import os
import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from calibration.camera import Mounting
from calibration.poses import STANDARD, Poses
from edge.view.playback import play_recordings
from engines.pose.frame import Frame
from engines.stages.packet import Packet
from nodes.capture.cameras.video.pictures import frame_of
from nodes.storage.recordings import footage_writer
from nodes.storage.recordings.format import (
    Header,
    ModelIdentity,
    read_entries,
    read_footage,
    read_images,
)
from nodes.storage.recordings.recorder import Record, Recorder
from nodes.transport.wire import decode, encode
from tests.support.cameras.faces import Blind
from tests.support.cameras.videos import number_of, numbered
from tests.support.pipeline import until

NOBODY = np.empty((0, 3), np.float32)


def packet(number, size=(160, 96), depth=False):
    frame = frame_of(number / 10, numbered(number, size))
    if depth:
        metres = np.full(size[::-1], 1000 + number, np.uint16)
        frame = Frame(frame.t, frame.camera, metres, 0.001, frame.colour)
    xyz = np.zeros((1, len(STANDARD), 3), np.float32)
    poses = Poses(np.array([frame.t]), ["1"], xyz, levelled=True)
    poses = replace(poses, pixels=xyz[..., :2] + number)
    return decode(encode(Packet("cam", number, 1e9, poses=poses, frame=frame, heads=NOBODY)))


@pytest.fixture
def no_faces(monkeypatch):
    monkeypatch.setattr(footage_writer, "OnnxGraph", lambda _: Blind())
    monkeypatch.setattr(footage_writer.model_files, "graph", lambda _: None)


def recording(path, **settings):
    header = Header(
        model=ModelIdentity(name="warehouse", folder="warehouse", sha256=""),
        sources={"cam": 1, "slow": 1},
        mountings={"cam": Mounting(), "slow": Mounting()},
        config={"record": {"path": path.name}},
    )
    return closing(Recorder(Record(path=path, images=True, **settings), header))


def record(path, packets, **settings):
    with recording(path, **settings) as recorder:
        for each in packets:
            recorder.record(each)
            recorder.flush(wait=10)
    return list(Record(path=path).files().values())


def test_each_file_within_the_budget_has_the_picture_for_each_of_its_frames(tmp_path):
    files = record(tmp_path / "a.mcap", map(packet, range(300)), max_mb=0.2)
    assert len(files) > 1
    assert not (tmp_path / "a.mcap").exists()
    assert sum(file.stat().st_size for file in files) <= 0.2 * 2**20
    for file in files:
        times = [entry.poses.t[0] for entry in read_entries(file)]
        shown = [(p.t, number_of(p.colour), p.joints[0, 0, 0]) for _, p in read_footage(file)]
        assert shown == [(t, round(10 * t), round(10 * t)) for t in times]


def test_depth_is_kept_exactly_beside_colour_of_any_size(tmp_path):
    packets = [packet(n, size, depth=True) for n, size in enumerate([(160, 96), (321, 241)])]
    (file,) = record(tmp_path / "a.mcap", packets)
    assert [(f.depth[0, 0], f.colour) for _, f in read_images(file)] == [(1000, None), (1001, None)]
    assert [p.colour.shape for _, p in read_footage(file)] == [(96, 160, 3), (240, 320, 3)]


def test_blurred_pictures_are_in_the_file_of_their_joints_within_the_budget(tmp_path, no_faces):
    files = record(tmp_path / "a.mcap", map(packet, range(150)), max_mb=0.15, blur_heads=True)
    assert len(files) > 1
    assert sum(file.stat().st_size for file in files) <= 0.15 * 2**20
    for file in files:
        times = [entry.poses.t[0] for entry in read_entries(file)]
        shown = [(picture.t, picture.joints[0, 0, 0]) for _, picture in read_footage(file)]
        assert shown == [(t, round(10 * t)) for t in times]


def test_joints_never_wait_for_pictures_and_too_many_pictures_are_left_out(tmp_path, monkeypatch):
    may_go_on = threading.Event()
    monkeypatch.setattr(footage_writer, "OnnxGraph", lambda _: may_go_on.wait() and Blind())
    with recording(tmp_path / "a.mcap", blur_heads=True) as recorder:
        try:
            for number in range(50):
                recorder.record(packet(number))
                assert recorder.flush(wait=60, pictures=False)
            assert len(list(read_entries(tmp_path / "a.mcap", quiet=True))) == 50
        finally:
            may_go_on.set()
    assert len(list(read_footage(tmp_path / "a.mcap"))) == footage_writer.MAX_WAITING_TO_BLUR
    assert recorder.status()["dropped"] == 50 - footage_writer.MAX_WAITING_TO_BLUR


def test_a_camera_that_falls_silent_has_its_last_pictures_stored(tmp_path, no_faces, monkeypatch):
    monkeypatch.setattr(footage_writer, "IDLE_S", 0.01)
    with recording(tmp_path / "a.mcap", blur_heads=True) as recorder:
        recorder.record(packet(0))
        until(lambda: recorder.flush(60) and list(read_footage(tmp_path / "a.mcap")))


def test_with_no_face_network_the_status_says_why_pictures_are_blurred_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)
    with recording(tmp_path / "a.mcap", blur_heads=True) as recorder:
        recorder.record(packet(0))
    assert "BlazeFace could not be downloaded" in recorder.status()["blur_error"]
    assert len(list(read_footage(tmp_path / "a.mcap"))) == 1


def test_the_viewer_shows_all_pictures_though_one_cameras_were_stored_later(tmp_path, no_faces):
    with recording(tmp_path / "a.mcap", blur_heads=True) as recorder:
        recorder.record(replace(packet(0), source="slow"))
        for number in range(25):
            recorder.record(packet(number))
        recorder.flush(wait=60)
    sent = play_recordings([tmp_path / "a.mcap"], "warehouse")
    shown = [(one["source"], one["picture"].t) for family, one, _ in sent if family == "colour"]
    shown.sort(key=lambda one: one[0] != "slow")  # the first two have the same Unix time
    assert shown == [("slow", 0), *(("cam", number / 10) for number in range(25))]
