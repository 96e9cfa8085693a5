"""A clothed body around the standard joints."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibration.kinematics import Array, unit
from calibration.skeleton import ARMS, HEAD, HIPS, KNEES, LEGS, PELVIS, SHOULDERS
from engines.simulation.solids import BALL, BOX, CONE, Point, Solid, Solids, cross, solid

SKIN, SHIRT, TROUSERS, DARK = range(4)


@dataclass(frozen=True)
class Build:
    """Factors on the girths of an average adult, and what they wear."""

    chest: float = 1.0
    waist: float = 1.0
    arms: float = 1.0
    legs: float = 1.0
    head: float = 1.0
    coat: float = 0.0  # metres by which a coat or skirt hangs below the hips
    hair: float = 0.0  # metres by which it hangs below the head's centre
    hat: bool = False
    backpack: bool = False

    @staticmethod
    def random(rng: np.random.Generator) -> Build:
        chest, waist, arms, legs = rng.uniform(0.88, 1.2) * rng.uniform(0.88, 1.14, 4)
        coat, hair = rng.uniform(0.05, (0.45, 0.3)) * (rng.random(2) < 0.25)
        hat, backpack = rng.random(2) < (0.1, 0.04)
        return Build(chest, waist, arms, legs, rng.uniform(0.9, 1.15), coat, hair, hat, backpack)


def body(joints: ArrayLike, build: Build) -> tuple[Solids, NDArray[np.intp]]:
    """Returns the solids around (15, 3) joints in the room, and the material of each.

    The pelvis and neck are not used, since every tracker puts them somewhere else.
    """
    at = np.asarray(joints, np.float64)
    top, seat = at[SHOULDERS].mean(axis=0), at[HIPS].mean(axis=0)
    span = at[SHOULDERS[1]] - at[SHOULDERS[0]]
    up, right, hips = unit(top - seat), unit(span), unit(at[HIPS[1]] - at[HIPS[0]])
    ahead = unit(cross(up, right))
    parts: list[tuple[Solid, int]] = []

    def ball(centre: Point, axis: Point, across: float, through: float, material: int) -> None:
        start, end = np.subtract(centre, axis).tolist(), np.add(centre, axis).tolist()
        parts.append((solid(BALL, start, end, across, through, right), material))

    def limb(start: Point, end: Point, first: float, last: float, material: int) -> None:
        parts.append((solid(CONE, start, end, first, taper=last / first), material))
        ball(start, up * first, first, first, material)

    chest, waist = 0.16 * build.chest, 0.15 * build.waist
    middle, ribs = seat + 0.4 * (top - seat) + 0.015 * ahead, top - 0.07 * up + 0.01 * ahead
    parts += [
        (solid(CONE, middle, ribs, waist, 0.72 * waist, right, chest / waist), SHIRT),
        (solid(CONE, seat, middle, 1.12 * waist, 0.76 * waist, hips, 0.9), SHIRT),
    ]
    ball(ribs, 0.15 * up, 1.05 * chest, 0.72 * chest, SHIRT)
    ball(top, 0.075 * up, np.sqrt(span @ span) / 2 + 0.03, 0.075, SHIRT)
    ball(ribs - 0.05 * up + 0.05 * ahead, 0.1 * up, 0.9 * chest, 0.55 * chest, SHIRT)
    ball(middle + 0.02 * ahead, 0.18 * up, 0.9 * waist, 0.75 * waist * build.waist, SHIRT)
    ball(seat - 0.025 * ahead, 0.14 * up, 1.15 * waist, 0.82 * waist, TROUSERS)

    head, crown, size = at[HEAD], unit(at[HEAD] - top + 0.1 * up), build.head
    face = unit(cross(crown, right))
    limb(top - 0.015 * ahead, head - 0.02 * face, 0.06, 0.052, SKIN)
    ball(head + 0.015 * crown - 0.01 * face, 0.095 * size * crown, 0.082 * size, 0.1 * size, DARK)
    ball(head - 0.03 * crown + 0.03 * face, 0.095 * size * crown, 0.068 * size, 0.07 * size, SKIN)
    ball(head - 0.02 * crown + 0.095 * size * face, 0.03 * crown, 0.016, 0.022, SKIN)
    if build.hair:
        fall = (build.hair / 2 + 0.05) * crown
        ball(head - fall + 0.08 * crown - 0.05 * face, fall, 0.105, 0.075, DARK)
    if build.hat:
        ball(head + 0.06 * crown + 0.02 * face, 0.07 * crown, 0.11, 0.14, SHIRT)
    if build.backpack:
        ball(ribs - 0.1 * up - 0.17 * ahead, 0.23 * up, 0.16, 0.11, DARK)
    if build.coat:
        hem = seat + build.coat * unit(at[KNEES].sum(axis=0) - 2 * seat)
        parts.append((solid(CONE, seat, hem, 1.18 * waist, 0.85 * waist, hips, 1.1), SHIRT))

    for arm_joints, leg_joints, outward in zip(ARMS, LEGS, (-hips, hips), strict=True):
        shoulder, elbow, wrist, hip, knee, ankle = at[[*arm_joints, *leg_joints]]
        arm, leg, hand = build.arms, build.legs, unit(wrist - elbow)
        limb(shoulder, elbow, 0.056 * arm, 0.044 * arm, SHIRT)
        limb(elbow, wrist, 0.045 * arm, 0.029 * arm, SHIRT)
        ball(wrist + 0.06 * hand, 0.085 * hand, 0.03, 0.045, SKIN)
        limb(hip + 0.01 * outward, knee, 0.092 * leg, 0.063 * leg, TROUSERS)
        limb(knee, ankle, 0.064 * leg, 0.048 * leg, TROUSERS)
        shin = unit(knee - ankle)
        toe, sole = unit(cross(shin, hips) + 0.15 * outward), ankle - 0.055 * shin
        ball(sole + 0.05 * toe, 0.14 * toe, 0.052, 0.05, DARK)
        parts.append((solid(BOX, sole - 0.05 * toe, sole + 0.05 * toe, 0.04, 0.04, hips), DARK))

    solids, materials = zip(*parts, strict=True)
    return np.array(solids), np.array(materials)


def loose_clothes(joints: Array, rng: np.random.Generator) -> Solids:
    """Returns bulges for the trunk and sleeves, so that no two people have one smooth shape."""
    left, right = joints[SHOULDERS]
    spans = [((left + right) / 2, joints[PELVIS], 0.09, 0.12)] * 2 + [(left, right, 0.06, 0.11)]
    for shoulder, elbow, wrist in joints[np.array(ARMS)]:
        spans += [(shoulder, elbow, 0.045, 0.075), (elbow, wrist, 0.03, 0.055)]
    parts = []
    for start, end, least, most in spans:
        shift, more = rng.normal(0, least / 4, 3), (end - start) * rng.uniform(-0.1, 0.2)
        girths = rng.uniform(least, most, 2)
        parts.append(solid(BALL, start + shift - more, end + shift + more, *girths))
    return np.array(parts)
