"""Finds a recording's rotation from the people in a few of its pictures.

One picture cannot tell a turned camera from someone who lies. But whoever lies stays in one place,
is seldom in company, and is on the floor, so it takes one of those signs to turn a picture.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from calibration.kinematics import Array
from calibration.skeleton import KNEES, NECK, PELVIS, WRISTS
from engines.pose.blazepose.networks import Image, Networks, SearchWindow
from engines.pose.colour.candidate import Candidate
from engines.pose.colour.confirmation import person_log_odds
from engines.pose.colour.mounting import is_standing
from engines.pose.colour.search import MAX_REFINEMENTS, MIN_SCORE_WITH_FACE
from engines.pose.rotation.bodies import implied_rotation

Pictures = Callable[[int], Iterable[Image]]  # about so many, spread over the recording, in order

FIRST_PICTURES, ALL_PICTURES = 12, 48  # the second pass is for a recording that looks turned
MAX_PEOPLE = 3  # that are looked at in one picture
MIN_FACE_LOG_ODDS, MIN_PERSON_LOG_ODDS = 1.5, 3.0  # an arm seldom gets both
MIN_SIGHTINGS, MIN_STILL_SIGHTINGS = 4, 8  # the second is for someone who stays in one place
# In radii, from the hips to the crown: how far someone must walk, or move their hands or trunk.
MIN_TRAVEL, MIN_ACTIVITY = 0.7, 0.2
USUAL_DISTANCE = 3  # radii from the camera, by which a change of size counts as travel
FLOOR_ROW = 0.65  # the share of the picture's height, below which a body may well be on the floor


class Sighting(NamedTuple):
    """One person in one picture, who would stand or sit after this rotation."""

    picture: int
    rotation: int
    hips: Array  # (2,) pixels
    radius: float
    limbs: Array  # (3, 2) the neck and the wrists, in radii from the hips; NaN if not seen
    rows: int  # of the picture
    may_stand: bool  # their legs are straight, or hidden


def find_rotation(networks: Networks, pictures: Pictures) -> int:
    """The rotation that the people show, or 0 in doubt. It stops if the first one is upright."""
    first = next(_sightings(networks, pictures(FIRST_PICTURES)), None)
    if not (first and first.rotation):
        return 0
    groups: dict[int, list[Sighting]] = {}  # in the order in which they are first seen
    for one in _sightings(networks, pictures(ALL_PICTURES)):
        groups.setdefault(one.rotation, []).append(one)
    walking = [rotation for rotation, group in groups.items() if _walks(group)]
    if 0 in groups:  # in a turned picture, that is someone who has fallen
        return walking[0] if walking == [*groups][:1] else 0
    likely = [rotation for rotation, group in groups.items() if len(group) >= MIN_SIGHTINGS]
    if 180 not in likely:  # with someone head down and nobody upright, it cannot be right as it is
        likely = [rotation for rotation in likely if _is_up(groups[rotation])]
    return next(iter(walking or likely), 0)


def _sightings(networks: Networks, pictures: Iterable[Image]) -> Iterator[Sighting]:
    for number, image in enumerate(pictures):
        for person in _people(networks, image):
            found, (hips, _), radius = person.landmarks, person.roi, person.roi.radius
            pixels = np.where(person.seen[:, None], found.pixels, np.nan)
            pixels[[PELVIS, NECK]] = found.pixels[[PELVIS, NECK]]
            if (rotation := implied_rotation(pixels, found.body)) is not None:
                may_stand = is_standing(found.body, person.seen) or not person.seen[KNEES].any()
                limbs = (pixels[[NECK, *WRISTS]] - hips) / radius
                yield Sighting(number, rotation, hips, radius, limbs, len(image), may_stand)


def _people(networks: Networks, image: Image) -> list[Candidate]:
    """The face detector finds a head whichever way up it is, so no picture needs turning."""
    people: list[Candidate] = []
    faces = networks.detect(image, SearchWindow.around(image), MIN_FACE_LOG_ODDS)
    for face in islice(faces, MAX_PEOPLE):
        tries = networks.refine(image, face.roi, MAX_REFINEMENTS)
        found = next((found for roi, found in tries if found.roi.is_close_to(roi)), None)
        if not (found and found.score > MIN_SCORE_WITH_FACE and found.shows_head(image)):
            continue
        person = Candidate.of(found, image)
        if not person or any(map(person.overlaps, people)):
            continue
        if person_log_odds(networks, image, found) > MIN_PERSON_LOG_ODDS:
            people.append(person)
    return people


def _walks(group: Sequence[Sighting]) -> bool:
    """Whether they stand in places that are far apart. A fall moves people too, but bent."""
    if not (standing := [one for one in group if one.may_stand]):
        return False
    hips, radii = np.array([one.hips for one in standing]), [one.radius for one in standing]
    return _extent(np.c_[hips / np.median(radii), USUAL_DISTANCE * np.log(radii)]) > MIN_TRAVEL


def _is_up(group: Sequence[Sighting]) -> bool:
    """Whether they have company, or are active where the picture is unlikely to show the floor."""
    if len(group) < MIN_STILL_SIGHTINGS:
        return False
    if len(group) - len({one.picture for one in group}) >= MIN_SIGHTINGS:
        return True
    limbs = np.array([one.limbs for one in group]).swapaxes(0, 1)
    is_active = max(_extent(limb[np.isfinite(limb[:, 0])]) for limb in limbs) > MIN_ACTIVITY
    return is_active and bool(np.median([one.hips[1] / one.rows for one in group]) < FLOOR_ROW)


def _extent(points: Array) -> float:
    """The diagonal of the box around (n, d) points, less the outermost on each side."""
    if len(points) < MIN_SIGHTINGS:
        return 0.0
    ordered = np.sort(points, axis=0)
    return float(np.linalg.norm(ordered[-2] - ordered[1]))
