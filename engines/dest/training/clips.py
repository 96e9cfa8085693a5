"""Takes as training keeps them: level, at the model's rate, and with its bone lengths."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT, SOLE_PERSON, TORSO, Poses
from engines.dest.card import Bone, Card
from engines.dest.features.featurizer import POSITION_SCALE, Featurizer
from engines.dest.features.presence import BEGIN, STEP
from engines.dest.features.tilt import level
from engines.simulation.worker import Worker

Floats = NDArray[np.float32]

FORWARD, LEFTWARD, UPWARD, TURN = range(4)  # the columns of `moves`


@dataclass(frozen=True)
class Clip:
    """One person, in view throughout."""

    xyz: NDArray  # (steps, joints, 3) metres from the pelvis, in the body's frame; NaN if not seen
    moves: NDArray  # (steps, 4) metres and radians that the shoulders went since the step before
    labels: NDArray[np.object_]  # (steps,) "" where there is none

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, steps: slice | NDArray) -> "Clip":
        return Clip(self.xyz[steps], self.moves[steps], self.labels[steps])

    @staticmethod
    def join(parts: "list[Clip]") -> "Clip":
        return Clip(
            *map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True))
        )


@dataclass(frozen=True)
class DataSet:
    """Clips from one source, which training draws on as one."""

    clips: list[Clip]
    share: float = 1.0  # of training, against the other sets' shares
    guessed: float = 0.0  # the share of its runs whose limbs are placed as one camera places them


def with_head(card: Card) -> Card:
    """A clip has a head even if the model has none, since it stands in for unseen hips."""
    head = () if "head" in card.joints else (Bone(joint="head", parent="neck", rest=(0, 0, 0.2)),)
    return card.model_copy(update={"layout": (*card.layout, *head)})


def clips(take: Poses, card: Card) -> list[Clip]:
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
    corners = take.xyz[rows][:, [JOINT[name] for name in TORSO]].astype(float)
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
    ends, starts = ([JOINT[name] for name in names] for names in zip(
        *((bone.joint, bone.parent) for bone in limbs), strict=True
    ))  # fmt: skip
    given = np.linalg.norm(take.xyz[rows][:, ends] - take.xyz[rows][:, starts], axis=-1)
    usual = np.linalg.norm([bone.rest for bone in limbs], axis=1) * np.isfinite(given)
    moves[:, :TURN] *= usual.sum() / max(np.nansum(given), 1e-6)
    return moves.astype(np.float32)


def simulated(card: Card, workers: int, seconds: float) -> list[Clip]:
    times = np.arange(0, seconds, 1 / card.rate)
    # Seeds far from those of the `simulated` source, whose workers the model then has not met.
    work = (Worker(2**32 + seed).perform(times) for seed in range(workers))
    takes = (Poses(times, [SOLE_PERSON] * len(times), xyz, (), done, True) for xyz, done in work)
    return [clip for take in takes for clip in clips(take, card)]


def height(xyz: NDArray) -> NDArray:
    """Of the neck over the lowest joint, for (…, joints, 3)."""
    return xyz[..., 1, 2] - np.fmin.reduce(xyz[..., 2], axis=-1)


def drift(steps: int, period: float, width: int, random: np.random.Generator) -> NDArray:
    """(steps, width) of unit noise that changes over about `period` steps."""
    knots = random.normal(size=(int(steps / period) + 2, width))
    part, knot = np.modf(np.arange(steps) / period)
    return (1 - part[:, None]) * knots[knot.astype(int)] + part[:, None] * knots[
        knot.astype(int) + 1
    ]
