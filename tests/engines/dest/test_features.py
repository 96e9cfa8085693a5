import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from calibration.poses import JOINT, MAX_PEOPLE, Poses
from engines.dest.features.featurizer import (
    FORWARD,
    LEFT_HEIGHT,
    NO_HAND,
    PELVIS_HEIGHT,
    RISEN,
    Featurizer,
)
from engines.dest.features.presence import BEGIN, JUMPED, LOST, STEP
from engines.dest.model import Model
from engines.runtimes import open_runtime
from engines.runtimes.scorer import Scorer
from tests.support.pipeline import work

MODEL = Model.open("warehouse")
CARD, FIRST = MODEL.card.model_copy(update={"format": 2}), Model.open("warehouse-1").card
BELOW = [JOINT[name] for name in JOINT if name.endswith(("pelvis", "hip", "knee", "ankle"))]


def steps_of(times, xyz, people=None, card=CARD, levelled=False):
    people = people or ["a"] * len(times)
    poses = Poses(np.asarray(times, float), people, np.float32(xyz), levelled=levelled)
    return Featurizer(card).push(poses)


def pitched(xyz, degrees):
    return xyz @ Rotation.from_euler("x", degrees, degrees=True).as_matrix()


def lean(values):
    """Degrees between each step's trunk and the vertical."""
    return np.degrees(np.arccos(values[:, 1, 2] / np.linalg.norm(values[:, 1, :3], axis=1)))


def comings_and_goings(steps):
    return [(m.kind, m.person, round(m.t, 3)) for m in steps.moments if m.kind != STEP]


def test_heading_position_size_and_rate_change_nothing():
    times, xyz, _ = work(0, 20, rate=120)
    turn = np.array([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]])
    other = steps_of(times, 1.3 * xyz @ turn + [30, -7, 2])
    np.testing.assert_allclose(other.values, steps_of(times[::12], xyz[::12]).values, atol=5e-3)


def test_a_short_gap_is_bridged_by_interpolation():
    times, xyz, _ = work(0, 20)
    kept = (times < 5) | (times > 5.35)
    bridged, whole = (steps_of(times[rows], xyz[rows], levelled=True) for rows in (kept, ...))
    assert [m.t for m in bridged.moments] == [m.t for m in whole.moments]
    before, after = whole.values[49, 1:, :3], whole.values[54, 1:, :3]
    np.testing.assert_allclose(bridged.values[51, 1:, :3], 0.6 * before + 0.4 * after, atol=1e-4)


def test_a_hidden_limb_is_held_flagged_and_then_brought_to_rest():
    times, xyz, _ = work(0, 10)
    xyz[20:, JOINT["left_wrist"]] = np.nan
    values, joints = steps_of(times, xyz).values, MODEL.card.joints
    wrist, elbow = values[:, joints.index("left_wrist")], values[:, joints.index("left_elbow")]
    forearm = wrist[:, :3] - elbow[:, :3]
    assert (wrist[19, -1], wrist[25, -1], elbow[25, -1]) == (0, 1, 0)
    np.testing.assert_allclose(forearm[28], forearm[19], atol=1e-5)
    np.testing.assert_allclose(forearm[50], [0.18, 0, -0.72], atol=1e-5)


def test_people_whose_clocks_differ_do_not_push_each_other_out():
    times, xyz, _ = work(0, 5)
    both = steps_of(np.c_[times, times + 1000].ravel(), xyz.repeat(2, axis=0), ["a", "b"] * 50)
    assert comings_and_goings(both) == [(BEGIN, "a", 0), (BEGIN, "b", 1000)]


def test_empty_frames_lose_a_person_and_time_running_back_ends_one():
    times, xyz, _ = work(0, 6)
    xyz[10:40] = np.nan
    steps = steps_of(np.r_[times, times[:5]], np.r_[xyz, xyz[:5]])
    assert comings_and_goings(steps) == [
        (BEGIN, "a", 0), (LOST, "a", 0.9), (BEGIN, "a", 4), (JUMPED, "a", 5.9), (BEGIN, "a", 0),
    ]  # fmt: skip


def test_a_frame_that_comes_late_is_passed_over():
    times, xyz, _ = work(0, 6)
    order = np.arange(60)
    order[5::10], order[6::10] = order[6::10].copy(), order[5::10].copy()
    steps = steps_of(times[order], xyz[order])
    assert comings_and_goings(steps) == [(BEGIN, "a", 0)]
    assert len(steps.values) == 60


@pytest.mark.parametrize(("hidden", "within"), [([], 2), (BELOW, 10)])
def test_the_tilt_is_found_from_the_person_unless_it_is_known(hidden, within):
    times, xyz, _ = work(0, 30)
    xyz[:, hidden] = np.nan
    true = lean(steps_of(times, xyz, levelled=True).values)
    assert np.abs(lean(steps_of(times, pitched(xyz, 30)).values) - true).max() < within
    assert lean(steps_of(times, pitched(xyz, 30), levelled=True).values)[0] > 25


