"""What a worse sensor, or another order of work, would have made of a take."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from calibration.poses import JOINT, MIRRORED, Poses
from engines.spans import frame_spans

Hardship = Callable[[Poses, np.random.Generator], Poses]


def turned(take: Poses, random: np.random.Generator) -> Poses:
    angle = random.uniform(0, 2 * np.pi)
    cos, sin = np.cos(angle), np.sin(angle)
    return _with(take, take.xyz @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def noisy(take: Poses, random: np.random.Generator) -> Poses:
    """2 cm along each axis, new in every frame."""
    return _with(take, take.xyz + random.normal(0, 0.02, take.xyz.shape))


def tilted(take: Poses, random: np.random.Generator) -> Poses:
    """By 10°, in any direction."""
    return _pitched(turned(take, random), 10)


def at_a_bench(take: Poses, random: np.random.Generator) -> Poses:
    """Only the head, shoulders and arms, before a sensor with a tilt of 30° that nobody gave."""
    return _pitched(turned(_without(take, "pelvis", "spine", "hip", "knee", "ankle"), random), 30)


def dropping(take: Poses, random: np.random.Generator) -> Poses:
    """A tenth of the frames show nobody."""
    lost = random.random(len(take)) < 0.1
    return _with(take, np.where(lost[:, None, None], np.nan, take.xyz))


def arm_hidden(take: Poses, random: np.random.Generator) -> Poses:
    """One or the other, for a second in every five."""
    xyz = take.xyz.copy()
    for start in np.arange(take.t[0] + 2, take.t[-1], 5):
        side, rows = random.choice(["left", "right"]), (take.t >= start) & (take.t < start + 1)
        xyz[rows, JOINT[f"{side}_elbow"]] = xyz[rows, JOINT[f"{side}_wrist"]] = np.nan
    return _with(take, xyz)


def legs_hidden(take: Poses, _: np.random.Generator) -> Poses:
    return _without(take, "knee", "ankle")


def hands_hidden(take: Poses, _: np.random.Generator) -> Poses:
    return _without(take, "elbow", "wrist")


def sides_swapped(take: Poses, _: np.random.Generator) -> Poses:
    """As a tracker has someone who faces away from it."""
    return _with(take, take.xyz[:, [*MIRRORED, *range(len(MIRRORED), len(take.names))]])


def shuffled(take: Poses, random: np.random.Generator, pause: str = "standing") -> Poses:
    """Cut in the middle of each `pause`, and put together in another order."""
    cuts = [(s.start + s.end) // 2 for s in frame_spans(take.action or ()) if s.action == pause]
    pieces = [take[start:end] for start, end in pairwise([0, *cuts, len(take)])]
    return joined([pieces[index] for index in random.permutation(len(pieces))])


def joined(takes: Sequence[Poses]) -> Poses:
    """One after another with no break, at the rate of the longest."""
    whole = Poses.join(takes)
    return replace(whole, t=np.arange(len(whole)) * np.median(np.diff(max(takes, key=len).t)))


def _without(take: Poses, *endings: str) -> Poses:
    hidden = np.array([name.endswith(endings) for name in take.names])
    return _with(take, np.where(hidden[:, None], np.nan, take.xyz))


def _pitched(take: Poses, degrees: float) -> Poses:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return _with(take, take.xyz @ [[1, 0, 0], [0, cos, sin], [0, -sin, cos]])


def _with(take: Poses, xyz: np.ndarray) -> Poses:
    return replace(take, xyz=xyz.astype(np.float32))
