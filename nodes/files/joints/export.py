"""Another system's joints or keypoints, as a format's reader gives them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.axes import Units
from calibration.poses import SOLE_PERSON
from calibration.retarget import Skeleton

log = logging.getLogger(__name__)

NO_FRAMES = "the file holds no frames; export it again"
NO_BODY = "nobody was ever seen: no frame has both shoulders and a limb"


@dataclass(frozen=True)
class Frames:
    """Some consecutive rows of an export."""

    t: NDArray[np.float64]  # (rows,) seconds
    xyz: NDArray[np.float64]  # (rows, names, 3) in the file's own axes and units; 2 if `is_2d`
    person: Sequence[str] | None = None  # (rows,) UNTRACKED where a row has no id
    action: Sequence[str] | None = None  # (rows,)
    confidence: NDArray[np.float64] | None = None  # (rows, names) from 0 to 1; NaN if not given


@dataclass(frozen=True)
class Export:
    """A file's joint names, and a way to read its frames."""

    names: Sequence[str]
    frames: Callable[[], Iterator[Frames]]  # reads from the start each time
    units: Units | None = None  # where the file states them
    line: int | None = None  # of the names
    prefix_is_person: bool = False  # even where there is just one
    is_2d: bool = False  # whether the points have two coordinates
    may_be_2d: bool = False  # whether the third of three may be a confidence, as the values show
    has_slots: bool = False  # whether people are numbered by their place in a frame's list
    image_size: tuple[int, int] | None = None  # where the file states it

    def rows(
        self, frames: Frames, bodies: Sequence[Skeleton]
    ) -> tuple[NDArray[np.float64], Sequence[str], Sequence[str] | None]:
        """The times, people and actions of `frames`, with a row for each of the `bodies`."""
        people = [SOLE_PERSON]
        if len(bodies) > 1 or self.prefix_is_person:
            people = [body.prefix.strip(" :_-.") or SOLE_PERSON for body in bodies]
        return (
            frames.t.repeat(len(bodies)),
            frames.person if frames.person and len(bodies) == 1 else people * len(frames.t),
            frames.action and [action for action in frames.action for _ in bodies],
        )


def warn_if_sparse(path: Path | str, times: Sequence[float] | NDArray[np.float64]) -> None:
    if len(steps := np.diff(np.unique(times))) and np.median(steps) >= 1:
        log.warning(
            "%s: its frames are %g s apart, too far to follow anyone. If its times are no seconds, "
            "call their column t_ms, or give the frames a second as `rate` (--rate)",
            *(path, np.median(steps)),
        )


@lru_cache(maxsize=1)  # a short file is read to its end twice
def warn_cut_off(path: Path, frames: int, promised: int) -> None:
    log.warning("%s: cut off after %d of its %d frames", path, frames, promised)
