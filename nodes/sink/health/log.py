"""The health of all sources, as the journal keeps it: watches, outages and degraded time."""

from collections.abc import Iterable, Mapping

from nodes.sink.health.degradation import DegradationTracker
from nodes.sink.health.station import StationHealth, health_of
from nodes.source import Source
from nodes.storage.journal import Degradation, Journal, Watch
from nodes.transport.board import NodeStats


class HealthLog:
    """Holds every source's Health. Call `review` and `save` about once a second."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        captures: Mapping[str, NodeStats],
        heard: Mapping[str, tuple[float, bool]],
        unix: float,
    ) -> None:
        """`heard` is what the journal knows from an earlier run, and this one begins at `unix`."""
        self.sources = {n: health_of(s, captures, *heard.get(n, ())) for n, s in sources.items()}
        stations = [one for one in self.sources.values() if isinstance(one, StationHealth)]
        # They are not among `sources`, since they give no events of their own.
        self.sensors = {name: one for station in stations for name, one in station.sensors.items()}
        self._trackers = [DegradationTracker(name, one) for name, one in self.sources.items()]
        self._trackers += [
            DegradationTracker(name, one, one.station) for name, one in self.sensors.items()
        ]
        self.degradations: dict[tuple[str, float], Degradation] = {}  # by source and start
        self._began = self._reviewed = unix

    def review(self, unix: float) -> list[Degradation]:
        """Returns the degraded spans that have begun or grown."""
        self._reviewed = max(unix, self._began)
        for health in self.sources.values():
            health.review(unix)
        spans = [span for tracker in self._trackers if (span := tracker.review(unix))]
        self.degradations |= {(span.source, span.since): span for span in spans}
        return spans

    def save(
        self, journal: Journal, last_seen: Iterable[tuple[float, str, str]], *, stopped: bool
    ) -> None:
        """Writes a checkpoint, with when each person was `last_seen`. It can be tried again."""
        healths = self.sources.items()
        heard = [(name, health.heard) for name, health in healths if health.heard]
        outages = [outage for _, health in healths for outage in health.outages.values()]
        watched = (name for name, health in healths if health.is_live)
        watches = [Watch(name, self._began, self._reviewed, stopped) for name in watched]
        journal.checkpoint(last_seen, heard, outages, watches, self.degradations.values())
        self.degradations.clear()
        for _, health in healths:
            health.outages.clear()
