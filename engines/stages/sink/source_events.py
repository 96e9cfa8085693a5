"""One source as the sink knows it: its people, their events and its clock."""

import logging
import math
from collections.abc import Callable, Iterable

from engines.dest.card import Card
from engines.dest.decoding.segmenter import Segmenters, Transition, Update
from engines.dest.features.presence import BEGIN, JUMPED, STEP
from engines.records import Event, EventMessage, StateMessage
from engines.stages.packet import RESTART, STOP, Packet
from engines.stages.spec import SourceSpec
from engines.work.monitor import WorkMonitor

log = logging.getLogger(__name__)

ShowState = Callable[[StateMessage], None]  # is given each step's best guess at once

MAX_SLIP_S = 5.0  # by which a clock may part from the wall clock over a break, without a jump


class SourceClock:
    """The offset from a source's timeline to Unix time."""

    def __init__(self, source: SourceSpec) -> None:
        self._source = source
        self._offset: float | None = None
        self._newest = -math.inf
        self._broken = False  # by a silence or a restart, since anyone was last seen
        self.jumps = 0

    def note(self, packet: Packet) -> None:
        self._broken |= bool(packet.mark)
        if packet.poses and self._offset is None:
            self._offset = packet.unix - float(packet.poses.t[0])

    def tick(self, t: float) -> None:
        self._newest, self._broken = max(self._newest, t), False

    def offset_for(self, t: float, unix: float, ran_back: bool) -> float:
        """For someone first seen at `t`, whose own time has just `ran_back`, or who is new."""
        assert self._offset is not None
        gap, margin = t - self._newest, self._source.lost_after
        jumped = ran_back and gap < 0
        if self._source.dated and math.isfinite(gap):
            slipped = abs(unix - t - self._offset) > MAX_SLIP_S
            jumped |= gap < -margin or (slipped and (self._broken or gap > margin))
        if jumped:
            self._offset, self._newest = unix - t, t
            self.jumps += 1
            if self.jumps & (self.jumps - 1) == 0:  # ever more rarely
                log.warning(
                    "%s: time jumped by %+.3f s (jump %d)", self._source.name, gap, self.jumps
                )
        return self._offset


class SourceEvents:
    """Makes one source's events from the scores in its packets."""

    def __init__(self, source: SourceSpec, card: Card) -> None:
        self.source, self.clock, self._segmenters = source, SourceClock(source), Segmenters(card)
        self.people = self._segmenters.people
        # From each person's timeline to Unix time, at first and after each jump of their clock
        self._offsets: dict[str, list[float]] = {}

    def use(self, card: Card) -> None:
        """Once everyone's action has been closed."""
        self._segmenters = Segmenters(card)
        self.people = self._segmenters.people

    def take(
        self,
        packet: Packet,
        show: ShowState | None,
        monitor: WorkMonitor | None = None,
    ) -> list[EventMessage]:
        """Shows each step's state as it goes, and returns the events, yet to be numbered."""
        self.clock.note(packet)
        if packet.mark == RESTART:
            return self.close("restart")
        assert packet.steps
        events, previous = list[EventMessage](), None
        leaving = "stopped" if packet.mark == STOP else "lost"
        updates: list[Update] = []
        offsets: list[float] = []
        for update in self._segmenters.advance(packet.steps, packet.poses, leaving):
            moment, state, changes = update
            kind, person, t, seen = moment[:4]
            if state and self.people[person].jumps == len(self._offsets[person]):
                self._offsets[person].append(self.clock.offset_for(seen, packet.unix, True))
            if changes:
                events += self._events(person, changes)
            if state:
                if show:
                    name, (action, confidence) = self.source.name, state
                    show(
                        StateMessage(
                            source=name,
                            person=person,
                            action=action,
                            confidence=confidence,
                            seen=seen,
                        )
                    )
                self.clock.tick(seen)
            elif kind == BEGIN:
                self._offsets[person] = [self.clock.offset_for(t, packet.unix, previous == JUMPED)]
            else:
                self.clock.tick(t)
                del self._offsets[person]
            previous = kind
            updates.append(update)
            offsets.append(self._offsets[person][-1] if kind <= STEP else 0.0)
        packet.updates = updates
        if monitor and (bins := monitor.take(packet.poses, packet.steps, updates, offsets)):
            for event in events:
                if event["kind"] == "end":
                    event["bin"] = bins.get((event["person"], event["t"]))
        return events

    def close(self, reason: str) -> list[EventMessage]:
        events = [
            e for who, one in self.people.items() for e in self._events(who, one.leave(reason))
        ]
        self.people.clear()
        self._offsets.clear()
        return events

    def _events(self, person: str, changes: Iterable[Transition]) -> list[EventMessage]:
        name, origin, offsets = self.source.name, self.source.origin, self._offsets[person]
        return [
            Event(
                1, "", 0, kind, reason, name, person, action, origin, t, t + offsets[jumps], seen,
                round(confidence, 4), [round(axis, 4) for axis in position] if position else None,
                duration and round(duration, 6), late=late,
            ).to_message()
            for kind, reason, action, t, seen, confidence, position, duration, jumps, late
            in changes
        ]  # fmt: skip
