from dataclasses import replace

import numpy as np
import pytest

from calibration.poses import JOINT
from engines.pose.depth.lifting import lift
from engines.pose.finder import Figure, Thumbnail
from engines.simulation import render
from engines.simulation.solids import rotation_z
from research.synthetic.filming import CAMERA, ON_A_WALL, standing

WRIST = JOINT["left_wrist"]


def seen(heading=0.0, scenery=()):
    """A person's true joints in the camera's frame, a figure with a rough relief, and the image."""
    joints = standing(0, 0)
    across = joints[JOINT["left_shoulder"]] - joints[JOINT["right_shoulder"]]
    joints = joints @ rotation_z(np.radians(heading) - np.arctan2(across[1], across[0])).T + (
        0,
        3,
        0,
    )
    picture = render.render(
        [joints], np.concatenate([render.room(0, 0), *scenery]), CAMERA, ON_A_WALL
    )
    truth = ON_A_WALL.to_camera(joints)
    relative_depth = 0.6 * (truth[:, 2] - truth[0, 2])
    figure = Figure(CAMERA.project(truth), np.ones(15), relative_depth=relative_depth)
    return truth, figure, Thumbnail(CAMERA, picture.depth)


def errors(xyz, truth):
    return np.linalg.norm(xyz - truth, axis=1)


@pytest.mark.parametrize("heading", [0, 45, 180])
def test_joints_are_lifted_to_within_a_hand(heading):
    truth, figure, image = seen(heading)
    assert errors(lift(figure, image, None), truth).max() < 0.12


def test_from_the_side_the_shoulders_keep_their_width():
    truth, figure, image = seen(90)
    shoulders = [JOINT["left_shoulder"], JOINT["right_shoulder"]]
    assert errors(lift(figure, image, None), truth)[shoulders].max() < 0.1


def test_a_wrist_is_not_put_on_the_wall_behind_nor_lost_in_a_hole():
    truth, figure, image = seen()
    column, row = np.rint(figure.pixels[WRIST]).astype(int)
    for wrong in (0, 5):
        image.depth[row - 2 : row + 3, column - 2 : column + 3] = wrong
        assert errors(lift(figure, image, None), truth)[WRIST] < 0.08


def test_hips_behind_a_table_are_not_put_on_it():
    truth, figure, image = seen(scenery=[render.table(0, 2.3, height=1.25)])
    assert errors(lift(figure, image, None), truth)[JOINT["pelvis"]] < 0.15


def test_depth_is_read_on_the_axis_rather_than_beside_it():
    truth, figure, image = seen()
    column, row = np.rint(figure.pixels[WRIST]).astype(int)
    surface, axis = image.depth[row, column], np.zeros_like(image.depth)
    image.depth[row - 8 : row + 8, column - 8 : column + 8] = surface + 0.15  # a shelf close behind
    image.depth[row - 8 : row + 8, column + 1 : column + 3] = surface
    axis[:, column + 1 : column + 3] = 1
    on_axis, plain = (errors(lift(figure, image, a), truth)[WRIST] for a in (axis, None))
    assert on_axis < 0.04 < 0.1 < plain


def test_an_unsure_joint_is_left_out():
    _, figure, image = seen()
    figure.confidence[WRIST] = 0.1
    assert np.isnan(lift(figure, image, None)).any(axis=1).nonzero()[0].tolist() == [WRIST]


@pytest.mark.parametrize("scale", [0, 0.3, 2.5])
def test_a_figure_without_depth_or_of_no_human_size_is_nobody(scale):
    _, figure, image = seen()
    assert lift(figure, replace(image, depth=image.depth * scale), None) is None
