"""Live video, from a real RTSP server and from an HTTP camera."""

import ssl
import threading
import time
from contextlib import closing

import numpy as np
import pytest

from engines.pose.frame import Frame
from nodes.capture.cameras.video import live
from nodes.capture.cameras.video.live import LiveVideo, StreamClock
from nodes.capture.cameras.video.pictures import FrameSampler
from nodes.capture.cameras.video.source import VideoSource
from nodes.source import Degraded, Malformed, Quiet
from tests.support.cameras.secured import self_signed
from tests.support.cameras.videos import (
    PASSWORD,
    USER,
    HttpCamera,
    number_of,
    numbered,
    rtsp_camera,
    write_video,
)


def watching(**settings):
    source = VideoSource(name="camera", **settings).for_model(10)
    source.check()
    return closing(source.stream())


def logged_in(server, folder, password=PASSWORD, **settings):
    (folder / "password").write_text(password + "\n")
    return watching(url=server.url, username=USER, password_file=folder / "password", **settings)


def first(readings, kind, why=""):
    deadline, said = time.monotonic() + 30, set()
    for reading in readings:
        said.add(getattr(reading, "why", ""))
        if isinstance(reading, kind) and why in getattr(reading, "why", ""):
            return reading
        assert time.monotonic() < deadline, said
    raise AssertionError(said)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
@pytest.mark.realtime
def test_times_come_from_the_stream(tmp_path, codec):
    with rtsp_camera(tmp_path, codec) as (server, _), logged_in(server, tmp_path) as readings:
        frames = [first(readings, Frame) for _ in range(12)][2:]
    pictures = np.diff([number_of(frame.colour) for frame in frames])
    np.testing.assert_allclose(np.diff([frame.t for frame in frames]), pictures / 20, atol=1e-3)
    assert np.median(pictures) == 2


@pytest.mark.realtime
def test_a_reader_that_was_held_up_skips_to_the_present(tmp_path):
    with rtsp_camera(tmp_path) as (server, camera), logged_in(server, tmp_path) as readings:
        before = number_of(first(readings, Frame).colour)
        time.sleep(2.5)
        present = camera.number
        assert number_of(first(readings, Frame).colour) >= present - 10 > before + 20


