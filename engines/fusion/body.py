"""One person of a station: their sides, their bones, and how well each sensor sees them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from calibration.placement import Array
from calibration.poses import JOINT, STANDARD
from engines.fusion.geometry import TRUNK, TWINS, length, mean_seen
from engines.fusion.triangulation import Views, fuse

BEST = 0.015  # metres: the error of a joint that is seen as well as can be
FROZEN_WEIGHT = 1e-3  # of a view that may be stuck, whose bones would be the steadiest of all
LEARNS_OVER = 3.0  # seconds, for a bone's length in one view and its noise
SETTLES_OVER = 10.0  # seconds, for its length in the fused body
STIFFNESS = 0.8  # the share of a limb's stretch that is taken out
CLEARLY = 0.6  # sides are swapped if that leaves under this share of the misfit
STEADFAST = 3.0  # seconds for which the sides are kept against all views, at most
FORGOTTEN = 0.5  # seconds after which the last pose says nothing of the sides

_PARENTS = {"pelvis": "neck", "neck": "pelvis", "head": "neck"}
_BELOW = {"elbow": "shoulder", "wrist": "elbow", "knee": "hip", "ankle": "knee"}


def _pair(part: str) -> list[int]:
    return [JOINT[f"left_{part}"], JOINT[f"right_{part}"]]


def _parent(name: str) -> int:
    side, _, part = name.partition("_")
    if part in _BELOW:
        return JOINT[f"{side}_{_BELOW[part]}"]
    return JOINT[_PARENTS.get(name) or ("neck" if part == "shoulder" else "pelvis")]


PARENT = np.array([_parent(name) for name in STANDARD])
_IS_SIDED = np.arange(len(STANDARD)) != TWINS
# (15, 15): the joints that move when a bone of the girdles or limbs is lengthened
_CARRIED = np.linalg.inv(np.eye(len(STANDARD)) - np.eye(len(STANDARD))[PARENT] * _IS_SIDED[:, None])
_CARRIED *= _IS_SIDED

ViewName = tuple[int, str]  # a sensor, and its name for a person


class BodyView(NamedTuple):
    """One person, as one sensor sees them at one instant."""

    sensor: int
    person: str
    xyz: Array  # (15, 3) in the station's frame
    confidence: Array  # (15,)
    centre: Array  # (3,) of the trunk
    eye: Array  # (3,) where the sensor stands
    flat: bool  # whether it has colour alone
    frozen: bool = False  # whether it has just shown no movement at all, and so may be stuck

    @property
    def name(self) -> ViewName:
        return self.sensor, self.person

    @property
    def doubt(self) -> Array:
        """As `geometry.discounted` takes it."""
        return (self.centre - self.eye) * self.flat

    def scaled(self, scale: float) -> BodyView:
        """About the sensor, which sees no difference if it is `flat`."""
        xyz, centre = (self.eye + scale * (p - self.eye) for p in (self.xyz, self.centre))
        return self._replace(xyz=xyz, centre=centre)

    def swapped(self) -> BodyView:
        return self._replace(xyz=self.xyz[TWINS], confidence=self.confidence[TWINS])


class _Bones:
    """The running mean and variance of the bone that ends at each joint."""

    def __init__(self, memory: float) -> None:
        self._memory, self._counts = memory, np.zeros(len(STANDARD))
        self.mean, self.variance = np.zeros(len(STANDARD)), np.zeros(len(STANDARD))

    def see(self, elapsed: float, xyz: Array) -> Array:
        """Returns by how much each bone is longer than usual, or 0 if that is not known."""
        lengths = length(xyz - xyz[PARENT])
        seen = np.isfinite(lengths)
        self.mean = np.where(seen & (self._counts == 0), lengths, self.mean)
        self._counts += seen
        gain = seen * np.maximum(1 / self._counts.clip(min=1), min(elapsed / self._memory, 1.0))
        stretch = np.where(seen, lengths - self.mean, 0.0)
        self.mean += gain * stretch
        self.variance += gain * (stretch**2 - self.variance)
        return stretch


@dataclass
class _SensorState:
    """What is known of one sensor's view of the body."""

    bones: _Bones
    scale: float = 1.0


