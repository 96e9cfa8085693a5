"""Puts the clocks of a station's live sensors on one timeline.

A calibrated offset holds only while both clocks run on as they did. A camera's starts again with
the camera, and every clock drifts. What lasts is how long a sensor's frames take to arrive.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from calibration.placement import Array, Placement

# Seconds by which a calibrated offset may differ from what the arrivals show. A sensor whose delay
# was never measured may simply be late, and to move its clock would fuse its past with the present.
MAX_OFFSET_ERROR_S, MAX_UNMEASURED_ERROR_S = 0.3, 5.0
MAX_JUMP_S = 1.0  # by which a clock may go back, or run ahead of the arrivals
MAX_SKIP_S = 30.0  # that a calibrated one may skip, as when a backlog has a hole in it
CORRECT_AFTER_S = 5.0  # for which the arrivals must contradict an offset
MAX_DRIFT = 1e-3  # seconds a second: ten times what a poor crystal does
MAX_SLEW = 0.05  # seconds a second by which an offset is corrected
LEAD_WINDOW_S = 2.0  # of arrivals against which a clock is set


@dataclass(slots=True)
class _Clock:
    offset: float  # from its `t` to the station's
    calibrated: bool  # whether that is the calibration's
    transit: float  # the least of arrival minus `t`: that of a frame that nothing held up
    t: float
    arrival: float
    wrong_since: float = math.inf  # since when the arrivals have contradicted the offset

    def is_continuous(self, t: float, arrival: float) -> bool:
        max_skip = MAX_SKIP_S if self.calibrated else MAX_JUMP_S
        return -MAX_JUMP_S < t - self.t < max_skip + arrival - self.arrival


class Clocks:
    """Estimates each sensor's clock offset. The clock that has run longest is the reference."""

    def __init__(self, placements: Sequence[Placement]) -> None:
        self._placements = placements
        measured = all(one.delay is not None for one in placements)
        self._tolerance = MAX_OFFSET_ERROR_S if measured else MAX_UNMEASURED_ERROR_S
        self._newest = [-math.inf] * len(placements)  # of each one's `t`, kept through a silence
        self._restarted: set[int] = set()
        self._clocks: dict[int, _Clock] = {}  # the oldest first
        self._leads: deque[tuple[float, float]] = deque(maxlen=4096)  # arrival, and t minus that

    def forget(self, sensor: int) -> None:
        self._clocks.pop(sensor, None)

    def offset(self, sensor: int, t: Array, arrival: float, *, from_zero: bool) -> float:
        """Returns the offset for rows that arrived together.

        A clock that runs `from_zero`, as a camera's does, cannot use its calibrated offset.
        """
        first, last, delay = float(t[0]), float(t[-1]), self._delay(sensor)
        if first < self._newest[sensor] - MAX_JUMP_S:
            self._restarted.add(sensor)
        self._newest[sensor], clock = last, self._clocks.get(sensor)
        if clock is None or not clock.is_continuous(first, arrival):
            self.forget(sensor)
            offset, calibrated = self._start(sensor, first, arrival - delay, from_zero)
            clock = _Clock(offset, calibrated, math.inf, first, arrival)
            self._clocks[sensor] = clock
        elapsed = max(arrival - clock.arrival, 0.0)
        clock.transit = min(clock.transit + MAX_DRIFT * elapsed, arrival - last)
        clock.t, clock.arrival = last, max(arrival, clock.arrival)

        leader = next(n for n, c in self._clocks.items() if c is clock or arrival - c.arrival < 1)
        reference = self._clocks[leader]
        epoch = reference.transit - self._delay(leader) - reference.offset
        error = clock.transit - delay - epoch - clock.offset
        is_wrong = abs(error) > (self._tolerance if clock.calibrated else MAX_JUMP_S)
        clock.wrong_since = min(clock.wrong_since, arrival) if is_wrong else math.inf
        if arrival - clock.wrong_since > CORRECT_AFTER_S:  # the station's time never goes back
            (clock if error > 0 else reference).offset += abs(error)
            clock.calibrated = False
        elif not clock.calibrated:
            clock.offset += min(max(error, -MAX_SLEW * elapsed), MAX_SLEW * elapsed)
        self._leads += [(arrival, at + clock.offset - arrival + delay) for at in (first, last)]
        return clock.offset

    def _delay(self, sensor: int) -> float:
        return self._placements[sensor].delay or 0.0

    def _start(self, sensor: int, t: float, taken: float, from_zero: bool) -> tuple[float, bool]:
        """Returns a new clock's offset, and whether that is the calibration's."""
        stated = self._placements[sensor].offset
        if not self._leads:
            return (0.0, False) if from_zero else (stated, True)
        newest = self._leads[-1][0]
        leads = [lead for arrival, lead in self._leads if newest - arrival < LEAD_WINDOW_S]
        tolerance = MAX_OFFSET_ERROR_S if sensor in self._restarted else self._tolerance
        if not from_zero and min(leads) - tolerance < t + stated - taken < max(leads) + tolerance:
            return stated, True
        return taken + max(leads) - t, False
