"""Moves a body's wrists to those of its hands, which the hand network places more closely."""

import math
from collections.abc import Iterable

from calibration.poses import Hand
from calibration.skeleton import ARMS, SIDES
from engines.pose.depth.lifting import MAX_BONE_M
from engines.pose.finder import TrackedPerson

MAX_WRIST_SHIFT_M = 0.15  # where no elbow shows whether the new place is within reach


def with_wrists_of(hands: Iterable[Hand], person: TrackedPerson) -> TrackedPerson:
    """Returns the person with the wrist of each measured hand that their forearm can reach."""
    xyz, pixels, confidence = person.xyz.copy(), person.pixels.copy(), person.confidence.copy()
    for hand in (hand for hand in hands if hand.is_measured):
        _, elbow, wrist = ARMS[SIDES.index(hand.side)]
        forearm, shift = (math.dist(hand.xyz[0], xyz[joint]) for joint in (elbow, wrist))
        if forearm < MAX_BONE_M["wrist"] or (math.isnan(forearm) and shift < MAX_WRIST_SHIFT_M):
            xyz[wrist], pixels[wrist] = hand.xyz[0], hand.pixels[0]
            confidence[wrist] = max(confidence[wrist], hand.confidence)
    return TrackedPerson(xyz, pixels, confidence)
