"""Where the hands took up or put down a load, found from the joints of a pick or a place.

The equation measures from the ankles and the floor. Nothing else shows where those are to within
the few centimetres that matter, so with the feet hidden there is no measurement.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.skeleton import ANKLES, HIPS, SHOULDERS, WRISTS
from engines.work.ergonomics.lifts.niosh import MAX_TWIST_DEG, Hands, reach_multiplier

ANKLE_HEIGHT_M = 0.08  # above the floor, in an adult who stands
MIN_REACH_M = 0.15  # from the feet, within which the hands have no direction
MIN_STANCE_M = 0.1  # between the ankles, below which the feet have no direction
MAX_PIVOT_M = 0.5  # feet that move less have pivoted, and have not walked
MAX_WRIST_OFFSET_M = 0.3  # between the heights of the wrists, beyond which one hand does the work
MAX_FEET_TURN_DEG = 120  # from the body's heading, beyond which the ankles were swapped
MAX_GAP_S = 0.35  # between two sightings; a longer gap may hide the hardest moment
MIN_EASING = 1.2  # times the hardest moment's multiplier, at which a reach is clearly over

Array = NDArray[np.float64]
Joints = NDArray[np.float32]  # (rows, STANDARD, 3) metres, Z up


class Grasp(NamedTuple):
    """One end of a lift. Headings are degrees about Z."""

    row: int  # among the joints that were searched
    hands: Hands
    feet: tuple[float, float]  # midway between the ankles
    reach_heading: float  # from the feet to the hands; NaN if they are too close
    body_heading: float
    is_one_handed: bool

    def without_pivoting(self, origin: "Grasp") -> "Grasp":
        """This grasp with a turn on the spot counted as twist, since the equation has no pivot."""
        turned = float(_angle_between(self.reach_heading, origin.body_heading))
        if math.dist(self.feet, origin.feet) > MAX_PIVOT_M or not turned > self.hands.twist:
            return self
        # Someone who turns right round could stand midway, so a pivot alone forbids no lift.
        twist = max(min(turned, MAX_TWIST_DEG), self.hands.twist)
        return self._replace(hands=self.hands._replace(twist=twist))


def unseen_part(times: Array, xyz: Joints, start: float, end: float) -> str:
    """What was hidden for too long between two times: `body`, `legs`, `arms`, or nothing."""
    has_legs, has_arms = (np.isfinite(xyz[:, pair]).all(axis=(1, 2)) for pair in (ANKLES, WRISTS))
    during = (start <= times) & (times <= end)
    for part, seen in (("body", True), ("legs", has_legs), ("arms", has_legs & has_arms)):
        sightings = times[during & seen]
        if not len(sightings) or np.diff([start, *sightings, end]).max() > MAX_GAP_S:
            return part
    return ""


def find_grasp(xyz: Joints, *, hidden_before: bool, hidden_after: bool) -> Grasp | None:
    """The hardest moment of a pick or a place, or None if that may have been out of view.

    Hidden joints shift an action's boundaries. So next to hidden time, the hands must be seen to
    come from an easier place, or to go back to one.
    """
    pairs = xyz[:, [WRISTS, ANKLES, HIPS, SHOULDERS]].astype(float).swapaxes(0, 1)
    wrists, ankles, hips, shoulders = pairs
    seen = np.flatnonzero(np.isfinite(wrists + ankles).all(axis=(1, 2)))
    if not len(seen):
        return None

    between, feet = wrists.mean(axis=1), ankles.mean(axis=1)
    x, y, _ = (between - feet).T
    horizontal = np.hypot(x, y)
    vertical = np.maximum(between[:, 2] - _floor(ankles[..., 2].min(axis=1)), 0)
    reach = np.where(horizontal < MIN_REACH_M, np.nan, np.degrees(np.arctan2(y, x)))
    body = np.where(np.isnan(_facing(hips)), _facing(shoulders), _facing(hips))
    # The pelvis turns with the load, and so hides twist. The feet do not.
    twist = np.fmax(_angle_between(reach, body), _angle_between(reach, _stance(ankles, body)))
    places = np.c_[horizontal, vertical, np.nan_to_num(twist)]

    # The median of three frames passes over a tracker's slip in one.
    near = np.arange(len(seen)).clip(1, len(seen) - 2)[:, None] + [-1, 0, 1]
    steady = np.sort(places[seen[near]], axis=1)[:, 1] if len(seen) > 2 else places[seen]
    candidates = list(map(Hands._make, steady.tolist()))
    multipliers = [reach_multiplier(hands) for hands in candidates]
    best = int(np.argmin(multipliers))
    for edge, is_hidden in ((0, hidden_before), (-1, hidden_after)):
        if is_hidden and multipliers[edge] < MIN_EASING * multipliers[best]:
            return None

    row = int(seen[best])
    is_one_handed = bool(abs(wrists[row, 0, 2] - wrists[row, 1, 2]) > MAX_WRIST_OFFSET_M)
    stood = float(feet[row, 0]), float(feet[row, 1])
    return Grasp(row, candidates[best], stood, float(reach[row]), float(body[row]), is_one_handed)


def _floor(ankle_heights: Array) -> Array:
    """The floor's height under the ankles. It is 0 where they agree, as in a calibrated room."""
    agrees = np.abs(ankle_heights - ANKLE_HEIGHT_M) <= ANKLE_HEIGHT_M
    return np.where(agrees, 0.0, ankle_heights - ANKLE_HEIGHT_M)


def _facing(pair: Array) -> Array:
    """The heading that is square to a left and a right joint, (rows, 2, 3)."""
    x, y, _ = (pair[:, 0] - pair[:, 1]).T
    return np.degrees(np.arctan2(-x, y))


def _stance(ankles: Array, body_heading: Array) -> Array:
    """The heading of the feet, or NaN. Trackers swap ankles, so it is the one nearer the body's."""
    heading = _facing(ankles)
    heading += 180 * (_angle_between(heading, body_heading) > MAX_FEET_TURN_DEG)
    width = np.linalg.norm((ankles[:, 0] - ankles[:, 1])[:, :2], axis=1)
    return np.where(width < MIN_STANCE_M, np.nan, heading)


def _angle_between(a: Array | float, b: Array | float) -> Array:
    return np.abs((np.subtract(a, b) + 180) % 360 - 180)
