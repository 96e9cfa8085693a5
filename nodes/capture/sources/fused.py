"""Recordings that are views of one station, as one source: what `--fuse` reads."""

from __future__ import annotations

import logging
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import PrivateAttr, SerializeAsAny

from calibration.placement import Rig
from calibration.poses import Poses
from engines.errors import InputError
from engines.fusion.detections import Detections
from engines.fusion.fusion import Fusion
from engines.fusion.registration import register
from engines.progress import with_progress
from nodes.capture.detections import read_detections
from nodes.capture.sources.file import FileSource
from nodes.files.hints import Hints
from nodes.files.station_calibration import read_rig
from nodes.source import Degraded, Origin, Quiet, Reading, Source, paced
from nodes.station import MOST_SENSORS

log = logging.getLogger(__name__)

NAME = "fused"
CHUNK = 256  # rows

Feed = Iterator[Detections | None]


class FusedFiles(Source):
    """With no `calibration`, a first pass finds the views' places and clocks from the people."""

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
        if not 2 <= len(views) <= MOST_SENSORS:
            raise InputError(f"--fuse takes 2 to {MOST_SENSORS} views, and was given {len(views)}")
        return FusedFiles(name=NAME, views=tuple(views), calibration=hints.calibration, speed=speed)

    @property
    def origin(self) -> Origin:
        return "replay"

    @property
    def reads_within(self) -> float:
        return 600.0  # placing the views is one step, and so is building a camera's networks

    def for_model(self, rate: float) -> FusedFiles:
        return self.model_copy(update={"views": tuple(v.for_model(rate) for v in self.views)})

    def check(self) -> None:
        if self.calibration:
            self._rig = read_rig(self.calibration, self.views, any_names=True)
        for view in self.views:
            view.check()

    def stream(self) -> Iterator[Reading]:
        yield Quiet()
        yield from self._fused() if self.speed is None else paced(self._fused(), self.speed)

    def poses(self) -> Iterator[Poses]:
        """For a command that reads in its own process."""
        told = set()
        for reading in self._fused():
            if isinstance(reading, Poses):
                yield reading
            elif isinstance(reading, Degraded) and reading.why not in told:
                told.add(reading.why)
                log.warning("%s", reading.why)

    def _fused(self) -> Iterator[Reading]:
        names, rig = [view.name for view in self.views], self._rig
        feeds, wholes = list[Feed](), list[Detections]()
        for view in self.views:
            if rig and view.camera:
                feeds.append(read_detections(view))
            else:
                wholes.append((yield from _whole(view)))
                feeds.append(_in_chunks(wholes[-1]))
        if rig is None:
            rig = register(names, wholes).rig
            for name, placement in list(zip(names, rig.placements, strict=True))[1:]:
                log.info("%s: %s", name, placement.in_words())
        yield from _merged(Fusion(names, rig), feeds)


def _whole(view: Source) -> Generator[Quiet, None, Detections]:
    """In the order of time, which a table of several people need not have."""
    parts = []
    for part in with_progress(
        read_detections(view), f"reading {view.name}", view.expected_frames()
    ):
        parts += [part] if part else []
        yield Quiet()
    if not parts:
        raise InputError(f"{view.name} holds no frame: leave it out")
    return Detections.join(parts)


def _in_chunks(whole: Detections) -> Feed:
    """Frames stay whole."""
    first = 0
    while first < len(whole):
        last = whole.t[min(first + CHUNK, len(whole)) - 1]
        yield whole[first : (first := int(whole.t.searchsorted(last, side="right")))]


def _merged(fusion: Fusion, feeds: Sequence[Feed]) -> Iterator[Reading]:
    """Reads whichever view the next instant waits for, so that none runs far ahead."""
    unfinished = dict(enumerate(feeds))
    while unfinished:
        sensor = next(filter(fusion.needs, unfinished))
        try:
            seen = next(unfinished[sensor])
        except StopIteration:
            del unfinished[sensor]
            yield fusion.excuse(sensor) or Quiet()
        else:
            poses = fusion.push(sensor, seen) if seen else None
            if sensor in fusion.faults:
                raise InputError(fusion.faults[sensor])
            yield poses or Quiet()
        if fusion.trouble:
            yield Degraded(fusion.trouble)
