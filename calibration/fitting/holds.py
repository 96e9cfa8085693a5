"""Learns where a bin is from a hand that is held in it."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.poses import Poses
from calibration.skeleton import HIPS, SHOULDERS, SIDES, WRISTS

HOLD_S = 2.0  # seconds
MAX_SPREAD_M = 0.05  # from its median, within which a held wrist stays nine times in ten
MAX_GAP_S = 0.5  # a longer time unseen ends a hold
MIN_REACH_M = 0.25  # from the body, seen from above; a nearer hand is just hanging
MIN_REACH_LEAD_M = 0.1  # by which one of two still hands must be further out, to be the one meant
SAMPLES_PER_HOLD = 25

Point = NDArray[np.float64]


class Hold(NamedTuple):
    """A wrist that was held out, and still."""

    hand: str
    t: float  # when it began
    duration: float
    place: Point
    spread: float  # metres from that place, nine times in ten

    def box(self, size: float) -> list[list[float]]:
        """Two opposite corners of a cube around it."""
        return [(self.place + side * size / 2).round(2).tolist() for side in (-1, 1)]


class Holds:
    """Finds the holds in one source's joints."""

    def __init__(self) -> None:
        self._recent: dict[str, deque[tuple[float, Point]]] = {}
        self._open: dict[str, Hold] = {}

    def push(self, poses: Poses) -> Iterator[Hold]:
        """Each hold as soon as it has lasted long enough, and again as it goes on."""
        for t, person, xyz in zip(poses.t.tolist(), poses.person, poses.xyz, strict=True):
            recent = self._recent.setdefault(person, deque())
            if recent and not 0 <= t - recent[-1][0] <= MAX_GAP_S:
                recent.clear()
            if recent and t - recent[-1][0] < HOLD_S / SAMPLES_PER_HOLD:
                continue
            recent.append((t, _wrists(xyz.astype(np.float64))))
            while len(recent) > 1 and t - recent[1][0] >= HOLD_S:
                recent.popleft()
            before = self._open.pop(person, None)
            if t - recent[0][0] >= HOLD_S and (hold := _find_hold(recent)):
                if before and np.linalg.norm(hold.place - before.place) <= MAX_SPREAD_M:
                    hold = before._replace(duration=t - before.t)
                self._open[person] = hold
                yield hold


def _wrists(xyz: Point) -> Point:
    """(2, 4): each wrist, and how far it is held out from the hips, or else from the shoulders."""
    wrists, shoulders, hips = xyz[WRISTS], xyz[SHOULDERS], xyz[HIPS]
    body = np.where(np.isfinite(hips), hips, shoulders)
    out = np.linalg.norm((wrists - body)[:, :2], axis=1)
    return np.c_[wrists, np.fmax(out, MIN_REACH_M + (wrists - shoulders)[:, 2])]  # or raised


def _find_hold(recent: deque[tuple[float, Point]]) -> Hold | None:
    start, found = recent[0][0], list[tuple[float, Hold]]()
    for side, hand in enumerate(SIDES):
        track = np.array([wrists[side] for _, wrists in recent])
        track = track[np.isfinite(track).all(axis=1)]
        if 2 * len(track) > len(recent):
            place, out = np.split(np.median(track, axis=0), [3])
            spread = float(np.quantile(np.linalg.norm(track[:, :3] - place, axis=1), 0.9))
            if spread <= MAX_SPREAD_M and out[0] >= MIN_REACH_M:
                found.append((out[0], Hold(hand, start, recent[-1][0] - start, place, spread)))
    if len(found) == 2 and abs(found[0][0] - found[1][0]) < MIN_REACH_LEAD_M:
        return None
    return max(found, key=lambda each: each[0])[1] if found else None
