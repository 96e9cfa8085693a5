"""A badge names the person who goes to work after it, and in doubt nobody."""

from dataclasses import replace

import pytest

from tests.support.people.reaching import bench, between, hidden, reaching, together
from tests.support.people.shop_floor import Bench

WORKER = reaching("abcd" * 3)  # the second cycle runs from 10 to 17 s


def scanned(run, poses, *scans):
    start = 0
    for t, badge in scans:
        if t > start:
            run.see(between(poses, start, t))
        run.mark("badge", badge)
        start = t
    return run.see(between(poses, start)).stop()


def names(run, person, kind="cycle"):
    return [record["worker"] for record in run.of(kind) if record["person"] == person]


def all_names(run, person):
    return {record["worker"] for record in run.records if record["person"] == person}


@pytest.mark.parametrize("arrives", [0, 15])
@pytest.mark.parametrize("first", ["Noor", None])
def test_a_badge_in_anothers_pass_goes_to_the_one_who_then_starts(first, arrives):
    second = between(reaching("abcd", "x", aside=1.2, start=19), arrives)
    run = scanned(bench(), together(WORKER, second), (0, first), (13, "Kim"))
    assert (names(run, "w"), names(run, "x")) == ([first] * 3, ["Kim"])
    assert set(names(run, "w", "posture")) == {first} and "Kim" not in all_names(run, "w")
    assert "Kim" not in str([cycle for cycle in run.of("cycle") if cycle["person"] == "w"])


def test_a_second_badge_in_a_pass_with_nobody_else_there_leaves_the_rest_unnamed():
    run = scanned(bench(), WORKER, (0, "Noor"), (13, "Kim"))
    assert names(run, "w") == ["Noor", "Noor", None]
    assert names(run, "w", "posture") == ["Noor", None]


def test_a_lone_workers_badge_in_mid_pass_names_them_from_the_next():
    assert names(scanned(bench(), WORKER, (13, "Noor")), "w") == [None, None, "Noor"]


def test_a_new_badge_between_two_passes_names_only_what_follows():
    run = scanned(bench(), reaching("abcd...abcd"), (0, "Noor"), (13, "Kim"))
    assert names(run, "w") == names(run, "w", "posture") == ["Noor", "Kim"]


@pytest.mark.parametrize("t", [0, 2])
@pytest.mark.parametrize("touches", [".", "c"])
def test_a_passer_by_does_not_take_a_badge(t, touches):
    passer = between(reaching(touches, "x", aside=1.5), end=6)
    worker = between(reaching("abcd", start=22), 20)
    run = scanned(bench(), together(passer, worker), (t, "Noor"))
    assert (all_names(run, "x"), names(run, "w")) == ({None}, ["Noor"])


def test_with_no_procedure_a_badge_names_someone_who_stays():
    passer, worker = between(reaching("", "x", aside=1.5), end=4), between(WORKER, 6)
    run = scanned(Bench(), together(passer, worker), (0, "Noor"))
    assert (names(run, "x", "posture"), names(run, "w", "posture")) == ([None], ["Noor"])


@pytest.mark.parametrize(("later", "name"), [(30, "Noor"), (8 * 3600, None)])
@pytest.mark.parametrize("killed", [False, True])
def test_an_unclaimed_badge_lapses(later, name, killed):
    run = bench().see(hidden(reaching(""), 0, 9))
    run.mark("badge", "Noor")
    run = run.restart() if killed else run
    assert names(run.see(replace(WORKER, t=WORKER.t + later)).stop(), "w") == [name] * 3


def test_a_badge_after_hours_of_silence_is_fresh():
    run = bench().see(reaching("")).lose_sight()
    run.wait(8 * 3600)
    run.mark("badge", "Noor")
    assert names(run.see(replace(WORKER, t=WORKER.t + 8 * 3600 + 10)).stop(), "w") == ["Noor"] * 3


@pytest.mark.parametrize("badges", [["Noor"], ["Noor", "Kim"]])
def test_two_people_who_both_start_work_get_no_badge(badges):
    poses = together(WORKER, reaching("abcd" * 3, "x", aside=1.2, start=3))
    run = scanned(bench(), poses, *((1, badge) for badge in badges))
    assert {cycle["worker"] for cycle in run.of("cycle")} == {None}


def test_going_over_to_by_station_takes_the_names_out_of_the_saved_state():
    run = bench()
    run.mark("badge", "Noor")
    run.see(reaching("a.c")).commit(everyone=True).mark("Badge", "Noor")
    assert "Noor" in str(run.of("alert"))
    assert "Noor" not in str(run.reload(**run.work.model_dump() | {"by_station": True}).saved)
