"""Notices a sensor that no longer stands where its calibration says."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from calibration.placement import Array, Placement
from engines.fusion.body import BodyView
from engines.fusion.geometry import ALIKE, discounted, length, mean_seen, midline, unlike
from engines.fusion.motion import likeness, velocities

RATE = 5.0  # looks a second
LOOKS = 30  # on which a verdict rests
TOLERATED = 0.15  # metres, or twice the calibration's error if that is more
# Two people in two places are one if they move alike in PROOFS verdicts, and apart in none between.
SAME_MOVEMENT, OTHER_MOVEMENT, PROOFS = 0.8, 0.5, 8
MOVING = 0.15  # metres a second
ALONG_RAYS = 4.0  # a camera with no depth misjudges distance, knocked or not


class _Look(NamedTuple):
    gap: float
    matched: bool  # whether the two were taken for one person
    one: Array
    other: Array


class KnockDetector:
    """Compares each two sensors, on someone whom both see."""

    def __init__(self, placements: Sequence[Placement]) -> None:
        self._errors = [placement.error for placement in placements]
        pairs = combinations(range(len(placements)), 2)
        self._looks = {pair: deque[_Look](maxlen=LOOKS) for pair in pairs}
        self._proofs = Counter[tuple[int, int]]()
        self._due, self._count = -math.inf, 0
        self.apart: dict[tuple[int, int], float] = {}  # metres, for the pairs that disagree
        self.suspects: set[int] = set()

    def see(
        self,
        t: float,
        sensors: Sequence[Sequence[BodyView]],
        matches: Sequence[Sequence[BodyView]],
        leapt: Sequence[float],
    ) -> None:
        """`matches` are each person's views. `leapt` is when each sensor's last leapt from them."""
        if t < self._due - 1e-3:
            return
        self._due, self._count = t + 1 / RATE, self._count + 1
        # A view that may be stuck parts from the others too, and is no sign of a knock.
        people = [{seen.sensor: seen for seen in views if not seen.frozen} for views in matches]
        for (a, b), looks in self._looks.items():
            if both := next((views for views in people if a in views and b in views), None):
                looks.append(_look(both[a], both[b], matched=True))
            elif all(len(sensors[n]) == 1 and not sensors[n][0].frozen for n in (a, b)):
                looks.append(_look(sensors[a][0], sensors[b][0], matched=False))
        if self._count % RATE == 0:
            before = set(self.apart)
            for pair, looks in self._looks.items():
                if len(looks) == LOOKS:
                    self._judge(pair, looks)
            if set(self.apart) != before:
                self._blame(leapt)

    def _judge(self, pair: tuple[int, int], looks: Sequence[_Look]) -> None:
        gaps, matched, one, other = map(np.array, zip(*looks, strict=True))
        tolerated = max(TOLERATED, *(2 * self._errors[sensor] for sensor in pair))
        if (gaps < 0.8 * tolerated).mean() > 0.8:
            self._proofs[pair] = 0
        elif (gaps > tolerated).mean() > 0.8:
            moves = velocities(one, RATE), velocities(other, RATE)
            alike, moving = likeness(*moves), mean_seen(length(np.array(moves)).ravel()) > MOVING
            if matched.all():
                self._proofs[pair] = PROOFS
            elif alike > SAME_MOVEMENT and unlike(one[-1], other[-1]) < ALIKE:
                self._proofs[pair] += 1
            elif alike < OTHER_MOVEMENT and moving:
                self._proofs[pair] = 0
        if self._proofs[pair] >= PROOFS:
            self.apart.setdefault(pair, float(np.nanmedian(gaps)))
        else:
            self.apart.pop(pair, None)

    def _blame(self, leapt: Sequence[float]) -> None:
        """The fewest sensors that explain it. Of two, the one that leapt, or else the later."""
        self.suspects, pairs = set(), list(self.apart)
        while pairs:
            counts = Counter(sensor for pair in pairs for sensor in pair)
            worst = max(counts, key=lambda sensor: (counts[sensor], leapt[sensor], sensor))
            self.suspects.add(worst)
            pairs = [pair for pair in pairs if worst not in pair]


def _look(one: BodyView, other: BodyView, *, matched: bool) -> _Look:
    differences = midline(one.xyz) - midline(other.xyz)
    gaps = length(discounted(differences, ALONG_RAYS * one.doubt, ALONG_RAYS * other.doubt))
    return _Look(float(mean_seen(gaps)), matched, one.xyz, other.xyz)
