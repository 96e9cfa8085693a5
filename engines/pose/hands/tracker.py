"""Tracks the hands in one camera's colour images, and gives each a number that it keeps.

Optical flow carries each hand to the new frame, and the landmark network then runs there. New hands
are looked for at the bodies' wrists and by the palm search. A hand that the network cannot read is
guessed: from the flow, from its wrist, or as the leading end of an arm that has no body.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from calibration.poses import MEASURED_CONFIDENCE
from engines.pose.blazepose.networks import Image
from engines.pose.finder import TrackedPerson
from engines.pose.hands.arms import ArmId, hands_on_arms
from engines.pose.hands.motion import ImageMotion, Region
from engines.pose.hands.networks import HandLandmarks, HandNetworks
from engines.pose.hands.search import PalmSearch
from engines.pose.hands.shape import WRIST, HandShape
from engines.pose.hands.track import AT_LEADING_END, ON_WRIST, HandTrack
from engines.tracking.tracks import assign

# Distances are in hand lengths.
MIN_LENGTH_PX = 20  # the network cannot read a smaller hand
MAX_RESIZE = 1.8  # between a hand and the one that it was expected to be
MIN_SEPARATION = 0.2  # the mean distance between two hands' points; closer ones are one hand
MAX_WRIST_GAP, MAX_KEPT_WRIST_GAP = 1.5, 2.5  # to join a hand to a body's wrist, and to keep it so
MAX_CARRIED_WRIST_GAP = 0.7  # a carried hand that is farther from its wrist has been left behind
MAX_CARRY_S, MAX_CARRY_ON_ARM_S = 3.0, 0.5  # with flow alone
MAX_UNSEEN_S = 0.6  # for which a hand that is out of sight keeps its number
CONFIRM_SIGHTINGS = 2
UNMATCHED_COST = 10


class HandTracker:
    """Tracks the hands of one camera, whose frames have one size and rising times."""

    def __init__(
        self, networks: HandNetworks | None, t: float, image: Image, numbers: Iterator[int]
    ) -> None:
        self._networks, self._numbers = networks, numbers
        self._motion, self._search = ImageMotion(t, image), networks and PalmSearch(networks)
        self._tracks: list[HandTrack] = []

    def update(
        self, t: float, image: Image, people: Mapping[int, TrackedPerson]
    ) -> list[HandTrack]:
        """Brings the tracks up to this frame, and returns those that are in sight."""
        arms = dict(hands_on_arms(people))
        self._motion.update(t, image)
        for track in self._tracks:
            track.carry(t, image, self._motion)
        regions = [r for r in self._motion.regions() if not _is_on_a_body(r, people)]
        self._measure(t, image, arms, regions)
        self._join_to_arms(arms)
        self._guess_on_wrists(t, image, arms)
        self._guess_at_leading_ends(t, image, regions)
        self._prune(t, image)
        for track in self._tracks:
            is_sure = track.arm or (track.sightings >= CONFIRM_SIGHTINGS and track.has_travelled)
            if not track.number and (is_sure or (track.sightings >= 3 and track.confidence > 0.9)):
                track.number = next(self._numbers)
        return [track for track in self._tracks if track.number and track.confidence]

    def _measure(
        self, t: float, image: Image, arms: Mapping[ArmId, HandShape], regions: Sequence[Region]
    ) -> None:
        """Runs the networks, and gives what they find to the tracks or starts new ones."""
        due = [k for k in self._tracks if k.is_due(t) and k.shape.length >= MIN_LENGTH_PX]
        resting = [k for k in self._tracks if k not in due and k.is_measured and k.confidence]
        results = self._look_at(image, [track.shape for track in due])
        # Flow can lose a hand that moves fast, while the body's wrist keeps up.
        missed = [k for k, one in zip(due, results, strict=True) if not one]
        wrists = [arms[k.arm] for k in missed if k.arm in arms and k.is_measured]
        found = [one for one in (*results, *self._look_at(image, wrists)) if one]
        known = [track.shape for track in resting]
        if self._search and self._search.is_due(t):
            seen = [*known, *(one.shape for one in found)]
            lost = [
                k.shape
                for k in self._tracks
                if k.shape.length >= MIN_LENGTH_PX
                and (k in missed or not k.is_measured)
                and all(k.shape.distance(one) > 0.5 for one in seen)
                and t - k.last_moved < 0.5
            ]
            found += self._search.find(t, image, seen, lost, regions)
        found = _without_duplicates(found, known)
        matches = assign(t, found, [k for k in self._tracks if k not in resting], UNMATCHED_COST)
        for track in due:
            track.miss(t)
        for index, one in enumerate(found):
            if index not in matches:
                self._tracks.append(HandTrack(t, one.shape))
            matches.get(index, self._tracks[-1]).measure(t, image, one)

    def _look_at(self, image: Image, expected: Sequence[HandShape]) -> list[HandLandmarks | None]:
        """Returns the hand that the landmark network finds at each place, if it fits."""
        if not self._networks:
            return [None] * len(expected)
        results = self._networks.landmarks(image, [shape.roi for shape in expected])
        return [
            one if one.score >= MEASURED_CONFIDENCE and _is_as_large(one.shape, shape) else None
            for one, shape in zip(results, expected, strict=True)
        ]

    def _join_to_arms(self, arms: Mapping[ArmId, HandShape]) -> None:
        """Gives each arm at most one hand, at the least total distance between their wrists."""
        costs = np.reshape(
            [_joining_cost(k, *arm) for k in self._tracks for arm in arms.items()],
            (len(self._tracks), len(arms)),
        )
        names = list(arms)
        for track in self._tracks:
            track.arm = None
        for row, column in zip(*linear_sum_assignment(costs.clip(max=4)), strict=True):
            if math.isfinite(costs[row, column]):
                self._tracks[row].arm = names[column]
                self._tracks[row].vote(2 * names[column].is_right - 1)

    def _guess_on_wrists(self, t: float, image: Image, arms: Mapping[ArmId, HandShape]) -> None:
        joined = {track.arm: track for track in self._tracks}
        for arm, shape in arms.items():
            if not (track := joined.get(arm)):
                self._tracks.append(track := HandTrack(t, shape))
                track.arm = arm
            is_carried = (
                t - track.last_measured < MAX_CARRY_ON_ARM_S
                and _wrist_gap(track.shape, shape) < MAX_CARRIED_WRIST_GAP
            )
            if not (track.confidence and (track.is_measured or is_carried)):
                track.place(t, image, shape, ON_WRIST)

    def _guess_at_leading_ends(self, t: float, image: Image, regions: Sequence[Region]) -> None:
        for region in regions:
            if not (shape := region.leading_end(max(image.shape))):
                continue
            near = [
                k
                for k in self._tracks
                if _touches(region, k.shape) or k.shape.distance(shape) < 1.5
            ]
            if any(k.confidence and (k.arm or t - k.last_measured < MAX_CARRY_S) for k in near):
                continue
            if not near:
                self._tracks.append(HandTrack(t, shape))
            track = min(near or self._tracks[-1:], key=lambda k: k.shape.distance(shape))
            track.place(t, image, shape, AT_LEADING_END)

    def _prune(self, t: float, image: Image) -> None:
        """Drops the tracks that are lost or have left, and the weaker of two on one hand."""
        kept: list[HandTrack] = []
        for track in sorted(self._tracks, key=lambda k: (not k.arm, -k.confidence)):
            column, row = track.shape.centre
            is_inside = 0 <= column < image.shape[1] and 0 <= row < image.shape[0]
            unsupported_s = t - track.last_supported
            is_alive = t - track.last_seen <= MAX_UNSEEN_S and unsupported_s <= (
                MAX_CARRY_S if track.number else 0.25
            )
            is_double = not (track.arm or track.is_measured) and any(
                k.confidence and track.shape.distance(k.shape) < 0.6 for k in kept
            )
            if track.arm or (is_alive and not is_double and (is_inside or track.is_measured)):
                kept.append(track)
        self._tracks = [track for track in self._tracks if track in kept]


def _is_as_large(shape: HandShape, other: HandShape) -> bool:
    return 1 / MAX_RESIZE < shape.length / other.length < MAX_RESIZE


def _wrist_gap(shape: HandShape, on_arm: HandShape) -> float:
    return math.dist(shape.pixels[WRIST], on_arm.pixels[WRIST]) / on_arm.length


def _joining_cost(track: HandTrack, arm: ArmId, on_arm: HandShape) -> float:
    gap, is_own = _wrist_gap(track.shape, on_arm), track.arm == arm
    if not track.is_measured and is_own:
        return 1.0
    if gap > (MAX_KEPT_WRIST_GAP if is_own else MAX_WRIST_GAP):
        return math.inf
    if not is_own and not 0.4 < track.shape.length / on_arm.length < 2.2:
        return math.inf
    return (
        gap / 2
        + 0.3 * (not is_own)
        + 0.3 * (track.is_right != arm.is_right)
        + (not track.is_measured)
    )


def _touches(region: Region, shape: HandShape) -> bool:
    return bool(np.linalg.norm(region.cells - shape.centre, axis=1).min() < 0.3 * shape.length)


def _is_on_a_body(region: Region, people: Mapping[int, TrackedPerson]) -> bool:
    """Whether a region lies mostly within the outline of someone whose wrists are both seen."""
    for person in people.values():
        low, high = np.nanmin(person.pixels, axis=0), np.nanmax(person.pixels, axis=0)
        margin = 0.2 * max(high - low)
        if ((region.cells > low - margin) & (region.cells < high + margin)).all(
            axis=1
        ).mean() > 0.7:
            return True
    return False


def _without_duplicates(
    found: Sequence[HandLandmarks], known: Sequence[HandShape]
) -> list[HandLandmarks]:
    """Non-maximum suppression: keeps the best result for each hand that is not `known`."""
    kept: list[HandLandmarks] = []
    for one in sorted(found, key=lambda one: -one.score):
        others = (*known, *(other.shape for other in kept))
        if all(one.shape.distance(other) > MIN_SEPARATION for other in others):
            kept.append(one)
    return kept
