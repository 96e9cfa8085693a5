"""Procedures of bins and items, with arms alone or with a body that comes and goes."""

from dataclasses import replace

import numpy as np
import pytest

from calibration.poses import Poses
from tests.support.people import reaching
from tests.support.people.handwork import (
    BINS,
    HOME,
    SIZE,
    SPOTS,
    bench,
    filmed,
    item,
    items_of,
    path_of,
    performed,
    without_hands,
    working,
)
from tests.support.people.reaching import outline
from tests.support.people.shop_floor import Bench, assert_paired, packing

STEPS, TWICE = "a- b c+", "a- b c+ a- b c+"
UNSEEN = (np.nan, np.nan)


@pytest.mark.parametrize("late", [-0.5, 1.5])
@pytest.mark.parametrize("body", [None, lambda t: True])
def test_late_items_fall_in_their_order_among_reaches(late, body):
    run = performed(STEPS, TWICE, late, body=body)
    assert outline(run) == "a-bc+ a-bc+"
    cycle = run.of("cycle")[1]
    assert cycle["person"] == (body and "1")
    assert (cycle["t"], cycle["duration"]) == pytest.approx((8, 5.1), abs=0.2)


@pytest.mark.parametrize(
    ("steps", "script", "result"),
    [
        (STEPS, "a- b c+ a- b c a- b c+", "a-bc+ a-b!c+ a-bc+"),  # an empty reach is not enough
        (STEPS, "a- b c+ a+ b c+", "a-bc+ bc+!a-"),  # nor is the other change
        (STEPS, "a- b c+ a- c+", "a-bc+ a-c+!b"),
        (STEPS, "a a- b c c+", "a-bc+"),  # a second try
        (STEPS, "a-- b c+", "a-bc+"),  # a handful
        (STEPS, "a- x- b d+ c+", "a-bc+"),  # other items are no steps
        ("a- a- c+", "a-- c+ a- a- c+ a- c+", "a-a-c+ a-a-c+ a-c+!a-"),
        ("a- a+", "a-+ a-+", "a-a+ a-a+"),
        ("a b x-", "a b x- a b d-", "abx- abx-"),
        ("a b x-", "a- b x- a- b x-", "abx- abx-"),
        ("x- x+", "a- x+ x- b+", "x-x+ x-x+"),
        ("a b c", "a b c a c", "abc ac!b"),
    ],
)
def test_a_step_on_an_item_needs_that_item(steps, script, result):
    assert outline(performed(steps, script)) == result


@pytest.mark.parametrize("first", ["a+", "x+", "a"])
def test_a_thing_that_one_hand_holds_down_while_the_other_works_keeps_its_place(first):
    def holding(start):
        return [
            (start - 0.3, HOME),
            (start, SPOTS["a"]),
            (start + 6, SPOTS["a"]),
            (start + 6.3, HOME),
        ]

    poses = filmed(28, path_of(". b c . . . b c"), left=holding(2) + holding(12))
    items = [item("+", t + 0.2, t + 7.4, "a", "left") for t in (2, 12)]
    run = bench(f"{first} b c").watch(poses, items).stop()
    assert outline(run) == f"{first}bc {first}bc"


def test_a_hand_that_rests_in_a_steps_bin_holds_nothing_up_for_ever():
    poses = filmed(40, path_of("b c"), left=[(0, SPOTS["a"])])
    assert outline(bench("a+ b c").watch(poses)) == "bc?a+"


def test_a_slow_step_on_an_item_is_overtime():
    steps = [{"bin": "a", "item": "put", "max": 0.5}, {"bin": "b"}]
    run = Bench(bins=BINS, procedures=[{"name": "p", "steps": steps}])
    run.watch(working("a+ b"), items_of("a+ b"))
    assert [(a["cause"], a["state"]) for a in run.of("alert")] == [
        ("overtime", "raised"),
        ("overtime", "cleared"),
    ]


def test_a_step_can_need_an_action_and_an_item_at_once():
    shift = packing(40)
    steps = [{"action": "pick_low", "item": "taken"}, "place_*"]
    starts = [
        c.t for c in Bench().see(shift).changes if (c.action, c.kind) == ("pick_low", "start")
    ]

    def first_steps(*times):
        items = [item("-", t, round(t + 1.5), "x", person="a") for t in times]
        run = Bench(procedures=[{"name": "p", "steps": steps}]).watch(shift, items).stop()
        visits = (visit for cycle in run.of("cycle") for visit in cycle["steps"])
        return [visit["t"] for visit in visits if visit["name"] == "pick_low"]

    assert first_steps(starts[1] + 0.5) == pytest.approx([starts[1] + 0.4], abs=0.2)
    assert not first_steps(starts[1] - 2)


def test_a_procedure_without_items_does_not_wait_for_them():
    assert outline(bench("a b").watch(working("a b")[: 15 * 7 + 5])) == "ab"


def test_where_nothing_looks_for_items_their_steps_are_unseen():
    assert outline(bench(STEPS).see(working(TWICE)).stop()).replace(" ", "").count("!") == 0
    steps = [{"bin": "a"}, {"bin": "b", "item": "put"}, {"bin": "c"}]
    mocap = reaching.bench(procedures=[{"name": "p", "steps": steps}])
    assert outline(mocap.see(reaching.reaching("abcabc")).stop()) == "ac?b ac?b"


def test_a_camera_that_is_blind_for_a_step_blames_nobody():
    script = "a- b- c+ a- b- c+"
    poses, items = working(script), items_of(script, late=0.3)
    run = bench("a- b- c+").watch(poses[:143], items).see(without_hands(poses, 0, 99)[143:173])
    assert outline(run.watch(poses[173:], items).stop()) == "a-b-c+ a-c+?b-"


