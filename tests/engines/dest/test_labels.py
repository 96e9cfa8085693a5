from dataclasses import replace

import pytest

from calibration.poses import SOLE_PERSON, Poses
from edge.training.evaluation import Evaluation
from engines.dest.labels import is_partial, meaning
from engines.dest.model import Model
from engines.errors import InputError
from tests.support.pipeline import work

ACTIONS = {"stand", "walk", "pick_low", "pick_mid", "unknown"}


@pytest.mark.parametrize(
    ("label", "allowed", "somewhere"),
    [
        ("stand | walk", {"stand", "walk"}, set()),
        ("not:pick_*|unknown", {"stand", "walk"}, set()),
        ("somewhere:pick_low", ACTIONS, {"pick_low"}),
        ("somewhere:pick_low; not:pick_*", ACTIONS - {"pick_mid"}, {"pick_low"}),
    ],
)
def test_a_partial_label_allows_some_actions(label, allowed, somewhere):
    assert is_partial(label)
    assert meaning(label, ACTIONS) == (allowed, somewhere)


def test_plain_names_stay_plain():
    assert not any(map(is_partial, ["not working", "somewhere else", "step 1: fit; turn", "a*"]))


@pytest.mark.parametrize(
    ("label", "cause"),
    [("not:pik_*", "spelling"), ("not:*", "no action at all"), ("stand|", "lacks an action")],
)
def test_a_partial_label_that_means_nothing_is_refused(label, cause):
    with pytest.raises(InputError, match=cause):
        meaning(label, ACTIONS)


def test_scores_tell_whether_each_span_kept_to_its_partial_label():
    t, xyz, _ = work(0, 60, 10)
    take = Poses(t, [SOLE_PERSON] * len(t), xyz)
    rename = {"idle": "not:pick_*", "busy": "somewhere:pick_*", "upright": "not:lie|unknown"}
    evaluation = Evaluation(Model.open("warehouse"), "numba", rename)
    for label in rename:
        evaluation.add([replace(take, action=[label] * len(t))])
    report = evaluation.report()
    assert {label: found["kept"] for label, found in report["partial"].items()} == {
        "idle": 0, "busy": 1, "upright": 1,
    }  # fmt: skip
    assert not report["counts"]
