"""2/work is what a pipeline left that was killed in a pass, with a badge, an order and an alert."""

import shutil
from contextlib import closing
from pathlib import Path

from nodes.storage.journal import JournalReader
from nodes.storage.recordings.format import read_header, read_recorded_work
from tests.support.people.shop_floor import assert_paired
from tests.support.pipeline import json_lines, replay
from tests.support.ports import free_endpoint
from tests.support.work_stream import ask, essence, feed, journalled, mark, of, packer

STORED = Path(__file__).with_name("2") / "work"
RECORDS = json_lines((STORED / "records.jsonl").read_text())


def test_the_journal_has_its_records_and_its_pass_goes_on(pipeline):
    state = shutil.copytree(STORED, pipeline.folder / "state")
    with closing(JournalReader(state)) as journal:
        assert list(journal.work_records()) == RECORDS
    config, tracker, marks = read_header(STORED / "shift.mcap").config, packer(), free_endpoint()
    work = {key: config[key] for key in ("bins", "procedures", "rules")}
    pipeline.start(tracker.source, marks={"endpoint": marks}, out_of_sight=600, **work)
    assert ask(marks, mark("order", "A-2", id="scan-1"))["seq"] == of("mark", RECORDS)[1]["seq"]
    feed(pipeline, tracker, 29.2, 32)
    pipeline.stop()
    (cycle,) = of("cycle", records := journalled(pipeline))
    assert (cycle["worker"], cycle["skipped"], len(cycle["marks"])) == ("B-17", ["labels"], 2)
    assert_paired(of("alert", records))


def test_the_recording_has_its_records_and_replays_them():
    assert list(read_recorded_work(STORED / "shift.mcap")) == RECORDS
    again = replay(STORED / "shift.mcap", "--stream", "work")[: len(RECORDS)]
    followed = ("mark", "reach", "alert")
    assert [essence(of(kind, again)) for kind in followed] == [
        essence(of(kind, RECORDS)) for kind in followed
    ]
