import json
import os
import shutil
import signal

import numpy as np
import pytest
from mcap.reader import make_reader

from engines.dest.model import Model
from nodes.storage.recordings.format import read_entries, read_header
from tests.support.pipeline import (
    Pipeline,
    Tracker,
    analyzed,
    assert_whole,
    edge,
    json_lines,
    replay,
    stories,
    until,
    work,
)


@pytest.fixture(scope="module")
def shift(tmp_path_factory):
    """A recording of two live sources, with a silence and a clock jump, and its live events."""
    pipeline, tracker = Pipeline(tmp_path_factory.mktemp("shift")), Tracker()
    try:
        simulated = {"name": "station", "kind": "simulated"}
        pipeline.start(tracker.source, simulated, record={"path": "shift.mcap"})
        tracker.send(*work(1, 40, rate=30)[:2])
        until(lambda: any(event["reason"] == "lost" for event in pipeline.printed))
        tracker.send(*work(1, 20, rate=30, start=40)[:2])  # only the silence divides the two
        tracker.send(*work(2, 10, start=100)[:2], person="b")
        until(lambda: sum(event["reason"] == "lost" for event in pipeline.printed) >= 3)
        return pipeline.folder / "shift.mcap", pipeline.stop()
    finally:
        pipeline.close()


@pytest.mark.parametrize("flags", [[], ["--speed", 50]])
def test_a_replay_gives_exactly_the_live_events_at_any_speed(shift, flags):
    path, live = shift
    replayed = replay(path, *flags)
    assert stories(replayed) == stories(live)
    for source in ("station", "tracker"):
        times = [
            [e["time"] for e in events if e["source"] == source] for events in (live, replayed)
        ]
        assert times[1] == pytest.approx(times[0], abs=1)


def test_a_recording_holds_its_config_its_model_and_its_events_for_any_mcap_reader(shift):
    path, live = shift
    with path.open("rb") as file:
        messages = make_reader(file).iter_messages(log_time_order=False)
        assert [json.loads(m.data) for _, c, m in messages if c.message_encoding == "json"] == live
    header = read_header(path)
    assert header.model.name == "warehouse"
    assert header.config["sources"][0]["units"] == "m"


def test_from_and_to_pick_a_span(shift):
    events = [e for e in replay(shift[0], "--from", 20, "--to", 30) if e["source"] == "tracker"]
    assert (events[0]["t"], events[-1]["t"]) == (20, pytest.approx(30 - 1 / 30))


def test_a_cut_off_recording_replays_up_to_the_cut_with_a_warning(shift, tmp_path):
    path, live = shift
    (tmp_path / "cut.mcap").write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    done = edge("replay", tmp_path / "cut.mcap", "--json")
    assert done.stderr.count("cut off") == 1
    assert_whole(json_lines(done.stdout))
    story = stories(json_lines(done.stdout))["tracker", "a"]
    assert story[:10] == stories(live)["tracker", "a"][:10]

    (tmp_path / "cut.mcap").write_bytes(b"")
    assert "is empty" in edge("replay", tmp_path / "cut.mcap", status=2).stderr


def test_compare_shows_how_another_model_differs(shift, tmp_path):
    *differences, counts = replay(shift[0], "--compare")
    assert not differences
    assert all(n["recorded"] == n["replayed"] for n in counts["counts"].values())

    other = shutil.copytree(Model.open("warehouse").folder, tmp_path / "other")
    card = other / "card.json"
    card.write_text(card.read_text().replace('": "carry"', '": "haul"'))
    *differences, counts = replay(shift[0], "--compare", "--model", other)
    assert {(row["recorded"], row["replayed"]) for row in differences} == {("carry", "haul")}
    assert counts["counts"]["haul"]["replayed"] == counts["counts"]["carry"]["recorded"] > 0


