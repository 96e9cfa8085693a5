"""A camera's colour images as a recording keeps them: H.264, a message for each picture.

A message is the msgpack list [t, packet, people, joints]. The packet is in Annex B form, and
decodes to that picture at once. The first one in each file is a key frame.
"""

from collections.abc import Iterator
from fractions import Fraction

import av
import msgpack
import numpy as np
from av.video.reformatter import VideoReformatter

from engines.pose.frame import Picture
from nodes.transport.packing import pack_array, unpack_array

ENCODING = {"preset": "superfast", "tune": "zerolatency", "crf": "28", "g": "50"}
NOMINAL_RATE = 10  # for the encoder's choice of quality alone


class FootageEncoder:
    """Compresses one camera's pictures for one file. An odd last row or column is left out."""

    def __init__(self) -> None:
        self._codec: av.VideoCodecContext | None = None
        self._reformatter, self._count = VideoReformatter(), 0

    def encode(self, picture: Picture) -> bytes:
        height, width = (side - side % 2 for side in picture.colour.shape[:2])
        if not self._codec or (self._codec.width, self._codec.height) != (width, height):
            self._codec = codec = av.CodecContext.create("libx264", "w")
            codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
            codec.time_base, codec.framerate = Fraction(1, NOMINAL_RATE), Fraction(NOMINAL_RATE)
            codec.options, codec.thread_count = dict(ENCODING), 1
        rgb = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture.colour[:height, :width]))
        frame = self._reformatter.reformat(rgb, format="yuv420p", threads=1)
        frame.pts = self._count = self._count + 1
        packet = b"".join(map(bytes, self._codec.encode(frame)))
        return msgpack.packb((picture.t, packet, picture.people, pack_array(picture.joints, None)))


class FootageDecoder:
    """Decompresses the messages of one FootageEncoder."""

    def __init__(self) -> None:
        self._codec = av.CodecContext.create("h264", "r")
        self._codec.thread_count = 1

    def decode(self, message: bytes) -> Iterator[Picture]:
        t, packet, people, joints = msgpack.unpackb(message)
        for frame in self._codec.decode(av.Packet(packet)):
            colour = np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
            yield Picture(t, colour, people, unpack_array(joints, ()))
