"""A take's labels, and the times of its frames for labels that count frames."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engines.errors import InputError
from nodes.capture.cameras import holds_depth, holds_frames
from nodes.capture.cameras.recordings import filmed
from nodes.capture.cameras.video.pictures import FrameSampler
from nodes.files import joints
from nodes.files.hints import Hints
from nodes.files.labels.frames import FrameTimes
from nodes.files.labels.timeline import Labels, labels_beside
from nodes.files.tables.clock import FRAME
from nodes.files.tables.table import Table
from nodes.storage.recordings.format import is_recording


def read_labels(take: Path, hints: Hints) -> Labels | None:
    """The labels beside a take, checked and in seconds."""
    file = labels_beside(take)
    return Labels(file, partial(frame_times, take, hints)) if file else None


def frame_times(take: Path, hints: Hints, path: Path) -> FrameTimes:
    """Every frame of `path`, which is the take or a video of it. No `hints` apply to the latter."""
    hints = hints if path == take else Hints()
    if not holds_frames(path) and (format := joints.format_of(path)):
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
        found = FrameTimes(_video_times(path, hints.rate), complete=True)
    if len(found.t) < 2:
        raise InputError(f"{path}: its labels count frames, and it has under two; give seconds")
    return found


def _video_times(path: Path, rate: float | None) -> NDArray[np.float64]:
    from nodes.capture.cameras.video.file import open_video  # FFmpeg is slow to load

    with open_video(path, rate) as video:
        if len(times := video.times()):
            return times
        return np.array([frame.t for frame in video.frames(FrameSampler(None))])


def _frame_numbers(path: Path, count: int) -> NDArray[np.float64] | None:
    """The numbers in a table's column `frame`, if there is one for each of its `count` frames."""
    with suppress(InputError):  # it is no table, or has no such column
        table = Table(path, lambda keys: bool(set(FRAME) & set(keys)), "a column frame")
        column = table.column(*FRAME) or 0
        found = np.unique([n for rows in table.chunks(column + 1) for n in rows.numbers([column])])
        if len(found := found[np.isfinite(found)]) == count and not (found % 1).any():
            return found
    return None
