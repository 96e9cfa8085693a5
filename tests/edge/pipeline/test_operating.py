"""`top`, `doctor`, `report` and `view` beside one real pipeline, which a tracker feeds."""

import os
import pty
import select
import signal
import subprocess
from collections import Counter
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil
import pytest

from engines.dest.model import Model
from research.synthetic.filming import CAMERA, ON_A_WALL, film, standing, write_folder
from tests.support.people.shifts import sheet
from tests.support.pipeline import Pipeline, Tracker, edge, json_lines, until, work
from tests.support.ports import free_endpoint, free_port
from tests.support.viewing import drawn, running

ODD = "[red]a/** b"  # markup, a path and a pattern


@pytest.fixture(scope="module")
def shift(tmp_path_factory):
    """A pipeline that has seen a minute's work, with a silence in it, and is still running."""
    pipeline, tracker = Pipeline(tmp_path_factory.mktemp("shift")), Tracker()
    zones = [{"name": "east", "rectangle": [[0, -9], [9, 9]]}]
    try:
        pipeline.start(tracker.source, zones=zones, record={"path": "shift.mcap"})
        for start in (0, 30):
            tracker.send(*work(3, 30, start=start)[:2])
            pipeline.until(
                lambda status, sent=10 * (start + 30): (
                    status["nodes"]["sink"]["frames"] == sent
                    and status["sources"]["tracker"]["state"] == "no_signal"
                )
            )
        yield pipeline
    finally:
        pipeline.close()


def test_a_report_of_a_running_pipeline_counts_its_events_as_does_one_of_its_recording(
    shift, tmp_path
):
    def reported(path):
        edge("report", path, "--out", tmp_path / "report.html", "--csv", tmp_path)
        return [sheet(tmp_path / f"{name}.csv") for name in ("actions", "spans", "gaps")]

    until(lambda: [bool(gap["until"]) for gap in reported(shift.config)[2][-2:]] == [True, False])
    actions, spans, gaps = reported(shift.folder / "state")
    starts = [event for event in shift.messages("action/") if event["kind"] == "start"]
    counted = Counter(event["action"] for event in starts if event["reason"] == "boundary")
    assert +Counter({row["action"]: int(row["count"]) for row in actions}) == counted
    assert counted.total() > 10
    assert Counter(span["zone"] or None for span in spans) == Counter(e["zone"] for e in starts)

    shift.stop()
    *recorded, silences = reported(shift.folder / "shift.mcap")
    assert recorded == [actions, spans]
    assert [(s["since"], s["until"]) for s in silences[-2:]] == [
        (gap["since"], gap["until"]) for gap in gaps[-2:]
    ]


def test_a_recording_is_saved_with_its_people_actions_and_scores(shift, tmp_path):
    if shift.process.poll() is None:
        shift.stop()
    edge("view", shift.folder / "shift.mcap", "--save", tmp_path / "shift.rrd")
    view = drawn(tmp_path / "shift.rrd")

    bodies = [body for body in view["/room/tracker/people/a", "Points3D:positions"] if body]
    assert len(bodies) == 600
    assert np.allclose(bodies[0], work(3, 1)[1][0], atol=1e-3)
    starts = [event["action"] for event in shift.printed if event["kind"] == "start"]
    assert Counter(s for (s,) in view["/actions/tracker/a", "StateChange:state"] if s) == Counter(
        starts
    )
    assert len(view["/events", "TextLog:text"]) == len(shift.printed)
    scores = np.array(view["/scores/tracker/a", "Scalars:scalars"])
    too_early = Model.open("warehouse").card.decoding.look_ahead  # about the time before they came
    assert len(scores) in (600 - too_early, 600 - 2 * too_early)  # the silence may part two visits
    assert np.allclose(scores.sum(axis=1), 1, atol=1e-4)


