"""Tracking by detection: constant-velocity prediction, gating and linear assignment."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from calibration.kinematics import Array

MAX_UNSEEN_S = 2.0  # for which a track that is not detected can still be matched by its position

Detection = TypeVar("Detection")
AnyTrack = TypeVar("AnyTrack", bound="Track[Any]")


class Track(ABC, Generic[Detection]):
    """One person's position and velocity. A subclass says how well a detection fits them."""

    GATE, GATE_GROWTH = 0.6, 0.7  # the radius in metres, and its growth for each second unseen
    MAX_PREDICTION_S = 1.0  # the velocity is not extrapolated for longer

    def __init__(self, t: float, position: Array) -> None:
        self.number = 0  # counts from 1; 0 until the track is confirmed
        self.first_seen = self.last_seen = t
        self.position, self.velocity = position, np.zeros(len(position))

    @abstractmethod
    def association_cost(self, t: float, detection: Detection) -> float:
        """Returns about 0 for the same person, and infinity for a detection outside the gate."""

    def gate(self, t: float) -> float:
        """Returns how far from the predicted position a matching detection may lie."""
        return self.GATE + self.GATE_GROWTH * (t - self.last_seen)

    def predicted_shift(self, t: float) -> Array:
        """Returns how far the person has moved since they were last seen, at constant velocity."""
        return self.velocity * min(t - self.last_seen, self.MAX_PREDICTION_S)

    def elapsed(self, t: float) -> float:
        """Returns the seconds since the last detection, never 0, so that they can divide."""
        return max(t - self.last_seen, 1e-6)

    def move_to(self, t: float, position: Array, gain: float | Array) -> None:
        """Takes a measured position. `gain` is the weight of the velocity that it implies."""
        if gain:
            self.velocity += gain * ((position - self.position) / self.elapsed(t) - self.velocity)
        self.position, self.last_seen = position, t


def assign(
    t: float, detections: Sequence[Detection], tracks: Sequence[AnyTrack], unmatched_cost: float
) -> dict[int, AnyTrack]:
    """Returns each matched detection's track, by the detection's index, at the least total cost.

    A pair outside the gate counts as `unmatched_cost`, and is left out of the result.
    """
    if not detections or not tracks:
        return {}
    costs = np.array([[track.association_cost(t, one) for track in tracks] for one in detections])
    return {row: tracks[column] for row, column in cheapest_pairs(costs, unmatched_cost).items()}


def cheapest_pairs(costs: Array, unmatched_cost: float) -> dict[int, int]:
    """Returns each matched row's column, one to one and at the least total cost.

    A pair of infinite cost counts as `unmatched_cost`, and is left out of the result.
    """
    rows, columns = linear_sum_assignment(costs.clip(max=unmatched_cost))
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {row: column for row, column in pairs if math.isfinite(costs[row, column])}