def test_someone_who_lies_is_not_stood_up_and_tilts_nobody_else():
    times, xyz, _ = work(0, 5)
    lying = pitched(xyz[[0] * len(times)], 80)
    both = steps_of(times.repeat(2), np.stack([lying, xyz], 1).reshape(-1, 15, 3), ["a", "b"] * 50)
    assert lean(both.values[::2]).min() > 75
    np.testing.assert_array_equal(both.values[1::2], steps_of(times, xyz).values)


def test_an_upper_body_is_followed_and_an_older_model_says_that_it_cannot(caplog):
    times, xyz, _ = work(0, 20)
    whole = steps_of(times, xyz, levelled=True).values
    xyz[:, BELOW] = np.nan
    upper = steps_of(times, xyz, levelled=True).values
    np.testing.assert_allclose(upper[:, 1:5], whole[:, 1:5], atol=1e-3)
    assert (upper[:, CARD.joints.index("left_hip"), -1] == 1).all()
    assert not caplog.text
    assert not steps_of(times, xyz, card=FIRST).moments
    assert "no hips" in caplog.text and "warehouse-1" in caplog.text


def test_the_pelvis_row_tells_of_travel_and_heights_and_is_empty_for_an_older_model():
    times, xyz, actions = work(0, 60)
    body, actions = steps_of(times, xyz).values[:, 0], np.array(actions)
    assert (
        np.median(body[actions == "walk", FORWARD])
        > 1
        > np.median(body[actions == "stand", FORWARD])
    )
    low, high = body[actions == "pick_low"], body[actions == "pick_high"]
    for column in (RISEN, PELVIS_HEIGHT, LEFT_HEIGHT):
        assert low[:, column].min() < high[:, column].min() - 0.1
    assert not steps_of(times, xyz, card=FIRST).values[:, 0].any()


def test_hands_count_as_unseen_only_when_both_have_been_for_a_while():
    times, xyz, _ = work(0, 6)
    xyz[10:, JOINT["left_wrist"]] = xyz[30:, JOINT["right_wrist"]] = np.nan
    unseen = steps_of(times, xyz).values[:, 0, NO_HAND]
    np.testing.assert_allclose(unseen[[29, 34, 40]], [0, 0.5, 1], atol=1e-4)


def test_people_past_the_limit_are_not_followed(caplog):
    crowd = MAX_PEOPLE + 5
    steps = steps_of([0] * crowd, work(0, 1)[1][[0] * crowd], [str(n) for n in range(crowd)])
    assert len(steps.values) == MAX_PEOPLE
    assert len(caplog.records) == 1


@settings(derandomize=True, deadline=None, max_examples=40)
@given(seed=st.integers(0, 2**32), cuts=st.lists(st.integers(0, 300), max_size=8))
def test_chunking_changes_nothing_and_no_input_makes_a_score_that_is_not_finite(seed, cuts):
    random = np.random.default_rng(seed)
    xyz = work(seed, 30)[1]
    for junk in (np.nan, np.inf, -3e38, 0.0):
        xyz[random.random(xyz.shape[:2]) < 0.02] = junk
        xyz[random.random(len(xyz)) < 0.02] = junk
    xyz[: random.integers(150), BELOW] = np.nan
    times = random.choice([0, 0.01, 0.1, 1.5, -2], 300, p=[0.1, 0.4, 0.48, 0.01, 0.01]).cumsum()
    poses = Poses(times, random.choice(["a", "b", "c"], 300).tolist(), xyz)

    def scored(edges):
        featurizer, scorer = (
            Featurizer(CARD),
            Scorer(MODEL.card, open_runtime("numba", MODEL)),
        )
        chunks = (poses[start:end] for start, end in zip(edges, edges[1:], strict=False))  # noqa: RUF007
        parts = [scorer.score([("", featurizer.push(chunk))])[0] for chunk in chunks]
        moments = [moment[:4] for part in parts for moment in part.moments]
        return moments, np.concatenate([part.values for part in parts])

    whole, pieces = scored([0, 300]), scored([0, *sorted(cuts), 300])
    assert whole[0] == pieces[0]
    np.testing.assert_array_equal(whole[1], pieces[1])
    assert len(whole[1]) > 50
    assert np.isfinite(whole[1]).all()


@pytest.mark.parametrize("start", [0, 1.7e9])
def test_a_frame_that_lands_on_a_step_is_answered_at_once(start):
    times = np.round(start + np.arange(1, 30) * 0.1, 4)
    steps = [m for m in steps_of(times, work(0, 2.9)[1]).moments if m.kind == STEP]
    assert [step.seen for step in steps] == times.tolist()
