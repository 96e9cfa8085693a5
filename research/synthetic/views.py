"""One take as several sensors would see it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.signal import lfilter

from calibration.camera import Intrinsics, Mounting
from calibration.placement import FROM_CAMERA, Placement, Rig, rotation_from_angles
from calibration.poses import JOINT, STANDARD, Poses
from engines.fusion.detections import Detections
from engines.fusion.fusion import Fusion
from engines.simulation.worker import Worker

ASIDE = Placement(rotation_from_angles(70, 0, 0), np.array([2.0, -1.5, 0.1]), offset=2.9)
IMAGE = Intrinsics(1280, 720, 1, 1, 639.5, 359.5).with_fov(70)
LEVEL = np.eye(3)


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


def filmed(
    placement: Placement, poses: Poses, size: float = 1.0, seed: int = 0, noise: float = 1.0
) -> Detections:
    """As one colour camera gives it: sharp pixels, and a body of the wrong size and relief."""
    random, own = np.random.default_rng(seed), seen_from(placement, poses)
    pixels = IMAGE.with_fov(placement.fov).project(own.xyz @ FROM_CAMERA)
    shape = own.xyz * size + random.normal(0, 0.06, (1, 15, 1)) * (0, 1, 0)
    return replace(
        Detections.of(replace(own, xyz=shape)),
        pixels=pixels + random.normal(0, noise, pixels.shape),
        image=IMAGE,
        mounting=Mounting(),
    )


def cameras_around(poses: Poses, *headings: float, fov: float = 70) -> list[Placement]:
    centre = poses.xyz[:, 0].mean(axis=0)
    rotations = (rotation_from_angles(heading, 15, 0) for heading in headings)
    return [Placement(r, centre - 6 * r[:, 1], fov=fov) for r in rotations]


def restated(rig: Rig, unit: float = 1.0, turn: NDArray = LEVEL, origin: ArrayLike = 0.0) -> Rig:
    """As a TOML file would have it, in a `unit` of so many metres and in another frame."""
    placements = (
        replace(
            one,
            rotation=turn @ one.rotation,
            position=turn @ np.subtract(one.position, origin) / unit,
        )
        for one in rig.placements
    )
    return Rig(tuple(placements), levelled=True, unknown="frame")


def in_first_cameras_frame(rig: Rig) -> Rig:
    """As FreeMoCap and Anipose have it, in millimetres."""
    first = rig.placements[0]
    return restated(rig, 0.001, (first.rotation @ FROM_CAMERA).T, first.position)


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
