"""Samples every sensor at the same instants, though each has its own rate and comes when it will.

The instants are the first sensor's frames, and where that has none, the next sensor's. What is
given for an instant depends on the rows alone, unless a sensor was too late for it.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from calibration.placement import Array
from engines.fusion.geometry import MAX_INTERPOLATION_S

SAME_INSTANT_S = 2e-3  # between two times that are one instant
MAX_FRAME_GAP_S = 0.15  # in a longer gap, the next sensor's frames give the instants
MAX_HOLD_S = 0.07  # for which a detection is used as it is, where none can be interpolated
MAX_EXPECTED_S = 0.25  # for which someone who was seen is expected in the next frame

People = dict[str, Array]  # each one's (15, 4): x, y, z and confidence


@dataclass(slots=True)
class _Frame:
    t: float
    arrival: float
    people: People = field(default_factory=dict)


class _Queue:
    """One sensor's frames. A frame's people may come one by one."""

    def __init__(self) -> None:
        self.ahead: deque[_Frame] = deque()  # those after the last instant
        self.awaited = True
        self.passed = -math.inf  # t of the newest frame that is not ahead
        self._open: _Frame | None = None
        self._expected: dict[str, float] = {}  # when each person last came
        self._before: dict[str, tuple[float, Array]] = {}  # and their last detection not ahead

    @property
    def newest(self) -> float:
        return self.ahead[-1].t if self.ahead else self.passed

    def add(self, t: float, person: str, joints: Array | None, arrival: float, whole: bool) -> None:
        """Adds one row. With `whole`, the caller knows where the frame ends, and closes it."""
        if self._open and t - self._open.t > SAME_INSTANT_S:
            self.close()
        frame = self._open = self._open or _Frame(max(t, self.newest), arrival)
        if joints is not None:
            frame.people[person] = joints
        if not whole:
            others = {who: at for who, at in self._expected.items() if abs(t - at) < MAX_EXPECTED_S}
            self._expected = others | {person: t}
            if person in others and min(self._expected.values()) >= frame.t - SAME_INSTANT_S:
                self.close()

    def close(self) -> None:
        if self._open:
            self.ahead.append(self._open)
        self._open = None

    def covers(self, t: float) -> bool:
        gap = self.ahead[0].t - min(self.passed, t) if self.ahead else math.inf
        return gap <= MAX_FRAME_GAP_S + SAME_INSTANT_S

    def advance(self, t: float) -> None:
        """Moves past the frames up to `t`."""
        while self.ahead and self.ahead[0].t <= t:
            frame = self.ahead.popleft()
            self.passed = frame.t
            self._before |= {who: (frame.t, joints) for who, joints in frame.people.items()}
        self._before = {k: v for k, v in self._before.items() if t - v[0] <= MAX_INTERPOLATION_S}

    def sample(self, t: float) -> People:
        self.advance(t - SAME_INSTANT_S)
        people = {who: joints for who, (at, joints) in self._before.items() if t - at <= MAX_HOLD_S}
        after = self.ahead[0] if self.ahead else _Frame(math.inf, 0.0)
        for who, joints in after.people.items():
            at, before = self._before.get(who, (-math.inf, joints))
            if after.t - t > SAME_INSTANT_S and after.t - at <= MAX_INTERPOLATION_S:
                share = (t - at) / (after.t - at)
                between = before + share * (joints - before)
                nearer = joints if share > 0.5 else before
                people[who] = np.where(np.isnan(between[:, :1]), nearer, between)
            elif after.t - t <= MAX_HOLD_S:
                people[who] = joints
        return people


class Synchronizer:
    """Holds each instant until every sensor has reached it, or until it has waited long enough."""

    def __init__(self, sensors: int, wait: float) -> None:
        self._queues, self._wait = [_Queue() for _ in range(sensors)], wait
        self.t = -math.inf  # the last instant given

    def add(
        self, sensor: int, t: Array, person: Sequence[str], joints: Array, now: float, whole: bool
    ) -> None:
        """Adds rows, with `t` on the station's timeline. With `whole`, the last ends its frame."""
        queue, seen = self._queues[sensor], np.isfinite(joints[..., 0]).sum(axis=1)
        for row, (at, who) in enumerate(zip(t.tolist(), person, strict=True)):
            queue.add(at, who, joints[row] if seen[row] else None, now, whole)
        if whole:
            queue.close()
        queue.awaited = True

    def stop_waiting_for(self, sensor: int) -> None:
        """Lets the other sensors go on without this one, until it sends again."""
        self._queues[sensor].close()
        self._queues[sensor].awaited = False

    @property
    def awaits_any(self) -> bool:
        return any(queue.awaited for queue in self._queues)

    def is_behind(self, sensor: int) -> bool:
        """Whether the next instant waits for this sensor."""
        return not self._queues[sensor].ahead

    def instants(self, now: float) -> Iterator[tuple[float, list[People]]]:
        """Yields the instants that are due, each with what every sensor saw then."""
        queues = self._queues
        while True:
            for queue in queues:
                queue.advance(self.t + SAME_INSTANT_S)
            fronts = [(queue.ahead[0].t, n) for n, queue in enumerate(queues) if queue.ahead]
            if not fronts:
                return
            t, sensor = min(fronts)
            if behind := [queue for queue in queues if queue.awaited and not queue.ahead]:
                if now - queues[sensor].ahead[0].arrival < self._wait:
                    return
                for queue in behind:
                    queue.awaited = False
            if any(queue.covers(t) for queue in queues[:sensor]):
                queues[sensor].advance(t)
            else:
                self.t = t
                yield t, [queue.sample(t) for queue in queues]
