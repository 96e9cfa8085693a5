"""Recordings that are views of one station, as one source: what `--fuse` reads."""

from __future__ import annotations

import logging
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import PrivateAttr, SerializeAsAny

from calibration.placement import Rig
from calibration.poses import Poses
from engines.errors import InputError
from engines.fusion.detections import Detections
from engines.fusion.registration import register
from engines.processor import PacketProcessor
from engines.progress import with_progress
from engines.stages.packet import STOP, Packet
from engines.stages.spec import SourceSpec, StationSpec
from nodes.capture.detections import read_sensor
from nodes.capture.sources.excerpt import Excerpt
from nodes.capture.sources.file import FileSource
from nodes.files.hints import Hints
from nodes.files.station_calibration import read_rig
from nodes.offline import interleave, process, read_packets
from nodes.packets import MAX_PACKET_ROWS
from nodes.source import Cue, Degraded, Origin, Quiet, Reading, Source, file_version, paced
from nodes.station import MAX_SENSORS

log = logging.getLogger(__name__)

NAME = "fused"


class FusedFiles(Source):
    """The people of several recorded views, fused.

    With no `calibration`, a first pass finds the views' places and clocks from the people.
    """

    kind: Literal["fused"] = "fused"
    views: tuple[SerializeAsAny[Source], ...]  # each read as fast as it goes
    calibration: Path | None
    speed: float | None

    _rig: Rig | None = PrivateAttr(None)

    @staticmethod
    def of(takes: Sequence[Path], hints: Hints, speed: float | None = None) -> FusedFiles:
        """`hints.calibration` is the station's, and the other hints are every file's."""
        shared = hints.model_dump(exclude={"calibration"})
        stems = [take.absolute().stem for take in takes]
        views = [
            part.model_copy(update={"name": name}) if part.name == NAME else part
            for take, name in zip(
                takes, stems if len(set(stems)) == len(stems) else map(str, takes), strict=True
            )
            for part in FileSource(name=NAME, path=take, speed=None, **shared).parts()
        ]
        if not 2 <= len(views) <= MAX_SENSORS:
            raise InputError(f"--fuse takes 2 to {MAX_SENSORS} views, and was given {len(views)}")
        if len({view.name for view in views}) < len(views):  # as in two recordings of one source
            views = [
                Excerpt(name=f"{view.name} ({n})", source=view, start=None, end=None, speed=None)
                for n, view in enumerate(views, 1)
            ]
        return FusedFiles(name=NAME, views=tuple(views), calibration=hints.calibration, speed=speed)

    origin: ClassVar[Origin] = "replay"
    read_timeout_s: ClassVar[float] = 600.0  # placing the views, or building networks, is one step

    def for_model(self, rate: float) -> FusedFiles:
        return self.model_copy(update={"views": tuple(v.for_model(rate) for v in self.views)})

    def check(self) -> None:
        if self.calibration:
            self._rig = read_rig(self.calibration, self.views, any_names=True)
        for view in self.views:
            view.check()

    def files(self) -> Sequence[Path]:
        return [path for view in self.views for path in view.files()]

    def stream(self) -> Iterator[Reading]:
        yield Quiet()
        yield from self._fused() if self.speed is None else paced(self._fused(), self.speed)

    def poses(self) -> Iterator[Poses]:
        """The fused joints, for a command that reads in its own process."""
        return (p.poses for output in process([self], None) for p in output.packets if p.poses)

    def _fused(self) -> Iterator[Reading]:
        """A calibrated camera is read as it is needed, and any other view whole beforehand."""
        names, rig = [view.name for view in self.views], self._rig
        sensors, wholes = list[SourceSpec](), list[Detections]()
        streams: dict[str, Iterator[list[Packet]]] = {}
        for view in self.views:
            if rig and view.camera:
                sensors.append(view.spec)
                streams[view.name] = read_packets(view)
            else:
                sensors.append(SourceSpec(view.name))
                wholes.append((yield from _whole(view)))
                streams[view.name] = _in_packets(view.name, wholes[-1])
        if rig is None:
            rig = register(names, wholes).rig
            for name, placement in list(zip(names, rig.placements, strict=True))[1:]:
                log.info("%s: %s", name, placement.describe())
        version = file_version(self.calibration)
        station = SourceSpec("", station=StationSpec(names, rig, 0.0, version, strict=True))
        for output in interleave(PacketProcessor([*sensors, station], None), streams):
            yield Quiet()
            for packet in output.packets:
                if packet.source == station.name and (packet.poses or packet.items):
                    yield Cue(0.0, packet.kind, items=packet.items)
                    yield from [packet.poses] if packet.poses else []
                    yield from [Degraded(packet.why)] if packet.why else []


def _whole(view: Source) -> Generator[Quiet, None, Detections]:
    """Returns all of a view's detections in the order of time, which a table need not have."""
    parts = list[Detections]()
    for packet in with_progress(read_sensor(view), f"reading {view.name}", view.expected_frames()):
        if packet and (part := packet.sensed()):
            parts.append(part)
        elif packet and packet.items and parts:
            parts[-1] = parts[-1].with_items(packet.items)
        yield Quiet()
    if not parts:
        raise InputError(f"{view.name} holds no frame: leave it out")
    return Detections.join(parts)


def _in_packets(name: str, whole: Detections) -> Iterator[list[Packet]]:
    """Cuts a view's detections between frames, and ends with its STOP."""
    first = 0
    while first < len(whole):
        last = whole.t[min(first + MAX_PACKET_ROWS, len(whole)) - 1]
        part = whole[first : (first := int(whole.t.searchsorted(last, side="right")))]
        yield [Packet(name, 0, 0.0, detections=part)]
    yield [Packet(name, 0, 0.0, STOP)]
