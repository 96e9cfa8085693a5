import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engines.dest.card import Card, Decoding
from engines.dest.decoding.segmenter import Segmenter
from engines.dest.features.presence import BEGIN, LOST, STEP, Moment
from engines.dest.shape import Shape

CLASSES = {"box_pick": "pick", "rod_pick": "pick", "stand": "stand", "walk": "walk"}


def segment(scores, look_ahead=3, lag=4, first=0, least=0.0):
    decoding = Decoding(look_ahead=look_ahead, lag=lag, least_confidence={"pick": least})
    card = Card(name="", classes=CLASSES, rate=10, shape=Shape(), decoding=decoding)
    times = (first + np.arange(len(scores))) / 10
    segmenter, changes = Segmenter(card, Moment(BEGIN, "a", first / 10, first / 10, 0)), []
    for t, row in zip(times, np.float32(scores), strict=True):
        changes += segmenter.step(Moment(STEP, "a", t, t, 0), row)[1]
    said_live = len(changes)
    changes += segmenter.leave("lost", Moment(LOST, "a", times[-1], times[-1] + 1, 0))
    return changes, said_live


def sure_of(*runs):
    return [np.eye(5)[list(CLASSES).index(name)] * 5 for name, steps in runs for _ in range(steps)]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    steps=st.integers(1, 150),
    spread=st.sampled_from([0, 0.5, 5, 1e4]),
    look_ahead=st.integers(0, 6),
    lag=st.integers(0, 6),
    first=st.integers(-100, 10**6),
    least=st.sampled_from([0, 0.8]),
)
def test_any_scores_tell_a_whole_story(seed, steps, spread, look_ahead, lag, first, least):
    scores = np.random.default_rng(seed).normal(0, spread, (steps, 5))
    changes, _ = segment(scores, look_ahead, lag, first, least)
    assert all(c.confidence >= least for c in changes[::2] if c.action == "pick")
    assert [change.kind for change in changes] == ["start", "end"] * max(len(changes) // 2, 1)
    assert [c.t for c in changes] == sorted(c.t for c in changes)
    assert all(0 <= change.confidence <= 1 + 1e-9 for change in changes)
    for change in changes[1:-1]:
        assert change.reason == "boundary"
        assert 0 <= change.seen - change.t <= (look_ahead + lag) / 10 + 1e-6
    starts = [change.action for change in changes[::2]]
    assert all(one != other for one, other in zip(starts, starts[1:], strict=False))  # noqa: RUF007

    earlier, said_live = segment(scores[: steps // 2 + 1], look_ahead, lag, first, least)
    assert changes[:said_live] == earlier[:said_live]  # nothing is taken back


def test_a_boundary_carries_its_own_time_and_a_flicker_makes_none():
    scores = sure_of(("stand", 20), ("walk", 1), ("stand", 12), ("walk", 20))
    changes, _ = segment(np.array(scores) * [1, 1, 1, 1, 0] - [0, 0, 0, 0, 3])
    assert [(c.kind, c.action, c.t, c.seen) for c in changes] == [
        ("start", "stand", 0, pytest.approx(changes[0].seen)),
        ("end", "stand", 3.0, 3.7),
        ("start", "walk", 3.0, 3.7),
        ("end", "walk", 5.2, 6.2),
    ]


def test_a_doubtful_pick_starts_only_once_the_model_is_sure():
    stand, doubtful, sure = (
        sure_of(("stand", 20)),
        [[1, 0, 0, -9, 0]] * 20,
        sure_of(("box_pick", 20)),
    )

    def starts(scores, least):
        return [(c.action, c.t) for c in segment(scores, least=least)[0][::2]]

    assert [action for action, _ in starts(stand + doubtful + stand, 0)] == [
        "stand",
        "pick",
        "stand",
    ]
    assert starts(stand + doubtful + stand, 0.9) == [("stand", 0)]
    assert starts(doubtful, 0.9) == starts(doubtful[:5], 0.9) == [("unknown", 0)]
    _, (action, t) = starts(stand + doubtful + sure, 0.9)
    assert action == "pick" and 3.2 < t <= 3.7


def test_classes_of_one_action_add_up():
    changes, _ = segment([np.log([0.3, 0.3, 0.39, 0.01, 0.01])] * 30)
    assert [(c.action, c.confidence) for c in changes] == [("pick", pytest.approx(0.6))] * 2
