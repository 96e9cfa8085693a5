"""The report's tables of the work stream, against scripts that were worked out by hand."""

import re
import shutil

import pytest

from nodes.storage.journal import FILE, Outage
from tests.support.people.figure import both, figure
from tests.support.people.shifts import (
    MONDAY,
    alert,
    column,
    cycle,
    lift,
    page_text,
    posture,
    visit,
    write_journal,
)

STAND, LEAN = figure(), figure(trunk_flexion=15)
SQUAT = figure(trunk_flexion=65, neck_flexion=25, **both(knee_flexion=80, arm_elevation=95))
ORDER = [{"key": "badge", "value": "Ann", "t": 0}, {"key": "order", "value": "=7", "t": 0}]
WORK = [
    cycle(0, [("fill", 4), ("seal", 2), ("label", 1)], worker="Ann", marks=ORDER),
    cycle(10, [("fill", 3), ("seal", 2), (None, 5), ("fill", 3), ("label", 2)], worker="Ann"),
    cycle(25, [("fill", 5), ("label", 3)], ["seal"], person="b"),
    cycle(63, [("fill", 1)], complete=False, reason="lost"),
    *alert(30, 3, "pack", cause="skipped", step="seal", person="b"),
    *alert(5, 10, "keep-out", worker="Ann"),
    *alert(50, None, "keep-out"),
    *posture(0, [(STAND, 6, "seal"), (LEAN, 10), (SQUAT, 4, "fill")]),
    lift(1, 10.0, 5),
    lift(11, 4.0, 5),
    lift(21, 0.0, 5),
    lift(31, None, origin_hands=None),
]
EVENTS = visit("a", 0, [("stand", 6), ("pick_low", 10, "shelf"), ("pick_mid", 4), ("walk", 50)])
EVENTS += visit("b", 25, [("walk", 10)])


@pytest.fixture
def shift(tmp_path):
    return write_journal(tmp_path / "state", EVENTS, work=WORK)


def cells(rows, keys):
    return [tuple(row[key] for key in keys.split()) for row in rows]


def test_the_time_study_gives_each_steps_spread_and_the_slowest_cycles(shift, reported):
    sheets = reported(shift)
    assert cells(sheets["procedures"], "cycles complete with_skips broken_off median_seconds") == [
        ("4", "2", "1", "1", "11.0")
    ]
    # The second cycle's two visits to `fill` add up, and the one that was cut short has no time.
    assert cells(sheets["steps"], "step count repeated min_seconds max_seconds sd_seconds") == [
        ("fill", "4", "1", "4.0", "6.0", "1.0"),
        ("seal", "2", "0", "2.0", "2.0", "0.0"),
        ("label", "3", "0", "1.0", "3.0", "1.0"),
    ]
    assert cells(sheets["cycles"], "seconds worker skipped marks") == [
        ("15.0", "Ann", "", ""),
        ("8.0", "", "seal", ""),
        ("7.0", "Ann", "", "order: =7"),
        ("1.0", "", "", ""),
    ]
    assert len(sheets["cycle_steps"]) == 10
    assert cells(sheets["skipped"], "step skipped share") == [("seal", "1", "0.25")]


def test_a_cycle_with_a_step_out_of_sight_is_neither_a_skip_nor_broken_off(tmp_path, reported):
    work = [cycle(0, [("fill", 4), ("label", 1)], complete=False, unseen=["seal"])]
    sheets = reported(write_journal(tmp_path / "state", EVENTS, work=work))
    assert cells(sheets["procedures"], "with_skips partly_seen broken_off") == [("0", "1", "0")]
    assert "'unseen seal'" in page_text(tmp_path)


def test_time_with_no_signal_is_no_pause(shift, reported):
    pauses = [("30.0", "label", "0"), ("5.0", "seal", "1"), ("3.0", "label", "0")]
    assert cells(reported(shift)["pauses"], "seconds after within_cycle") == pauses
    write_journal(shift, [], outages=[Outage("bench", MONDAY + 40, MONDAY + 45, "unplugged")])
    assert cells(reported(shift)["pauses"], "seconds after within_cycle") == pauses[1:]


