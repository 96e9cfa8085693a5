"""Finds a camera's tilt, roll and height from the people whom it sees upright."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibration.camera import Mounting
from calibration.kinematics import Array, unit
from calibration.skeleton import ANKLES, ELBOWS, HIPS, KNEES, NECK, PELVIS, SHOULDERS, Joints

ANKLE_HEIGHT_M, PELVIS_HEIGHT_M = 0.09, 0.92  # of someone who stands
MIN_SCALE, MAX_SCALE = 0.6, 1.45  # of the average body: feet that imply another are off the floor
MIN_STRAIGHTNESS = 0.965  # of someone who stands: neck to ankles, against the path between them
MIN_STANDING_HEIGHT_M, MAX_STRIDE_M = 1.1, 0.7  # from neck to ankles, and from ankle to ankle
MIN_TILT, MAX_TILT, MAX_ROLL = -25, 100, 35  # degrees: a body that implies more is not upright
STEEP_TILT, OVERHEAD_TILT = 50, 70  # degrees that a stoop and a fall can imply for a level camera
MIN_HANGING_COSINE = 0.8  # between the trunk and an upper arm that hangs along it
PRIOR, PRIOR_WIDTH = Mounting(1.5, 10), 40  # the usual mounting, and its spread in degrees
CELL_RADIANS = 0.1  # the view is divided into cells of this size, each with one vote
FULL_VOTE_S, MAX_VOTE_S = 0.5, 5.0  # of detections that give a cell its vote, and that it averages
NOT_STANDING_WEIGHT = 0.03  # of someone who sits or whose legs are hidden
VOTE_WIDTH = 8.0  # degrees from the estimate at which a vote has half of its weight
SMOOTHING_S = 0.5  # a sudden new tilt would look like a movement


class Vote(NamedTuple):
    """The mounting that the people in one cell of the view imply."""

    seconds: float
    angles: Array  # (2,) tilt and roll in degrees
    floor: Array  # (3,) a point on it, in the camera's frame


def is_standing(joints: Joints, seen: NDArray[np.bool_]) -> bool:
    """Whether the body is straight from the neck to the ankles, whichever way that points."""
    if not (seen[KNEES] & seen[ANKLES]).any():
        return False
    chain = np.array([joints[NECK], *(joints[pair].mean(axis=0) for pair in (HIPS, KNEES, ANKLES))])
    length = np.linalg.norm(chain[0] - chain[-1])
    straight = length > MIN_STRAIGHTNESS * np.linalg.norm(np.diff(chain, axis=0), axis=1).sum()
    stride = np.linalg.norm(np.subtract(*joints[ANKLES]))
    return bool(straight and length > MIN_STANDING_HEIGHT_M and stride < MAX_STRIDE_M)


def _has_hanging_arm(joints: Joints) -> bool:
    """Whether an upper arm lies along the trunk, as a hanging one does only if that is upright."""
    arms, trunk = joints[SHOULDERS] - joints[ELBOWS], unit(joints[NECK] - joints[PELVIS])
    return bool(max(unit(arm) @ trunk for arm in arms) > MIN_HANGING_COSINE)


class MountingEstimator:
    """Estimates a camera's mounting by vote. A tilt that was given is kept.

    Each cell of the view has one vote, so that someone who leans or lies there for an hour weighs
    less than someone who walks by.
    """

    def __init__(self, given: Mounting, start: Mounting | None = None) -> None:
        """`start` is the best guess until somebody has been seen."""
        self._given = given if given.knows_tilt else None
        self._votes: dict[tuple[int, int, bool, bool], Vote] = {}
        self._t = self._last_tally = -math.inf
        usual = Mounting(PRIOR.height, (self._given or PRIOR).tilt)
        self._mounting = self._target = start or usual

    def update(self, elapsed: float, joints: Joints, seen: NDArray[np.bool_]) -> None:
        """Adds one person's joints, in the camera's frame, as `elapsed` seconds of evidence."""
        standing, feet = is_standing(joints, seen), joints[ANKLES].mean(axis=0)
        shins = (joints[KNEES] - joints[ANKLES])[seen[KNEES] & seen[ANKLES]]
        up = unit(joints[NECK] - (feet if standing else joints[PELVIS] - shins.sum(axis=0) / 2))
        implied = Mounting.above(up, 0)
        if not (MIN_TILT < implied.tilt < MAX_TILT and abs(implied.roll) < MAX_ROLL):
            return
        is_steep = implied.tilt > STEEP_TILT
        if is_steep and not (standing or _has_hanging_arm(joints)):
            return  # they stoop towards the camera
        if implied.tilt > OVERHEAD_TILT and self._last_tally > -math.inf:
            standing &= self._target.tilt > STEEP_TILT / 2  # or else they may lie towards it
        floor = feet - ANKLE_HEIGHT_M * up if len(shins) else joints[PELVIS] - PELVIS_HEIGHT_M * up
        column, row = np.rint(unit(joints[PELVIS])[:2] / CELL_RADIANS).astype(int)
        # Few cameras are rolled, and many people who sit lean to one side.
        new = Vote(elapsed, np.array([implied.tilt, implied.roll if standing else 0.0]), floor)
        if old := self._votes.get((column, row, is_steep, standing)):
            share = elapsed / (old.seconds + elapsed)
            angles = old.angles + share * (new.angles - old.angles)
            floor = old.floor + share * (floor - old.floor)
            new = Vote(min(old.seconds + elapsed, MAX_VOTE_S), angles, floor)
        self._votes[column, row, is_steep, standing] = new

    def estimate(self, t: float) -> Mounting:
        if self._votes and not 0 <= t - self._last_tally < SMOOTHING_S:
            self._target, self._last_tally = self._tally(), t
        share, self._t = 1 - math.exp(-abs(t - self._t) / SMOOTHING_S), t
        now, target = (np.array([m.height, m.tilt, m.roll]) for m in (self._mounting, self._target))
        self._mounting = Mounting(*(now + share * (target - now)).tolist())
        return self._mounting

    def _tally(self) -> Mounting:
        """Returns the mounting with the most votes, by mean shift. The prior breaks ties."""
        seconds, angles, floors = map(np.array, zip(*self._votes.values(), strict=True))
        base = np.where([standing for *_, standing in self._votes], 1, NOT_STANDING_WEIGHT)
        prior = _cauchy(angles, (PRIOR.tilt, 0), PRIOR_WIDTH)
        strengths = base * np.minimum(seconds / FULL_VOTE_S + 0.2, 1)
        weights = strengths * prior
        if self._given:
            tilt, roll = self._given.tilt, self._given.roll
        else:
            best = angles[(_cauchy(angles[:, None], angles, VOTE_WIDTH) @ weights).argmax()]
            for _ in range(3):
                best = np.average(angles, 0, weights * _cauchy(angles, best, VOTE_WIDTH))
            # A lone vote from someone who does not stand is pulled towards the prior.
            shares = [strengths.sum(), NOT_STANDING_WEIGHT / 2]
            tilt, roll = np.average([best, (PRIOR.tilt, 0)], 0, shares)
        weights *= _cauchy(angles, (tilt, roll), VOTE_WIDTH)
        below = -floors @ Mounting(0, tilt, roll).rotation[2]
        return Mounting(float(np.average(below, weights=weights)), float(tilt), float(roll))


def _cauchy(angles: Array, other: ArrayLike, width: float) -> Array:
    return 1 / (1 + (np.subtract(angles, other) ** 2).sum(axis=-1) / width**2)
