"""3/work has the journal's `open_work` of two people who share a pass, with an unclaimed badge."""

import json
from pathlib import Path

from nodes.sink.work.mark_ids import MarkIds
from nodes.sink.work.marks import MARK_IDS_SOURCE
from tests.support.people.reaching import bench, between, outline, reaching, together

STORED = Path(__file__).with_name("3") / "work"
SAVED = json.loads((STORED / "open_work.json").read_text())


def test_a_parked_pass_and_an_unclaimed_badge_go_on():
    run = bench()
    run.saved = SAVED["bench"]
    pair = together(reaching("ababab.."), reaching("..cdcdcd", "x", aside=1.2))
    newcomer = between(reaching("abcd", "y", aside=-1.2, start=36), 35)
    run.restart().see(together(between(pair, 12.5), newcomer)).stop()
    assert "!" not in outline(run)
    cycles = [(cycle["t"], cycle["shared"], cycle["worker"]) for cycle in run.of("cycle")]
    assert cycles == [(6, True, None), (10, True, None), (36, False, "Noor")]


def test_a_marks_id_is_known_by_its_stored_hash_and_key():
    assert MarkIds(STORED, SAVED[MARK_IDS_SOURCE]).seq_of("bench/scan-1") == 6
