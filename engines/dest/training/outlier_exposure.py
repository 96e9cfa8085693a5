"""Outlier exposure: synthetic motion unlike the training data, which teaches `unknown`.

Each part of the body is judged alone, so that familiar movements in a new combination, such as a
pick with one hand, are never taught as outliers.
"""

import numpy as np
from numpy.typing import NDArray

from calibration.skeleton import SIDES
from engines.dest.card import UNKNOWN, Card
from engines.dest.training.clips import ClipSkeleton

REFERENCE_POSTURES = 1500  # a sample that stands for all the training data
MIN_DISTANCE_M = {"arm": 0.33, "leg": 0.5, "trunk": 0.3}  # of an outlier from every one of them
MARGIN = 1.3  # or this many times the 99th percentile of the data's own distances, if that is more
VELOCITY_WEIGHT_S = 0.15  # a part's posture includes how far it moves in this time
LOW_SHARE = 0.89  # of their upright height, below which the trunk and thighs count as low

PARTS = {"arm": ["{}_elbow", "{}_wrist"], "leg": ["{}_knee", "{}_ankle"], "trunk": ["neck"]}


class OutlierExposure:
    """Adds synthetic motion to training samples, labelled `unknown`."""

    def __init__(self, work: NDArray[np.float32], card: Card) -> None:
        """`work` is the training data: (steps, joints, 3) metres in the body's frame."""
        self._body, self._rate = ClipSkeleton(card), card.rate
        self._joints, self._rest = self._body.joints, self._body.rest
        self._low = [self._joints.index(name) for name in ("neck", "left_knee", "right_knee")]
        self._reference: dict[str, NDArray] = {}
        self._threshold: dict[str, float] = {}
        bones, random = self._body.bones(work), np.random.default_rng(0)
        for part in PARTS:
            seen = np.concatenate([self._posture(bones, part, side) for side in SIDES])
            self._reference[part] = random.choice(seen, REFERENCE_POSTURES)
            others = random.choice(seen, REFERENCE_POSTURES)
            rarest = np.percentile(self._distance(others, part), 99)
            self._threshold[part] = max(MIN_DISTANCE_M[part], MARGIN * float(rarest))

    def add(self, xyz: NDArray, labels: NDArray[np.object_], random: np.random.Generator) -> None:
        """Swings one body part for a moment, unless that resembles the training data."""
        steps = min(int(random.uniform(0.7, 2.5) * self._rate), len(xyz))
        span = slice(start := random.integers(len(xyz) - steps + 1), start + steps)
        bones = self._body.bones(xyz[span])
        phase = np.linspace(0, 1, steps + 2)[1:-1, None]
        blend = (np.sin(np.pi * phase) ** 2 * random.uniform(1, 3)).clip(max=1)
        part, side = str(random.choice(list(PARTS), p=[0.3, 0.6, 0.1])), str(random.choice(SIDES))
        low = (bones[:, self._low, 2] / self._rest[self._low, 2]).mean(axis=1) < LOW_SHARE
        if low.any():  # going down low takes many forms, and all of them are still that work
            blend = np.convolve(low, np.ones(3) / 3)[1:-1, None]
        else:
            self._swing(bones, part, side, blend, random)
            if self._distance(self._posture(bones, part, side), part).max() < self._threshold[part]:
                return
            labels[span] = np.where(blend[:, 0] > 0.25, UNKNOWN, labels[span])
        for other, its_side in (("trunk", side), *(("arm", one) for one in SIDES)):
            if (other, its_side) != (part, side) and random.random() < 0.6:  # to keep its balance
                self._swing(bones, other, its_side, blend * random.uniform(0, 0.6), random)
        self._body.assemble(xyz[span], bones)

    def _swing(
        self, bones: NDArray, part: str, side: str, blend: NDArray, random: np.random.Generator
    ) -> None:
        aim = random.normal(size=3) * (1, 1, 0.5 if part != "arm" else 1)
        wobble = np.sin(np.arange(len(bones)) / self._rate * random.uniform(0, 20))[:, None]
        for name in PARTS[part]:
            joint = self._joints.index(name.format(side))
            length = np.linalg.norm(self._rest[joint])
            towards = aim / np.linalg.norm(aim) + wobble * random.normal(0, 0.25, 3)
            bone = (1 - blend) * bones[:, joint] / length + blend * towards
            bones[:, joint] = length * bone / np.linalg.norm(bone, axis=1, keepdims=True)
            aim = aim / np.linalg.norm(aim) + random.uniform(0, 1) * random.normal((0, 0, -0.5))

    def _posture(self, bones: NDArray, part: str, side: str) -> NDArray:
        """Returns (steps, values) in metres, as if the part were on the left. Legs go as a pair."""
        sides = [side, SIDES[side == "left"]] if part == "leg" else [side]
        limbs = [[self._joints.index(name.format(one)) for name in PARTS[part]] for one in sides]
        places = bones[:, limbs].cumsum(axis=2) * (1, 1 if side == "left" else -1, 1)
        moved = np.gradient(places[:, 0, -1], axis=0) * self._rate * VELOCITY_WEIGHT_S
        return np.c_[places.reshape(len(bones), -1), moved].astype(np.float32)

    def _distance(self, postures: NDArray, part: str) -> NDArray:
        """Returns each posture's distance from the nearest reference posture."""
        known = self._reference[part]
        squares = np.square(postures).sum(1)[:, None] + np.square(known).sum(1)
        return np.sqrt((squares - 2 * postures @ known.T).min(axis=1).clip(0))
