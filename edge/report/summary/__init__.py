"""The figures of the report's overview: output, the use of time, and trends across shifts."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from edge.report.figures import Figures
from edge.report.rows import HOUR, Row, local, ratio
from edge.report.summary.intervals import Times
from edge.report.summary.output import Output, output_rows
from edge.report.summary.periods import Periods, chart_periods, daily, every
from edge.report.summary.station_time import StationTime

WELL_COVERED = 0.9  # the share of some time below which the page says that it was partly seen
# A rate from less of a period would be mostly chance. One of the two is enough.
MIN_STAFFED_SHARE, MIN_STAFFED_S = 0.05, 900


class Summary:
    """Sums up a report's figures by station and by period. docs/report.md defines each."""

    def __init__(self, figures: Figures) -> None:
        self.figures = figures
        since, until = figures.dates or (figures.since, figures.until)
        self.shifts = (
            daily(figures.targets.shifts, "shift", since, until) if figures.dates else None
        )
        self.stations, self.outputs = list[StationTime](), list[Output]()
        for source in figures.extents:
            cycles = figures.work.study.under_way(source)
            self.stations.append(station := StationTime(figures, source, cycles))
            for name in sorted({cycle.procedure for cycle in cycles if cycle.is_counted}):
                shifts = None if source in figures.undated else self.shifts
                takt = figures.targets.takt(source, name)
                self.outputs.append(Output(station, name, cycles, takt, shifts))

        # A file beside a journal has no place on its clock, so the charts over time leave it out.
        self.charted = {
            one.source: one
            for one in self.stations
            if not (figures.dates and one.source in figures.undated)
        }
        offset = figures.hour_offset(next(iter(self.charted)))
        self.periods = chart_periods(since, until, offset, bool(figures.dates))

    def sheets(self) -> dict[str, Iterable[Row]]:
        """Returns every table of the report, by the name of its CSV file."""
        return self.figures.sheets(
            output=self.station_outputs,
            output_hours=self.each_output_hour(),
            station_time=self.station_times,
            shifts=self.each_shift,
        )

    @cached_property
    def station_times(self) -> list[Row]:
        return [station.row() for station in self.stations]

    @cached_property
    def coverage(self) -> float | None:
        """The share of all the stations' time that was covered."""
        seconds = [row["seconds"] for row in self.station_times]
        shares = [row["coverage"] or 0 for row in self.figures.sources]
        return ratio(float(np.dot(seconds, shares)), sum(seconds))

    @cached_property
    def charted_outputs(self) -> list[Output]:
        return [output for output in self.outputs if output.station.source in self.charted]

    @cached_property
    def main_outputs(self) -> list[Output]:
        """The outputs that the overview adds up: those with a takt, or all if none has one."""
        return [output for output in self.charted_outputs if output.takt] or self.charted_outputs

    @cached_property
    def total_output(self) -> Row | None:
        return output_rows(self.main_outputs, self._whole)[0] if self.main_outputs else None

    @cached_property
    def station_outputs(self) -> list[Row]:
        return [_named(one) | output_rows([one], self._whole)[0] for one in self.outputs]

    def each_output_hour(self) -> Iterator[Row]:
        """Yields a row for each hour in which a station finished a cycle, or should have."""
        for output in self.outputs:
            source = output.station.source
            offset = self.figures.hour_offset(source)
            hours = every(HOUR, "hour", *self.figures.extents[source], offset)
            for start, row in zip(hours.edges.tolist(), output_rows([output], hours), strict=False):
                if row["output"] or row["due_seconds"]:
                    yield {"hour": local(start)} | _named(output) | row

    @cached_property
    def each_shift(self) -> list[Row]:
        return self.rates(self.shifts) if self.shifts else []

    def rates(self, periods: Periods) -> list[Row]:
        """Returns the figures that can be compared between periods, for those that were staffed."""
        stations, work = list(self.charted.values()), self.figures.work
        staffed = seconds_of(stations, "staffed", periods)
        watched = seconds_of(stations, "watched", periods)
        no_signal = seconds_of(stations, "no_signal", periods)
        alerts = periods.counts(self._alert_times)
        actions = self.figures.between(periods.edges, self.charted)
        outputs = output_rows(self.main_outputs, periods) if self.main_outputs else None
        medians = work.study.medians_between(periods.edges.tolist(), self.charted)
        enough, rows = np.minimum(MIN_STAFFED_SHARE * periods.lengths, MIN_STAFFED_S), []
        for n in np.flatnonzero(staffed >= enough).tolist():
            output = outputs[n] if outputs else {}
            finished = output.get("output")
            rows.append(
                {
                    "start": local(periods.edges[n]),
                    "seconds": float(periods.lengths[n]),
                    "watched_share": ratio(watched[n], len(stations) * periods.lengths[n]),
                    "no_signal_share": ratio(no_signal[n], watched[n]),
                    "staffed_seconds": float(staffed[n]),
                    "output": finished,
                    "target": output.get("target"),
                    "attainment": output.get("attainment"),
                    "output_per_hour": output.get("output_per_hour"),
                    "median_seconds": medians[n],
                    "skipped_share": ratio(output.get("with_skips", 0), finished or 0),
                    "alerts": int(alerts[n]),
                    "alerts_per_hour": ratio(alerts[n] * HOUR, staffed[n]),
                }
                | actions[n]
            )
        return rows

    @cached_property
    def _alert_times(self) -> Times:
        alerts = (one for one in self.figures.work.alerts.each() if one["source"] in self.charted)
        times = np.array([alert["raised"].timestamp() for alert in alerts], float)
        return times[times >= self.figures.since]

    @property
    def _whole(self) -> Periods:
        return Periods(np.array([self.figures.since, self.figures.until]), "report")


def seconds_of(stations: Sequence[StationTime], what: str, periods: Periods) -> Times:
    """Adds up one of the stations' sets of time, such as `staffed`, in each period."""
    return np.sum([getattr(one, what).seconds_between(periods.edges) for one in stations], axis=0)


def _named(output: Output) -> Row:
    return {"source": output.station.source, "procedure": output.procedure, "takt": output.takt}
