from dataclasses import replace

import numpy as np
import pytest

from calibration.poses import JOINT, Poses
from engines.errors import InputError
from engines.work.ergonomics.lifts.pace import PACE_KEY
from tests.support.people.reaching import hidden, together
from tests.support.people.shop_floor import Bench, assert_paired, packing, ready_config

SHIFT = packing(68)  # four orders: the second has no label, and the fourth is slow


def bench(**settings):
    return Bench(**ready_config() | settings)


def outline(bench):
    return [(cycle["complete"], cycle["reason"], cycle["skipped"]) for cycle in bench.of("cycle")]


WHOLE = True, "finished", []
FOUR = [WHOLE, (False, "finished", ["labels"]), WHOLE, WHOLE]


def as_person(poses, name):
    return replace(poses, person=[name] * len(poses))


def test_the_first_run_shows_cycles_and_an_alert_now_and_then():
    run = bench().see(SHIFT).stop()
    assert outline(run) == FOUR
    raised = [(a["cause"], a["step"]) for a in run.of("alert") if a["state"] == "raised"]
    assert raised == [("skipped", "labels"), ("overtime", "carton")]
    assert {"reach", "posture", "lift"} < {record["type"] for record in run.records}
    assert run.saved and all(key.startswith(PACE_KEY) for key in run.saved)


def test_a_pick_names_its_bin_and_a_walk_none():
    run = bench().see(SHIFT)
    named = {(c.action, run.bins.get(("a", c.t))) for c in run.changes if c.kind == "end"}
    assert {name for action, name in named if action == "pick_low"} == {"parts"}
    assert {name for action, name in named if action in ("walk", "stand", "bend")} == {None}


def test_nothing_depends_on_how_the_rows_are_split():
    poses = together(hidden(SHIFT, 22, 40), as_person(hidden(SHIFT, 50, 53), "b"))
    rules = [{"name": "many", "action": "pick_*", "over": 1, "within": 20}]
    whole, *split = (bench(rules=rules).see(poses, rows).stop() for rows in (None, 1, 37))
    assert len(whole.of("alert")) > 6
    assert all((run.records, run.bins) == (whole.records, whole.bins) for run in split)


@pytest.mark.parametrize("killed", range(15, 680, 35))
def test_a_kill_at_any_moment_loses_and_doubles_no_cycle_or_alert(killed):
    run = bench().see(SHIFT[:killed], 5).commit(everyone=True).restart().see(SHIFT[killed:]).stop()
    assert_paired(run.of("alert"))
    assert [round(cycle["t"] / 17) for cycle in run.of("cycle")] == [0, 1, 2, 3]
    assert {a["step"] for a in run.of("alert")} <= {"labels", "carton"} and len(
        run.of("alert")
    ) <= 4
    assert sum(posture["duration"] for posture in run.of("posture")) == pytest.approx(68)


def test_a_cycle_outlasts_a_short_loss_of_sight_even_under_a_new_number():
    poses = hidden(SHIFT, 7.5, 9)
    assert outline(bench().see(poses).stop()) == FOUR
    run = bench().see(Poses.join([poses[:90], as_person(poses[90:], "b")])).stop()
    assert outline(run) == FOUR and run.of("cycle")[0]["person"] == "b"


def test_a_long_loss_of_sight_breaks_a_cycle_off():
    run = bench().see(hidden(SHIFT, 9, 32)).stop()
    assert outline(run) == [(False, "lost", []), WHOLE, WHOLE]


def test_a_step_with_both_hands_hidden_is_unseen_and_not_skipped():
    run = bench().see(hidden(SHIFT, 9, 11, [JOINT["left_wrist"], JOINT["right_wrist"]])[:170])
    assert run.of("cycle")[0]["unseen"] == ["labels"] and not run.of("alert")


def test_a_clock_that_is_set_back_ends_the_pass():
    run = bench().see(SHIFT[:260]).see(SHIFT[:170]).stop()
    assert outline(run) == [WHOLE, (False, "lost", []), WHOLE]


