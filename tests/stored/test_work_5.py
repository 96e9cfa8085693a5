"""5/work has the `open_work` of arms alone in a pass, with a held reach and an alert on items."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from nodes.storage.journal import FILE, Journal, Retention
from tests.support.people.handwork import bench, items_of, performed, working

STORED = Path(__file__).with_name("5") / "work"
RULES = [{"name": "many", "item": "taken", "over": 0, "within": 12}]
STEPS = "a- b c d+"


def test_the_arms_pass_their_reach_and_the_count_of_items_go_on():
    run = bench(STEPS, rules=RULES)
    run.saved = json.loads((STORED / "open_work.json").read_text())
    run.restart().watch(working(STEPS)[117:], items_of(STEPS))
    reach = run.of("reach")[0]
    assert (reach["bin"], reach["person"], reach["empty"]) == ("c", None, None)
    (cycle,), (alert,) = run.of("cycle"), run.of("alert")
    assert ([step["name"] for step in cycle["steps"]], cycle["skipped"]) == (["a-", "b", "d+"], [])
    assert (alert["state"], alert["t"]) == ("cleared", 14.2)


def test_an_earlier_journal_gains_the_view_of_items_and_the_columns_of_reaches(tmp_path):
    shutil.copy(STORED.parents[1] / "4/views" / FILE, tmp_path)
    with closing(Journal(tmp_path, Retention(), durable=False)) as journal:
        journal.commit([], performed("", "a- b").records)
    with closing(sqlite3.connect(tmp_path / FILE)) as db:
        items = db.execute("SELECT person, change, bin, pixel FROM items").fetchall()
        reaches = db.execute(
            "SELECT bin, empty, taken FROM reaches WHERE person IS NULL"
        ).fetchall()
    assert items == [(None, "taken", "a", "[0.2,0.3]")]
    assert reaches == [("a", 0, 1), ("b", 1, 0)]
