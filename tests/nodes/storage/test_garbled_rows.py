"""Damage that leaves a page well formed, so that SQLite gives wrong rows and not an error.

The places of the bytes are from https://www.sqlite.org/fileformat2.html, "B-tree Pages".
"""

import shutil
import sqlite3
import struct
from contextlib import closing

import pytest

from nodes.storage.journal import ACTIONS, FILE, Journal, JournalReader, Retention
from tests.support.journals import PAGE, catch_up
from tests.support.people.shifts import visit, write_journal

IDENTITY = {"v": 1, "journal": "", "seq": 0}
LEAF_HEADER_BYTES = 8
TABLE_LEAF = 13


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A journal of 100 events, so that each seq is one byte in the file, and those events."""
    folder = tmp_path_factory.mktemp("sound")
    write_journal(folder, [IDENTITY | event for event in visit("a", 0, [("walk", 1)] * 50)])
    with closing(JournalReader(folder)) as journal:
        return folder, list(journal.events())


@pytest.fixture
def folder(sound, tmp_path):
    return shutil.copytree(sound[0], tmp_path / "state")


def opened(folder):
    return closing(Journal(folder, Retention(), durable=False))


def overwrite(folder, at, junk):
    with (folder / FILE).open("r+b") as file:
        file.seek(at)
        file.write(junk)


def key_of(folder, table, seq):
    """Where in the file that row's seq is. Its record's header follows."""
    content = (folder / FILE).read_bytes()
    with closing(sqlite3.connect(folder / FILE)) as db:
        (root,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,))
    pages = [root[0] - 1] if table != "events" else range(1, len(content) // PAGE)
    for start in (page * PAGE for page in pages if content[page * PAGE] == TABLE_LEAF):
        (count,) = struct.unpack_from(">H", content, start + 3)
        for cell in struct.unpack_from(f">{count}H", content, start + LEAF_HEADER_BYTES):
            key = start + cell + 1 + (content[start + cell] > 127)  # after the row's length
            is_event = b'"seq": %d,' % seq in content[key : key + 100]
            if content[key] == seq and (is_event or table != "events"):
                return key
    raise LookupError(f"{table} has no row {seq}")


def test_a_row_whose_age_has_become_bad_text_costs_only_that_event(sound, folder):
    at = key_of(folder, "events", 40)
    overwrite(folder, at + 3, bytes([13 + 2 * 8]))  # the age's type: eight bytes of text
    overwrite(folder, at + 6, b"\xff" * 8)
    with opened(folder) as journal:
        assert catch_up(journal) == [event for event in sound[1] if event["seq"] != 40]
        assert journal.damage


@pytest.mark.parametrize("wrong", [b"\x00", b"\x5a", b"\x7f", b"\xff\xff\xff\x7f"])
@pytest.mark.parametrize("seq", [1, 40, 95, 97, 99, 100])
def test_a_wrong_seq_costs_only_events_on_its_own_page(sound, folder, seq, wrong):
    content, at = (folder / FILE).read_bytes(), key_of(folder, "events", seq)
    overwrite(folder, at, wrong + content[at + 1 : at + 6])  # the record's header stays whole
    page = content[at // PAGE * PAGE :][:PAGE]
    spared = [event for event in sound[1] if b'"seq": %d,' % event["seq"] not in page]
    with opened(folder) as journal:
        had = catch_up(journal)
    assert all(event in had for event in spared) and all(event in sound[1] for event in had)


def test_a_wrong_seq_in_the_index_hides_no_event_from_a_period(sound, folder):
    overwrite(folder, key_of(folder, "events_index", 40), b"\x7f")
    with closing(JournalReader(folder)) as journal:
        assert list(journal.select(ACTIONS, since=0, until=2e9)) == sound[1]
        assert journal.found_damage


def test_a_row_that_has_the_next_seq_holds_up_one_commit_at_most(sound, folder):
    overwrite(folder, key_of(folder, "events_index", 100), bytes([101]))
    with opened(folder) as journal:
        with pytest.raises(sqlite3.IntegrityError):
            journal.commit(sound[1][:1])
        (later,) = journal.commit(sound[1][:1])
        assert catch_up(journal) == [*sound[1], later]


def test_a_journal_whose_schema_is_garbled_opens_with_all_its_events(sound, folder):
    at = (folder / FILE).read_bytes().index(b"CREATE VIEW actions")
    overwrite(folder, at + len("CREATE "), b"\xff" * 4)
    with pytest.raises(sqlite3.DatabaseError, match="malformed"):
        JournalReader(folder)
    with opened(folder) as journal:
        assert catch_up(journal) == sound[1]


def test_a_journal_whose_own_row_is_garbled_opens_with_all_its_events(sound, folder):
    overwrite(folder, key_of(folder, "journal", 1) + 3, b"\x0f")  # `last_seq` is now text
    with opened(folder) as journal:
        assert (journal.id, catch_up(journal)) == (sound[1][0]["journal"], sound[1])
