"""A take's labels, and the times of its frames for labels that count frames."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engines.errors import InputError
from nodes.capture.cameras import holds_depth
from nodes.capture.cameras.recordings import filmed
from nodes.capture.cameras.video import SUFFIXES as VIDEO_SUFFIXES
from nodes.capture.takes.kinds import joints_format
from nodes.files.hints import Hints
from nodes.files.labels.frames import FrameTimes
from nodes.files.labels.timeline import Labels, labels_beside
from nodes.files.tables.clock import FRAME
from nodes.files.tables.table import Table
from nodes.storage.recordings.format import is_recording


def read_labels(take: Path, hints: Hints) -> Labels | None:
    """The labels beside a take, checked and in seconds."""
    file = labels_beside(take)
    return Labels(file, TakeClock(take, hints)) if file else None


class TakeClock:
    """A take's frames, which are read only if its labels need them."""

    def __init__(self, take: Path, hints: Hints) -> None:
        self._take, self._hints = take, hints

    def frames(self, video: Path | None = None) -> FrameTimes:
        return _frame_times(video, Hints()) if video else self._frames

    @cached_property
    def player_scale(self) -> float:
        if self._take.suffix.lower() not in VIDEO_SUFFIXES or not self._take.is_file():
            return 1.0
        from nodes.capture.cameras.video.player_time import player_scale  # FFmpeg is slow to load

        return player_scale(self._take, self._hints.rate)

    @cached_property
    def _frames(self) -> FrameTimes:
        return _frame_times(self._take, self._hints)


def _frame_times(path: Path, hints: Hints) -> FrameTimes:
    if format := joints_format(path):
        t = np.unique([t for frames in format.read(path, hints).frames() for t in frames.t])
        found = FrameTimes(t, _frame_numbers(path, len(t)))
    elif path.is_dir():
        images = filmed("camera", path, hints, speed=None).recorded(path, colour=False)
        found = FrameTimes(np.array([frame.t for frame in images]), complete=True)
    elif is_recording(path) or holds_depth(path):
        raise InputError(
            f"{path}: its labels count frames, and this kind of recording has no frame numbers; "
            "give seconds in the columns start and end"
        )
    else:
        from nodes.capture.cameras.video.player_time import frame_times

        found = FrameTimes(frame_times(path, hints.rate), complete=True)
    if len(found.t) < 2:
        raise InputError(f"{path}: its labels count frames, and it has under two; give seconds")
    return found


def _frame_numbers(path: Path, count: int) -> NDArray[np.float64] | None:
    """The numbers in a table's column `frame`, if there is one for each of its `count` frames."""
    with suppress(InputError):  # it is no table, or has no such column
        table = Table(path, lambda keys: bool(set(FRAME) & set(keys)), "a column frame")
        column = table.column(*FRAME) or 0
        found = np.unique([n for rows in table.chunks(column + 1) for n in rows.numbers([column])])
        if len(found := found[np.isfinite(found)]) == count and not (found % 1).any():
            return found
    return None
