import sqlite3
import time
from contextlib import closing

import msgpack
import pytest

from engines.errors import InputError
from nodes.sink.catch_up import reply_to
from nodes.storage.journal import ACTIONS, FILE, WORK, Journal, Retention, Tail, announce
from nodes.transport.board import PipelineState


def start(person="a", **fields):
    who = {"kind": "start", "reason": "boundary", "source": "s", "person": person, "action": "pick"}
    return who | {"t": 10.0, "time": 1010.0, "seen": 10.7} | fields


def test_a_commit_is_all_or_nothing_and_seq_goes_on_after_reopening(tmp_path):
    with closing(Journal(tmp_path, Retention())) as journal:
        first = journal.commit([start("a")])
        with pytest.raises(sqlite3.Error):
            journal.commit([start("b"), start("c", seen=None)])
    with closing(Journal(tmp_path, Retention())) as journal:
        second = journal.commit([start("d")])
        assert journal.after(0, 10) == first + second
        assert (second[0]["seq"], second[0]["journal"]) == (2, first[0]["journal"])


def test_an_interrupted_action_ends_at_its_last_checkpointed_sighting(tmp_path):
    with closing(Journal(tmp_path, Retention())) as journal:
        journal.commit([start("a"), start("b"), start("b", kind="end")])
        journal.checkpoint([(14.0, "s", "a")], [], [])
    with closing(Journal(tmp_path, Retention())) as journal:
        (end,) = journal.commit(journal.interrupted())
        assert (end["seq"], end["kind"], end["reason"], end["person"]) == (4, "end", "restart", "a")
        assert (end["t"], end["time"], end["duration"]) == (14, 1014, 4)
        assert not journal.interrupted()


def test_age_is_time_spent_running_so_a_wrong_date_prunes_nothing(tmp_path, monkeypatch):
    with closing(Journal(tmp_path, Retention(max_days=1))) as journal:
        journal.commit([start("old")])
    uptime, today = time.monotonic, time.time()
    monkeypatch.setattr(time, "time", lambda: today + 30 * 365 * 86400)
    with closing(Journal(tmp_path, Retention(max_days=1))) as journal:
        journal.checkpoint([], [], [])
        assert journal.first(ACTIONS) == 1
        monkeypatch.setattr(time, "monotonic", lambda: uptime() + 86401)
        journal.commit([start("new")])
        journal.checkpoint([], [], [])
        assert [event["person"] for event in journal.after(0, 10)] == ["new"]


def test_size_is_bounded_and_the_newest_events_stay(tmp_path):
    with closing(Journal(tmp_path, Retention(max_mb=0.5), durable=False)) as journal:
        for _ in range(100):
            journal.commit([start()] * 200)
            journal.checkpoint([], [], [])
        assert 1200 < journal.last_seq - journal.first(ACTIONS) < 3000
    assert (tmp_path / FILE).stat().st_size < 0.6 * 2**20


def test_a_reader_that_retention_overtakes_says_how_many_it_left_out(tmp_path, caplog):
    tail = Tail(tmp_path, pipeline := PipelineState())
    with closing(Journal(tmp_path, Retention(max_mb=0.1), durable=False)) as journal:
        journal.commit([start()] * 10)
        announce(journal, pipeline)
        assert (len(tail.read()), caplog.text) == (10, "")
        journal.commit([start()] * 2000)
        journal.checkpoint([], [], [])
        announce(journal, pipeline)
        assert tail.read()[0]["seq"] == journal.first(ACTIONS) > 11
        assert f"{journal.first(ACTIONS) - 11} of seqs 11 to" in caplog.text


def test_a_damaged_or_newer_journal_is_refused_and_left_as_it_is(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="upgrade edge"):
        Journal(tmp_path, Retention())
    (tmp_path / FILE).write_bytes(b"no database" * 100)
    with pytest.raises(InputError, match="move the file aside"):
        Journal(tmp_path, Retention())
    assert (tmp_path / FILE).read_bytes() == b"no database" * 100


def reach(**fields):
    return {"type": "reach", "source": "s", "bin": "screws"} | fields


def test_work_records_count_by_themselves_and_are_committed_with_their_state(tmp_path):
    with closing(Journal(tmp_path, Retention())) as journal:
        first = journal.commit([start("a"), start("b")], [reach()], {("s", "a"): {"step": 1}})
        with pytest.raises(sqlite3.Error):
            journal.commit([start("c", seen=None)], [reach()], {("s", "a"): {"step": 2}})
    with closing(Journal(tmp_path, Retention())) as journal:
        assert journal.open_work() == {"s": {"a": {"step": 1}}}
        second = journal.commit([], [reach()], {("s", "a"): None})
        assert [message["seq"] for message in first + second] == [1, 2, 1, 2]
        assert (journal.after(0, 10, WORK), journal.open_work()) == (first[2:] + second, {})


def test_work_is_pruned_with_the_events_and_its_seq_outlasts_that(tmp_path):
    with closing(Journal(tmp_path, Retention(max_mb=0.5), durable=False)) as journal:
        for turn in range(100):
            journal.commit([start(turn=turn)] * 20, [reach(turn=turn)] * 200)
            journal.checkpoint([], [], [])
        oldest = [journal.after(0, 1, stream)[0]["turn"] for stream in (ACTIONS, WORK)]
        assert 70 < min(oldest) <= max(oldest) <= min(oldest) + 1
    assert (tmp_path / FILE).stat().st_size < 0.6 * 2**20
    with closing(Journal(tmp_path, Retention(max_days=1e-12), durable=False)) as journal:
        journal.checkpoint([], [], [])
        assert not journal.after(0, 1, WORK)
    with closing(Journal(tmp_path, Retention(), durable=False)) as journal:
        assert journal.commit([], [reach()])[0]["seq"] == 20_001
        reply = reply_to(msgpack.packb({"since": 0, "stream": "work"}), journal)
        assert (reply["first_seq"], "retention" in reply["error"]) == (20_001, True)
        assert (
            "`stream` is" in reply_to(msgpack.packb({"since": 0, "stream": [1]}), journal)["error"]
        )
