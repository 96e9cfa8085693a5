"""Proposes the places at which a thing may have come or gone between two snapshots."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.kinematics import Array
from engines.items.frames.difference import Mask, grown
from engines.items.frames.grips import Grip
from engines.items.frames.pair import Pair
from engines.pose.opencv import cv2

Box = tuple[slice, slice]  # rows and columns

# Each threshold of the difference, with the gap in pixels that it bridges. The low one finds faint
# things, and the high one parts a thing from its shadow.
LEVELS = ((0.09, 3), (0.22, 5))
MIN_AREA_PX, MIN_AREA_HANDS = 10, 0.01  # the second is in squares of the hand's size
MAX_EXTENT = 0.85  # as a share of the picture's shorter side
MAX_DISTANCE_HANDS = 2.0  # from the fingertips to the region's box
MAX_CHANGED = 0.6  # the share of the picture; more means another scene, or another light
MIN_PRIORITY = -3.0
MARGIN_PX = 3


class Proposal(NamedTuple):
    """A region that differs in a pair, is at rest in both snapshots, and that a hand was at."""

    priority: float  # how much it looks like a thing, which decides if it is worth classifying
    pair: Pair
    box: Box
    mask: Mask  # within the box
    centre: Array  # (2,) pixels
    extent: float  # pixels along its longer side

    def is_like(self, centre: Array, extent: float) -> bool:
        is_near = math.dist(self.centre, centre) < 0.2 * extent
        return is_near and 0.75 < self.extent / extent < 1.33


def propose(pair: Pair, grips: Sequence[Grip]) -> list[Proposal]:
    """Returns the regions of the pair's difference that are near any of the `grips`."""
    change, proposals = pair.difference, list[Proposal]()
    if np.count_nonzero(change > LEVELS[0][0]) > MAX_CHANGED * change.size:
        return []
    places, sizes = np.array([one.place for one in grips]), np.array([one.size for one in grips])
    for threshold, gap in LEVELS:
        changed = change > threshold
        labels, stats = _regions(changed & ~pair.busy, gap)
        corners, sides, areas = stats[:, :2], stats[:, 2:4], stats[:, 4]
        centres, extents = corners + (sides - 1) / 2, sides.max(axis=1)
        gaps = np.maximum(abs(places - centres[:, None]) - sides[:, None] / 2, 0)
        distances = np.hypot(gaps[..., 0], gaps[..., 1]) / sizes  # (regions, grips)
        min_areas = np.maximum(MIN_AREA_HANDS * sizes[distances.argmin(axis=1)] ** 2, MIN_AREA_PX)
        is_possible = (distances.min(axis=1) <= MAX_DISTANCE_HANDS) & (areas >= min_areas)
        is_possible &= extents <= MAX_EXTENT * min(change.shape)
        for index in np.flatnonzero(is_possible):
            if not any(one.is_like(centres[index], extents[index]) for one in proposals):
                box = _box(corners[index], sides[index])
                mask = labels[box] == index + 1
                priority = _priority(pair, box, mask, changed[box], distances[index].min())
                if priority >= MIN_PRIORITY:
                    place = centres[index], float(extents[index])
                    proposals.append(Proposal(priority, pair, box, mask, *place))
    return proposals


def _regions(mask: Mask, gap: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Labels the regions from 1, and gives each one's left, top, width, height and area."""
    solid = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    bridge = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (gap, gap))
    joined = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, bridge)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    return np.asarray(labels, np.int32), np.asarray(stats[1:], np.int32)


def _box(corner: Array, sides: Array) -> Box:
    (left, top), (right, bottom) = (corner - MARGIN_PX).clip(min=0), corner + sides + MARGIN_PX
    return np.s_[top:bottom, left:right]


def _priority(pair: Pair, box: Box, mask: Mask, changed: Mask, distance: float) -> float:
    """A thing's region is large, solid, at rest, off the body, and no part of a wider change.

    Its `distance` from a hand counts only so far, since a quick hand is often lost on the way.
    """
    area, border = np.count_nonzero(mask), grown(mask, 2) & ~mask
    fill = area / max(mask.shape) ** 2
    openness = np.count_nonzero(border & changed & ~pair.hands[box]) / max(int(border.sum()), 1)
    motion = (pair.before.motion[box] + pair.after.motion[box])[mask].sum()
    unrest = motion / pair.difference[box][mask].sum() + 0.02
    on_body = np.count_nonzero(pair.bodies[box] & mask) / area
    return (
        0.6 * math.log(area * fill / unrest) - 6 * openness - 2 * on_body - 3 * min(distance, 0.8)
    )
