"""The journal's views and indexes, their migration, and the reads that use them."""

import json
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from engines.records import RECORD_TYPES, EventMessage, fields_of
from nodes.storage.journal import ACTIONS, FILE, WORK, Journal, JournalReader, Retention, schema
from nodes.storage.journal.files import database_bytes
from nodes.storage.journal.salvage import salvage
from nodes.storage.journal.views import view_queries
from tests.support.journals import back_up, damage, page_of_event
from tests.support.people.shifts import MONDAY, alert, cycle, lift, record, visit, write_journal

ROOT = Path(__file__).parents[3]
MANUAL = (ROOT / "docs/journal.md").read_text()
STORED = sorted((ROOT / "tests/stored").glob(f"*/*/{FILE}"))
WORK_VIEWS = {"reach": "reaches"} | {name: f"{name}s" for name in RECORD_TYPES.keys() - {"reach"}}

EVENTS = [
    *visit("a", 0, [("pick", 5), ("pick", 2), ("walk", 4000), ("pick", 1)]),
    *visit("b", 1, [("walk", 1), ("pick", 3)], last=None),
    *visit("a", 2, [("walk", 2), ("pick", 2)] * 40, source="door"),
]
RECORDS = [
    cycle(10, [("take", 2), (None, 1), ("seal", 4)]),
    cycle(20, [("take", 4), ("seal", 6)], source="door"),
    cycle(40, [("take", 9)], skipped=["seal"]),
    *alert(50, 4000, "down"),
    lift(60, 10.0, 15.0),
    lift(70, 10.0, 5.0),
    record("mark", 80, key="order", value="'; DROP TABLE work; --"),
]


@pytest.fixture
def state(tmp_path):
    return write_journal(tmp_path / "state", EVENTS, work=RECORDS)


@pytest.fixture
def unmigrated(tmp_path):
    with closing(Journal(tmp_path / "old", Retention(), durable=False, migrate=False)) as journal:
        journal.commit(sorted(EVENTS, key=lambda event: event["time"]), RECORDS)
    return tmp_path / "old"


def query(folder, sql):
    with closing(sqlite3.connect(f"file:{folder / FILE}?mode=ro", uri=True)) as db:
        return db.execute(sql).fetchall()


def contents(folder):
    with closing(sqlite3.connect(folder / FILE)) as db:
        return list(db.iterdump())


def used_mb(folder):
    with closing(sqlite3.connect(folder / FILE)) as db:
        return database_bytes(db, with_free_pages=False) / 2**20


def reopen(folder):
    Journal(folder, Retention(), durable=False).close()


def assert_views_show_all(folder):
    """Each declared key of each record that the reader gives is in its view."""
    with closing(JournalReader(folder)) as journal:
        events, records = list(journal.events()), list(journal.work_records())
        assert journal.first_fault() is None
    views = [("action_events", EventMessage, events)]
    for kind, view in WORK_VIEWS.items():
        views.append((view, RECORD_TYPES[kind], [r for r in records if r["type"] == kind]))
    for view, declaration, messages in views:
        for field in fields_of(declaration):
            cells = query(folder, f'SELECT "{field.name}" FROM {view} ORDER BY seq')
            for (cell,), message in zip(cells, messages, strict=True):
                if isinstance(value := message.get(field.name), list | dict):
                    assert json.loads(cell) == value
                elif isinstance(value, float):  # SQLite may round the last digit the other way
                    assert cell == pytest.approx(value, rel=1e-15)
                else:
                    assert cell == value
    ends = [(e["seq"], e["action"]) for e in events if e["kind"] == "end"]
    assert query(folder, "SELECT end_seq, action FROM actions WHERE end_seq ORDER BY 1") == ends


def test_actions_pair_each_start_with_its_own_end(state):
    assert_views_show_all(state)
    columns = f"person, action, time - {MONDAY}, duration, reason, end_reason"
    assert query(state, f"SELECT {columns} FROM actions WHERE source = 'bench' ORDER BY seq") == [
        ("a", "pick", 0, 5, "appeared", "boundary"),
        ("b", "walk", 1, 1, "appeared", "boundary"),
        ("b", "pick", 2, None, "boundary", None),
        ("a", "pick", 5, 2, "boundary", "boundary"),
        ("a", "walk", 7, 4000, "boundary", "boundary"),
        ("a", "pick", 4007, 1, "boundary", "lost"),
    ]


def test_a_cycle_has_a_row_for_each_step(state):
    steps = f"SELECT number, name, time - {MONDAY}, duration FROM cycle_steps WHERE seq = 1"
    assert query(state, steps) == [(1, "take", 10, 2), (2, "seal", 13, 4)]


