"""Fuses one person's views into a body, with consistent sides and steady bones."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from calibration import skeleton
from calibration.placement import Array
from calibration.poses import STANDARD
from calibration.skeleton import ANKLES, HIPS, KNEES, SHOULDERS, TORSO_CORNERS, WRISTS
from engines.fusion.geometry import MIRROR, length, nanmean, whitened
from engines.fusion.triangulation import fuse
from engines.tracking.tracks import Track

MIN_ERROR_M = 0.015  # of a joint that is seen as well as can be
FROZEN_WEIGHT = 1e-3  # of a view that may be stuck, whose bones would be the steadiest of all
VIEW_BONE_MEMORY_S, FUSED_BONE_MEMORY_S = 3.0, 10.0  # over which bones' lengths are averaged
MIN_SCALE, MAX_SCALE = 0.5, 2.0  # of a body, against the average that a colour camera assumes
STIFFNESS = 0.8  # the share of a limb's stretch that is taken out
MAX_SWAP_RATIO = 0.6  # sides are swapped if that leaves under this share of the misfit
MAX_SIDE_HOLD_S = 3.0  # for which left and right are kept against all views
MAX_GAP_S = 0.5  # after a longer gap, the last pose says nothing of the sides

# The other end of each joint's bone. The pelvis has no parent, and so shares the neck's bone.
OTHER_END = np.array(list((skeleton.PARENT | {skeleton.PELVIS: skeleton.NECK}).values()))
_IS_SIDED = np.arange(len(STANDARD)) != MIRROR
# (15, 15): the joints that move when a bone of the girdles or limbs is lengthened
_EYE = np.eye(len(STANDARD))
_DESCENDANTS = np.linalg.inv(_EYE - _EYE[OTHER_END] * _IS_SIDED[:, None]) * _IS_SIDED

ViewName = tuple[int, str]  # a sensor, and its name for a person


class BodyView(NamedTuple):
    """One person, as one sensor sees them at one instant."""

    sensor: int
    person: str
    xyz: Array  # (15, 3) in the station's frame
    confidence: Array  # (15,)
    centre: Array  # (3,) of the trunk
    origin: Array  # (3,) where the sensor stands
    colour_only: bool  # whether the sensor is a camera with no depth
    frozen: bool = False  # whether it has just shown no movement at all, and so may be stuck

    @property
    def name(self) -> ViewName:
        return self.sensor, self.person

    @property
    def uncertainty(self) -> Array:
        """(3,) along the ray of a camera with no depth, or else zero. See `whitened`."""
        return (self.centre - self.origin) * self.colour_only

    def is_near(self, other: BodyView) -> bool:
        """Whether the two views are within a track's gate of each other."""
        difference = whitened(self.centre - other.centre, self.uncertainty, other.uncertainty)
        return bool(length(difference) < Track.GATE)

    def scaled(self, scale: float) -> BodyView:
        """Returns the view scaled about its sensor, which leaves its image as it is."""
        xyz, centre = (self.origin + scale * (p - self.origin) for p in (self.xyz, self.centre))
        return self._replace(xyz=xyz, centre=centre)

    def moved(self, turn: Array, origin: Array) -> BodyView:
        """Returns the view after its sensor was turned by a (3, 3) rotation and put at `origin`."""
        xyz, centre = ((p - self.origin) @ turn.T + origin for p in (self.xyz, self.centre))
        return self._replace(xyz=xyz, centre=centre, origin=origin)

    def swapped(self) -> BodyView:
        return self._replace(xyz=self.xyz[MIRROR], confidence=self.confidence[MIRROR])


Views = list[list[BodyView]]  # what each sensor sees at one instant
Instant = tuple[float, Views]


class _BoneLengths:
    """The running mean and variance of the bone that ends at each joint."""

    def __init__(self, memory: float) -> None:
        self._memory, self._counts = memory, np.zeros(len(STANDARD))
        self.mean, self.variance = np.zeros(len(STANDARD)), np.zeros(len(STANDARD))

    def update(self, elapsed: float, xyz: Array) -> Array:
        """Returns by how much each bone is longer than usual, or 0 if that is not known."""
        lengths = length(xyz - xyz[OTHER_END])
        seen = np.isfinite(lengths)
        self.mean = np.where(seen & (self._counts == 0), lengths, self.mean)
        self._counts += seen
        gain = seen * np.maximum(1 / self._counts.clip(min=1), min(elapsed / self._memory, 1.0))
        stretch = np.where(seen, lengths - self.mean, 0.0)
        self.mean += gain * stretch
        self.variance += gain * (stretch**2 - self.variance)
        return stretch


class _SensorState:
    """The bones' lengths in one sensor's view of the body, and the scale that corrects its size."""

    def __init__(self) -> None:
        self.bones, self.scale = _BoneLengths(VIEW_BONE_MEMORY_S), 1.0


