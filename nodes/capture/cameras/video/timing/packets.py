"""One pass over a video file's packets, in which none of them is decoded."""

from contextlib import suppress
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

MAX_INDEX_BYTES_PER_PACKET, MAX_TRAILER_BYTES = 32, 4096  # that may follow the last packet


class Packets(NamedTuple):
    """A video stream's packets, in the order in which they are stored."""

    pts: NDArray[np.float64]  # seconds at which each is shown; NaN where the file does not say
    dts: NDArray[np.float64]  # the same, for when it is decoded
    is_key: NDArray[np.bool_]
    is_shown: NDArray[np.bool_]  # an edit list can cut frames out
    read_share: float  # of the file, up to the end of this stream and those beside it


def scan(container: InputContainer, stream: VideoStream, size: int) -> Packets:
    """Reads a container of `size` bytes to its end."""
    rows, count = [], 0
    starts, ends = dict[int, int](), dict[int, int]()  # each stream's, in bytes
    with suppress(av.FFmpegError):  # which the pass that decodes them reports
        for packet in (one for one in container.demux() if one.size):
            index, count = packet.stream_index, count + 1
            position = packet.pos or ends.get(index, 0)
            starts.setdefault(index, position)
            ends[index] = max(ends.get(index, 0), position + packet.size)
            if index == stream.index:
                rows.append((packet.pts, packet.dts, packet.is_keyframe, packet.is_discard))
    pts, dts, is_key, is_discarded = np.array(rows, np.float64).reshape(-1, 4).T  # None is NaN
    is_shown = is_discarded == 0
    if not stream.frames:  # in a fragmented MP4, FFmpeg also discards what follows a restart
        is_shown = np.logical_or.accumulate(is_shown)
    # A stream that begins only after this one has ended is another recording's.
    own_end = ends.get(stream.index, size)
    end = max((ends[index] for index in ends if starts[index] < own_end), default=size)
    share = (end + MAX_INDEX_BYTES_PER_PACKET * count + MAX_TRAILER_BYTES) / max(size, 1)
    tick = float(stream.time_base or 0)
    return Packets(pts * tick, dts * tick, is_key > 0, is_shown, share)
