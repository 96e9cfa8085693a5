"""The standard skeleton: which joint hangs from which, and the groups of joints that code picks.

Joints are indices into `calibration.poses.STANDARD`, and a pair is always left, then right.
"""

from itertools import pairwise

from calibration.kinematics import Array
from calibration.poses import JOINT, STANDARD, TORSO

Joints = Array  # (15, 3) metres; NaN where not seen
SIDES = ("left", "right")


def _pair(part: str) -> list[int]:
    return [JOINT[f"{side}_{part}"] for side in SIDES]


PELVIS, NECK, HEAD = JOINT["pelvis"], JOINT["neck"], JOINT["head"]
SHOULDERS, ELBOWS, WRISTS = _pair("shoulder"), _pair("elbow"), _pair("wrist")
HIPS, KNEES, ANKLES = _pair("hip"), _pair("knee"), _pair("ankle")
TORSO_CORNERS = [JOINT[name] for name in TORSO]  # both shoulders, then both hips
TRUNK = [PELVIS, NECK, *TORSO_CORNERS]

# Each limb is a chain of three joints, from the trunk outwards.
ARMS = list(zip(SHOULDERS, ELBOWS, WRISTS, strict=True))
LEGS = list(zip(HIPS, KNEES, ANKLES, strict=True))

# (parent, joint) for each of the 14 bones of the tree whose root is the pelvis. Parents come first.
BONES = [
    (PELVIS, NECK),
    (NECK, HEAD),
    *(bone for arm in ARMS for bone in pairwise((NECK, *arm))),
    *(bone for leg in LEGS for bone in pairwise((PELVIS, *leg))),
]
PARENT = {PELVIS: PELVIS} | {joint: parent for parent, joint in BONES}
PARENT_NAME = {STANDARD[joint]: STANDARD[parent] for joint, parent in PARENT.items()}

# (upper joint, lower joint) for each side's flank, upper arm, forearm, thigh and shin. Systems
# differ on where the pelvis, neck and head lie, so a body's size is measured on these segments.
SIDE_SEGMENTS = [
    [(arm[0], leg[0]), *pairwise(arm), *pairwise(leg)] for arm, leg in zip(ARMS, LEGS, strict=True)
]
