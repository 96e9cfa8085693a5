"""A station's state, which follows from its sensors'."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from engines.records import SourceStatus
from engines.stages.packet import Packet
from nodes.sink.health.source import Health
from nodes.source import Source
from nodes.station import Station
from nodes.transport.board import NodeStats


class SensorHealth(Health):
    """The state of one sensor of a station, which has no events of its own."""

    def __init__(self, source: Source, station: str, capture: NodeStats) -> None:
        super().__init__(source, capture)
        self.station = station
        self._people: dict[str, float] = {}  # the `t` at which each was last seen

    def note(self, packet: Packet) -> None:
        super().note(packet)
        self.outages.clear()  # they are journalled as the station's degraded time
        if not (poses := packet.poses):
            self._people.clear()
            return
        for row in np.flatnonzero(np.isfinite(poses.xyz[..., 0]).any(axis=1)).tolist():
            self._people[poses.person[row]] = poses.t[row]
        now, lost_after = poses.t[-1], self._source.lost_after
        self._people = {who: t for who, t in self._people.items() if abs(now - t) <= lost_after}

    def sensor_status(self) -> SourceStatus:
        return {**self.status(len(self._people)), "station": self.station}


class StationHealth(Health):
    """A station is `degraded` while any sensor is not `ok`, and has no signal when none has."""

    def __init__(self, station: Station, captures: Mapping[str, NodeStats], *before: Any) -> None:
        super().__init__(station, NodeStats(), *before)
        self.sensors = {
            s.name: SensorHealth(s, station.name, captures[s.name]) for s in station.sensors
        }

    @property
    def frame_counts(self) -> tuple[int, int]:
        frames, dropped = zip(*(s.frame_counts for s in self.sensors.values()), strict=True)
        return sum(frames), sum(dropped)

    @property
    def only_drops_frames(self) -> bool:
        faulty = (sensor for sensor in self.sensors.values() if sensor.state() != "ok")
        return not self._warning and all(health.only_drops_frames for health in faulty)

    def review(self, unix: float) -> None:
        self._combine_captures()
        super().review(unix)

    def state(self) -> str:
        self._combine_captures()
        states = {name: (s.state(), s.why) for name, s in self.sensors.items()}
        reasons = [
            f"{name}: {why or 'no signal'}"
            for name, (state, why) in states.items()
            if state != "ok"
        ]
        if super().state() == "no_signal" or all(s == "no_signal" for s, _ in states.values()):
            self.why = "; ".join(reasons) or self.why
            return "no_signal"
        further = [reason for reason in reasons if reason not in self._warning]
        self.why = "; ".join(filter(None, [self._warning, *further])) or None
        return "degraded" if self.why else "ok"

    def _combine_captures(self) -> None:
        """Combines the state of its sensors' capture nodes, as if they were one."""
        captures, total = [sensor.capture for sensor in self.sensors.values()], self.capture
        total.up = any(capture.up for capture in captures)
        total.ended = all(capture.ended for capture in captures)
        total.restarts = min(capture.restarts for capture in captures)


def health_of(source: Source, captures: Mapping[str, NodeStats], *before: Any) -> Health:
    """Makes the Health of a source or station. `before` is as in `Journal.heard`."""
    if isinstance(source, Station):
        return StationHealth(source, captures, *before)
    return Health(source, captures[source.name], *before)
