"""Random poses on bodies of many sizes: recorded poses varied, and people at work at a bench."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from calibration.kinematics import Array, unit
from calibration.poses import STANDARD
from calibration.skeleton import HEAD, HIPS, NECK, PELVIS, SHOULDERS, Joints
from engines.simulation import furniture
from engines.simulation.solids import Solids, placed, rotation_z

_ROOTS = np.array([*SHOULDERS, *HIPS])  # each limb's next two joints follow its root
_DOWN = np.array([0.0, 0.0, -1.0])

# Metres: trunk, half the shoulders, half the hips, shoulders to head, then the upper and the lower
# bone of an arm and of a leg.
_LENGTHS = np.array([0.44, 0.165, 0.082, 0.25, 0.27, 0.24, 0.44, 0.385])


class PoseSampler:
    """Samples from (poses, 15, 3) joints with Z up, and favours the poses far from the mean."""

    def __init__(self, poses: NDArray[np.floating]) -> None:
        whole = poses[np.isfinite(poses).all(axis=(1, 2))]
        self._poses = np.stack([_facing_ahead(pose) for pose in whole.astype(np.float64)])
        rarity = np.linalg.norm(self._poses - self._poses.mean(axis=0), axis=-1).mean(axis=-1)
        self._cumulative = np.cumsum(rarity.clip(0.01, 0.3))

    def draw(self, rng: Generator, augment: bool = True) -> Joints:
        """Returns someone at the origin who faces +Y. With `augment`, the pose is varied too."""
        pose = self._poses[self._cumulative.searchsorted(rng.uniform(0, self._cumulative[-1]))]
        top, seat = pose[SHOULDERS].mean(axis=0), pose[HIPS].mean(axis=0)
        trunk = np.array([top - seat, pose[SHOULDERS[1]] - top, pose[HEAD] - top])
        limbs = np.stack([pose[_ROOTS + 1] - pose[_ROOTS], pose[_ROOTS + 2] - pose[_ROOTS + 1]], 1)
        if augment:
            _augment(trunk, limbs, rng)
        return _assemble(trunk, limbs, _bone_lengths(rng))


def _bone_lengths(rng: Generator) -> Array:
    return _LENGTHS * rng.uniform(0.9, 1.13) * rng.uniform(0.93, 1.07, len(_LENGTHS))


def _facing_ahead(pose: Joints) -> Joints:
    left, right = pose[HIPS]
    x, y, _ = right - left
    return (pose - (left + right) / 2) @ rotation_z(np.arctan2(y, x))


def _augment(trunk: Array, limbs: Array, rng: Generator) -> None:
    """Changes the directions of (spine, shoulders, head) and of (4 limbs, 2 bones) in place."""
    for arm, side in enumerate((-1, 1)):
        if rng.random() < 0.35:
            upper = unit(rng.normal((0.45 * side, 0.4, -0.4), (0.45, 0.5, 0.6)))
            lower = upper * rng.uniform(0, 1.2) + rng.normal((-0.2 * side, 0.4, 0.4), 0.5)
            limbs[arm] = upper, lower
    if rng.random() < 0.15:
        sin, cos = np.sin(lean := rng.uniform(0, 1.2)), np.cos(lean)
        if unit(trunk[0])[2] > 0.9:
            trunk[:] = trunk @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    chance = rng.random()
    if chance < 0.12:  # sitting or squatting
        thigh, shin = rng.uniform(0.7, 1.7), rng.uniform(-0.9, 0.1)
        for leg, side in ((2, -1), (3, 1)):
            apart = side * rng.uniform(0, 0.4)
            limbs[leg] = (apart, np.sin(thigh), -np.cos(thigh)), (0, np.sin(shin), -np.cos(shin))
    elif chance < 0.3:  # in mid stride
        swing = rng.normal(0, 0.3)
        for leg, ahead in ((2, swing), (3, -swing)):
            limbs[leg, 0] = rng.normal(0, 0.06), ahead + 0.1, -1
            limbs[leg, 1] = 0, ahead - rng.uniform(0, 0.5), -1
    trunk[2] = unit(trunk[2]) + unit(trunk[0]) * 0.5 + rng.normal(0, 0.1, 3)


def _assemble(trunk: Array, limbs: Array, lengths: Array) -> Joints:
    up, right, crown = (unit(direction) for direction in trunk)
    top, shoulder, hip = lengths[0] * up, lengths[1] * right, np.array([lengths[2], 0, 0])
    bones = limbs / (np.linalg.norm(limbs, axis=-1, keepdims=True) + 1e-9)
    bones *= lengths[[[4, 5], [4, 5], [6, 7], [6, 7]], None]
    pose = np.empty((len(STANDARD), 3))
    pose[HEAD] = top + lengths[3] * crown
    pose[_ROOTS] = top - shoulder, top + shoulder, -hip, hip
    pose[_ROOTS + 1] = pose[_ROOTS] + bones[:, 0]
    pose[_ROOTS + 2] = pose[_ROOTS + 1] + bones[:, 1]
    place_spine(pose)
    return pose + _DOWN * (pose[:, 2].min() - 0.09)


def place_spine(pose: Joints) -> None:
    """Moves the pelvis and the neck to where a Kinect puts them, so that all labels agree."""
    top, seat = pose[SHOULDERS].mean(axis=0), pose[HIPS].mean(axis=0)
    up = unit(top - seat)
    crown = np.nan_to_num(unit(pose[HEAD] - top))
    pose[PELVIS], pose[NECK] = seat + 0.06 * up, top + 0.1 * unit(up + crown)


def workplace(rng: Generator) -> tuple[Joints, Solids]:
    """Returns someone at the origin who faces +Y, and the bench before them."""
    seated = rng.random() < 0.35
    edge = rng.uniform(0.15, 0.4)
    height = rng.uniform(0.66, 0.8) if seated else rng.uniform(0.7, 1.05)
    bench = placed(furniture.bench(rng, height), (rng.normal(0, 0.25), edge, 0))
    return _worker(rng, edge, height, seated), bench


def _worker(rng: Generator, edge: float, height: float, seated: bool) -> Joints:
    """Poses someone at a bench whose near `edge` is so far along +Y, with its top at `height`."""
    lean, twist = rng.triangular(-0.1, 0.15, 0.85), rng.normal(0, 0.3)
    nod = lean + rng.uniform(0, 0.8)
    spine = np.array([rng.normal(0, 0.12), np.sin(lean), np.cos(lean)])
    across = rotation_z(twist)[:, 0] + (0, 0, rng.normal(0, 0.08))
    crown = rotation_z(twist + rng.normal(0, 0.3)) @ (0, np.sin(nod), np.cos(nod))
    trunk = np.array([spine, across - unit(spine) * (across @ unit(spine)), crown])
    limbs = _DOWN + rng.normal(0, ((0.15,), (0.25,)), (4, 2, 3)) * [[[1]], [[1]], [[0.5]], [[0.5]]]
    if seated:
        limbs[2:, 0] = rng.normal(((-0.15, 1, -0.1), (0.15, 1, -0.1)), 0.1)
    pose = _assemble(trunk, limbs, _bone_lengths(rng))
    for shoulder, side in zip(SHOULDERS, (-1, 1), strict=True):
        if seated or rng.random() < 0.8:
            x, y = rng.normal(0.15 * side, 0.22), edge + rng.uniform(0.02, 0.65)
            hand = np.array([x, y, height + 0.035 + rng.exponential(0.09)])
            if rng.random() < 0.2:  # for something far off, or to one side
                hand[:2] = rng.normal(0.45 * side, 0.4), rng.uniform(0.1, 1)
            elbow_towards = rng.normal((0.7 * side, -0.3, -0.7), 0.3)
            _reach(pose[shoulder : shoulder + 3], hand, elbow_towards)
    return pose


def _reach(arm: Array, target: Array, bend: NDArray) -> None:
    """Moves the elbow and the wrist of a (3, 3) arm, as near to the `target` as they go."""
    upper, lower = np.linalg.norm(np.diff(arm, axis=0), axis=1)
    way = unit(target - arm[0])
    span = np.clip(np.linalg.norm(target - arm[0]), 0.15, 0.995 * (upper + lower))
    along = (span**2 + upper**2 - lower**2) / (2 * span)
    aside = np.sqrt(upper**2 - along**2) * unit(bend - way * (bend @ way))
    arm[1:] = arm[0] + along * way + aside, arm[0] + span * way
