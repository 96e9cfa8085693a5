"""`edge convert --angles`, on a figure of known angles as a sensor would give it."""

import numpy as np
import pytest

from calibration.angles import ANGLES
from tests.support.people.figure import X, both, figure, turn
from tests.support.people.shifts import sheet
from tests.support.pipeline import edge, write_take

POSED = [
    {},
    {"trunk_flexion": 45, "neck_flexion": 25} | both(knee_flexion=80, arm_elevation=60),
    {"trunk_side_bend": 25, "trunk_twist": 35, "left_arm_elevation": 130},
    {"trunk_flexion": -15, "right_elbow_flexion": 110, "left_knee_flexion": 40},
]


@pytest.fixture
def take(tmp_path):
    """In millimetres with Y up, from a sensor that is pitched down by 30°."""
    bodies = [figure(heading=70, at=(0.3, 3), **posed) for posed in [{}] * 20 + POSED]
    bodies.append(figure(heading=70, at=(0.3, 3), hidden=["left_elbow"]))
    x, y, z = (np.array(bodies) @ turn(X, 30).T * 1000).transpose(2, 0, 1)
    return write_take(tmp_path / "take.csv", np.arange(25) / 10, np.stack([-x, z, y], axis=2))


def converted(take, *flags):
    edge("convert", take, out := take.with_name("out.csv"), "--angles", "--tilt", 30, *flags)
    return sheet(out)[20:]


def test_the_angles_are_those_that_the_figure_was_posed_with(take):
    *rows, armless = converted(take)
    for row, posed in zip(rows, POSED, strict=True):
        found = {name: float(row[name]) for name in ANGLES}
        assert found == pytest.approx(dict.fromkeys(ANGLES, 0) | posed, abs=0.2)
    assert [(row["reba"], row["rula"], row["unseen"]) for row in (*rows[:2], armless)] == [
        ("1", "2", ""),
        ("7", "4", ""),
        ("4", "4", "left_arm"),
    ]
    assert armless["left_elbow_flexion"] == ""


def test_with_no_tilt_each_file_is_levelled_by_its_own_upright_people(take):
    stooping = np.array([figure(trunk_flexion=degrees) for degrees in [0] * 20 + [45]])
    level = write_take(take.with_name("level.csv"), np.arange(21) / 10, stooping)
    edge("convert", take, level, out := take.with_name("out.csv"), "--angles")
    flexion = [float(row["trunk_flexion"]) for row in sheet(out)]
    assert flexion[19:22] + flexion[-2:] == pytest.approx([0, 0, 45, 0, 45], abs=0.5)


def test_load_and_grip_raise_the_scores(take):
    squat = converted(take, "--load", 12, "--grip", "poor")[1]
    assert (squat["reba"], squat["rula"]) == ("10", "7")
    refused = edge("convert", take, take.with_name("b.csv"), "--angles", "--grip", "ok", status=2)
    assert "--grip ok" in refused.stderr
