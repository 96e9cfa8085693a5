"""Who is in view, who is out of sight, and when those have left."""

import math
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from engines.work.person import PersonMonitor
from engines.work.plan import Plan
from engines.work.procedures.passes import Passes
from engines.work.reaches.hands import Point
from engines.work.records import Finding, Saved

SAME_PLACE = 1.0  # metres within which a newcomer may be someone who went out of sight
NEWCOMER = 1.5  # seconds for which that is looked into, as the other may not yet count as lost


class Roster:
    """One source's people. Whatever befalls one is reported, even if that makes no record."""

    def __init__(
        self, plan: Plan, report: Callable[[PersonMonitor, Iterable[Finding]], None]
    ) -> None:
        self._plan, self._report = plan, report
        self.present, self.away = dict[str, PersonMonitor](), dict[str, PersonMonitor]()
        self._calm: tuple[float, float] | None = None  # times between which nobody away is due

    @property
    def everyone(self) -> list[PersonMonitor]:
        return [*self.present.values(), *self.away.values()]

    def find(self, name: str | None) -> PersonMonitor | None:
        """Whoever has this name, unless they have left."""
        person = self.present.get(name or "") or self.away.get(name or "")
        return person if person and not person.has_left else None

    def only_person(self) -> PersonMonitor | None:
        """The one person in view, or with nobody in view, the one who may yet return."""
        people = list(self.present.values()) or [
            one for one in self.away.values() if not (one.has_left or one.successor)
        ]
        return people[0] if len(people) == 1 else None

    def name(self, person: PersonMonitor, worker: str | None) -> None:
        person.worker = worker
        self._report(person, ())

    def restore(self, name: str, saved: Saved) -> None:
        self.away[name] = person = PersonMonitor(name, self._plan, self._participants)
        self._report(person, person.restore(saved))

    def configure(self, plan: Plan) -> None:
        self._plan, self._calm = plan, None
        for person in self.everyone:
            self._report(person, person.configure(plan))

    def appear(self, name: str, t: float, offset: float, *, is_first_frame: bool) -> PersonMonitor:
        """A step that is under way in a source's very first frame is taken to begin there."""
        self.pass_time([t])
        if (person := self.away.get(name)) and t < person.last:
            self._forget(person, person.last, "lost")
        person = self.away.pop(name, None) or PersonMonitor(name, self._plan, self._participants)
        self.present[name], person.last, person.offset = person, t, offset
        person.has_left, person.is_new, person.successor = False, person.has_left, None
        if person.is_new:
            person.arrived = t
        for passes in () if is_first_frame else person.passes.values():
            passes.lose_sight()
        return person

    def recognise(self, person: PersonMonitor, place: Point) -> None:
        """A newcomer takes over the pass of the one person who went out of sight just there."""
        person.is_new = person.last - person.arrived < NEWCOMER and not person.is_in_a_pass
        near = [
            other
            for other in self.away.values()
            if other.place
            and other.is_in_a_pass
            and not other.successor
            and other.last <= person.arrived
            and math.dist(other.place[:2], place[:2]) <= SAME_PLACE
        ]
        if len(near) == 1 and person.is_new:
            self._hand_over(near[0], person)

    def renumber(self, old_name: str, person: PersonMonitor) -> None:
        """The tracker has given someone a new number. All but their badge goes with them."""
        if old := self.away.get(old_name):
            person.take_over_rules(old)
            self._calm = None
            self._hand_over(old, person)

    def note_outage(self, until: float) -> None:
        """The source gave no frames for a while, or some were lost."""
        for person in self.everyone:
            for passes in person.passes.values():
                passes.gaps.outage_ended = max(passes.gaps.outage_ended, until)

    def lose_sight(self, person: PersonMonitor) -> None:
        self.away[person.name], self._calm = self.present.pop(person.name), None
        self._report(person, person.lose_sight())

    def pass_time(self, times: Iterable[float]) -> None:
        """Those who are away leave, and their counts run out, as the frames' times go by."""
        margin, away = self._plan.work.out_of_sight + self._plan.interval, self.away.values()
        for t in times:
            if self._calm and self._calm[0] <= t <= self._calm[1]:
                continue
            for person in sorted(away, key=attrgetter("due")):
                if t < person.last - margin:  # the source's clock has been set back
                    self._forget(person, person.last, "lost")
                elif t > person.due or person.due == math.inf:
                    self._lapse(person, t)
            earliest = max((person.last - margin for person in away), default=-math.inf)
            self._calm = earliest, min((person.due for person in away), default=math.inf)

    def close(self, t: float, reason: str) -> None:
        for person in list(self.away.values()):
            self._forget(person, max(person.last, t), reason)

    def _hand_over(self, old: PersonMonitor, person: PersonMonitor) -> None:
        if not old.successor:
            person.take_over(old)
        person.is_new = False
        self._report(person, ())
        self._report(old, ())

    def _participants(self, procedure: str) -> Iterator[Passes]:
        people = (one for one in self.everyone if not (one.has_left or one.successor))
        return (p for one in people for p in one.passes.values() if p.is_of(procedure))

    def _lapse(self, person: PersonMonitor, t: float) -> None:
        if not person.has_left:
            self._report(person, person.leave("lost"))
            person.worker = None
        self._report(person, person.expire(t))
        if person.due == math.inf:
            del self.away[person.name]

    def _forget(self, person: PersonMonitor, t: float, reason: str) -> None:
        self._report(person, person.close(t, reason))
        del self.away[person.name]
