"""Where a body's arms say that its hands are."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from calibration.kinematics import Array
from calibration.skeleton import ARMS, NECK, PELVIS, SHOULDERS
from engines.pose.colour.motion import BoundingBox
from engines.pose.finder import TrackedPerson
from engines.pose.hands.shape import HAND_LENGTH_M, HandShape

BODY_MARGIN = 0.2  # around the joints of a body, as a share of its size
FOREARM_M, UPPER_ARM_M, SHOULDER_WIDTH_M, TRUNK_M = 0.25, 0.27, 0.33, 0.5
BONES = np.array(
    [*(arm[:2] for arm in ARMS), *(arm[1:] for arm in ARMS), SHOULDERS, (NECK, PELVIS)]
)
BONES_M = np.array([UPPER_ARM_M, UPPER_ARM_M, FOREARM_M, FOREARM_M, SHOULDER_WIDTH_M, TRUNK_M])


class ArmId(NamedTuple):
    """Names one arm of one tracked person."""

    person: int
    is_right: bool


def hands_on_arms(people: Mapping[int, TrackedPerson]) -> Iterator[tuple[ArmId, HandShape]]:
    """Yields a guessed hand for each wrist that is seen, in line with its forearm."""
    for number, person in people.items():
        scale = _pixels_per_metre(person.pixels)
        for is_right, (_, elbow, wrist) in enumerate(ARMS):
            forearm = (person.pixels[wrist] - person.pixels[elbow]) / (FOREARM_M * scale)
            if np.isfinite(person.pixels[wrist]).all():
                forearm = forearm if np.isfinite(forearm).all() else np.array([0, 0.3])
                direction = forearm / max(math.hypot(*forearm), 1)
                shape = HandShape.guess(person.pixels[wrist], direction, HAND_LENGTH_M * scale)
                yield ArmId(number, bool(is_right)), shape


def box_around_body(person: TrackedPerson) -> BoundingBox:
    low, high = np.nanmin(person.pixels, axis=0), np.nanmax(person.pixels, axis=0)
    margin = BODY_MARGIN * max(high - low)
    return BoundingBox(low - margin, high + margin)


def _pixels_per_metre(pixels: Array) -> float:
    """Goes by the bones that look longest, since the others point partly along the view."""
    scales = np.linalg.norm(pixels[BONES[:, 0]] - pixels[BONES[:, 1]], axis=1) / BONES_M
    longest = np.sort(scales[np.isfinite(scales)])[-2:]
    return max(float(longest.mean()), 1.0) if len(longest) else 1.0
