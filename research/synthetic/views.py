"""One take as several sensors would see it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.signal import lfilter

from calibration.placement import Placement, Rig, rotation_from_angles
from calibration.poses import JOINT, STANDARD, Poses
from engines.fusion.detections import Detections
from engines.fusion.fusion import Fusion
from engines.simulation.worker import Worker

ASIDE = Placement(rotation_from_angles(70, 0, 0), np.array([2.0, -1.5, 0.1]), offset=2.9)


def take(
    seconds: float, seed: int = 0, rate: float = 10, person: str = "1", at: ArrayLike = (0, 0, 0)
) -> Poses:
    t = np.arange(round(seconds * rate)) / rate
    return Poses(t, [person] * len(t), Worker(seed).perform(t)[0] + np.float32(at))


def seen_from(placement: Placement, poses: Poses) -> Poses:
    """In that sensor's own frame, and on its own clock."""
    xyz = (poses.xyz[:, : len(STANDARD)] - placement.position) @ placement.rotation
    return Poses(poses.t - placement.offset, poses.person, xyz.astype(np.float32))


def rows(poses: Poses, kept: NDArray) -> Poses:
    return Poses(poses.t[kept], np.array(poses.person)[kept].tolist(), poses.xyz[kept])


def absent(poses: Poses, start: float, end: float) -> Poses:
    xyz = poses.xyz.copy()
    xyz[(poses.t >= start) & (poses.t < end)] = np.nan
    return replace(poses, xyz=xyz)


def together(*takes: Poses) -> Poses:
    joined = Poses.join(takes)
    return rows(joined, joined.t.argsort(kind="stable"))


def poor_views(poses: Poses, seed: int = 0, noise: float = 0.02) -> list[Poses]:
    """Two views with `noise` metres on each axis, each blind to one elbow and wrist.

    In every 30 s each is absent for 3 s, and never when the other is.
    """
    random, views = np.random.default_rng(seed), []
    for side, placement, phase in (("left", Placement(), 10), ("right", ASIDE, 25)):
        xyz = poses.xyz[:, : len(STANDARD)] + random.normal(
            0, noise, (len(poses), len(STANDARD), 3)
        )
        xyz[:, [JOINT[f"{side}_elbow"], JOINT[f"{side}_wrist"]]] = np.nan
        there = (poses.t - phase) % 30 >= 3
        views.append(rows(seen_from(placement, Poses(poses.t, poses.person, xyz)), there))
    return views


def fuse(views: Sequence[Detections], rig: Rig) -> tuple[Poses, Fusion]:
    """The whole of each view's detections, as sensors a, b and so on."""
    fusion = Fusion("abcd"[: len(views)], rig)
    parts = [fusion.push(sensor, view) for sensor, view in enumerate(views)]
    parts += [fusion.stop_waiting_for(sensor) for sensor in range(len(views))]
    return Poses.join([part for part in parts if part]), fusion


def stuck(
    poses: Poses, start: int, on: int | None = None, jitter: float = 0.001, smoothing: float = 0.0
) -> Poses:
    """From the row `start`, the pose of the row `on`, with `jitter` metres on each axis."""
    xyz = poses.xyz.copy()
    noise = np.random.default_rng(start).normal(0, jitter, xyz[start:].shape)
    noise = lfilter([np.sqrt(1 - smoothing**2)], [1, -smoothing], noise, axis=0)
    xyz[start:] = poses.xyz[start if on is None else on] + noise
    return replace(poses, xyz=xyz)
