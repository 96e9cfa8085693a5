"""Chooses which way someone faces, as the network gives joints for both a back and a front.

The belief is a direction, towards the person's left, so that it holds while they turn round. Its
length is the log odds that it is right.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.kinematics import Array, unit
from calibration.poses import MIRRORED
from calibration.skeleton import PELVIS, SHOULDERS, Joints
from engines.ddskel.prediction import Prediction

Vector = Array  # (3,) in the camera's frame

_MEMORY_S = 1.5  # in which the belief fades to a third
_AGREEMENT_LOG_ODDS = 3.0  # for a direction on which both outputs agree
_WEAK_LOG_ODDS = 1.0  # count for little, as a weak guess errs alike in frame after frame
_LOG_ODDS_PER_METRE = 40.0  # that someone walks forwards
_MIN_WALKING_SPEED = 0.4  # metres a second
_SPEED_SMOOTHING_S = 0.2  # since a still person's joints jitter
_SETTLED_LOG_ODDS = 8.0  # of a belief that someone keeps while they stand
# The network's log odds of a front that overrule it. They are high because every real person that
# it learned from faces the camera.
_SURE_FRONT_LOG_ODDS = 4.0
_SHOULDER_WIDTH_M = 0.33


class FacingBelief(NamedTuple):
    """The evidence so far of where a person's left is."""

    left: Vector
    left_of_travel: Vector  # as long as their speed over the floor, smoothed
    settled: bool = False  # whether the present frame has nothing to add


UNKNOWN = FacingBelief(np.zeros(3), np.zeros(3))


def propagate(
    belief: FacingBelief, was: Prediction, now: Prediction, up: Vector, elapsed: float
) -> FacingBelief:
    """Carries a belief to the next close-up, with the evidence that people walk forwards.

    Someone who stands shows the same ambiguous picture again and again, which is no evidence.
    """
    (x, y, z), (a, b, c) = up.tolist(), (_pelvis(now) - _pelvis(was)).tolist()
    aside = np.array((y * c - z * b, z * a - x * c, x * b - y * a))
    kept = math.exp(-elapsed / _SPEED_SMOOTHING_S)
    travel = kept * belief.left_of_travel + (1 - kept) * aside / elapsed
    walking = travel @ travel > _MIN_WALKING_SPEED**2
    back, front = (_leftwards(now.joints(facing)[0]) for facing in (False, True))
    ambiguous = front @ back < 0 and -_WEAK_LOG_ODDS < now.front < _SURE_FRONT_LOG_ODDS
    if ambiguous and not walking and belief.left @ belief.left > _SETTLED_LOG_ODDS**2:
        return FacingBelief(belief.left, travel, settled=True)
    faded = belief.left * math.exp(-elapsed / _MEMORY_S)
    return FacingBelief(faded + _LOG_ODDS_PER_METRE * walking * aside, travel)


def choose_joints(
    prediction: Prediction, belief: FacingBelief
) -> tuple[Joints, NDArray[np.float32], FacingBelief]:
    """Returns the joints that the evidence favours, the confidence in each, and the new belief."""
    answers, left = (prediction.joints(facing=False), prediction.joints(facing=True)), belief.left
    back, front = (_leftwards(joints) for joints, _ in answers)
    if not belief.settled:
        odds = prediction.front - 0.9 * min(max(prediction.front, -_WEAK_LOG_ODDS), _WEAK_LOG_ODDS)
        left = left + odds * (front - back) / 2 + _AGREEMENT_LOG_ODDS * (front + back) / 2
    joints, confidence = answers[int(left @ (front - back) > 0)]
    if left @ _leftwards(joints) < 0:  # side on, both answers can have left and right swapped
        joints, confidence = joints[MIRRORED], confidence[MIRRORED]
    along = unit(_leftwards(joints))
    strength = math.hypot(*left) if belief.settled else along @ left
    return joints, confidence, belief._replace(left=along * strength)


def _pelvis(prediction: Prediction) -> Vector:
    """Returns the mean of both outputs' pelvises, so that a change of facing is not a step."""
    back, front = (prediction.joints(facing)[0][PELVIS] for facing in (False, True))
    return (back + front) / 2


def _leftwards(joints: Joints) -> Vector:
    """Returns the person's left: about a unit long, and shorter where the network is unsure."""
    return (joints[SHOULDERS[0]] - joints[SHOULDERS[1]]) / _SHOULDER_WIDTH_M
