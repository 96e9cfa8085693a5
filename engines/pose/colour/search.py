"""Looks for people whom nobody follows yet, within a budget of network runs.

BlazePose's detector needs a face, and a large one. So the search goes where something moves, and
there asks the landmark network too, which knows a back. A slow sweep finds those who keep still.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, cycle

import numpy as np

from engines.pose.blazepose.networks import (
    FOLLOWED,
    FOUND,
    SURE,
    Face,
    Image,
    Networks,
    SearchWindow,
)
from engines.pose.colour.motion import BoundingBox, MotionDetector
from engines.pose.colour.sighting import Candidate
from engines.pose.proposals import Roi
from engines.pose.tracking import REMEMBERED

EVERY, SWEEP_EVERY = 0.29, 0.55  # seconds
RUNS_A_SECOND, RUNS_SAVED, RUNS_AT_FIRST = 6, 16, 40  # of either network
NOTICED, CLEAR = -1.0, 0.5  # the detector's log odds that earn a look, and that are a clear face
WITH_A_FACE = 0.7  # the score that then takes the place of FOUND: a bench lowers it
AGREED = 0.1  # radii within which a second opinion must put the joints
REFUSED_FOR = 5.0  # seconds before the sweep tries a place again at which nobody was
STEPS = 4  # looks in which a crop must come to rest
GUESS = -math.inf  # the log odds of a face, at a place that motion suggests


class Search:
    """One camera's search for newcomers."""

    def __init__(self, networks: Networks, image: Image) -> None:
        self._networks, self._motion = networks, MotionDetector()
        self._wide = [SearchWindow.around(image), *_tiles(image, 2)]
        self._sweep = chain.from_iterable(zip(cycle(_tiles(image, 4)), cycle(self._wide)))
        self._searched = self._swept = -math.inf
        self._runs = 0.0
        self._refused: list[tuple[float, Roi]] = []

    def find(self, t: float, image: Image, known: Sequence[Candidate]) -> list[Candidate]:
        """Those who are not among the `known`. The first call searches the whole image."""
        if t - self._searched < EVERY:
            return []
        first = self._searched == -math.inf
        earned = self._runs + RUNS_A_SECOND * (t - self._searched)
        self._runs, self._searched = RUNS_AT_FIRST if first else min(earned, RUNS_SAVED), t
        self._refused = [(then, roi) for then, roi in self._refused if t - then < REFUSED_FOR]
        people, regions = list(known), self._motion.regions(t, image, [one.box for one in known])
        if t - self._swept >= SWEEP_EVERY:
            windows = self._wide if first else [next(self._sweep)]
            if not first and t - self._swept > REMEMBERED:  # a time-lapse, or a stream that stalled
                windows = [self._wide[0], *windows]
            self._swept = t
            faces = [face for window in windows for face in self._detect(image, window)]
            for face in sorted(faces, key=lambda face: -face.log_odds):
                refused = any(face.roi.meets(other) for _, other in self._refused)
                if (face.log_odds > CLEAR or not refused) and not self._try(image, face, people):
                    self._refused.append((t, face.roi))
        for region in regions:
            # A whole try is worth waiting for: the crop of someone real takes a few looks to rest.
            if self._runs >= STEPS:
                any(self._try(image, place, people) for place in self._places(image, region))
        return people[len(known) :]

    def _places(self, image: Image, region: BoundingBox) -> Iterator[Face]:
        """The likeliest first: upright and whole, with a face, or lying either way."""
        (width, height), centre = region.high - region.low, (region.low + region.high) / 2
        if height > 0.8 * width:
            yield Face(Roi(centre, centre - (0, 0.55 * height)), GUESS)
        side = max(2.0 * height, 1.3 * width, max(image.shape) / 4)
        yield from self._detect(image, SearchWindow(centre[0], centre[1], side))
        if width > 1.3 * height:
            yield from (Face(Roi(centre, centre - (x * width, 0)), GUESS) for x in (-0.55, 0.55))

    def _detect(self, image: Image, window: SearchWindow) -> list[Face]:
        self._runs -= 1
        return list(self._networks.detect(image, window, NOTICED))

    def _try(self, image: Image, face: Face, people: list[Candidate]) -> bool:
        """Adds whoever is there. It looks until the crop rests: half a person gives a phantom."""
        roi = face.roi
        if self._runs < 1 or any(roi.meets(person.roi) for person in people):
            return False
        for _ in range(STEPS):
            self._runs -= 1
            [found] = self._networks.look([(image, roi)])
            sighting = Candidate.of(found, image)
            if found.score < FOLLOWED / 2 or (sighting and _is_followed(sighting, people)):
                break
            has_face = face.log_odds > CLEAR and found.roi.settles_on(face.roi, 0.3)
            needed = _needed(found.roi, has_face)
            rests = found.roi.settles_on(roi) and found.shows_head(image)
            if sighting and rests and found.score > needed:
                self._runs -= 1
                score, gap = self._networks.second_opinion(image, found)
                if agreed := score > needed and gap < AGREED:
                    people.append(sighting)
                return agreed
            roi = found.roi
        return False


def _is_followed(sighting: Candidate, people: Sequence[Candidate]) -> bool:
    return any(sighting.overlaps(one) and not sighting.is_whole_of(one) for one in people)


def _needed(roi: Roi, has_face: bool) -> float:
    """The least score. A hand that reaches into the picture looks like someone head down."""
    upwards = (roi.hips - roi.crown)[1] / max(roi.radius, 1)
    if upwards > 0.7:
        return WITH_A_FACE if has_face else FOUND
    return SURE if has_face or upwards > -0.35 else math.inf


def _tiles(image: Image, zoom: int) -> list[SearchWindow]:
    """Overlapping squares, in which a face is `zoom` times as large as in the whole image."""
    height, width, _ = image.shape
    side = max(width, height) / zoom
    columns, rows = (
        np.linspace(side / 2, span - side / 2, math.ceil(1.3 * span / side))
        if span > side
        else [span / 2]
        for span in (width, height)
    )
    return [SearchWindow(column, row, side) for row in rows for column in columns]
