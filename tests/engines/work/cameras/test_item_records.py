"""Items as records, in reaches and under rules."""

from dataclasses import replace

import numpy as np
import pytest

from engines.work.item_watch import ITEM_DELAY_S
from tests.support.people import reaching
from tests.support.people.handwork import (
    HOME,
    SIZE,
    SPOTS,
    bench,
    filmed,
    hand_at,
    item,
    items_of,
    path_of,
    performed,
    without_hands,
    working,
)
from tests.support.people.shop_floor import NAME, Bench, assert_paired


def outcomes(run):
    return [(r["bin"], r["empty"], r["taken"], r["put"]) for r in run.of("reach")]


def alerts(run):
    assert_paired(run.of("alert"))
    return [(a["state"], round(a["t"], 1), a.get("reason")) for a in run.of("alert")]


def test_an_item_is_sent_at_once_with_no_config():
    poses = working("a-")[:61]
    assert Bench().watch(poses, [item("-", 2.2, 4, "a")]).records == [
        {
            "type": "item", "v": 1, "journal": "", "seq": 0, "source": NAME, "origin": "live",
            "time": 2.2, "t": 2.2, "change": "taken", "hand": "right", "pixel": [0.2, 0.3],
            "camera": NAME, "position": None, "bin": None, "confidence": 0.8, "seen": 4,
            "person": None, "worker": None,
        }
    ]  # fmt: skip


def test_an_item_names_its_person_and_their_badge_unless_by_station():
    def names(**settings):
        run, poses = bench(**settings), working("a b-", body=lambda t: True)
        run.mark("badge", "B-17")
        (record,) = run.watch(poses, items_of("a b-", person="1")).of("item")
        return record["person"], record["worker"], record["bin"]

    assert names() == ("1", "B-17", "b")
    assert names(by_station=True) == (None, None, "b")


def test_a_reach_says_what_it_took_and_put():
    assert outcomes(performed("", "a- b c+ d-+ x-")) == [
        ("a", False, 1, 0), ("b", True, 0, 0), ("c", False, 0, 1), ("d", False, 1, 1),
    ]  # fmt: skip


def test_an_item_goes_to_its_own_reach_of_two_in_one_bin():
    assert [empty for _, empty, *_ in outcomes(performed("", "a a- a"))] == [True, False, True]


def test_a_thing_at_a_bins_rim_is_in_it_and_one_far_outside_is_not():
    def bin_of(pixel):
        taken = item("-", 2.4, 4, "a", "left")._replace(pixels={NAME: pixel})
        return bench().watch(working("a"), [taken]).of("item")[0]["bin"]

    assert (bin_of((0.2, 0.18)), bin_of((0.2, 0.05))) == ("a", None)


def test_an_item_has_the_box_of_its_hands_reach_or_else_of_its_position():
    poses = reaching.reaching("ab")
    hands = [[hand_at(HOME, has_person=True)]] * len(poses)
    pixels = np.full((len(poses), 15, 2), np.nan, np.float32)
    in_c = item("+", 7, 8, "x", "left", "w")._replace(position=tuple(reaching.CENTRES["c"]))
    run = reaching.bench().watch(
        replace(poses, hands=hands, pixels=pixels, image_size=SIZE),
        [item("-", 2.5, 4, "x", person="w"), in_c],
    )
    assert [record["bin"] for record in run.of("item")] == ["a", "c"]
    assert outcomes(run) == [("a", False, 1, 0), ("b", True, 0, 0)]


def test_a_reach_waits_only_where_items_are_looked_for():
    poses = working("a")
    soon, later = (poses[: round(15 * t)] for t in (3.7, 3.4 + ITEM_DELAY_S))
    assert bench().see(soon).of("reach") and not bench().watch(soon).of("reach")
    assert bench().watch(later).of("reach")


def test_a_reach_is_not_called_empty_unless_it_was_watched_to_its_end():
    poses, unknown = working("a"), [("a", None, 0, 0)]
    assert outcomes(bench().watch(poses[:60]).stop()) == unknown
    assert outcomes(bench().watch(poses[:60]).see(poses[60:])) == unknown  # it goes blind
    assert outcomes(bench().see(poses[:40]).watch(poses[40:])) == unknown
    assert outcomes(bench().watch(without_hands(poses, 2.6, 99))) == unknown
    assert outcomes(bench().watch(working("a", body=lambda t: True, tracked=False))) == unknown


def test_the_other_hand_on_one_thing_is_not_called_empty():
    poses = filmed(8, path_of("a"), left=path_of("a"))
    run = bench().watch(poses, items_of("a-"))
    assert {r["hand"]: r["empty"] for r in run.of("reach")} == {"right": False, "left": None}


def test_an_item_that_comes_as_the_source_stops_is_in_its_reach_and_its_pass():
    run = bench("a- b+").watch(working("a- b+")[:80], items_of("a-"))
    run.stop(items=[item("+", 4.3, 5.3, "b")])
    assert outcomes(run) == [("a", False, 1, 0), ("b", False, 0, 1)]
    assert reaching.outline(run) == "a-b+"


def test_a_held_reach_keeps_the_badge_under_which_it_ended():
    run, poses = bench(), working("a b", body=lambda t: True)
    run.mark("badge", "first")
    run.watch(poses[:55]).mark("badge", "second")
    assert [r["worker"] for r in run.watch(poses[55:]).of("reach")] == ["first", "second"]


MANY = [{"name": "many", "item": "taken", "bin": "a", "over": 2, "within": 9}]
SCRIPT = "a- b- a+ a- a- . . . ."


def test_a_rule_counts_the_items_of_its_bin_and_its_change():
    run = bench(rules=MANY).watch(working(SCRIPT), items_of(SCRIPT))
    assert alerts(run) == [("raised", 10.2, None), ("cleared", 11.2, "resolved")]
    assert run.of("alert")[0]["text"] == "an item was taken from a more than 2 times in 9 s"


def test_a_rule_on_any_take_names_its_person_and_clears_after_the_last():
    script, rules = "b- a- a- . . .", [{"name": "hands-off", "item": "taken", "bin": "a"}]
    run = bench(rules=rules).watch(working(script, body=bool), items_of(script, person="1"))
    assert alerts(run) == [("raised", 4.2, None), ("cleared", 11.2, "resolved")]
    assert {alert["person"] for alert in run.of("alert")} == {"1"}


@pytest.mark.parametrize("killed", [5, 11, 13])
def test_a_count_and_its_alert_outlast_a_kill(killed):
    rules, poses, items = [MANY[0] | {"within": 15}], working(SCRIPT), items_of(SCRIPT)
    run = bench(rules=rules).watch(poses[: killed * 15], items).restart()
    run.watch(poses[killed * 15 :], items)
    assert alerts(run) == [("raised", 10.2, None), ("cleared", 17.2, "resolved")]
    assert [alert["time"] - alert["t"] for alert in run.of("alert")] == [0, 0]


@pytest.mark.parametrize(
    ("end", "reason"),
    [
        (lambda run: run.stop(), "stopped"),
        (lambda run: run.reload(), "reload"),
        (lambda run: run.lose_sight().wait(10), "resolved"),
        (lambda run: run.watch(filmed(1, [(0, SPOTS["x"])])), "lost"),  # the clock is set back
    ],
)
def test_an_alert_on_items_is_always_cleared(end, reason):
    run = Bench(rules=[{"name": "any", "item": "put"}]).watch(working("x+")[:75], items_of("x+"))
    assert run.monitor.alerts == 1
    assert alerts(end(run))[1][2] == reason and not run.monitor.alerts
    assert "\titems" not in run.saved
