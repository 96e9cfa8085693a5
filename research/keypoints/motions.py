"""The motions that the lifting network learns from: every set of joints, in many bodies."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from calibration.camera import Mounting
from calibration.poses import MIRRORED, SOLE_PERSON, STANDARD, Poses
from calibration.skeleton import BONES, HEAD, NECK, PARENT
from engines.ddskel.datasets import utd_mhad
from engines.dest.model import Model
from engines.dest.training.clips import TURN, Clip, clips, simulated, with_head
from engines.dest.training.postures import MOTIONS, MotionSynthesizer
from nodes.capture.takes import find_takes
from research.accuracy.scoring import takes_in
from research.keypoints.gait import walk

STEPS = 56  # in a sample, at the action model's 10 a second
SPEEDS = (0.75, 1.35)  # at which a motion is played
STORED_STEPS = int(STEPS * SPEEDS[1]) + 2
SYNTHETIC_SHARE = 0.22  # of the samples with legs, which get sitting, lying or a gesture blended in
WALKING_SHARE = 0.14  # of them, which become a made-up walk
# The share of the samples that each folder of the data gives.
SHARES = {
    "uw-iom/train": 40, "nw-ucla/train": 11, "hdm05/train": 13, "kard/train": 6, "precog/train": 3,
    "utd-mhad/train": 5, "box-lifting": 4, "two-kinects": 4, "bench": 8, "simulated": 6,
}  # fmt: skip

# The spread of the logarithm of each bone's length, by the joint that it ends at. Systems differ
# on where joints are by more than people differ.
_LENGTH_SPREAD = np.array([0, 0.09, 0.2, *[0.09, 0.07, 0.1] * 2, *[0.18, 0.06, 0.06] * 2])
_USUAL_LENGTH = np.array([1, 1, 0.95, *[1, 1, 0.92] * 2, *[0.95, 1, 1] * 2])
_PARENTS = [PARENT[joint] for joint in range(len(STANDARD))]


class Motions(NamedTuple):
    """Equally long stretches of motion."""

    bones: NDArray[np.float32]  # (motions, steps, joints, 3) from each parent, in the body's frame
    moves: NDArray[np.float32]  # (motions, steps, 4) as in Clip


def collect(data: Path, count: int, held_out: Collection[str], random: Generator) -> Motions:
    """Draws `count` stretches from the sets, but none from the files named in `held_out`."""
    card = Model.open("warehouse").card
    columns = [with_head(card).joints.index(name) for name in STANDARD]
    synthesizer = MotionSynthesizer(card, {action for action, *_ in MOTIONS.values()})
    drawn = []
    for name, share in SHARES.items():
        if name == "simulated":
            own = simulated(card, workers=20, seconds=120)
        else:
            own = [clip for take in _takes(data, name, held_out) for clip in clips(take, card)]
        own = [_with_upright_head(clip, columns) for clip in own if len(clip) >= 10]
        lengths = np.array([len(clip) for clip in own])
        for index in random.choice(len(own), count * share // 100, p=lengths / lengths.sum()):
            drawn.append(clip := _stretch(own[index], random))
            if np.isfinite(clip.xyz).all() and random.random() < SYNTHETIC_SHARE:
                synthesizer.add(clip, True, random)
    xyz = np.array([clip.xyz[:, columns] for clip in drawn], np.float32)
    motions = Motions(xyz - xyz[:, :, _PARENTS], np.array([clip.moves for clip in drawn]))
    for bones, moves in zip(*motions, strict=True):
        if np.isfinite(bones).all() and random.random() < WALKING_SHARE:
            walk(bones, moves, random)
    return motions


def perform(motions: Motions, count: int, random: Generator) -> NDArray[np.float32]:
    """(count, STEPS, joints, 3) metres in a room: motions at any pace, heading and build."""
    chosen = random.integers(len(motions.bones), size=count)
    part, step = np.modf(np.arange(STEPS) * random.uniform(*SPEEDS, (count, 1)))

    def resampled(values: NDArray) -> NDArray:
        before, after = (values[np.arange(count)[:, None], step.astype(int) + n] for n in (0, 1))
        weight = part.reshape(*part.shape, *[1] * (values.ndim - 2)).astype(np.float32)
        return before + weight * (after - before)

    bones, moves = resampled(motions.bones[chosen]), motions.moves[chosen]
    mirrored = random.random(count) < 0.5
    bones[mirrored] = bones[mirrored][:, :, MIRRORED] * np.float32([1, -1, 1])
    moves[mirrored] *= np.float32([1, -1, 1, -1])

    heading = moves[..., TURN].cumsum(axis=1) + random.uniform(0, 2 * np.pi, (count, 1))
    floor = ((moves[..., 0] + 1j * moves[..., 1]) * np.exp(1j * heading)).cumsum(axis=1)
    path = resampled(np.stack([floor.real, floor.imag, moves[..., 2].cumsum(axis=1)], axis=-1))
    path[random.random(count) < 0.2, :, :2] = 0  # as if the picture were cropped around them

    xyz = _assembled(_restyled(bones, random))
    return turned(xyz, resampled(heading)) + path[:, :, None].astype(np.float32)


def turned(xyz: NDArray, heading: NDArray) -> NDArray[np.float32]:
    """Turns (…, joints, 3) about Z by (…) radians."""
    cos, sin = (f(heading)[..., None].astype(np.float32) for f in (np.cos, np.sin))
    x, y, z = np.moveaxis(xyz, -1, 0)
    return np.stack([x * cos - y * sin, x * sin + y * cos, z], axis=-1)


def _takes(data: Path, name: str, held_out: Collection[str]) -> list[Poses]:
    if name.startswith("utd-mhad"):
        return list(map(_kinect_take, utd_mhad.clips_in(data / name)))
    files = [f for f in find_takes([data / name]) if str(f.relative_to(data)) not in held_out]
    return [take for file in files for take in takes_in(file)]


def _kinect_take(path: Path) -> Poses:
    joints = Mounting().to_room([sample.joints[0] for sample in utd_mhad.read_clip(path)])
    return Poses(np.arange(len(joints)) / 30, [SOLE_PERSON] * len(joints), np.float32(joints))


def _with_upright_head(clip: Clip, columns: list[int]) -> Clip:
    """Turns the head so that it is usually in line with the trunk, wherever a system puts it."""
    xyz, neck, head = clip.xyz.copy(), columns[NECK], columns[HEAD]
    bone = xyz[:, head] - xyz[:, neck]
    side_view, trunk = bone[:, 0] + 1j * bone[:, 2], xyz[:, neck, 0] + 1j * xyz[:, neck, 2]
    if np.isfinite(side_view).any():
        side_view *= np.exp(-1j * np.nanmedian(np.angle(side_view * trunk.conj())))
        xyz[:, head, [0, 2]] = xyz[:, neck, [0, 2]] + np.c_[side_view.real, side_view.imag]
    return replace(clip, xyz=xyz)


def _stretch(clip: Clip, random: Generator) -> Clip:
    """STORED_STEPS from anywhere in the clip, which is played to and fro where it runs out."""
    last = len(clip) - 1
    steps = (random.integers(-STORED_STEPS // 2, last) + np.arange(STORED_STEPS)) % (2 * last)
    backwards = steps > last
    stretch = clip[np.where(backwards, 2 * last - steps, steps)]
    stretch.moves[backwards] *= -1
    return stretch


def _restyled(bones: NDArray[np.float32], random: Generator) -> NDArray[np.float32]:
    """Gives each motion another build, and a habit in how each bone is held."""
    count, lengths = len(bones), np.linalg.norm(bones, axis=-1, keepdims=True)
    spread = random.uniform(0, 0.09, (count, 1, 1, 1))
    bones = bones + lengths * np.float32(spread * random.normal(size=(count, 1, len(STANDARD), 3)))
    build = random.normal(size=(count, 1, len(STANDARD)))
    build = np.exp(_LENGTH_SPREAD * (build + build[..., MIRRORED]) / 2**0.5) * _USUAL_LENGTH
    norms = np.linalg.norm(bones, axis=-1, keepdims=True).clip(min=1e-6)
    return bones * (lengths * np.float32(build[..., None]) / norms)


def _assembled(bones: NDArray[np.float32]) -> NDArray[np.float32]:
    """The joints, measured from between the shoulders."""
    xyz = np.zeros_like(bones)
    for parent, joint in BONES:
        xyz[:, :, joint] = xyz[:, :, parent] + bones[:, :, joint]
    return xyz - xyz[:, :, NECK, None]
