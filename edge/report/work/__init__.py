"""The report's tables of the work stream. docs/report.md defines each figure."""

from collections.abc import Iterable, Iterator, Sequence

from edge.report.bending import BendIntervals
from edge.report.rows import Row
from edge.report.work.alerts import Alerts
from edge.report.work.strain import Strain
from edge.report.work.time_study import TimeStudy
from engines.records import Record


class WorkFigures:
    """Computes the tables from the work records. Each counts in the period in which it began."""

    def __init__(
        self, records: Iterable[Record], since: float, until: float, by_station: bool
    ) -> None:
        self.study, self.alerts, self.strain = TimeStudy(), Alerts(since, until), Strain()
        self.bends, self.by_station = BendIntervals(), by_station
        for record in records:
            is_within = since <= record["time"] < until
            if record["type"] == "alert":
                self.alerts.add(record)
            elif record["type"] == "cycle" and is_within:
                self.study.add(record)
            elif record["type"] == "lift" and is_within:
                self.strain.add_lift(record)
            elif record["type"] == "posture":
                if since - record["duration"] < record["time"] < until:
                    self.bends.add(record)
                if is_within:
                    self.strain.add_posture(record)
            self.by_station |= is_within and record["type"] != "mark" and record["person"] is None

    def sheets(self, gaps: Sequence[Row]) -> dict[str, Iterable[Row]]:
        """Returns the tables. Some can be read only once, since months of rows would not fit."""
        sheets: dict[str, Iterable[Row]] = {
            "procedures": self.study.procedures(),
            "steps": self.study.steps(),
            "cycles": self.study.slowest(),
            "cycle_steps": self.study.each_step(),
            "pauses": self.study.pauses(gaps),
            "skipped": self.study.skipped(),
            "rules": self.alerts.rules(),
            "alerts": self.alerts.each(),
            "strain": self.strain.stations(),
            "step_strain": self.strain.steps(),
            "lifts": self.strain.lifts(),
        }
        return (
            {name: _anonymous(rows) for name, rows in sheets.items()} if self.by_station else sheets
        )


def _anonymous(rows: Iterable[Row]) -> Iterator[Row]:
    return (row | dict.fromkeys(row.keys() & {"person", "worker"}) for row in rows)
