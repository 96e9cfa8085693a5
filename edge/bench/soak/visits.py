"""People who come and go, as joints or as video. They wait for the pipeline, as files do."""

import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import cycle
from typing import ClassVar, Literal

import numpy as np

from calibration.poses import Poses
from edge.bench.station import SPACING_M, seen_by
from edge.bench.video import LoopedVideo
from engines.simulation.packer import Packer
from nodes.source import MAX_READ_WAIT_S, Origin, Quiet, Reading, Source

RATE = 10  # frames a second
DAY_S, SHIFT_S = 24 * 3600, 8 * 3600  # there is work for the first part of each day
ARRIVAL_INTERVAL_S = 120
STAY_RANGE_S = (60, 180)
PACKERS = 16  # whose motion the visitors repeat
IN_VIEW_S, EMPTY_S = 15, 5  # of each visit on video, and after it


def arrivals(seconds: float) -> list[int]:
    return [t for t in range(0, int(seconds), ARRIVAL_INTERVAL_S) if t % DAY_S < SHIFT_S]


class Shifts(Source):
    """Packers, each under a new name. With a `sensor`, it is that view of a station."""

    kind: Literal["shifts"] = "shifts"
    seconds: float
    sensor: int | None = None
    origin: ClassVar[Origin] = "replay"

    def stream(self) -> Iterator[Reading]:
        random, steps = np.random.default_rng(0), np.arange(STAY_RANGE_S[1] * RATE)
        work = [Packer(seed).perform(steps / RATE)[0] for seed in range(PACKERS)]
        rows: list[tuple[float, str, np.ndarray]] = []
        for turn, came in enumerate(starts := arrivals(self.seconds)):
            xyz = work[turn % PACKERS][: random.integers(*STAY_RANGE_S) * RATE]
            if self.sensor is not None:  # two people in one place would rightly be fused
                xyz = xyz + np.array([0, SPACING_M * (turn % 2), 0], np.float32)
            rows += zip(came + steps / RATE, cycle([f"packer-{turn}"]), xyz)
            rows.sort(key=lambda row: row[0])
            until = starts[turn + 1] if turn + 1 < len(starts) else np.inf
            t, people, joints = zip(*(row for row in rows if row[0] < until), strict=True)
            del rows[: len(t)]
            yield self._seen(Poses(np.array(t), people, np.array(joints)))
        after = t[-1] + np.arange(1, 60 * RATE) / RATE
        yield Poses(after, people[-1:] * len(after), np.array(joints[-1:] * len(after)) * np.nan)
        yield from _idle()

    def _seen(self, poses: Poses) -> Poses:
        return poses if self.sensor is None else seen_by(self.sensor, poses)


class VideoVisits(LoopedVideo):
    """The clip's worker, again and again, with a blank picture between their visits."""

    visits: int
    origin: ClassVar[Origin] = "replay"

    def stream(self) -> Generator[Reading, None, None]:
        period = (IN_VIEW_S + EMPTY_S) * RATE
        for number, frame in zip(range(self.visits * period), self.looped(), strict=False):
            assert frame.colour is not None
            colour = frame.colour if number % period < IN_VIEW_S * RATE else frame.colour * 0
            yield replace(frame, t=number / RATE, colour=colour)
        yield from _idle()


def _idle() -> Iterator[Reading]:
    """Keeps the source open, so that the pipeline's memory can still be measured."""
    while True:
        time.sleep(MAX_READ_WAIT_S)
        yield Quiet()
