"""Where a body's arms say that its hands are."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from calibration.kinematics import Array
from calibration.skeleton import ARMS, NECK, PELVIS, SHOULDERS
from engines.pose.colour.motion import BoundingBox
from engines.pose.finder import TrackedPerson
from engines.pose.hands.shape import HAND_LENGTH_M, WRIST, HandShape

BODY_MARGIN = 0.2  # around the joints of a body, as a share of its size
FOREARM_M, UPPER_ARM_M, SHOULDER_WIDTH_M, TRUNK_M = 0.25, 0.27, 0.33, 0.5
BONES = np.array(
    [*(arm[:2] for arm in ARMS), *(arm[1:] for arm in ARMS), SHOULDERS, (NECK, PELVIS)]
)
BONES_M = np.array([UPPER_ARM_M, UPPER_ARM_M, FOREARM_M, FOREARM_M, SHOULDER_WIDTH_M, TRUNK_M])
TO_WRIST_M = (UPPER_ARM_M + FOREARM_M, FOREARM_M, 0.0)  # from the shoulder, elbow and wrist
UNKNOWN_DIRECTION = np.array([0, 0.3])  # of a hand with no forearm: mostly along the view


class ArmId(NamedTuple):
    """Names one arm of one tracked person."""

    person: int
    is_right: bool


class Arm(NamedTuple):
    """One arm, as far as it is seen."""

    hand: HandShape  # a guess at its last joint that is seen, in line with the forearm
    reach: float  # hand lengths from that joint to the wrist

    @property
    def has_wrist(self) -> bool:
        return not self.reach

    def gap(self, shape: HandShape) -> float:
        """Returns the hand lengths by which a hand's wrist is beyond where this arm's can be."""
        distance = math.dist(shape.pixels[WRIST], self.hand.pixels[WRIST]) / self.hand.length
        return max(distance - self.reach, 0.0)


def last_seen_joint(person: TrackedPerson, is_right: bool) -> int | None:
    """Returns an arm's wrist, or else its elbow or its shoulder."""
    seen = (joint for joint in ARMS[is_right][::-1] if np.isfinite(person.pixels[joint]).all())
    return next(seen, None)


def arms_of(people: Mapping[int, TrackedPerson]) -> Iterator[tuple[ArmId, Arm]]:
    for number, person in people.items():
        scale = _pixels_per_metre(person.pixels)
        for is_right, joints in zip((False, True), ARMS, strict=True):
            if (last := last_seen_joint(person, is_right)) is None:
                continue
            _, elbow, wrist = person.pixels[list(joints)]
            direction = (wrist - elbow) / max(math.dist(wrist, elbow), FOREARM_M * scale)
            direction = direction if np.isfinite(direction).all() else UNKNOWN_DIRECTION
            hand = HandShape.guess(person.pixels[last], direction, HAND_LENGTH_M * scale)
            yield ArmId(number, is_right), Arm(hand, TO_WRIST_M[joints.index(last)] / HAND_LENGTH_M)


def box_around_body(person: TrackedPerson) -> BoundingBox:
    low, high = np.nanmin(person.pixels, axis=0), np.nanmax(person.pixels, axis=0)
    margin = BODY_MARGIN * max(high - low)
    return BoundingBox(low - margin, high + margin)


def _pixels_per_metre(pixels: Array) -> float:
    """Goes by the bones that look longest, since the others point partly along the view."""
    scales = np.linalg.norm(pixels[BONES[:, 0]] - pixels[BONES[:, 1]], axis=1) / BONES_M
    longest = np.sort(scales[np.isfinite(scales)])[-2:]
    return max(float(longest.mean()), 1.0) if len(longest) else 1.0
