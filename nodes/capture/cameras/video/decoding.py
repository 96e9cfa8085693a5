"""From FFmpeg's packets to upright RGB images."""

from functools import cached_property

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from engines.errors import InputError
from nodes.capture.cameras.video.colours import Coding, to_rgb
from nodes.capture.cameras.video.nvdec import CURE, open_nvdec
from nodes.capture.cameras.video.pictures import (
    MAX_SIDE_PX,
    SCALED_SIDE_PX,
    DecoderName,
    scaled_size,
)

MAX_SINGLE_THREAD_PIXELS = 1920 * 1088  # larger pictures are decoded by several threads


class VideoDecoder:
    """Decodes the main video of a container. It can outlive that, and run in another thread."""

    def __init__(self, container: InputContainer, choice: DecoderName = "cpu") -> None:
        """Raises ValueError, with the cause, if there is no video that can be decoded."""
        videos = [
            stream
            for stream in container.streams.video
            if not stream.disposition & Disposition.attached_pic  # an album's cover
        ]
        if not videos or container.format.name == "tty":  # which is how FFmpeg draws plain text
            raise ValueError("it holds no video")
        self.stream = next((s for s in videos if s.disposition & Disposition.default), videos[0])
        self._codec = self.stream.codec_context
        if self._codec is None:
            raise ValueError("FFmpeg has no decoder for its video")
        if self._codec.width and self._codec.height:
            scaled_size(self._codec.width, self._codec.height)
        self._codec.options = {"max_pixels": str(MAX_SIDE_PX**2)}
        self._nvdec, self._needs_nvdec = open_nvdec(self._codec, choice), choice == "nvdec"
        is_large = self._codec.width * self._codec.height > MAX_SINGLE_THREAD_PIXELS
        self._codec.thread_type = "AUTO"
        self._codec.thread_count = 0 if is_large and not self._nvdec else 1
        self._aspect = self.stream.sample_aspect_ratio  # of a pixel
        self._download, self._reformatter = VideoReformatter(), VideoReformatter()
        self._time_base = float(self.stream.time_base or 0)
        # AVI stores no time at which to show a frame, and FFmpeg guesses it in the stored order.
        self._shown_as_decoded = container.format.name == "avi"
        self.timed = Flags.no_timestamps not in Flags(container.format.flags)
        self.is_intra_only = self._codec.codec.intra_only  # each packet, as in MJPEG
        self._first: av.VideoFrame | None = None

    def decode(self, packet: av.Packet) -> list[av.VideoFrame] | None:
        """The packet's frames, or None if it is broken. An empty packet flushes the decoder."""
        try:
            if not self._first:  # from the CPU, whose frames alone hold the container's rotation
                frames = self._codec.decode(packet)
                self._first = frames[0] if frames else None
                if not self._nvdec:
                    return frames
            return (self._nvdec or self._codec).decode(packet)
        except av.FFmpegError:
            return None

    def restart(self) -> None:
        """Makes a decoder that has been flushed ready for a key frame."""
        for codec in filter(None, (self._codec, self._nvdec)):
            codec.flush_buffers()

    def time(self, item: av.VideoFrame | av.Packet) -> float | None:
        """The item's time in seconds on the stream's own clock, if it has one."""
        stamp = item.dts if self._shown_as_decoded else item.pts
        return stamp * self._time_base if self.timed and stamp is not None else None

    def pixels(self, frame: av.VideoFrame, longest: int = SCALED_SIDE_PX) -> NDArray[np.uint8]:
        """(height, width, 3) RGB, as a player shows it. Raises ValueError if it is unusable."""
        coding = Coding.take_from(frame)
        if frame.format.name == "cuda":
            # Through the CPU's own format, since NV12 becomes RGB more slowly and to other values.
            usual = self._first.format.name if self._first else "yuv420p"
            span = frame.color_range  # which the download would forget
            frame = self._download.reformat(
                frame, format=usual, src_color_range=span, dst_color_range=span, threads=1
            )
        elif self._needs_nvdec:
            raise InputError(f"decoder: nvdec cannot take this video's size or profile: {CURE}")
        aspect = self._aspect or self._codec.sample_aspect_ratio or 1
        width, height = scaled_size(float(frame.width * aspect), frame.height, longest)
        try:
            rgb = to_rgb(frame, coding, width, height, self._reformatter)
        except av.FFmpegError as error:
            raise ValueError(f"FFmpeg cannot convert its {frame.format.name} pixels") from error
        transposed, down, across = self._orientation
        rgb = rgb.swapaxes(0, 1) if transposed else rgb
        return np.ascontiguousarray(rgb[::down, ::across], np.uint8)

    @cached_property
    def _orientation(self) -> tuple[bool, int, int]:
        """Whether rows become columns, and then each axis's direction. A matrix can mirror too."""
        stored = self._first and self._first.side_data.get("DISPLAYMATRIX")
        if not stored:
            return False, 1, 1
        (a, b), (c, d) = np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].tolist()
        across, down = (c, b) if abs(b) > abs(a) else (a, d)
        return abs(b) > abs(a), -1 if down < 0 else 1, -1 if across < 0 else 1
