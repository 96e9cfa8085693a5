"""Lays a whole track along a template."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engines.study.tracks import RATE, WorkTrack
from engines.work.templates.backtrace import Matches
from engines.work.templates.matcher import Matcher, TemplateGraph
from engines.work.templates.points import Points

LAG_S = 20.0  # after which no later frame changes the match of a frame
STRIDES = (1, 2, 5, 10, 20)  # rows in each frame of a template
MAX_FRAMES = 200  # of a template at the full rate; a slower one has up to three times as many
MAX_CYCLE_S = 3 * MAX_FRAMES * STRIDES[-1] / RATE


class Alignment(NamedTuple):
    """A track's frames at a template's rate, and the MATCH of each."""

    track: WorkTrack
    stride: int
    matches: Matches

    @property
    def points(self) -> Points:
        return self.track.points[:: self.stride]

    @property
    def t(self) -> NDArray[np.float64]:
        return self.track.t[:: self.stride]

    def frames(self, start: float, end: float) -> slice:
        """The frames from one time up to another."""
        rows = self.track.rows(start, end)
        return slice(rows.start // self.stride, rows.stop // self.stride)


def stride_for(rows: int) -> int:
    """How many rows make one frame of the template of a cycle that has so many."""
    fitting = (n for n in STRIDES if rows / n <= MAX_FRAMES * (1 if n == 1 else 3))
    return next(fitting, STRIDES[-1])


def match(
    graph: TemplateGraph, frames: Points, *, restarts: bool = True, widens: bool = False
) -> Matches:
    lag = min(LAG_S, len(frames) / graph.rate)
    matcher = Matcher(graph, lag, restarts=restarts, widens=widens)
    return np.concatenate([matcher.push(frames), matcher.flush()])


def align(graph: TemplateGraph, track: WorkTrack, *, widens: bool = False) -> Alignment:
    stride = max(round(RATE / graph.rate), 1)
    return Alignment(track, stride, match(graph, track.points[::stride], widens=widens))


def ring(cycle: Points, stride: int) -> TemplateGraph:
    """A cycle of frames with no steps, for the same hand."""
    return TemplateGraph(cycle, [0], RATE / stride, any_way=False)
