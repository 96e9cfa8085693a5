"""Estimates a calibration's unit, vertical and floor from the people whom its sensors see."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from calibration.axes import ADULT_SIZES, METRES
from calibration.fitting.vertical import Direction, Z, angle_between, fit_vertical, upright
from calibration.placement import MAX_SPAN_M, Array, Rig
from calibration.skeleton import NECK
from engines.fusion.alignment.measurements import Measurement, Measurer
from engines.fusion.body import Views
from engines.fusion.geometry import length

SAMPLE_HZ = 10.0
ENOUGH_SAMPLES, MAX_SAMPLES = 100, 600  # of someone in two views: if they stood, and if not

# Metres between two views of one person, and the same if the sensors were surely placed by hand.
MAX_GAP_M, MAX_LOOSE_GAP_M = 0.1, 0.25
SCALE_SPREAD = 0.15  # between the logarithms of two scales that agree
MIN_AGREEMENT = 1 / 3  # of the instants at which two sensors see someone, to overrule a likely unit
NARROW_SIZES = 0.87, 1.15  # of people in inches or feet, which a board's square may resemble
MIN_SPAN_MM = 1000.0  # between sensors: so great a number is millimetres

# Degrees by which up may be wrong however long it is watched, and the weight that doubles its
# variance. One frame of a perfectly straight body has a weight of 1.
WHOLE_BODY, SINGLE_VIEW, UPPER_BODY = (2.5, 0.3), (8.0, 0.3), (10.0, 0.05)
CELL_M, MAX_CELL_WEIGHT = 0.15, 0.2  # of all bodies with their neck in one cell: one may be leaning
MAX_GOOD_ERROR, MAX_USABLE_ERROR = 3.0, 8.0  # degrees
MAX_FLOOR_ERROR_M = 0.15  # an origin that is nearer to the floor is on it

UNKNOWN_UNIT = (
    "its calibration is not in metres, and the unit is a guess until two sensors agree on one "
    "person: have someone stand where the views meet, and check the order of the sensors"
)
UNKNOWN_UP = (
    "its calibration's frame is not the floor's, and up is a guess until someone stands upright "
    "where two cameras see them from head to knee"
)


@dataclass(frozen=True)
class Alignment:
    """The change of unit and frame from a calibration's to the station's."""

    scale: float = 1.0  # metres in the calibration's unit
    up: tuple[float, float, float] = (0.0, 0.0, 1.0)  # along its axes
    floor: float = 0.0  # metres above its origin
    doubt: str = ""  # what is only a guess

    @cached_property
    def turn(self) -> Array:
        return upright(np.array(self.up))

    @property
    def is_exact(self) -> bool:
        """Whether it is only a choice of unit and axis, and so is the same in every run."""
        return self.scale in METRES.values() and max(map(abs, self.up)) == 1 and not self.floor

    def apply(self, rig: Rig) -> Rig:
        turn = self.turn
        placements = (
            replace(
                one,
                rotation=turn @ one.rotation,
                position=self.scale * turn @ one.position - self.floor * Z,
                error=self.scale * one.error,
            )
            for one in rig.placements
        )
        return Rig(tuple(placements), rig.levelled and self.doubt != UNKNOWN_UP)

    def is_near(self, other: Alignment) -> bool:
        """Whether the two differ by no more than two estimates of the same thing may."""
        return bool(
            abs(math.log(self.scale / other.scale)) < SCALE_SPREAD
            and angle_between(np.array(self.up), np.array(other.up)) < MAX_USABLE_ERROR
            and abs(self.floor - other.floor) < 2 * MAX_FLOOR_ERROR_M
            and self.doubt == other.doubt
        )

    def describe(self) -> str:
        names = {metres: f"units {name}" for name, metres in METRES.items()}
        unit = names.get(self.scale, f"a unit of {self.scale:.3g} m (for an average adult)")
        axis = int(np.abs(self.up).argmax())
        name = "-" * (self.up[axis] < 0) + "XYZ"[axis]
        lean = math.degrees(math.acos(min(abs(self.up[axis]), 1.0)))
        up = f"up {lean:.0f}° from {name}" if lean else f"{name} up"
        side = "above" if self.floor < 0 else "below"
        origin = f", and its origin {abs(self.floor):.2f} m {side} the floor" if self.floor else ""
        return f"{unit}, {up}{origin}"


class Finding(NamedTuple):
    """An alignment, and how far it can be relied on."""

    alignment: Alignment
    is_confirmed: bool  # whether two sensors have agreed on someone in its unit
    is_level: bool  # whether they have shown clearly which way is up, if that was asked
    is_final: bool  # whether more people would add little


class RigSurvey:
    """Collects measurements of people, in a rig's own unit and frame."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._span = rig, rig.span
        self._rotations = np.array([one.rotation for one in rig.placements])
        rough = upright(Direction.of_cameras(self._rotations).up)
        is_by_hand = rig.unknown == "unit" and self._span > MAX_SPAN_M
        self._measurer = Measurer(rough, MAX_LOOSE_GAP_M if is_by_hand else MAX_GAP_M)
        self._guess = _guessed_unit(self._span)
        self._shared = deque[Measurement](maxlen=MAX_SAMPLES)  # of someone in several views
        self._single = deque[Measurement](maxlen=MAX_SAMPLES)
        self._matched = deque[bool](maxlen=MAX_SAMPLES)  # for instants that two sensors saw
        self._sampled_at, self.samples = -math.inf, 0

    def add(self, t: float, sensors: Views) -> bool:
        """Takes an instant, and samples it if someone is seen and a sample is due.

        Returns whether a new finding is worth its cost: often at first, and then once a second.
        """
        if not any(sensors) or abs(t - self._sampled_at) < 1 / SAMPLE_HZ - 1e-3:
            return False
        self._sampled_at = t
        measured = list(self._measurer.measure(sensors, self.samples))
        self.samples += 1
        for one in measured:
            (self._shared if one.scale > 0 else self._single).append(one)
        is_matched = any(one.scale > 0 for one in measured)
        if sum(map(bool, sensors)) > 1:
            self._matched.append(is_matched)
        so_far = len(self._shared) if is_matched else self.samples
        return so_far < SAMPLE_HZ or self.samples % SAMPLE_HZ == 0

    def finding(self) -> Finding:
        shared, found = self._agreeing(), self._guess
        if shared:
            found = Alignment(self._unit(float(np.median([one.scale for one in shared]))))
        error = 0.0
        if self._rig.unknown == "frame":
            found, error = self._levelled(found, shared)
        is_level = error < MAX_GOOD_ERROR
        is_enough = is_level and len(shared) >= ENOUGH_SAMPLES
        is_full = len(shared) >= MAX_SAMPLES * MIN_AGREEMENT and len(self._shared) == MAX_SAMPLES
        return Finding(found, bool(shared), is_level, is_enough or (is_full and not found.doubt))

    def _agreeing(self) -> list[Measurement]:
        """The largest group of measurements with one scale. Two people may match by chance."""
        if not self._shared:
            return []
        scales = np.log([one.scale for one in self._shared])
        near = np.abs(scales[:, None] - scales) < SCALE_SPREAD
        group = near[near.sum(axis=1).argmax()]
        if not self._guess.doubt and group.mean() * np.mean(self._matched) < MIN_AGREEMENT:
            group = np.abs(scales - math.log(self._guess.scale)) < 2 * SCALE_SPREAD
        return [one for one, agrees in zip(self._shared, group, strict=True) if agrees]

    def _unit(self, measured: float) -> float:
        """The usual unit in which the people are adults, or else the one that was measured."""
        may_be_squares = self._rig.unknown == "frame"
        for name, metres in METRES.items():
            least, most = NARROW_SIZES if may_be_squares and name in ("in", "ft") else ADULT_SIZES
            if least <= metres / measured <= most:
                return metres
        # A sensor that was moved is no reason to scale edge's own file.
        return measured if may_be_squares or self._span > MAX_SPAN_M else 1.0

    def _levelled(self, found: Alignment, shared: list[Measurement]) -> tuple[Alignment, float]:
        """Adds the vertical and the floor. Also returns the degrees by which up may be wrong."""
        bodies = [
            Direction.of_bodies(_by_cell(shared, found.scale), *WHOLE_BODY),
            Direction.of_bodies(_by_cell(self._single, found.scale), *SINGLE_VIEW),
            Direction.of_bodies(np.reshape([one.upper_up for one in shared], (-1, 3)), *UPPER_BODY),
        ]
        (up, axis), error = fit_vertical(self._rotations, bodies), bodies[0].error
        if axis is not None and not self._is_a_cameras_frame():
            if axis is Z:
                return found, error
            up = axis
        elif error > MAX_USABLE_ERROR:
            found = replace(found, doubt=found.doubt or UNKNOWN_UP)
        floors = np.array([one.floor(up, found.scale) for one in shared or self._single])
        floor = float(np.nanmedian(floors)) if np.isfinite(floors).any() else 0.0
        if up is axis and abs(floor) < MAX_FLOOR_ERROR_M:
            floor = 0.0
        return replace(found, up=tuple(up.tolist()), floor=floor), error

    def _is_a_cameras_frame(self) -> bool:
        """Whether a camera stands at the origin and looks along Z. Then no axis is level."""
        return any(
            length(one.position) < 0.05 * self._span and angle_between(one.rotation[:, 1], Z) < 5
            for one in self._rig.placements
        )


def _guessed_unit(span: float) -> Alignment:
    """The unit that the greatest distance between two sensors suggests by itself."""
    if span <= MAX_SPAN_M:
        return Alignment()
    if span >= MIN_SPAN_MM:
        return Alignment(METRES["mm"])
    return Alignment(METRES["cm"], doubt=UNKNOWN_UNIT)


def _by_cell(measurements: Iterable[Measurement], scale: float) -> Array:
    """The (cells, 3) sums of up for each place, so that a pose does not count for being held."""
    cells = defaultdict[bytes, Array](lambda: np.zeros(3))
    for one in measurements:
        cells[((scale * one.origin + one.xyz[NECK]) // CELL_M).tobytes()] += one.up
    ups = np.reshape(list(cells.values()), (-1, 3))
    return ups * MAX_CELL_WEIGHT / length(ups).clip(min=MAX_CELL_WEIGHT)[:, None]
