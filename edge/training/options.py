"""The options of a training, and its progress reports. This module needs no PyTorch."""

import os
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from engines.settings import Settings

DEFAULT_STEPS, DEFAULT_MINUTES = 2000, 10.0


class TrainingOptions(Settings):
    """The flags of `edge train dest`, with their limits. `edge.train` describes each."""

    out: Path
    rename: Path | None
    minutes: float | None = Field(ge=0.01)
    steps: int | None = Field(ge=1)
    add_to: str | None
    from_: str | None
    joints: list[str]
    delay: float | None = Field(ge=0, le=5)
    unlabelled: str | None
    seed: int = Field(ge=0, le=2**32)
    validation: float = Field(ge=0.05, le=0.5)
    refit: bool
    simulated: float = Field(ge=0, le=0.9)
    shape: dict[str, object]
    share: list[Annotated[float, Field(ge=0.001, le=1e6)]]
    credit: list[str]
    workers: int = Field(ge=0, le=64, exclude=True)  # no flag, and it changes no result


def spare_cores() -> int:
    """The `workers` for a command or a console job, whose process is edge's own and may fork."""
    return min(len(os.sched_getaffinity(0)), int(os.environ.get("OMP_NUM_THREADS", 5))) - 1


class TrainingProgress(NamedTuple):
    """How far a training has come. With `refit`, a second run follows, and starts again from 0.

    >>> report = edge.TrainingProgress(fraction=0.25, step=500, loss=1.2, seconds_left=90)
    >>> f"{report.fraction:.0%} done, {report.seconds_left:.0f} s to go"
    '25% done, 90 s to go'
    """

    fraction: float  # from 0 to 1
    step: int
    loss: float  # the mean since the last report
    seconds_left: float
