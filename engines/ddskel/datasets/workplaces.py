"""People who sit or stand at a bench and work on it, drawn at random."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from calibration.kinematics import Array, unit
from calibration.skeleton import SHOULDERS, Joints
from engines.ddskel.datasets.postures import DOWN, assemble, bone_lengths
from engines.simulation import furniture
from engines.simulation.solids import Solids, placed, rotation_z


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
    limbs = DOWN + rng.normal(0, ((0.15,), (0.25,)), (4, 2, 3)) * [[[1]], [[1]], [[0.5]], [[0.5]]]
    if seated:
        limbs[2:, 0] = rng.normal(((-0.15, 1, -0.1), (0.15, 1, -0.1)), 0.1)
    pose = assemble(trunk, limbs, bone_lengths(rng))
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
