"""One frame of the Viterbi search through a template, which is dynamic time warping in a ring.

A state is a frame of the template, or the gap after one of its steps, in one of its variants. The
best path to each state keeps an offset of its own, by which the worker differs from the template.
Costs are in seconds of full mismatch.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from engines.work.templates.points import Points, mismatch, motion_of, tolerance_of
from engines.work.templates.template import POINTS
from engines.work.templates.variants import Variant

# For each second, the cost of advancing by 0 to 3 frames of the template in each frame.
PACE_COSTS = (0.08, 0.0, 0.06, 0.15)
RUSH_SHARE = 0.4  # of a frame's mismatch, which each frame of the template that it passes over adds
# A worker who keeps still does not do a frame in which the template moves. That adds up to this
# mismatch, and none once they move by this share of its motion.
STILLNESS_COST, MIN_MOTION_SHARE = 0.5, 0.5
MAX_STAYS = 2  # in a row at one frame, beyond which the work has paused
MAX_STILL_MOTION = 0.01  # below which a stay costs as a pause does, or steps would absorb rests
PAUSE_COST, EDGE_PAUSE_COST = 0.02, 0.3  # for each second, over that of a gap between two steps
MARGIN_SHARE, MAX_MARGIN_S = 0.25, 1.0  # of a step, at each end, that may be left out
CUT_COST = 0.15  # for each second of a step's edge that is left out
JUMP_COST, FURTHER_JUMP_COST = 0.3, 0.05  # to a step out of order, and for each further step
BREAK_OFF_COST = 0.4  # of leaving a step in its middle
SWITCH_COST = 0.4  # of changing hands between two steps
FRESH_COST, VARIANT_COST, MIDWAY_COST = 1.2, 0.2, 0.5  # of a path that starts anew
BEAM = 2.2  # behind the best path, at which one is dropped

# The offset is a running mean, which starts as if so many seconds had shown it already.
PRIOR_S, MOVED_PRIOR_S, MEMORY_S = 8.0, 2.0, 30.0

MATCHED, PAUSED, FRESH = range(3)  # how a path came to a state

# Counting references to each view of an array would take most of the time.
kernel = njit(cache=True, _nrt=False, error_model="numpy")  # type: ignore[call-overload]


class States(NamedTuple):
    """A template's states. Those of each variant are its frames, and then its gaps."""

    points: Points  # (variants, frames, POINTS, 3)
    is_moved: NDArray[np.bool_]  # (variants,)
    is_turned: NDArray[np.bool_]  # (variants,)
    edges: NDArray[np.int32]  # (steps + 1,) each step's first frame, and the number of frames
    margins: NDArray[np.int32]  # (steps,) frames at each end of a step that may be left out
    motions: NDArray[np.float32]  # (frames,) as `motion_of` gives them
    step_of: NDArray[np.int32]  # (frames,)
    frame_of: NDArray[np.int32]  # (frames + steps,) a gap has the last frame before it
    pause_costs: NDArray[np.float32]  # (frames + steps,) for each second
    interval: float  # seconds between frames
    tolerance: float  # as for `mismatch`, for a worker who is like the template

    @staticmethod
    def of(variants: Sequence[Variant], starts: Sequence[int], rate: float) -> "States":
        frames = np.arange(len(variants[0].points))
        edges = np.array([*starts, len(frames)], np.int32)
        lengths = np.diff(edges)
        step_of = np.arange(len(starts), dtype=np.int32).repeat(lengths)
        margins = np.minimum(MARGIN_SHARE * lengths, MAX_MARGIN_S * rate) * (len(starts) > 1)
        margins = margins.astype(np.int32)
        # A pause near a step's edge is rather one between two steps.
        from_edge = np.minimum(frames - edges[step_of], edges[step_of + 1] - 1 - frames)
        pauses = np.where(from_edge < margins[step_of], EDGE_PAUSE_COST, PAUSE_COST)
        points, tolerance = variants[0].points, tolerance_of(variants[0].points)
        recent = points[0].copy()
        motions = [motion_of(frame, recent, 1 / rate, tolerance) for frame in points]
        return States(
            np.ascontiguousarray([variant.points for variant in variants], np.float32),
            np.array([variant.is_moved for variant in variants]),
            np.array([variant.is_turned for variant in variants]),
            edges,
            margins,
            np.nan_to_num(np.array(motions, np.float32)),
            step_of,
            np.append(frames, edges[1:] - 1).astype(np.int32),
            np.append(pauses, np.zeros(len(starts))).astype(np.float32),
            1 / rate,
            tolerance,
        )


