"""Follows one person's hands in the cameras' pictures, and finds their reaches into bins there."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.poses import Hand
from engines.work.findings import Finding
from engines.work.reaches.boxes import NOWHERE, BinBox, Point, box_at
from engines.work.reaches.hands import (
    HANDS,
    MAX_WRIST_HIDDEN_S,
    MIN_UNSEEN_S,
    HandTracker,
    Send,
    Side,
)

# A hand's points, by their numbers, and the usual distances between them.
THUMB_TIP, FINGER_TIPS = 4, [8, 12]
PALM_SPANS_M = {(0, 9): 0.095, (5, 17): 0.065}  # along it and across; one is seldom foreshortened

MIN_PICTURE_M, DEFAULT_PICTURE_M, MAX_PICTURE_M = 0.2, 2.5, 10.0  # its longer side, at the hand
SCALE_SMOOTHING = 0.2  # the weight of each frame's hand size
MAX_REST_SPEED = 0.2  # metres a second; less than in a box, as a hand may be far above the bin
MAX_INTERPOLATION_S = 0.5  # between two frames, over which a hand is taken to move straight
MAX_OFFSET_AGE_S = 1.0  # for which a wrist is taken to have the grip where its hand last had it
STOP_RADIUS_M = 0.1  # within which a hand is at one spot
EDGE = 0.1  # of the picture. A hand that vanishes this near its edge has left it
LOST_RANGE_M = 0.5  # from where a hand was lost, within which it may be in a bin
GRIP_RANGE_M = 0.2  # the same from its wrist, where that is still seen
MAX_HANDS = 6  # that are followed in one picture; arms alone may be several people's


def grip(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    """The point between the thumb and the first two fingers, from a hand's 21 pixels."""
    return (pixels[THUMB_TIP] + pixels[FINGER_TIPS].mean(axis=0)) / 2


class Shown(NamedTuple):
    """What one camera's picture shows of one person."""

    size: tuple[int, int]  # in pixels
    boxes: Sequence[BinBox] | None  # its bins, or None if the camera is out of its place
    hands: Sequence[Hand] = ()
    wrists: NDArray[np.float32] | None = None  # (2, 2) the body's left and right, if there is one
    stray: Sequence[Hand] = ()  # nobody's hands, which may yet be this person's


@dataclass(slots=True)
class Stop:
    """A hand's stay at one spot, where an item may be found once it has left."""

    point: Point
    start: float
    end: float


class PictureHand:
    """One hand in one camera's picture: its grip where it is tracked, and otherwise its wrist."""

    def __init__(self, side: Side, interval: float, send: Send) -> None:
        self.tracker = HandTracker(side, interval, send, MAX_REST_SPEED)
        self.track: int | None = None
        self.point: Point = NOWHERE  # where it was last seen
        self.seen_at = self.tracked_at = -math.inf  # by any means, and as a hand
        self.is_at_edge = False
        self.stop = Stop(NOWHERE, -math.inf, -math.inf)
        self._offset = np.zeros(2, np.float32)  # from its wrist to its grip

    @property
    def is_wrist_alone(self) -> bool:
        """Whether a hand that used to be tracked was last seen only as its body's wrist."""
        return self.track is not None and self.seen_at - self.tracked_at >= MIN_UNSEEN_S

    def see(
        self, t: float, steps: Sequence[float], shown: Shown | None, hand: Hand | None, *,
        uses_wrist: bool,
    ) -> list[Finding]:  # fmt: skip
        """Takes a frame, and the times of the steps since the last. Returns the ended reaches."""
        before, then = self.point, self.seen_at
        is_seen = shown is not None and self._locate(t, shown, hand, uses_wrist=uses_wrist)
        boxes = shown.boxes if shown and is_seen else None
        if boxes:
            self.tracker.track(t, self.point, NOWHERE)
        found = list[Finding]()
        for step in steps:
            point = self.point if boxes else NOWHERE
            if boxes and 0 < t - then <= MAX_INTERPOLATION_S:
                share = min((step - then) / (t - then), 1.0)
                point = [old + share * (new - old) for old, new in zip(before, point, strict=True)]
            found += self.tracker.step(step, point, NOWHERE, (shown and shown.boxes) or ())
        return found

    def _locate(self, t: float, shown: Shown, hand: Hand | None, *, uses_wrist: bool) -> bool:
        """Notes where the hand is, and returns whether it is in the picture."""
        tracker, longer_side = self.tracker, max(shown.size)
        if hand:
            wrist = hand.pixels[0]
            self._offset = grip(hand.pixels) - wrist
            scale = _scale_of(hand, longer_side)
            weight = SCALE_SMOOTHING if t - self.tracked_at <= MAX_OFFSET_AGE_S else 1.0
            tracker.scale += weight * (scale - tracker.scale)
            tracker.side, self.track, self.tracked_at = hand.side, hand.track, t
            if tracker.open:  # without a body, which hand it is becomes clear only in time
                tracker.open.side = hand.side
        elif uses_wrist and shown.wrists is not None:
            wrist = shown.wrists[HANDS.index(tracker.side)]
            if self.track is None:
                tracker.scale = longer_side / DEFAULT_PICTURE_M
        else:
            return False
        is_recent = t - self.tracked_at <= MAX_OFFSET_AGE_S
        x, y = (wrist + self._offset * is_recent).tolist()
        if not math.isfinite(x + y):
            return False
        self.point, self.seen_at = (x, y, 0.0), t
        is_at_edge = (abs(wrist / shown.size - 0.5) > 0.5 - EDGE).any()
        self.is_at_edge = bool(is_at_edge) and not box_at(self.point, shown.boxes or ())
        if not math.dist(self.point, self.stop.point) <= STOP_RADIUS_M * tracker.scale:
            self.stop = Stop(self.point, t, t)
        self.stop.end = t
        return True


