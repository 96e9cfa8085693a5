from dataclasses import replace

import numpy as np
import pytest

from calibration.angles import TRUNK_FLEXION, measure
from calibration.poses import Poses
from engines.work.ergonomics.levelling import Leveller
from nodes.capture.takes import read_poses
from nodes.files.hints import Hints
from tests.support.people.figure import X, Y, both, figure, turn

LEGS = ["knee", "ankle"]


def take(*script):
    """Each body for its seconds, at 10 Hz."""
    xyz = np.array([body for body, seconds in script for _ in range(round(10 * seconds))])
    return Poses(np.arange(len(xyz)) / 10, ["a"] * len(xyz), xyz)


def tilted(poses, degrees, axis=X):
    return replace(poses, xyz=np.float32(poses.xyz @ turn(axis, degrees).T))


def flexion(poses):
    return measure(Leveller().level(poses).xyz, poses.extra)[:, TRUNK_FLEXION]


@pytest.mark.parametrize("heading", [0, 90, 200])
@pytest.mark.parametrize(
    ("degrees", "axis", "hidden"), [(25, X, []), (-40, X, []), (25, Y, []), (25, X, LEGS)]
)
def test_the_tilt_is_found_from_someone_upright(heading, degrees, axis, hidden):
    upright = figure(heading, hidden=hidden)
    stoop = figure(heading, hidden=hidden, trunk_flexion=45, **both(arm_elevation=45))
    found = flexion(tilted(take((upright, 1), (stoop, 1)), degrees, axis))
    assert found[5:] == pytest.approx([0] * 5 + [45] * 10, abs=0.1)


@pytest.mark.parametrize("degrees", [12, 25, 45, 90])
@pytest.mark.parametrize("hidden", [[], LEGS])
def test_someone_who_only_ever_stoops_is_not_taken_for_a_tilt(degrees, hidden):
    arms = both(arm_elevation=degrees + 20) if hidden else {}
    stoop = figure(90, hidden=hidden, trunk_flexion=degrees, **arms)
    assert flexion(take((stoop, 60))) == pytest.approx(degrees, abs=0.1)


def test_a_long_lean_with_a_straight_body_hardly_moves_the_vertical():
    upright, lean = figure(90, hidden=LEGS), figure(90, hidden=LEGS, trunk_flexion=30)
    assert flexion(take((upright, 20), (lean, 60)))[-1] == pytest.approx(30, abs=1)


def test_a_given_tilt_and_a_nearly_level_sensor_are_left_alone():
    poses = take((figure(90), 2))
    for kept in (replace(tilted(poses, 25), levelled=True), tilted(poses, 2)):
        assert (Leveller().level(kept).xyz == kept.xyz).all()


def test_a_row_is_levelled_by_the_past_alone_however_rows_are_split():
    stoop = figure(90, trunk_flexion=45)
    poses = tilted(take((stoop, 1), (figure(90), 1), (stoop, 1)), 25)
    whole, leveller = Leveller().level(poses).xyz, Leveller()
    parts = [leveller.level(poses[row : row + 1], [0, 0]).xyz for row in range(len(poses))]
    assert (np.concatenate(parts) == whole).all() and (whole[:10] == poses.xyz[:10]).all()


@pytest.mark.parametrize(
    ("name", "axis"),
    [("uw-iom/test/s07.csv", X), ("box-lifting/s4.csv", Y), ("nw-ucla/test/s09-view1.csv", X)],
)
def test_real_people_bend_for_as_long_under_a_pitched_sensor(data, name, axis):
    poses = Poses.join(list(read_poses(data / name, Hints())))
    level, pitched = ((flexion(each) > 20).mean() for each in (poses, tilted(poses, -25, axis)))
    assert level > 0.02 and pitched == pytest.approx(level, rel=0.05)
