"""Follows the best path back through the trellis, and decides the step of its oldest frames."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from engines.work.templates.viterbi import FRESH, MATCHED, States

NO_STEP = -1
MAX_BRIEF_GAP_S = 2.0  # between two steps, which still counts towards the first
# A path can slip through a step that was not done. A real visit covers so much of the step's
# frames, and fits them so well on average.
MIN_COVERAGE, MAX_VISIT_MISMATCH = 0.5, 0.4
MIN_CUT_OFF_VISIT_S = 1.0  # of one that the end of the frames cuts short, in place of the coverage
# A cycle has not begun while its worker stops for so long within this share of its first step.
MIN_WAIT_S, OPENING_SHARE = 0.7, 0.4

# What is decided of one frame.
MATCH = np.dtype(
    [
        ("step", "i4"),  # or NO_STEP
        ("frame", "i4"),  # of the template
        ("variant", "i4"),
        ("is_matched", "?"),  # or else the work has paused there
        ("is_fresh", "?"),  # the path starts here, so that nothing is known of the steps before
        ("mismatch", "f4"),  # with the template's frame; NaN unless it is matched
        ("idle", "f4"),  # the mismatch that it would have been given as a pause
        ("widening", "f4"),  # by which the tolerance is multiplied for this worker
    ]
)
Matches = NDArray[np.void]

DECIDED = np.dtype(
    [
        ("frames", "i8"),
        ("gap_for", "i8"),  # of the newest of those
        ("visit", "i8"),  # the step that the path was in at the newest, or NO_STEP
        ("step", "i8"),  # the step that was given for it
    ]
)


class Trellis(NamedTuple):
    """For each undecided frame, in a ring, and each state: what `advance` says of it."""

    came_from: NDArray[np.int32]
    came_by: NDArray[np.int8]
    costs: NDArray[np.float32]
    idle: NDArray[np.float32]  # for each frame alone
    widening: NDArray[np.float32]  # likewise

    @staticmethod
    def empty(depth: int, states: int) -> "Trellis":
        tables = [np.zeros((depth, states), kind) for kind in ("i4", "i1", "f4")]
        return Trellis._make([*tables, np.zeros(depth, "f4"), np.ones(depth, "f4")])


@njit(cache=True)
def decide(
    graph: States, trellis: Trellis, taken: int, best: int, decided: NDArray[np.void], out: Matches
) -> None:
    """Decides as many of the oldest frames as `out` holds. `best` is the newest frame's state."""
    past, frames = decided[0], len(graph.step_of)
    rows = np.arange(past["frames"], taken) % len(trellis.idle)
    path, state = np.empty(len(rows), np.int64), best
    for index in range(len(path) - 1, -1, -1):
        path[index], state = state, trellis.came_from[rows[index], state]
    width = frames + len(graph.margins)
    for index in range(len(out)):
        match, row, state = out[index], rows[index], path[index]
        place, way = state % width, trellis.came_by[row, state]
        if place >= frames:
            end = index
            while end < len(path) and path[end] % width >= frames:
                end += 1
            length = (past["gap_for"] + end - index) * graph.interval
            if end == len(path) or length > MAX_BRIEF_GAP_S:
                past["step"] = NO_STEP
            past["visit"], past["gap_for"] = NO_STEP, past["gap_for"] + 1
        elif past["visit"] != 0 and _is_waiting(graph, path[index:]):
            past["visit"] = past["step"] = NO_STEP
        elif graph.step_of[place] != past["visit"]:
            is_real = _is_real(graph, trellis, rows[index:], path[index:], len(out) == len(path))
            past["visit"], past["gap_for"] = graph.step_of[place], 0
            past["step"] = past["visit"] if is_real else NO_STEP
        match["step"], match["frame"] = past["step"], graph.frame_of[place]
        match["variant"], match["is_fresh"] = state // width, way == FRESH
        match["is_matched"] = way == MATCHED and np.isfinite(trellis.costs[row, state])
        match["mismatch"] = trellis.costs[row, state] if match["is_matched"] else np.nan
        match["idle"], match["widening"] = trellis.idle[row], trellis.widening[row]
    past["frames"] += len(out)


@njit(cache=True)
def _is_waiting(graph: States, path: NDArray[np.int64]) -> bool:
    """Whether `path` is at the start of a cycle, and is about to stop there."""
    width, still = len(graph.frame_of), 0
    for index, state in enumerate(path):
        if state % width >= OPENING_SHARE * graph.edges[1] or len(graph.margins) == 1:
            break
        still = still + 1 if index and state % width == path[index - 1] % width else 0
        if still * graph.interval >= MIN_WAIT_S:
            return True
    return False


@njit(cache=True)
def _is_real(
    graph: States, trellis: Trellis, rows: NDArray[np.int64], path: NDArray[np.int64], is_end: bool
) -> bool:
    """Whether the visit with which `path` begins was that step. One that goes on is trusted."""
    frames, steps = len(graph.step_of), len(graph.margins)
    places = path % (frames + steps)
    step, length, covered, matched, total = graph.step_of[places[0]], 0, 1, 0, 0.0
    while length < len(path) and places[length] < frames and graph.step_of[places[length]] == step:
        row, state = rows[length], path[length]
        covered += max(places[length] - places[max(length - 1, 0)], 0)
        if trellis.came_by[row, state] == MATCHED and np.isfinite(trellis.costs[row, state]):
            matched, total = matched + 1, total + trellis.costs[row, state]
        length += 1
    goes_on = length == len(path)
    if steps == 1 or (goes_on and not is_end):
        return True
    is_fresh = trellis.came_by[rows[0], path[0]] == FRESH
    needed = MIN_COVERAGE * (graph.edges[step + 1] - (places[0] if is_fresh else graph.edges[step]))
    is_enough = covered >= needed or (goes_on and length * graph.interval >= MIN_CUT_OFF_VISIT_S)
    return bool(is_enough and total <= MAX_VISIT_MISMATCH * matched)
