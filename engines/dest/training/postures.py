"""Synthetic sitting, lying, running and exercise, which recordings of work have too little of.

Each is a set of bone directions that replaces a stretch of a sample. Angles are in radians.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from engines.dest.card import UNKNOWN, Card
from engines.dest.training.clips import FORWARD, UPWARD, Clip, ClipSkeleton, drift, height

Angle = float | NDArray  # one, or one for each step
Bones = dict[str, NDArray]  # by the joint that each ends at: a direction, or one for each step

SIDES = {"left": 1, "right": -1}
IDLE, GETTING_DOWN = f"stand|{UNKNOWN}", f"stand|bend|sit|lie|{UNKNOWN}"

# Arm poses, as the angles that `_arm` takes.
ON_HIPS, AT_BACK = (-0.4, 0.7, 0.6, -0.7), (-0.4, 0.2, -0.6, -0.8)
ON_HEAD, FOLDED = (2.3, 0.9, 3.6, -1.0), (0.3, 0.05, 1.7, -1.2)


@dataclass
class SyntheticMotion:
    """A motion to blend into a clip. Bones that it does not name keep their own motion."""

    label: str
    bones: Bones
    transition_label: str = f"stand|walk|bend|{UNKNOWN}"  # the label on the way in and out
    speed: float = 0.0  # metres a second, forward
    turn: NDArray = field(default_factory=lambda: np.eye(3))  # of the whole body
    unlabelled_s: float = 0.0  # its first seconds look like the start of real work


MotionFactory = Callable[[NDArray, Generator], SyntheticMotion]  # takes each step's time


def _limb(side: str, joint: str, forward: Angle, outward: Angle) -> Bones:
    """Returns the direction of a hanging bone that is swung forward and then outward."""
    forward, outward = np.broadcast_arrays(forward, outward)
    x, z = np.sin(forward) * np.cos(outward), -np.cos(forward) * np.cos(outward)
    return {f"{side}_{joint}": np.stack([x, SIDES[side] * np.sin(outward), z], axis=-1)}


def _arm(side: str, upper: Angle, upper_out: Angle, fore: Angle, fore_out: Angle) -> Bones:
    return _limb(side, "elbow", upper, upper_out) | _limb(side, "wrist", fore, fore_out)


def _leg(side: str, thigh: Angle, thigh_out: Angle, shin: Angle, shin_out: Angle = 0.0) -> Bones:
    return _limb(side, "knee", thigh, thigh_out) | _limb(side, "ankle", shin, shin_out)


def _both(limb: Callable[..., Bones], random: Generator, spread: float, *angles: Angle) -> Bones:
    """Poses a limb on both sides, with noise of `spread` on each angle."""
    left, right = (limb(side, *(a + random.normal(0, spread) for a in angles)) for side in SIDES)
    return left | right


def _trunk(lean: Angle) -> Bones:
    direction = np.stack([np.sin(lean), np.zeros_like(lean), np.cos(lean)], axis=-1)
    return {"neck": direction, "head": direction, **{f"{side}_{joint}": np.array([0.0, sign, 0.0])
            for side, sign in SIDES.items() for joint in ("shoulder", "hip")}}  # fmt: skip


def _standing(random: Generator) -> Bones:
    return _trunk(random.normal(0.02, 0.05)) | _both(_leg, random, 0.04, 0.03, 0.03, -0.05)


def _hanging(random: Generator) -> Bones:
    return _both(_arm, random, 0.08, 0.0, 0.12, 0.25, 0.05)


def _forearms_forward(random: Generator) -> Bones:
    """Forearms on the lap or a desk, at a keyboard, or holding a phone."""
    return _both(_arm, random, 0.15, *random.uniform((-0.2, 0.0, 0.7, -0.7), (0.8, 0.4, 2.3, 0.1)))


def sit(t: NDArray, random: Generator) -> SyntheticMotion:
    thigh, shin = random.uniform((1.05, -0.7), (1.75, 0.7))
    if random.random() < 0.12:  # on the floor
        thigh, shin = random.uniform((1.5, 0.8), (2.1, 1.6))
    lean = random.uniform(-0.45, 0.45) + 0.1 * np.sin(t * random.uniform(0, 2))
    bones = _trunk(lean) | _both(_leg, random, 0.13, thigh, random.uniform(-0.1, 0.45), shin, 0.0)
    if random.random() < 0.55:  # or else the arms go on with whatever they were doing
        bones |= (_forearms_forward if random.random() < 0.8 else _hanging)(random)
    return SyntheticMotion("sit", bones, "stand|sit|bend")


def lie(t: NDArray, random: Generator) -> SyntheticMotion:
    roll = random.choice([0, np.pi, np.pi / 2, -np.pi / 2]) + random.normal(0, 0.35)
    room = abs(np.sin(roll)) + 0.6 * (np.cos(roll) > 0)  # knees cannot bend into the floor
    curled = random.uniform(0, 1.5) * room * random.random()
    bones = _trunk(random.normal(0, 0.15))
    bones |= _both(_leg, random, 0.2, curled, 0.1, -curled * random.random(), 0.0)
    for side in SIDES:
        upper, fore = random.uniform(-0.3, 3.1) * random.random(), random.uniform(0, 2.2)
        upper_out = random.uniform(0, 1.2)
        bones |= _arm(side, upper, upper_out, upper + fore * random.random(), random.uniform(-1, 1))
    pitch = random.normal(np.pi / 2 - 0.05, 0.17)
    yaw = random.uniform(-np.pi, np.pi) * random.random()
    turn = _rotation(yaw, 0, 1) @ _rotation(pitch, 0, 2) @ _rotation(roll, 0, 1)
    return SyntheticMotion("lie", bones, GETTING_DOWN, turn=turn)


def crouch(t: NDArray, random: Generator) -> SyntheticMotion:
    """A crouch with the hands on the floor, as on the way to lying down."""
    thigh, shin = random.uniform((0.3, -1.6), (2.0, -0.6))
    bones = _trunk(random.uniform(0.4, 1.4)) | _both(_leg, random, 0.25, thigh, 0.2, shin, 0.0)
    reach = random.uniform(0, 0.7)
    bones |= _both(_arm, random, 0.2, reach, 0.2, reach + 0.2, 0.1)
    return SyntheticMotion(GETTING_DOWN, bones, GETTING_DOWN)


def jog(t: NDArray, random: Generator) -> SyntheticMotion:
    phase, effort = 2 * np.pi * random.uniform(1.15, 1.6) * t, random.uniform(0.5, 1.3)
    bones, elbow = _trunk(random.uniform(-0.1, 0.3)), random.uniform(1.1, 2.0)
    behind, swing, inward = random.uniform((0.1, 0.25, 0.0), (0.5, 0.65, 0.4))
    for side, sign in SIDES.items():
        thigh = 0.2 + 0.5 * effort * sign * np.sin(phase)
        knee = 0.35 + 0.65 * effort * (1 + sign * np.cos(phase + 0.3))
        upper = -behind - swing * sign * np.sin(phase)
        bones |= _leg(side, thigh, 0.0, thigh - knee)
        bones |= _arm(side, upper, 0.25, upper + elbow, -inward)
    speed = random.uniform(1, 3) * (random.random() < 0.6)
    return SyntheticMotion("walk", bones, "walk|stand", speed)


def squat(t: NDArray, random: Generator) -> SyntheticMotion:
    """Squats done as exercise, with the arms held still."""
    depth = random.uniform(0.6, 1.1) * np.sin(np.pi * t / random.uniform(1.2, 3)) ** 2
    bones = _trunk(random.uniform(0, 0.6) * depth)
    bones |= _both(_leg, random, 0.05, 1.7 * depth, random.uniform(0, 1) * depth, -0.7 * depth, 0.0)
    held = [(1.55, 0.1, 1.6, 0.0), (1.5, 0.1, 1.55, 0.0), ON_HEAD, ON_HIPS]
    bones |= _both(_arm, random, 0.12, *random.choice(held))
    return SyntheticMotion(f"{UNKNOWN}|bend", bones)


def bow(t: NDArray, random: Generator) -> SyntheticMotion:
    """A bow with straight legs and dangling arms, in which nothing is picked up."""
    depth = (1.2 * np.sin(np.pi * t / random.uniform(2, 3.5)) ** 2).clip(max=1)
    bones = _trunk(random.uniform(0.7, 1.6) * depth)
    bones |= _both(_leg, random, 0.02, 0.2 * depth, 0.03, 0.15 * depth)
    reach = random.uniform(0, 0.5) * depth
    bones |= _both(_arm, random, 0.04, reach, 0.1, reach + 0.1, 0.0)
    return SyntheticMotion("stand|bend", bones, "stand|bend")


def hold(t: NDArray, random: Generator) -> SyntheticMotion:
    """Arms that stay put: out wide, on the hips, at the back, on the head, folded, in front."""
    wide = random.uniform(0.6, 1.9)
    poses = [(0, wide, 0, wide), (0, 1.57, 0, 1.57), ON_HIPS, AT_BACK, ON_HEAD, FOLDED]
    if random.random() < 0.35:
        bones = _standing(random) | _forearms_forward(random)
        return SyntheticMotion(IDLE, bones, "", unlabelled_s=2.0)
    which = random.integers(len(poses))
    arms = _both(_arm, random, 0.1, *poses[which])
    return SyntheticMotion(UNKNOWN if which < 2 else IDLE, _standing(random) | arms, IDLE)


def gesture(t: NDArray, random: Generator) -> SyntheticMotion:
    """Waving, clapping, circling the arms, or drawing in the air."""
    phase, kind = 2 * np.pi * random.uniform(0.8, 2.6) * t, random.integers(5)
    beat, size = np.sin(phase), random.uniform(0.25, 0.7)
    angles: tuple[Angle, ...]
    if kind == 0:
        angles = *random.uniform((0.3, 0.3, 2.5), (2.6, 1.1, 3.1)), size * beat
    elif kind == 1:
        sweep = random.uniform(0.3, 0.9) + size * np.sin(phase / 2)
        angles = 2.9, sweep, 3.0, 1.4 * sweep - 0.6
    elif kind == 2:
        apart = size * (1 + beat) / 1.5
        angles = random.uniform(0.2, 1.0), 0.1 + 0.4 * apart, random.uniform(1.5, 2.4), apart - 0.6
    elif kind == 3:
        around = phase / 2 * random.choice([-1, 1])
        angles = around, 0.35, around + 0.15, 0.3
    else:
        up, out = (0.45 * drift(len(t), len(t) / (2.5 * t[-1] + 1), 2, random)).T
        angles = 1.5 + up, 0.15 + out, 1.9 + 1.2 * up, 1.2 * out
    arms = _both(_arm, random, 0.05, *angles)
    if kind == 4 or (kind != 2 and random.random() < 0.5):
        idle = random.choice(list(SIDES))
        arms |= {
            name: direction for name, direction in _hanging(random).items() if name.startswith(idle)
        }
    return SyntheticMotion(UNKNOWN, _standing(random) | arms, IDLE)


def _rotation(angle: float, start: int, towards: int) -> NDArray:
    turn = np.eye(3)
    turn[start, start] = turn[towards, towards] = np.cos(angle)
    turn[towards, start], turn[start, towards] = np.sin(angle), -np.sin(angle)
    return turn


# Each motion's action, its weight in the draw, and the least and most seconds that it lasts.
MOTIONS: dict[MotionFactory, tuple[str, float, float, float]] = {
    sit: ("sit", 3.0, 3, 12),
    lie: ("lie", 2.5, 3, 9),
    jog: ("walk", 2.0, 3, 9),
    squat: ("bend", 1.0, 2, 5),
    bow: ("bend", 0.6, 2.5, 4),
    hold: ("stand", 2.0, 3, 9),
    gesture: ("stand", 3.5, 2, 4.5),
}


class MotionSynthesizer:
    """Blends synthetic motions into samples. It uses those whose action is among `actions`."""

    def __init__(self, card: Card, actions: Collection[str]) -> None:
        self._rate, self._body = card.rate, ClipSkeleton(card)
        self._motions = [motion for motion, (action, *_) in MOTIONS.items() if action in actions]
        self._weights = np.array([MOTIONS[motion][1] for motion in self._motions])
        self._weights /= self._weights.sum()

    def add(self, clip: Clip, has_legs: bool, random: Generator) -> None:
        """Inserts one motion, either at the clip's start or where an action ends."""
        if not self._motions:
            return
        make = self._motions[random.choice(len(self._motions), p=self._weights)]
        changes = np.flatnonzero(clip.labels[1:-9] != clip.labels[:-10]) + 1
        start = random.choice(changes) if len(changes) and random.random() < 0.65 else 0
        # With no legs, sitting looks like standing, and lying is told only by the fall. Running
        # takes their place, since it is then told by the arms alone.
        if not has_legs and (make is sit or (make is lie and start == 0)):
            if jog not in self._motions or random.random() < 0.5:
                return
            make = jog
        if make is lie and start and random.random() < 0.6:
            self._insert(clip, start, crouch, 3.5, random)
            start += round(random.uniform(0.8, 1.4) * self._rate)
        if start < len(clip):
            self._insert(clip, start, make, random.uniform(*MOTIONS[make][2:]), random)

    def _insert(
        self, clip: Clip, start: int, make: MotionFactory, seconds: float, random: Generator
    ) -> None:
        steps = round(seconds * self._rate)
        t = np.arange(steps) / self._rate
        motion = make(t + random.uniform(0, 3) * (start == 0), random)

        ease = random.uniform(0.7, 1.5) if make in (sit, lie, crouch) else random.uniform(0.35, 0.8)
        weight = (np.minimum(t if start else np.inf, t[-1] - t) / ease).clip(max=1)
        labels = np.where(weight > 0.8, motion.label, motion.transition_label).astype(object)
        labels[(t < motion.unlabelled_s) & (start > 0)] = ""
        part = clip[start : start + steps]
        self._blend(part, motion, weight * weight * (3 - 2 * weight), random)
        part.labels[:] = labels[: len(part)]

    def _blend(
        self, part: Clip, motion: SyntheticMotion, weight: NDArray, random: Generator
    ) -> None:
        steps, body, bones = len(weight), self._body, self._body.bones(part.xyz)
        made = np.zeros((steps, *body.rest.shape))
        made[: len(part)] = bones
        for name, direction in motion.bones.items():
            made[:, body.joints.index(name)] = direction * body.lengths[body.joints.index(name)]
        sway = drift(steps, self._rate, body.rest.size, random).reshape(made.shape)
        made = (made + random.uniform(0, 0.07) * body.lengths * sway) @ motion.turn.T
        weight = weight[: len(part), None]
        bones += weight[..., None] * (made[: len(part)] - bones)
        body.assemble(part.xyz, bones)
        part.moves[:] *= 1 - weight
        part.moves[:, FORWARD] += weight[:, 0] * motion.speed / self._rate
        part.moves[1:, :2] += np.diff(part.xyz[:, 1, :2], axis=0) * weight[1:]
        part.moves[1:, UPWARD] = np.diff(height(part.xyz))
