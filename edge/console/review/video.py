"""Puts a recording's H.264 pictures into an MP4 that a browser plays, with no re-encoding."""

import math
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import msgpack
from av.container import OutputContainer
from numpy.typing import NDArray

from edge.console.review.take import OUTLINE_ROWS, OUTLINES, VIDEO, PersonInfo, make_rows, save_rows
from nodes.storage.recordings.footage import FootageDecoder
from nodes.transport.packing import unpack_array

TIME_BASE = Fraction(1, 90_000)
NAL_SPS, NAL_TYPE_MASK = 7, 31  # a key frame begins with a sequence parameter set
LAST_PICTURE_S = 0.05  # any other lasts until the next


class VideoMuxer:
    """Writes VIDEO and OUTLINES from recordings/footage.py's messages, until time runs back."""

    def __init__(self, folder: Path, people: Mapping[str, PersonInfo]) -> None:
        self._folder, self._people = folder, people
        self._file: OutputContainer | None = None
        self._outlines: list[NDArray[Any]] = []
        self._newest, self._size = -1.0, (1, 1)
        self.info: dict[str, Any] | None = None  # its start in the take's time, camera and size

    def add(self, message: bytes, camera: str, shift: float | None = None) -> None:
        """Adds a picture. A station's camera has a `shift` to the take's time, and no joints."""
        t, coded, people, joints = msgpack.unpackb(message)
        if shift is not None:
            t, people = t + shift, ()
        is_key = coded[4] & NAL_TYPE_MASK == NAL_SPS
        for picture in FootageDecoder().decode(message) if is_key else ():
            self._size = picture.colour.shape[1::-1]
            if not self._file:
                self._open(t, camera)
        if not self._file or not self.info:
            return
        if (tick := round((t - self.info["start"]) / TIME_BASE)) <= self._newest:
            self._newest = math.inf if tick < self._newest else self._newest
            return
        packet = av.Packet(coded)
        packet.stream, packet.time_base, packet.is_keyframe = (
            self._file.streams[0],
            TIME_BASE,
            is_key,
        )
        packet.pts = packet.dts = self._newest = tick
        packet.duration = round(LAST_PICTURE_S / TIME_BASE)
        self._file.mux(packet)
        rows = [row for row, name in enumerate(people) if name in self._people]
        indices = [self._people[people[row]]["index"] for row in rows]
        shares = (unpack_array(joints, ())[rows] + 0.5) / self._size
        self._outlines.append(make_rows(OUTLINE_ROWS, t, indices, shares))

    def close(self) -> None:
        if self._file:
            self._file.close()
            save_rows(self._folder / OUTLINES, self._outlines, OUTLINE_ROWS)

    def _open(self, t: float, camera: str) -> None:
        width, height = self._size
        self._file = av.open(str(self._folder / VIDEO), "w", "mp4", {"movflags": "faststart"})
        self._file.add_mux_stream("h264", width=width, height=height, time_base=TIME_BASE)
        self.info = {"start": t, "camera": camera, "width": width, "height": height}
