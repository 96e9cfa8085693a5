"""Searches for people who are not tracked yet, within a budget of network runs.

BlazePose's detector needs a face, and a large one. So the search goes where something moves, and
there runs the landmark network too, which finds a back. A slow sweep finds those who keep still.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, cycle

import numpy as np

from calibration.kinematics import Array
from engines.pose.blazepose.networks import (
    MIN_DETECTION_SCORE,
    MIN_TRACKING_SCORE,
    SURE_SCORE,
    Face,
    Image,
    Networks,
    SearchWindow,
)
from engines.pose.colour.candidate import Candidate
from engines.pose.colour.motion import BoundingBox, MotionDetector
from engines.pose.proposals import Roi
from engines.tracking.tracks import MAX_UNSEEN_S

SEARCH_INTERVAL_S, SWEEP_INTERVAL_S = 0.29, 0.55
RUNS_PER_S, MAX_RUNS, FIRST_RUNS = 6, 16, 40  # the budget, for both networks together
MIN_FACE_LOG_ODDS, CLEAR_FACE_LOG_ODDS = -1.0, 0.5  # of the detector
NO_FACE = -math.inf  # the log odds of an ROI that motion proposes
MIN_SCORE_WITH_FACE = 0.7  # in place of MIN_DETECTION_SCORE, since a bench lowers the score
UPRIGHT_COSINE, HEAD_DOWN_COSINE = 0.7, -0.35  # between the spine and the image's up
MAX_FLIP_ERROR = 0.1  # radii
RETRY_AFTER_S = 5.0  # before the sweep tries an ROI again in which nobody was found
MAX_REFINEMENTS = 4  # runs of the landmark network in which an ROI must converge


class PersonSearch:
    """One camera's search for newcomers."""

    def __init__(self, networks: Networks, image: Image) -> None:
        self._networks, self._motion = networks, MotionDetector()
        self._wide = [SearchWindow.around(image), *_tiles(image, 2)]
        self._windows = chain.from_iterable(zip(cycle(_tiles(image, 4)), cycle(self._wide)))
        self._last_search = self._last_sweep = -math.inf
        self._budget = 0.0
        self._rejected: list[tuple[float, Roi]] = []

    def find(self, t: float, image: Image, known: Sequence[Candidate]) -> list[Candidate]:
        """Returns the people who are not among the `known`. The first call searches everywhere."""
        if t - self._last_search < SEARCH_INTERVAL_S:
            return []
        first = self._last_search == -math.inf
        earned = self._budget + RUNS_PER_S * (t - self._last_search)
        self._budget, self._last_search = FIRST_RUNS if first else min(earned, MAX_RUNS), t
        self._rejected = [(then, roi) for then, roi in self._rejected if t - then < RETRY_AFTER_S]
        people, regions = list(known), self._motion.regions(t, image, [one.box for one in known])
        if t - self._last_sweep >= SWEEP_INTERVAL_S:
            self._sweep(t, image, people)
        for region in regions:
            if self._budget >= MAX_REFINEMENTS:  # with fewer, a real person's ROI may not converge
                any(self._detect_at(image, one, people) for one in self._proposals(image, region))
        return people[len(known) :]

    def _sweep(self, t: float, image: Image, people: list[Candidate]) -> None:
        """Runs the face detector on the next window, and adds whoever it leads to."""
        first, waited = self._last_sweep == -math.inf, t - self._last_sweep
        windows, self._last_sweep = self._wide if first else [next(self._windows)], t
        if not first and waited > MAX_UNSEEN_S:  # a time-lapse, or a stream that stalled
            windows = [self._wide[0], *windows]
        faces = [face for window in windows for face in self._faces(image, window)]
        for face in sorted(faces, key=lambda face: -face.log_odds):
            is_new = not any(face.roi.overlaps(roi) for _, roi in self._rejected)
            is_worth_a_try = is_new or face.log_odds > CLEAR_FACE_LOG_ODDS
            if is_worth_a_try and not self._detect_at(image, face, people):
                self._rejected.append((t, face.roi))

    def _proposals(self, image: Image, region: BoundingBox) -> Iterator[Face]:
        """Yields ROIs for a moving region, likeliest first: upright, with a face, or lying."""
        (width, height), centre = region.high - region.low, (region.low + region.high) / 2
        if height > 0.8 * width:
            yield _faceless(centre, centre - (0, 0.55 * height))
        side = max(2.0 * height, 1.3 * width, max(image.shape) / 4)
        yield from self._faces(image, SearchWindow(centre[0], centre[1], side))
        if width > 1.3 * height:
            yield from (_faceless(centre, centre - (x * width, 0)) for x in (-0.55, 0.55))

    def _faces(self, image: Image, window: SearchWindow) -> list[Face]:
        self._budget -= 1
        return list(self._networks.detect(image, window, MIN_FACE_LOG_ODDS))

    def _detect_at(self, image: Image, face: Face, people: list[Candidate]) -> bool:
        """Adds whoever is in the ROI to `people`, and returns whether there was someone.

        The network runs until its ROI converges, since half a person gives a false detection.
        """
        if self._budget < 1 or any(face.roi.overlaps(person.roi) for person in people):
            return False
        for roi, found in self._networks.refine(image, face.roi, MAX_REFINEMENTS):
            self._budget -= 1
            candidate = Candidate.of(found, image)
            if found.score < MIN_TRACKING_SCORE / 2 or _is_tracked(candidate, people):
                break
            min_score = _min_score(found.roi, face)
            converged = found.roi.is_close_to(roi) and found.shows_head(image)
            if candidate and converged and found.score > min_score:
                self._budget -= 1
                score, error = self._networks.flip_test(image, found)
                if passed := score > min_score and error < MAX_FLIP_ERROR:
                    people.append(candidate)
                return passed
        return False


def _faceless(hips: Array, crown: Array) -> Face:
    return Face(Roi(hips, crown), NO_FACE, crown)


def _is_tracked(found: Candidate | None, people: Sequence[Candidate]) -> bool:
    return any(found and found.overlaps(one) and not found.is_whole_of(one) for one in people)


def _min_score(roi: Roi, face: Face) -> float:
    """Returns the score that a newcomer needs. A hand can look like someone head down."""
    has_face = face.log_odds > CLEAR_FACE_LOG_ODDS and roi.is_close_to(face.roi, radii=0.3)
    upwards = (roi.hips - roi.crown)[1] / max(roi.radius, 1)
    if upwards > UPRIGHT_COSINE:
        return MIN_SCORE_WITH_FACE if has_face else MIN_DETECTION_SCORE
    return SURE_SCORE if has_face or upwards > HEAD_DOWN_COSINE else math.inf


def _tiles(image: Image, zoom: int) -> list[SearchWindow]:
    """Returns overlapping squares, in which a face is `zoom` times as large as in the image."""
    height, width, _ = image.shape
    side = max(width, height) / zoom
    columns, rows = (
        np.linspace(side / 2, span - side / 2, math.ceil(1.3 * span / side))
        if span > side
        else [span / 2]
        for span in (width, height)
    )
    return [SearchWindow(column, row, side) for row in rows for column in columns]