class PictureHands:
    """One person's hands in all of a source's pictures."""

    def __init__(self, interval: float, send: Send) -> None:
        self._interval, self._send = interval, send
        self._by_camera: dict[str, list[PictureHand]] = {}
        self.hands: list[PictureHand] = []  # all of those
        self.visible_bins: set[str] = set()  # no hand of theirs can be in one of these unseen
        self.is_hand_lost = True  # in every picture, one of their hands may be at work unseen
        self.stops: list[Stop] = []  # where their hands are

    def see(
        self, t: float, steps: Sequence[float], pictures: Mapping[str, Shown], *, is_watched: bool
    ) -> list[Finding]:
        """Takes a frame of each camera that has one. Returns the reaches that have ended.

        Without `is_watched`, a picture with no hand in it may be that of a blind camera.
        """
        found = list[Finding]()
        self.visible_bins, self.is_hand_lost = set(), True
        for camera in self._by_camera | dict.fromkeys(pictures):
            followed, shown = self._by_camera.setdefault(camera, []), pictures.get(camera)
            matched = self._match(followed, shown) if shown else {}
            sides = {hand.side for hand in matched.values()}
            for one in sorted(followed, key=lambda one: -one.seen_at):
                uses_wrist = one not in matched and one.tracker.side not in sides
                found += one.see(t, steps, shown, matched.get(one), uses_wrist=uses_wrist)
                sides.add(one.tracker.side)
            if shown:
                self._note_what_is_visible(t, followed, shown, is_watched=is_watched)
        self.hands = [one for followed in self._by_camera.values() for one in followed]
        self.stops = [one.stop for one in self.hands if one.seen_at == t]
        return found

    def lose_sight(self) -> None:
        self.visible_bins, self.is_hand_lost, self.stops = set(), True, []

    def has_tracked(self, side: Side, since: float) -> bool:
        """Whether a picture has shown the hand itself, and not just its wrist, since that time."""
        return any(one.tracker.side == side and one.tracked_at >= since for one in self.hands)

    def _match(self, followed: list[PictureHand], shown: Shown) -> dict[PictureHand, Hand]:
        """Pairs each hand with its track's follower, or else with a free one of its side."""
        by_track = {one.track: one for one in followed}
        matched = {by_track[hand.track]: hand for hand in shown.hands if hand.track in by_track}
        for hand in (hand for hand in shown.hands if hand.track not in by_track):
            free = [one for one in followed if one not in matched]
            fitting = [one for one in free if one.tracker.side == hand.side]
            if not fitting and len(followed) < MAX_HANDS:
                followed.append(PictureHand(hand.side, self._interval, self._send))
                fitting = followed[-1:]
            if fitting or free:
                matched[max(fitting or free, key=lambda one: one.seen_at)] = hand
        for side in HANDS if shown.wrists is not None else ():
            if len(followed) < MAX_HANDS and all(one.tracker.side != side for one in followed):
                followed.append(PictureHand(side, self._interval, self._send))
        return matched

    def _note_what_is_visible(
        self, t: float, followed: Sequence[PictureHand], shown: Shown, *, is_watched: bool
    ) -> None:
        """A hand that has left the picture is in none of its bins, but a lost one may be."""
        unseen = [one for one in followed if t - one.seen_at >= MIN_UNSEEN_S]
        if len(unseen) == len(followed):
            newest = max(followed, key=lambda one: one.seen_at, default=None)
            has_left = not newest or newest.is_at_edge
            if not (has_left and is_watched and shown.wrists is None):
                return
        lost = [one for one in unseen if t - one.seen_at <= MAX_WRIST_HIDDEN_S]
        ranges = [(o.point, LOST_RANGE_M * o.tracker.scale) for o in lost if not o.is_at_edge]
        untracked = [one for one in followed if one.is_wrist_alone and one not in unseen]
        ranges += [(one.point, GRIP_RANGE_M * one.tracker.scale) for one in untracked]
        self.is_hand_lost &= bool(ranges)
        ranges += [((*grip(hand.pixels).tolist(), 0.0), 0.0) for hand in shown.stray]
        self.visible_bins |= {
            box.name
            for box in shown.boxes or ()
            if not any(box.contains(point, -radius) for point, radius in ranges)
        }


def _scale_of(hand: Hand, longer_side: int) -> float:
    """The pixels in a metre at the hand, from the size of its palm."""
    points = hand.pixels.tolist()
    scale = max(math.dist(points[a], points[b]) / span for (a, b), span in PALM_SPANS_M.items())
    if not math.isfinite(scale):
        return longer_side / DEFAULT_PICTURE_M
    return min(max(scale, longer_side / MAX_PICTURE_M), longer_side / MIN_PICTURE_M)
