"""A station's state, which follows from its sensors'."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from engines.stages.packet import Packet
from nodes.sink.health.source import Health
from nodes.source import Source
from nodes.station import Station
from nodes.transport.board import Vitals


class SensorHealth:
    """A source of a station: it has a state, and no events."""

    def __init__(self, source: Source, station: str, capture: Vitals) -> None:
        self._source, self.station, self.capture = source, station, capture
        self.health, self._people = Health(source, capture), dict[str, float]()

    def note(self, packet: Packet) -> None:
        self.health.note(packet)
        self.health.outages.clear()  # they are journalled as the station's degraded time
        if not (poses := packet.poses):
            self._people.clear()
            return
        for row in np.flatnonzero(np.isfinite(poses.xyz[..., 0]).any(axis=1)).tolist():
            self._people[poses.person[row]] = poses.t[row]
        now, patience = poses.t[-1], self._source.lost_after
        self._people = {who: t for who, t in self._people.items() if abs(now - t) <= patience}

    def status(self) -> dict[str, Any]:
        return {
            "state": self.health.state(),
            "why": self.health.why or None,
            "people": len(self._people),
            "origin": self._source.origin,
            "malformed": self.capture.malformed,
            "clock_jumps": 0,
            "station": self.station,
        }


class StationHealth(Health):
    """It is `degraded` while any sensor is not `ok`, and has no signal only when none has."""

    def __init__(
        self,
        station: Station,
        captures: Mapping[str, Vitals],
        heard: float | None = None,
        out: bool = False,
    ) -> None:
        super().__init__(station, Vitals(), heard, out)
        self.sensors = {
            s.name: SensorHealth(s, station.name, captures[s.name]) for s in station.sensors
        }

    @property
    def frame_counts(self) -> tuple[int, int]:
        frames, dropped = zip(*(s.health.frame_counts for s in self.sensors.values()), strict=True)
        return sum(frames), sum(dropped)

    @property
    def only_drops_frames(self) -> bool:
        faulty = (s.health for s in self.sensors.values() if s.health.state() != "ok")
        return not self._doubt and all(health.only_drops_frames for health in faulty)

    def review(self, unix: float) -> None:
        self._sum_up()
        super().review(unix)

    def state(self) -> str:
        self._sum_up()
        states = {name: (s.health.state(), s.health.why) for name, s in self.sensors.items()}
        reasons = [
            f"{name}: {why or 'no signal'}"
            for name, (state, why) in states.items()
            if state != "ok"
        ]
        if super().state() == "no_signal" or all(s == "no_signal" for s, _ in states.values()):
            self.why = "; ".join(reasons) or self.why
            return "no_signal"
        further = [reason for reason in reasons if reason not in self._doubt]
        self.why = "; ".join(filter(None, [self._doubt, *further])) or None
        return "degraded" if self.why else "ok"

    def _sum_up(self) -> None:
        """Its sensors' capture nodes, as if they were one."""
        captures, total = [sensor.capture for sensor in self.sensors.values()], self._capture
        total.up = any(capture.up for capture in captures)
        total.ended = all(capture.ended for capture in captures)
        total.restarts = min(capture.restarts for capture in captures)


def health_of(source: Source, captures: Mapping[str, Vitals], *before: Any) -> Health:
    """`before` is what the journal knows of it from an earlier run."""
    if isinstance(source, Station):
        return StationHealth(source, captures, *before)
    return Health(source, captures[source.name], *before)


def sensors_in(healths: Mapping[str, Health]) -> dict[str, SensorHealth]:
    stations = (health for health in healths.values() if isinstance(health, StationHealth))
    return {name: sensor for station in stations for name, sensor in station.sensors.items()}
