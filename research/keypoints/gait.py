"""Made-up walking, since the sets have few people who stride out, and depth hides a stride."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from calibration.skeleton import ARMS, HEAD, LEGS, NECK
from engines.dest.training.clips import FORWARD, TURN, UPWARD, drift

RATE = 10  # steps a second
LEG_M = 0.8


def walk(bones: NDArray, moves: NDArray, random: Generator) -> None:
    """Makes one motion a walk, in place. Some keep their own arms, as if they carried something."""
    steps, lengths = len(bones), np.linalg.norm(bones, axis=-1, keepdims=True)
    pace, turn, sway = drift(steps, 2 * RATE, 3, random).T
    strides = random.uniform(0.7, 1.1) * (1 + 0.06 * pace)  # a second
    phase = random.uniform(0, 2 * np.pi) + 2 * np.pi * strides.cumsum() / RATE
    effort = random.uniform(0.55, 1.2) * (1 + 0.12 * pace)
    lean, twist = random.normal(0.04, 0.06), random.uniform(0.03, 0.22) * np.sin(phase)
    swing, out, elbow, behind = random.uniform((0.05, 0.03, 0.1, -0.05), (0.5, 0.5, 0.6, 0.2))
    swings_arms = random.random() < 0.7

    directions = {joint: -_hanging(-lean, 0.03 * sway) for joint in (NECK, HEAD)}
    for sign, (shoulder, *arm), (hip, *leg) in zip((1, -1), ARMS, LEGS, strict=True):
        forward, airborne = sign * np.sin(phase), (sign * np.cos(phase + 0.45)).clip(0)
        thigh = 0.1 + 0.4 * effort * forward + 0.15 * effort * airborne
        knee = 0.12 + (0.4 + 0.65 * effort) * airborne**1.3
        directions[shoulder] = _hanging(np.pi / 2, sign * np.pi / 2 + twist)
        directions[hip] = _hanging(np.pi / 2, sign * np.pi / 2 - twist / 2)
        directions[leg[0]] = _hanging(thigh, sign * random.normal(0, 0.03))
        directions[leg[1]] = _hanging(thigh - knee, sign * random.normal(-0.02, 0.03))
        if swings_arms:
            upper = -behind - swing * forward
            directions[arm[0]] = _hanging(upper, sign * out)
            lower = upper + elbow * (1 - 0.7 * forward)
            directions[arm[1]] = _hanging(lower, sign * out * random.uniform(0, 1.1))
    for joint, direction in directions.items():
        bones[:, joint] = lengths[:, joint] * direction

    moves[:] = 0
    moves[:, FORWARD] = 4 * LEG_M * np.sin(0.42 * effort) * strides / RATE
    moves[:, TURN] = random.uniform(0, 0.8) * turn / RATE
    moves[:, UPWARD] = np.gradient(0.02 * effort * np.cos(2 * phase))


def _hanging(forward: NDArray | float, left: NDArray | float) -> NDArray:
    """The direction of a hanging bone that is swung by these radians."""
    forward, left = np.broadcast_arrays(forward, left)
    flat = np.cos(left)
    return np.stack([np.sin(forward) * flat, np.sin(left), -np.cos(forward) * flat], axis=-1)
