"""From one source's scores to its people's events, each with its Unix time and zone."""

import logging
import math
from collections.abc import Callable, Sequence

from engines.dest.card import Card
from engines.dest.decoding.segmenter import Segmenters, State, Transition, Update
from engines.dest.features.presence import BEGIN, JUMPED, STEP
from engines.records import ESTIMATED, Event, EventMessage, StateMessage
from engines.stages.packet import RESTART, STOP, Packet
from engines.stages.spec import SourceSpec
from engines.work.monitor import WorkMonitor
from engines.work.zones import Zone

log = logging.getLogger(__name__)

ShowState = Callable[[StateMessage], None]  # is given each step's best guess at once

MAX_SLIP_S = 5.0  # by which a clock may part from the wall clock over a break, without a jump


class SourceClock:
    """The offset from a source's timeline to Unix time."""

    def __init__(self, source: SourceSpec) -> None:
        self._source = source
        self._offset: float | None = None
        self._newest = -math.inf
        self._last_frame = -math.inf
        self._interrupted = False  # by a silence or a restart, since anyone was last seen
        self.jumps = 0

    @property
    def offset(self) -> float:
        """Unix time minus the source's, or 0 before its first frame."""
        return self._offset or 0.0

    def note(self, packet: Packet, *, has_people: bool) -> None:
        self._interrupted |= bool(packet.kind)
        if not (poses := packet.poses):
            return
        t, last, self._last_frame = float(poses.t[0]), self._last_frame, float(poses.t[-1])
        if self._offset is None:
            self._offset = packet.unix - t
        if packet.items is None or has_people:
            return
        # Arms alone make records too, but no arrival at which to check the clock. It is checked
        # after a break and at an item, where a replay's batch begins and so has the same `unix`.
        self._interrupted |= abs(t - last) > self._source.lost_after
        if self._interrupted or packet.items:
            self.offset_for(t, packet.unix, ran_back=False)
            self.tick(t)

    def tick(self, t: float) -> None:
        self._newest, self._interrupted = max(self._newest, t), False

    def offset_for(self, t: float, unix: float, ran_back: bool) -> float:
        """The offset for someone who is new at `t`, or whose own time just `ran_back` to it.

        It is fixed anew if the source's clock has jumped.
        """
        assert self._offset is not None
        gap, margin = t - self._newest, self._source.lost_after
        jumped = ran_back and gap < 0
        if self._source.dated and math.isfinite(gap):
            slipped = abs(unix - t - self._offset) > MAX_SLIP_S
            jumped |= gap < -margin or (slipped and (self._interrupted or gap > margin))
        if jumped:
            self._offset, self._newest = unix - t, t
            self.jumps += 1
            if self.jumps & (self.jumps - 1) == 0:  # at each power of two
                log.warning(
                    "%s: time jumped by %+.3f s (jump %d)", self._source.name, gap, self.jumps
                )
        return self._offset


class SourceEvents:
    """Makes one source's events from the scores in its packets."""

    def __init__(self, source: SourceSpec, card: Card, zones: Sequence[Zone]) -> None:
        """Where `zones` overlap, the first wins."""
        self.source, self.clock, self.zones = source, SourceClock(source), zones
        self.open: dict[str, EventMessage] = {}  # by person: the starts with no end, oldest first
        # From each person's timeline to Unix time, at first and after each jump of their clock
        self._offsets: dict[str, list[float]] = {}
        self._depth: str | None = None
        self.use(card)

    def use(self, card: Card) -> None:
        """Switches to another model. Everyone's action must have been closed."""
        self._segmenters = Segmenters(card)
        self.people = self._segmenters.people

    def take(
        self, packet: Packet, show: ShowState | None, monitor: WorkMonitor | None = None
    ) -> list[EventMessage]:
        """Shows each step's state as it goes, and returns the events, yet to be numbered."""
        self.clock.note(packet, has_people=bool(self.people))
        if packet.kind == RESTART:
            return self.close("restart")
        assert packet.steps
        if packet.poses:
            self._depth = ESTIMATED if packet.poses.lifted else None
        events, previous = list[EventMessage](), None
        leaving = "stopped" if packet.kind == STOP else "lost"
        updates, offsets = list[Update](), list[float]()
        for update in self._segmenters.advance(packet.steps, packet.poses, leaving):
            moment, state, changes = update
            kind, person, t, seen = moment[:4]
            if state and self.people[person].jumps == len(self._offsets[person]):
                self._offsets[person].append(self.clock.offset_for(seen, packet.unix, True))
            if changes:
                events += (self._event(person, change) for change in changes)
            if state:
                if show:
                    show(self._state(person, state, seen))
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
        if not monitor:
            return events
        poses, items = packet.poses, packet.items
        if bins := monitor.take(poses, packet.steps, updates, offsets, items, self.clock.offset):
            for event in events:
                if event["kind"] == "end":
                    event["bin"] = bins.get((event["person"], event["t"]))
        return events

    def close(self, reason: str) -> list[EventMessage]:
        """Ends everyone's action, for that reason."""
        people = self.people.items()
        events = [self._event(who, change) for who, one in people for change in one.leave(reason)]
        self.people.clear()
        self._offsets.clear()
        return events

    def _state(self, person: str, state: State, seen: float) -> StateMessage:
        name, (action, chance) = self.source.name, state
        return StateMessage(source=name, person=person, action=action, confidence=chance, seen=seen)

    def _event(self, person: str, change: Transition) -> EventMessage:
        """A start has the zone in which the pelvis then was, and an end has that of its start."""
        kind, reason, action, t, seen, confidence, position, duration, jumps, late = change
        at = [round(axis, 4) for axis in position] if position else None
        if kind == "end":
            zone = self.open.pop(person)["zone"]
        else:
            zone = next((zone.name for zone in self.zones if at and zone.contains(*at[:2])), None)
        event = Event(
            1, "", 0, kind, reason, self.source.name, person, action, self.source.origin,
            t, t + self._offsets[person][jumps], seen, round(confidence, 4), at,
            duration and round(duration, 6), zone, late=late, depth=self._depth,
        ).to_message()  # fmt: skip
        if kind == "start":
            self.open[person] = event
        return event