def test_an_alert_is_listed_once_in_each_period_in_which_it_stood(shift, reported):
    sheets = reported(shift)
    assert cells(sheets["alerts"], "rule step seconds") == [
        ("keep-out", "", ""),
        ("pack", "seal", "3.0"),
        ("keep-out", "", "10.0"),
    ]
    assert cells(sheets["rules"], "rule alerts standing seconds") == [
        ("keep-out", "2", "1", "10.0"),
        ("pack", "1", "0", "3.0"),
    ]
    early = reported(shift, start="2026-03-02T00:00:10", end="2026-03-02T00:00:20")
    assert cells(early["alerts"], "rule seconds") == [("keep-out", "10.0")]


def test_strain_is_given_by_station_and_by_step(shift, reported):
    sheets = reported(shift)
    keys = "scored_seconds bent_share reba_high_share lifts lifts_over_limit worst"
    assert cells(sheets["strain"], keys) == [
        ("20.0", "0.2", "0.2", "4", "2", "2026-03-02T00:00:16.000+00:00")
    ]
    assert cells(sheets["step_strain"], "step seconds reba_high_share") == [
        ("fill", "4.0", "1.0"),
        ("seal", "6.0", "0.0"),
    ]
    assert cells(sheets["lifts"], "rwl index") == [
        ("0.0", ""), ("4.0", "1.25"), ("", ""), ("10.0", "0.5"),
    ]  # fmt: skip


def test_a_partly_hidden_lift_is_over_its_limit_or_unmeasured_and_never_fine(tmp_path, reported):
    hidden = [lift(n, None, 12, origin_hands=None, rwl_at_most=kg) for n, kg in enumerate((20, 9))]
    sheets = reported(write_journal(tmp_path / "state", EVENTS, work=[lift(5, 15.0, 12), *hidden]))
    keys = "lifts lifts_over_limit lifts_without_limit"
    assert cells(sheets["strain"], keys) == [("3", "1", "1")]
    assert cells(sheets["lifts"], "rwl rwl_at_most") == [("", "9"), ("", "20"), ("15.0", "")]


def test_bent_is_the_trunks_angle_whatever_the_action_is_called(shift, reported):
    sheets = reported(shift)
    assert column(sheets["people"], "bent_seconds", "person") == {"a": 4}  # b was not measured
    assert column(sheets["zones"], "bent_seconds", "zone") == {"shelf": 0, "": 4}
    named = reported(shift, bent=["*_low"])["sources"]
    assert cells(named, "bent_seconds bent_by") == [("10.0", "action")]


def test_what_was_hidden_does_not_count_as_safe(tmp_path, reported):
    armless = figure(trunk_flexion=30, hidden=["elbow"])
    work = posture(0, [(armless, 5), (figure(hidden=["hip", "pelvis"]), 15)])
    sheets = reported(write_journal(tmp_path / "state", EVENTS, work=work))
    (strain,) = sheets["strain"]
    assert (strain["seconds"], strain["scored_seconds"]) == ("20.0", "5.0")
    assert int(strain["reba_median"]) > int(strain["reba_median_least"])
    assert {"left_arm", "trunk", "load"} <= set(strain["assumed"].split())
    assert 'Bent over 20°<dd class="figure">100.0%' in page_text(tmp_path)


@pytest.mark.parametrize("told_by", ["flag", "config", "records"])
def test_a_report_by_station_names_nobody(tmp_path, reported, told_by):
    nameless = {"person": None, "worker": None} if told_by == "records" else {}
    path = write_journal(tmp_path / "state", EVENTS, work=[one | nameless for one in WORK])
    if told_by == "config":
        (path := tmp_path / "site.yaml").write_text("{state_dir: state, by_station: true}")
    sheets = reported(path, by_station=told_by == "flag")
    assert cells(sheets["people"], "source seconds bent_seconds") == [("bench", "80.0", "4.0")]
    for rows in sheets.values():
        assert not any(row.get("person") or row.get("worker") for row in rows)
        assert "Ann" not in str(rows)
    assert not re.search(r"\bAnn\b|Person a", page_text(tmp_path))


def test_a_copy_of_a_journal_counts_no_work_twice(shift, tmp_path, reported):
    assert reported(shift, shutil.copy(shift / FILE, tmp_path / "copy.db")) == reported(shift)
