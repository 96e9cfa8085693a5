import os
import signal
import socket
import sqlite3
import subprocess
import threading
from contextlib import closing
from dataclasses import asdict

import psutil
import pytest

from edge import subscribe
from nodes.storage.journal import JournalReader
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

NODES = ["capture/tracker", "preprocess", "inference", "sink"]


class Subscriber(threading.Thread):
    """`edge.subscribe` from the first event on, until all that started has ended after `finish`."""

    def __init__(self, endpoint):
        super().__init__(daemon=True)
        self.endpoint, self.events = endpoint, []
        self.start()

    def run(self):
        for event in subscribe(self.endpoint, since=0):
            self.events.append(asdict(event))
            if event.person == "last":
                return

    def finish(self, tracker):
        """Everything before one last person, who comes once the others have been lost."""
        until(lambda: set({e["person"]: e["reason"] for e in self.events[:]}.values()) == {"lost"})
        tracker.send(*work(0, 3)[:2], person="last")
        self.join(120)
        assert self.events.pop()["person"] == "last"
        return self.events


def count(events, **fields):
    return sum(fields.items() <= event.items() for event in events[:])


@pytest.mark.parametrize(
    ("number", "lost_after", "hang_after"),
    [(signal.SIGKILL, 5, 30), pytest.param(signal.SIGSTOP, 3, 1.5, marks=pytest.mark.realtime)],
    ids=["killed", "frozen"],
)
def test_each_node_comes_back_and_the_story_stays_whole(pipeline, number, lost_after, hang_after):
    tracker = Tracker()
    source = tracker.source | {"lost_after": lost_after}
    pipeline.start(source, hang_after=hang_after, record={"path": "shift.mcap"})
    subscriber = Subscriber(pipeline.endpoint)
    events = subscriber.events
    with tracker.streaming(people=3):
        for deaths, node in enumerate(NODES):
            until(lambda n=deaths: count(events, reason="appeared") >= 3 * (n + 1))
            status = pipeline.until(lambda status: status["ready"])
            os.kill(status["nodes"][node]["pid"], number)
            pipeline.until(lambda s, node=node: s["ready"] and s["nodes"][node]["restarts"] == 1)
        until(lambda: count(events, reason="appeared") >= 15)
    story = subscriber.finish(tracker)

    assert_whole(story)
    assert (count(story, reason="restart"), count(story, reason="lost")) == (12, 3)
    assert [event["seq"] for event in pipeline.stop()[: len(story)]] == [e["seq"] for e in story]

    # The sink's death cuts its recording short, but up to there the replay is the live story.
    replayed = stories(replay(pipeline.folder / "shift.mcap"))
    for who, live in stories(story).items():
        theirs = [event for event in story if event["person"] == who[1]]
        third = [n for n, event in enumerate(theirs) if event["reason"] == "restart"][2]
        assert replayed[who][: third + 1] == live[: third + 1]


def test_actions_end_with_restart_after_the_whole_pipeline_is_killed(pipeline):
    tracker = Tracker()
    pipeline.start(tracker.source | {"lost_after": 5})
    subscriber = Subscriber(pipeline.endpoint)
    with tracker.streaming():
        until(lambda: count(subscriber.events, reason="boundary") > 10)
        nodes = psutil.Process(pipeline.process.pid).children()
        nodes[0].suspend()
        pipeline.process.kill()
        until(lambda: all(not n.is_running() or n.status() == "zombie" for n in nodes))
        pipeline.start()
        until(lambda: count(subscriber.events, reason="appeared") == 4)
    story = subscriber.finish(tracker)
    assert_whole(story)
    assert count(story, reason="restart") == 2


def test_one_failing_source_leaves_another_undisturbed(pipeline, tmp_path):
    take, tracker = write_take(tmp_path / "take.csv", *work(5, 60)), Tracker()
    pipeline.start(
        tracker.source, {"name": "take", "kind": "file", "path": "take.csv", "speed": 10}
    )
    for deaths in range(4):
        node = pipeline.until(
            lambda s, n=deaths: s["ready"] and s["nodes"][NODES[0]]["restarts"] == n
        )
        os.kill(node["nodes"][NODES[0]]["pid"], signal.SIGKILL)
    until(lambda: count(pipeline.printed, reason="stopped"))
    assert stories(pipeline.stop()) == stories(analyzed(take))
    waits = [float(line.split()[-2]) for line in pipeline.log.splitlines() if "restarting" in line]
    assert waits == [0.05, 0.1, 0.2, 0.4]


