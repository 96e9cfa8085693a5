"""Recording format 3, and a journal with degraded time and replays.

In 3/restarts, a reload changed the delay, a message was refused, and the sink was killed in a pass.
A file with one pick was then published into the journal twice.
"""

import shutil
from pathlib import Path

import pytest

from edge.report.period import read_figures
from nodes.storage.recordings.format import read_entries, read_header, read_recorded_events
from nodes.storage.recordings.resumption import read_resumption
from nodes.storage.recordings.series import in_order
from tests.support.pipeline import edge, json_lines, stories

STORED = Path(__file__).with_name("3")
FILES = list(in_order(list((STORED / "restarts").glob("*.mcap"))))


def test_the_recording_replays_with_its_reload_and_its_kill():
    assert [read_header(file).format for file in FILES] == [3] * 3
    assert read_resumption(FILES[-1], "bench").saved["a"]["passes"]
    done = edge("replay", *FILES, "--json")
    recorded = [event for file in FILES for event in read_recorded_events(file)]
    assert stories(json_lines(done.stdout)) == stories(recorded)
    assert "are lost" not in done.stderr  # the saved passes


def test_the_journal_and_the_recording_have_the_degraded_time(tmp_path):
    journal = read_figures([Path(shutil.copy(STORED / "restarts/journal.sqlite3", tmp_path))])
    (span,) = journal.degraded
    assert span["seconds"] == pytest.approx(2.08, abs=0.01) and "refused" in span["why"]
    (recorded,) = read_figures(FILES).degraded  # the kill cost the recording its last second
    assert (recorded["since"], recorded["why"]) == (span["since"], span["why"])
    assert {row["source"]: row["picks"] for row in journal.sources} == {"bench": 2, "take": 1}


def test_joints_can_be_misplaced_and_have_a_neck_offset():
    (entry,) = read_entries(STORED / "misplaced.mcap")
    assert (entry.poses.misplaced.tolist(), entry.poses.neck_offset) == ([False, True], 23)
