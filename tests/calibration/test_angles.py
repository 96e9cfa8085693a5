import numpy as np
import pytest

from calibration.angles import ANGLES, joint_angles
from calibration.poses import JOINT
from tests.support.people.figure import figure

RANGES = {"trunk_flexion": (-30, 110), "trunk_side_bend": (-45, 45), "trunk_twist": (-60, 60)}
RANGES |= {"neck_flexion": (-40, 60)} | dict.fromkeys(ANGLES[4:], (0, 160))
UNSIGNED = ("trunk_side_bend", "trunk_twist")


def angles_of(body):
    return dict(zip(ANGLES, joint_angles(body[None])[0], strict=True))


def test_someone_upright_with_hanging_arms_has_no_angles():
    assert joint_angles(figure(heading=130)[None]) == pytest.approx(0, abs=0.01)


def test_a_figure_gives_the_angles_that_it_was_posed_with():
    random = np.random.default_rng(0)
    posed = [{name: random.uniform(*RANGES[name]) for name in ANGLES} for _ in range(500)]
    bodies = [
        figure(*random.uniform([0, 0.7], [360, 1.2]), (30, -8), random.uniform(-20, 120), **angles)
        for angles in posed
    ]
    expected = [[abs(v) if name in UNSIGNED else v for name, v in one.items()] for one in posed]
    assert np.abs(joint_angles(np.array(bodies)) - expected).max() < 0.1


@pytest.mark.parametrize(
    ("hidden", "unseen"),
    [
        (["knee", "ankle"], ANGLES[8:]),
        (["left_wrist"], ["left_elbow_flexion"]),
        (["head"], ["neck_flexion"]),
        (["hip", "knee", "ankle"], ["trunk_twist", *ANGLES[8:]]),
        (["pelvis", "hip", "knee", "ankle"], [*ANGLES[:6], *ANGLES[8:]]),
    ],
)
def test_only_the_angles_of_hidden_joints_are_unseen(hidden, unseen):
    posed = {"trunk_flexion": 40, "left_elbow_flexion": 70, "right_arm_elevation": 50}
    expected = dict.fromkeys(ANGLES, 0) | posed | dict.fromkeys(unseen, np.nan)
    found = angles_of(figure(heading=75, hidden=hidden, **posed))
    assert found == pytest.approx(expected, abs=0.1, nan_ok=True)


def test_a_collapsed_or_endless_bone_has_no_angle():
    body = figure()
    body[JOINT["left_wrist"]], body[JOINT["right_ankle"]] = body[JOINT["left_elbow"]], np.inf
    unseen = [name for name, angle in angles_of(body).items() if np.isnan(angle)]
    assert unseen == ["left_elbow_flexion", "right_knee_flexion"]


def test_the_trunk_of_a_body_seen_from_the_navel_up_rises_from_there():
    posed = {"trunk_flexion": 35, "neck_flexion": 20, "left_arm_elevation": 60}
    navel = 0.3 * figure(**posed)[JOINT["neck"]] + 0.7 * figure(**posed)[JOINT["pelvis"]]
    body = np.vstack([figure(hidden=["pelvis", "hip", "knee", "ankle"], **posed), navel, navel])
    body[-2] += 0.3
    found = dict(zip(ANGLES, joint_angles(body[None], ["NOSE", "SPINE_NAVEL"])[0], strict=True))
    assert {name: found[name] for name in posed} == pytest.approx(posed, abs=0.1)
