"""Follows people in the image, and gives each a number that they keep.

The landmark network looks where each person should be by now. What it finds is then matched to the
people by place, size and clothes, since a crop can slide onto someone who passes in front.
"""

import math
from collections.abc import Sequence
from itertools import cycle, product

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from engines.pose.blazepose.networks import FOLLOWED, FOUND, SURE, Image, Landmarks, Networks
from engines.pose.colour.search import Search
from engines.pose.colour.sighting import Candidate
from engines.pose.lifting import HEAD
from engines.pose.proposals import Roi
from engines.pose.smoothing import gain
from engines.pose.tracking import REMEMBERED

# Seconds between two looks at a person: at least, and at most while the frames come fast enough.
SOONEST, LATEST = 0.025, 0.06
STIRRED = 0.03  # radii that a joint must have travelled to earn a look between those two
PROVEN_AFTER = 0.25  # seconds in sight before a newcomer counts
# Seconds with no sure sighting after which a second opinion is asked, and after which it is needed.
CHECKED_AFTER, DOUBTED_AFTER = 1.0, 3.0
SECONDED, AGREED = 0.75, 0.15  # its least score, and the most radii by which its joints differ
APART = 0.5  # seconds between two frames, beyond which a newcomer has no chance to be proven
# A radius, from the hips to the crown, is about 0.9 m.
NEAR, PACE = 0.8, 1.0  # a match lies within NEAR radii of the forecast, plus PACE a second unseen
STRANGE = 0.3  # a difference in colour that is someone else's, after a spell out of sight
TURNS = ((-1, 0), (1, 0), (0, -1))  # from the hips to the crown: lying either way, and upright
HEAD_RADIUS = 0.22  # radii


class ImageTrack:
    """Someone who is followed in the image."""

    def __init__(self, t: float, sighting: Candidate) -> None:
        self.number = 0  # until proven
        self.in_sight = True
        self.first = self.last = self.sure = self.looked = t
        self._turns = cycle(TURNS)
        self.start_from(sighting)

    def start_from(self, sighting: Candidate) -> None:
        """Forgets what earlier sightings have shown."""
        self.sighting = sighting
        self._size = sighting.roi.radius  # which a crop that goes wrong is slow to shrink
        self._colours = sighting.colours
        self._velocity = np.zeros(2)  # of the hips, in pixels a second
        self._speeds = np.zeros_like(sighting.landmarks.pixels)

    def is_due(self, t: float) -> bool:
        waited = t - self.looked
        if not self.in_sight:
            return waited >= LATEST + (t - self.last) / 5
        travel = np.linalg.norm(self._speeds[self.sighting.seen], axis=1).max(initial=0) * waited
        return waited >= (SOONEST if travel > STIRRED * self.sighting.roi.radius else LATEST)

    def forecast(self, t: float) -> Roi:
        return Roi(*(self.sighting.roi + self._shift(t)))

    def guess(self) -> Roi:
        """Their last place, turned another way each time: a crop cannot keep up with a fall."""
        hips = self.sighting.roi.hips
        return Roi(hips, hips + np.multiply(next(self._turns), self._size))

    def head(self, t: float) -> tuple[float, float, float]:
        """The column, row and radius of a circle around it, which grows while they are unseen."""
        column, row = self.sighting.landmarks.pixels[HEAD] + self._shift(t)
        return column, row, HEAD_RADIUS * self.sighting.roi.radius * (1 + (t - self.last) / 2)

    def unlikeness(self, t: float, sighting: Candidate) -> float:
        """About 0 for the same person, and infinite for one who cannot be."""
        own, other, unseen = self.forecast(t), sighting.roi, t - self.last
        gaps = (np.linalg.norm(other.hips - hips) for hips in (own.hips, self.sighting.roi.hips))
        ahead, behind = (float(gap) / max(own.radius, other.radius) for gap in gaps)
        differences = np.linalg.norm(sighting.colours - self._colours, axis=1) / math.sqrt(3)
        colour = float(np.nansum(differences) / max(np.isfinite(differences).sum(), 1))
        if min(ahead, behind) > NEAR + PACE * unseen or (colour > STRANGE and not self.in_sight):
            return math.inf
        doubt = 0.1 * unseen + 0.3 * (not self.number)
        return ahead + abs(math.log(other.radius / own.radius)) + 5 * colour + doubt

    def see(self, t: float, sighting: Candidate, alone: bool) -> None:
        """Someone who is not `alone` may be partly hidden, and shows another's clothes."""
        elapsed, before = max(t - self.last, 1e-6), self.sighting
        pace = (sighting.roi.hips - before.roi.hips) / elapsed
        self._velocity += gain(elapsed, 1.0 if alone else 0.2) * (pace - self._velocity)
        speeds = (sighting.landmarks.pixels - before.landmarks.pixels) / elapsed
        self._speeds += gain(elapsed, 2.0) * (speeds - self._speeds)
        known = np.where(np.isnan(self._colours), sighting.colours, self._colours)
        self._colours = known + alone * gain(elapsed, 0.2) * np.nan_to_num(sighting.colours - known)
        self._size += float(gain(elapsed, 0.2)) * (sighting.roi.radius - self._size)
        self.sighting, self.last = sighting, t

    def _shift(self, t: float) -> NDArray[np.float64]:
        return self._velocity * min(t - self.last, 1.0)


