"""Studies of arms alone."""

import numpy as np
import pytest

from engines.study.discovery import apply_template, make_study
from engines.study.moves import BY_ITEMS
from research.study import cycle_times, tracks_of
from tests.support.people.handwork import filmed, item, items_of, working

pytestmark = pytest.mark.slow


def test_a_hand_that_goes_round_the_same_bins_has_steps_named_by_what_it_takes():
    script = " ".join(["a- c+ d"] * 5)
    study = make_study(tracks_of(working(script), items_of(script)), "job")
    assert study.template.in_picture and len(cycle_times(study)) == 5
    verbs = [step.name.partition(": ")[2] for step in study.template.steps]
    assert [verb for verb in verbs if verb] == ["take", "put"]


@pytest.mark.parametrize(
    ("script", "moves"), [("a- d+ . b- . x+ . . c- a+", 3), ("a- d+ b- x+", 0)]
)
def test_three_things_that_go_to_new_places_repeat_as_moves(script, moves):
    study = make_study(tracks_of(working(script), items_of(script)), "job")
    assert len(study.cycles) == moves
    assert study.template == (BY_ITEMS if moves else None)


@pytest.mark.parametrize(("change", "t"), [("-", 2.0), ("+", 2.7)])
def test_one_item_tells_at_which_end_a_shuttling_hand_takes(change, t):
    ends = [(0.2, 0.2), (0.7, 0.6), (0.3, 0.4), (0.8, 0.5), (0.1, 0.3), (0.6, 0.7)]
    stops = [(1.2 + 1.5 * n + stay, spot) for n, spot in enumerate(ends) for stay in (0, 0.8)]
    poses = filmed(10.5, [(0, (0.5, 0.9)), *stops, (10.5, (0.1, 0.9))])
    study = apply_template(BY_ITEMS, tracks_of(poses, [item(change, t, t + 1, "a")]), "job")
    assert np.array([cycle.start for cycle in study.cycles]) == pytest.approx([2, 5, 8], abs=0.4)
    assert not apply_template(BY_ITEMS, tracks_of(poses), "job").cycles
