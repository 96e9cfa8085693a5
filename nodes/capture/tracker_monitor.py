"""Detects a live tracker's faults that no single message shows, such as a wrong clock."""

import math
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT, MAX_PEOPLE, Poses
from engines.tracking.stillness import STUCK_AFTER_S, Stillness
from nodes.source import Degraded, Malformed

MAX_LATENESS_S = 1.0  # by which the featurizer itself lets a frame be late
MAX_REPEATS = 10  # frames in a row whose `t` does not rise
SLOW_GAP_S, MAX_SLOW_GAPS = 0.9, 4  # between frames, and how many such gaps in a row
NO_WRISTS_AFTER_S = 10.0
MAX_CLOCK_LAG_S = 3.0  # that `t` may lose against the wall clock
MAX_ONE_FRAME_PEOPLE = 10  # frames in a row, each with someone new who does not return
# An arm does most of a movement within a second. So if its squared displacement over STRIDE frames
# is SMOOTH_RATIO times that over one frame, the frames must be less than a second apart.
STRIDE, SMOOTH_RATIO = 5, 4.5
MIN_STRIDE_MOTION_M2, MIN_TOTAL_MOTION_M2 = 0.05, 4.0

CLOCK_STUCK = Degraded("`t` does not rise; send each frame's own time, in seconds")
NO_SECONDS = Degraded(
    "`t` is not in seconds, to judge by the motion, so nobody is followed; "
    "divide frame counts by the rate, and milliseconds by 1,000"
)
TOO_SLOW = Degraded(
    "frames are a second or more apart, too far to follow anyone; send 10 a second, with `t` in "
    "seconds"
)
TOO_SPARSE = Degraded(
    "frames are further apart than `lost_after`, so nobody is followed; is `t` in seconds?"
)
LAGGING = Degraded("`t` runs slower than real time, so `time` falls behind; check its clock")
FROZEN = Degraded("someone's pose is frozen, so they count as lost; check the tracker")
NO_WRISTS = Degraded("someone's wrists are never seen, so their picks cannot be; check the view")
NO_IDENTITY = Degraded(
    "`person` is new in every frame, so nobody is followed; keep one name for each person"
)
CROWDED = Malformed(f"more than {MAX_PEOPLE:,} people are in view; split them between sources")
WITHHELD = (NO_SECONDS, TOO_SPARSE, FROZEN, NO_IDENTITY, CROWDED)  # would give false events

Fault = Degraded | Malformed

_ARMS = slice(JOINT["left_shoulder"], JOINT["right_wrist"] + 1)


@dataclass(slots=True)
class _RateCheck:
    """Tells from the arms' motion whether frames are closer in time than their `t` says."""

    arms: deque[NDArray[np.float32]] = field(default_factory=lambda: deque(maxlen=STRIDE + 1))
    near: float = 0.0  # the summed squared displacements over one frame
    far: float = 0.0  # and over STRIDE frames

    def is_faster(self, xyz: NDArray[np.float32]) -> bool:
        self.arms.append(arms := xyz[_ARMS] - xyz[_ARMS.start])
        moved = float(np.nansum(np.square(arms - self.arms[0])))
        if len(self.arms) > STRIDE and moved > MIN_STRIDE_MOTION_M2:
            steps = np.nansum(np.square(np.diff(np.array(self.arms), axis=0)), axis=(1, 2))
            self.near, self.far = self.near + float(steps.mean()), self.far + moved
        return self.far > max(SMOOTH_RATIO * self.near, MIN_TOTAL_MOTION_M2)


@dataclass(slots=True)
class _MonitoredPerson:
    t: float  # of the newest frame
    moved: float  # `t` when the pose last changed
    hand: float  # `t` when a wrist was last seen
    lead: float  # the smallest offset so far from `t` to the wall clock
    joints: bytes
    stillness: Stillness
    returned: bool = False
    stuck: int = 0
    slow: int = 0
    rate_check: _RateCheck | None = None
    held: Poses | None = None  # a frame from the past, which is late unless another follows it