@pytest.mark.realtime
def test_broken_frames_are_reported_and_never_passed_on(tmp_path):
    with rtsp_camera(tmp_path) as (server, camera), logged_in(server, tmp_path) as readings:
        first(readings, Frame)
        camera.spoil = lambda data: data[: len(data) // 2].ljust(len(data), b"\0")
        first(readings, Malformed, "broken frames")
        first(readings, Degraded, "broken frames")
        camera.spoil, mended = bytes, camera.number
        assert number_of(first(readings, Frame).colour) > mended - 10


def test_a_frozen_picture_is_silence_though_it_is_encoded_anew(tmp_path):
    with (
        rtsp_camera(tmp_path) as (server, camera),
        logged_in(server, tmp_path, frozen_after=1) as readings,
    ):
        first(readings, Frame)
        camera.picture = lambda _: numbered(7)
        first(readings, Quiet, "frozen")
        camera.picture = numbered
        first(readings, Frame)


def test_a_still_scene_and_a_looped_clip_are_not_frozen():
    detector, rng = live.FreezeDetector(), np.random.default_rng(0)
    noisy = (numbered(7) + rng.integers(0, 2, (96, 160, 3), np.uint8) for _ in range(30))
    looped = (numbered(number % 4) for number in range(30))
    assert not any(detector.still_for(t, image) for t, image in enumerate([*noisy, *looped]))


def test_a_wrong_password_is_named_as_the_cause_and_is_not_shown(tmp_path):
    with rtsp_camera(tmp_path) as (server, _), logged_in(server, tmp_path, "wrong-one") as readings:
        why = first(readings, Quiet, "refuses the user name or the password").why
    assert "wrong-one" not in why


@pytest.mark.slow
def test_a_camera_that_accepts_and_says_nothing_is_tried_again():
    with HttpCamera() as camera, watching(url=camera.url, timeout=0.5) as readings:
        camera.mute = True
        first(readings, Quiet, "does not answer")
        camera.mute = False
        first(readings, Frame)


def test_a_change_of_size_is_reported_and_followed():
    with HttpCamera() as camera, watching(url=camera.url) as readings:
        first(readings, Frame)
        camera.picture = lambda number: numbered(number, (320, 240))
        first(readings, Degraded, "from 160×96 to 320×240")
        assert first(readings, Frame).camera.width == 320


def test_a_password_can_go_into_the_query(tmp_path):
    (tmp_path / "password").write_text(PASSWORD + "\r\n", "utf-8-sig")
    with HttpCamera() as camera:
        url = camera.url + "?pwd={password}"
        with watching(url=url, password_file=tmp_path / "password") as readings:
            first(readings, Frame)
    assert camera.requests[0] == "/stream?pwd=s3%40cr%23et%26"


def test_a_certificate_is_checked(tmp_path):
    cert, key = self_signed(tmp_path, "camera")
    context, camera = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), HttpCamera()
    context.load_cert_chain(cert, key)
    camera.socket = context.wrap_socket(camera.socket, server_side=True)
    url = f"https://localhost:{camera.server_port}/stream"
    with camera:
        with watching(url=url) as readings:
            first(readings, Quiet, "cannot be opened: the certificate of localhost is not trusted")
        assert not camera.requests
        for trust in ({"ca": cert}, {"insecure": True}):
            with watching(url=url, **trust) as readings:
                first(readings, Frame)
        with watching(url=url.replace("localhost", "127.0.0.1"), ca=cert) as readings:
            first(readings, Frame)


@pytest.mark.slow
def test_a_file_at_an_address_is_played_once_in_real_time(tmp_path):
    path = write_video(tmp_path / "a.mkv", map(numbered, range(15)), rate=10)
    with HttpCamera(path) as camera, watching(url=camera.url) as readings:
        began = time.monotonic()
        frames = [reading for reading in readings if isinstance(reading, Frame)]
    assert time.monotonic() - began > 1.2
    assert number_of(frames[-1].colour) == 14


def test_a_webcam_that_is_absent_or_no_webcam_is_waited_for(tmp_path):
    with watching(device=tmp_path / "video0") as readings:
        first(readings, Quiet, "No such file")
        (tmp_path / "video0").touch()
        first(readings, Quiet, "Inappropriate ioctl")


@pytest.mark.slow
def test_a_call_that_hangs_past_every_timeout_restarts_the_node(monkeypatch):
    class Hanging:
        released = threading.Event()

        def open(self, timeout):
            self.released.wait()
            raise ValueError

    monkeypatch.setattr(live, "HUNG_AFTER_S", 0.1)
    with pytest.raises(RuntimeError, match="hangs"):
        first(LiveVideo(Hanging(), FrameSampler(10), 0.1, 5).readings(), Frame)
    Hanging.released.set()


def test_time_rises_evenly_through_a_streams_jumps_and_keeps_a_networks_delay_out():
    clock = StreamClock()
    stamps = [(50, 0), (50.1, 0.1), (50.2, 1.5), (50.3, 1.5), (9000, 1.6), (9000.1, 1.7), (3, 1.8)]
    times = [clock.time(stated, 100 + came) for stated, came in stamps]
    assert times == pytest.approx([0, 0.1, 0.2, 0.3, 1.6, 1.7, 1.8], abs=1e-3)


@pytest.mark.parametrize("drift", [-1e-4, 1e-4])
def test_a_cameras_drift_does_not_add_up_over_a_day(drift):
    clock = StreamClock()
    *_, last = (clock.time(second * (1 + drift), second) for second in range(86_401))
    assert last == pytest.approx(86_400, abs=0.01)
