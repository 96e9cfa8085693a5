"""Who is in view, who is out of sight, and when those have left."""

import math
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from engines.work.findings import ARMS, Finding, Saved
from engines.work.item_watch import ItemWatch
from engines.work.people.person import PersonMonitor
from engines.work.plan import Plan
from engines.work.procedures.passes import PassTracker
from engines.work.reaches.boxes import Point

MAX_REIDENTIFY_DISTANCE_M = 1.0  # from a newcomer to where someone went out of sight
MAX_REIDENTIFY_S = 1.5  # for which that is tried, as the other may not yet count as lost


class Roster:
    """One source's people. Each change to one is reported, so that their state is saved."""

    def __init__(
        self, plan: Plan, report: Callable[[PersonMonitor, Iterable[Finding]], None]
    ) -> None:
        self.plan, self._report, self.watch = plan, report, ItemWatch()
        self.present, self.away = dict[str, PersonMonitor](), dict[str, PersonMonitor]()
        self._quiet: tuple[float, float] | None = None  # a span in which nobody away has a deadline

    @property
    def everyone(self) -> list[PersonMonitor]:
        return [*self.present.values(), *self.away.values()]

    def find(self, name: str | None) -> PersonMonitor | None:
        """The person with this name, unless they have left."""
        person = self.present.get(name or "") or self.away.get(name or "")
        return person if person and not person.has_left else None

    def worker_for(self, name: str | None) -> PersonMonitor | None:
        """Whoever now has the work done under a name. That of nobody is the arms', if in view."""
        person = self.find(name) or self.find(ARMS) or self.only_person()
        return self.find(person.successor) if person and person.successor else person

    def only_person(self) -> PersonMonitor | None:
        """The one person in view, or with nobody in view, the one who may yet return."""
        people = list(self.present.values()) or [
            one for one in self.away.values() if not (one.has_left or one.successor)
        ]
        return people[0] if len(people) == 1 else None

    def set_worker(self, person: PersonMonitor, worker: str | None) -> None:
        person.worker = worker
        self._report(person, ())

    def restore(self, name: str, saved: Saved) -> None:
        self.away[name] = person = self._new_person(name)
        self._report(person, person.restore(saved))

    def configure(self, plan: Plan) -> None:
        self.plan, self._quiet = plan, None
        for person in self.everyone:
            self._report(person, person.configure(plan))

    def appear(self, name: str, t: float, offset: float, *, is_first_frame: bool) -> PersonMonitor:
        """Brings someone into view. A step under way in a source's first frame begins there."""
        self.advance_time([t])
        if (person := self.away.get(name)) and t < person.last_step:
            self._forget(person, person.last_step, "lost")
        person = self.away.pop(name, None) or self._new_person(name)
        self.present[name], person.last_step, person.offset = person, t, offset
        person.has_left, person.is_new, person.successor = False, person.has_left, None
        person.in_view_since = t
        if person.is_new:
            person.arrived = t
        for tracker in () if is_first_frame else person.trackers.values():
            tracker.lose_sight()
        return person

    def reidentify(self, person: PersonMonitor, position: Point) -> None:
        """Gives a newcomer the pass of the one person who went out of sight at that position."""
        person.is_new = (
            person.last_step - person.arrived < MAX_REIDENTIFY_S and not person.is_in_a_pass
        )
        near = [
            other
            for other in self.away.values()
            if other.position
            and other.is_in_a_pass
            and not other.successor
            and other.last_step <= person.arrived
            and math.dist(other.position[:2], position[:2]) <= MAX_REIDENTIFY_DISTANCE_M
        ]
        if len(near) == 1 and person.is_new:
            self._hand_over(near[0], person)

    def renumber(self, old_name: str, person: PersonMonitor) -> None:
        """Moves all but the badge from an old track number to the same person's new one."""
        if old := self.away.get(old_name):
            person.take_over_rules(old)
            self._quiet = None
            self._hand_over(old, person)

    def hand_over_work(
        self, old: PersonMonitor, person: PersonMonitor, *, is_same_hand: bool
    ) -> None:
        """Moves the work between a body and arms alone. The badge follows only a tracked hand."""
        person.take_over_hands(old)
        person.is_new = False
        if is_same_hand and not person.worker:
            person.worker = old.worker
        if old.name == ARMS:
            old.worker = None
        self._report(person, ())
        self._report(old, old.stop_tracking())

    def note_outage(self, until: float) -> None:
        """Notes that the source's frames were missing up to the time `until`."""
        for person in self.everyone:
            for tracker in person.trackers.values():
                tracker.gaps.outage_ended = max(tracker.gaps.outage_ended, until)

    def lose_sight(self, person: PersonMonitor) -> None:
        self.away[person.name], self._quiet = self.present.pop(person.name), None
        self._report(person, person.lose_sight())

    def advance_time(self, times: Iterable[float]) -> None:
        """Times out the people who are out of sight, and their rules' counts, at these times."""
        margin, away = self.plan.work.out_of_sight + self.plan.interval, self.away.values()
        for t in times:
            if self._quiet and self._quiet[0] <= t <= self._quiet[1]:
                continue
            for person in sorted(away, key=attrgetter("next_deadline")):
                if t < person.last_step - margin:  # the source's clock has been set back
                    self._forget(person, person.last_step, "lost")
                elif t > person.next_deadline or person.next_deadline == math.inf:
                    self._expire(person, t)
            earliest = max((person.last_step - margin for person in away), default=-math.inf)
            self._quiet = earliest, min((person.next_deadline for person in away), default=math.inf)

    def close(self, t: float, reason: str) -> None:
        for person in list(self.away.values()):
            self._forget(person, max(person.last_step, t), reason)

    def _new_person(self, name: str) -> PersonMonitor:
        return PersonMonitor(name, self.plan, self._participants, self.watch)

    def _hand_over(self, old: PersonMonitor, person: PersonMonitor) -> None:
        if not old.successor:
            person.take_over(old)
        person.is_new = False
        self._report(person, ())
        self._report(old, ())

    def _participants(self, procedure: str) -> Iterator[PassTracker]:
        people = (one for one in self.everyone if not (one.has_left or one.successor))
        return (p for one in people for p in one.trackers.values() if p.procedure_name == procedure)

    def _expire(self, person: PersonMonitor, t: float) -> None:
        if not person.has_left:
            self._report(person, person.leave("lost"))
            person.worker = None
        self._report(person, person.expire(t))
        if person.next_deadline == math.inf:
            del self.away[person.name]

    def _forget(self, person: PersonMonitor, t: float, reason: str) -> None:
        self._report(person, person.close(t, reason))
        del self.away[person.name]
