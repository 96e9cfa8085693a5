"""Follows a thing from its resting place, to find when it left or met it, and by which way.

A put is treated as a take played backwards: the snapshots always run from the one that shows the
thing at rest to the one that shows its place empty.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibration.kinematics import Array
from engines.items.frames.difference import Pixels
from engines.items.frames.flow import median_flow
from engines.items.frames.history import Snapshot
from engines.items.things import Thing

MAX_PIXELS = 200  # of the thing, that are compared
MATCH = 0.25  # a pixel matches a view if it is within this share of the way to the other
NEARLY_ALL, MOSTLY, HARDLY = 0.75, 0.6, 0.2  # shares of the thing's pixels that match a view
FLOW_LEAD = 3  # snapshots: the flow starts so far ahead of the move, and measures drift over them
MIN_TRAVEL, MAX_TRAVEL = 0.1, 2.5  # in extents: it has left its place, and is followed no further
MAX_COLOUR_ERROR = 30  # levels of 255, of a pixel that looks the same
UNKNOWN_DRIFT_PX = 0.5  # for a thing that the flow cannot follow
MAX_HIDDEN_S = 1.0  # for which a thing is taken to stay in its place, once a hand hides it
MIN_SLIDE, MIN_SLIDE_S, MAX_SLIDE_SLOPE = 0.25, 0.4, 0.2  # the first is in extents


class Path(NamedTuple):
    """How a thing left its place, or came to it."""

    t: float  # when it left or met its support
    drift: float  # the pixels that it moved while it should have been at rest
    likeness: float  # the share of its pixels that look the same where it was followed to
    is_sudden: bool  # whether it came or went between two snapshots, as a picture on a screen does
    pixels: Pixels  # (n, 2) some of the thing's own
    times: Array  # (m,) of the snapshots through which it could be followed
    offsets: Array  # (m, 2) from its place in each, in its own extents

    @property
    def travel(self) -> float:
        return float(np.hypot(*self.offsets[-1]))

    @property
    def rise(self) -> float:
        return float(-self.offsets[:, 1].min())

    @property
    def start(self) -> int:
        """The index of the last offset before it moved."""
        return max(int(np.argmax(np.hypot(*self.offsets.T) > MIN_TRAVEL / 2)) - 1, 0)

    @property
    def is_slide(self) -> bool:
        """Whether it went a good way across the picture, slowly, and neither rose nor fell."""
        is_level = abs(self.offsets[:, 1]).max() < MAX_SLIDE_SLOPE * self.travel
        is_slow = abs(self.times[-1] - self.times[self.start]) > MIN_SLIDE_S
        return bool(self.travel > MIN_SLIDE and is_level and is_slow)


def follow(snapshots: Sequence[Snapshot], thing: Thing) -> Path:
    """Follows a thing that the first snapshot shows at rest, and that the last one lacks."""
    pixels = np.argwhere(thing.mask)[:, ::-1]
    pixels, extent = pixels[:: max(len(pixels) // MAX_PIXELS, 1)], thing.extent
    in_place, covered, is_sudden = _last_sightings(snapshots, pixels, thing.shown_by != "depth")
    followed = snapshots[max(min(in_place, covered) - FLOW_LEAD, 0) :]
    offsets = median_flow([one.grey for one in followed], pixels, extent, MAX_TRAVEL) / extent
    times = np.array([one.t for one in followed[: len(offsets)]])
    is_there = np.hypot(*offsets.T) <= max(MIN_TRAVEL, 1 / extent)
    t, (columns, rows) = snapshots[covered].t, pixels.T
    if is_there[-1]:
        grasps = (
            one.t for one in snapshots[in_place:covered] if one.hand_mask[rows, columns].any()
        )
        grasped = next(grasps, t)
        t = np.clip(t, grasped - MAX_HIDDEN_S, grasped + MAX_HIDDEN_S)
    else:  # the flow dates a slow thing better, but a hand over it can mislead the flow
        moved = times[is_there][-1]
        t = moved + np.clip(0.4 * (t - moved), -0.4, 0.4)
    at_rest = snapshots[0].grey, snapshots[: FLOW_LEAD + 1][-1].grey
    drifts = median_flow(at_rest, pixels, extent, MAX_TRAVEL)
    drift = np.hypot(*drifts[-1]) if len(drifts) > 1 else UNKNOWN_DRIFT_PX
    clear = int((np.hypot(*offsets[:-1].T) < 1).sum())  # the first that is clear of its place
    likeness = _likeness(snapshots[0], followed[clear], pixels, offsets[clear] * extent)
    return Path(float(t), float(drift), likeness, is_sudden, pixels, times, offsets)


def _likeness(at_rest: Snapshot, away: Snapshot, pixels: Pixels, shift: Array) -> float:
    """Returns the share of the thing's pixels that have appeared where the flow ended.

    Flow also follows the edge of an arm that sweeps over a place, but that takes nothing along.
    """
    moved = np.rint(pixels + shift).astype(int).clip(0, np.subtract(away.grey.shape[::-1], 1))
    own = at_rest.colours(pixels, at_rest)
    now, earlier = (abs(one.colours(moved, at_rest) - own).max(axis=1) for one in (away, at_rest))
    return float(np.mean((now < MAX_COLOUR_ERROR) & (now < earlier / 2)))


def _last_sightings(
    snapshots: Sequence[Snapshot], pixels: Pixels, is_visible: bool
) -> tuple[int, int, bool]:
    """Returns the last index with the thing in its place, and the last before that place shows.

    The third value says whether one view gave way to the other with nothing in between.
    """
    values = np.array([_values(one, snapshots[0], pixels, is_visible) for one in snapshots])
    tolerance = MATCH * abs(values[0] - values[-1]).sum(axis=1) + 1e-6
    like_thing, like_empty = (
        (abs(values - view).sum(axis=2) < tolerance).mean(axis=1) for view in values[[0, -1]]
    )
    in_place = np.flatnonzero(like_thing[:-1] > MOSTLY)[-1]
    emptied = in_place + np.argmax(like_empty[in_place:] > MOSTLY)
    is_sudden = min(like_thing[in_place], like_empty[in_place + 1]) > NEARLY_ALL
    return in_place, np.flatnonzero(like_empty[:emptied] < HARDLY).max(initial=0), bool(is_sudden)


def _values(snapshot: Snapshot, first: Snapshot, pixels: Pixels, is_visible: bool) -> Array:
    """Returns (n, channels): the pixels' colours, or their depths if colour shows no thing."""
    if is_visible or snapshot.depth is None:
        return snapshot.colours(pixels, like=first)
    return np.asarray(snapshot.depth[pixels[:, 1], pixels[:, 0], None], np.float64)
