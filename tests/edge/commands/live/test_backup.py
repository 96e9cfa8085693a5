import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest

from edge.backup import back_up
from edge.commands.live.backup import backup
from engines.errors import InputError, PipelineError
from nodes.storage.journal import FILE, Journal, JournalReader, Retention
from tests.support.console import write_config
from tests.support.journals import damage, page_of_event
from tests.support.people.shifts import record, visit, write_journal
from tests.support.pipeline import edge, json_lines

WALKS = visit("a", 0, [("walk", 1)] * 200)


def held(path):
    with closing(JournalReader(path)) as journal:
        return list(journal.events()), list(journal.work_records())


def test_it_holds_all_that_a_journal_in_use_has_committed(tmp_path):
    config, out = write_config(tmp_path), tmp_path / "it's monday?.db"
    out.write_text("an earlier backup")
    out.chmod(0o644)
    with closing(Journal(tmp_path / "state", Retention(), durable=False)) as journal:
        *events, mark = journal.commit(WALKS, [record("mark", 1, key="order", value="7")])
        (told,) = json_lines(edge("backup", "--config", config, out, "--json").stdout)
    assert held(out) == (events, [mark])
    counts = {"events": 400, "last_seq": 400, "work_records": 1, "work_last_seq": 1}
    assert told == {"path": str(out), "journal": journal.id} | counts
    assert out.stat().st_mode & 0o777 == 0o600
    assert {path.name for path in tmp_path.iterdir()} == {config.name, "state", out.name}


def test_it_never_splits_a_commit(tmp_path):
    state, stop, made = write_journal(tmp_path / "state", []), threading.Event(), set()

    def commit_without_pause():
        with closing(Journal(state, Retention(), durable=False)) as journal:
            while not stop.wait(0.001):
                journal.commit(WALKS[:2], [record("mark", 1, key="order", value="7")])

    (writer := threading.Thread(target=commit_without_pause)).start()
    try:
        while len(made) < 10 and writer.is_alive():
            made.add(back_up(state, tmp_path / "backup"))
    finally:
        stop.set()
        writer.join()
    assert len(made) == 10
    for one in made:
        assert one.events == one.last_seq == 2 * one.work_records == 2 * one.work_last_seq


def test_a_restored_journal_ends_what_was_open_and_goes_on_in_a_new_epoch(tmp_path):
    state = write_journal(tmp_path / "state", visit("a", 0, [("walk", 1)] * 2, last=None))
    backup(tmp_path, write_config(tmp_path))
    before, _ = held(state)
    shutil.rmtree(state)
    subprocess.run(["install", "-D", "-m", "600", tmp_path / FILE, state / FILE], check=True)
    with closing(Journal(state, Retention(), durable=False)) as journal:
        (end,) = journal.commit(journal.interrupted())
    assert held(state)[0] == [*before, end]
    assert (end["journal"], end["seq"], end["reason"]) == (before[0]["journal"], 4, "restart")
    assert end["epoch"] != before[0]["epoch"]


def test_the_journals_of_earlier_releases_are_copied_whole(tmp_path):
    samples = list(Path(__file__).parents[3].glob(f"stored/**/{FILE}"))
    assert samples
    for number, sample in enumerate(samples):
        state = shutil.copytree(sample.parent, tmp_path / str(number))
        assert back_up(state, tmp_path / "backup").events
        assert held(tmp_path / "backup") == held(state)


def test_what_has_been_removed_leaves_no_trace_in_it(tmp_path):
    state = write_journal(tmp_path / "state", visit("pruned", 0, [("walk", 1)] * 200))
    with closing(sqlite3.connect(state / FILE)) as db, db:
        db.executescript("PRAGMA secure_delete = OFF; DELETE FROM events; DELETE FROM open_actions")
    assert b"pruned" in (state / FILE).read_bytes()
    back_up(state, tmp_path / "backup")
    assert b"pruned" not in (tmp_path / "backup").read_bytes()


def garble(state):
    (state / FILE).write_bytes((state / FILE).read_bytes().replace(b'"seq": 9,', b'"seq": 9?'))


@pytest.mark.parametrize("spoil", [garble, lambda state: damage(state, page_of_event(state, 200))])
def test_a_damaged_journal_does_not_replace_a_good_backup(tmp_path, spoil):
    state, out = write_journal(tmp_path / "state", WALKS), tmp_path / "backups/backup"
    back_up(state, out)
    good = out.read_bytes()
    spoil(state)
    with pytest.raises(PipelineError, match="--salvage"):
        back_up(state, out)
    assert [path.read_bytes() for path in out.parent.iterdir()] == [good]


@pytest.mark.parametrize(
    ("out", "why"),
    [
        ("state", "the journal itself"),
        (f"state/{FILE}-wal", "the journal itself"),
        ("link", "the journal itself"),
        ("site.yaml", "is the config"),
        ("site.yaml/backup", "cannot write"),
        ("other", "may be in use"),
        ("/dev/null", "not a regular file"),
    ],
)
def test_it_refuses_a_place_where_it_would_do_harm(tmp_path, out, why):
    state, config = write_journal(tmp_path / "state", WALKS), write_config(tmp_path)
    (tmp_path / "link").symlink_to(state / FILE)
    other = Journal(tmp_path / "other", Retention(), durable=False)
    with closing(other), pytest.raises(InputError, match=why):
        backup(tmp_path / out, config)
    assert len(held(state)[0]) == len(WALKS)


def test_a_config_with_no_journal_is_bad_input_and_nothing_is_made(tmp_path):
    with pytest.raises(InputError, match="there is no journal"):
        backup(tmp_path / "backups/backup", write_config(tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["site.yaml"]
