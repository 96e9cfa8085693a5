"""Sets of time, such as all the time in which a station had no signal."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

Times = NDArray[np.float64]


class Intervals:
    """Disjoint, rising intervals, each with its start and without its end. `|`, `&`, `-` and `~`
    work as they do for sets."""

    def __init__(self, starts: ArrayLike = (), ends: ArrayLike = (), bridge: float = 0) -> None:
        """Takes intervals in any order. Those at most `bridge` seconds apart become one."""
        starts, ends = np.asarray(starts, float), np.asarray(ends, float)
        order = np.flatnonzero(ends > starts)
        order = order[starts[order].argsort(kind="stable")]
        starts, reached = starts[order], np.maximum.accumulate(ends[order])
        is_first = np.ones(len(starts), bool)
        is_first[1:] = starts[1:] > reached[:-1] + bridge
        self.starts, self.ends = starts[is_first], reached[np.roll(is_first, -1)]

    def __or__(self, other: Intervals) -> Intervals:
        return Intervals(np.r_[self.starts, other.starts], np.r_[self.ends, other.ends])

    def __invert__(self) -> Intervals:
        return Intervals(np.r_[-np.inf, self.ends], np.r_[self.starts, np.inf])

    def __sub__(self, other: Intervals) -> Intervals:
        return ~(~self | other)

    def __and__(self, other: Intervals) -> Intervals:
        return self - ~other

    @property
    def seconds(self) -> float:
        return float((self.ends - self.starts).sum())

    def seconds_between(self, edges: Times) -> Times:
        """Returns the seconds that lie between each two of some rising times."""
        if not len(self.starts):
            return np.zeros(len(edges) - 1)
        before = np.r_[0, (self.ends - self.starts).cumsum()].repeat(2)[1:-1]
        return np.diff(np.interp(edges, np.c_[self.starts, self.ends].ravel(), before))

    def contains(self, times: Times) -> NDArray[np.bool_]:
        return self.starts.searchsorted(times, "right") > self.ends.searchsorted(times, "right")

    def holding(self, times: Times) -> Intervals:
        """Returns those of the intervals in which one of some rising times lies."""
        holds = times.searchsorted(self.ends) > times.searchsorted(self.starts)
        return Intervals(self.starts[holds], self.ends[holds])