@pytest.mark.parametrize("view", view_queries())
@pytest.mark.parametrize("index", ["time", "source"])
def test_a_query_by_time_or_by_source_and_time_uses_an_index(state, view, index):
    time = "cycle_time" if view == "cycle_steps" else "time"
    condition = f"{time} >= 5 AND {time} < 9" + " AND source = 'door'" * (index == "source")
    plan = query(state, f"EXPLAIN QUERY PLAN SELECT * FROM {view} WHERE {condition}")
    steps = [step[-1] for step in plan]
    assert re.match(rf"SEARCH .* INDEX \w+_by_{index} \(.*time>\? AND time<\?\)", steps[0]), steps
    scans = [step for step in steps if "SCAN" in step and "VIRTUAL TABLE" not in step]
    assert not scans and not any("AUTOMATIC" in step for step in steps), steps


def test_the_manual_names_every_view_and_its_queries_give_these_answers(state):
    assert all(f"`{view}`" in MANUAL for view in view_queries())
    for view in ("actions", "cycle_steps"):
        table = MANUAL.partition(f"| Column of `{view}`")[2].partition("\n\n")[0]
        columns = query(state, f"SELECT name FROM pragma_table_info('{view}')")
        assert all(f"`{name}`" in table for (name,) in columns)
    assert [query(state, sql) for sql in re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)] == [
        [("00", 2), ("01", 1)],
        [("pack", "seal", 5.0), ("pack", "take", 3.0)],
        [("seal", 1)],
        [(15.0, 1.5, 0.3)],
    ]


def test_pandas_reads_a_journal_that_is_being_written(state):
    pytest.importorskip("pandas")
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    with closing(Journal(state, Retention(), durable=False)) as journal:
        journal.commit([], [cycle(90, [("take", 7)])])
        exec(example.replace("STATE", str(state)), names := {})
    names["db"].close()
    assert names["cycles"].duration.tolist() == [7, 10, 7]
    assert str(names["cycles"].time[0]) == "2026-03-02 00:00:10"


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.parts[-3])
def test_a_stored_journal_is_read_unchanged_and_migrates_with_all_that_it_held(stored, tmp_path):
    shutil.copy(stored, tmp_path)
    with closing(JournalReader(tmp_path)) as journal:
        events = list(journal.select(ACTIONS, since=0))
        assert events == list(journal.events()) != []
    back_up(tmp_path, tmp_path / "backup")
    assert (tmp_path / FILE).read_bytes() == stored.read_bytes()
    rows = {line for line in contents(tmp_path) if line.startswith("INSERT")}

    reopen(tmp_path)
    assert rows <= set(migrated := contents(tmp_path))
    assert_views_show_all(tmp_path)
    reopen(tmp_path)
    assert contents(tmp_path) == migrated


def test_a_full_journal_loses_no_record_to_its_indexes_and_then_keeps_to_its_limit(tmp_path):
    def fill(journal):
        for _ in range(50):
            journal.commit(EVENTS)
            journal.checkpoint([], [], [])

    limit = Retention(max_mb=1)
    with closing(Journal(tmp_path, limit, durable=False, migrate=False)) as journal:
        fill(journal)
        for _ in range(5):  # pruning nears the limit in steps
            journal.checkpoint([], [], [])
        first = journal.first(ACTIONS)
    assert first > 1

    with closing(Journal(tmp_path, limit, durable=False)) as journal:
        journal.checkpoint([], [], [])
        assert journal.first(ACTIONS) == first
        assert used_mb(tmp_path) > 1.15
        fill(journal)
        assert used_mb(tmp_path) < 1.1


KILLED_AT_THE_LAST_VIEW = """
import os, sqlite3, sys
from nodes.storage.journal.schema import add_views
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute("PRAGMA cache_size = 1")  # so that the unfinished work reaches the disk
db.set_trace_callback(lambda sql: "CREATE VIEW cycle_steps" in sql and os.kill(os.getpid(), 9))
add_views(db)
"""


def test_a_migration_that_is_killed_changes_nothing_and_is_done_again(unmigrated):
    before = contents(unmigrated)
    command = [sys.executable, "-c", KILLED_AT_THE_LAST_VIEW, unmigrated / FILE]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    assert (unmigrated / f"{FILE}-wal").stat().st_size
    assert contents(unmigrated) == before
    reopen(unmigrated)
    assert_views_show_all(unmigrated)


def test_a_disk_that_fills_midway_changes_nothing(unmigrated, caplog):
    before = contents(unmigrated)
    with closing(sqlite3.connect(unmigrated / FILE, isolation_level=None)) as db:
        (pages,) = db.execute("PRAGMA page_count").fetchone()
        db.execute(f"PRAGMA max_page_count = {pages + 8}")
        schema.try_migration(db, unmigrated / FILE)
    assert "disk is full" in caplog.text
    assert contents(unmigrated) == before


