"""The figures of studies whose cycles are given exactly."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_ind

from calibration.angles import measure
from edge.studies.figures.cycles import most_different
from edge.studies.figures.tables import StudyFigures
from edge.studies.findings import findings
from engines.items.item import Item
from engines.study.result import SetApart
from engines.work.ergonomics.parts import task_factors
from engines.work.ergonomics.scores import score
from engines.work.ergonomics.settings import ErgonomicsSettings
from tests.support.people.jobs import STEPS, as_performed, cycles, joints, study_of, timed, track_of

EVEN = list(enumerate([2.0] * 4))


def figures_of(study, **choices):
    return StudyFigures(study, "job", **choices)


def said(figures):
    return " ".join(finding.text for finding in findings(figures))


@pytest.fixture(scope="module")
def track():
    return track_of(joints(cycles(1)))


def test_the_cycles_that_differ_most_name_the_step_at_fault():
    script = cycles(2) + cycles(1, stoop=5, fit=1.5) + cycles(2) + cycles(1, take=1)
    figures = figures_of(as_performed(script), takt=8)
    assert [row.over_takt for row in figures.cycles] == [0, 0, 2.5, 0, 0, -1]
    assert figures.over_takt == 1
    assert [
        (row.cycle, row.from_median, row.step_at_fault, row.step_from_median)
        for row in most_different(figures.cycles, 5)
    ] == [(3, 2.5, "stoop", 3), (6, -1, "take", -1)]
    assert [step.median for step in figures.steps] == [2] * 4
    assert sum(block.seconds for block in figures.yamazumi) == pytest.approx(figures.spread.mean)


def test_a_pause_is_laid_to_the_step_before_it(track):
    passes = [timed(track, start, EVEN) for start in (0, 8, 20)]
    passes[1].record["duration"] += 3
    passes[1].record["steps"][3]["t"] += 3
    slow = figures_of(study_of(passes)).cycles[1]
    assert (slow.from_median, slow.step_at_fault, slow.step_from_median) == (3, "shelve", 3)


def test_a_step_done_again_counts_both_visits(track):
    again = [*EVEN[:3], (1, 1.5), EVEN[3]]
    passes = [timed(track, 0, EVEN), timed(track, 8, again), timed(track, 20, EVEN)]
    figures = figures_of(study_of(passes))
    assert figures.steps[1].max == 3.5 and figures.cycles[1].step_at_fault == "stoop"
    assert [row.wait for row in figures.cycles] == [0, 2.5, None]


def test_breaks_broken_cycles_and_changes_of_worker_are_set_apart(track):
    skipping = timed(track, 8, EVEN[:3])
    skipping.record.update(complete=False, skipped=["fit"])
    passes = [
        timed(track, 0, EVEN),
        skipping,
        timed(track, 14, [*EVEN[:3], (3, 62.0)], is_interrupted=True),
        timed(track, 82, EVEN),
        timed(track, 190, EVEN, worker=2),
    ]
    apart = [SetApart(track, 21, 81, "other work"), SetApart(track, 90, 190, "break")]
    figures = figures_of(study_of(passes, apart), takt=9)
    assert [row.status for row in figures.cycles] == [
        "timed", "incomplete", "interrupted", "timed", "timed",
    ]  # fmt: skip
    assert (figures.spread.cycles, figures.spread.max, figures.over_takt) == (3, 8, 0)
    assert [(row.kind, row.worker, row.t, row.duration) for row in figures.set_apart] == [
        ("other work", "bench #1", 21, 60),
        ("break", "bench #1", 90, 100),
        ("change of worker", "bench #2", 190, 0),
    ]
    assert figures.median_period == 8
    assert {row.worker for row in replace(figures, by_station=True).cycles} == {"bench"}


def test_a_wait_between_quick_cycles_is_not_hidden_from_takt(track):
    figures = figures_of(study_of([timed(track, t, EVEN) for t in (0, 12, 24)]), takt=10)
    assert not figures.over_takt
    assert "one starts every 12.0 s" in said(figures) and "behind takt" in said(figures)


def test_time_is_working_walking_or_waiting():
    figures = figures_of(as_performed([*cycles(1), ("idle", 1.5), ("walk", 6), ("idle", 1.5)] * 3))
    take, _, shelve, _, between = figures.hands
    assert take.left_moving > 1.2 and take.right_moving < 0.3
    assert shelve.right_moving > 1.2 and shelve.left_moving < 0.3
    assert all(row.working > 1.7 and not row.walking for row in figures.hands[:4])  # nor in a stoop
    assert between.step == "(between cycles)" and between.seconds == pytest.approx(9)
    assert (between.waiting, between.walking) == pytest.approx((3, 5.5), abs=0.6)
    for lane in "left", "right", "body":
        spans = [row.duration for row in figures.hand_chart if row.lane == lane]
        assert sum(spans) == pytest.approx(8)


def test_neither_a_hidden_hand_nor_one_that_holds_a_thing_is_waiting():
    script = [*cycles(1), ("idle", 3), *cycles(1)]
    hidden = as_performed(script, joints(script, hidden=["left_wrist"]))
    between = figures_of(hidden).hands[-1]
    assert (between.waiting, between.unseen) == pytest.approx((0, 3), abs=0.3)

    holding = as_performed(script)
    for change, t in ("taken", 8.0), ("put", 13.0):
        holding.tracks[0].items.append(Item(change, t, t, "left", "1", {}, None, 1.0))
    between = figures_of(holding).hands[-1]
    assert (between.waiting, between.left_holding) == pytest.approx((0, 3), abs=0.3)


def workers(track, *seconds):
    """Each worker's step times are (cycles, steps)."""
    tracks = [replace(track, source=name) for name in ("ann", "bob", "cy")]
    return study_of(
        [
            timed(own, 10.0 * n, list(enumerate(times)))
            for own, rows in zip(tracks, seconds, strict=False)
            for n, times in enumerate(rows.tolist())
        ]
    )


