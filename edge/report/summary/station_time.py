"""How a station's time was spent: in cycles, between them, with nobody there, or unseen."""

from collections.abc import Sequence

from edge.report.figures import Figures
from edge.report.rows import Row
from edge.report.summary.intervals import Intervals
from edge.report.work.time_study import Cycle

MAX_ABSENCE_S = 300  # up to which someone out of view is still at work, and not on a break
USES = ("in_cycles", "between_cycles", "in_view", "nobody", "degraded", "no_signal")


class StationTime:
    """The sets of time of one source, each within the report's period."""

    def __init__(self, figures: Figures, source: str, cycles: Sequence[Cycle]) -> None:
        spans, (since, until) = figures.spans_of(source), figures.extents[source]
        self.source = source
        self.watched = Intervals([since], [until])
        self.no_signal = _of_rows(figures.gaps, source) & self.watched
        self.degraded = _of_rows(figures.degraded, source) - self.no_signal
        seen = self.watched - self.no_signal
        self._in_cycles = time_of(cycles) & seen
        self._present = present = (Intervals(spans["start"], spans["end"]) & seen) | self._in_cycles
        self.staffed = Intervals(present.starts, present.ends, MAX_ABSENCE_S) & seen

    def row(self) -> Row:
        """Returns the seconds of each of the USES, which add up to the time it was watched."""
        other = (self._present - self._in_cycles).seconds
        has_cycles = self._in_cycles.seconds > 0
        seconds = (
            self._in_cycles.seconds,
            other if has_cycles else 0.0,
            0.0 if has_cycles else other,
            (self.watched - self.no_signal - self.degraded - self._present).seconds,
            (self.degraded - self._present).seconds,
            self.no_signal.seconds,
        )
        uses = {f"{use}_seconds": value for use, value in zip(USES, seconds, strict=True)}
        return {"source": self.source, "seconds": self.watched.seconds} | uses


def time_of(cycles: Sequence[Cycle], bridge: float = 0) -> Intervals:
    starts = [cycle.start for cycle in cycles]
    return Intervals(starts, [cycle.start + cycle.seconds for cycle in cycles], bridge)


def _of_rows(rows: Sequence[Row], source: str) -> Intervals:
    own = [(row["since"].timestamp(), row["seconds"]) for row in rows if row["source"] == source]
    return Intervals([start for start, _ in own], [start + seconds for start, seconds in own])
