"""Training clips: takes that are levelled, resampled, and given the model's bone lengths."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT, SOLE_PERSON, Poses
from calibration.skeleton import TORSO_CORNERS
from engines.dest.card import Bone, Card
from engines.dest.features.featurizer import POSITION_SCALE, Featurizer, Floats
from engines.dest.features.presence import BEGIN, STEP
from engines.dest.features.tilt import level
from engines.simulation.worker import Worker

FORWARD, LEFTWARD, UPWARD, TURN = range(4)  # the columns of `moves`


@dataclass(frozen=True)
class Clip:
    """A stretch of one person's motion, with no gap in it."""

    xyz: NDArray  # (steps, joints, 3) metres from the pelvis, in the body's frame; NaN if not seen
    moves: NDArray  # (steps, 4) metres and radians that the shoulders went since the step before
    labels: NDArray[np.object_]  # (steps,) "" where there is none

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, steps: slice | NDArray) -> "Clip":
        return Clip(self.xyz[steps], self.moves[steps], self.labels[steps])

    @staticmethod
    def join(parts: "list[Clip]") -> "Clip":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Clip(*map(np.concatenate, columns))


@dataclass(frozen=True)
class DataSet:
    """The clips of one data set, and how they are sampled."""

    clips: list[Clip]
    share: float = 1.0  # its sampling weight, relative to the other sets
    camera_errors: float = 0.0  # the share of its samples that get a single camera's errors


def with_head(card: Card) -> Card:
    """Adds a head to the card's layout. Clips always have one, as it stands in for unseen hips."""
    head = () if "head" in card.joints else (Bone(joint="head", parent="neck", rest=(0, 0, 0.2)),)
    return card.model_copy(update={"layout": (*card.layout, *head)})


class ClipSkeleton:
    """The joints and bones of a card's clips."""

    def __init__(self, card: Card) -> None:
        body = with_head(card)
        self.joints, self.parents = body.joints, body.parents
        self.rest = np.array([bone.rest for bone in body.layout])
        self.lengths = np.linalg.norm(self.rest, axis=1)[:, None]

    def bones(self, xyz: NDArray) -> NDArray:
        """Returns each joint's offset from its parent, or its rest offset if it is not seen."""
        bones = xyz - xyz[:, self.parents]
        return np.where(np.isnan(bones), self.rest, bones)

    def assemble(self, xyz: NDArray, bones: NDArray) -> None:
        """Forward kinematics: places each joint of `xyz` at its bone's offset from its parent."""
        for joint, parent in enumerate(self.parents):
            xyz[:, joint] = xyz[:, parent] + bones[:, joint]


def clips(take: Poses, card: Card) -> list[Clip]:
    """Cuts a take into a clip for each visit of each person."""
    if card.format >= 2 and not take.levelled:
        take = replace(take, xyz=level(np.ascontiguousarray(take.xyz, np.float32)), levelled=True)
    steps = Featurizer(with_head(card)).push(take)
    labels = np.array(take.action or [""] * len(take), object)
    xyz = steps.values[..., :3] / POSITION_SCALE
    xyz[:, 2:][steps.values[:, 2:, -1] >= 1] = np.nan
    xyz[:, 0] = 0.0

    found: list[list[tuple[int, int, float]]] = []
    current, step = {}, 0
    for moment in steps.moments:
        if moment.kind == BEGIN:
            current[moment.person] = len(found)
            found.append([])
        elif moment.kind == STEP:
            found[current[moment.person]].append((step, moment.row, moment.t))
            step += 1
    visits = (map(np.array, zip(*visit, strict=True)) for visit in found if len(visit) > 1)
    return [Clip(xyz[own], _moves(take, rows, t, card), labels[rows]) for own, rows, t in visits]


def _moves(take: Poses, rows: NDArray, times: NDArray, card: Card) -> Floats:
    """Returns `Clip.moves` at `times`, scaled from the person's size to the model's."""
    corners = take.xyz[rows][:, TORSO_CORNERS].astype(float)
    left = np.nansum(corners[:, ::2] - corners[:, 1::2], axis=1)
    path = np.c_[corners[:, :2].mean(axis=1), np.unwrap(np.arctan2(-left[:, 0], left[:, 1]))]
    seen = np.isfinite(path).all(axis=1)
    if not seen.any():
        return np.zeros((len(rows), 4), np.float32)
    path = np.stack([np.interp(times, take.t[rows][seen], part) for part in path[seen].T], axis=1)
    moves = np.diff(path, axis=0, prepend=path[:1])
    plan = (moves[:, 0] + 1j * moves[:, 1]) * np.exp(-1j * path[:, TURN])
    moves[:, FORWARD], moves[:, LEFTWARD] = plan.real, plan.imag

    limbs = [bone for bone in card.layout[2:] if bone.joint in JOINT and bone.parent in JOINT]
    ends, starts = np.transpose([(JOINT[bone.joint], JOINT[bone.parent]) for bone in limbs])
    given = np.linalg.norm(take.xyz[rows][:, ends] - take.xyz[rows][:, starts], axis=-1)
    usual = np.linalg.norm([bone.rest for bone in limbs], axis=1) * np.isfinite(given)
    moves[:, :TURN] *= usual.sum() / max(np.nansum(given), 1e-6)
    return moves.astype(np.float32)


def simulated(card: Card, workers: int, seconds: float) -> list[Clip]:
    """Returns labelled clips of simulated workers."""
    times = np.arange(0, seconds, 1 / card.rate)
    # Seeds far from those of the `simulated` source, whose workers the model then has not met.
    work = (Worker(2**32 + seed).perform(times) for seed in range(workers))
    takes = (Poses(times, [SOLE_PERSON] * len(times), xyz, (), done, True) for xyz, done in work)
    return [clip for take in takes for clip in clips(take, card)]


def height(xyz: NDArray) -> NDArray:
    """Returns the neck's height over the lowest joint, for (…, joints, 3)."""
    return xyz[..., 1, 2] - np.fmin.reduce(xyz[..., 2], axis=-1)


def drift(steps: int, period: float, width: int, random: np.random.Generator) -> NDArray:
    """Returns (steps, width) of unit noise that changes over about `period` steps."""
    knots = random.normal(size=(int(steps / period) + 2, width))
    part, knot = np.modf(np.arange(steps) / period)
    part, knot = part[:, None], knot.astype(int)
    return (1 - part) * knots[knot] + part * knots[knot + 1]