def test_convert_and_eval_read_a_recording(shift, tmp_path):
    path = shutil.copy(shift[0], tmp_path / "shift.mcap")
    edge("convert", path, tmp_path / "joints.csv")
    rows = [line.split(",") for line in (tmp_path / "joints.csv").read_text().splitlines()]
    pelvis = np.array([row[2:5] for row in rows if row[1] == "tracker/b"], float)
    np.testing.assert_allclose(pelvis, work(2, 10, start=100)[1][:, 0], atol=1e-4)

    ends = [e for e in shift[1] if e["kind"] == "end" and e["person"] == "b"]
    labels = "".join(
        f"{e['t'] - e['duration']:.1f},{e['t']},{e['action']},tracker/b\n" for e in ends
    )
    (tmp_path / "shift.labels.csv").write_text("start,end,action,person\n" + labels)
    assert json.loads(edge("eval", path, "--json").stdout)["accuracy"] == 100


def test_rotation_keeps_to_the_budget_and_never_overwrites(pipeline, tmp_path):
    tracker, precious = Tracker(), tmp_path / "shift.mcap"
    precious.write_bytes(b"not ours")

    def run(seconds, **limits):
        before = set(tmp_path.glob("*.mcap"))
        shown = len(pipeline.printed) if pipeline.process else 0
        pipeline.start(tracker.source, record={"path": "shift.mcap", **limits})
        tracker.send(*work(0, seconds)[:2])
        until(lambda: any(event["t"] > seconds - 0.2 for event in pipeline.printed[shown:]))
        return pipeline.stop()[shown:], sorted(set(tmp_path.glob("*.mcap")) - before)

    live, parts = run(150, rotate_mb=0.05)
    assert len(parts) > 2
    assert stories(analyzed(*reversed(parts))) == stories(live)

    _, later = run(700, max_mb=0.6)
    assert not any(part.exists() for part in parts)
    assert sum(part.stat().st_size for part in later) <= 0.6 * 2**20
    assert precious.read_bytes() == b"not ours"


def test_a_restart_is_published_only_once_the_frames_before_it_are_recorded(pipeline, tmp_path):
    tracker, (times, xyz, _) = Tracker(), work(0, 8)
    pipeline.start(tracker.source | {"lost_after": 60}, record={"path": "shift.mcap"})
    nodes = pipeline.status()["nodes"]
    tracker.send(times, xyz)
    until(lambda: len(pipeline.messages("state/")) == len(times))
    os.kill(nodes["capture/tracker"]["pid"], signal.SIGKILL)
    until(lambda: any(event["reason"] == "restart" for event in pipeline.messages("action/")))
    os.kill(nodes["sink"]["pid"], signal.SIGKILL)
    entries = list(read_entries(tmp_path / "shift.mcap"))
    assert [t for entry in entries if entry.poses for t in entry.poses.t] == list(times)
    assert entries[-1].kind == "restart"


def test_recording_goes_on_in_a_new_file_when_its_folder_is_deleted(pipeline, tmp_path):
    tracker, (times, xyz, _) = Tracker(), work(0, 8)
    pipeline.start(tracker.source, record={"path": "shifts/shift.mcap"})
    pipeline.until(lambda status: status["recording"]["file"])
    shutil.rmtree(tmp_path / "shifts", ignore_errors=True)
    tracker.send(times, xyz)
    until(lambda: any(event["reason"] == "lost" for event in pipeline.printed))
    live = pipeline.stop()
    assert "shift.mcap has been deleted" in pipeline.log
    assert stories(analyzed(tmp_path / "shifts/shift.0001.mcap")) == stories(live)


def test_a_folder_is_read_with_warnings_of_an_empty_file_and_a_missing_one(pipeline, tmp_path):
    tracker, folder = Tracker(), tmp_path / "shifts"
    pipeline.start(tracker.source, record={"path": "shifts/shift.mcap", "rotate_mb": 0.03})
    tracker.send(*work(0, 150)[:2])
    until(lambda: any(event["reason"] == "lost" for event in pipeline.printed))
    live = pipeline.stop()
    (folder / f"shift.{len(list(folder.iterdir())):04}.mcap").touch()

    done = edge("replay", folder, "--json", "--up", "y")
    assert "up: not applied" in done.stderr
    assert stories(json_lines(done.stdout)) == stories(live)
    assert (done.stderr.count("is empty"), done.stderr.count("missing")) == (1, 0)
    (folder / "shift.0001.mcap").unlink()
    for command in (["replay"], ["report", "--out", tmp_path / "report.html"]):
        told = edge(*command, folder).stderr
        assert (told.count("is empty"), told.count("is missing between")) == (1, 1)
