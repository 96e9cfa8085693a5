"""Decides whom a scanned badge names. Nothing shows who held it, so in doubt it names nobody."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from engines.work.findings import Attribution, Saved
from engines.work.people.person import PersonMonitor
from engines.work.people.roster import Roster

SCAN_KEY = "\tbadge"  # the key of its saved state; no person's name holds a control character

SCAN_LIFETIME_S = 60.0  # in which a badge can be claimed, or a claim to it be disputed
MAX_ARRIVAL_S = 10.0  # after a scan, in which someone who comes into view may have made it


@dataclass(slots=True)
class Scan:
    """The newest badge, for as long as it may still go to someone."""

    worker: str | None  # None once it is disputed
    time: float  # Unix time
    t: float | None  # on the source's timeline, which has none until its next frame
    holder: str | None = None  # the person who has been given it
    barred: list[str] = field(default_factory=list)  # people who cannot have scanned it
    # The only person there at the scan, if named or busy: their `person`, and their `worker` then
    incumbent: Attribution | None = None

    def age(self, t: float, offset: float) -> float:
        """Its seconds by the source's clock or Unix time, whichever has run further."""
        return max(0.0 if self.t is None else t - self.t, t + offset - self.time)


class Badges:
    """Gives each scan to the person who goes to work after it."""

    def __init__(
        self,
        roster: Roster,
        end_posture: Callable[[PersonMonitor], None],
        saved: Saved | None = None,
    ) -> None:
        """`end_posture` sends someone's postures so far, under the name that they still have."""
        self._roster, self._end_posture, self._saved = roster, end_posture, saved
        self.scan = Scan(**saved) if saved else None

    def forget_all(self) -> None:
        self.scan = None
        for person in self._roster.everyone:
            self._roster.set_worker(person, None)

    def note_scan(self, worker: str, t: float | None, time: float) -> None:
        """Takes a new scan of a worker's badge. `t` and `time` are as in Scan."""
        earlier, people = self.scan, self._roster.present.values()
        if any(one.worker == worker for one in people):
            return
        scan = self.scan = Scan(worker, time, t)
        if person := self._roster.only_person():
            self._apply_to_only_person(scan, person)
        else:
            scan.barred = [one.name for one in people if one.is_mid_pass]
        is_unclaimed = earlier and not earlier.holder and time - earlier.time <= SCAN_LIFETIME_S
        if earlier and is_unclaimed and earlier.worker != worker and not scan.holder:
            scan.worker = None  # two wait, and nothing says which is whose

    def note_frame(self, t: float) -> None:
        if scan := self.scan:
            scan.t = t if scan.t is None else min(scan.t, t)

    def note_arrival(self, newcomer: PersonMonitor) -> None:
        """Undoes a recent scan's effect, since the newcomer may be the one who made it."""
        scan = self.scan
        if not scan or scan.age(newcomer.last_step, newcomer.offset) > MAX_ARRIVAL_S:
            return
        self._unassign(scan)
        incumbent, scan.incumbent = scan.incumbent, None
        if incumbent and (person := self._roster.find(incumbent["person"])):
            scan.barred.append(person.name)
            self._roster.set_worker(person, incumbent["worker"])

    def note_step(self, person: PersonMonitor) -> None:
        """Assigns a waiting scan to a person who claims it. A second claim voids it."""
        if not (scan := self.scan):
            return
        if scan.age(person.last_step, person.offset) > SCAN_LIFETIME_S:
            self.scan = None
        elif scan.worker and not person.worker and self._claims(scan, person):
            if scan.holder:
                self._unassign(scan)
                scan.worker = None
            else:
                self._assign(scan, person)

    def unsaved(self) -> dict[str, Saved | None]:
        """The state to be saved under SCAN_KEY, if it has changed since the last call."""
        before, self._saved = self._saved, asdict(self.scan) if self.scan else None
        return {} if before == self._saved else {SCAN_KEY: self._saved}

    def _apply_to_only_person(self, scan: Scan, person: PersonMonitor) -> None:
        """Drops their old name, except on passes already begun, and assigns the scan if it can."""
        if person.worker or person.is_mid_pass:
            scan.incumbent = {"person": person.name, "worker": person.worker}
            person.pin_worker()
        was_named = person.worker is not None
        if was_named:
            self._end_posture(person)
            self._roster.set_worker(person, None)
        if person.is_mid_pass:
            scan.barred += [person.name] if was_named else []
        elif person.name in self._roster.present and (was_named or person.is_established):
            self._assign(scan, person)

    def _claims(self, scan: Scan, person: PersonMonitor) -> bool:
        """Whether this person has gone to work since the scan."""
        if person.name in scan.barred:
            return False
        is_alone = self._roster.only_person() is person
        began = person.working_since
        if began is None:
            return is_alone and (person.is_established or person.is_at_a_first_bin)
        was_at_work = began < (scan.t or 0.0)
        if was_at_work and not is_alone:
            scan.barred.append(person.name)
        return not was_at_work

    def _assign(self, scan: Scan, person: PersonMonitor) -> None:
        person.pin_worker(begun_before=scan.t)
        scan.holder = person.name
        self._roster.set_worker(person, scan.worker)

    def _unassign(self, scan: Scan) -> None:
        if holder := self._roster.find(scan.holder):
            self._roster.set_worker(holder, None)
        scan.holder = None