def test_marks_go_to_their_cycle_across_a_restart():
    run = bench()
    assert run.mark("order", "A-1")["time"] == 1e9
    assert run.see(SHIFT[:80]).mark("scan", 4006381333931)["t"] == 7.9
    run.see(SHIFT[80:141]).mark("order", "A-2")  # after the last step, and before that is settled
    run.see(SHIFT[141:170]).restart().see(SHIFT[170:]).stop()
    values = [[mark["value"] for mark in cycle["marks"]] for cycle in run.of("cycle")]
    assert values == [["A-1", 4006381333931], ["A-2"], [], []]


def test_a_badge_names_the_worker_until_they_leave():
    run = bench()
    run.mark("badge", "Noor")
    run.see(SHIFT[:160]).restart().see(hidden(SHIFT, 31, 48)[160:]).stop()
    assert [cycle["worker"] for cycle in run.of("cycle")] == ["Noor", "Noor", None]


def test_a_badge_names_the_one_who_works_and_not_a_bystander():
    bystander = as_person(replace(SHIFT, xyz=SHIFT.xyz + np.float32([0, 5, 0])), "b")
    poses, run = together(bystander, SHIFT), bench()
    assert run.see(poses[:10]).mark("badge", 17)["person"] is None
    run.see(poses[10:]).stop()
    assert {(r["person"], r["worker"]) for r in run.of("posture")} == {("a", "17"), ("b", None)}


def test_by_station_no_record_or_saved_state_names_anyone():
    run = bench(by_station=True).see(SHIFT[:50])
    run.mark("badge", "Noor")
    assert "Noor" not in str(run.commit(everyone=True).saved)
    assert outline(run.see(SHIFT[50:]).stop()) == FOUR
    assert "Noor" not in str(run.records) and {r["person"] for r in run.records} == {None}


@pytest.mark.parametrize(
    "key",
    ["Badge", " BADGE ", "badge_id", "BadgeNo", "b\uff41dge", "badge:Noor", "operatorId", "USER"],
)
def test_by_station_drops_a_name_under_any_spelling_of_its_key(key):
    run = bench(by_station=True)
    run.mark(key, "Noor")
    run.mark("fuser_serial", "F-1")
    assert [(r["key"], r["value"]) for r in run.records] == [
        ("badge", None),
        ("fuser_serial", "F-1"),
    ]
    assert "Noor" not in str(run.saved)


def test_a_load_holds_across_a_restart_until_it_is_taken_back():
    run = bench()
    run.mark("load_kg", "12.5")
    run.restart().see(SHIFT[:170]).mark("load_kg", None)
    lifts = run.see(SHIFT[170:]).of("lift")
    assert lifts[0]["index"] == pytest.approx(12.5 / lifts[0]["rwl"], abs=0.02)
    assert lifts[-1].get("index") is None


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("", 1), (7, 1), ("a\nb", 1), ("scan", b"x"), ("scan", [1]), ("scan", "x" * 5000),
        ("scan", float("nan")), ("scan", 2**70), ("scan", "\ud800"), ("badge", "a\x1b[2J"),
        ("badge", True), ("load_kg", "heavy"), ("load_kg", -1), ("load_kg", True), ("grip", "ok"),
    ],
)  # fmt: skip
def test_a_bad_mark_is_refused_and_leaves_nothing(key, value):
    run = bench()
    with pytest.raises(InputError):
        run.mark(key, value)
    assert (run.commit().records, run.saved) == ([], {})


def test_a_reload_ends_only_what_it_changes():
    config, unbroken = ready_config(), bench().see(SHIFT).stop()
    same = bench().see(SHIFT[:72]).reload(**config | {"rules": []}).see(SHIFT[72:]).stop()
    assert same.records == unbroken.records

    config["procedures"][0]["steps"].remove({"bin": "labels"})
    changed = bench().see(SHIFT[:72]).reload(**config).see(SHIFT[72:]).stop()
    assert outline(changed)[0] == (False, "reload", []) and outline(changed)[-3:] == [WHOLE] * 3
    assert all(alert["cause"] == "overtime" for alert in changed.of("alert"))


def test_with_nothing_configured_nothing_is_made():
    assert not Bench(ergonomics={"enabled": False}).see(SHIFT).stop().records
