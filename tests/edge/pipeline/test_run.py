import os
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from edge.report.period import read_figures
from nodes.capture.sources.zmq import DISCONNECT_BYTES
from tests.support.pipeline import (
    EDGE,
    Tracker,
    analyzed,
    assert_whole,
    edge,
    replay,
    stories,
    until,
    work,
    write_take,
)
from tests.support.ports import free_endpoint

SIMULATED = {"name": "station", "kind": "simulated", "people": 2}
KEYS = {"v", "journal", "seq", "kind", "reason", "source", "person", "action", "origin", "t"}
KEYS |= {"time", "seen", "confidence", "position", "zone", "epoch"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_closes_open_actions_and_leaves_nothing_behind(pipeline, number):
    pipeline.start(SIMULATED)
    until(lambda: len({event["person"] for event in pipeline.printed}) == 2)
    nodes = psutil.Process(pipeline.process.pid).children(recursive=True)
    assert {node.pid for node in nodes} == {n["pid"] for n in pipeline.status()["nodes"].values()}
    assert len(nodes) == 4
    (private,) = {Path(c.laddr).parent for n in nodes for c in n.net_connections("unix") if c.laddr}
    assert stat.S_IMODE(private.stat().st_mode) == 0o700
    assert not any("torch" in part.path for node in nodes for part in node.memory_maps())

    events = pipeline.stop(number)

    assert_whole(events)
    assert [event["reason"] for event in events].count("stopped") == 2
    until(lambda: pipeline.messages("action/station/")[-2:] == events[-2:])
    assert not any(node.is_running() for node in nodes)
    assert not private.exists()
    assert "simulated" in pipeline.log


def test_the_topics_keep_the_contract_for_several_sources(pipeline):
    tracker, (times, xyz, _) = Tracker(), work(3, 30, rate=25, start=100)
    pipeline.start(SIMULATED, tracker.source)
    began = time.time()
    tracker.send(times, xyz)
    until(lambda: any(event["reason"] == "lost" for event in pipeline.printed))
    status = pipeline.until(lambda s: s["sources"]["tracker"]["state"] == "no_signal")

    events = pipeline.messages("action/tracker/")
    assert len(events) > 20
    for event in events:
        assert set(event) == KEYS | ({"duration", "bin"} if event["kind"] == "end" else set())
        assert (event["origin"], event["journal"]) == ("live", status["journal"])
        assert began - 1 < event["time"] - (event["t"] - 100) < time.time()
        assert 0 < event["confidence"] <= 1
        frame = np.abs(times - event["t"]).argmin()
        assert event["position"] == pytest.approx(xyz[frame, 0], abs=0.1)
        if event["reason"] == "boundary":
            assert 0 <= event["seen"] - event["t"] <= status["model"]["delay"] + 1 / 25 + 1e-6
    assert (events[0]["t"], events[-1]["t"]) == (times[0], times[-1])

    states = pipeline.messages("state/tracker/")
    due = [times[times >= step / 10 - 1e-9][0] for step in range(1000, 1300)]
    assert [state["seen"] for state in states] == due
    assert set(states[0]) == {"source", "person", "action", "confidence", "seen"}

    assert status["model"]["delay"] <= 0.7
    assert status["model"]["window"] <= 30
    assert (status["model"]["runtime"], len(status["model"]["actions"])) == ("numba", 13)
    assert status["sources"]["tracker"]["people"] == 0
    assert status["sources"]["station"]["people"] == 2
    assert status["nodes"]["capture/tracker"]["frames"] == len(times)
    assert {event["origin"] for event in pipeline.messages("action/station/")} == {"simulated"}


def test_a_malformed_message_is_counted_and_logged_and_the_source_goes_on(pipeline):
    tracker = Tracker()
    pipeline.start(tracker.source)
    for junk in (b"\xc1", b"\x81\xa1t\xa3now", b""):
        tracker.socket.send(junk)
    with tracker.streaming(people=1):
        pipeline.until(lambda status: status["sources"]["tracker"]["malformed"] == 3)
        pipeline.until(lambda status: status["sources"]["tracker"]["state"] == "ok")
        until(lambda: len(pipeline.printed) > 4)
    assert "malformed" in pipeline.log
    assert_whole(pipeline.stop())


def test_status_gives_the_reason_for_a_trackers_fault_and_then_clears_it(pipeline):
    tracker, (_, xyz, _) = Tracker(), work(3, 40)
    pipeline.start(tracker.source)

    def shown(send, state, words):
        def sent():
            send()
            source = pipeline.status()["sources"]["tracker"]
            return source["state"] == state and words in (source["why"] or "")

        until(sent)

    shown(lambda: tracker.socket.send(b"\xc1"), "no_signal", "refused: a message is not msgpack")
    shown(lambda: tracker.send([7.0], xyz[:1], "田中\u3000太郎"), "degraded", "does not rise")
    poses = iter(np.tile(xyz, (50, 1, 1)))
    shown(lambda: tracker.send([time.monotonic()], [next(poses)], "a\xa0b"), "ok", "")
    assert pipeline.log.count("does not rise") == 1
    for size in (3 * 2**20, DISCONNECT_BYTES + 1):
        before = pipeline.status()["sources"]["tracker"]["malformed"]
        tracker.socket.send(bytes(size))
        pipeline.until(lambda s, n=before: s["sources"]["tracker"]["malformed"] == n + 1)
    assert {event["person"] for event in pipeline.stop()} == {"田中\u3000太郎", "a\xa0b"}


def test_time_that_runs_back_or_jumps_ends_open_actions_and_is_counted(pipeline):
    tracker, (times, xyz, _) = Tracker(), work(1, 10)
    pipeline.start(tracker.source)
    began = time.time()
    for jumps, start in enumerate((5000, 0, 10**6)):
        tracker.send(times + start, xyz)
        pipeline.until(lambda s, n=jumps: s["sources"]["tracker"]["clock_jumps"] == n)
        until(lambda t=start + 5: any(t < event["t"] < t + 5 for event in pipeline.printed))
    events = pipeline.stop()
    assert_whole(events)
    assert [e["t"] for e in events if e["reason"] == "appeared"] == [5000, 0, 10**6]
    assert all(began - 1 < event["time"] < time.time() + 11 for event in events)


def test_a_run_ends_with_its_sources(pipeline, tmp_path):
    take = write_take(tmp_path / "take.csv", *work(0, 20))
    config = pipeline.configure({"name": "take", "kind": "file", "path": "take.csv", "speed": 20})
    lines = edge("run", "--config", config).stdout.splitlines()
    expected = [[event["kind"], event["action"]] for event in analyzed(take)]
    assert [line.split()[2:4] for line in lines] == expected


@pytest.mark.realtime
def test_a_run_ends_after_its_duration(pipeline):
    lines = edge("run", "--config", pipeline.configure(SIMULATED), "--duration", 1).stdout
    assert lines.splitlines()[-1].endswith("stopped, simulated")


def test_a_reader_that_leaves_ends_the_run_quietly(pipeline):
    command = [*EDGE, "run", "--config", pipeline.configure(SIMULATED)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"start" in process.stdout.readline()
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
        assert process.wait() == 0


def test_people_who_come_and_go_are_followed_and_nobody_sways_another(tmp_path):
    (t, a, _), (later, b, _) = work(1, 60), work(2, 30, start=10)
    gone = (t > 20) & (t < 23)
    a[(t > 40) & (t < 40.7)] = np.nan  # a moment, which is bridged
    a[(t > 50) & (t < 53), 3:6] = np.nan  # a whole arm
    alone = write_take(tmp_path / "alone.csv", t[~gone], a[~gone], people=["a"] * (~gone).sum())
    times, people = np.r_[t[~gone], later], np.array(["a"] * (~gone).sum() + ["b"] * len(b))
    order = times.argsort(kind="stable")
    xyz = np.concatenate([a[~gone], b])[order]
    both = write_take(tmp_path / "both.csv", times[order], xyz, people=people[order].tolist())

    events = analyzed(both, alone)

    assert_whole(events)
    assert stories(events)["both", "a"] == stories(events)["alone", "a"]
    breaks = [(e["person"], e["reason"], e["t"]) for e in events if e["source"] == "both"]
    assert [found for found in breaks if found[1] != "boundary"] == [
        ("a", "appeared", 0),
        ("b", "appeared", 10),
        ("a", "lost", 20),
        ("a", "appeared", 23),
        ("b", "lost", 39.9),
        ("a", "stopped", 59.9),
    ]
    assert {event["origin"] for event in events} == {"replay"}


def test_replay_leaves_the_live_port_and_journal_alone_unless_it_publishes(pipeline, tmp_path):
    take = write_take(tmp_path / "take.csv", *work(0, 10))
    home = Path(os.environ["XDG_STATE_HOME"])
    before = set(home.rglob("*"))
    quiet = replay(take)
    assert set(home.rglob("*")) == before

    config = pipeline.configure(SIMULATED)
    for _ in range(2):
        assert stories(replay(take, "--publish", "--config", config)) == stories(quiet)
    counted = sum(event["kind"] == "start" and event["reason"] == "boundary" for event in quiet)
    assert sum(row["count"] for row in read_figures([config]).actions) == counted > 0
    pipeline.start()
    until(lambda: pipeline.printed)
    assert pipeline.printed[0]["seq"] == 2 * len(quiet) + 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("modle: warehouse", ["config.yaml:1", "modle", "did you mean 'model'"]),
        ("sources:\n- {name: a, kind: simulated, peple: 2}", [":2", "did you mean 'people'"]),
        ("sources:\n- {name: a, kind: simulated}\n- {name: a, kind: simulated}", [":3", "rename"]),
        ("sources:\n- {name: a, kind: file, path: none.csv}", ["none.csv", "No such file"]),
        ("model: ./nowhere", ["nowhere", "warehouse"]),
        ("events: {endpoint: 'tcp://0.0.0.0:5999'}", ["events.endpoint", "edge keys", "insecure"]),
        ("", ["config.yaml is empty"]),
    ],
)
def test_a_bad_config_gives_one_message_with_the_place_and_the_cure(tmp_path, text, expected):
    (tmp_path / "config.yaml").write_text(text)
    (message,) = edge("run", "--config", tmp_path / "config.yaml", status=2).stderr.splitlines()
    assert all(part in message for part in expected), message


