"""From ordinary video to events."""

import os
import pty
import subprocess
import time
from contextlib import suppress

import av
import numpy as np
import pytest

from nodes.storage.recordings.format import read_footage
from tests.support.cameras.videos import PASSWORD, USER, HttpCamera, rtsp_camera, write_video
from tests.support.pipeline import EDGE, analyzed, assert_whole, edge, json_lines, stories
from tests.support.ports import free_endpoint
from tests.support.viewing import drawn

BACK_WITHIN = 5.0  # seconds


def decoded(path):
    with av.open(path) as video:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in video.decode(video=0)]


@pytest.fixture(scope="module")
def visit(data, tmp_path_factory):
    """Three seconds of someone who stands in a room."""
    with av.open(data / "video/one-by-one.mp4") as video:
        shown = [f.to_ndarray(format="rgb24") for f, _ in zip(video.decode(video=0), range(110))]  # noqa: B905
    return write_video(tmp_path_factory.mktemp("clip") / "visit.mp4", shown[80:], rate=10)


def state(status):
    return status["sources"]["door"]


def why(status):
    return state(status).get("why") or ""


@pytest.mark.realtime
def test_an_rtsp_camera_is_followed_through_a_kill_a_stall_and_a_restart(pipeline, tmp_path):
    def seconds_until_frames_come():
        """Too many by up to a second, which is how often the status comes."""
        began, before = time.monotonic(), pipeline.status()["nodes"]["inference"]["frames"]
        pipeline.until(lambda status: status["nodes"]["inference"]["frames"] > before)
        pipeline.until(lambda status: state(status)["state"] != "no_signal")
        return time.monotonic() - began

    with rtsp_camera(tmp_path) as (server, _):
        typed = server.url.replace("//", f"//{USER}:{PASSWORD.replace('#', '%23')}@")
        pipeline.start({"name": "door", "kind": "video", "url": typed}, record={"path": "a.mcap"})
        seconds_until_frames_come()
        server.kill()
        pipeline.until(lambda status: "Connection refused" in why(status))
        server.start()
        after_a_restart = seconds_until_frames_come()
        with server.stalled():
            pipeline.until(lambda status: "does not answer" in why(status))
            assert state(pipeline.status())["state"] == "no_signal"
        after_a_stall = seconds_until_frames_come()
        assert pipeline.status()["nodes"]["capture/door"]["restarts"] == 0
        pipeline.stop()

    print(
        f"back in {after_a_restart:.1f} s after a restart and {after_a_stall:.1f} s after a stall"
    )
    assert max(after_a_restart, after_a_stall) < BACK_WITHIN
    recorded = (tmp_path / "a.mcap").read_bytes()
    assert b'"url":"*****' in recorded
    for text in (pipeline.log, repr(pipeline.heard), recorded.decode("latin-1")):
        assert PASSWORD[:5] not in text


@pytest.mark.parametrize(
    "source",
    [
        {"kind": "video", "url": "rtsp://admin:hunter/2@127.0.0.1/a"},
        {"kind": "video", "url": "rstp://admin:hunter2@127.0.0.1/a"},
        {"kind": "video", "url": "127.0.0.1/a?password=hunter2"},
        {"kind": "video", "path": "rtsp://admin:hunter2@127.0.0.1/a"},
        {"kind": "file", "path": "http://127.0.0.1/a.cgi?user=admin&pwd=hunter2"},
        {"kind": "rtsp://admin:hunter2@127.0.0.1/a"},
    ],
)
def test_a_password_in_a_mistaken_address_is_not_repeated(pipeline, source):
    done = edge("run", "--config", pipeline.configure({"name": "door", **source}), status=2)
    assert "hunter" not in done.stderr


