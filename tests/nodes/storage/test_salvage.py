import random
import re
import shutil
import sqlite3
from contextlib import closing

import msgpack
import pytest

from nodes.sink.catch_up import reply_to
from nodes.storage.journal import ACTIONS, FILE, WORK, Journal, JournalReader, Outage, Retention
from nodes.storage.journal.salvage import salvage
from tests.support.journals import PAGE, catch_up, damage
from tests.support.people.shifts import visit, write_journal

IDENTITY = {"v": 1, "journal": "", "seq": 0}  # first, as in the sink's events


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A journal in which `b` is in the middle of an action, and its events."""
    events = visit("a", 0, [("walk", 1)] * 40) + visit("b", 0.5, [("pick", 1)] * 20, last=None)
    outages = [Outage("bench", 1.0, 2.0, "unplugged")]
    folder = tmp_path_factory.mktemp("sound")
    write_journal(folder, [IDENTITY | event for event in events], [("bench", 3.0)], outages)
    with closing(JournalReader(folder)) as journal:
        return folder, list(journal.events())


def each_page_damaged(sound, tmp_path):
    """Each copy, and the events that were not on that page."""
    folder, events = sound
    content = (folder / FILE).read_bytes()
    for page in range(len(content) // PAGE):
        copy = shutil.copytree(folder, tmp_path / str(page))
        damage(copy, page)
        with closing(sqlite3.connect(folder / FILE)) as db:
            roots = dict(db.execute("SELECT rootpage - 1, name FROM sqlite_master"))
        cells = content[page * PAGE :][:PAGE] * (page not in roots)
        hit = set(map(int, re.findall(rb'"seq": (\d+),', cells)))
        yield copy, [event for event in events if event["seq"] not in hit]


@pytest.mark.slow
def test_whichever_page_is_damaged_all_on_the_others_is_saved(sound, tmp_path):
    events = sound[1]
    for folder, spared in each_page_damaged(sound, tmp_path):
        count = salvage(folder).saved
        with closing(JournalReader(folder)) as journal:
            saved = list(journal.events())  # a page that was split may hold copies of some more
            assert (journal.first_fault(), len(saved)) == (None, count)
            assert all(e in saved for e in spared) and all(e in events for e in saved)
            assert (journal.id, journal.last_seq) == (events[0]["journal"], len(events))
            assert journal.epochs(ACTIONS).of(len(events)) == events[-1]["epoch"]
        with closing(Journal(folder, Retention(), durable=False)) as journal:
            assert [end["person"] for end in journal.interrupted()] == ["b"]


@pytest.mark.slow
def test_whichever_page_is_damaged_the_next_commit_but_one_succeeds(sound, tmp_path):
    events = sound[1]
    for folder, _ in each_page_damaged(sound, tmp_path):
        with closing(Journal(folder, Retention(), durable=False)) as journal:
            for since in (-1, 0, 60):
                reply = reply_to(msgpack.packb({"since": since}), journal)
                assert "error" in reply or all(event in events for event in reply["events"])

            def write(journal=journal):
                journal.checkpoint([], [("bench", 4.0)], [Outage("bench", 3.0, None, "cut")])
                return journal.commit(journal.interrupted())

            try:
                (end,) = write()
            except sqlite3.DatabaseError:
                (end,) = write()
            assert (end["journal"], end["seq"]) == (events[0]["journal"], len(events) + 1)


def test_a_file_that_is_cut_short_gives_all_before_the_cut(sound, tmp_path):
    folder = shutil.copytree(sound[0], tmp_path / "cut")
    (folder / FILE).write_bytes((folder / FILE).read_bytes()[: -3 * PAGE])
    assert len(sound[1]) - 45 < (saved := salvage(folder).saved) < len(sound[1])
    with closing(JournalReader(folder)) as journal:
        assert list(journal.events()) == sound[1][:saved]


def test_scribbles_within_a_page_never_crash_or_stall_a_reply(sound, tmp_path):
    chance, content = random.Random(0), (sound[0] / FILE).read_bytes()
    first = content.index(b'"seq": 1,') // PAGE * PAGE
    for trial in range(60):
        (folder := tmp_path / str(trial)).mkdir()
        at, junk = chance.randrange(first, len(content) - 64), chance.randbytes(64)
        (folder / FILE).write_bytes(content[:at] + junk + content[at + 64 :])
        with closing(Journal(folder, Retention(), durable=False)) as journal:
            had = catch_up(journal)
        assert len(had) > len(sound[1]) - 15
        assert all(event in sound[1] for event in had)


@pytest.mark.slow
def test_whichever_page_is_damaged_the_work_on_the_others_is_saved(tmp_path):
    with closing(Journal(sound := tmp_path / "sound", Retention(), durable=False)) as journal:
        reaches = [{"type": "reach", "source": "s", "t": n, "bin": "b" * 100} for n in range(80)]
        records = journal.commit([], reaches, {("s", "a"): {"step": 1}})
    for folder, spared in each_page_damaged((sound, records), tmp_path):
        salvage(folder)
        with closing(Journal(folder, Retention(), durable=False)) as journal:
            saved = journal.after(0, 100, WORK)
            assert all(r in saved for r in spared) and all(r in records for r in saved)
            (later,) = journal.commit([], reaches[:1])
            assert (later["journal"], later["seq"]) == (records[0]["journal"], 81)
