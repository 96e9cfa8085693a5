"""Finds a camera's tilt, roll and height from the people whom it sees upright."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibration.camera import Mounting
from calibration.kinematics import unit
from calibration.poses import JOINT
from engines.pose.lifting import HIPS, NECK, PELVIS, Joints

KNEES, ANKLES = (
    [JOINT[f"{side}_{part}"] for side in ("left", "right")] for part in ("knee", "ankle")
)
ANKLE_HEIGHT, PELVIS_HEIGHT = 0.09, 0.92  # metres, of someone who stands

TILTS, MOST_ROLL = (-25, 70), 35  # degrees: a body that points any other way is not upright
USUAL = Mounting(1.5, 10)  # until somebody has been seen
CELL = 0.1  # radians of the view, within which a person says the same thing again
MEMORY = 5.0  # seconds of sightings that a cell averages
FULL_VOTE = 0.5  # seconds of standing that give a cell its whole vote
ROUGH = 0.03  # the worth of someone who sits or whose legs are hidden, beside one who stands
AGREES = 8.0  # degrees from the answer at which a cell's vote is halved
SETTLES_IN = 0.5  # seconds; a sudden new tilt would look like a movement


class Vote(NamedTuple):
    """What the people in one part of the view say."""

    seconds: float
    angles: NDArray[np.float64]  # (2,) tilt and roll in degrees
    floor: NDArray[np.float64]  # (3,) a point on it, in the camera's frame


def is_standing(joints: Joints, seen: NDArray[np.bool_]) -> bool:
    """Whether the body is straight from the neck to the ankles, whichever way that points."""
    if not (seen[KNEES] & seen[ANKLES]).any():
        return False
    chain = np.array([joints[NECK], *(joints[pair].mean(axis=0) for pair in (HIPS, KNEES, ANKLES))])
    length = np.linalg.norm(chain[0] - chain[-1])
    straight = length > 0.965 * np.linalg.norm(np.diff(chain, axis=0), axis=1).sum()
    return bool(straight and length > 1.1 and np.linalg.norm(np.subtract(*joints[ANKLES])) < 0.7)


class MountingEstimator:
    """Each part of the view has one vote, so that someone who leans or lies there for an hour
    weighs less than one who walks by. A tilt that was given is kept.
    """

    def __init__(self, given: Mounting, start: Mounting | None = None) -> None:
        """`start` is the best guess until somebody has been seen."""
        self._given = given if given.knows_tilt else None
        self._votes: dict[tuple[int, int, bool], Vote] = {}
        self._t = self._counted = -math.inf
        usual = Mounting(USUAL.height, (self._given or USUAL).tilt)
        self._mounting = self._answer = start or usual

    def see(self, elapsed: float, joints: Joints, seen: NDArray[np.bool_]) -> None:
        """`joints` are in the camera's frame, and stand for `elapsed` seconds."""
        standing, feet = is_standing(joints, seen), joints[ANKLES].mean(axis=0)
        shins = (joints[KNEES] - joints[ANKLES])[seen[KNEES] & seen[ANKLES]]
        up = unit(joints[NECK] - (feet if standing else joints[PELVIS] - shins.sum(axis=0) / 2))
        said = Mounting.above(up, 0)
        if not (TILTS[0] < said.tilt < TILTS[1] and abs(said.roll) < MOST_ROLL):
            return
        floor = feet - ANKLE_HEIGHT * up if len(shins) else joints[PELVIS] - PELVIS_HEIGHT * up
        column, row = np.rint(unit(joints[PELVIS])[:2] / CELL).astype(int)
        # Few cameras are rolled, and many people who sit lean to one side.
        new = Vote(elapsed, np.array([said.tilt, said.roll if standing else 0.0]), floor)
        if old := self._votes.get((column, row, standing)):
            share = elapsed / (old.seconds + elapsed)
            angles, floor = (
                a + share * (b - a) for a, b in ((old.angles, new.angles), (old.floor, floor))
            )
            new = Vote(min(old.seconds + elapsed, MEMORY), angles, floor)
        self._votes[column, row, standing] = new

    def mounting(self, t: float) -> Mounting:
        if self._votes and not 0 <= t - self._counted < SETTLES_IN:
            self._answer, self._counted = self._count(), t
        share, self._t = 1 - math.exp(-abs(t - self._t) / SETTLES_IN), t
        now, answer = (np.array([m.height, m.tilt, m.roll]) for m in (self._mounting, self._answer))
        self._mounting = Mounting(*(now + share * (answer - now)).tolist())
        return self._mounting

    def _count(self) -> Mounting:
        """The angles with the most support. Between equals, the more usual win."""
        seconds, angles, floors = map(np.array, zip(*self._votes.values(), strict=True))
        worth = np.where([standing for _, _, standing in self._votes], 1, ROUGH)
        weights = (
            worth * np.minimum(seconds / FULL_VOTE + 0.2, 1) * _support(angles, (USUAL.tilt, 0), 40)
        )
        if self._given:
            tilt, roll = self._given.tilt, self._given.roll
        else:
            best = angles[(_support(angles[:, None], angles, AGREES) @ weights).argmax()]
            for _ in range(3):
                best = np.average(angles, 0, weights * _support(angles, best, AGREES))
            # A rough vote that stands alone is only half believed.
            tilt, roll = np.average([best, (USUAL.tilt, 0)], 0, [weights.sum(), ROUGH / 2])
        weights *= _support(angles, (tilt, roll), AGREES)
        below = -floors @ Mounting(0, tilt, roll).rotation[2]
        return Mounting(float(np.average(below, weights=weights)), float(tilt), float(roll))


def _support(
    angles: NDArray[np.float64], other: ArrayLike, halved_at: float
) -> NDArray[np.float64]:
    return 1 / (1 + (np.subtract(angles, other) ** 2).sum(axis=-1) / halved_at**2)