class TrackerMonitor:
    """Follows one live source's people, and takes out the frames that cannot be believed."""

    def __init__(self, lost_after: float) -> None:
        self._lost_after, self._people = lost_after, dict[str, _MonitoredPerson]()
        self._newcomers: deque[_MonitoredPerson] = deque(maxlen=MAX_ONE_FRAME_PEOPLE)
        self._late, self._pruned_at = min(lost_after, MAX_LATENESS_S), math.nan

    def check(self, poses: Poses, now: float) -> tuple[Poses, list[Fault]]:
        """The rows to pass on, and the faults. `now` is the monotonic time at which they came."""
        faults, withheld, changed = list[Fault](), list[int](), dict[int, list[Poses]]()
        for row, (t, name, arms) in enumerate(
            zip(poses.t.tolist(), poses.person, poses.xyz[:, _ARMS, 0].tolist(), strict=True)
        ):
            if math.isnan(arms[0] + arms[3]):  # a shoulder
                continue
            person, xyz = self._people.get(name), poses.xyz[row]
            if person and t < person.t - self._late and not person.held:
                person.held, changed[row] = poses[row : row + 1], []
                continue
            if person and person.held:
                if t < person.t - self._late:  # the clock has jumped
                    changed[row], person.t = [person.held, poses[row : row + 1]], person.held.t[0]
                    person.moved, person.hand, person.lead = t, t, math.inf
                person.held = None
            if person:
                hand = not (math.isnan(arms[2]) and math.isnan(arms[5]))
                fault = self._check_frame(person, t, xyz, hand, now)
            else:
                newcomer = _MonitoredPerson(t, t, t, now - t, xyz.tobytes(), Stillness(t, xyz))
                fault = self._admit(name, newcomer)
            if fault:
                faults.append(fault)
                withheld += [row] * (fault in WITHHELD)
        return _edited(poses, withheld, changed), faults

    def forget(self) -> None:
        """Resets the clock offsets, since after a silence the clock may stand anywhere."""
        for person in self._people.values():
            person.lead = math.inf

    def _check_frame(
        self, person: _MonitoredPerson, t: float, xyz: NDArray[np.float32], hand: bool, now: float
    ) -> Fault | None:
        gap, person.returned = t - person.t, True
        if gap <= 0:
            person.stuck += 1
            return CLOCK_STUCK if person.stuck >= MAX_REPEATS else None
        person.t, person.stuck, person.slow = t, 0, person.slow + 1 if gap >= SLOW_GAP_S else 0
        if gap > self._lost_after:
            person.moved, person.hand, person.lead = t, t, math.inf
            person.stillness = Stillness(t, xyz)
        if (joints := xyz.tobytes()) != person.joints:
            person.moved, person.joints = t, joints
        if person.slow >= MAX_SLOW_GAPS:
            person.rate_check = person.rate_check or _RateCheck()
            if person.rate_check.is_faster(xyz):
                return NO_SECONDS
            return TOO_SPARSE if gap > self._lost_after + 1e-4 else TOO_SLOW
        person.rate_check, person.lead = None, min(person.lead, now - t)
        person.hand = t if hand else person.hand
        person.stillness.update(t, xyz)
        if t - person.moved > STUCK_AFTER_S or person.stillness.is_stuck:
            return FROZEN
        if now - t - person.lead > MAX_CLOCK_LAG_S:
            return LAGGING
        return NO_WRISTS if t - person.hand > NO_WRISTS_AFTER_S else None

    def _admit(self, name: str, person: _MonitoredPerson) -> Fault | None:
        if len(self._people) >= MAX_PEOPLE and person.t != self._pruned_at:
            self._pruned_at, people = person.t, self._people.items()
            self._people = {n: p for n, p in people if abs(person.t - p.t) <= self._lost_after}
        if len(self._people) >= MAX_PEOPLE:
            return CROWDED
        self._people[name], recent = person, self._newcomers
        if not recent or recent[-1].t != person.t:
            recent.append(person)
        all_new = len(recent) == MAX_ONE_FRAME_PEOPLE and not any(
            other.returned for other in recent
        )
        return NO_IDENTITY if all_new else None


def _edited(poses: Poses, withheld: list[int], changed: dict[int, list[Poses]]) -> Poses:
    """The poses with `changed` rows replaced, and `withheld` ones blank so that time passes."""
    if withheld:
        poses = replace(poses, xyz=poses.xyz.copy())
        poses.xyz[withheld] = np.nan
    if not changed:
        return poses
    rows = (changed.get(row, [poses[row : row + 1]]) for row in range(len(poses)))
    return Poses.join([poses[:0], *(p for parts in rows for p in parts if p.extra == poses.extra)])