class FusedBody:
    """Fuses one person's views, frame after frame."""

    def __init__(self) -> None:
        self.t, self.xyz = -math.inf, np.full((len(STANDARD), 3), np.nan)
        self._states: dict[int, _SensorState] = {}
        self._bones, self._belief = _Bones(SETTLES_OVER), 0.0

    def to_scale(self, seen: BodyView) -> BodyView:
        """A camera with no depth takes everyone for average, until other views show their size."""
        state = self._states.get(seen.sensor)
        return seen.scaled(state.scale) if state and seen.flat else seen

    def see(self, t: float, views: Sequence[BodyView]) -> None:
        elapsed = min(t - self.t, FORGOTTEN)
        views = self._with_sides(elapsed, [self.to_scale(view) for view in views])
        states = [
            self._states.get(view.sensor)
            or self._states.setdefault(view.sensor, _SensorState(_Bones(LEARNS_OVER)))
            for view in views
        ]
        weights = [_weights(elapsed, v, w.bones) for v, w in zip(views, states, strict=True)]
        _, _, xyz, _, _, eyes, flat, _ = map(np.array, zip(*views, strict=True))
        joints, scales = fuse(Views(xyz, np.array(weights), eyes, flat))
        for state, scale in zip(states, scales.tolist(), strict=True):
            state.scale = min(max(state.scale * max(scale, 0.5) ** elapsed, 0.5), 2.0)
        self.t, self.xyz = t, self._stiffened(elapsed, joints)

    def _with_sides(self, elapsed: float, views: Sequence[BodyView]) -> list[BodyView]:
        """Nobody turns round in one frame, so the last pose holds for a while against one view."""
        fresh = elapsed >= FORGOTTEN
        known = views[0].xyz if fresh else self.xyz
        wrong = [_is_swapped(view.xyz, known) for view in views]
        mended = [view.swapped() if swap else view for view, swap in zip(views, wrong, strict=True)]
        votes = len(views) - 2 * sum(wrong) or _faces_forward(mended[0].xyz)
        self._belief = min((0.0 if fresh else self._belief) + np.sign(votes) * elapsed, STEADFAST)
        if self._belief >= 0 and votes > -2:
            return mended
        self._belief = FORGOTTEN
        return [view.swapped() for view in mended]

    def _stiffened(self, elapsed: float, xyz: Array) -> Array:
        """Limbs keep their directions, and come nearer to their usual lengths."""
        bones = xyz - xyz[PARENT]
        stretch = self._bones.see(elapsed, xyz) / length(bones).clip(min=0.05)
        return xyz - STIFFNESS * _CARRIED @ np.nan_to_num(stretch[:, None] * bones)


def centre_of(xyz: Array) -> Array:
    return mean_seen(xyz[TRUNK])


def _weights(elapsed: float, view: BodyView, bones: _Bones) -> Array:
    """A bone cannot stretch, so one that seems to shows how badly its joint is seen."""
    stretch = bones.see(elapsed, view.xyz)
    variance = BEST**2 + (0.0 if view.flat else bones.variance + stretch**2)
    trust = (view.confidence**2 + 1e-3) * (FROZEN_WEIGHT if view.frozen else 1.0)
    return np.where(np.isfinite(view.xyz[:, 0]), trust / variance, 0.0)


def _is_swapped(xyz: Array, known: Array) -> bool:
    """Judged on the joints that can be compared both ways, each from the middle of its pair."""
    mine, theirs = (xyz - xyz[TWINS])[_IS_SIDED], (known - known[TWINS])[_IS_SIDED]
    straight, crossed = np.nansum(length(mine - theirs)), np.nansum(length(mine + theirs))
    return bool(crossed < CLEARLY * straight)


def _faces_forward(xyz: Array) -> float:
    """Positive if the knees bend, and the hands are held, to what these sides make the front."""
    shoulders, wrists, hips, knees, ankles = (
        xyz[_pair(part)] for part in ("shoulder", "wrist", "hip", "knee", "ankle")
    )
    leftwards = shoulders[0] - shoulders[1]
    ahead = np.vstack([wrists - shoulders, 2 * knees - hips - ankles])
    lead = float(np.nansum(ahead[:, :2] @ (leftwards[1], -leftwards[0])))
    return lead if abs(lead) > 0.05 else 0.0
