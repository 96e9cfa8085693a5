import shutil
from contextlib import closing
from pathlib import Path

import msgpack

from edge.history.reader import History
from nodes.sink.catch_up import reply_to
from nodes.sink.mqtt.bookmark import Bookmark
from nodes.storage.journal import ACTIONS, OUTAGES, Journal, JournalReader, Outage, Retention
from tests.support.people.shifts import visit, write_journal


def run(folder, actions=0, outages=0):
    """One start of the sink."""
    events = visit("a", 0, [("walk", 1)] * actions) if actions else []
    return write_journal(folder, events, (), [Outage("s", n, n, "") for n in range(outages)])


def forward(mark, folder):
    """Where it takes up each stream. It then moves on to their ends."""
    with closing(JournalReader(folder)) as journal:
        mark.rewind_to(journal)
        resumed = mark.seq, mark.revision
        for stream in (ACTIONS, OUTAGES):
            mark.move(stream, journal.newest(stream), journal)
    return resumed


def test_a_bookmark_goes_back_to_where_two_histories_part_and_no_further(tmp_path):
    mark, state = Bookmark(journal=""), run(tmp_path / "state", actions=2, outages=1)
    assert forward(mark, state) == (0, 0)
    backup = shutil.copytree(state, tmp_path / "backup")
    for sent in ((4, 1), (10, 3)):
        assert forward(mark, run(state, actions=3, outages=2)) == sent
    assert mark.rewinds == 0
    assert forward(mark, run(backup, actions=20, outages=9)) == (4, 1)
    assert forward(mark, state) == (4, 1)  # and the original comes back
    assert mark.rewinds == 2


def test_a_bookmark_notices_when_only_outages_were_lost(tmp_path):
    mark, state = Bookmark(journal=""), run(tmp_path / "state", actions=2, outages=1)
    forward(mark, state)
    backup = shutil.copytree(state, tmp_path / "backup")
    forward(mark, run(state, outages=2))
    assert forward(mark, run(backup, outages=5)) == (4, 1)


def test_events_from_before_epochs_are_a_history_too(tmp_path):
    state = shutil.copytree(Path(__file__).parents[2] / "stored/1/journal", tmp_path / "state")
    with closing(JournalReader(state)) as journal:
        old, saved = journal.last_seq, {"journal": journal.id}
    run(state, actions=5)
    assert forward(Bookmark(**saved, seq=old), state)[0] == old
    assert forward(Bookmark(**saved, seq=old + 4), state)[0] == old
    with closing(Journal(state, Retention(), durable=False)) as journal:
        assert reply_to(msgpack.packb({"since": old, "epoch": ""}), journal)["events"]
        assert reply_to(msgpack.packb({"since": old + 4, "epoch": ""}), journal)["resume"] == old


def test_a_report_counts_both_histories_and_what_they_share_once(tmp_path):
    state = run(tmp_path / "state", actions=2)
    backup = shutil.copytree(state, tmp_path / "backup")
    assert len(list(History([run(state, 3), run(backup, 1)]).events())) == 4 + 6 + 2
