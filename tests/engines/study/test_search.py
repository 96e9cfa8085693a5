"""The search for a cycle, in made-up work whose cycles are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engines.errors import InputError
from engines.simulation.worker import Worker
from engines.study.discovery import make_study
from research.study import cycle_times, study_of
from tests.support.people.jobs import COLUMNS, CYCLE_S, STEPS, cycles, joints, track_of
from tests.support.people.shop_floor import poses_of

pytestmark = pytest.mark.slow


def varied(script):
    """Nobody does a step in just the same time twice."""
    random = np.random.default_rng(0)
    return [(step, round(seconds * random.uniform(0.85, 1.15), 1)) for step, seconds in script]


def studied(table, cycle=None):
    return make_study([track_of(table)], "job", cycle)


def one_after_another(*tables):
    table = pd.concat(tables, ignore_index=True)
    return table.assign(t=table.index / 10)


def test_each_pass_is_timed_and_has_the_jobs_steps():
    script = varied(cycles(6))
    study = studied(joints(script))
    true = np.reshape([seconds for _, seconds in script], (6, -1)).sum(axis=1)
    assert cycle_times(study) == pytest.approx(true, rel=0.05)
    assert len(study.template.steps) >= len(STEPS) and study.template.cycles == 6


def test_half_a_cycle_is_not_the_cycle():
    halves = [(step, 2) for step in ("take", "stoop", "shelve", "take", "stoop", "fit")]
    assert cycle_times(studied(joints(varied(halves * 4)))) == pytest.approx([12] * 4, abs=1)


def test_two_cycles_are_not_the_cycle_even_in_a_recording_that_loops():
    assert len(cycle_times(studied(joints(varied(cycles(4)) * 3)))) == 12


@pytest.mark.parametrize("script", [cycles(1), [("idle", 60)]], ids=["done once", "keeps still"])
def test_nothing_is_invented(script):
    study = studied(joints(script))
    assert (study.template, study.cycles) == (None, ())


@pytest.mark.parametrize(("other", "kind"), [("idle", "break"), ("walk", "other work")])
def test_time_away_from_the_job_is_set_apart(other, kind):
    study = studied(joints([*cycles(3), *[(other, 10)] * 3, *cycles(3)]))
    assert cycle_times(study) == pytest.approx([CYCLE_S] * 6, abs=0.6)
    (apart,) = study.set_apart
    assert (apart.kind, apart.start, apart.end) == (
        kind,
        pytest.approx(25, abs=1),
        pytest.approx(55, abs=1),
    )


def test_a_cycle_with_a_break_in_it_is_not_timed():
    script = cycles(5)
    script.insert(10, ("idle", 40))
    study = studied(joints(script), cycle=(1, 9))
    assert [cycle.is_timed for cycle in study.cycles] == [True, True, False, True, True]


def test_a_worker_of_another_build_is_told_apart():
    study = studied(one_after_another(joints(cycles(4)), joints(cycles(4), size=1.1)))
    assert [cycle.worker for cycle in study.cycles] == [1] * 4 + [2] * 4


def test_a_distance_that_the_camera_only_guesses_is_left_out():
    table = joints(varied(cycles(5)))
    along = [name for name in COLUMNS if name.endswith("_y")]
    table[along] += np.random.default_rng(0).normal(0, 0.25, (len(table), 1))
    study = studied(table)
    assert study.template.relative == ("y",) and len(cycle_times(study)) == 5


def test_a_marked_cycle_starts_where_it_was_marked():
    study = studied(joints(cycles(4)), cycle=(5, 13))
    assert [c.start for c in study.cycles if c.is_timed] == pytest.approx([5, 13, 21], abs=0.5)


@pytest.mark.parametrize(
    ("cycle", "words"),
    [((5, 5.5), "must last 1.5 to"), ((30, 50), "someone is from 0.0 to 33.9 s")],
)
def test_a_mark_that_is_no_cycle_is_refused(cycle, words):
    with pytest.raises(InputError, match=words):
        studied(joints(cycles(4)), cycle)


def test_labels_of_one_cycle_name_the_steps_of_all():
    table = joints(cycles(3))
    track = replace(track_of(table), labels=list(table.action.where(table.t < 9, "")))
    study = make_study([track], "job")
    assert [[visit["name"] for visit in c.record["steps"]] for c in study.cycles] == [STEPS] * 3


def test_work_in_no_order_has_no_cycle():
    times = np.arange(0, 90, 0.1)
    assert study_of(poses_of(times, Worker(0).perform(times)[0])).template is None
