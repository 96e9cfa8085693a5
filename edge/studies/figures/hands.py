"""What each hand does, and whether the worker is working, walking or waiting."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_opening, median_filter

from calibration.skeleton import ANKLES, HIPS, SHOULDERS, SIDES
from edge.studies.figures.cycles import BETWEEN_STEPS, CycleRow, step_names, timed_mask
from edge.studies.figures.track_rows import NONE, track_rows
from engines.spans import frame_spans
from engines.study.motion import MIN_WORK_SPEED, hand_speed
from engines.study.moves import MAX_HOLD_S
from engines.study.result import TimedCycle, TimeStudy
from engines.study.tracks import RATE, WorkTrack

BODY_STATES = WORKING, WALKING, WAITING, BODY_UNSEEN = "working", "walking", "waiting", "unseen"
HAND_STATES = MOVING, HOLDING, STILL, HAND_UNSEEN = "moving", "holding", "still", "unseen"
LANES = {"body": BODY_STATES, "left": HAND_STATES, "right": HAND_STATES}
BETWEEN_CYCLES = "(between cycles)"

MIN_MOVE_SPEED = 0.2  # metres a second, which is over the jitter of a wrist in video
MIN_WAIT_S = 1.0  # a shorter stop of both hands is part of the work, as when they grasp
MIN_WALK_SPEED = 0.3  # metres a second over the floor
MIN_WALK_S = 1.0  # over which that speed is taken, and for which it must last

States = NDArray[np.int8]  # (LANES, rows): an index into each lane's states


class HandsRow(NamedTuple):
    """How one step's time is spent, in seconds for each timed cycle."""

    number: int | None  # None for the time between steps, and that between cycles
    step: str
    seconds: float
    working: float
    walking: float | None  # None where only arms are in view
    waiting: float
    unseen: float
    left_moving: float
    left_holding: float
    left_still: float
    left_unseen: float
    right_moving: float
    right_holding: float
    right_still: float
    right_unseen: float


class HandSpanRow(NamedTuple):
    """One bar of the chart of the left and right hand."""

    cycle: int
    lane: str  # `body`, `left` or `right`
    state: str
    t: float
    duration: float


def hands_rows(study: TimeStudy, cycles: Sequence[CycleRow]) -> list[HandsRow]:
    """A row for each step, and for the time between steps and between cycles, if there is any."""
    names, timed = [*step_names(study), BETWEEN_STEPS, BETWEEN_CYCLES], timed_mask(study)
    if not timed.any():
        return []
    counts = np.zeros((len(names), len(LANES), len(BODY_STATES)))
    waits = [row for row in cycles if row.status == "timed" and row.wait is not None]
    for track, cycle, step in track_rows(study):
        group = np.where(step == NONE, len(names) - 2, step)
        group[(cycle == NONE) | ~timed[cycle]] = NONE
        for row in waits:
            if (one := study.cycles[row.cycle - 1]).track is track:
                group[track.rows(one.end, one.end + (row.wait or 0))] = len(names) - 1
        for lane, states in enumerate(states_of(track)):
            np.add.at(counts[:, lane], (group[group != NONE], states[group != NONE]), 1)
    counts[:-1] /= RATE * timed.sum()
    counts[-1] /= RATE * max(len(waits), 1)
    numbers = [*range(1, len(names) - 1), None, None]
    rows = [
        HandsRow(number, name, float(own[0].sum()), *own.ravel().tolist())
        for number, name, own in zip(numbers, names, counts, strict=True)
    ]
    if all(cycle.track.in_picture for cycle in study.cycles):
        rows = [row._replace(walking=None) for row in rows]
    return [row for row in rows if row.number or row.seconds]


def hand_span_rows(cycle: TimedCycle, number: int) -> list[HandSpanRow]:
    track, rows = cycle.track, cycle.track.rows(cycle.start, cycle.end)
    return [
        HandSpanRow(
            number, lane, span.action, float(track.t[rows][int(span.start)]),
            (span.end - span.start) / RATE,
        )
        for (lane, names), states in zip(LANES.items(), states_of(track)[:, rows], strict=True)
        for span in frame_spans([names[state] for state in states], [])
    ]  # fmt: skip


def states_of(track: WorkTrack) -> States:
    is_seen = np.isfinite(track.points[:, :2].sum(axis=2)).T
    wrists = np.where(is_seen.T[..., None], track.points[:, :2], np.float32(np.nan))
    speeds = np.array([hand_speed(wrists[:, [side]], RATE) for side in range(len(SIDES))])
    is_moving, is_holding = median_filter(speeds, (1, 3)) > MIN_MOVE_SPEED, np.zeros_like(is_seen)
    for side, holding in zip(SIDES, is_holding, strict=True):
        for taken, put in _holds(track, side):
            holding[track.rows(taken, put)] = True
    hands = {HAND_UNSEEN: ~is_seen, MOVING: is_moving, HOLDING: is_holding}

    is_slow = median_filter(speeds, (1, round(MIN_WAIT_S * RATE) | 1)) <= MIN_WORK_SPEED
    is_at_rest = _lasting((is_slow & ~is_moving & ~is_holding).all(axis=0), MIN_WAIT_S)
    # A hand that is out of sight may be at work, so it never makes anyone wait.
    body = {
        WALKING: _is_walking(track),
        BODY_UNSEEN: ~is_seen.any(axis=0) | (is_at_rest & ~is_seen.all(axis=0)),
        WAITING: _lasting(is_at_rest & is_seen.all(axis=0), MIN_WAIT_S),
    }
    return np.vstack([_first_of(body, BODY_STATES, WORKING), _first_of(hands, HAND_STATES, STILL)])


def _first_of(conditions: Mapping[str, NDArray], states: Sequence[str], otherwise: str) -> States:
    """The index of the first state whose condition holds."""
    indices = [states.index(state) for state in conditions]
    return np.select([*conditions.values()], indices, states.index(otherwise)).astype(np.int8)


def _holds(track: WorkTrack, side: str) -> Iterator[tuple[float, float]]:
    """From each take to the put that follows it. With no body, a hand's side is not known."""
    items = [item for item in track.items if track.in_picture or item.hand == side]
    for first, second in pairwise(sorted(items, key=lambda item: item.t)):
        if (first.change, second.change) == ("taken", "put") and second.t - first.t <= MAX_HOLD_S:
            yield first.t, second.t


def _is_walking(track: WorkTrack) -> NDArray[np.bool_]:
    """Whether all that is seen of the body crosses the floor. A stoop leaves the feet in place."""
    reach, rows = round(MIN_WALK_S * RATE / 2), np.arange(len(track))
    before, after = (np.clip(rows + shift, 0, len(track) - 1) for shift in (-reach, reach))
    places = [track.xyz[:, pair, :2].mean(axis=1) for pair in (SHOULDERS, HIPS, ANKLES)]
    ways = [np.linalg.norm(place[after] - place[before], axis=1) for place in places]
    return _lasting(np.fmin.reduce(ways) > MIN_WALK_SPEED * MIN_WALK_S, MIN_WALK_S)


def _lasting(mask: NDArray[np.bool_], seconds: float) -> NDArray[np.bool_]:
    return np.asarray(binary_opening(mask, np.ones(round(seconds * RATE), bool)))
