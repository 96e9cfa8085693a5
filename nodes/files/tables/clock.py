"""The time of a table's rows."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.retarget import fold
from engines.errors import InputError
from nodes.files.hints import MAX_TIME
from nodes.files.tables.rows import Rows
from nodes.files.tables.table import Table

# Column names, folded, in order of preference.
SECONDS = ("t", "time", "ts", "times", "timesec", "timeseconds", "seconds", "timestamp")
PER_SECOND = {
    name + unit: count
    for unit, count in (("ms", 1e3), ("us", 1e6), ("usec", 1e6), ("ns", 1e9))
    for name in ("t", "time", "timestamp")
}
FRAME = ("frame", "frames", "framenumber", "frameno", "frameid", "frameindex")


class RowClock:
    """Each row's time: from its column, or from the count of frames if there is a `rate`.

    `per_second` is the unit of a column whose name gives none.
    """

    def __init__(self, table: Table, rate: float | None, per_second: float = 1) -> None:
        self._table, self._rate, self._per_second = table, rate, per_second
        self._column = table.column(*SECONDS, *PER_SECOND, *FRAME)
        self._kind = "" if self._column is None else fold(table.header[self._column])
        self._last, self._frame = np.nan, -1
        if self._column is None and not rate:
            raise InputError(
                f"{table.path}:{table.line}: there is no column t; add one in seconds, "
                "or give the frames a second as `rate` (--rate)"
            )

    def seconds(self, rows: Rows) -> NDArray[np.float64]:
        stamps = np.array(rows.lines, float) if self._column is None else rows.times(self._column)
        is_first, counted = np.isnan(self._last), self._kind in FRAME
        counts = self._frame + np.cumsum(np.diff(stamps, prepend=self._last) != 0)
        self._last, self._frame = stamps[-1], counts[-1]
        if counted and is_first and (stamps % 1).any():
            self._kind, counted = SECONDS[0], False  # only times have fractions
        if counted and not self._rate:
            raise InputError(
                f"{self._table.path}:{self._table.line}: frame numbers do not say how fast time "
                "passes; give the frames a second as `rate` (--rate), or add a column t"
            )
        if self._rate:
            seconds = (stamps if counted else counts) / self._rate
        else:
            seconds = stamps / PER_SECOND.get(self._kind, self._per_second)
        for row in np.flatnonzero(np.abs(seconds) >= MAX_TIME)[:1]:
            cure = "that is too many seconds; call the column t_ms, t_us or t_ns for its unit"
            raise rows.fault(row, self._column or 0, cure)
        return seconds


def stated_rate(path: Path, cell: str) -> float:
    """The frames a second that a file's heading gives."""
    with suppress(ValueError):
        if 0.01 <= (rate := float(cell.replace(",", "."))) < np.inf:
            return rate
    raise InputError(f"{path}: its rate is {cell[:40]!r}; give the frames a second as --rate")
