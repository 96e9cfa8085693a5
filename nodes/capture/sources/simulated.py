"""Simulated workers, so that a first run needs no hardware."""

import logging
from collections.abc import Iterator
from itertools import count
from typing import Literal

import numpy as np
from pydantic import Field

from calibration.poses import MAX_PEOPLE, Poses
from engines.simulation.packer import Packer
from engines.simulation.worker import FLOOR_RADIUS_M, Worker
from nodes.source import Origin, Reading, Source, paced

log = logging.getLogger(__name__)

SPACING_M = 2 * FLOOR_RADIUS_M + 1  # from one worker's patch of floor to the next


class SimulatedSource(Source):
    """The source `simulated`."""

    kind: Literal["simulated"] = "simulated"
    people: int = Field(default=1, ge=1, le=MAX_PEOPLE)
    rate: float = Field(default=30, ge=2, le=1000)  # frames a second
    seed: int = Field(default=0, ge=0, lt=2**20)
    work: Literal["varied", "packing"] = "varied"  # packing follows a procedure at fixed bins

    @property
    def origin(self) -> Origin:
        return "simulated"

    def stream(self) -> Iterator[Reading]:
        log.info("this source is simulated: its %d people are not real", self.people)
        yield from paced(self.frames(), 1.0)

    def frames(self) -> Iterator[Poses]:
        """The work without end, a second at a time."""
        kind = Packer if self.work == "packing" else Worker
        workers = [kind(self.seed * MAX_PEOPLE + number) for number in range(self.people)]
        names, frames = [str(number + 1) for number in range(self.people)], round(self.rate)
        for first in count(0, frames):
            times = np.arange(first, first + frames) / self.rate
            xyz = np.stack([worker.perform(times)[0] for worker in workers], axis=1)
            xyz[..., 0] += SPACING_M * np.arange(self.people)[:, None]
            yield Poses(times.repeat(self.people), names * frames, np.concatenate(xyz))
