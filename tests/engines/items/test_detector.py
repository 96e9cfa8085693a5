"""The detector by itself, on a drawn bench whose hand is given exactly."""

from functools import cache

import numpy as np
import pytest

from calibration.camera import Intrinsics, Mounting
from calibration.poses import Hand, Poses
from engines.items.change import MAX_DELAY_S
from engines.items.detector import ItemDetector
from engines.items.frames.history import KEPT_S, FrameHistory
from engines.pose.finder import View
from engines.pose.hands.shape import HandShape
from engines.pose.opencv import cv2
from engines.runtimes.graph import open_graph
from tests.support.cameras import handling
from tests.support.cameras.handling import AWAY, LEFT, MOVE, PUT_AT, RIGHT, TAKEN_AT, Key

CAMERA = Intrinsics(handling.WIDTH, handling.HEIGHT, 500, 500, 319.5, 179.5)
ABOVE = (0.5, 0.4)
open_once = cache(open_graph)


def seen(t, colour, depth, tip, with_depth=False):
    """A frame's view and poses. The hand points down, and is nobody's."""
    points = HandShape.guess(tip - (0, 95), np.array([0.0, 1.0]), 100).pixels
    hands = [Hand("left", 1, False, 0.9, points, np.full((21, 3), np.nan))] if tip[1] > 0 else []
    poses = Poses(np.array([t]), ["1"], np.full((1, 15, 3), np.nan), hands=[hands])
    depth = depth if with_depth else np.empty((0, 0), np.float32)
    return View(t, CAMERA, depth, colour, None, Mounting()), poses


def items_in(frames, with_depth=False, finish=True):
    detector = ItemDetector(opener=open_once)
    items = [item for one in frames for item in detector.update(*seen(*one, with_depth))]
    return items + detector.finish() if finish else items


def assert_moved(items):
    assert [(item.change, item.hand, item.person) for item in items] == [
        ("taken", "left", None),
        ("put", "left", None),
    ]
    assert [item.t for item in items] == pytest.approx([TAKEN_AT, PUT_AT], abs=0.3)
    assert np.array([item.pixel for item in items]) == pytest.approx(
        np.array([LEFT, RIGHT]), abs=0.05
    )


def test_a_thing_is_taken_and_put_down_soon_after_the_hand_leaves():
    taken, put = items = items_in(handling.frames(MOVE), finish=False)
    assert_moved(items)
    assert TAKEN_AT < taken.seen <= TAKEN_AT + MAX_DELAY_S
    assert 4.1 < put.seen <= 4.1 + MAX_DELAY_S  # when the hand lets go
    assert taken.position is None
    assert 0.5 < taken.confidence <= 1


def test_what_is_published_does_not_depend_on_later_frames():
    frames = list(handling.frames(MOVE))
    taken, _ = items_in(frames)
    assert items_in((one for one in frames if one[0] <= taken.seen), finish=False) == [taken]


@pytest.mark.parametrize("keys", [handling.TOUCH, handling.SLIDE], ids=["touch", "slide"])
def test_touching_and_sliding_give_none(keys):
    assert items_in(handling.frames(keys)) == []


def test_a_thing_that_is_held_still_in_the_air_is_not_put_down():
    pause = [Key(2.8, ABOVE, True), Key(4.6, ABOVE, True), Key(5.4, AWAY, True), Key(6, AWAY, True)]
    assert [item.change for item in items_in(handling.frames([*MOVE[:4], *pause]))] == ["taken"]


def test_a_thing_that_is_put_down_as_the_clip_ends_is_given_by_finish():
    frames = [one for one in handling.frames(MOVE) if one[0] <= 4.1]
    assert len(items_in(frames, finish=False)) == 1
    assert_moved(items_in(frames))


def test_a_take_from_a_heap_is_known_from_the_thing_that_moves_with_the_hand():
    keys = [*MOVE[:4], Key(3.4, (0.34, 0.1), True), Key(4, AWAY, True), Key(5, AWAY, True)]
    (taken,) = items_in(handling.frames(keys, heap=True))
    assert (taken.change, taken.t) == ("taken", pytest.approx(TAKEN_AT, abs=0.4))
    assert taken.pixel == pytest.approx(LEFT, abs=0.05)


@pytest.mark.parametrize("box_shows", [True, False])
def test_depth_places_a_thing_and_shows_one_of_the_benchs_own_colour(box_shows):
    items = items_in(handling.frames(MOVE, box_shows), with_depth=True)
    assert_moved(items)
    for item, place in zip(items, (LEFT, RIGHT), strict=True):
        pixel = np.multiply(place, (CAMERA.width, CAMERA.height))
        expected = Mounting().to_room(CAMERA.deproject(pixel, handling.BOX_M))
        assert item.position == pytest.approx(expected, abs=0.03)


def test_colour_is_not_believed_where_depth_says_the_opposite():
    def hollow(depth):
        return np.where(
            depth == np.float32(handling.BOX_M), np.float32(handling.BENCH_M + 0.1), depth
        )

    frames = ((t, colour, hollow(depth), tip) for t, colour, depth, tip in handling.frames(MOVE))
    plain = items_in(handling.frames(MOVE), with_depth=True)
    doubted = {item.change: item.confidence for item in items_in(frames, with_depth=True)}
    assert all(doubted.get(item.change, 0) < item.confidence - 0.05 for item in plain)


def dimmed(t, colour):
    return cv2.convertScaleAbs(colour, alpha=0.55 if t > 2.2 else 1)


def shadowed(t, colour):
    shade = np.ones(colour.shape[:2], np.float32)
    cv2.circle(shade, (250, 250), 45, 0.65 if t > 2.2 else 1, -1)
    return (colour * cv2.GaussianBlur(shade, (0, 0), 9)[..., None]).astype(np.uint8)


def shaken(t, colour):
    shift = np.array([[1, 0, 3 * np.sin(7 * t) + t], [0, 1, 2 * np.cos(5 * t)]])
    return cv2.warpAffine(colour, shift, colour.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("disturb", [dimmed, shadowed, shaken])
def test_light_shadow_and_shake_neither_give_an_item_nor_hide_one(disturb):
    def items(keys):
        return items_in(
            (t, disturb(t, colour), *rest) for t, colour, *rest in handling.frames(keys)
        )

    assert items(handling.TOUCH) == []
    assert_moved(items(MOVE))


def test_a_thing_that_goes_with_no_hand_near_is_no_item():
    frames = (
        (t, colour, depth, np.array([500 + 20 * t, 100]))
        for t, colour, depth, _ in handling.frames(MOVE[:5])
    )
    assert items_in(frames) == []


def test_frames_are_not_compared_across_a_jump_in_time():
    frames = list(handling.frames(MOVE))
    cut = [*frames[:20], *((t + 60, *rest) for t, *rest in frames[44:])]
    assert items_in(cut) == []


def test_the_history_stays_short_however_fast_and_long_a_camera_runs():
    history, (_, *frame) = FrameHistory(), next(handling.frames(MOVE))
    for t in np.arange(0, 1.5 * KEPT_S, 1 / 30):
        history.add(*seen(t, *frame))
    assert len(history.snapshots) < 60
    assert t - history.snapshots[0].t == pytest.approx(KEPT_S, abs=0.7)
