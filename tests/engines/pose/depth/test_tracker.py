import numpy as np
import pytest

from engines.pose.depth.tracker import JointTracker
from research.synthetic.filming import standing

BODY = standing(0, 0)


def at(x, y=3.0):
    return BODY + np.array((x, y, 0))


def test_two_people_keep_their_numbers_as_one_passes_behind_the_other():
    tracker, rng = JointTracker(), np.random.default_rng(0)
    for t in np.arange(0, 4, 0.1):
        near, far = at(t - 2), at(2 - t, 3.4)
        people = [near] if abs(t - 2) < 0.35 else [near, far]
        order = rng.permutation(len(people)) if t else range(2)
        found = tracker.update(t, [people[i] + rng.normal(0, 0.02, 3) for i in order])
        assert list(found) == [1, 2][: len(people)]
        for joints, truth in zip(found.values(), people, strict=True):
            assert abs(joints - truth).max() < 0.15


@pytest.mark.parametrize(("hidden_for", "number"), [(1.5, 1), (3.0, 2)])
def test_a_number_outlasts_a_short_absence_only(hidden_for, number):
    tracker = JointTracker()
    for t in np.arange(0, 5, 0.1):
        found = tracker.update(t, [] if 1 < t < 1 + hidden_for else [at(0.8 * t)])
    assert list(found) == [number]


def test_a_flicker_is_nobody_but_a_still_picture_gives_its_people():
    tracker = JointTracker()
    assert not any(tracker.update(i / 15, [at(0)] * (i % 3 == 2)) for i in range(30))
    assert list(JointTracker().update(0, [at(0), at(1)])) == [1, 2]


def test_smoothing_calms_a_still_person_and_barely_delays_a_quick_one():
    rng, still, quick = np.random.default_rng(0), JointTracker(), JointTracker()
    times = np.arange(60) / 15
    calmed = [still.update(t, [BODY + rng.normal(0, 0.01, BODY.shape)])[1] for t in times]
    assert np.std(calmed - BODY) < 0.007
    lags = [abs(quick.update(t, [at(1.5 * t)])[1] - at(1.5 * t)).max() for t in times]
    assert max(lags) < 0.03


def test_time_that_runs_back_starts_new_people():
    tracker = JointTracker()
    assert [list(tracker.update(t, [BODY])) for t in (10, 10.1, 0)] == [[1], [1], [2]]
