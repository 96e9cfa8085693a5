"""A pass that is under way, and the `cycle` record that it becomes."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Literal

from engines.records import Visit
from engines.work.findings import (
    AlertFinding,
    Attribution,
    CycleFinding,
    Finding,
    Saved,
    cleared,
    raised,
    saved_fields,
    seconds,
)
from engines.work.procedures.order import Progress, StepOrder

INTERRUPTIONS = ("lost", "restart", "reload")  # reasons after which the work may go on unseen


@dataclass(slots=True, eq=False)
class Pass:
    """One pass through a procedure. It is saved, and can be closed after its procedure has gone.

    Its maps are keyed by the step's number as text, since they are saved as JSON.
    """

    procedure: str
    progress: Sequence[int] = Progress()
    steps: list[Visit] = field(default_factory=list)
    skipped: dict[str, AlertFinding] = field(default_factory=dict)  # the alerts
    unseen: dict[str, str] = field(default_factory=dict)  # the names
    to_come: dict[str, str] = field(default_factory=dict)  # the names of later required steps
    repeated: list[str] = field(default_factory=list)
    # Whose it was before a newcomer took it over, until the newcomer takes a step
    handed_on: Attribution = field(default_factory=Attribution)
    pinned: Attribution = field(default_factory=Attribution)  # its worker, despite later badges
    overtime: AlertFinding | None = None
    complete: bool = False  # every required step has been seen

    touches_gap: bool = False
    end_seen: bool = False  # the newest visit was seen to end
    hidden_time: float = 0.0  # seconds of the newest visit that do not count towards overtime

    # For several people at one procedure; see sharing.py.
    offered: dict[str, Visit] = field(default_factory=dict)  # others' visits to steps it lacks
    shared: bool = False  # it has accepted one of those
    helping: bool = False  # these steps are offered to others' passes, and make no cycle
    tentative: bool = False  # it may be a passer-by's touch, until a second step follows in order
    parked_at: float | None = None  # when its person began the next pass, and left it to others
    abandoned: bool = False  # it was given up in a way that shows no fault

    @property
    def start(self) -> float:
        return self.steps[0]["t"]

    @property
    def end(self) -> float:
        return seconds(self.steps[-1]["t"] + self.steps[-1]["duration"])

    @property
    def reached(self) -> Progress:
        return Progress(*self.progress)

    @property
    def is_unfinished(self) -> bool:
        """Whether a required step is yet to come, or the newest one was not seen to end."""
        return bool(self.to_come) or not self.end_seen

    @property
    def makes_a_cycle(self) -> bool:
        return not (self.helping or self.tentative)

    def save(self) -> Saved:
        """A copy of its fields. Its earlier visits are not copied, as they no longer change."""
        steps = [*self.steps[:-1], self.steps[-1].copy()]
        return saved_fields(self) | {"steps": steps, "offered": deepcopy(self.offered)}

    def begin_visit(self, order: StepOrder, step: int, t: float) -> list[Finding]:
        found, name = self.clear_overtime(self.end if self.steps else t), order.names[step]
        if self.reached.done >> step & 1 and name not in self.repeated:
            self.repeated.append(name)
        self.steps.append({"name": name, "t": seconds(t), "duration": 0.0})
        self.end_seen, self.hidden_time, self.handed_on = False, 0.0, {}
        return self._advance(order, step, t) + found

    def resume_visit(self, t: float) -> None:
        if not self.end_seen:  # a gap cut it short
            self.hidden_time += t - self.end
            self.steps[-1]["duration"] = seconds(t - self.steps[-1]["t"])
        self.end_seen, self.handed_on = False, {}

    def extend(self, order: StepOrder, t: float) -> list[Finding]:
        """Extends the newest visit until `t`, which may raise its overtime alert."""
        visit, limit = self.steps[-1], order.steps[self.progress[-1]].max
        before, visit["duration"] = visit["duration"], seconds(t - visit["t"])
        if limit is None or self.overtime:
            return []
        allowed, name = limit + self.hidden_time, visit["name"]
        if not before <= allowed < visit["duration"]:
            return []
        text = f"{name} is taking over {limit:g} s"
        self.overtime = self._alert("overtime", name, visit["t"] + allowed, text)
        return [self.overtime]

    def clear_overtime(self, t: float) -> list[Finding]:
        alert, self.overtime = self.overtime, None
        return cleared(alert, t)

    def pass_over(self, order: StepOrder, steps: int, unseen: int, t: float) -> list[Finding]:
        """Notes the `steps` in a mask as missing, and raises an alert for each not in `unseen`."""
        self.unseen |= order.labels(steps & unseen)
        alerts = {
            number: self._alert("skipped", name, t, f"{name} was skipped")
            for number, name in order.labels(steps & ~unseen).items()
        }
        for alert in alerts.values() if self.shared else ():
            alert["worker"] = None
        self.skipped |= alerts
        return list(alerts.values())

    def awaits(self, order: StepOrder, step: int) -> bool:
        """Whether another person's visit to this step would advance it, or make up for a skip."""
        number = str(step)
        if self.helping or number in self.offered:
            return False
        is_next = all(order.stages[step] >= order.stages[int(n)] for n in self.offered)
        return number in self.skipped or (number in self.to_come and is_next)

    def has_visit(self, visit: Visit) -> bool:
        """Whether another's visit is among its steps, or still on offer to it."""
        visits = (*self.offered.values(), *self.steps)
        return any((each["name"], each["t"]) == (visit["name"], visit["t"]) for each in visits)

    def missing_steps(self, order: StepOrder) -> int:
        """The mask of the later required steps that nobody has done."""
        return order.passed_over(self.reached, None) & ~sum(1 << int(n) for n in self.offered)

    def is_ended_by_offers(self, order: StepOrder) -> bool:
        """Whether others have done the last of its required steps."""
        last = [number for number in self.to_come if not order.has_later_required(int(number))]
        return bool(last) and all(number in self.offered for number in last)

    def settle_offers(self, order: StepOrder, step: int, t: float) -> list[Finding]:
        """Accepts the offers before the step that its owner takes, and drops those now void."""
        stage, is_new = order.stages[step], not self.reached.done >> step & 1
        self.offered = {
            number: visit
            for number, visit in self.offered.items()
            if int(number) != step
            and not (is_new and order.stages[int(number)] > stage and visit["t"] < t)
        }
        return self.accept_offers(order, before=stage)

    def accept_offers(self, order: StepOrder, before: float = math.inf) -> list[Finding]:
        """Adds the offered visits to its own, for the steps before this stage of the order."""
        found = list[Finding]()
        for number, visit in sorted(self.offered.items(), key=lambda offer: offer[1]["t"]):
            if order.stages[int(number)] < before:
                del self.offered[number]
                found += self._advance(order, int(number), visit["t"])
                self.steps = sorted([*self.steps, visit.copy()], key=itemgetter("t"))
                self.shared, self.tentative, self.end_seen = True, False, True
        return found

    def close(self, t: float, reason: str) -> list[Finding]:
        """Returns the clearings of its alerts, followed by its cycle."""
        if not self.makes_a_cycle:
            return self.clear_overtime(t)
        is_cut_off, partly_seen = self._is_cut_off(reason), self.is_partly_seen(reason)
        unseen = self.unseen | self.to_come if is_cut_off else self.unseen
        if self.complete and not is_cut_off and reason != "next":
            reason = "finished"
        alerts = [*self.skipped.values(), self.overtime]
        cycle: CycleFinding = {
            "type": "cycle",
            "t": self.start,
            "procedure": self.procedure,
            "complete": self.complete and not partly_seen,
            "partly_seen": partly_seen,
            "shared": self.shared,
            "reason": reason,
            "duration": seconds(self.end - self.start),
            "steps": self.steps,
            "skipped": [alert["step"] for alert in self.skipped.values()],
            "unseen": list(unseen.values()),
            "repeated": self.repeated,
            **self.handed_on,
            **self.pinned,
        }
        if self.shared:
            cycle["worker"] = None
        return [*(clearing for alert in alerts for clearing in cleared(alert, t, reason)), cycle]

    def is_partly_seen(self, reason: str) -> bool:
        """Whether its cycle is `partly_seen`, if it ends for this reason."""
        return self._is_cut_off(reason) or self.touches_gap or bool(self.unseen)

    def _is_cut_off(self, reason: str) -> bool:
        return reason in INTERRUPTIONS and self.is_unfinished

    def _advance(self, order: StepOrder, step: int, t: float) -> list[Finding]:
        """Notes that the step is done, which clears its alert if it had been skipped."""
        self.progress = progress = order.after(self.reached, step)
        self.complete = order.is_complete(progress)
        self.to_come = order.labels(order.passed_over(progress, None))
        self.unseen.pop(str(step), None)
        return cleared(self.skipped.pop(str(step), None), t)

    def _alert(
        self, cause: Literal["skipped", "overtime"], step: str, t: float, text: str
    ) -> AlertFinding:
        return raised(self.procedure, t, text) | {"cause": cause, "step": step}
