"""Output against takt, the use of time and the shifts, against scripts worked out by hand."""

from datetime import datetime
from itertools import compress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import InputError
from edge.report.summary.intervals import Intervals
from edge.report.summary.periods import chart_periods, daily
from edge.report.targets import Targets
from nodes.storage.journal import Degradation, Outage, Watch
from tests.support.people.shifts import MONDAY, column, cycle, page_text, visit, write_journal

HOUR = 3600


def working(since, until, **keys):
    """Cycles of 50 s, one a minute."""
    return [cycle(at, [("fill", 50)], **keys) for at in range(since, until, 60)]


def journal(folder, visits, work, until, outages=(), degraded=()):
    events = [e for at, end in visits for e in visit("a", at, [("stand", end - at)])]
    outages = [Outage("bench", MONDAY + at, MONDAY + end, "unplugged") for at, end in outages]
    degraded = [Degradation("bench", MONDAY + a, MONDAY + b, "dark", b - a) for a, b in degraded]
    watches = [Watch("bench", MONDAY, MONDAY + until, True)]
    return write_journal(folder / "state", events, [], outages, watches, work, degraded)


def made(rows):
    return [(int(row["output"]), row["target"] and round(float(row["target"]), 1)) for row in rows]


def test_time_that_was_not_seen_or_is_outside_the_period_owes_no_output(tmp_path, reported):
    visits = [(0, 5400), (3 * HOUR, 4 * HOUR)]
    work = [one for times in visits for one in working(*times)]
    state = journal(tmp_path, visits, work, 4 * HOUR, outages=[(5400, 3 * HOUR)])
    sheets = reported(state, takt=60, start="2026-03-02T00:15", end="2026-03-02T03:10")
    assert made(sheets["output_hours"]) == [(45, 45), (30, 30), (10, 10)]
    assert column(sheets["output"], "attainment", "source") == {"bench": 1}


def test_a_long_gap_is_a_finding_even_if_coverage_is_good(tmp_path, reported):
    reported(journal(tmp_path, [(0, 60)], [], 8 * HOUR, outages=[(HOUR, HOUR + 900)]))
    assert "bench had no signal for 15 min 00 s of this period." in page_text(tmp_path)


def test_a_long_absence_is_a_break_but_a_short_one_and_standing_by_owe_output(tmp_path, reported):
    visits = [(0, 600), (840, 1800), (2400, HOUR)]
    state = journal(tmp_path, visits, working(0, 600) + working(2400, HOUR), HOUR)
    sheets = reported(state, takt=60)
    assert made(sheets["output"]) == [(30, 50)]
    (row,) = sheets["station_time"]
    uses = [float(row[f"{use}_seconds"]) for use in ("in_cycles", "between_cycles", "nobody")]
    assert uses == [1500, 1260, 840]
    assert "bench was 20 cycles behind takt." in page_text(tmp_path)


def test_unclear_time_puts_a_station_neither_behind_nor_ahead(tmp_path, reported):
    unclear = {"complete": False, "partly_seen": True}
    work = [*working(0, 660), cycle(1200, [("fill", 300)], reason="lost", **unclear)]
    work += [cycle(1500, [("fill", 300)], **unclear)]
    state = journal(tmp_path, [(0, 1800)], work, 1800, degraded=[(600, 1200)])
    assert made(reported(state, takt=60)["output"]) == [(12, 12)]


def test_a_cycle_that_was_broken_off_is_no_output_and_one_with_a_skip_is(tmp_path, reported):
    work = [cycle(0, [("fill", 9)], ["seal"]), cycle(60, [("fill", 9)], ["seal"], reason="timeout")]
    (row,) = reported(journal(tmp_path, [(0, 120)], work, 120))["output"]
    assert (row["output"], row["with_skips"], row["target"]) == ("1", "1", "")
    assert "No takt is known" in page_text(tmp_path)