class Paths(NamedTuple):
    """The best path to each state."""

    cost: NDArray[np.float32]  # over that of the best of all; infinite if there is no path
    offset: Points  # (states, POINTS, 3)
    evidence: NDArray[np.float32]  # the seconds that the offset rests on
    stays: NDArray[np.int32]  # frames for which it has not advanced

    @staticmethod
    def none(states: int) -> "Paths":
        cost, evidence = np.full(states, np.inf, np.float32), np.zeros(states, np.float32)
        offset = np.zeros((states, POINTS, 3), np.float32)
        return Paths(cost, offset, evidence, np.zeros(states, np.int32))


@kernel
def advance(
    graph: States,
    old: Paths,
    new: Paths,
    seen: Points,
    motion: float,
    idle: float,
    tolerance: float,
    fresh_cost: float,
    came_from: NDArray[np.int32],
    came_by: NDArray[np.int8],
    costs: NDArray[np.float32],
) -> int:
    """Extends the `old` paths by a frame into `new`, and returns the state of the best.

    `seen` is (2, POINTS, 3): the worker as they are, and turned. `idle` is the mismatch of a frame
    in which they do not follow the template. A path may start anew anywhere, for `fresh_cost`.
    The last three arguments get each state's predecessor, its way and the frame's mismatch.
    """
    frames, dt = graph.points.shape[1], graph.interval
    width, best = frames + len(graph.margins), _cheapest(old.cost)
    new.cost.fill(np.inf)
    _choose_predecessors(graph, old, new.cost, came_from)
    for variant, is_moved in enumerate(graph.is_moved):
        worker = seen[int(graph.is_turned[variant])]
        for place in range(width):
            state = variant * width + place
            anew = fresh_cost + VARIANT_COST * (variant > 0) + MIDWAY_COST * (place < width - 1)
            if min(new.cost[state], old.cost[state], anew) == np.inf:
                continue
            is_gap, way, before = place >= frames, MATCHED, came_from[state]
            before = before if new.cost[state] < np.inf else state
            expected = graph.points[variant, graph.frame_of[place]]
            if anew < new.cost[state]:
                way, before, new.cost[state] = FRESH, best, anew
            cost, offset = np.nan, new.offset[state]
            if not is_gap and new.cost[state] < np.inf:
                if way == FRESH or not old.evidence[before]:
                    _shoulder_shift(worker, expected, is_moved, offset)
                else:
                    offset = old.offset[before]
                cost = mismatch(worker, expected, offset, tolerance)
                cost += _stillness_cost(motion, graph.motions[place])
                if before == state and motion < MAX_STILL_MOTION and cost < idle:
                    cost = idle
            elif way == MATCHED:
                offset = old.offset[before]
            if np.isnan(cost):
                new.cost[state] += dt * idle
            else:
                passed = (place - before % width) % frames - 1
                is_rushed = way == MATCHED and before % width < frames and passed > 0
                new.cost[state] += dt * cost * (1 + RUSH_SHARE * passed * is_rushed)

            paused = old.cost[state] + dt * (idle + graph.pause_costs[place])
            if paused < new.cost[state]:
                way, before, cost, new.cost[state] = PAUSED, state, idle, paused
                offset = old.offset[state]
            came_from[state], came_by[state], costs[state] = before, way, cost
            new.stays[state] = old.stays[state] + 1 if before == state else 0
            evidence = 0.0 if way == FRESH else old.evidence[before]
            weight = min(evidence + (MOVED_PRIOR_S if is_moved else PRIOR_S), MEMORY_S)
            gain = dt / weight if way == MATCHED and not is_gap else 0.0
            new.evidence[state] = min(evidence + dt * (gain > 0), MEMORY_S)
            _update_offset(worker, expected, offset, gain, tolerance, new.offset[state])

    best = _cheapest(new.cost)
    least = new.cost[best]
    for state, cost in enumerate(new.cost):
        new.cost[state] = cost - least if cost - least < BEAM else np.inf
    return best


