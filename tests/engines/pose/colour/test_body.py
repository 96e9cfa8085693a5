import numpy as np

from calibration.skeleton import ANKLES, KNEES
from engines.pose.colour.body import LegVisibility


def legs_seen(*confidences):
    """Whether the legs count as seen after each detection, at ten a second."""
    legs, results = LegVisibility(), []
    for value in confidences:
        confidence = np.ones(15, np.float32)
        confidence[KNEES + ANKLES] = value
        seen = legs.update(0.1, np.ones(15, bool), confidence)
        assert np.delete(seen, KNEES + ANKLES).all()
        results.append(seen[KNEES + ANKLES].any())
    return results


def test_invented_legs_stay_unseen_through_a_brief_peak():
    assert not any(legs_seen(0.6, 0.5, 0.95, 0.95, 0.95, 0.7, 0.7, 0.7))


def test_real_legs_are_seen_at_once_and_through_a_brief_dip():
    assert all(legs_seen(0.95, 0.95, 0.4, 0.4, 0.7, 0.7, 0.7))


def test_legs_go_behind_a_table_and_come_out_within_a_second():
    seen = legs_seen(0.95, *[0.4] * 10, *[0.95] * 10)
    assert not seen[10] and seen[20]
