"""A procedure's output at a station, and the target that its takt sets."""

from collections.abc import Iterable, Sequence

import numpy as np

from edge.report.rows import HOUR, Row, ratio
from edge.report.summary.intervals import Intervals, Times
from edge.report.summary.periods import Periods
from edge.report.summary.station_time import MAX_ABSENCE_S, StationTime, time_of
from edge.report.work.time_study import Cycle

FINISHED = ("complete", "with_skips", "partly_seen")  # the outcomes that can be output


class Output:
    """The cycles of one procedure that one station finished. Each counts where it began."""

    def __init__(
        self,
        station: StationTime,
        procedure: str,
        cycles: Sequence[Cycle],
        takt: float | None,
        shifts: Periods | None,
    ) -> None:
        """`cycles` are those of all the station's procedures, the oldest first."""
        self.station, self.procedure, self.takt = station, procedure, takt
        own = [cycle for cycle in cycles if cycle.procedure == procedure]
        others = _starts(cycle for cycle in cycles if cycle.procedure != procedure)
        finished = [cycle for cycle in own if cycle.is_finished and cycle.is_counted]
        self._starts = [
            _starts(cycle for cycle in finished if cycle.outcome == outcome) for outcome in FINISHED
        ]

        unclear = station.degraded | time_of([cycle for cycle in own if cycle.partly_seen])
        other_work = (~time_of(own, MAX_ABSENCE_S)).holding(others)
        self._due = station.staffed - unclear - other_work  # the time in which takt runs
        if shifts:
            is_worked = shifts.counts(_starts(own)) > 0
            self._due &= Intervals(shifts.edges[:-1][is_worked], shifts.edges[1:][is_worked])
        starts = _starts(finished)
        self._not_due = starts[~self._due.contains(starts)]

    def columns(self, periods: Periods) -> Times:
        """Returns figures that add up over outputs, as (periods, 6): the count of each of FINISHED,
        the seconds in which takt ran, the cycles that began while it did not, and the target.

        Those cycles add to the target too. So time that was not seen clearly puts a station neither
        behind nor ahead.
        """
        due, not_due = self._due.seconds_between(periods.edges), periods.counts(self._not_due)
        target = due / (self.takt or np.inf) + not_due
        return np.column_stack([*map(periods.counts, self._starts), due, not_due, target])


def output_rows(outputs: Sequence[Output], periods: Periods) -> list[Row]:
    """Returns a row for each period. It has a target only if all the outputs have a takt."""
    sums = np.sum([output.columns(periods) for output in outputs], axis=0)
    has_takt, rows = all(output.takt for output in outputs), []
    for *counts, seconds, not_due, target in sums.tolist():
        finished, seconds = round(sum(counts)), round(seconds, 3)
        target = target if has_takt and seconds else None
        is_rated = finished > not_due or not finished  # a rate of 0 would deny that output
        rate = ratio((finished - not_due) * HOUR, seconds) if is_rated else None
        rows.append(
            {"output": finished}
            | {outcome: round(count) for outcome, count in zip(FINISHED, counts, strict=True)}
            | {"due_seconds": seconds, "target": target, "attainment": ratio(finished, target or 0)}
            | {"output_per_hour": rate}
        )
    return rows


def _starts(cycles: Iterable[Cycle]) -> Times:
    return np.array([cycle.start for cycle in cycles], float)