def test_a_replay_shows_its_progress_on_a_terminal_and_gives_only_events_as_its_result(visit):
    ours, theirs = pty.openpty()
    command, shown = [*EDGE, "replay", visit, "--json"], b""
    terminal = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=terminal) as process:
        os.close(theirs)
        with suppress(OSError), open(ours, "rb", buffering=0) as screen:  # noqa: PTH123
            while more := screen.read(4096):
                shown += more
        events = json_lines(process.stdout.read().decode())
    assert process.returncode == 0
    assert b"replaying" in shown
    assert b"%" in shown
    assert_whole(events)
    assert {(event["source"], event["person"]) for event in events} == {("visit", "1")}


def test_convert_draws_over_the_real_picture_at_its_own_times(visit, tmp_path):
    edge("convert", visit, tmp_path / "seen.mp4")
    before, after = decoded(visit), decoded(tmp_path / "seen.mp4")
    assert [t for t, _ in after] == pytest.approx([t for t, _ in before])
    changed = np.abs(after[-1][1].astype(int) - before[-1][1]).max(axis=2) > 60
    assert 0.002 < changed.mean() < 0.05


def test_a_video_is_viewed_with_its_pictures_and_people(visit, tmp_path):
    edge("view", visit, "--save", tmp_path / "visit.rrd")
    view = drawn(tmp_path / "visit.rrd")
    assert len(view["/colour/visit", "EncodedImage:blob"]) == 30
    assert len(view["/room/visit/people/1", "Points3D:positions"]) > 20


def test_images_are_recorded_as_video_with_heads_blurred(pipeline, visit, tmp_path):
    record = {"path": "a.mcap", "images": True, "blur_heads": True}
    camera = {"name": "door", "kind": "video", "path": str(visit)}
    live = edge("run", "--config", pipeline.configure(camera, record=record), "--json").stdout
    assert stories(analyzed(tmp_path / "a.mcap")) == stories(json_lines(live))

    pictures = [picture for _, picture in read_footage(tmp_path / "a.mcap")]
    assert [picture.t for picture in pictures] == pytest.approx(np.arange(30) / 10)
    assert (tmp_path / "a.mcap").stat().st_size < 30 * pictures[0].colour.nbytes / 100
    kept, (_, original) = pictures[-1], decoded(visit)[-1]
    column, row = kept.joints[0, 2].astype(int)
    face = np.s_[row - 10 : row + 10, column - 10 : column + 10]
    detail = [
        np.abs(np.diff(image[face].astype(int), axis=0)).mean() for image in (kept.colour, original)
    ]
    assert detail[0] < detail[1] / 2
    assert np.abs(kept.colour.astype(int) - original).mean() < 5

    edge("convert", tmp_path / "a.mcap", tmp_path / "a.mp4")
    assert len(decoded(tmp_path / "a.mp4")) == 30


def test_a_camera_on_another_host_sends_its_colour_and_its_troubles(pipeline):
    with HttpCamera() as camera:
        remote = {"endpoint": free_endpoint()}
        pipeline.start({"name": "door", "kind": "video", "url": camera.url, "remote": remote})
        with subprocess.Popen([*EDGE, "capture", "--config", pipeline.config]) as far:
            try:
                pipeline.until(lambda status: status["nodes"]["inference"]["frames"] > 5)
                usual = camera.picture
                camera.picture = lambda number: usual(number, (320, 240))
                status = pipeline.until(lambda status: "160×96 to 320×240" in why(status))
            finally:
                far.terminate()
    assert state(status)["state"] == "degraded"


def test_someone_at_home_sits_with_no_pick_and_lies_after_a_fall(data):
    falls = [path.stem for path in data.glob("video/home/*fall*")]
    events = analyzed(*(data / f"video/home/{name}.mp4" for name in ["s2-adl23", *falls]))
    ends = [event for event in events if event["kind"] == "end"]
    seated = [end for end in ends if end["source"] == "s2-adl23"]
    sitting = sum(end["duration"] for end in seated if end["action"] == "sit")
    assert sitting > 0.8 * sum(end["duration"] for end in seated)
    assert not [end for end in seated if end["action"].startswith(("pick", "place"))]
    last = {end["source"]: end["action"] for end in ends}
    assert [last[name] for name in falls] == ["lie"] * 6