def test_each_procedure_has_the_configs_takt_and_owes_nothing_while_another_runs(
    tmp_path, reported
):
    work = working(0, 1800) + working(1800, HOUR, procedure="wrap")
    journal(tmp_path, [(0, HOUR)], work, HOUR)
    (site := tmp_path / "site.yaml").write_text(
        "state_dir: state\nprocedures:\n"
        "- {name: pack, steps: [walk], takt: 50}\n- {name: wrap, steps: [walk], takt: 100}\n"
    )
    assert made(reported(site)["output"]) == [(30, 35.8), (30, 18)]
    assert made(reported(site, takt=60)["output"]) == [(30, 29.8), (30, 30)]


def test_shifts_are_compared_by_rates_and_one_with_no_cycle_owes_none(tmp_path, reported):
    work = working(0, HOUR) + working(HOUR, 5400)
    state = journal(tmp_path, [(0, 3 * HOUR)], work, 3 * HOUR)
    sheets = reported(state, takt=60, shifts="0:00,01:00, 02:00")
    assert made(sheets["shifts"]) == [(60, 60), (30, 60), (0, "")]
    assert "Output fell to 50% of target in the last shift." in (page := page_text(tmp_path))
    assert "Trends across shifts" in page and "Shifts begin at 00:00, 01:00 and 02:00" in page

    assert [row["start"][:16] for row in reported(state)["shifts"]] == ["2026-03-01T22:00"]
    assert "Trends across shifts" not in (page := page_text(tmp_path))
    assert "Shifts are taken to begin at 06:00, 14:00 and 22:00" in page and "<polyline" in page


@pytest.mark.parametrize("flags", [{"takt": 0}, {"takt": float("nan")}, {"shifts": "6,14"}])
def test_a_takt_or_a_shift_that_cannot_be_is_refused(tmp_path, reported, flags):
    with pytest.raises(InputError, match=f"--{next(iter(flags))}"):
        reported(tmp_path, **flags)


def test_a_takt_holds_for_its_own_source_and_the_first_config_that_has_one_counts():
    new = {"procedures": [{"name": "pack", "source": "a", "takt": 9}, {"name": "wrap"}]}
    old = {"procedures": [{"name": "pack", "takt": 5}], "shifts": ["18:00", "06:00"]}
    targets = Targets([new, old])
    assert [targets.takt(*of) for of in (("a", "pack"), ("b", "pack"), ("a", "wrap"))] == [
        9,
        5,
        None,
    ]
    assert targets.shifts == ["06:00", "18:00"]


def test_the_night_on_which_the_clocks_change_is_one_shift(zone):
    zone("CET-1CEST,M3.5.0,M10.5.0/3")
    since, until = datetime(2026, 3, 28, 22).timestamp(), datetime(2026, 3, 29, 14).timestamp()
    assert (daily(["06:00", "14:00", "22:00"], "shift", since, until).lengths / HOUR).tolist() == [
        7,
        8,
    ]


@pytest.mark.parametrize(
    ("hours", "unit", "bars"),
    [
        (0.01, "10 seconds", 4),
        (1, "10 minutes", 6),
        (8, "hour", 8),
        (168, "day", 7),
        (8760, "4 days", 92),
    ],
)
def test_a_chart_has_a_readable_number_of_bars(hours, unit, bars):
    periods = chart_periods(MONDAY, MONDAY + hours * HOUR, 0, is_dated=True)
    assert (periods.unit, len(periods.lengths)) == (unit, bars)


SPANS = st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), max_size=5)


@settings(max_examples=50)
@given(SPANS, SPANS)
def test_intervals_behave_as_sets(first, second):
    one, other = (Intervals(*np.reshape(spans, (-1, 2)).T) for spans in (first, second))
    a, b = ({n for span in spans for n in range(*span)} for spans in (first, second))
    for found, expected in ((one | other, a | b), (one & other, a & b), (one - other, a - b)):
        assert set(compress(range(21), found.contains(np.arange(21.0)))) == expected
        assert set(compress(range(21), found.seconds_between(np.arange(22.0)))) == expected
