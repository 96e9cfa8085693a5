from calibration.poses import MIRRORED, STANDARD
from calibration.skeleton import BONES, PARENT, PELVIS


def test_the_bones_are_one_symmetrical_tree_with_parents_first():
    reached = [PELVIS]
    for parent, joint in BONES:
        assert parent in reached
        reached.append(joint)
    assert reached == list(PARENT) == list(range(len(STANDARD)))
    assert {(MIRRORED[parent], MIRRORED[joint]) for parent, joint in BONES} == set(BONES)
