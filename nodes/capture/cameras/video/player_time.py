"""A video file's frames and seconds as an annotation tool counts them, against its own `t`."""

from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from nodes.capture.cameras.video.file import open_video
from nodes.capture.cameras.video.opening import open_container
from nodes.capture.cameras.video.pictures import FrameSampler

MAX_DEVIATION_S = 0.1  # between two clocks that run in proportion


def frame_times(path: Path, rate: float | None) -> NDArray[np.float64]:
    """(frames,) the `t` of each. Only a file that does not state them is decoded."""
    with open_video(path, rate) as video:
        if len(times := video.times()):
            return times
        return np.array([frame.t for frame in video.frames(FrameSampler(None))])


def player_scale(path: Path, rate: float | None) -> float:
    """The seconds of `t` for each of a player's: not 1 in slow motion, or with another `rate`."""
    stamps = list[float]()
    with suppress(av.FFmpegError), open_container(path) as container:  # `open_video` reports it
        for packet in container.demux(*container.streams.video[:1]):
            if packet.pts is not None and packet.time_base and not packet.is_discard:
                stamps.append(float(packet.pts * packet.time_base))
    if len(set(stamps)) < 2 or len(t := frame_times(path, rate)) != len(stamps):
        return 1.0
    shown, t = np.sort(stamps) - min(stamps), t - t[0]
    scale = round(float(t[-1] / shown[-1]), 6)
    return scale if np.allclose(t, shown * scale, atol=MAX_DEVIATION_S) else 1.0
