"""Follows a thing from its resting place, to find when it left or met it, and by which way.

A put is treated as a take played backwards: the snapshots always run from the one that shows the
thing at rest to the one that shows its place empty.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from calibration.kinematics import Array
from engines.items.frames.history import Snapshot
from engines.items.things import Thing
from engines.pose.opencv import cv2

MAX_PIXELS = 200  # of the thing, that are compared
MATCH = 0.25  # a pixel matches a view if it is within this share of the way to the other
IN_PLACE, UNCOVERED = 0.6, 0.2  # the shares of its pixels that must match for each
LEAD_SNAPSHOTS = 3  # by which the flow starts ahead of the thing's last sighting in place
MAX_POINTS, MIN_POINTS = 24, 3  # that the optical flow follows
MAX_FLOW_ERROR = 14.0  # grey levels between a point's patch and its match
MIN_TRAVEL, MAX_TRAVEL = 0.1, 2.5  # in extents: it has left its place, and is followed no further
MIN_SLIDE, MIN_SLIDE_S, MAX_SLIDE_SLOPE = 0.25, 0.4, 0.2


class Path(NamedTuple):
    """How a thing left its place, or came to it."""

    t: float  # when it left or met its support
    rest: tuple[float, float]  # the first and last time at which it was plainly seen in its place
    pixels: Array  # (n, 2) some of the thing's own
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
    pixels = pixels[:: max(len(pixels) // MAX_PIXELS, 1)]
    values = np.array([_values(one, pixels, thing.is_visible) for one in snapshots])
    tolerance = MATCH * abs(values[0] - values[-1]).sum(axis=1) + 1e-6
    like_thing, like_empty = (
        (abs(values - view).sum(axis=2) < tolerance).mean(axis=1) for view in values[[0, -1]]
    )
    in_place = np.flatnonzero(like_thing[:-1] > IN_PLACE)[-1]
    covered = np.flatnonzero(like_empty < UNCOVERED).max(initial=0)
    followed = snapshots[max(min(in_place, covered) - LEAD_SNAPSHOTS, 0) :]
    offsets = _flow(followed, pixels, thing.extent) / thing.extent
    times = np.array([one.t for one in followed[: len(offsets)]])
    is_away = np.hypot(*offsets.T) > max(MIN_TRAVEL, 1 / thing.extent)
    t = snapshots[covered].t
    if is_away[-1]:  # the flow dates a slow thing better, but a hand over it can mislead the flow
        t += 0.6 * np.clip(times[np.flatnonzero(~is_away)[-1]] - t, -1.0, 1.0)
    first, last = sorted((snapshots[0].t, snapshots[in_place].t))
    return Path(float(t), (first, last), pixels, times, offsets)


def _values(snapshot: Snapshot, pixels: Array, is_visible: bool) -> Array:
    """Returns (n, channels): the pixels' colours, or their depths if colour shows no thing."""
    columns, rows = pixels.T
    if is_visible or snapshot.depth is None:
        return np.asarray(snapshot.small[rows, columns] / np.float32(snapshot.exposure))
    return np.asarray(snapshot.depth[rows, columns, None])


def _flow(snapshots: Sequence[Snapshot], pixels: Array, extent: float) -> Array:
    """Returns the (m, 2) pixels travelled up to each snapshot, until the thing is lost.

    It is the median flow of the points that come back to their start when they are tracked back.
    """
    points = pixels[:: max(len(pixels) // MAX_POINTS, 1)].astype(np.float32, order="C")
    window = (int(np.clip(extent / 2, 5, 15)) | 1,) * 2

    def track(one: Snapshot, other: Snapshot, start: Array, guess: Array) -> tuple[Array, ...]:
        flags = cv2.OPTFLOW_USE_INITIAL_FLOW
        return cv2.calcOpticalFlowPyrLK(
            one.grey, other.grey, start, guess, winSize=window, maxLevel=2, flags=flags
        )

    step, offsets = np.zeros(2, np.float32), [np.zeros(2)]
    for one, other in pairwise(snapshots):
        there, found, error = track(one, other, points, points + step)
        back, _, _ = track(other, one, there, points.copy())
        returned = np.hypot(*(back - points).T) < 0.7 + 0.1 * np.hypot(*(there - points).T)
        good = returned & (found.ravel() > 0) & (error.ravel() < MAX_FLOW_ERROR)
        if good.sum() < max(MIN_POINTS, 0.15 * len(points)):
            break
        step = np.median((there - points)[good], axis=0)
        points = np.where(good[:, None], there, points + step)
        offsets.append(offsets[-1] + step)
        if np.hypot(*offsets[-1]) > MAX_TRAVEL * extent:
            break
    return np.array(offsets)