def test_the_difference_between_two_workers_has_welchs_interval(track):
    random = np.random.default_rng(1)
    ann, bob = random.normal(2, 0.15, (8, 4)), random.normal([2, 3, 2, 2], 0.25, (6, 4))
    whole, *steps = figures_of(workers(track, ann, bob)).comparison
    test = ttest_ind(bob.sum(axis=1), ann.sum(axis=1), equal_var=False)
    expected = (*test.confidence_interval(), test.pvalue)
    assert (whole.low, whole.high, whole.p) == pytest.approx(expected, rel=1e-3)
    joint = ttest_ind(bob[:, 1], ann[:, 1], equal_var=False).confidence_interval(1 - 0.05 / 4)
    assert (steps[1].low, steps[1].high) == pytest.approx(joint, rel=1e-3)
    assert [row.step for row in steps if row.verdict == "longer"] == ["stoop"]


@pytest.mark.parametrize("drift", [0, 0.7])
def test_like_workers_are_seldom_told_apart_even_if_their_pace_drifts(track, drift):
    random, alarms = np.random.default_rng(0), 0
    for _ in range(200):
        times = random.normal(0, 0.15, (2, 40, 4))
        for cycle in range(1, 40):
            times[:, cycle] += drift * times[:, cycle - 1]
        whole = figures_of(workers(track, *(2 + times))).comparison[0]
        alarms += whole.verdict != "no clear difference"
    assert alarms <= 20  # without allowing for the drift it is about 80


def test_too_few_cycles_or_a_difference_of_rounding_prove_nothing(track):
    few = figures_of(workers(track, np.full((5, 4), 2.0), np.full((2, 4), 2.4)))
    assert {(row.verdict, row.low) for row in few.comparison} == {("too few cycles", None)}
    assert "too few cycles" in said(few)
    rounded = figures_of(workers(track, np.full((3, 4), 2.0), np.full((3, 4), 2.1)))
    assert {row.verdict for row in rounded.comparison[1:]} == {"no clear difference"}


def test_groups_are_named_by_pattern_or_by_time(track, caplog):
    study = workers(track, *(np.full((4, 4), seconds) for seconds in (2.0, 2.0, 2.4)))
    assert figures_of(study).comparison[0].b == "cy"
    for groups, counts in {("[ab]*", "cy"): (8, 4), ("@-10", "bob@10-"): (3, 3)}.items():
        whole = figures_of(study, compare=groups).comparison[0]
        assert (whole.cycles_a, whole.cycles_b) == counts
    assert figures_of(study, compare=("ann", "bob/7")).comparison[0].verdict == "too few cycles"
    assert "the workers are 'ann', 'bob', 'cy'" in caplog.text


def test_each_step_has_its_worst_posture_by_body_part():
    study = as_performed(cycles(2))
    figures = figures_of(study)
    parts = {(row.step, row.part): row for row in figures.body_parts}
    assert [parts[step, "trunk"].score for step in STEPS] == [1, 4, 1, 1]
    assert parts["stoop", "trunk"].angle == pytest.approx(70, abs=1)
    assert parts["stoop", "legs"].score == 3
    assert [parts["shelve", f"{side}_upper_arm"].score for side in ("left", "right")] == [1, 4]

    track, stoop = study.tracks[0], figures.postures[1]
    everywhere = score(measure(track.xyz), task_factors(ErgonomicsSettings()))[:, 0]
    assert stoop.reba == stoop.least_reba == everywhere.max() == everywhere[round(10 * stoop.t)]
    assert "load: none" in stoop.assumed and "“stoop”: REBA" in said(figures)
    loaded = figures_of(study, ergonomics=[ErgonomicsSettings(load_kg=12)]).postures[1]
    assert loaded.reba > stoop.reba and "load" not in loaded.assumed


def test_what_was_not_seen_never_makes_a_posture_look_safer():
    script = cycles(2)
    seen = figures_of(as_performed(script)).postures
    table = joints(script, hidden=["knee", "ankle"])
    table.loc[table.action == "shelve", table.filter(regex="hip|pelvis").columns] = np.nan
    figures = figures_of(as_performed(script, table))
    for whole, row in zip(seen, figures.postures, strict=True):
        if row.step == "shelve":
            assert (row.reba, row.risk, row.unscored_share) == (None, "unknown", 1)
        else:
            assert row.least_reba <= whole.reba <= row.reba and "legs: not wholly" in row.assumed
    assert "1 step could not be scored" in said(figures)
