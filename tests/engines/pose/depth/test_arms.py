import numpy as np
import pytest

from calibration.poses import JOINT
from engines.pose.depth.arms import refine_wrists
from engines.pose.finder import Thumbnail
from research.synthetic.filming import CAMERA

ELBOW, WRIST = JOINT["left_elbow"], JOINT["left_wrist"]
TRUE_WRIST = (0.26, 0, 1.53)


def followed(guess, axis_to):
    """A forearm lies across a bench 1.5 m away, and its axis runs to `axis_to` metres along x."""
    depth = np.full((CAMERA.height, CAMERA.width), 1.5, np.float32)
    axis = np.zeros_like(depth)
    (first, row), (last, _) = np.rint(CAMERA.project([(0, 0, 1.53), (axis_to, 0, 1.53)])).astype(
        int
    )
    axis[row, first:last] = 0.9
    joints = np.full((len(JOINT), 3), np.nan)
    joints[[ELBOW, WRIST]] = (0, 0, 1.53), guess
    refine_wrists(joints, Thumbnail(CAMERA, depth), axis)
    return joints[WRIST]


@pytest.mark.parametrize("guess", [(0.18, 0, 1.53), (0.25, 0.07, 1.53), (0.33, -0.04, 1.55)])
def test_a_wrist_is_drawn_to_a_hand_short_of_where_the_axis_ends(guess):
    before, after = (
        np.linalg.norm(np.subtract(p, TRUE_WRIST)) for p in (guess, followed(guess, 0.35))
    )
    assert after < before / 2


@pytest.mark.parametrize("axis_to", [0, 0.15, 0.9], ids=["none", "too short", "along a rod"])
def test_an_axis_that_is_no_forearm_leaves_the_wrist_alone(axis_to):
    np.testing.assert_array_equal(followed((0.25, 0.03, 1.53), axis_to), (0.25, 0.03, 1.53))
