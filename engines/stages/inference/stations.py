"""From the packets of a station's sensors to packets of the station's own."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from calibration.poses import Poses
from engines.errors import InputError
from engines.fusion.fusion import Fusion
from engines.stages.packet import NOTES, RESTART, SILENCE, STOP, Packet
from engines.stages.spec import SourceSpec


class Stations:
    """Puts each station's packets among the others. Its sensors' go on, to be acknowledged."""

    def __init__(self, sources: Sequence[SourceSpec], generation: Callable[[], int]) -> None:
        self._stages = [StationStage(source) for source in sources if source.station]
        self._by_sensor = {name: one for one in self._stages for name in one.station.sensors}
        self._generation = generation

    def fuse(self, batch: Sequence[Packet]) -> list[Packet]:
        packets: list[Packet] = []
        for packet in batch:
            stage = self._by_sensor.get(packet.source)
            packets += stage.take(packet, self._generation()) if stage else [packet]
        # Waiting is measured between arrivals, so that a backlog here makes no sensor late.
        now = max((packet.stamps[0] for packet in batch), default=time.monotonic())
        return packets + [packet for stage in self._stages for packet in stage.overdue(now)]


class StationStage:
    """Fuses the packets of one station's sensors.

    A recording that is ahead of the others has its packets held here. They are then not
    acknowledged, and so whatever reads that recording waits.
    """

    def __init__(self, source: SourceSpec) -> None:
        assert source.station
        self._name, self.station = source.name, source.station
        self._recorded = source.origin == "replay"
        self._under_way: bool = False
        self._begin(-1)

    def take(self, packet: Packet, generation: int) -> Iterator[Packet]:
        """Yields the packets that are now due: the station's own, and its sensors'."""
        sensor = self.station.sensors.index(packet.source)
        if packet.kind == RESTART and generation != self._generation:
            self._begin(generation)
        if packet.kind == RESTART and not self._under_way:
            # Repeated as the sensors repeat theirs, and so known to have reached the sink.
            self._restarted.add(sensor)
            yield self._signal(RESTART, packet)
            yield packet
        elif sensor not in self._restarted and packet.kind != RESTART:
            yield _without_hands_and_items(packet)  # from before a node died
        else:
            self._restarted.add(sensor)
            self._under_way = True
            self._held[sensor].append(packet)
            yield from self._release()

    def overdue(self, now: float) -> Iterator[Packet]:
        """Yields the frames that have waited long enough for a late live sensor."""
        if not self._recorded:
            yield from self._frames(self._fusion.due(now))

    def _begin(self, generation: int) -> None:
        station, self._generation = self.station, generation
        wait = None if self._recorded else station.wait
        self._fusion = Fusion(station.sensors, station.rig, wait)
        self._held = [deque[Packet]() for _ in station.sensors]
        self._signals = [""] * len(station.sensors)  # each one's SILENCE or STOP, until a frame
        self._restarted, self._under_way = set[int](), False
        self._unix, self._stamps = 0.0, tuple[float, ...]()  # of the newest packet with frames

    def _release(self) -> Iterator[Packet]:
        while (sensor := next(filter(self._is_due, range(len(self._held))), None)) is not None:
            packet = self._held[sensor].popleft()
            yield from self._fused(sensor, packet)
            yield _without_hands_and_items(packet)

    def _is_due(self, sensor: int) -> bool:
        return bool(self._held[sensor]) and (not self._recorded or self._fusion.needs(sensor))

    def _fused(self, sensor: int, packet: Packet) -> Iterator[Packet]:
        fusion, now = self._fusion, packet.stamps[0]
        if seen := packet.sensed():
            self._signals[sensor], self._unix, self._stamps = "", packet.unix, packet.stamps
            yield from self._frames(fusion.push(sensor, seen, now))
            if self.station.strict and sensor in fusion.faults:
                raise InputError(fusion.faults[sensor])
            packet.text = fusion.trouble_of(sensor)
        elif packet.kind == STOP or not (self._recorded or packet.kind in NOTES):
            fusion.cameras.add_items(sensor, packet.items or ())
            yield from self._frames(fusion.stop_waiting_for(sensor, now))
            if packet.kind != RESTART:
                self._signals[sensor] = packet.kind
                if all(self._signals):
                    kind = SILENCE if SILENCE in self._signals else STOP
                    yield replace(self._signal(kind, packet), items=fusion.cameras.finish() or None)

    def _frames(self, poses: Poses | None) -> Iterator[Packet]:
        """Yields the frames in one packet, but for each that has items, which gets its own."""
        if not poses:
            return
        packet = Packet(self._name, self._generation, self._unix, "", self._fusion.trouble)
        packet.stamps, first = self._stamps, 0
        items_at = self._fusion.cameras.drain_items()
        for items, rows in groupby(map(items_at.get, poses.t.tolist())):
            part = poses[first : (first := first + len(list(rows)))]
            yield replace(packet, poses=part, items=items)

    def _signal(self, kind: str, cause: Packet) -> Packet:
        """A packet with no frames. Its number tells this generation's from a dead node's."""
        why = "none of its sensors has a signal" if kind == SILENCE else ""
        return Packet(self._name, self._generation, cause.unix, kind, why, cause.stamps)


def _without_hands_and_items(packet: Packet) -> Packet:
    """A sensor's packet, once those are the station's. It keeps them only to go with a picture."""
    if packet.frame:
        return packet
    packet.items = None
    if packet.poses and packet.poses.hands:
        packet.poses = replace(packet.poses, hands=None)
    return packet
