"""The report's tables of the work stream. docs/report.md defines each figure."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from edge.report.bending import BendIntervals
from edge.report.rows import Row
from edge.report.work.alerts import Alerts
from edge.report.work.badges import Badges
from edge.report.work.handling import HandlingFigures
from edge.report.work.strain import Strain
from edge.report.work.time_study import ProcedureTimes
from engines.records import Record


class WorkFigures:
    """Computes the tables from the work records. Each counts in the period in which it began."""

    def __init__(
        self,
        records: Iterable[Record],
        since: float,
        until: float,
        by_station: bool,
        tracked: Collection[str],
    ) -> None:
        """`tracked` has the sources at which people were seen in the period."""
        self.handling, self.alerts, self.strain = HandlingFigures(), Alerts(since, until), Strain()
        self.study, self.bends = ProcedureTimes(self.handling), BendIntervals()
        self.badges, clues = Badges(), _StationClues()
        for record in records:
            is_within = since <= record["time"] < until
            self.badges.add(record)
            if record["type"] == "item" or (record["type"] == "reach" and "empty" in record):
                clues.sees_items.add(record["source"])
                if is_within:
                    self.handling.add(record)
            elif record["type"] == "alert":
                self.alerts.add(record)
            elif record["type"] == "cycle":
                if is_within or record["time"] < since < record["time"] + record["duration"]:
                    self.study.add(record, is_counted=is_within)
            elif record["type"] == "lift" and is_within:
                self.strain.add_lift(record)
            elif record["type"] == "posture":
                if since - record["duration"] < record["time"] < until:
                    self.bends.add(record)
                if is_within:
                    self.strain.add_posture(record)
            if is_within and record["type"] != "mark":
                clues.add(record)
        self.by_station = by_station or clues.is_by_station(tracked)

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
            "bins": self.handling.bins(),
            "item_people": () if self.by_station else self.handling.people(),
            "items": self.handling.each_item(),
            "empty_reaches": self.handling.each_empty_reach(),
        }
        return (
            {name: _anonymous(rows) for name, rows in sheets.items()} if self.by_station else sheets
        )


class _StationClues:
    """Tells whether a journal was written under `by_station`, which it does not state.

    Its records then have no person. Nor have those of arms alone, which must not be taken for it.
    """

    def __init__(self) -> None:
        self.sees_items: set[str] = set()  # the sources at which arms alone can give a record
        self._nameless: set[tuple[str, str]] = set()  # source and type
        self._names_anyone = False

    def add(self, record: Record) -> None:
        if record["person"] is None:
            self._nameless.add((record["source"], record["type"]))
        else:
            self._names_anyone = True

    def is_by_station(self, tracked: Collection[str]) -> bool:
        """Whether a record lacks a person where it should have one. In doubt, the answer is yes."""
        return any(
            kind in ("posture", "lift")  # which need a body
            or source not in self.sees_items
            or (source in tracked and not self._names_anyone)
            for source, kind in self._nameless
        )


def _anonymous(rows: Iterable[Row]) -> Iterator[Row]:
    return (row | dict.fromkeys(row.keys() & {"person", "worker"}) for row in rows)
