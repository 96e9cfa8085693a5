"""From the packets of a station's sensors to packets of the station's own."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from calibration.poses import Poses
from engines.dest.card import Card
from engines.fusion.detections import Detections
from engines.fusion.fusion import Fusion
from engines.stages.packet import NOTES, RESTART, SILENCE, STOP, Packet
from nodes.features import FeatureStage
from nodes.station import Station


class Stations:
    """Puts each station's packets among the others. Its sensors' go on, to be acknowledged."""

    def __init__(
        self, card: Card, stations: Sequence[Station], generation: Callable[[], int]
    ) -> None:
        """`generation` rises when a node that all sources share dies."""
        self._stages = [StationStage(card, station) for station in stations]
        self._of = {name: stage for stage in self._stages for name in stage.station.sources}
        self._generation = generation

    @property
    def features(self) -> list[FeatureStage]:
        return [stage.features for stage in self._stages]

    def fuse(self, batch: Sequence[Packet]) -> list[Packet]:
        packets: list[Packet] = []
        for packet in batch:
            stage = self._of.get(packet.source)
            packets += stage.take(packet, self._generation()) if stage else [packet]
        # Waiting is measured between arrivals, so that a backlog here makes no sensor late.
        now = max((packet.stamps[0] for packet in batch), default=time.monotonic())
        return packets + [packet for stage in self._stages for packet in stage.overdue(now)]


class StationStage:
    """One station's Fusion and features.

    A recording that is ahead of the others has its packets held here. They are then not
    acknowledged, and so its capture node waits.
    """

    def __init__(self, card: Card, station: Station) -> None:
        self.station, self.features = station, FeatureStage(card, station)
        self._recorded = station.origin == "replay"
        self._under_way: bool = False
        self._begin(-1)

    def take(self, packet: Packet, generation: int) -> Iterator[Packet]:
        sensor = self.station.sources.index(packet.source)
        if packet.mark == RESTART and generation != self._generation:
            self._begin(generation)
        if packet.mark == RESTART and not self._under_way:
            # Repeated as the sensors repeat theirs, and so known to have reached the sink.
            self._greeted.add(sensor)
            yield self._packet(packet, RESTART)
            yield packet
        elif sensor not in self._greeted and packet.mark != RESTART:
            yield packet  # from before a node died
        else:
            self._greeted.add(sensor)
            self._under_way = True
            self._held[sensor].append(packet)
            yield from self._release()

    def overdue(self, now: float) -> Iterator[Packet]:
        if not self._recorded:
            yield from self._frames(self._fusion.due(now))

    def _begin(self, generation: int) -> None:
        station, self._generation = self.station, generation
        self._fusion = Fusion(
            station.sources, station.rig, None if self._recorded else station.wait
        )
        self._held = [deque[Packet]() for _ in station.sources]
        self._marks = [""] * len(station.sources)  # each sensor's, if no frame has followed
        self._greeted, self._under_way = set[int](), False
        self._unix, self._stamps = 0.0, tuple[float, ...]()  # of the newest packet with frames

    def _release(self) -> Iterator[Packet]:
        while (sensor := next(filter(self._is_due, range(len(self._held))), None)) is not None:
            packet = self._held[sensor].popleft()
            yield from self._fused(sensor, packet)
            yield packet

    def _is_due(self, sensor: int) -> bool:
        return bool(self._held[sensor]) and (not self._recorded or self._fusion.needs(sensor))

    def _fused(self, sensor: int, packet: Packet) -> Iterator[Packet]:
        fusion, now = self._fusion, packet.stamps[0]
        if packet.poses is not None:
            self._marks[sensor], self._unix, self._stamps = "", packet.unix, packet.stamps
            seen = packet.detections or Detections.of(packet.poses)
            yield from self._frames(fusion.push(sensor, seen, now))
            packet.why = fusion.trouble_of(sensor)
        elif packet.mark == STOP or not (self._recorded or packet.mark in NOTES):
            yield from self._frames(fusion.excuse(sensor, now))
            if packet.mark != RESTART:
                self._marks[sensor] = packet.mark
                if all(self._marks):
                    yield self._packet(packet, SILENCE if SILENCE in self._marks else STOP)

    def _frames(self, poses: Poses | None) -> Iterator[Packet]:
        if poses:
            packet = Packet(self.station.name, self._generation, self._unix, poses=poses)
            packet.why, packet.stamps = self._fusion.trouble, self._stamps
            self.features(packet)
            yield packet

    def _packet(self, cause: Packet, mark: str) -> Packet:
        """Its number tells the sink this generation's packets from a dead node's."""
        why = "none of its sensors has a signal" if mark == SILENCE else ""
        packet = Packet(self.station.name, self._generation, cause.unix, mark, why, cause.stamps)
        self.features(packet)
        return packet
