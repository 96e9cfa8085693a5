"""What a config asks of one source, made ready for its model."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibration.angles import ANGLES, joint_angles
from calibration.poses import JOINT, Poses
from engines.dest.card import Card
from engines.dest.features.featurizer import Steps
from engines.dest.features.presence import STEP
from engines.settings import Settings
from engines.work.checks import Area, matching
from engines.work.ergonomics.settings import for_source
from engines.work.procedures.order import Order
from engines.work.reaches.hands import BinExtent, Point
from engines.work.settings import Rule, Work

POINTS = [JOINT[n] for n in ("left_wrist", "left_elbow", "right_wrist", "right_elbow", "pelvis")]
SHOULDERS = [JOINT["left_shoulder"], JOINT["right_shoulder"]]


class Sight(NamedTuple):
    """What is known of someone at a step, as far as the plan has a use for it."""

    points: Sequence[Point] = ()  # as in POINTS
    angles: Sequence[float] = ()  # as in ANGLES
    chances: Sequence[float] = ()  # of the model's outcomes, its look-ahead ago


class RuleCondition:
    """What a rule looks for."""

    def __init__(self, rule: Rule, actions: Sequence[str], zones: Sequence[Area]) -> None:
        self.rule, self.actions = rule, set(matching(rule.action, actions) if rule.action else ())
        self.zones = [zone for zone in zones if zone.name == rule.zone]
        self._angle = ANGLES.index(rule.angle) if rule.angle else 0
        self._above = -np.inf if rule.above is None else rule.above
        self._below = np.inf if rule.below is None else rule.below

    def holds(self, sight: Sight) -> bool | None:
        """Of a zone or an angle. None where it cannot be seen."""
        if self.zones:
            x, y, _ = sight.points[-1]
            return any(zone.holds(x, y) for zone in self.zones) if x == x else None
        angle = sight.angles[self._angle]
        return self._above < angle < self._below if angle == angle else None


class Plan:
    """Procedures and rules are kept by a key that changes whenever their settings do."""

    def __init__(self, source: str, card: Card, work: Work, zones: Sequence[Area]) -> None:
        self.work, self.interval, self.delay = work, 1 / card.rate, card.delay
        self.look_ahead, self._merge = card.decoding.look_ahead, card.merge
        self.boxes = [BinExtent(entry) for entry in work.bins if entry.applies_to(source)]
        brief = {action: steps / card.rate for action, steps in card.decoding.brief.items()}
        self.orders = {
            _key(procedure): Order(procedure, card.outcomes, brief)
            for procedure in work.procedures
            if work.has(procedure, source)
        }
        zones = [zone for zone in zones if zone.source in (None, source)]
        rules = (RuleCondition(r, card.outcomes, zones) for r in work.rules if r.applies_to(source))
        self.conditions = {_key(c.rule): c for c in rules if c.zones or not c.rule.zone}
        self.ergonomics, self.rate = for_source(work.ergonomics, source), card.rate
        self.is_empty = not (self.boxes or self.orders or self.conditions)
        self._zoned = any(c.zones for c in self.conditions.values())
        self._angled = any(c.rule.angle for c in self.conditions.values())
        if self._angled:  # compiles it, before anyone waits
            joint_angles(np.zeros((0, len(JOINT), 3), np.float32))

    def look(self, poses: Poses, scored: Steps, upright: Poses | None = None) -> list[Sight]:
        """One for each step of a packet. `upright` is `poses` levelled, for their angles."""
        rows = [m.row for m in scored.moments if m.kind == STEP]
        places = poses.places.take(rows, axis=0)
        nothing: list[Sequence[float]] = [()] * len(rows)
        points, angles = places.take(POINTS, axis=1).tolist(), nothing
        for row, each in enumerate(points if self._zoned else ()):
            if each[-1][0] != each[-1][0]:  # behind a bench, someone stands under their shoulders
                each[-1] = places[row, SHOULDERS].mean(axis=0).tolist()
        if self._angled:
            xyz = (upright or poses).xyz.take(rows, axis=0)
            angles = joint_angles(xyz, poses.extra, poses.neck_offset).tolist()
        return list(map(Sight, points, angles, self._chances(scored) if self.orders else nothing))

    def _chances(self, scored: Steps) -> list[Sequence[float]]:
        odds = np.exp(scored.values[:, :-1].clip(-300, 300), dtype=np.float64) @ self._merge
        chances: list[Sequence[float]] = (odds / odds.sum(axis=1, keepdims=True)).round(4).tolist()
        return chances


def _key(entry: Settings) -> str:
    return f"{zlib.crc32(entry.model_dump_json(exclude_defaults=True).encode()):08x}"
