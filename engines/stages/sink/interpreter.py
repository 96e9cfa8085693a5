"""Makes one source's events and work records, live or as a recording says it went."""

import json
import logging
from collections.abc import Mapping
from dataclasses import replace

from engines.dest.card import Card
from engines.errors import InputError
from engines.records import EventMessage
from engines.stages.packet import DIED, MARK, RELOAD, RESTART, RESUME, SILENCE, STOP, WAIT, Packet
from engines.stages.setups import Setup
from engines.stages.sink.resumption import Resumption, interrupted_end
from engines.stages.sink.source_events import ShowState, SourceEvents
from engines.stages.spec import SourceSpec
from engines.work.findings import Saved
from engines.work.marks.station import STATION_KEY
from engines.work.monitor import WorkMonitor
from engines.work.site import RecordedSites, Site

log = logging.getLogger(__name__)


class Interpreter:
    """Turns one source's packets into events, which it returns, and into records in `monitor`."""

    def __init__(
        self,
        source: SourceSpec,
        setup: Setup,
        recorded: RecordedSites,
        saved: Mapping[str, Saved],
        work: bool = True,
    ) -> None:
        """Without `work`, the monitor is given no joints and no scores."""
        self.source, self.setup, self._work = source, setup, work
        self._recorded = recorded
        self._started = next(iter(recorded), 0.0)  # the key of the recorded site that is in force
        # Work that a recorded sink took over is of no use to a replay with other procedures.
        self._has_recorded_work = all(
            setup.site.merged_over(site, source.name) == site.merged_over(site, source.name)
            for site in recorded.values()
        )
        self.events = SourceEvents(source, setup.card, self._site().zones_of(source.name))
        self.monitor = self._monitor_with(saved)
        self._silent_since: float | None = None  # Unix time
        self.has_stopped = False

    @property
    def is_silent(self) -> bool:
        return not self.events.people and self._silent_since is not None

    def take(self, packet: Packet, show: ShowState | None) -> list[EventMessage]:
        if self._silent_since is not None:
            self.wait(packet.unix)
        events = self.events.take(packet, show, self.monitor if self._work else None)
        self.has_stopped = packet.kind == STOP
        if packet.poses is not None:
            self._silent_since = None
        elif packet.kind == STOP:
            self.monitor.close()
        else:
            since = packet.unix - (self.source.lost_after if packet.kind == SILENCE else 0)
            self._silent_since = min(since, self._silent_since or since)
        if packet.kind == RESTART:
            self.monitor.interrupt()
        return events

    def follow_recording(self, packet: Packet, setup: Setup | None) -> list[EventMessage]:
        """Repeats what the recording's sink did at this packet, and switches to any `setup`."""
        if packet.kind in (RESTART, RELOAD) and packet.unix in self._recorded:
            self._started = packet.unix
            if packet.kind == RESTART:  # each run had a clock of its own
                self.events = SourceEvents(self.source, self.setup.card, self.events.zones)
            return self.configure(setup or self.setup)
        if packet.kind == WAIT:
            self.wait(packet.unix)
        elif packet.kind == DIED:
            return self._repeat_death(Resumption.from_json(packet.text))
        elif packet.kind == RESUME and self._has_recorded_work:
            saved = Resumption.from_json(packet.text).saved
            self._replace_monitor(self._monitor_with(_with_origin(saved, self.source.origin)))
        return []

    def repeat_mark(self, packet: Packet) -> Packet | None:
        """Takes a recording's mark. Returns the packet to record, or None if it is damaged."""
        try:
            mark = json.loads(packet.text)
            return replace(packet, text=self.mark(mark["key"], mark["value"], packet.unix).text)
        except (InputError, ValueError, LookupError, TypeError) as error:
            log.warning("%s: a recorded mark is left out: %s", self.source.name, error)
            return None

    def mark(self, key: object, value: object, unix: float) -> Packet:
        """Takes another system's mark, and returns the packet to record. Raises InputError."""
        self.wait(unix)
        record = self.monitor.mark(key, value, unix)
        kept = json.dumps({"key": record["key"], "value": record["value"]})
        return Packet(self.source.name, 0, unix, MARK, kept)

    def wait(self, unix: float) -> None:
        """If the source is silent, tells the monitor for how long it has been so by `unix`."""
        if self._silent_since is not None and unix > self._silent_since:
            self.monitor.wait(unix - self._silent_since)

    def configure(self, setup: Setup) -> list[EventMessage]:
        """Switches to a setup. Another model begins afresh, so then the open actions end."""
        events = []
        if setup.model_number != self.setup.model_number:
            events = self.events.close("restart")
            self.events.use(setup.card)
            self.monitor.change_model()
        self.setup = setup
        site = self._site()
        self.events.zones = site.zones_of(self.source.name)
        self.monitor.configure(site, setup.card, site.zones)
        return events

    def close(self) -> list[EventMessage]:
        events = self.events.close("stopped")
        self.monitor.close()
        return events

    def _repeat_death(self, resumed: Resumption) -> list[EventMessage]:
        """Loses what a dying sink lost: all that was undecided. Returns the open actions' ends."""
        ends = []
        for person, start in self.events.open.items():
            began, last_seen = resumed.last_seen.get(person, (None, 0.0))
            if began != start["t"]:  # the next sink had another journal
                last_seen = self.events.people[person].last_seen
            ends.append(interrupted_end(start, last_seen))
        self.events = SourceEvents(self.source, self.setup.card, self.events.zones)
        if not self._has_recorded_work:
            self.monitor.interrupt()
        elif resumed.is_removed:
            saved = _with_origin(resumed.saved, self.source.origin)
            self._replace_monitor(
                monitor_of_removed(self.source.name, self.setup.card, self._site(), saved)
            )
        else:
            self._replace_monitor(self._monitor_with({}))
        return ends

    def _replace_monitor(self, monitor: WorkMonitor) -> None:
        """Drops the old monitor's last records, and has its saved state deleted."""
        self.monitor.close()
        monitor.discard(self.monitor.unsaved())
        self.monitor, self._silent_since = monitor, None

    def _monitor_with(self, saved: Mapping[str, Saved]) -> WorkMonitor:
        return _restored(self.source.name, self.source.origin, self.setup.card, self._site(), saved)

    def _site(self) -> Site:
        recorded = self._recorded.get(self._started)
        return (
            self.setup.site.merged_over(recorded, self.source.name) if recorded else self.setup.site
        )


def monitor_of_removed(
    source: str, card: Card, site: Site, saved: Mapping[str, Saved]
) -> WorkMonitor:
    """A closed monitor that holds the last records of a source which only an earlier run had."""
    monitor = _restored(source, "live", card, Site(by_station=site.by_station), saved)
    monitor.close("restart")
    return monitor


def _with_origin(saved: Mapping[str, Saved], origin: str) -> Mapping[str, Saved]:
    """The same state, whose records will have another `origin`."""
    return {key: s | {"origin": origin} if key == STATION_KEY else s for key, s in saved.items()}


def _restored(
    source: str, origin: str, card: Card, site: Site, saved: Mapping[str, Saved]
) -> WorkMonitor:
    """A monitor with the saved state, or a fresh one: damage must not stop the sink starting."""
    try:
        return WorkMonitor(source, origin, card, site, site.zones, saved)
    except (LookupError, TypeError, AttributeError) as error:
        log.error("%s: its open passes and alerts are damaged (%r), and are lost", source, error)
    monitor = WorkMonitor(source, origin, card, site, site.zones)
    monitor.discard(saved)
    return monitor
