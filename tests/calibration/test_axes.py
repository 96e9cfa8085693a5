import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from calibration.axes import METRES, Axes, Survey
from calibration.poses import JOINT, STANDARD
from tests.support.mocap.motion import recorded, simulated, y_up

XYZ = simulated(seconds=30).xyz
LEGS = [JOINT[name] for name in STANDARD if name.endswith(("knee", "ankle"))]


def findings(xyz):
    survey = Survey()
    survey.add(xyz)
    return survey.up, survey.units, survey.handedness


def bent_over():
    """Someone with the trunk level, towards +X, and the arms hanging."""
    pose = np.zeros((20, len(STANDARD), 3))
    for side, y in (("left", 1), ("right", -1)):
        places = {"hip": (0, 0.1, 0.9), "knee": (0.08, 0.1, 0.5), "ankle": (0, 0.1, 0.1)}
        places |= {"shoulder": (0.5, 0.2, 0.9), "elbow": (0.5, 0.2, 0.6), "wrist": (0.6, 0.2, 0.4)}
        for part, place in places.items():
            pose[:, JOINT[f"{side}_{part}"]] = np.multiply(place, (1, y, 1))
    return pose


@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
@pytest.mark.parametrize("handedness", ["right", "left"])
def test_any_axes_are_found_and_undone(up, handedness):
    matrix = Axes(up, 0.001, handedness).matrix
    assert np.sign(np.linalg.det(matrix)) == (1 if handedness == "right" else -1)
    upwards = np.eye(3)["xyz".index(up[-1])] * (-1 if "-" in up else 1)
    np.testing.assert_allclose(upwards @ matrix, [0, 0, 0.001])
    assert findings(XYZ @ np.linalg.inv(matrix)) == (up, "mm", handedness)


@pytest.mark.parametrize("units", METRES)
def test_an_adult_shows_each_unit(units):
    assert findings(XYZ / METRES[units])[1] == units


def test_a_body_of_no_usual_size_shows_no_unit():
    assert findings(XYZ * 10)[1] is None


def test_someone_bent_double_still_shows_which_way_is_up():
    assert findings(bent_over())[0] == "z"


def test_a_bent_body_without_legs_is_unclear_rather_than_wrong():
    pose = bent_over()
    pose[:, LEGS] = np.nan
    assert findings(pose)[0] is None


def test_a_tilted_world_is_unclear():
    assert findings(XYZ @ Rotation.from_euler("x", 45, degrees=True).as_matrix())[0] is None


def test_straight_limbs_show_no_handedness():
    straight = XYZ[:1].repeat(20, axis=0)
    for side in ("left", "right"):
        for top, middle, end in (("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist")):
            ends = [JOINT[f"{side}_{top}"], JOINT[f"{side}_{end}"]]
            straight[:, JOINT[f"{side}_{middle}"]] = straight[:, ends].mean(axis=1)
    assert findings(straight) == ("z", "m", None)


def test_knees_and_elbows_that_disagree_show_no_handedness():
    pose = bent_over()
    pose[:, [JOINT["left_wrist"], JOINT["right_wrist"]], 0] = 0.2
    pose[:, [JOINT["left_knee"], JOINT["right_knee"]], 0] = 0.03
    assert findings(pose)[2] is None


def test_real_people_show_their_axes_however_they_are_turned_sized_or_hidden(data):
    random = np.random.default_rng(0)
    for path in sorted((data / "uw-iom/train").glob("*.csv")):
        xyz = recorded(path).xyz
        for size in (0.6, 1.4):
            start = random.integers(len(xyz) - 300)
            turn = Rotation.from_euler("z", random.uniform(0, 7)).as_matrix()
            moved = y_up(xyz[start : start + 300] @ turn * size + [300, -200, 0]) * 1000
            moved[random.random(moved.shape[:2]) < 0.1] = np.nan
            assert findings(moved) == ("y", "mm", "right"), path
            moved[:, LEGS] = np.nan
            assert findings(moved * [-1, 1, 1]) == ("y", "mm", "left"), path


def test_no_kinect_take_is_found_to_be_mirrored(data):
    for path in sorted((data / "precog/train").glob("*.csv")):
        assert findings(recorded(path, seconds=1).xyz)[2] != "left", path