def test_a_lost_hand_blames_nobody_and_one_that_has_left_the_picture_is_in_no_bin():
    def result(last_seen):
        path = path_of("a b c a . . c")
        gone = [
            (9.6, last_seen),
            (9.7, last_seen),
            (9.71, UNSEEN),
            (13, UNSEEN),
            (13.01, last_seen),
        ]
        return outline(bench("a b c").watch(filmed(20, sorted(path + gone))).stop())

    assert result(HOME) == "abc ac?b"
    assert result((0.5, 0.95)) == "abc ac!b"


def test_a_wrist_that_stops_short_of_a_bin_blames_nobody_while_its_hand_is_lost():
    poses = without_hands(working("a b c a . b c", body=lambda t: True), 9.4, 13.6)
    assert outline(bench("a b c").watch(poses).stop()) == "abc ac?b"


def test_an_item_that_comes_after_an_outage_does_not_make_the_outage_seen():
    script = "a- b c a- b c"
    poses = working(script)
    poses = poses.select((poses.t < 9.2) | (poses.t > 11.2))
    assert "!" not in outline(bench("a- b c").watch(poses, items_of(script)).stop())


def test_arms_that_come_straight_to_a_bin_make_a_whole_pass_and_leave_in_time():
    poses = without_hands(without_hands(filmed(30, path_of(". a b c a")), 0, 3.8), 11.5, 99)
    run = bench("a b c").watch(poses[:153])
    assert run.monitor.progress(None)["step"] == "c" and run.monitor.progress("1") is None
    run.watch(poses[153:])
    assert outline(run) == "abc a?bc" and run.of("cycle")[1]["reason"] == "lost"
    assert not run.monitor.progress(None) and run.saved.keys() <= {""}


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(lambda t: t > 4.5, id="it comes"),
        pytest.param(lambda t: t < 4.5, id="it goes"),
        pytest.param(lambda t: t % 5 < 2.5, id="by turns"),
        pytest.param(lambda t: round(t * 15) % 11 < 8, id="it flickers"),
    ],
)
def test_a_pass_goes_on_while_the_body_comes_and_goes(body):
    script = "a- b c+ a- b c+ a- c+"
    items = [one._replace(person="1" if body(one.seen) else None) for one in items_of(script)]
    run = bench(STEPS).watch(working(script, body=body), items).stop()
    assert outline(run) == "a-bc+ a-bc+ a-c+!b"
    assert [reach["bin"] for reach in run.of("reach")] == [*"abcabcac"]


def with_passer_by(poses, start, end):
    """Someone is in view behind the bench, so that the arms' hands are in that person's row."""
    seen = (poses.t >= start) & (poses.t < end)
    xyz = np.where(seen[:, None, None], reaching.BODY, poses.xyz)
    pixels = np.where(seen[:, None, None], np.float32(SIZE) * (0.9, 0.7), poses.pixels)
    return replace(poses, xyz=xyz, pixels=pixels.astype(np.float32))


def test_a_passer_by_takes_over_nothing():
    run = bench(STEPS).watch(with_passer_by(working(TWICE), 3, 9), items_of(TWICE)).stop()
    assert outline(run) == "a-bc+ a-bc+"
    assert {r["person"] for r in run.records if r["type"] != "posture"} == {None}


def test_a_hand_that_is_not_joined_to_its_body_blames_nobody():
    poses = working("a b c a b c", body=lambda t: True)
    hands = [
        [hand._replace(has_person=False, track=7) for hand in row] if 7.5 < t < 9.5 else row
        for t, row in zip(poses.t, poses.hands, strict=True)
    ]
    assert "!" not in outline(bench("a b c").watch(replace(poses, hands=hands)).stop())


def test_a_badge_and_an_order_go_to_the_arms():
    run, poses = bench(STEPS), working(STEPS)
    run.mark("badge", "B-17")
    assert run.watch(poses[:20]).mark("order", "A-1")["person"] is None
    (cycle,) = run.watch(poses[20:], items_of(STEPS)).of("cycle")
    assert (cycle["person"], cycle["worker"], len(cycle["marks"])) == (None, "B-17", 2)


def test_nothing_depends_on_how_the_rows_are_split():
    poses = working(TWICE, body=lambda t: t % 5 < 2.5)
    other = replace(poses, person=["2"] * len(poses), hands=[[]] * len(poses))
    both = Poses.join([poses, with_passer_by(other, 0, 99).select((other.t > 3) & (other.t < 6))])
    both = both.select(both.t.argsort(kind="stable"))
    whole, *split = (bench(STEPS).watch(both, items_of(TWICE), n).stop() for n in (None, 1, 37))
    assert whole.of("cycle") and all(run.records == whole.records for run in split)


@pytest.mark.parametrize("killed", range(40, 300, 26))
def test_a_kill_at_any_moment_blames_nobody_and_sends_each_reach(killed):
    script = f"{TWICE} {STEPS}"
    poses, items = working(script), items_of(script)
    run = bench(STEPS).watch(poses[:killed], items).commit(everyone=True).restart()
    run.watch(poses[killed:], items).stop()
    assert_paired(run.of("alert"))
    assert "!" not in outline(run)
    starts = [round(reach["t"]) for reach in run.of("reach")]
    assert set(range(2, 20, 2)) <= {t // 2 * 2 for t in starts} and len(starts) <= 10
    assert not any(reach["empty"] for reach in run.of("reach") if reach["bin"] != "b")