def test_top_and_view_follow_a_pipeline_with_keys(pipeline):
    folder, tracker = pipeline.folder, Tracker()
    edge("keys", "box", "desk", "--out", folder)
    reach = ["--endpoint", pipeline.endpoint, "--key", folder / "desk.key_secret"]
    reach += ["--server-key", folder / "box.key"]
    keys = {"key": "box.key_secret", "clients": ["desk.key"]}
    source = tracker.source | {"lost_after": 60}
    pipeline.start(source, {"name": "sim", "kind": "simulated"}, events=keys, wait=False)

    def shown():
        return json_lines((folder / "top").read_text().rpartition("\n")[0])

    def watched():
        """Sends the next frame, as `top` knows only of those that come while it listens."""
        tracker.send(*work(0, 0.1, start=next(clock) / 10)[:2], ODD)
        return (snapshots := shown()) and len(snapshots[-1]["people"]) == 2 and snapshots[-1]

    clock = iter(range(10**6))
    with (
        (folder / "top").open("w") as out,
        running("top", "--json", *reach, stdout=out),
        running("view", "--save", folder / "live.rrd", *reach),
    ):
        snapshot = until(watched)
        assert {p["person"] for p in snapshot["people"]} == {"1", ODD}
        assert 0 < snapshot["nodes"]["capture/sim"]["rate"] < 300
        assert "is running" in edge("doctor", "--config", pipeline.config).stdout

        os.kill(snapshot["nodes"]["preprocess"]["pid"], signal.SIGKILL)
        until(lambda: shown()[-1]["nodes"]["preprocess"]["restarts"] == 1)

        screen, terminal = pty.openpty()
        text, size = b"", {"TERM": "xterm", "COLUMNS": "120", "LINES": "40"}
        with running("top", *reach, stdout=terminal, env=os.environ | size):
            while ODD.encode() not in text:
                watched()
                text += os.read(screen, 65536) if select.select([screen], [], [], 0.05)[0] else b""
        assert b"frames/s" in text
        until(lambda: watched() and (folder / "live.rrd").exists())
        until(lambda: watched() and (folder / "live.rrd").stat().st_size > 200_000)

    view = drawn(folder / "live.rrd")
    labelled = {cells[0][0].rpartition(":")[0] for k, cells in view.items() if "labels" in k[1]}
    assert labelled == {"1", ODD}
    assert view["/scores/sim/1", "Scalars:scalars"]


def test_top_says_when_nothing_answers():
    assert "edge run" in edge("top", "--once", "--endpoint", free_endpoint(), status=1).stderr
    assert "no endpoint" in edge("top", "--endpoint", "5555", status=2).stderr


def test_recorded_images_show_the_axis_and_the_joints_on_the_person(pipeline):
    folder, person = pipeline.folder, standing()
    write_folder(folder / "film", [film([person], t=n / 10, colour=False) for n in range(8)])
    (folder / "film.json").write_text(f'{{"height": {ON_A_WALL.height}, "tilt": {ON_A_WALL.tilt}}}')
    camera = {"name": "cam", "kind": "realsense", "path": "film", "calibration": "film.json"}
    config = pipeline.configure(camera, record={"path": "film.mcap", "images": True})
    edge("run", "--config", config)
    (folder / "film.json").unlink()  # as on another machine
    edge("view", folder / "film.mcap", "--save", folder / "film.rrd")

    view, true = drawn(folder / "film.rrd"), CAMERA.project(ON_A_WALL.to_camera(person))
    assert len(view["/room/cam/camera/depth", "DepthImage:buffer"]) == 8
    for part in ("axis", "joints"):
        pixels = np.array(view[f"/room/cam/camera/{part}", "Points2D:positions"][-1])
        assert len(pixels) >= 8
        assert np.median(np.linalg.norm(pixels[:, None] - true, axis=2).min(axis=1)) < 12


def test_the_page_is_served_on_loopback_with_usage_reports_off(tmp_path):
    port, home = free_port(2), os.environ | {"HOME": str(tmp_path)}
    view = ["view", "--endpoint", free_endpoint(), "--port", port]
    with running(*view, stdout=subprocess.PIPE, text=True, env=home) as process:
        address = process.stdout.readline().strip()
        assert urlsplit(address).netloc == f"127.0.0.1:{port}"
        with build_opener(ProxyHandler({})).open(address) as page:
            html, policy = page.read(), page.headers["Content-Security-Policy"]
        assert b'<meta name="rerun-analytics" content="off"' in html
        assert b"fonts.g" not in html and policy.startswith("default-src 'self'")
        sockets = psutil.Process(process.pid).net_connections()
        listening = {tuple(each.laddr) for each in sockets if each.status == "LISTEN"}
        assert {number for _, number in listening} == {port, port + 1}
        assert {host for host, _ in listening} <= {"127.0.0.1", "::1"}
        assert "choose another" in edge(*view, status=2, env=home).stderr
    assert not (tmp_path / ".config").exists()
