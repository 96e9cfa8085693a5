"""Turns a mark from another system into a record, and applies it to the source's people."""

from collections.abc import Callable
from copy import deepcopy
from typing import cast

from engines.records import CycleMark, MarkRecord
from engines.work.marks.keys import ACK, BADGE, GRIP, LOAD, Value, anonymise, check_mark
from engines.work.marks.station import STATION_KEY, StationState, without_names
from engines.work.outbox import POSTURE_PREFIX, Outbox
from engines.work.people.badges import Badges
from engines.work.people.roster import Roster


class MarkReceiver:
    """Receives one source's marks."""

    def __init__(
        self,
        station: StationState,
        roster: Roster,
        badges: Badges,
        outbox: Outbox,
        set_handling: Callable[[str, Value], None],
    ) -> None:
        """`set_handling` is told of each load and grip."""
        self._station, self._roster, self._badges = station, roster, badges
        self._outbox, self._set_handling = outbox, set_handling
        self.silent_for: float | None = None  # seconds; None until this run has had a frame

    def receive(self, key: object, value: object, unix: float) -> MarkRecord:
        """As for `WorkMonitor.mark`. The record names a person only if just one can be meant."""
        plan, station = self._roster.plan, self._station
        if plan.work.by_station:
            key, value = anonymise(key, value)
        key, value = check_mark(key, value)
        people = list(self._roster.present.values())
        if key == BADGE:
            worker = self._scan_badge(value, unix)
            people = [person for person in people if person.worker == worker]
        elif len(people) > 1:
            people = [person for person in people if person.is_in_a_pass]
        if key in (LOAD, GRIP):
            self._set_handling(key, value)
        mark: CycleMark = {"t": station.newest or 0.0, "key": key, "value": value}
        for order in plan.orders.values() if key != ACK else ():
            station.queue_mark(order.procedure.name, mark)
        self._outbox.changed.add(STATION_KEY)
        only = people[0] if len(people) == 1 else None
        record = self._outbox.record(
            {"type": "mark", **mark},
            unix if station.offset is None else mark["t"] + station.offset,
            {"person": only.name if only else None, "worker": only.worker if only else None},
        )
        return cast(MarkRecord, record)

    def apply_plan(self) -> None:
        """Drops the marks of procedures that have gone, and every name under `by_station`."""
        plan, station, before = self._roster.plan, self._station, deepcopy(self._station)
        procedures = {order.procedure.name for order in plan.orders.values()}
        station.waiting = {name: m for name, m in station.waiting.items() if name in procedures}
        if plan.work.by_station:
            self._badges.forget_all()
            self._outbox.changed |= {POSTURE_PREFIX + name for name in self._roster.present}
            station.waiting = without_names(station.waiting)
        if station != before:
            self._outbox.changed.add(STATION_KEY)

    def _scan_badge(self, badge: Value, unix: float) -> str | None:
        """Returns the worker's name. A scan is timed at the newest frame plus any silence since."""
        if badge is None:
            self._badges.forget_all()
            return None
        worker, station, t = str(badge), self._station, None
        if station.newest is not None and self.silent_for is not None:
            t = station.newest + self.silent_for
        time = unix if t is None or station.offset is None else t + station.offset
        self._badges.note_scan(worker, t, time)
        return worker
