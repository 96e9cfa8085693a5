import time
from datetime import date, datetime, timezone

import numpy as np
import pandas as pd
import pytest

import edge
from tests.edge.api.comparing import ROOT
from tests.support.people.shifts import MONDAY, alert, cycle, visit, write_journal

ANN = [("walk", 10), ("pick_low", 10), ("carry", 10), ("place_mid", 10), ("stand", 10)]


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """Bob sits through it all, and has not got up yet. The periods below are from 15 to 35 s."""
    events = visit("ann", 0, ANN) + visit("bob", 0, [("walk", 1), ("sit", 99)], last=None)
    spans = {"before": (1, 14), "into": (5, 15), "across": (6, 40), "open": (7, None)}
    spans |= {"out": (30, 10), "after": (35, None)}
    work = [one for rule, (at, seconds) in spans.items() for one in alert(at, seconds, rule)]
    work += [cycle(at, [("fit", 8)]) for at in (10, 30)]
    folder, work = tmp_path_factory.mktemp("state"), sorted(work, key=lambda one: one["time"])
    return write_journal(folder, events, heard=[("bench", MONDAY + 60)], work=work)


def period(state, start, end):
    return edge.read(state, start=MONDAY + start, end=MONDAY + end)


def test_an_action_that_crosses_an_edge_is_whole_and_counts_where_it_began(state):
    result = period(state, 15, 35)
    columns = ["person", "action", "t", "duration", "duration_in_period", "counted", "whole"]
    assert result.actions[columns].to_numpy().tolist() == [
        ["bob", "sit", 1, 59, 20, False, False],
        ["ann", "pick_low", 10, 10, 5, False, True],
        ["ann", "carry", 20, 10, 10, True, True],
        ["ann", "place_mid", 30, 10, 5, True, True],
    ]
    assert [event.t for event in result.events] == [20, 20, 30, 30]


def test_consecutive_periods_add_up(state):
    whole, parts = (
        edge.read(state),
        [period(state, *span) for span in ((0, 15), (15, 30), (30, 99))],
    )
    assert [event for part in parts for event in part.events] == whole.events
    actions = pd.concat(part.actions for part in parts)
    assert actions.counted.sum() == whole.actions.counted.sum() == 5
    assert actions.duration_in_period.sum() == whole.actions.duration.sum() == 110
    assert sum(len(part.work("cycle")) for part in parts) == 2


def test_each_alert_that_stood_in_the_period_comes_with_its_raising_and_clearing(state):
    states = period(state, 15, 35).work("alert").groupby("rule").state.agg(list).to_dict()
    both = ["raised", "cleared"]
    assert states == {"into": both, "across": both, "out": both, "open": ["raised"]}


def test_a_period_with_nothing_in_it_is_empty(state):
    result = period(state, -100, -50)
    assert (result.events, result.records, len(result.actions)) == ([], [], 0)


@pytest.fixture
def in_tokyo(monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    "start",
    [
        "2026-03-02T09:00:25",
        "2026-03-02T00:00:25Z",
        datetime(2026, 3, 2, 9, 0, 25),
        datetime(2026, 3, 2, 0, 0, 25, tzinfo=timezone.utc),
        np.datetime64("2026-03-02T09:00:25", "ns"),
        pd.Timestamp("2026-03-02 09:00:25"),
        pd.Timestamp("2026-03-02 01:00:25+01:00"),
    ],
    ids=str,
)
def test_a_time_may_be_text_or_a_datetime_and_is_local_with_no_zone(state, start, in_tokyo):
    events = edge.read(state, start=start, end=date(2026, 3, 3)).events
    assert [event.t for event in events] == [30, 30, 40, 40, 50]


def test_a_config_a_folder_a_journal_and_both_at_once_give_the_same(state, tmp_path):
    (config := tmp_path / "site.yaml").write_text(f"state_dir: {state}")
    journal = state / "journal.sqlite3"
    events = [edge.read(path).events for path in (config, str(state), journal, [state, journal])]
    assert events == [events[0]] * 4 and len(events[0]) == 13


@pytest.mark.parametrize("name", ["1/shift.mcap", "2/work/shift.mcap", "3/restarts/shift.mcap"])
def test_the_recordings_of_earlier_releases_make_tables(name):
    result = edge.read(ROOT / "tests/stored" / name)
    assert len(result.actions) == sum(event.kind == "start" for event in result.events) > 0
    types = {record["type"] for record in result.records}
    assert sum(len(result.work(one)) for one in types) == len(result.records)


@pytest.mark.parametrize(
    ("path", "keywords", "message"),
    [
        ("missing", {}, "No such file"),
        (ROOT / "docs", {}, "neither"),
        (ROOT / "README.md", {}, "is no journal .* `edge.analyze`"),
        (7, {}, "path: give a name or a path"),
        ("state", {"start": "yesterday"}, "write a date as"),
        ("state", {"start": pd.NaT}, "write a date as"),
        ("state", {"end": float("nan")}, "end: give a finite number"),
        ("state", {"end": MONDAY * 1000}, "in seconds"),
        ("state", {"start": 5, "end": 4}, "must be later"),
    ],
)
def test_bad_input_raises_input_error(path, keywords, message):
    with pytest.raises(edge.InputError, match=message):
        edge.read(path, **keywords)