def test_commits_go_on_with_no_room_to_migrate_and_are_indexed_later(unmigrated, caplog):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nodes.storage.journal.files.free_bytes", lambda _: 1000)
        write_journal(unmigrated, visit("c", 5000, [("sit", 1)]))
    assert "goes on without its SQL views" in caplog.text and "of room" in caplog.text
    reopen(unmigrated)
    assert query(unmigrated, "SELECT duration FROM actions WHERE person = 'c'") == [(1,)]


@pytest.mark.parametrize("journal", ["state", "unmigrated"])
def test_a_garbled_row_is_left_out_and_can_be_pruned(journal, request):
    folder = request.getfixturevalue(journal)
    content = (folder / FILE).read_bytes()
    (folder / FILE).write_bytes(re.sub(rb'"seq": ([25]),', b'"seq\xff\xff\xff\\1,', content))
    reopen(folder)
    assert len(query(folder, "SELECT * FROM action_events WHERE t >= 0")) == len(EVENTS) - 2
    assert len(query(folder, "SELECT * FROM actions WHERE duration > 0")) > 80
    assert query(folder, "SELECT DISTINCT seq FROM cycle_steps") == [(1,), (3,)]
    assert query(folder, "SELECT state FROM alerts WHERE rule = 'down'") == [("raised",)]
    with closing(JournalReader(folder)) as reader:
        assert len(list(reader.select(ACTIONS, since=0))) == len(EVENTS) - 2
        assert reader.found_damage
    with closing(Journal(folder, Retention(max_days=1e-12), durable=False)) as writer:
        writer.checkpoint([], [], [])
        assert not writer.damage
    assert query(folder, "SELECT * FROM events_index UNION SELECT * FROM work_index") == []


def test_a_damaged_page_puts_the_migration_off_until_a_salvage(unmigrated, caplog):
    damage(unmigrated, page_of_event(unmigrated, 60))
    write_journal(unmigrated, visit("c", 5000, [("sit", 1)]))
    assert "--salvage" in caplog.text
    salvage(unmigrated)
    assert query(unmigrated, "SELECT duration FROM actions WHERE person = 'c'") == [(1,)]


def test_a_backup_keeps_the_views(state, tmp_path):
    assert_views_show_all(back_up(state, tmp_path / "backup"))


def test_the_views_of_another_release_are_replaced(state):
    with closing(sqlite3.connect(state / FILE)) as db:
        db.executescript("DROP VIEW lifts; CREATE VIEW lifts AS SELECT 1; DROP VIEW marks;")
    reopen(state)
    assert_views_show_all(state)


def test_the_lowest_size_limit_still_keeps_the_newest_events(state):
    with closing(Journal(state, Retention(max_mb=0.1), durable=False)) as journal:
        for _ in range(50):
            journal.checkpoint([], [], [])
        assert 50 < journal.last_seq - journal.first(ACTIONS) < len(EVENTS) - 1


@pytest.mark.parametrize("damaged", [None, "events_by_source", "events_index", "no index"])
def test_a_period_is_read_alike_whether_the_index_is_sound_damaged_or_missing(
    state, unmigrated, damaged
):
    folder = unmigrated if damaged == "no index" else state
    for (page,) in query(folder, f"SELECT rootpage FROM sqlite_master WHERE name = '{damaged}'"):
        damage(folder, page - 1)
    with closing(JournalReader(folder)) as journal:

        def times(stream, **which):
            return [one["time"] - MONDAY for one in journal.select(stream, **which)]

        period = {"since": MONDAY + 2, "until": MONDAY + 7}
        assert times(ACTIONS, **period, source="bench") == [2, 2, 5, 5]
        assert times(ACTIONS, **period, kind="start") == [2, 2, 4, 5, 6]
        assert times(ACTIONS, since=MONDAY + 9000) == []
        assert times(ACTIONS, long=True) == [4007]
        assert times(WORK, kind="cycle", after=1) == [20, 40]
        assert times(WORK, source="door") == [20]
        assert journal.found_damage == (damaged in ("events_by_source", "events_index"))
        assert [start["person"] for start in journal.open_starts()] == ["b"]


def test_a_period_is_found_by_the_index(state):
    with closing(JournalReader(state)) as journal:
        journal._db.set_trace_callback((statements := []).append)
        assert journal.seqs_between(WORK, MONDAY + 15, MONDAY + 45) == range(2, 4)
        assert list(journal.select(ACTIONS, since=MONDAY + 5, until=MONDAY + 6, source="bench"))
    reads = [sql for sql in statements if "sqlite_master" not in sql]
    steps = [step[-1] for sql in reads for step in query(state, f"EXPLAIN QUERY PLAN {sql}")]
    assert "work_by_time" in steps[0] and "events_by_source" in steps[1]
    assert all(step.startswith("SEARCH") for step in steps), steps
