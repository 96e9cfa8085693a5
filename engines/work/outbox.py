"""What a monitor has yet to hand on: its records, and the keys of the state that has changed."""

from collections.abc import Collection, Iterable

from engines.work.marks.station import STATION, StationState
from engines.work.person import PersonMonitor
from engines.work.records import RAN_ITS_COURSE, Finding, Record

POSTURE = "\n"  # begins the key of someone's minute of postures, which no name does


class Outbox:
    """Makes one source's findings into records, with their names, times and marks."""

    def __init__(self, source: str, station: StationState, *, by_station: bool) -> None:
        self._source, self._station, self.by_station = source, station, by_station
        self._records: list[Record] = []
        self.changed: set[str] = set()
        self._stale: list[str] = []  # the people whose turn it is to be refreshed

    def report(self, person: PersonMonitor, found: Iterable[Finding]) -> None:
        """Their state counts as changed, even if nothing was found."""
        self.changed.add(person.name)
        for finding in found:
            # In place, since an alert is kept, and must be cleared under the names that raised it.
            finding.setdefault("person", person.name)
            finding.setdefault("worker", person.worker)
            if finding["type"] == "posture":
                self.changed.add(POSTURE + person.name)
            elif finding["type"] == "cycle":
                self._attach_marks(finding, person)
            self.record(finding, finding["t"] + person.offset)

    def record(self, finding: Finding, time: float) -> Record:
        nobody = {"person": None, "worker": None} if self.by_station else {}
        where = {"source": self._source, "origin": self._station.origin, "time": time}
        self._records.append(record := {"type": finding["type"], **where, **finding, **nobody})
        return record

    def drain(self) -> list[Record]:
        records, self._records = self._records, []
        return records

    def refresh(self, present: Collection[str], count: int, *, postures: bool) -> None:
        """Counts so many of these people as changed, each in their turn."""
        stale = [name for name in self._stale if name in present]
        stale += sorted({*present} - {*stale}) if len(stale) < count else ()
        self.changed |= {STATION, *stale[:count]}
        self.changed |= {POSTURE + name for name in stale[:count] if postures}
        self._stale = stale[count:]

    def _attach_marks(self, cycle: Finding, person: PersonMonitor) -> None:
        was_cut_off = cycle["reason"] not in (*RAN_ITS_COURSE, "abandoned")
        until = person.last if was_cut_off else cycle["t"] + cycle["duration"]
        cycle["marks"] = self._station.release(cycle["procedure"], until, cycle["worker"])
        self.changed.add(STATION)
