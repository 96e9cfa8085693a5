"""What a monitor has yet to hand on: its records, and the saved state that has changed."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import cast

from engines.records import ESTIMATED, NORMAL_ENDINGS, CycleMark, MarkFields, Record
from engines.work.ergonomics.assessor import Assessor
from engines.work.ergonomics.settings import LIFTED
from engines.work.findings import ARMS, Attribution, CycleFinding, Finding, Saved
from engines.work.marks.station import STATION_KEY, StationState
from engines.work.people.person import PersonMonitor
from engines.work.people.roster import Roster

POSTURE_PREFIX = "\n"  # of the key of someone's unfinished posture record; no name begins so


class Outbox:
    """Makes one source's findings into records, and tracks which of its state must be saved."""

    def __init__(self, source: str, station: StationState, *, by_station: bool) -> None:
        self._source, self._station, self.by_station = source, station, by_station
        self.is_lifted = False  # as in the source's newest Poses
        self._records: list[Record] = []
        self.changed: set[str] = set()  # keys of the saved state
        self._stale: list[str] = []  # the people whose turn it is to be refreshed

    def report(self, person: PersonMonitor, findings: Iterable[Finding]) -> None:
        """Records a person's findings. Their state counts as changed, even if there are none."""
        self.changed.add(person.name)
        for finding in findings:
            names: Attribution = {"person": person.name, "worker": person.worker}
            if finding["type"] == "alert" or finding["type"] == "cycle":
                # In place, since an alert must be cleared under the names that raised it.
                names["person"] = finding.setdefault("person", person.name)
                names["worker"] = finding.setdefault("worker", person.worker)
            elif finding["type"] == "reach":
                names["worker"] = finding.get("worker", person.worker)
            record = self.record(finding, finding["t"] + person.offset, names)
            if record["type"] == "posture":
                self.changed.add(POSTURE_PREFIX + person.name)
            elif record["type"] == "cycle" and finding["type"] == "cycle":
                record["marks"] = self._marks_of(finding, person)

    def record(self, finding: Finding | MarkFields, time: float, names: Attribution) -> Record:
        """Adds the header, and queues the record. `time` is the finding's `t` as Unix time."""
        # A journal's salvage knows a work record among damaged bytes by these first keys.
        identity = {"type": finding["type"], "v": 1, "journal": "", "seq": 0}
        where = {"source": self._source, "origin": self._station.origin, "time": time}
        names = {"person": None, "worker": None} if self.by_station else names
        record = cast(Record, {**identity, **where, **finding, **names})  # mypy merges no unions
        if record["person"] == ARMS:
            record["person"] = None
        if self.is_lifted and record["type"] != "mark":
            record["depth"] = ESTIMATED
            if record["type"] == "posture" or record["type"] == "lift":
                record["assumed"] = record["assumed"] | LIFTED
        self._records.append(record)
        return record

    def drain(self) -> list[Record]:
        records, self._records = self._records, []
        return records

    def unsaved(
        self, roster: Roster, assessor: Assessor, refreshed: int
    ) -> dict[str, Saved | None]:
        """The changed state of the people and the station, as for `WorkMonitor.unsaved`."""
        if refreshed and roster.present:
            names = self._next_to_refresh(roster, refreshed)
            self.changed |= {STATION_KEY, *names}
            self.changed |= {POSTURE_PREFIX + name for name in names if assessor.is_enabled}
        changed, self.changed = self.changed, set()
        states: dict[str, Saved | None] = {}
        for key in changed - {STATION_KEY}:
            if key.startswith(POSTURE_PREFIX):
                person = roster.present.get(key.removeprefix(POSTURE_PREFIX))
                states[key] = _unfinished_posture(person, assessor) if person else None
            else:
                person = roster.present.get(key) or roster.away.get(key)
                states[key] = person.save() if person else None
        if STATION_KEY in changed:
            is_blank = self._station == StationState(self._station.origin)
            states[STATION_KEY] = None if is_blank else asdict(self._station)
        return states

    def _next_to_refresh(self, roster: Roster, count: int) -> list[str]:
        """The next `count` of the people in view, round-robin."""
        stale = [name for name in self._stale if name in roster.present]
        stale += sorted({*roster.present} - {*stale}) if len(stale) < count else ()
        self._stale = stale[count:]
        return stale[:count]

    def _marks_of(self, cycle: CycleFinding, person: PersonMonitor) -> list[CycleMark]:
        was_cut_off = cycle["reason"] not in (*NORMAL_ENDINGS, "abandoned")
        until = person.last_step if was_cut_off else cycle["t"] + cycle["duration"]
        self.changed.add(STATION_KEY)
        return self._station.pop_marks(cycle["procedure"], until, cycle["worker"])


def _unfinished_posture(person: PersonMonitor, assessor: Assessor) -> Saved | None:
    """The posture record that the next process must send if this one dies."""
    for posture in assessor.pending(person.name):
        time = posture["t"] + person.offset
        return {**posture, "person": person.name, "worker": person.worker, "time": time}
    return None
