"""What was not seen is not held against a worker, and what was seen still is."""

from dataclasses import replace

import pytest

from calibration.poses import Poses
from tests.support.people.reaching import (
    WRIST,
    bench,
    between,
    hidden,
    outline,
    reaching,
    site,
    together,
    without,
)
from tests.support.people.shop_floor import Bench

THREE = reaching("abcd" * 3)  # the second cycle's reaches begin at 10, 12, 14 and 16 s


@pytest.mark.parametrize("lose", [without, hidden])
@pytest.mark.parametrize(
    ("start", "end", "cycles"),
    [
        (13.5, 21.5, "abcd ab?cd cd?ab"),  # a whole cycle's time
        (11.5, 13.8, "abcd acd?b abcd"),
        (13.2, 15.9, "abcd abd?c abcd"),
        (9.2, 11.5, "abcd bcd?a abcd"),
        (13.5, 19.5, "abcd ab?cd bcd?a"),
        (5.5, 19.5, "ab?cd bcd?a"),  # long enough to have left
    ],
)
def test_a_pass_that_touches_a_gap_is_not_complete_and_blames_nobody(lose, start, end, cycles):
    run = bench().see(lose(THREE, start, end)).stop()
    assert outline(run) == cycles
    assert all(cycle["partly_seen"] != cycle["complete"] for cycle in run.of("cycle"))


@pytest.mark.parametrize(
    ("lose", "start", "end", "cycles"),
    [
        (without, 5.2, 6.7, "abcd~"),
        (hidden, 5.2, 7.7, "abcd~"),
        (hidden, 5.2, 6.7, "abcd"),
        (without, 5.2, 6.0, "abcd"),
        (without, 0.5, 2.3, "abcd~"),  # the first step's start
        (without, 10.5, 13, "abcd~"),  # the last step's end
    ],
)
def test_only_a_short_gap_leaves_a_pass_with_all_its_steps_complete(lose, start, end, cycles):
    assert outline(bench().see(lose(reaching("ab.cd"), start, end)).stop()) == cycles


def test_an_outage_counts_even_where_nobody_is_declared_lost():
    run = Bench(lost_after=60, **site()).see(without(THREE, 13.5, 21.5)).stop()
    assert outline(run) == "abcd ab?cd cd?ab"


def test_a_clock_that_jumps_ahead_does_not_make_a_slow_cycle():
    poses = replace(THREE, t=THREE.t + 6 * (THREE.t > 13.4))
    assert outline(bench().see(poses).stop()) == "abcd ab?cd cd?ab abcd"


def test_a_step_that_may_lie_in_a_few_dropped_frames_is_unseen():
    assert outline(bench().see(without(reaching("abcda.cd"), 12.05, 12.95)).stop()) == "abcd acd?b"


def test_a_reach_by_the_one_hidden_hand_is_unseen():
    assert outline(bench().see(hidden(THREE, 11.9, 13.1, [WRIST])).stop()) == "abcd acd?b abcd"


@pytest.mark.parametrize(("end", "cycles"), [(21.5, "abcd abcd~"), (19.5, "abcd ab?cd bcd?a")])
def test_a_hidden_hand_does_not_join_two_cycles_into_a_complete_one(end, cycles):
    assert outline(bench().see(hidden(THREE, 13.5, end, [WRIST])).stop()) == cycles


def test_a_pass_through_a_restart_is_not_complete():
    killed = bench().see(between(THREE, end=13.5)).commit(everyone=True).restart()
    lost = bench().see(between(THREE, end=13.5)).lose_sight()
    lost.interrupt()
    assert outline(killed.see(between(THREE, 13.5)).stop()) == "abcd acd?b abcd"
    assert outline(lost.see(between(THREE, 13.5)).stop()) == "abcd abcd~ abcd"


def test_a_skip_in_plain_view_after_a_gap_is_still_told():
    poses = without(reaching("abcd" + "ab.d" + "bcd"), 9.2, 9.9)
    assert outline(bench().see(poses).stop()) == "abcd abd!c bcd!a"


def test_time_out_of_sight_is_no_overtime():
    poses = reaching("abcd")
    poses = Poses.join([poses[:45], replace(poses[45:], t=poses.t[45:] + 4)])
    run = Bench(**site(max=2)).see(poses).stop()
    assert outline(run) == "abcd~" and not run.of("alert")


@pytest.mark.parametrize("gap", [-0.3, 0, 0.5, 1.0])
@pytest.mark.parametrize("t", [11.0, 12.5, 15.0, 16.5])
def test_a_new_number_at_the_same_spot_keeps_the_pass(t, gap):
    poses = together(between(THREE, end=t), between(THREE, t + gap, name="x"))
    run = bench().see(poses).stop()
    assert outline(run) == "abcd abcd abcd"
    assert not any(cycle["repeated"] for cycle in run.of("cycle"))


def test_a_new_number_that_has_moved_a_little_keeps_the_pass():
    later = between(reaching("abcd" * 3, "x", aside=0.8), 13.6)
    assert (
        outline(bench().see(together(between(THREE, end=13.3), later)).stop()) == "abcd abcd abcd"
    )


@pytest.mark.parametrize("t", [11.1, 11.9, 12.5, 13.1])
def test_a_reload_just_after_a_step_blames_nobody(t):
    def reloaded(settings):
        return outline(
            bench().see(between(THREE, end=t)).reload(**settings).see(between(THREE, t)).stop()
        )

    moved = site()
    for entry in moved["bins"]:
        entry["box"][1][2] += 0.05
    assert reloaded(site(max=5)) == reloaded(moved) == "abcd abcd abcd"
    changed = reloaded(site("abd")).split()
    assert "!" not in "".join(changed) and changed[-1] == "abd"


@pytest.mark.parametrize(
    ("script", "cycles", "duration"),
    [
        ("a..abc", "a!bc abc", 5),
        ("a.abc", "a~ abc", 5),  # too soon to be sure that anything was left out
        ("aabc", "a~ abc", 5),  # at the pace of the other steps
    ],
)
def test_a_first_step_that_is_taken_again_after_a_pause_begins_a_new_pass(script, cycles, duration):
    run = bench("abc").see(reaching(script)).stop()
    assert outline(run) == cycles and run.of("cycle")[-1]["duration"] == duration


def test_a_hand_that_is_back_in_the_first_bin_at_once_has_only_fumbled():
    poses = reaching("aabc")  # in the bin from 2 to 3 s, and from 4 to 5 s
    poses.xyz[35:40] = poses.xyz[40]
    assert outline(bench("abc").see(poses).stop()) == "aabc"


def test_someone_who_always_takes_two_parts_is_soon_timed_from_the_first():
    assert outline(bench("abc").see(reaching("a.abc" * 5)).stop()) == "a~ abc " * 3 + "aabc aabc"


def test_a_pass_that_was_left_for_long_is_not_joined_to_the_next():
    run = bench().see(reaching("ab......abcd")).stop()
    assert outline(run) == "ab~ abcd" and run.of("cycle")[0]["reason"] == "abandoned"
