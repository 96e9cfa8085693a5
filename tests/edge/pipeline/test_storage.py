"""A running pipeline's journal is deleted, replaced, read-only or damaged."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import closing
from itertools import islice
from urllib.request import urlopen

import pytest

from edge import CatchUpError, Event, subscribe
from edge.pipeline.state_dir import is_locked
from nodes.storage.journal import FILE, JournalReader
from tests.support.journals import ask, back_up, damage, feed, page_of_event
from tests.support.people.shifts import visit, write_journal
from tests.support.pipeline import Tracker, assert_whole, edge, json_lines, until, work
from tests.support.ports import free_port


def journalled(state):
    with closing(JournalReader(state)) as journal:
        return list(journal.events())


def test_a_deleted_journal_is_put_back_with_nothing_lost(pipeline, tmp_path):
    tracker, state = Tracker(), tmp_path / "state"
    feed(pipeline.start(tracker.source), tracker, seconds=10)
    deletions = (
        lambda: shutil.rmtree(state, ignore_errors=True),
        (state / f"{FILE}-wal").unlink,
        (state / FILE).unlink,
    )
    for done, delete in enumerate(deletions, 1):
        delete()
        tracker.send(*work(0, 10, start=10 * done)[:2])
        until(lambda n=done: pipeline.log.count("written anew") == n)
        until(lambda n=done: sum(e["reason"] == "lost" for e in pipeline.printed) > n)
    assert is_locked(state)
    assert any("deleted" in (s["journal_error"] or "") for s in pipeline.messages("status"))
    assert pipeline.status()["nodes"]["sink"]["restarts"] == 0
    assert pipeline.stop() == journalled(state)
    assert_whole(journalled(state))


def test_a_sink_that_comes_back_to_no_folder_begins_a_new_journal(pipeline, tmp_path):
    tracker, state = Tracker(), tmp_path / "state"
    before = feed(pipeline.start(tracker.source), tracker)
    old = pipeline.status()
    until(lambda: len(pipeline.printed) == before)
    os.kill(old["nodes"]["sink"]["pid"], signal.SIGSTOP)
    shutil.rmtree(state)
    os.kill(old["nodes"]["sink"]["pid"], signal.SIGKILL)
    pipeline.until(lambda status: status["ready"] and status["journal"] != old["journal"])
    with tracker.streaming(people=1):
        pipeline.until(lambda status: status["last_seq"] > 2)
    assert pipeline.stop()[before:] == journalled(state)


def test_a_backup_put_in_place_under_a_running_sink_is_taken_up_unharmed(pipeline, tmp_path):
    tracker, state = Tracker(), tmp_path / "state"
    port = free_port()
    pipeline.start(tracker.source, metrics={"port": port})
    until(lambda: "serving /metrics" in pipeline.log)
    shared = feed(pipeline, tracker, seconds=10)
    backup = back_up(state, tmp_path / "backup")
    before = feed(pipeline, tracker)

    def all_are_counted():
        with urlopen(f"http://127.0.0.1:{port}/metrics") as page:
            counts = re.findall(rb"(?m)^edge_actions_total.* (\S+)$", page.read())
        return sum(map(float, counts)) == sum(
            Event.from_message(e).is_counted for e in pipeline.printed
        )

    until(lambda: len(pipeline.printed) == before and all_are_counted())
    (backup / FILE).replace(state / FILE)
    pipeline.until(lambda status: status["ready"] and status["last_seq"] == shared)
    last = feed(pipeline, tracker, seconds=10)
    until(lambda: len(pipeline.printed) == before + last - shared and all_are_counted())
    printed = pipeline.stop()
    assert printed[:shared] + printed[before:] == journalled(state)


def test_the_journal_is_opened_again_after_a_read_only_spell(pipeline, tmp_path):
    tracker, state = Tracker(), tmp_path / "state"
    before = feed(pipeline.start(tracker.source), tracker, seconds=10)
    if subprocess.run(["mount", "-o", "bind,ro", state, state], check=False).returncode:
        pytest.skip("needs the right to mount")
    try:
        os.kill(pipeline.status()["nodes"]["sink"]["pid"], signal.SIGKILL)
        pipeline.until(lambda s: not s["ready"] and "readonly" in (s["journal_error"] or ""))
    finally:
        subprocess.run(["umount", "--lazy", state], check=True)
    with tracker.streaming(people=1):
        pipeline.until(lambda status: status["ready"] and status["last_seq"] > before)
    assert_whole(pipeline.stop())


@pytest.mark.parametrize("seq", [1, 200], ids=["the oldest page", "a later page"])
def test_a_damaged_page_is_an_error_to_catch_up_and_commits_go_on(pipeline, tmp_path, seq):
    tracker = Tracker()
    state = write_journal(tmp_path / "state", visit("a", 0, [("walk", 1)] * 200))
    damage(state, page_of_event(state, seq))
    last = feed(pipeline.start(tracker.source), tracker, seconds=10)

    had = []
    with subscribe(pipeline.endpoint, since=0) as events, pytest.raises(CatchUpError) as caught:
        for event in events:
            had.append(event.seq)
    assert "damage" in str(caught.value)
    with subscribe(pipeline.endpoint, since=caught.value.resume) as events:
        had.append(next(events).seq)
        had += [event.seq for event in islice(events, last - had[-1])]
    readable = [event["seq"] for event in journalled(state)]
    assert had == readable and last - 20 < len(had) < last and seq not in had

    assert "error" in ask(pipeline.status(), {"since": seq - 1})
    status = pipeline.until(lambda status: status["journal_damage"])
    assert (status["ready"], status["nodes"]["sink"]["restarts"]) == (True, 0)
    assert feed(pipeline, tracker, seconds=10) > last > 400


def test_doctor_finds_a_damaged_page_and_saves_the_rest(pipeline, tmp_path):
    state = write_journal(tmp_path / "state", visit("a", 0, [("walk", 1)] * 200))
    config = pipeline.configure(Tracker().source)
    damage(state, page_of_event(state, 200))
    readable, damaged = journalled(state), (state / FILE).read_bytes()

    def findings(*flags, status):
        done = edge("doctor", "--config", config, "--json", *flags, status=status)
        return [found for found in json_lines(done.stdout) if found["check"] == "journal"]

    (found,) = findings(status=1)
    assert (found["level"], "--salvage" in found["cure"]) == ("fault", True)
    assert (state / FILE).read_bytes() == damaged
    saved, after = findings("--salvage", status=0)
    assert f"{len(readable)} events were saved, and {400 - len(readable)} among" in saved["found"]
    assert "is sound" in after["found"]
    assert (journalled(state), (state / "damaged-1.sqlite3").read_bytes()) == (readable, damaged)
    assert "lost events" in edge("report", state, "--out", tmp_path / "report.html").stderr
