"""Several people at one procedure."""

import pytest

from tests.support.people.reaching import bench, between, hidden, outline, reaching, together


def two(first, second, **options):
    return together(reaching(first), reaching(second, "x", aside=1.2, **options))


@pytest.mark.parametrize("which", "abcd")
@pytest.mark.parametrize("t", [3, 11, 13, 15, 17])
@pytest.mark.parametrize("stays", [False, True])
def test_a_passer_bys_hand_in_a_bin_changes_nothing(which, t, stays):
    passer = reaching(which, "x", aside=1.2, start=t, seconds=30)
    poses = together(reaching("abcd" * 3), passer if stays else between(passer, t - 1, t + 2))
    run = bench().see(poses).stop()
    assert outline(run) == "abcd abcd abcd"
    assert {(c["person"], c["duration"], c["shared"]) for c in run.of("cycle")} == {("w", 7, False)}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("ab..ab..ab..", "..cd..cd..cd"),
        ("a.c.a.c.a.c.", ".b.d.b.d.b.d"),
        ("abc.abc.abc.", "...d...d...d"),
        ("a...a...a...", ".bcd.bcd.bcd"),
        ("a..da..da..d", ".bc..bc..bc."),
        ("ababab..", "..cdcdcd"),  # the first begins the next while the second finishes
        ("ab....cdab..", "..cdab....cd"),  # they change places
    ],
)
def test_two_workers_who_share_a_procedure_make_whole_cycles(first, second):
    run = bench().see(two(first, second)).stop()
    assert outline(run) == "abcd abcd abcd"
    assert {(cycle["duration"], cycle["shared"]) for cycle in run.of("cycle")} == {(7, True)}


@pytest.mark.parametrize(
    ("first", "second", "cycles"),
    [
        ("ab..ab..ab..", "..cd...d..cd", "abcd abd!c abcd"),
        ("ab..ab..ab..", "..cd..c...cd", "abcd abc!d abcd"),
        ("abcdab.dabcd", "abcdabcdabcd", "abcd abcd abd!c abcd abcd abcd"),  # each on their own
        ("abcd.bcdabcd", "abcdabcdabcd", "abcd abcd bcd!a abcd abcd abcd"),
        ("abcdabc.abcd", "." * 12, "abcd abc!d abcd"),  # an onlooker
        ("a.cdabcd", "." * 8, "acd!b abcd"),
    ],
)
def test_a_real_skip_in_company_is_still_told(first, second, cycles):
    assert outline(bench().see(two(first, second)).stop()) == cycles


def test_someone_who_takes_only_the_first_step_of_each_piece_is_not_taken_to_repeat_it():
    assert outline(bench("abc").see(two("a.." * 6, ".bc" * 6)).stop()).split() == ["abc"] * 6


def test_a_passer_by_does_not_finish_a_shared_pass():
    passer = between(reaching("d", "y", aside=-1.2, start=13), 12, 15)
    run = bench().see(together(two("ab.." * 3, "..cd" * 3), passer)).stop()
    assert outline(run) == "abcd abcd abcd" and {c["duration"] for c in run.of("cycle")} == {7}


def test_three_workers_can_share_a_procedure():
    third = reaching("...d" * 4, "y", aside=-1.2)
    run = bench().see(together(two("a..." * 4, ".bc." * 4), third)).stop()
    assert outline(run) == "abcd abcd abcd abcd"


def test_a_step_of_a_hidden_helper_is_unseen():
    helper = hidden(reaching("..cd..cd..cd", "x", aside=1.2), 13.2, 15.5)
    run = bench().see(together(reaching("ab..ab..ab.."), helper)).stop()
    assert outline(run) == "abcd abd?c abcd"


def test_a_helper_who_misses_one_piece_does_not_slow_the_later_cycles():
    helper = hidden(reaching("..cd" * 4, "x", aside=1.2), 13.5, 17.5)
    run = bench().see(together(reaching("ab.." * 4), helper)).stop()
    assert outline(run) == "abcd ab?cd abcd abcd"
    assert {cycle["duration"] for cycle in run.of("cycle") if cycle["complete"]} == {7}


def test_a_shared_cycle_names_no_worker_and_a_parked_one_outlives_a_kill():
    poses, run = two("ababab..", "..cdcdcd"), bench()
    run.mark("badge", "Noor")
    run.see(between(poses, end=12.5)).commit(everyone=True).restart()
    run.see(between(poses, 12.5)).stop()
    assert "!" not in outline(run) and [c["t"] for c in run.of("cycle")] == [2, 6, 10]
    assert {cycle["worker"] for cycle in run.of("cycle") if cycle["shared"]} == {None}
