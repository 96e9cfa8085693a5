"""What the bundled model may say of someone whose legs are hidden."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from calibration.poses import SOLE_PERSON, STANDARD, Poses
from calibration.skeleton import ANKLES, HIPS, KNEES, PELVIS
from engines.dest.card import BODY
from engines.dest.features.featurizer import Featurizer
from engines.dest.legs import LegRule
from engines.dest.model import Model
from engines.dest.training.hyperparameters import leg_postures
from research.accuracy import hardships
from research.accuracy.scoring import answers, changes_of, clip_starts, evaluated, found, takes_in

MODEL = Model.open("warehouse")
UNGUARDED = replace(MODEL, card=MODEL.card.model_copy(update={"leg_postures": ()}))
LEGS = KNEES + ANKLES


def upright():
    """The model's own figure, facing along X, with its ankles on the floor."""
    at = {"pelvis": np.array([0, 0, 0.8])}
    for bone in BODY[1:]:
        at[bone.joint] = at[bone.parent] + bone.rest
    at["head"] = at["neck"] + (0, 0, 0.2)
    return np.array([at[name] for name in STANDARD])


def seated():
    xyz = upright() - (0, 0, 0.4)
    xyz[LEGS] += (0.4, 0, 0.4)
    return xyz


def on_the_floor(pitch):
    return Rotation.from_euler("y", pitch, degrees=True).apply(upright())


def hidden(xyz, joints=LEGS):
    xyz = xyz.copy()
    xyz[joints] = np.nan
    return xyz


def take(*poses):
    """Each pose for 3 s, with half a second to change to the next."""
    held = np.repeat(poses, 30, axis=0)
    padded = np.concatenate([held[[0] * 4], held])
    xyz = np.mean([padded[shift : shift + len(held)] for shift in range(5)], axis=0)
    t = np.arange(len(xyz)) / 10
    return Poses(t, [SOLE_PERSON] * len(t), np.float32(xyz), levelled=True)


def last_action(*poses, model=MODEL):
    return changes_of(evaluated(model, []), take(*poses))[-1].action


def test_an_upper_body_alone_neither_stands_nor_sits():
    assert last_action(hidden(upright()), model=UNGUARDED) in ("stand", "sit")
    assert answers(MODEL, [take(hidden(upright()))]) == {"unknown": 100}


def test_someone_who_stood_goes_on_standing_when_their_legs_are_hidden():
    assert last_action(upright(), hidden(upright())) == "stand"


def test_someone_who_sinks_behind_a_bench_no_longer_stands_and_may_not_be_sitting():
    assert last_action(upright(), seated()) == "sit"
    assert last_action(upright(), hidden(upright()), hidden(seated())) == "unknown"


@pytest.mark.parametrize(("pose", "action"), [(upright, "unknown"), (seated, "sit")])
def test_nobody_sits_on_upright_thighs_however_sure_the_network_is(pose, action):
    features, actions = Featurizer(MODEL.card).push(take(pose())).values, [*MODEL.card.classes]
    scores = np.zeros((len(features), len(actions) + 1), np.float32)
    scores[:, actions.index("sit")] = 20
    rule, ages = LegRule(MODEL.card), np.arange(len(features))
    rule.reserve(1)
    rule.apply(np.zeros_like(ages), ages, features, scores)
    assert {actions[best] for best in scores[:, :-1].argmax(axis=1)} == {action}


def test_a_level_trunk_with_the_chest_down_is_lying_only_after_a_fall():
    prone = hidden(on_the_floor(90))
    assert last_action(prone, model=UNGUARDED) == "lie"
    assert last_action(prone) != "lie"
    assert last_action(hidden(upright()), *[prone] * 10) == "lie"  # and for as long as it lasts


def test_someone_who_shuffles_along_with_a_level_trunk_has_not_fallen():
    prone = hidden(on_the_floor(90))
    assert "lie" not in answers(MODEL, [take(*(np.add(prone, (x, 0, 0)) for x in (0, 0.5, 1)))])


def test_someone_on_their_back_is_lying_unless_only_their_head_shows_it():
    assert last_action(hidden(on_the_floor(-90))) == "lie"
    assert last_action(hidden(on_the_floor(-90), [PELVIS, *HIPS, *LEGS])) != "lie"


def test_real_people_with_hidden_legs_never_sit_and_still_lie_down(data):
    takes = [one for name in ("kard", "hdm05") for one in takes_in(data / name / "test")]
    clips = clip_starts(MODEL, [hardships.legs_hidden(one, None) for one in takes])
    assert {label for label, starts in clips for s in starts if s.action in ("sit", "lie")} == {
        "lieDownFloor"
    }
    assert all(found(clips, "lieDownFloor", "lie"))


@pytest.mark.parametrize("name", ["CollaborativeStacking", "PickPlaceCloseHuman"])
def test_real_upper_bodies_at_a_table_neither_sit_nor_lie(data, name):
    assert not {"sit", "lie"} & {*answers(MODEL, takes_in(data / f"bench/{name}.bvh"))}


def test_a_posture_that_a_site_teaches_with_no_legs_is_left_to_its_model():
    whole, upper = take(upright()), take(hidden(seated()))
    takes = [replace(whole, action=["standing"] * 30), replace(upper, action=["sit"] * 30)]
    classes = {"standing": "stand", "sit": "sit", "fit": "fit"}
    assert leg_postures(takes, classes) == ("stand",)
