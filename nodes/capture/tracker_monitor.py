"""Notices what a live tracker gets wrong in messages that are each well formed."""

import math
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT, MAX_PEOPLE, Poses
from engines.tracking.stillness import STUCK_AFTER, Stillness
from nodes.source import Degraded, Malformed

LATE = 1.0  # seconds by which the recogniser itself lets a frame be late
MOST_REPEATS = 10  # frames in a row whose `t` does not rise
SLOW, SLOW_AFTER = 0.9, 4  # seconds between frames, and how many such gaps in a row
FROZEN_AFTER = STUCK_AFTER  # seconds: even someone who lies does not keep every digit for so long
ARMLESS_AFTER = 10.0  # seconds
BEHIND = 3.0  # seconds that `t` may lose against the wall clock
NEWCOMERS = 10  # frames in a row, each with someone new who does not return
# An arm does most of a movement within a second. It goes much further in STRIDE frames than in
# one, by SMOOTH times the squared distance, only if the frames are closer in time than that.
STRIDE, SMOOTH = 5, 4.5
AT_REST, EVIDENCE = 0.05, 4.0  # square metres: in one stride, and in all before anything is said

STUCK = Degraded("`t` does not rise; send each frame's own time, in seconds")
NO_SECONDS = Degraded(
    "`t` is not in seconds, to judge by the motion, so nobody is followed; "
    "divide frame counts by the rate, and milliseconds by 1,000"
)
TOO_SLOW = Degraded(
    "frames are a second or more apart, too far to follow anyone; send 10 a second, with `t` in "
    "seconds"
)
UNJOINED = Degraded(
    "frames are further apart than `lost_after`, so nobody is followed; is `t` in seconds?"
)
LAGGING = Degraded("`t` runs slower than real time, so `time` falls behind; check its clock")
FROZEN = Degraded("someone's pose is frozen, so they count as lost; check the tracker")
ARMLESS = Degraded("someone's wrists are never seen, so their picks cannot be; check the view")
NO_IDENTITY = Degraded(
    "`person` is new in every frame, so nobody is followed; keep one name for each person"
)
CROWDED = Malformed(f"more than {MAX_PEOPLE:,} people are in view; split them between sources")
WITHHELD = (NO_SECONDS, UNJOINED, FROZEN, NO_IDENTITY, CROWDED)  # these would give false events

Fault = Degraded | Malformed

_ARMS = slice(JOINT["left_shoulder"], JOINT["right_wrist"] + 1)


@dataclass(slots=True)
class _Pace:
    """Tells from the arms' motion whether frames are closer in time than their `t` says."""

    arms: deque[NDArray[np.float32]] = field(default_factory=lambda: deque(maxlen=STRIDE + 1))
    near: float = 0.0  # squared distances moved in one frame
    far: float = 0.0  # and in STRIDE frames

    def is_faster(self, xyz: NDArray[np.float32]) -> bool:
        self.arms.append(arms := xyz[_ARMS] - xyz[_ARMS.start])
        moved = float(np.nansum(np.square(arms - self.arms[0])))
        if len(self.arms) > STRIDE and moved > AT_REST:
            steps = np.nansum(np.square(np.diff(np.array(self.arms), axis=0)), axis=(1, 2))
            self.near, self.far = self.near + float(steps.mean()), self.far + moved
        return self.far > max(SMOOTH * self.near, EVIDENCE)


@dataclass(slots=True)
class _MonitoredPerson:
    t: float  # of the newest frame
    moved: float  # `t` when the pose last changed
    hand: float  # `t` when a wrist was last seen
    lead: float  # the least that the wall clock has been ahead of `t`
    joints: bytes
    stillness: Stillness
    returned: bool = False
    stuck: int = 0
    slow: int = 0
    pace: _Pace | None = None
    held: Poses | None = None  # a frame from the past, which is late unless another follows it


class TrackerMonitor:
    """Follows one live source's people, and takes out the frames that cannot be believed."""

    def __init__(self, lost_after: float) -> None:
        self._lost_after, self._people = lost_after, dict[str, _MonitoredPerson]()
        self._newcomers: deque[_MonitoredPerson] = deque(maxlen=NEWCOMERS)
        self._late, self._swept = min(lost_after, LATE), math.nan

    def check(self, poses: Poses, now: float) -> tuple[Poses, list[Fault]]:
        """What to pass on, and the faults. `now` is the monotonic time at which `poses` came."""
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
                fault = self._follow(person, t, xyz, hand, now)
            else:
                newcomer = _MonitoredPerson(t, t, t, now - t, xyz.tobytes(), Stillness(t, xyz))
                fault = self._admit(name, newcomer)
            if fault:
                faults.append(fault)
                withheld += [row] * (fault in WITHHELD)
        return _edited(poses, withheld, changed), faults

    def forget(self) -> None:
        """After a silence, the clock may rightly stand anywhere."""
        for person in self._people.values():
            person.lead = math.inf

    def _follow(
        self, person: _MonitoredPerson, t: float, xyz: NDArray[np.float32], hand: bool, now: float
    ) -> Fault | None:
        gap, person.returned = t - person.t, True
        if gap <= 0:
            person.stuck += 1
            return STUCK if person.stuck >= MOST_REPEATS else None
        person.t, person.stuck, person.slow = t, 0, person.slow + 1 if gap >= SLOW else 0
        if gap > self._lost_after:
            person.moved, person.hand, person.lead = t, t, math.inf
            person.stillness = Stillness(t, xyz)
        if (joints := xyz.tobytes()) != person.joints:
            person.moved, person.joints = t, joints
        if person.slow >= SLOW_AFTER:
            person.pace = person.pace or _Pace()
            if person.pace.is_faster(xyz):
                return NO_SECONDS
            return UNJOINED if gap > self._lost_after + 1e-4 else TOO_SLOW
        person.pace, person.lead = None, min(person.lead, now - t)
        person.hand = t if hand else person.hand
        person.stillness.see(t, xyz)
        if t - person.moved > FROZEN_AFTER or person.stillness.is_stuck:
            return FROZEN
        if now - t - person.lead > BEHIND:
            return LAGGING
        return ARMLESS if t - person.hand > ARMLESS_AFTER else None

    def _admit(self, name: str, person: _MonitoredPerson) -> Fault | None:
        if len(self._people) >= MAX_PEOPLE and person.t != self._swept:
            self._swept, people = person.t, self._people.items()
            self._people = {n: p for n, p in people if abs(person.t - p.t) <= self._lost_after}
        if len(self._people) >= MAX_PEOPLE:
            return CROWDED
        self._people[name], recent = person, self._newcomers
        if not recent or recent[-1].t != person.t:
            recent.append(person)
        fleeting = len(recent) == NEWCOMERS and not any(other.returned for other in recent)
        return NO_IDENTITY if fleeting else None


def _edited(poses: Poses, withheld: list[int], changed: dict[int, list[Poses]]) -> Poses:
    """A row that is withheld shows nobody, so that time still passes."""
    if withheld:
        poses = replace(poses, xyz=poses.xyz.copy())
        poses.xyz[withheld] = np.nan
    if not changed:
        return poses
    rows = (changed.get(row, [poses[row : row + 1]]) for row in range(len(poses)))
    return Poses.join([poses[:0], *(p for parts in rows for p in parts if p.extra == poses.extra)])
