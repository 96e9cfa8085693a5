"""Bins that are drawn in the picture, from made-up hands to reaches."""

from dataclasses import replace

import numpy as np
import pytest

from calibration.poses import JOINT, InPicture
from tests.support.people.handwork import (
    BINS,
    HOME,
    SIZE,
    SPOTS,
    bench,
    filmed,
    item,
    items_of,
    without_hands,
    working,
)
from tests.support.people.reaching import CENTRES, outline, site
from tests.support.people.shop_floor import Bench, packing


def reached(run):
    return "".join(reach["bin"] for reach in run.of("reach"))


@pytest.mark.parametrize("rate", [4, 10, 30])
def test_a_hand_with_no_body_reaches_and_names_nobody(rate):
    run = bench().watch(working("a c b", rate=rate)).stop()
    assert reached(run) == "acb"
    first = run.of("reach")[0]
    assert (first["person"], first["hand"]) == (None, "right")
    assert (first["t"], first["time"], first["duration"]) == pytest.approx((2, 2, 1.1), abs=0.25)


def test_it_is_the_grip_that_must_enter_and_not_the_wrist():
    beyond = (SPOTS["a"][0], 0.12)  # which leaves the wrist in the bin
    poses = filmed(3, [(0, beyond)], body=lambda t: True)
    assert 0.22 < poses.pixels[0, JOINT["right_wrist"], 1] / SIZE[1] < 0.38
    assert not reached(bench().watch(poses).stop())


def test_a_body_without_tracked_hands_reaches_with_its_wrists():
    run = bench().see(working("a c", body=lambda t: True, tracked=False)).stop()
    assert [(r["bin"], r["person"]) for r in run.of("reach")] == [("a", "1"), ("c", "1")]
    assert "empty" not in run.of("reach")[0]


def test_a_hand_that_is_lost_in_its_bin_for_a_moment_makes_one_reach():
    for body in (None, lambda t: True):
        run = bench().watch(without_hands(working("a", body=body), 2.3, 2.8)).stop()
        assert reached(run) == "a"


@pytest.mark.parametrize("rate", [4, 15, 30])
@pytest.mark.parametrize("seconds", [0.7, 1.5, 3])
def test_a_hand_that_passes_over_bins_reaches_only_the_one_where_it_stops(rate, seconds):
    path = [(1, (0.02, 0.3)), (1 + seconds, SPOTS["d"]), (2 + seconds, SPOTS["d"]), (5.3, HOME)]
    assert reached(bench().watch(filmed(7, path, rate=rate)).stop()) == "d"


def test_speed_is_judged_by_the_size_of_the_hand():
    """A close-up makes slow fingers cross many pixels."""
    poses = filmed(5, [(0, (0.14, 0.3)), (4, (0.26, 0.3))])
    hands = [[hand._replace(pixels=hand.pixels * 8) for hand in row] for row in poses.hands]
    close_up = replace(poses, hands=hands, image_size=(SIZE[0] * 8, SIZE[1] * 8))
    assert reached(bench().watch(close_up).stop()) == "a"


def test_a_quick_dip_is_a_reach():
    path = [(1, HOME), (1.35, SPOTS["b"]), (1.45, SPOTS["b"]), (1.8, HOME)]
    assert reached(bench().watch(filmed(4, path, rate=30)).stop()) == "b"


def test_a_bumped_camera_gives_no_reach_no_bin_and_no_blame():
    script = "a- b- c- a- b- c-"
    poses = working(script)
    bumped = replace(poses, misplaced=(poses.t > 9.5) & (poses.t < 11.8))
    run = bench("a- b- c-").watch(bumped, items_of(script, late=0.5)).stop()
    assert reached(run) == "abcac" and outline(run) == "a-b-c- a-c-?b-"
    assert [record["bin"] for record in run.of("item")] == [*"abca", None, "c"]


def test_a_reload_moves_a_bin():
    poses, moved = working("a a b"), [BINS[0] | {"picture": BINS[1]["picture"]}]
    run = bench().watch(poses[:55]).reload(bins=moved).watch(poses[55:]).stop()
    assert [(r["bin"], round(r["t"])) for r in run.of("reach")] == [("a", 2), ("a", 6)]


def test_a_pick_names_its_bin_in_the_picture():
    shift = packing(17)
    pixels = (shift.xyz[..., [0, 2]] * (100, -300) + (500, 700)).astype(np.float32)
    low = [{"name": "floor", "picture": [[0, 0.65], [1, 1]]}]  # under 0.7 m
    run = Bench(bins=low).see(replace(shift, pixels=pixels, image_size=SIZE))
    named = {c.action: run.bins.get(("a", c.t)) for c in run.changes if c.kind == "end"}
    assert named["pick_low"] == "floor" and None in named.values()


def test_a_station_uses_the_picture_of_the_bins_camera_alone():
    def in_station(left, right):
        rows = zip(left.hands, right.hands, strict=True)
        unseen = np.full((2, 2), np.nan, np.float32)
        cameras = [
            [InPicture(name, SIZE, unseen, hands) for name, hands in zip("LR", row, strict=True)]
            for row in rows
        ]
        return replace(left, pixels=None, hands=None, image_size=None, cameras=cameras)

    bins = [entry | {"camera": "L"} for entry in BINS]
    seen_from_right = item("-", 2.4, 4, "d", camera="R")
    run = Bench(bins=bins).watch(in_station(working("a"), working("d")), [seen_from_right]).stop()
    assert [(r["bin"], r["taken"]) for r in run.of("reach")] == [("a", 1)]
    assert [(r["bin"], r["camera"]) for r in run.of("item")] == [("a", "R")]


def test_arms_alone_reach_into_a_box_where_there_is_depth():
    def with_depth(hand, t):
        place = CENTRES["b"] if 2 <= t < 3 else CENTRES["b"] + (0, 0, 0.4)
        return hand._replace(xyz=np.tile(np.float32(place), (21, 1)))

    poses = working(".")
    hands = [[with_depth(*row, t)] for t, row in zip(poses.t, poses.hands, strict=True)]
    (reach,) = Bench(**site()).watch(replace(poses, hands=hands)).stop().of("reach")
    assert (reach["bin"], reach["person"], reach["empty"]) == ("b", None, True)
