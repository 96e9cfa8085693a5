"""Studies of real people's repeated work, and their templates followed live."""

import numpy as np
import pytest

import edge
from research.accuracy.scoring import takes_in
from research.assembly import STEPS, cycle_of, without
from research.study import (
    OF_ARMS,
    WITH_NO_CYCLE,
    box_take,
    cycle_times,
    follow,
    joined,
    step_f1,
    study_of,
    template_of,
)

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("take", "authors"), [("s2", 11.65), ("s3-1", 11.89), ("s3-2", 10.28), ("s4", 10.43)]
)
def test_five_lifts_are_found_with_no_labels(data, take, authors):
    times = cycle_times(study_of(box_take(data, take)))
    assert len(times) == 5
    assert np.median(times) == pytest.approx(authors, rel=0.05)


def test_one_lifters_template_finds_every_cycle_of_the_others(data):
    template = template_of(box_take(data, "s2"))
    for other in "s1", "s3-1", "s4":
        cycles, raised = follow(template, box_take(data, other))
        assert (sum(cycle["complete"] for cycle in cycles), raised) == (5, [])


def test_two_assemblies_are_two_cycles(data):
    cycles = [cycle_of(data, number) for number in (1, 2)]
    labelled = [np.ptp(one.t[np.isin(one.action, STEPS)]) for one in cycles]
    assert cycle_times(study_of(joined(*cycles))) == pytest.approx(labelled, rel=0.05)


@pytest.mark.parametrize(("learned", "other"), [(1, 2), (2, 1)])
def test_one_labelled_assembly_carries_its_steps_to_another(data, learned, other):
    take = cycle_of(data, other)
    cycles, raised = follow(template_of(cycle_of(data, learned)), take)
    assert step_f1(cycles, take) >= 90
    assert not raised


@pytest.mark.parametrize(("learned", "other"), [(1, 2), (2, 1)])
def test_a_step_that_is_cut_from_an_assembly_is_named(data, learned, other):
    template, take = template_of(cycle_of(data, learned)), cycle_of(data, other)
    blamed = {step: follow(template, without(take, step))[1] for step in STEPS}
    assert all(names in ([step], []) for step, names in blamed.items())
    assert sum(map(len, blamed.values())) >= 11


def test_exercises_are_not_taken_for_an_assembly(data):
    (take,) = takes_in(data / "hdm05/train/s01.csv")
    cycles, raised = follow(template_of(cycle_of(data, 1)), take)
    assert (cycles, raised) == ([], [])


@pytest.mark.parametrize(
    ("video", "picks"), list(zip(OF_ARMS, ([2.15, 4.85, 7.6], [6.7, 17.35, 31.65]), strict=True))
)
def test_arms_alone_give_their_moves(data, video, picks):
    assert [one["t"] for one in edge.study(data / video).records] == pytest.approx(picks, abs=1)


@pytest.mark.parametrize("video", WITH_NO_CYCLE)
def test_nothing_repeats_in_a_video_of_no_job(data, video):
    assert not edge.study(data / video).repeats
