"""Divides a report's time into the shifts, hours or other periods that its charts compare."""

import math
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.report.rows import HOUR
from edge.report.summary.intervals import Times

MAX_HOURS, MAX_DAYS = 72, 100  # bars of a chart, beyond which it takes a longer unit
SHORT_UNITS = {10: "10 seconds", 60: "minute", 300: "5 minutes", 600: "10 minutes"}
MAX_SHORT_BARS = 10


class Periods(NamedTuple):
    """Periods that follow one another."""

    edges: Times  # Unix times, one more than there are periods
    unit: str  # such as "hour" or "shift"

    @property
    def lengths(self) -> Times:
        return np.diff(self.edges)

    def index_of(self, times: Times) -> NDArray[np.intp]:
        """Returns each time's period. One outside them all goes to the nearest."""
        return self.edges[1:-1].searchsorted(times, "right")

    def counts(self, times: Times) -> NDArray[np.intp]:
        return np.bincount(self.index_of(times), minlength=len(self.lengths))


def every(seconds: int, unit: str, since: float, until: float, offset: float) -> Periods:
    """Returns periods that begin wherever time plus `offset` is a multiple of `seconds`."""
    first = math.floor((since + offset) / seconds)
    last = max(math.ceil((until + offset) / seconds - 1e-6), first + 1)
    return Periods(np.arange(first, last + 1) * float(seconds) - offset, unit)


def daily(starts: Sequence[str], unit: str, since: float, until: float) -> Periods:
    """Returns periods that begin at these times of each local day, however long that day is."""
    first, last = date.fromtimestamp(since), date.fromtimestamp(until)
    days = (first + timedelta(n) for n in range(-1, (last - first).days + 2))
    clocks = list(map(time.fromisoformat, starts))
    edges = np.unique([datetime.combine(day, at).timestamp() for day in days for at in clocks])
    begin = edges.searchsorted(since, "right") - 1
    return Periods(edges[begin : max(edges.searchsorted(until), begin + 1) + 1], unit)


def chart_periods(since: float, until: float, offset: float, is_dated: bool) -> Periods:
    """Returns hours, or another unit where those would make too few bars or too many."""
    for seconds, unit in SHORT_UNITS.items():
        if until - since <= min(seconds * MAX_SHORT_BARS, HOUR):
            return every(seconds, unit, since, until, offset)
    if until - since <= MAX_HOURS * HOUR:
        return every(HOUR, "hour", since, until, offset)
    if not is_dated:
        return every(24 * HOUR, "day", since, until, -since)
    edges = daily(["00:00"], "day", since, until).edges
    days = math.ceil((len(edges) - 1) / MAX_DAYS)
    return Periods(np.r_[edges[:-1:days], edges[-1]], "day" if days == 1 else f"{days} days")