def test_a_port_in_use_is_bad_input(pipeline):
    with socket.create_server(("127.0.0.1", int(pipeline.endpoint.split(":")[2]))):
        message = edge("run", "--config", pipeline.configure(SIMULATED), status=2).stderr
    assert f"events.endpoint: {pipeline.endpoint} is in use" in message


def test_two_pipelines_cannot_share_a_journal(pipeline):
    pipeline.start(SIMULATED)
    other = pipeline.configure(SIMULATED, events={"endpoint": free_endpoint()})
    assert (
        "another pipeline is using the journal" in edge("run", "--config", other, status=2).stderr
    )


def test_a_word_deep_in_a_file_fails_the_replay_by_its_line_and_closes_its_actions(tmp_path):
    take = write_take(tmp_path / "take.csv", *work(0, 900))
    lines = take.read_text().splitlines()
    lines[8500] = lines[8500].replace(",", ",oops", 1)
    take.write_text("\n".join(lines))
    done = edge("replay", take, status=2)
    assert done.stderr.count("take.csv:8501") == 1
    assert done.stdout.splitlines()[-1].endswith("stopped")


def test_names_from_outside_stay_text(tmp_path):
    times, xyz, _ = work(0, 5)
    name = "x'); DROP TABLE events;--[bold]%s{0}"
    take = write_take(tmp_path / "take.csv", times, xyz, people=[name] * len(times))
    assert {event["person"] for event in replay(take)} == {name}
    assert name in edge("replay", take).stdout
    assert "\x1b" not in edge("replay", take.rename(tmp_path / "\x1b[2J.csv"), status=2).stderr
