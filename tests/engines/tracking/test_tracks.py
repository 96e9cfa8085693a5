import math

import numpy as np
import pytest

from engines.tracking.tracks import Track, assign


class PointTrack(Track):
    def association_cost(self, t, detection):
        distance = math.dist(detection, self.position + self.predicted_shift(t))
        return distance if distance < self.gate(t) else math.inf


def at(x):
    return np.array([x, 0.0])


def test_the_assignment_has_the_least_total_cost_where_the_nearest_first_would_not():
    left, right = PointTrack(0, at(0)), PointTrack(0, at(0.5))
    assert assign(0, [at(0.3), at(0.9)], [left, right], 3) == {0: left, 1: right}


def test_a_detection_outside_the_gate_is_unmatched_until_the_gate_has_grown():
    track = PointTrack(0, at(0))
    assert assign(0.1, [at(1)], [track], 3) == {}
    assert assign(1.0, [at(5), at(1)], [track], 3) == {1: track}


def test_the_velocity_is_extrapolated_for_a_limited_time():
    track = PointTrack(0, at(0))
    track.move_to(0.5, at(1), gain=0.5)
    assert track.predicted_shift(1.0) == pytest.approx(at(0.5))
    assert track.predicted_shift(9.0) == pytest.approx(at(Track.MAX_PREDICTION_S))


def test_a_position_that_is_unknown_leaves_the_velocity_alone_at_no_gain():
    track = PointTrack(0, at(0))
    track.move_to(1, at(np.nan), gain=0)
    assert not track.velocity.any()
