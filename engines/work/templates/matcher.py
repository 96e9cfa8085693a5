"""Finds where in a template a worker is, from the frames so far and a fixed number after."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from engines.work.templates.backtrace import DECIDED, MATCH, NO_STEP, Matches, Trellis, decide
from engines.work.templates.points import (
    UNSEEN,
    Points,
    motion_of,
    points_of,
    relative_to_body,
    widest_tolerance_of,
)
from engines.work.templates.template import POINTS, Axis, Template
from engines.work.templates.variants import heading_of, turn, variants_of
from engines.work.templates.viterbi import FRESH_COST, MATCHED, Paths, States, advance

# A frame that does not follow the template costs from the first, when still, to the second.
STILL_MISMATCH, MAX_MISMATCH = 0.18, 0.5
MOVING_MISMATCH = 0.4  # of such a frame, above which the worker is in motion
RETRY_S = 1.0  # between the tries to start anew, while the best path has paused
LOST_COST = 0.3  # of starting anew after a time out of sight
# The tolerance widens while the mismatch is over this, and narrows again while it is under.
USUAL_MISMATCH = 0.15
WIDENING_RATE = 0.6  # the share of its whole range, for each second of full mismatch

_MEMORY = np.dtype(
    [
        ("taken", "i8"),  # frames
        ("best", "i8"),  # state
        ("paused_for", "i8"),  # frames, on the best path
        ("fresh_cost", "f8"),  # for the next frame
        ("restart_cost", "f8"),
        ("widest", "f8"),  # times the template's tolerance
        ("widened", "f8"),  # the share of that which is in use, on a logarithmic scale
        ("turn", "f8", 5),
        ("recent", "f4", (POINTS, 3)),  # the running mean of the points
    ]
)


class TemplateGraph:
    """A template, prepared for any number of Matchers."""

    def __init__(
        self,
        points: Points,
        starts: Sequence[int],
        rate: float,
        relative: Collection[Axis] = (),
        *,
        any_way: bool,
    ) -> None:
        """`starts` are the steps' first frames. With `any_way`, either hand may do the work."""
        variants = variants_of(points, either_hand=any_way)
        self.graph = States.of(variants, starts, rate)
        self.rate, self.relative, self.heading = rate, relative, heading_of(points)
        self.states = len(variants) * (len(points) + len(starts))
        self.widest = widest_tolerance_of(points) / self.graph.tolerance

    @staticmethod
    def of(template: Template) -> "TemplateGraph":
        points, starts = points_of(template), [step.start for step in template.steps]
        return TemplateGraph(points, starts, template.rate, template.relative, any_way=True)


class Matcher:
    """Matches one worker's frames, at the template's rate. Each is decided `lag` seconds later."""

    def __init__(
        self, template: TemplateGraph, lag: float, *, restarts: bool = True, widens: bool = True
    ) -> None:
        """Without `restarts`, a worker who has paused can only go on from where they were.

        With `widens`, the tolerance grows for a worker who is unlike the template.
        """
        self._template = template
        self._trellis = Trellis.empty(math.ceil(lag * template.rate) + 1, template.states)
        self._paths = Paths.none(template.states), Paths.none(template.states)
        self._memory, self._decided = np.zeros(1, _MEMORY), np.zeros(1, DECIDED)
        self._decided["step"] = self._decided["visit"] = NO_STEP
        self._memory["recent"], self._memory["widest"] = UNSEEN, template.widest if widens else 1
        self._memory["restart_cost"] = FRESH_COST if restarts else np.inf

    def push(self, points: Points) -> Matches:
        """Takes (frames, POINTS, 3), and returns the MATCH of each frame that is now decided."""
        out, template = np.empty(len(points), MATCH), self._template
        frames = np.array(relative_to_body(points, template.relative), np.float32, order="C")
        state = *self._paths, self._trellis, self._memory, self._decided
        return out[: _push(template.graph, template.heading, *state, frames, out)]

    def flush(self) -> Matches:
        """Decides all of the frames that are left. More may follow."""
        taken, best = int(self._memory["taken"][0]), int(self._memory["best"][0])
        out = np.empty(taken - int(self._decided["frames"][0]), MATCH)
        decide(self._template.graph, self._trellis, taken, best, self._decided, out)
        return out

    def lose_track(self) -> None:
        """Notes that the worker may have gone on to any place in the template, unseen."""
        self._memory["fresh_cost"] = np.minimum(self._memory["fresh_cost"], LOST_COST)

    @property
    def newest_step(self) -> int:
        """The best guess for the newest frame, which later frames may change."""
        graph = self._template.graph
        place = int(self._memory["best"][0]) % (len(graph.step_of) + len(graph.margins))
        return int(graph.step_of[place]) if place < len(graph.step_of) else NO_STEP


@njit(cache=True, nogil=True)
def _push(
    graph: States, heading: NDArray[np.float64], even: Paths, odd: Paths, trellis: Trellis,
    memories: NDArray[np.void], decided: NDArray[np.void], frames: Points, out: Matches,
) -> int:  # fmt: skip
    memory, depth, count = memories[0], len(trellis.idle), 0
    seen = np.empty((2, POINTS, 3), np.float32)
    for points in frames:
        seen[0], seen[1] = points, turn(points, heading, memory["turn"], graph.interval)
        old, new = (odd, even) if memory["taken"] % 2 else (even, odd)
        row = memory["taken"] % depth
        motion = motion_of(points, memory["recent"], graph.interval, graph.tolerance)
        idle = min(STILL_MISMATCH + 2 * motion, MAX_MISMATCH) if motion > 0 else STILL_MISMATCH
        trellis.idle[row] = idle
        trellis.widening[row] = memory["widest"] ** memory["widened"]
        memory["best"] = advance(
            graph, old, new, seen, motion, idle, graph.tolerance * trellis.widening[row],
            memory["fresh_cost"], trellis.came_from[row], trellis.came_by[row], trellis.costs[row],
        )  # fmt: skip
        memory["taken"] += 1
        is_matched = trellis.came_by[row, memory["best"]] == MATCHED
        cost = trellis.costs[row, memory["best"]] if is_matched else 2 * USUAL_MISMATCH
        if np.isfinite(cost) and (is_matched or idle > MOVING_MISMATCH):
            widened = memory["widened"] + WIDENING_RATE * graph.interval * (cost - USUAL_MISMATCH)
            memory["widened"] = min(max(widened, 0), 1)
        memory["paused_for"] = max(memory["paused_for"] + (-1 if is_matched else 2), 0)
        is_due = memory["paused_for"] * graph.interval > 2 * RETRY_S
        if is_due or not np.isnan(points[:2, 2]).all():  # or else the chance is kept
            memory["fresh_cost"] = memory["restart_cost"] if is_due else np.inf
        memory["paused_for"] *= not is_due
        if memory["taken"] - decided[0]["frames"] == depth:
            decide(graph, trellis, memory["taken"], memory["best"], decided, out[count : count + 1])
            count += 1
    return count
