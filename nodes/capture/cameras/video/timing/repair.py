"""Mends time stamps that restart, jump or stall, so that every frame has a time of its own."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodes.capture.cameras.video.pictures import MIN_INTERVAL_S

Seconds = NDArray[np.float64]

MAX_REORDER = 32  # frames by which the stored order may differ from the shown one
MAX_STALL_STEP_S = 0.008  # a longer step is a frame's own, at up to 120 frames a second
MAX_SQUEEZED = 2  # stalled frames that are fitted in before the next, whatever room there is
# A forward jump is the clock's and no pause: by FFmpeg's own rule in a format that is made to be
# joined, and in any other only if it dwarfs the footage.
MAX_JOINED_PAUSE_S, MAX_PAUSE_S, MAX_PAUSE_RATIO = 10.0, 600.0, 10
MIN_PAUSE_S, MIN_PAUSE_FRAMES = 1.0, 10  # a shorter gap is only a rate that varies


class Repaired(NamedTuple):
    """The frames' times, and what had to be done to get them."""

    times: Seconds  # (frames,) in the order shown, strictly rising from the first stamp
    places: NDArray[np.int64]  # (frames,) each stored frame's index in `times`
    is_stalled: NDArray[np.bool_]  # (frames,) in the order shown: its stamp does not place it
    interval: float  # the usual one between two frames
    jumps: Seconds  # the times at which the clock restarted or jumped
    pauses: Seconds  # (n, 2) the start and length of each gap that was kept


def repair(
    stamps: Seconds, is_key: NDArray[np.bool_], stated_interval: float, *, is_joinable: bool
) -> Repaired:
    """Takes each stored frame's stamp. `stated_interval` is used where the stamps show none."""
    runs = _runs(stamps, is_key, stated_interval)
    order = np.lexsort((stamps, runs))
    steps, restarts = np.diff(stamps[order]), np.diff(runs[order]) > 0
    stalls = ~restarts & (steps < _stall_limit(steps[~restarts], stated_interval))
    interval = _usual_interval(steps[~restarts], stalls[~restarts]) or stated_interval

    longest = max(MAX_PAUSE_S, MAX_PAUSE_RATIO * len(stamps) * interval)
    min_pause = max(MIN_PAUSE_S, MIN_PAUSE_FRAMES * interval)
    is_pause = steps > min_pause
    jumps = restarts | (is_pause & (steps > (MAX_JOINED_PAUSE_S if is_joinable else longest)))
    for restart in np.flatnonzero(restarts):  # a stray stamp sorts to the end of its run
        tail = slice(max(restart - MAX_SQUEEZED, 0), restart)
        jumps[tail] |= is_pause[tail]
    stated, steps = steps, _spread(np.where(jumps, interval, steps), stalls, interval)

    times = stamps[order] + np.r_[0, (steps - stated).cumsum()]  # sound stamps stay exact
    kept = np.flatnonzero(steps > min_pause)
    is_stalled = np.r_[False, stalls] | np.r_[stalls, False]
    pauses = np.c_[times[kept], steps[kept]]
    return Repaired(times, order.argsort(), is_stalled, interval, times[1:][jumps], pauses)


def _runs(stamps: Seconds, is_key: NDArray[np.bool_], interval: float) -> NDArray[np.int64]:
    """Numbers the runs of frames on one clock. One ends where no reordering explains a stamp.

    A key frame is shown after all that is stored before it, and any frame after all that is stored
    far before it.
    """
    values, starts = stamps.tolist(), np.zeros(len(stamps), np.int64)
    first, newest, floor = 0, -math.inf, values[0] - MAX_REORDER * interval
    for index, (stamp, key) in enumerate(zip(values, is_key.tolist(), strict=True)):
        if index - first > MAX_REORDER:
            floor = max(floor, values[index - MAX_REORDER - 1])
        if stamp < floor or (key and stamp < newest - 1.5 * interval):
            starts[index], first, newest, floor = 1, index, stamp, stamp - MAX_REORDER * interval
        newest = max(newest, stamp)
    return starts.cumsum()


def _stall_limit(steps: Seconds, stated_interval: float) -> float:
    """The step below which two stamps count as the same."""
    moving = steps[steps >= MIN_INTERVAL_S]
    usual = float(np.median(moving)) if len(moving) else stated_interval
    return min(max(usual / 10, MIN_INTERVAL_S), MAX_STALL_STEP_S, stated_interval / 2)


def _usual_interval(steps: Seconds, stalls: NDArray[np.bool_]) -> float | None:
    """The mean of the usual steps, since each one is rounded to the container's ticks."""
    # Each step that moves is shared among the stalled frames before it, as with a coarse clock.
    moving = np.flatnonzero(~stalls)
    if not len(moving):
        return None
    shares = np.diff(steps.cumsum()[moving], prepend=0) / np.diff(moving, prepend=-1)
    median = np.quantile(shares, 0.5, method="higher")
    return float(shares[abs(shares - median) < median / 4].mean())


def _spread(steps: Seconds, stalls: NDArray[np.bool_], interval: float) -> Seconds:
    """Gives stalled frames their time: from the gap after them, the gap before, or else anew.

    Those are a clock that catches up, frames that were stamped late in a burst, and a clock that
    stood still.
    """
    steps = steps.copy()
    edges = np.flatnonzero(np.diff(np.r_[False, stalls, False])).reshape(-1, 2)
    for first, end in edges.tolist():
        own = steps[first : end + 1]  # with the step that follows
        needed, room = len(own) * interval, float(own.sum())
        if first:
            borrowed = max(min(needed - room, steps[first - 1] - interval), 0)
            steps[first - 1] -= borrowed
            room += borrowed
        if room > 1.5 * needed:  # a real pause follows
            own[:], own[-1] = interval, room - needed + interval
        elif room > 0.9 * needed or (end - first <= MAX_SQUEEZED and end < len(steps)):
            own[:] = room / len(own)
        else:
            own[:] = interval
    return steps
