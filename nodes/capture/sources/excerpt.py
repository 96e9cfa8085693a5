"""A span of a file or a recording."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import SerializeAsAny

from calibration.poses import Poses
from engines.pose.frame import Frame
from engines.stages.packet import MARK
from nodes.source import Camera, Cue, Origin, Quiet, Reading, Source, paced


class Excerpt(Source):
    """Another source, between two times."""

    kind: Literal["excerpt"] = "excerpt"
    source: SerializeAsAny[Source]  # read as fast as it goes
    start: float | None
    end: float | None  # excluded
    speed: float | None
    origin: ClassVar[Origin] = "replay"

    @property
    def dated(self) -> bool:
        return self.source.dated

    @property
    def camera(self) -> Camera | None:
        return self.source.camera

    def files(self) -> Sequence[Path]:
        return self.source.files()

    def recordings(self) -> Sequence[Path]:
        return self.source.recordings()

    def for_model(self, rate: float) -> Source:
        return self.model_copy(update={"source": self.source.for_model(rate)})

    def check(self) -> None:
        self.source.check()

    def stream(self) -> Iterator[Reading]:
        yield from self._within() if self.speed is None else paced(self._within(), self.speed)

    def _within(self) -> Iterator[Reading]:
        start = -math.inf if self.start is None else self.start
        end = math.inf if self.end is None else self.end
        inside = self.start is None
        for reading in self.source.stream():
            if isinstance(reading, Cue) and reading.kind and not inside:
                yield from [] if reading.kind == MARK else [replace(reading, items=None)]
                continue
            if isinstance(reading, Frame) and reading.t >= end:
                return
            if not isinstance(reading, Poses):
                yield Quiet() if isinstance(reading, Frame) and reading.t < start else reading
                continue
            first = 0
            for inside, run in groupby((reading.t >= start) & (reading.t < end)):
                rows = slice(first, first := first + len(list(run)))
                yield reading[rows] if inside else Quiet()
