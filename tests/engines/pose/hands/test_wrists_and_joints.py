import numpy as np
import pytest

from calibration.poses import HAND_JOINTS, JOINT, Hand, Poses
from engines.pose.finder import TrackedPerson
from engines.pose.hands.wrists import with_wrists_of
from research.synthetic.filming import standing

WRIST, ELBOW = JOINT["left_wrist"], JOINT["left_elbow"]
POINTS = np.arange(21, dtype=np.float32)[:, None] * np.float32((0.01, 0, 0))


def left_hand(wrist, confidence=0.9, has_person=True):
    return Hand("left", 1, has_person, confidence, np.full((21, 2), 50, "f4"), wrist + POINTS)


@pytest.mark.parametrize(
    ("shift", "confidence", "hidden", "moves"),
    [
        (0.05, 0.9, [], True),
        (0.05, 0.9, [WRIST], True),
        (0.05, 0.9, [ELBOW], True),
        (0.05, 0.4, [], False),
        (0.7, 0.9, [], False),
        (0.2, 0.9, [ELBOW], False),
        (0.05, 0.9, [ELBOW, WRIST], False),
    ],
)
def test_a_wrist_moves_only_to_a_measured_hand_within_reach(shift, confidence, hidden, moves):
    xyz = standing()
    hand = left_hand(np.add(xyz[WRIST], (shift, 0, 0)), confidence)
    xyz[hidden] = np.nan
    person = TrackedPerson(xyz, np.zeros((15, 2)), np.zeros(15, "f4"))
    after = with_wrists_of([hand], person)
    np.testing.assert_array_equal(after.xyz[WRIST], hand.xyz[0] if moves else xyz[WRIST])
    assert after.pixels[WRIST, 0] == 50 * moves and not person.pixels.any()


def test_only_a_persons_measured_hand_gives_joints():
    xyz = np.array([standing()] * 4, np.float32)
    wrist = xyz[0, WRIST]
    hands = [[left_hand(wrist)], [left_hand(wrist, 0.3)], [left_hand(wrist, has_person=False)], []]
    poses = Poses(np.arange(4.0), ["1"] * 4, xyz, hands=hands)
    wide = poses.with_hand_joints(["head", "left_index_tip", "right_thumb_tip"])
    assert wide.extra == ("left_index_tip", "right_thumb_tip")
    np.testing.assert_allclose(wide.xyz[0, -2], wrist + POINTS[8], atol=1e-6)
    assert np.isnan(wide.xyz[1:, -2]).all() and np.isnan(wide.xyz[:, -1]).all()
    assert wide.with_hand_joints(wide.extra) is wide
    assert not Poses(poses.t, poses.person, xyz).with_hand_joints(HAND_JOINTS).extra