@pytest.mark.parametrize("node", range(4))
def test_a_replay_whose_node_dies_fails(tmp_path, node):
    command = [*EDGE, "replay", write_take(tmp_path / "take.csv", *work(0, 600)), "--speed", "5"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        psutil.Process(process.pid).children()[node].kill()
        assert b"would have a hole" in process.communicate()[1]
        assert process.returncode == 1


def test_a_live_source_drops_its_oldest_frames_when_the_pipeline_stalls(pipeline):
    tracker, (times, xyz, _) = Tracker(), work(0, 1200)
    status = pipeline.start(tracker.source, hang_after=200).status()
    os.kill(status["nodes"]["inference"]["pid"], signal.SIGSTOP)
    tracker.send(times, xyz)
    status = pipeline.until(lambda s: s["nodes"]["capture/tracker"]["frames"] == len(times))
    os.kill(status["nodes"]["inference"]["pid"], signal.SIGCONT)
    until(lambda: count(pipeline.printed, reason="lost", t=times[-1]))
    nodes = pipeline.until(lambda s: s["last_seq"] and not s["sources"]["tracker"]["people"])[
        "nodes"
    ]
    assert nodes["capture/tracker"]["dropped"] == len(times) - nodes["sink"]["frames"] > 2000
    assert_whole(pipeline.stop())


def test_nothing_is_published_while_the_journal_cannot_commit(pipeline):
    tracker = Tracker()
    pipeline.start(tracker.source)
    with closing(sqlite3.connect(pipeline.folder / "state/journal.sqlite3")) as other:
        other.execute("BEGIN IMMEDIATE")
        tracker.send(*work(0, 30)[:2])
        until(lambda: len(pipeline.messages("state/")) == 300)
        pipeline.until(lambda s: not s["ready"] and s["sources"]["tracker"]["people"] == 0)
        assert "locked" in pipeline.status()["journal_error"]
        assert not pipeline.messages("action/")
    pipeline.until(lambda status: status["ready"] and status["last_seq"] > 20)
    assert_whole(pipeline.messages("action/"))


def test_spans_without_signal_are_journalled(pipeline):
    tracker = Tracker()
    pipeline.start(tracker.source)
    for visit in range(2):
        tracker.send(*work(0, 3, start=3 * visit)[:2])
        until(lambda n=visit: count(pipeline.printed, reason="lost") == n + 1)
    pipeline.stop()
    with closing(sqlite3.connect(pipeline.folder / "state/journal.sqlite3")) as journal:
        *_, over, ongoing = journal.execute(
            "SELECT source, since, until FROM outages ORDER BY since"
        )
    assert (over[0], ongoing[2]) == ("tracker", None)
    assert over[1] + 1 < over[2] <= ongoing[1]


def outages(pipeline):
    with closing(JournalReader(pipeline.folder / "state")) as journal:
        return sorted(journal.outages().values())


def test_a_source_whose_node_cannot_come_back_is_in_an_outage(pipeline):
    tracker = Tracker()
    pipeline.start(tracker.source | {"lost_after": 3})
    tracker.send(*work(0, 3)[:2])
    status = pipeline.until(lambda status: status["nodes"]["sink"]["frames"] == 30)
    capture = psutil.Process(status["nodes"]["capture/tracker"]["pid"])
    pipeline.process.send_signal(signal.SIGSTOP)  # so that the port is taken before the restart
    capture.kill()
    until(lambda: capture.status() == "zombie" and capture.num_threads() == 1)
    with socket.create_server(("127.0.0.1", int(tracker.source["endpoint"].split(":")[2]))):
        pipeline.process.send_signal(signal.SIGCONT)
        until(lambda: any(outage.until is None for outage in outages(pipeline)))
    with tracker.streaming(people=1):
        until(lambda: all(outage.until for outage in outages(pipeline)))


def test_an_outage_ends_even_if_the_date_has_been_set_back(pipeline):
    tracker = Tracker()
    pipeline.start(tracker.source)
    until(lambda: outages(pipeline))
    pipeline.stop()
    with closing(sqlite3.connect(pipeline.folder / "state/journal.sqlite3")) as journal:
        journal.executescript(
            "UPDATE sources SET heard = heard + 1e6; UPDATE outages SET since = since + 1e6"
        )
    with tracker.streaming(people=1):
        pipeline.start()
        until(lambda: all(outage.until for outage in outages(pipeline)))


def test_a_name_that_the_locale_lacks_stops_nothing(tmp_path):
    times, xyz, _ = work(0, 3)
    take = tmp_path / "take.csv"
    write_take(take, times, xyz, people=["Zoë"] * len(times))
    assert "Zo\\xeb" in edge("replay", take, env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_stops_the_recording_but_not_the_journal(small_disk, pipeline):
    tracker = Tracker()
    pipeline.start(tracker.source, state_dir="disk/state", record={"path": "disk/shift.mcap"})
    with tracker.streaming(people=4, speed=20):
        pipeline.until(lambda s: s["last_seq"] > 50 and s["recording"]["state"] == "recording")
        with (small_disk / "filler").open("wb", buffering=0) as filler, pytest.raises(OSError):
            while True:
                filler.write(bytes(2**20))
        full = pipeline.until(lambda status: status["recording"]["state"] == "stopped")
        assert "full" in full["recording"]["why"] or "No space" in full["recording"]["why"]
        pipeline.until(lambda s: s["ready"] and s["last_seq"] > full["last_seq"] + 300)
    assert not (small_disk / "state/reserve").exists()
    subprocess.run(["mount", "-o", "remount,size=512m", small_disk], check=True)
    until((small_disk / "state/reserve").exists)
    assert_whole(pipeline.stop())
    assert analyzed(small_disk / "shift.mcap")
