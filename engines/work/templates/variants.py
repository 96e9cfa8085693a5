"""The ways in which other workers may do the job of a template."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from engines.work.templates.points import OTHER_SIDE, Points, centre_of

FULL_REACH_M = 0.3  # from its usual place, at which a hand is taken to be at a fixed thing
HEADING_MEMORY_S = 60.0
# A worker who faces another way than the template is turned: not at all below the first of these
# degrees, and in full above the second.
TURN_RAMP_DEG = (30.0, 45.0)


class Variant(NamedTuple):
    """A template as one kind of worker would do it."""

    points: Points  # (frames, POINTS, 3)
    is_moved: bool = False  # the worker may stand anywhere
    is_turned: bool = False  # and face any way


def variants_of(points: Points, *, either_hand: bool) -> list[Variant]:
    """The first two are the template itself, in its own place and moved."""
    variants = [Variant(points), Variant(points, is_moved=True, is_turned=True)]
    if either_hand and heading_of(points).any():
        swapped = points[:, OTHER_SIDE]
        variants += [
            Variant(_other_hand(points)),
            Variant(swapped),  # by a tracker that mistakes the sides
            Variant(_mirrored(points), is_moved=True, is_turned=True),
            Variant(swapped * np.array([-1, 1, 1], "f"), is_moved=True),  # in a mirrored picture
        ]
    return variants


def heading_of(points: Points) -> NDArray[np.float64]:
    """The mean level direction from the right shoulder to the left, or zeros if it is unknown."""
    across = np.nan_to_num(centre_of(points[:, 4, :2] - points[:, 5, :2])).astype(np.float64)
    return across / (np.linalg.norm(across) or 1)


def _other_hand(points: Points) -> Points:
    """Each hand goes to the things that the other went to, and rests in its own place."""
    homes = centre_of(points)
    moves = (points - homes)[:, OTHER_SIDE]
    reach = (np.linalg.norm(moves[:, :2], axis=-1, keepdims=True) / FULL_REACH_M).clip(max=1)
    changed = points.copy()
    changed[:, :4] = (homes + moves)[:, :4]
    changed[:, :2] += reach * (homes[OTHER_SIDE] - homes)[:2]
    return changed


def _mirrored(points: Points) -> Points:
    """The whole station's mirror image."""
    normal = np.append(heading_of(points), 0).astype(np.float32)
    distances = np.nansum((points - centre_of(points)[4:].mean(axis=0)) * normal, axis=-1)
    return (points - 2 * distances[..., None] * normal)[:, OTHER_SIDE]


@njit(cache=True)
def turn(
    seen: Points, heading: NDArray[np.float64], state: NDArray[np.float64], interval: float
) -> Points:
    """Turns a worker about the vertical, so that on average they face as the template does.

    `state` starts as five zeros. It holds the running mean of their own heading, the angle, and
    the shift that keeps them in one place while the angle changes.
    """
    x, y = seen[4, 0] - seen[5, 0], seen[4, 1] - seen[5, 1]
    if x == x and y == y:
        kept = math.exp(-interval / HEADING_MEMORY_S)
        state[0], state[1] = kept * state[0] + x, kept * state[1] + y
        sine = state[0] * heading[1] - state[1] * heading[0]
        angle = math.atan2(sine, state[0] * heading[0] + state[1] * heading[1])
        low, high = TURN_RAMP_DEG
        angle *= min(max((abs(math.degrees(angle)) - low) / (high - low), 0.0), 1.0)
        cos, sin = math.cos(state[2]) - math.cos(angle), math.sin(state[2]) - math.sin(angle)
        x, y = (seen[4, 0] + seen[5, 0]) / 2, (seen[4, 1] + seen[5, 1]) / 2
        state[2], state[3], state[4] = (
            angle,
            state[3] + cos * x - sin * y,
            state[4] + sin * x + cos * y,
        )
    turned, cos, sin = seen.copy(), math.cos(state[2]), math.sin(state[2])
    for point in range(len(seen)):
        turned[point, 0] = cos * seen[point, 0] - sin * seen[point, 1] + state[3]
        turned[point, 1] = sin * seen[point, 0] + cos * seen[point, 1] + state[4]
    return turned