class ImageTracker:
    """Follows the people of one camera, whose frames have one size and rising times."""

    def __init__(self, networks: Networks, image: Image, numbered: int = 0) -> None:
        self.people: list[ImageTrack] = []
        self.numbered = numbered
        self._networks, self._search = networks, Search(networks, image)
        self._t = -math.inf

    def places(self, t: float) -> list[Roi]:
        """Where the landmark network must look before `follow`."""
        return [person.forecast(t) for person in self._due(t)]

    def follow(self, t: float, image: Image, looks: Sequence[Landmarks]) -> None:
        """`looks` are the answers for `places`."""
        due = self._due(t)
        self.people = [person for person in self.people if self._is_remembered(person, t)]
        resting = [person for person in self.people if person.in_sight and person not in due]
        known, sightings = [person.sighting for person in resting], list[Candidate]()
        found = (self._confirm(t, image, *pair) for pair in zip(due, looks, strict=True))
        for sighting in sorted(filter(None, found), key=lambda one: -one.landmarks.score):
            if not any(sighting.overlaps(other) for other in (*known, *sightings)):
                sightings.append(sighting)
        newcomers = self._search.find(t, image, [*known, *sightings])
        # A whole body takes the place of the part that was followed, and is matched like any other.
        for person, whole in product(self.people, newcomers):
            if person.in_sight and whole.is_whole_of(person.sighting):
                person.start_from(whole)
        resting = [person for person in resting if person.sighting in known]
        sightings = [one for one in sightings if not any(n.is_whole_of(one) for n in newcomers)]
        sightings = _uncovered([*sightings, *newcomers], known)

        matches = _match(t, sightings, [one for one in self.people if one not in resting])
        for person in due:
            person.looked, person.in_sight = t, False
        for index, sighting in enumerate(sightings):
            if match := matches.get(index):
                others = (one for one in (*known, *sightings) if one is not sighting)
                match.see(t, sighting, not any(_is_beside(sighting, one) for one in others))
                match.looked, match.in_sight = t, True
                match.sure = t if sighting in newcomers else match.sure
            elif sighting in newcomers:
                self.people.append(ImageTrack(t, sighting))
        for person in self.people:
            proven = person.sure - person.first >= PROVEN_AFTER or t - self._t > APART
            if person.in_sight and proven and not person.number:
                person.number = self.numbered = self.numbered + 1
        self._t = t

    def _due(self, t: float) -> list[ImageTrack]:
        return [one for one in self.people if self._is_remembered(one, t) and one.is_due(t)]

    def _is_remembered(self, person: ImageTrack, t: float) -> bool:
        return t - person.last <= REMEMBERED and bool(person.number or person.in_sight)

    def _confirm(
        self, t: float, image: Image, person: ImageTrack, found: Landmarks
    ) -> Candidate | None:
        """Someone who was just lost may have stopped, and a crop that jumps needs a second look."""
        aimed = person.forecast(t)
        if found.score <= FOLLOWED and not aimed.settles_on(person.sighting.roi):
            [found] = self._networks.look([(image, aimed := person.sighting.roi)])
        if found.score > FOLLOWED and not found.roi.settles_on(aimed, 0.3):
            [found] = self._networks.look([(image, found.roi)])
        sighting = Candidate.of(found, image) if found.score > FOLLOWED else None
        if sighting and self._is_sure(t, image, person, found):
            person.sure = t
        elif person.number and (not sighting or t - person.sure > CHECKED_AFTER):
            sighting = self._recover(t, image, person) or sighting
        return sighting if t - person.sure < DOUBTED_AFTER else None

    def _recover(self, t: float, image: Image, person: ImageTrack) -> Candidate | None:
        roi = person.guess()
        for _ in range(3):
            [found] = self._networks.look([(image, roi)])
            if found.score < FOLLOWED / 2:
                break
            if found.score > FOUND and found.roi.settles_on(roi, 0.2):
                if (sighting := Candidate.of(found, image)) and self._is_seconded(image, found):
                    person.sure = t
                    return sighting
                break
            roi = found.roi
        return None

    def _is_sure(self, t: float, image: Image, person: ImageTrack, found: Landmarks) -> bool:
        """A crop that is left behind on the furniture would otherwise stay there for good."""
        due = t - person.sure >= (CHECKED_AFTER if person.number else PROVEN_AFTER)
        return found.score > SURE or (due and self._is_seconded(image, found))

    def _is_seconded(self, image: Image, found: Landmarks) -> bool:
        score, gap = self._networks.second_opinion(image, found)
        return min(score, found.score) > SECONDED and gap < AGREED


def _match(
    t: float, sightings: Sequence[Candidate], people: Sequence[ImageTrack]
) -> dict[int, ImageTrack]:
    costs = np.array([[one.unlikeness(t, each) for one in people] for each in sightings])
    costs = costs.reshape(len(sightings), len(people))
    pairs = zip(*linear_sum_assignment(costs.clip(max=10)), strict=True)
    return {row: people[column] for row, column in pairs if np.isfinite(costs[row, column])}


def _uncovered(sightings: Sequence[Candidate], others: Sequence[Candidate]) -> list[Candidate]:
    """One that lies within a larger body is a part of it, or is hidden behind it."""
    return [
        one
        for one in sightings
        if not any(o.roi.radius > one.roi.radius and o.covers(one) for o in (*sightings, *others))
    ]


def _is_beside(one: Candidate, other: Candidate) -> bool:
    gap = np.linalg.norm(one.roi.hips - other.roi.hips)
    return bool(gap < 0.35 * (one.roi.radius + other.roi.radius))
