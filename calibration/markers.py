"""Joint centres from markers on the skin, without the subject's measurements.

Every offset is a share of a distance on the body, so neither units nor axes need be known.
"""

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT
from calibration.skeleton import SHOULDERS

Points = NDArray[np.float64]

# The hip from the middle of the front of the pelvis, in its widths (Bell, Pedersen and Brand 1990).
HIP_BACK, HIP_DOWN, HIP_OUT = 0.19, 0.30, 0.36

# How far a marker on the outside of a limb stands from the joint, in shoulder widths: half of a
# typical joint's width and a marker's radius, for shoulders 0.38 m apart.
INWARDS = {"elbow": 0.11, "knee": 0.15, "ankle": 0.11}
SHOULDER_DOWN = 0.13


def move_to_centres(joints: Points, landmarks: Points) -> None:
    """Finds the hips in `joints`, (rows, STANDARD, 3), and moves its markers into the limbs.

    landmarks: (rows, 3, 3), the left and right front of the pelvis (ASIS), then the sacrum.
    """
    left_asis, right_asis, sacrum = landmarks.swapaxes(0, 1)
    shoulders = joints[:, SHOULDERS]
    front, width = (left_asis + right_asis) / 2, _length(left_asis - right_asis)
    # A bench or an arm often hides the pelvis's markers, which must cost the hips alone.
    trunk = shoulders.mean(axis=1) - _fill_nan((front + sacrum) / 2, _fill_nan(sacrum, front))

    left = _unit(left_asis - right_asis)
    up = _unit(np.cross(front - sacrum, left))
    forward = np.cross(left, up)
    up *= np.sign((up * trunk).sum(axis=-1, keepdims=True))  # it points down in a mirrored frame

    across = shoulders[:, 0] - shoulders[:, 1]
    down = _fill_nan(SHOULDER_DOWN * _length(across) * _unit(trunk), 0.0)
    for side, out in (("left", 1), ("right", -1)):
        offset = out * HIP_OUT * left - HIP_BACK * forward - HIP_DOWN * up
        joints[:, JOINT[f"{side}_hip"]] = front + width * offset
        joints[:, JOINT[f"{side}_shoulder"]] -= down
        for joint, share in INWARDS.items():
            outwards = across if joint == "elbow" else _fill_nan(left * _length(across), across)
            joints[:, JOINT[f"{side}_{joint}"]] -= out * share * outwards


def _fill_nan(points: Points, otherwise: Points | float) -> Points:
    return np.where(np.isnan(points), otherwise, points)


def _length(vectors: Points) -> Points:
    return np.linalg.norm(vectors, axis=-1, keepdims=True)


def _unit(vectors: Points) -> Points:
    with np.errstate(invalid="ignore"):
        return vectors / _length(vectors)
