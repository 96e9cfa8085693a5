"""Detects calibration drift: a sensor that no longer stands where its calibration says."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from calibration.placement import Array, Placement
from engines.fusion.body import BodyView
from engines.fusion.geometry import length, midline, nanmean, same_posture, whitened
from engines.fusion.motion import correlation, velocities

SAMPLE_HZ, WINDOW = 5.0, 30  # each second's vote is on so many samples
MAX_GAP_M = 0.15  # between two sensors' joints, or twice the calibration's error if that is more
MAJORITY, HYSTERESIS = 0.8, 0.8  # the share of samples that decides, and of the gap that clears
# Two people in two places are one if their movements correlate in MIN_VOTES votes, and differ in
# no vote between those.
SAME_CORRELATION, OTHER_CORRELATION, MIN_VOTES = 0.8, 0.5, 8
MIN_SPEED = 0.15  # metres a second, for a low correlation to count
RAY_UNCERTAINTY = 4.0  # a camera with no depth misjudges distance, whether or not it was moved


class _Sample(NamedTuple):
    gap: float
    matched: bool  # whether the two were taken for one person
    one: Array
    other: Array


class CalibrationDriftDetector:
    """Compares each pair of sensors, on someone whom both see."""

    def __init__(self, placements: Sequence[Placement]) -> None:
        self._errors = [placement.error for placement in placements]
        pairs = combinations(range(len(placements)), 2)
        self._samples = {pair: deque[_Sample](maxlen=WINDOW) for pair in pairs}
        self._votes = Counter[tuple[int, int]]()
        self._due, self._count = -math.inf, 0
        self.gaps_m: dict[tuple[int, int], float] = {}  # for the pairs that disagree
        self.suspects: set[int] = set()

    def update(
        self,
        t: float,
        sensors: Sequence[Sequence[BodyView]],
        matches: Sequence[Sequence[BodyView]],
        last_jumps: Sequence[float],
    ) -> None:
        """Takes each sensor's views, each person's views, and when each sensor last jumped."""
        if t < self._due - 1e-3:
            return
        self._due, self._count = t + 1 / SAMPLE_HZ, self._count + 1
        # A view that may be stuck parts from the others too, and is no sign of drift.
        people = [{view.sensor: view for view in views if not view.frozen} for views in matches]
        for (a, b), samples in self._samples.items():
            if both := next((views for views in people if a in views and b in views), None):
                samples.append(_sample(both[a], both[b], matched=True))
            elif all(len(sensors[n]) == 1 and not sensors[n][0].frozen for n in (a, b)):
                samples.append(_sample(sensors[a][0], sensors[b][0], matched=False))
        if self._count % SAMPLE_HZ == 0:
            before = set(self.gaps_m)
            for pair, samples in self._samples.items():
                if len(samples) == WINDOW:
                    self._vote(pair, samples)
            if set(self.gaps_m) != before:
                self._find_suspects(last_jumps)

    def _vote(self, pair: tuple[int, int], samples: Sequence[_Sample]) -> None:
        gaps, matched, one, other = map(np.array, zip(*samples, strict=True))
        max_gap = max(MAX_GAP_M, *(2 * self._errors[sensor] for sensor in pair))
        if (gaps < HYSTERESIS * max_gap).mean() > MAJORITY:
            self._votes[pair] = 0
        elif (gaps > max_gap).mean() > MAJORITY:
            moves = velocities(one, SAMPLE_HZ), velocities(other, SAMPLE_HZ)
            similarity, speed = correlation(*moves), nanmean(length(np.array(moves)).ravel())
            if matched.all():
                self._votes[pair] = MIN_VOTES
            elif similarity > SAME_CORRELATION and same_posture(one[-1], other[-1]):
                self._votes[pair] += 1
            elif similarity < OTHER_CORRELATION and speed > MIN_SPEED:
                self._votes[pair] = 0
        if self._votes[pair] >= MIN_VOTES:
            self.gaps_m.setdefault(pair, float(np.nanmedian(gaps)))
        else:
            self.gaps_m.pop(pair, None)

    def _find_suspects(self, last_jumps: Sequence[float]) -> None:
        """Picks the fewest sensors that explain the gaps. A tie goes to the last to jump."""
        self.suspects, pairs = set(), list(self.gaps_m)
        while pairs:
            counts = Counter(sensor for pair in pairs for sensor in pair)
            worst = max(counts, key=lambda sensor: (counts[sensor], last_jumps[sensor], sensor))
            self.suspects.add(worst)
            pairs = [pair for pair in pairs if worst not in pair]


def _sample(one: BodyView, other: BodyView, *, matched: bool) -> _Sample:
    differences = midline(one.xyz) - midline(other.xyz)
    gaps = length(whitened(differences, *(RAY_UNCERTAINTY * v.uncertainty for v in (one, other))))
    return _Sample(float(nanmean(gaps)), matched, one.xyz, other.xyz)
