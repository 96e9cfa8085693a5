"""A report on one shift reads little of a long journal, and misses nothing."""

import shutil
from datetime import datetime, timezone

from edge.history.reader import History
from tests.support.people.shifts import MONDAY, alert, cycle, visit, write_journal

HOUR = 3600


def test_a_shift_has_the_figures_that_reading_the_whole_journal_gives(tmp_path, reported):
    events = visit("busy", 0, [("pick_mid", 70), ("walk", 500), ("place_mid", 130)] * 200)
    events += visit("resting", 50, [("walk", 10), ("idle", 30 * HOUR), ("walk", 10)])
    events += visit("still here", 90, [("walk", 10), ("sit", 1)], last=None)
    events += visit("earlier", 70, [("walk", 10), ("idle", 5 * HOUR)])
    work = [*alert(100, 30 * HOUR, "long"), *alert(200, None, "open"), *alert(300, 9, "over")]
    work += [cycle(at, [("a", 100)]) for at in range(0, 38 * HOUR, 1000)]
    work.sort(key=lambda record: record["time"])
    state = write_journal(tmp_path / "state", events, [("bench", MONDAY + 39 * HOUR)], work=work)
    since, until = MONDAY + 20 * HOUR, MONDAY + 22 * HOUR
    assert len(list(History([state], since, until).events())) < len(events) / 8

    copy = shutil.copytree(state, tmp_path / "copy")
    assert len(list(History([state, copy], since, until).events())) == len(events)
    start, end = (datetime.fromtimestamp(t, timezone.utc).isoformat() for t in (since, until))
    sheets = reported(state, start=start, end=end)
    assert sheets == reported(state, copy, start=start, end=end)
    assert {row["person"] for row in sheets["people"]} == {"busy", "resting", "still here"}
    assert {row["rule"] for row in sheets["alerts"]} == {"long", "open"}
