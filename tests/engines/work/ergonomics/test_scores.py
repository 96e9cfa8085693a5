import itertools

import numpy as np
import pytest

from calibration.angles import ANGLES, measure
from engines.work.ergonomics import reba, rula
from engines.work.ergonomics.parts import task_factors
from engines.work.ergonomics.scores import Score, score
from engines.work.ergonomics.settings import ErgonomicsSettings
from tests.support.people.figure import both, figure


def scored(*bodies, **given):
    task = task_factors(ErgonomicsSettings(**given))
    return [Score(*row) for row in score(measure(np.array(bodies)), task).tolist()]


SQUAT = {"trunk_flexion": 45, "neck_flexion": 25} | both(knee_flexion=80, arm_elevation=60)


# Each pair was worked out on the worksheets.
@pytest.mark.parametrize(
    ("posed", "given", "expected"),
    [
        ({}, {}, (1, 2)),
        (both(elbow_flexion=80), {}, (1, 1)),
        ({"right_arm_elevation": 120}, {}, (3, 3)),
        ({"left_arm_elevation": 120, "arm_plane": 80}, {}, (4, 4)),
        ({"trunk_flexion": 70}, {}, (2, 4)),
        ({"trunk_flexion": 70, "trunk_twist": 30, "trunk_side_bend": 25}, {}, (3, 5)),
        ({"neck_flexion": -25}, {}, (1, 4)),
        (SQUAT, {}, (7, 4)),
        (SQUAT, {"load_kg": 7}, (8, 5)),
        (SQUAT, {"load_kg": 12, "grip": "poor"}, (10, 7)),
        (SQUAT, {"load_kg": 3, "wrist": 20, "repetitive": True}, (9, 7)),
    ],
)
def test_a_posture_scores_as_on_the_worksheets(posed, given, expected):
    assert scored(figure(heading=200, **posed), **given)[0][:4] == expected * 2


def test_no_table_gives_less_for_a_worse_part():
    for method, name in itertools.product((reba, rula), ("TABLE_A", "TABLE_B", "TABLE_C")):
        table = getattr(method, name)
        assert all((np.diff(table, axis=axis) >= 0).all() for axis in range(table.ndim))


@pytest.mark.parametrize(
    "hidden", ["left_wrist", "elbow wrist", "head", "knee ankle", "ankle", "hip knee ankle"]
)
def test_a_hidden_part_never_scores_less_than_it_would_in_sight(hidden):
    random = np.random.default_rng(1)
    posed = [
        {name: random.uniform(0, 40 if n < 4 else 130) for n, name in enumerate(ANGLES)}
        | {"trunk_twist": 0, "trunk_side_bend": 0, "arm_plane": random.uniform(0, 90)}
        for _ in range(100)
    ]
    whole = np.array(scored(*(figure(**one) for one in posed)))
    partly = np.array(scored(*(figure(hidden=hidden.split(), **one) for one in posed)))
    assert (partly[:, :2] >= whole[:, :2]).all() and (partly[:, :2] > whole[:, :2]).any()
    assert (partly[:, 2:4] <= whole[:, :2]).all() and partly[:, 4].all()


def test_twisted_shoulders_hide_no_stoop_where_the_hips_are_hidden():
    for flexion, twist in itertools.product((25, 65), (0, 40, 80)):
        posed = {"trunk_flexion": flexion, "trunk_twist": twist}
        legless, hipless = (
            scored(figure(hidden=["knee", "ankle", *more], **posed))[0] for more in ([], ["hip"])
        )
        assert hipless.reba >= legless.reba and hipless.rula >= legless.rula


def test_a_body_with_no_trunk_has_no_score():
    assert scored(figure(hidden=["pelvis", "hip"]))[0][:4] == (0, 0, 0, 0)


def test_the_reba_tables_agree_with_published_assessments(data):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.load_workbook(data / "ergonomics/reba-scores.xlsx", data_only=True)
    rows = enumerate(book.worksheets[0].iter_rows(min_col=5, max_col=17, values_only=True), 1)
    checked, differing = 0, {"A": set(), "B": set(), "C": set()}
    for line, row in rows:
        if not isinstance(row[0], int):
            continue
        neck, trunk, legs, _, upper, lower, wrist, a, score_a, b, _, score_b, c = row
        checked += 1
        for table, ours, theirs in (
            ("A", reba.TABLE_A[trunk - 1, min(neck, 3) - 1, legs - 1], a),  # it has no neck of 4
            ("B", reba.TABLE_B[upper - 1, lower - 1, wrist - 1], b),
            ("C", reba.TABLE_C[score_a - 1, score_b - 1], c),
        ):
            differing[table] |= {line} if ours != theirs else set()

    # The lines that differ are slips of the sheet's.
    without_load_and_grip = {68, 72, 73, 74, 86, 87, 88, 89, 92, 93, 94}
    row_and_column_swapped, column_1_for_11 = {110, 112, 115}, {60, 61, 62}
    against_its_other_lines = {69, 70, 90}
    assert checked == 110
    assert differing == {
        "A": {110, 112},  # neck and trunk swapped
        "B": {43, 92, 93, 94, 112},  # a neighbouring cell, or that of another upper arm
        "C": without_load_and_grip
        | row_and_column_swapped
        | column_1_for_11
        | against_its_other_lines,
    }
