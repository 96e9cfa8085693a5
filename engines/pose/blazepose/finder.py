"""BlazePose: joints from colour.

The landmark network follows each person from its own last answer. New people are looked for twice
a second: by BlazePose's detector, which misses many, and at the places that depth suggests.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT
from engines.pose.blazepose.networks import CROP_SIDE, FOLLOWED, FOUND, Networks, SearchWindow
from engines.pose.finder import SEEN, TRUNK, Figure, Finder, Findings, View
from engines.pose.lifting import SHOULDERS
from engines.pose.proposals import Roi, around_figures, under_heads

SEARCH_EVERY = 0.5  # seconds
FOLLOWED_FOR = 1.0  # seconds between two frames, beyond which the last one is no guide
TRIES = 3  # places in one search at which nobody may be found
REFUSED_FOR = 3.0  # seconds before such a place is tried again
WRISTS = [JOINT["left_wrist"], JOINT["right_wrist"]]  # which it also guesses beyond the image


class PersonDetection(NamedTuple):
    """One person as the landmark network found them."""

    figure: Figure
    score: float
    roi: Roi  # for the next frame
    has_head: bool  # in the image


class BlazePose:
    """The Finder for colour images with depth."""

    def __init__(self, networks: Networks, guide: Finder | None = None) -> None:
        """The `guide` gives the medial axis and suggests people."""
        self._networks, self._guide = networks, guide
        self._followed: list[PersonDetection] = []
        self._refused: list[tuple[float, Roi]] = []
        self._t = self._searched = -math.inf

    def find(self, view: View) -> Findings:
        hints = self._guide.find(view) if self._guide else Findings(())
        if view.colour is None:
            return Findings((), hints.axis)
        if not 0 <= view.t - self._t <= FOLLOWED_FOR:
            self._followed = []
        self._t = view.t
        people: list[PersonDetection] = []
        for before in self._followed:
            detection = self._look(view, before.roi)
            trusted = detection.score > FOLLOWED and not _has_swapped(detection, before)
            if trusted and _is_new(detection, people):
                people.append(detection)
        if len(people) < len(self._followed) or not 0 <= view.t - self._searched < SEARCH_EVERY:
            self._search(view, hints, people)
        self._followed = people
        return Findings([person.figure for person in people], hints.axis)

    def _search(self, view: View, hints: Findings, people: list[PersonDetection]) -> None:
        self._searched, tries = view.t, TRIES
        self._refused = [(t, roi) for t, roi in self._refused if 0 <= view.t - t < REFUSED_FOR]
        detected = self._detect(view)
        for index, roi in enumerate(
            [*detected, *around_figures(view, hints.figures), *under_heads(view)]
        ):
            tried = [roi for _, roi in self._refused] if index >= len(detected) else []
            if any(roi.meets(other) for other in [*tried, *(person.roi for person in people)]):
                continue
            detection = self._settle(view, roi, people)
            if detection:
                people.append(detection)
                continue
            self._refused.append((view.t, roi))
            if not (tries := tries - 1):
                return

    def _settle(
        self, view: View, roi: Roi, people: list[PersonDetection]
    ) -> PersonDetection | None:
        """Looks until the crop stays put: one that holds half a person gives a phantom."""
        for _ in range(4):
            detection = self._look(view, roi)
            if detection.score < FOLLOWED or not _is_new(detection, people):
                break
            if detection.score > FOUND and detection.roi.settles_on(roi):
                return detection if detection.has_head else None
            roi = detection.roi
        return None

    def _detect(self, view: View) -> list[Roi]:
        return [
            face.roi for face in self._networks.detect(view.image, SearchWindow.around(view.image))
        ]

    def _look(self, view: View, roi: Roi) -> PersonDetection:
        [found] = self._networks.look([(view.image, roi)])
        confidence = found.confidence.copy()
        confidence[WRISTS] *= found.inside(view.image)[WRISTS]
        # Without a trunk there is no person, so one behind a bench is taken on the network's word.
        confidence[TRUNK] = confidence[TRUNK].clip(min=SEEN)
        figure = Figure(
            view.camera.transfer(found.pixels, view.small.camera).astype(np.float32),
            confidence,
            relief=found.body[:, 2].astype(np.float32),
            mask=None if found.mask is None else _uncropped(found.mask, found.to_image, view),
        )
        return PersonDetection(figure, found.score, found.roi, found.shows_head(view.image))


def _has_swapped(detection: PersonDetection, before: PersonDetection) -> bool:
    """With the head out of the image, left and right are only as good as the frames before."""
    now, then = (np.subtract(*one.figure.pixels[SHOULDERS]) for one in (detection, before))
    return not detection.has_head and now @ then < 0


def _is_new(detection: PersonDetection, people: list[PersonDetection]) -> bool:
    """False for a crop that has slid onto someone else, or shrunk to nothing."""
    gaps = (detection.figure.pixels[:3] - person.figure.pixels[:3] for person in people)
    span = np.ptp(detection.figure.pixels[:3], axis=0).max()
    return span > 3 and all(np.linalg.norm(gap, axis=1)[1:].mean() > 0.2 * span for gap in gaps)


def _uncropped(
    logits: NDArray[np.float32], to_image: NDArray[np.float64], view: View
) -> NDArray[np.bool_]:
    small = view.small.camera
    pixels = small.transfer(np.indices((small.width, small.height)).T, view.camera)
    places = np.rint((pixels - to_image[:, 2]) @ np.linalg.inv(to_image[:, :2]).T).astype(int)
    columns, rows = np.moveaxis(places.clip(-1, CROP_SIDE) + 1, -1, 0)
    return np.pad(logits > 0, 1)[rows, columns]
