"""`edge view` on a stored recording, and beside a pipeline that dies."""

import os
import shutil
import signal
import subprocess
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import parse_qs, urljoin, urlsplit
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil
import pytest

from edge.replay.models import model_for
from edge.view.palette import colours
from nodes.storage.recordings.format import read_recorded_events
from research.synthetic.filming import film, standing, write_folder
from tests.support.pipeline import EDGE, Tracker, edge, until
from tests.support.ports import free_port
from tests.support.viewing import drawn, running, timed

RECORDING = Path(__file__).parents[2] / "stored/2/first-warehouse.mcap"
BODY = "/room/take/people/1"


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    """Of a folder that holds a joints file too, saved in place of an earlier file."""
    folder = tmp_path_factory.mktemp("folder")
    shutil.copy(RECORDING, folder)
    shutil.copy(RECORDING.with_name("model-take.csv"), folder)
    (folder / "out.rrd").write_text("earlier")
    edge("view", folder, "--save", folder / "out.rrd")
    return timed(folder / "out.rrd")


def test_the_scores_at_an_event_are_those_of_its_action(view):
    names = list(colours([*model_for(None, [RECORDING]).card.actions, "unknown"]))
    times, scores = map(np.array, zip(*view["/scores/take/1", "Scalars:scalars"], strict=True))
    events = [event for event in read_recorded_events(RECORDING) if event["reason"] == "boundary"]
    assert len(events) > 20
    for event in events:
        within = event["time"] + (0.1 if event["kind"] == "start" else -0.2)
        assert names[scores[np.abs(times - within).argmin()].argmax()] == event["action"]


def luminance(rgba):
    channels = np.array(list(rgba.to_bytes(4, "big")[:3])) / 255
    return ((channels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]


def test_a_label_can_be_read_in_both_themes_and_stands_among_its_joints(view):
    assert view[f"{BODY}/label", "Points3D:labels"][0][1] == ["1: stand"]
    (rgba,) = {colour for _, (colour,) in view[f"{BODY}/label", "Points3D:colors"]}
    for behind in (0xECECECFF, 0x1C1C1CFF):
        darker, lighter = sorted(map(luminance, (rgba, behind)))
        assert (lighter + 0.05) / (darker + 0.05) > 3.5
    bodies, labels = (view[entity, "Points3D:positions"][:-1] for entity in (BODY, f"{BODY}/label"))
    for (_, joints), (_, points) in zip(bodies, labels, strict=True):
        label = np.mean(points, axis=0)
        assert (np.min(joints, axis=0) <= label).all() and (label <= np.max(joints, axis=0)).all()


def test_a_recording_is_served_as_a_file_which_the_viewer_opens_at_its_start(view, tmp_path):
    fetch = build_opener(ProxyHandler({})).open
    with running("view", RECORDING, "--port", free_port(2), stdout=subprocess.PIPE) as process:
        (data,) = parse_qs(urlsplit(process.stdout.readline().decode()).query)["url"]
        assert urlsplit(data).hostname == "127.0.0.1" and data.endswith(".rrd")
        with fetch(data) as reply:
            (tmp_path / "served.rrd").write_bytes(reply.read())
        with pytest.raises(HTTPError, match="404"):
            fetch(urljoin(data, "/recording.rrd"))
    assert timed(tmp_path / "served.rrd") == view


def test_ctrl_c_ends_a_finished_view_though_it_does_not_wake_the_main_thread():
    with running("view", RECORDING, "--port", free_port(2), stderr=subprocess.PIPE) as process:
        assert any(b"the whole recording has been read" in line for line in process.stderr)
        viewer = psutil.Process(process.pid)
        until(lambda: viewer.status() == psutil.STATUS_SLEEPING)
        other = next(thread.id for thread in viewer.threads() if thread.id != process.pid)
        os.kill(other, signal.SIGINT)  # Linux hands it to that thread
        assert process.wait(60) == 0


def test_a_depth_cameras_folder_is_viewed(tmp_path):
    write_folder(tmp_path / "film", [film([standing()], t=n / 10, colour=False) for n in range(4)])
    edge("view", tmp_path / "film", "--save", tmp_path / "film.rrd")
    assert len(drawn(tmp_path / "film.rrd")["/room/film/camera/depth", "DepthImage:buffer"]) == 4


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_stopped_save_says_so_and_leaves_the_earlier_file(tmp_path, number, status):
    for copy in range(200):
        (tmp_path / f"{copy}.mcap").symlink_to(RECORDING)
    (out := tmp_path / "out.rrd").write_text("earlier")
    with subprocess.Popen([*EDGE, "view", tmp_path, "--save", out]) as process:
        until(lambda: process.poll() or list(tmp_path.glob(".*/out.rrd")))
        process.send_signal(number)
        assert process.wait() == status
    assert out.read_text() == "earlier" and not list(tmp_path.glob(".*"))


def test_a_blind_source_and_a_dead_pipeline_get_a_notice(pipeline):
    saved, log = pipeline.folder / "live.rrd", pipeline.folder / "view.log"
    pipeline.start({"name": "sim", "kind": "simulated"}, Tracker().source)
    live = ["view", "--endpoint", pipeline.endpoint, "--save", saved]
    with log.open("w") as errors, running(*live, stderr=errors):
        until(lambda: saved.exists() and saved.stat().st_size > 100_000)
        warned = log.read_text()
        os.killpg(pipeline.process.pid, signal.SIGKILL)
        until(lambda: "no pipeline answers" in log.read_text().removeprefix(warned))

    view = drawn(saved)
    *_, (blind,), (dead,) = view["/notice", "TextDocument:text"]
    assert blind.startswith("tracker: NO SIGNAL") and dead.startswith("THE PIPELINE HAS STOPPED")
    *_, before, last = view["/room/sim/people/1", "Points3D:positions"]
    assert (len(before), last) == (15, [])
    assert "name another file" in edge(*live, status=2).stderr
