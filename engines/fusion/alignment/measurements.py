"""What one person shows of a calibration's unit, its vertical and its floor.

Each sensor knows in metres how far away the person is: a colour camera from the size of an average
adult. Two such views meet at only one scale of the distance between the sensors.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from calibration.fitting.vertical import angle_between
from calibration.placement import Array
from calibration.poses import STANDARD
from calibration.skeleton import ANKLES, HIPS, KNEES, PELVIS
from engines.dest.features.tilt import estimate_up
from engines.fusion.body import BodyView, FusedBody, Views
from engines.fusion.geometry import MIRROR, RAY_UNCERTAINTY, length, whitened
from engines.pose.colour.mounting import ANKLE_HEIGHT_M, PELVIS_HEIGHT_M

MIN_JOINTS = 6  # that two views share
MIN_BASELINE_M = 0.05  # between two sensors, for them to show a scale
MAX_PLACEMENT_ERROR_M = 0.3  # of a baseline that was measured in metres, perhaps with a tape
MAX_PEOPLE = 4  # of each sensor that are tried
THIGH_SPREAD = 25.0  # degrees between the thighs, at which a body has a third of its weight


class Measurement(NamedTuple):
    """One person at one instant, along the calibration's own axes."""

    scale: float  # metres in its unit; NaN if only one sensor sees the person
    origin: Array  # (3,) where one of the sensors stands, in that unit
    xyz: Array  # (15, 3) metres from that sensor
    up: Array  # (3,) by the whole body. Its length, up to 1, says how straight that is
    upper_up: Array  # the same by the trunk and the upper arms

    def floor(self, up: Array, scale: float) -> float:
        """Metres from the calibration's origin up to the floor under the person, or NaN."""
        size = scale / self.scale if self.scale > 0 else 1.0
        heights = (scale * self.origin + size * self.xyz) @ up
        lowest = np.fmin(*heights[ANKLES]) - ANKLE_HEIGHT_M
        return float(lowest if np.isfinite(lowest) else heights[PELVIS] - PELVIS_HEIGHT_M)


class _Match(NamedTuple):
    gap: float  # metres: the mean between the two views' joints, at the best scale
    scale: float
    other: BodyView


class Measurer:
    """Matches the sensors' views of a person at any scale, and measures the body that they make."""

    def __init__(self, rough: Array, max_gap: float) -> None:
        """`rough` is a (3, 3) rotation that puts Z about up, which tells standing from lying.

        Two views are of one person if their joints meet within `max_gap` metres.
        """
        self._rough, self._max_gap = rough, max_gap
        self._ups(np.zeros((len(STANDARD), 3)))  # compiles before the first frame

    def measure(self, sensors: Views, turn: int) -> Iterator[Measurement]:
        """Measures the people of the sensor whose turn it is, each with the others' views."""
        seeing = [views[:MAX_PEOPLE] for views in sensors if views]
        for view in seeing.pop(turn % len(seeing)):
            tried = ([_match(view, other) for other in views] for views in seeing)
            best = (min(matches, key=lambda match: match.gap) for matches in tried)
            scale, xyz = _fused(view, [match for match in best if match.gap < self._max_gap])
            yield Measurement(scale, view.origin, xyz, *self._ups(xyz))

    def _ups(self, xyz: Array) -> tuple[Array, Array]:
        whole = (xyz @ self._rough.T).astype(np.float32)
        upper = whole.copy()
        upper[KNEES] = np.nan
        ups = np.array([estimate_up(whole), estimate_up(upper)]) @ self._rough
        # Someone who lifts a leg leans the other way, which the legs' mean makes look straight.
        spread = angle_between(*(xyz[KNEES] - xyz[HIPS])) / THIGH_SPREAD
        return ups[0] * np.nan_to_num(np.exp(-(spread**2))), ups[1]


def _match(one: BodyView, other: BodyView) -> _Match:
    """Fits the scale by least squares, with the other view's sides as they are and swapped."""
    baseline, best = other.origin - one.origin, _Match(math.inf, math.nan, other)
    apart = float(length(baseline))
    for xyz in (other.xyz, other.xyz[MIRROR]):
        both = np.isfinite(one.xyz[:, 0] + xyz[:, 0])
        if both.sum() < MIN_JOINTS or not apart:
            continue
        a, b = one.xyz[both] - one.origin, xyz[both] - other.origin
        rays = RAY_UNCERTAINTY * one.colour_only * a, RAY_UNCERTAINTY * other.colour_only * b
        gaps, along = whitened(np.stack([a - b, np.broadcast_to(baseline, a.shape)]), *rays)
        scale = float((gaps * along).sum() / (along * along).sum())
        gap = float(length(gaps - scale * along).mean())
        if gap < best.gap and scale * apart > MIN_BASELINE_M:
            is_metric = abs(scale - 1) * apart < MAX_PLACEMENT_ERROR_M
            best = _Match(gap, 1.0 if is_metric else scale, other)
    return best


def _fused(view: BodyView, matches: Sequence[_Match]) -> tuple[float, Array]:
    """Returns the scale, and the joints in metres from the view's sensor."""
    if not matches:
        return math.nan, view.xyz - view.origin
    scale, body = float(np.median([match.scale for match in matches])), FusedBody()
    views = view, *(match.other for match in matches)
    body.update(0.0, [one.moved(np.eye(3), scale * (one.origin - view.origin)) for one in views])
    return scale, body.xyz
