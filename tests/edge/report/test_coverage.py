"""What the report says of time in which nobody was seen, or nothing was watching."""

import time

import pytest

from nodes.storage.journal import Degradation, Outage, Watch
from tests.support.people.shifts import MONDAY, column, visit, write_journal

WALK = visit("a", 0, [("walk", 20)])


def test_an_outage_lasts_until_the_pipeline_was_stopped(tmp_path, reported):
    journal = [("bench", MONDAY + 20)], [Outage("bench", MONDAY + 20, None, "unplugged")]
    watch = Watch("bench", MONDAY, MONDAY + 60, True)
    sheets = reported(write_journal(tmp_path / "state", WALK, *journal, [watch]))
    assert [(gap["seconds"], gap["until"]) for gap in sheets["gaps"]] == [("40.0", "")]
    assert column(sheets["sources"], "coverage", "source") == {"bench": 0.3333}


def test_a_pipeline_that_died_has_a_gap_until_now(tmp_path, reported):
    began = time.time() - 1000
    events, watch = visit("a", began - MONDAY, [("walk", 250)]), ("bench", began, began + 250)
    state = write_journal(tmp_path / "state", events, [watch[::2]], [], [Watch(*watch, False)])
    sheets = reported(state)
    (gap,) = sheets["gaps"]
    assert "died" in gap["why"] and not gap["until"]
    assert float(sheets["sources"][0]["coverage"]) == pytest.approx(0.25, abs=0.03)


def test_time_after_a_clean_stop_is_a_gap_only_if_it_is_asked_for(tmp_path, reported):
    watch = Watch("bench", MONDAY, MONDAY + 30, True)
    state = write_journal(tmp_path / "state", WALK, [("bench", MONDAY + 30)], [], [watch])
    assert column(reported(state)["sources"], "coverage", "source") == {"bench": 1}
    sheets = reported(state, end="2026-03-02T00:02")
    assert column(sheets["gaps"], "seconds", "why") == {"the pipeline was not running": 90}
    assert column(sheets["sources"], "coverage", "source") == {"bench": 0.25}


def test_an_empty_station_is_covered_and_said_to_be_empty(tmp_path, reported):
    watch = Watch("bench", MONDAY, MONDAY + 600, True)
    sheets = reported(write_journal(tmp_path / "state", [], [("bench", MONDAY + 600)], [], [watch]))
    assert column(sheets["sources"], "coverage", "source") == {"bench": 1}
    page = (tmp_path / "report.html").read_text()
    assert "Nobody was seen at bench, which had a signal for 100.0% of the time." in page
    assert "Mon 2 Mar 2026, 00:00 to 00:10 UTC" in page


def degraded(since, until, lost_share, why="dropped", source="bench", station=None):
    lost = lost_share * (until - since)
    return Degradation(source, MONDAY + since, MONDAY + until, why, lost, station)


def watched_for_100_s(folder, degradations, outages=()):
    heard, watches = [("bench", MONDAY + 100)], [Watch("bench", MONDAY, MONDAY + 100, True)]
    return write_journal(folder, WALK, heard, outages, watches, degradations=degradations)


def test_a_camera_that_drops_60_percent_of_its_frames_covers_40(tmp_path, reported):
    state = watched_for_100_s(tmp_path / "state", [degraded(0, 50, 0.4), degraded(50, 100, 0.8)])
    sheets = reported(state)
    assert column(sheets["sources"], "coverage", "source") == {"bench": 0.4}
    assert column(sheets["sources"], "degraded_seconds", "source") == {"bench": 100}
    assert column(sheets["degraded"], "lost_share", "why") == {"dropped": 0.6}
    later = reported(state, start="2026-03-02T00:01")
    assert column(later["sources"], "coverage", "source") == {"bench": 0.2}


def test_untrusted_time_is_lost_whole_and_once_and_a_sensor_is_only_listed(tmp_path, reported):
    spans = [degraded(10, 40, 1, "dark"), degraded(10, 40, 1, "dark", "left", "bench")]
    outage = Outage("bench", MONDAY + 30, MONDAY + 50, "unplugged")
    sheets = reported(watched_for_100_s(tmp_path / "state", spans, [outage]))
    assert column(sheets["sources"], "coverage", "source") == {"bench": 0.6}
    assert column(sheets["sources"], "degraded_seconds", "source") == {"bench": 20}
    assert [row["station"] for row in sheets["degraded"]] == ["", "bench"]


def test_a_span_that_reaches_beyond_the_period_keeps_its_own_start_and_end(tmp_path, reported):
    outage = Outage("bench", MONDAY + 10, MONDAY + 90, "unplugged")
    state = watched_for_100_s(
        tmp_path / "state", [degraded(5, 20, 1), degraded(20, 95, 1)], [outage]
    )
    sheets = reported(state, start="2026-03-02T00:00:30", end="2026-03-02T00:01")
    for name, whole in (("gaps", ["00:10", "01:30"]), ("degraded", ["00:05", "01:35"])):
        (row,) = sheets[name]
        times = [row[key][14:19] for key in ("since", "until", "began", "ended")]
        assert (times, row["seconds"]) == (["00:30", "01:00", *whole], "30.0")