@kernel
def _choose_predecessors(
    graph: States, old: Paths, cost: NDArray[np.float32], came_from: NDArray[np.int32]
) -> None:
    """Fills in the cheapest way to each state, before the frame's own mismatch."""
    frames, steps, dt = graph.points.shape[1], len(graph.margins), graph.interval
    width = frames + steps

    def offer(state: int, before: int, extra: float) -> None:
        if old.cost[before] + extra < cost[state]:
            cost[state], came_from[state] = old.cost[before] + extra, before

    def offer_step(base: int, step: int, before: int, extra: float) -> None:
        for left_out in range(graph.margins[step] + 1):
            offer(base + graph.edges[step] + left_out, before, extra + CUT_COST * dt * left_out)

    best_gap = -1
    for state in range(len(cost)):
        if old.cost[state] == np.inf:
            continue
        place = state % width
        base = state - place
        if place >= frames:
            for step in range(steps):
                ahead = (step - (place - frames) - 1) % steps
                further = min(ahead - 1, steps - ahead, 2)
                offer_step(
                    base, step, state, JUMP_COST + FURTHER_JUMP_COST * further if ahead else 0
                )
            best_gap = state if best_gap < 0 or old.cost[state] < old.cost[best_gap] else best_gap
            continue
        for pace in range(int(old.stays[state] >= MAX_STAYS), len(PACE_COSTS)):
            extra = PACE_COSTS[pace] + (0 if pace else graph.pause_costs[place])
            offer(base + (place + pace) % frames, state, dt * extra)
        step = graph.step_of[place]
        left = graph.edges[step + 1] - 1 - place
        extra = CUT_COST * dt * left if left <= graph.margins[step] else BREAK_OFF_COST
        offer(base + frames + step, state, extra)

    for variant, is_moved in enumerate(graph.is_moved):
        if best_gap >= 0 and is_moved == graph.is_moved[best_gap // width]:
            offer_step(
                variant * width, (best_gap % width - frames + 1) % steps, best_gap, SWITCH_COST
            )


@kernel
def _cheapest(costs: NDArray[np.float32]) -> int:
    best = 0
    for state in range(len(costs)):
        best = state if costs[state] < costs[best] else best
    return best


@njit(cache=True, inline="always")
def _stillness_cost(motion: float, expected: float) -> float:
    """Motions are squares of distances, while they are small."""
    if not motion < expected * MIN_MOTION_SHARE**2:
        return 0.0
    lack = 1 - math.sqrt(motion / expected) / MIN_MOTION_SHARE
    return lack * min(4 * expected, STILLNESS_COST)


@njit(cache=True, inline="always")
def _shoulder_shift(seen: Points, expected: Points, is_moved: bool, shift: Points) -> None:
    """A path's first offset: none in place, and otherwise what brings the shoulders together."""
    for axis in range(3):
        gap = (seen[4, axis] + seen[5, axis] - expected[4, axis] - expected[5, axis]) / 2
        for point in range(POINTS):
            shift[point, axis] = gap if is_moved and gap == gap else 0


@njit(cache=True, inline="always")
def _update_offset(
    seen: Points, expected: Points, offset: Points, gain: float, limit: float, out: Points
) -> None:
    most, share = np.float32(limit), np.float32(gain)
    for point in range(POINTS):
        for axis in range(3):
            error = seen[point, axis] - expected[point, axis] - offset[point, axis]
            error = min(max(error if error == error else np.float32(0), -most), most)
            out[point, axis] = offset[point, axis] + share * error