class FusedBody:
    """Fuses one person's views, frame after frame."""

    def __init__(self) -> None:
        self.t, self.xyz = -math.inf, np.full((len(STANDARD), 3), np.nan)
        self._states = defaultdict[int, _SensorState](_SensorState)
        self._bones, self._side_hold_s = _BoneLengths(FUSED_BONE_MEMORY_S), 0.0

    def to_scale(self, view: BodyView) -> BodyView:
        """Corrects the size of a colour camera's view, which assumes an average body."""
        state = self._states.get(view.sensor)
        return view.scaled(state.scale) if state and view.colour_only else view

    def is_mirrored_in(self, view: BodyView) -> bool:
        """Whether the view takes this body's left for its right."""
        return _is_swapped(view.xyz, self.xyz)

    def update(self, t: float, views: Sequence[BodyView]) -> None:
        elapsed = min(t - self.t, MAX_GAP_S)
        views = self._resolve_sides(elapsed, [self.to_scale(view) for view in views])
        states = [self._states[view.sensor] for view in views]
        weights = [_weights(elapsed, v, w.bones) for v, w in zip(views, states, strict=True)]
        _, _, xyz, _, _, origins, colour_only, _ = map(np.array, zip(*views, strict=True))
        joints, scales = fuse(xyz, np.array(weights), origins, colour_only)
        for state, scale in zip(states, scales.tolist(), strict=True):
            state.scale = state.scale * max(scale, MIN_SCALE) ** elapsed
            state.scale = min(max(state.scale, MIN_SCALE), MAX_SCALE)
        self.t, self.xyz = t, self._stiffened(elapsed, joints)

    def _resolve_sides(self, elapsed: float, views: Sequence[BodyView]) -> list[BodyView]:
        """Returns the views with left and right agreed, by their vote and by the last pose."""
        fresh = elapsed >= MAX_GAP_S
        known = views[0].xyz if fresh else self.xyz
        wrong = [_is_swapped(view.xyz, known) for view in views]
        corrected = [one.swapped() if swap else one for one, swap in zip(views, wrong, strict=True)]
        votes = len(views) - 2 * sum(wrong) or _faces_forward(corrected[0].xyz)
        held = 0.0 if fresh else self._side_hold_s
        self._side_hold_s = min(held + np.sign(votes) * elapsed, MAX_SIDE_HOLD_S)
        if self._side_hold_s >= 0 and votes > -2:
            return corrected
        self._side_hold_s = MAX_GAP_S
        return [view.swapped() for view in corrected]

    def _stiffened(self, elapsed: float, xyz: Array) -> Array:
        """Returns the joints with each limb nearer to its usual length, in the same direction."""
        bones = xyz - xyz[OTHER_END]
        stretch = self._bones.update(elapsed, xyz) / length(bones).clip(min=0.05)
        return xyz - STIFFNESS * _DESCENDANTS @ np.nan_to_num(stretch[:, None] * bones)


def body_views(
    sensor: int, people: Mapping[str, Array], origin: Array, colour_only: bool
) -> list[BodyView]:
    """The views of those who show a trunk. Each person has (15, 4): x, y, z and confidence."""
    return [
        BodyView(sensor, person, xyz, rows[:, 3], torso_centre(xyz), origin, colour_only)
        for person, rows in people.items()
        if np.isfinite((xyz := rows[:, :3])[TORSO_CORNERS, 0]).any()
    ]


def torso_centre(xyz: Array) -> Array:
    return nanmean(xyz[TORSO_CORNERS])


def _weights(elapsed: float, view: BodyView, bones: _BoneLengths) -> Array:
    """Returns each joint's inverse variance. A bone that seems to stretch is badly seen."""
    stretch = bones.update(elapsed, view.xyz)
    variance = MIN_ERROR_M**2 + (0.0 if view.colour_only else bones.variance + stretch**2)
    weight = (view.confidence**2 + 1e-3) * (FROZEN_WEIGHT if view.frozen else 1.0)
    return np.where(np.isfinite(view.xyz[:, 0]), weight / variance, 0.0)


def _is_swapped(xyz: Array, known: Array) -> bool:
    """Whether `xyz` fits `known` clearly better with its left and right swapped."""
    mine, theirs = (xyz - xyz[MIRROR])[_IS_SIDED], (known - known[MIRROR])[_IS_SIDED]
    straight, crossed = np.nansum(length(mine - theirs)), np.nansum(length(mine + theirs))
    return bool(crossed < MAX_SWAP_RATIO * straight)


def _faces_forward(xyz: Array) -> float:
    """Returns a positive number if the knees and hands point to the front that the sides imply."""
    shoulders, wrists, hips, knees, ankles = xyz[[SHOULDERS, WRISTS, HIPS, KNEES, ANKLES]]
    leftwards = shoulders[0] - shoulders[1]
    ahead = np.vstack([wrists - shoulders, 2 * knees - hips - ankles])
    lead = float(np.nansum(ahead[:, :2] @ (leftwards[1], -leftwards[0])))
    return lead if abs(lead) > 0.05 else 0.0
