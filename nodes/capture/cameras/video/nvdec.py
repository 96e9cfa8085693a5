"""NVDEC, the video decoder of an NVIDIA GPU. It starts CUDA, which does not survive a fork."""

import logging

import av
from av.codec.hwaccel import HWAccel
from av.video.codeccontext import VideoCodecContext

from engines.errors import InputError
from nodes.capture.cameras.video.pictures import DecoderName

log = logging.getLogger(__name__)

# Their standards fix every sample, so NVDEC decodes what the CPU does.
CODECS = {"h264", "hevc"}
# NVDEC does not tell of a broken frame. The CPU's decoder does for H.264, so `auto` keeps that.
AUTO_CODECS = {"hevc"}
CURE = "set `decoder: auto`"


def open_nvdec(codec: VideoCodecContext, choice: DecoderName) -> VideoCodecContext | None:
    """A decoder on the GPU in place of `codec`, or None. Its frames stay there until converted.

    Raises InputError if it was asked for by name and cannot be had.
    """
    if choice == "cpu" or (choice == "auto" and codec.name not in AUTO_CODECS):
        return None
    if codec.name not in CODECS:
        raise InputError(f"decoder: nvdec takes H.264 and H.265, not {codec.name}: {CURE}")
    # A context of its own, since FFmpeg refuses the primary one once the runtimes have started it.
    device = HWAccel("cuda", options={"primary_ctx": "0"}, is_hw_owned=True)
    try:
        on_gpu = av.CodecContext.create(codec.name, "r", device)
    except av.FFmpegError:
        on_gpu = None
    if not (isinstance(on_gpu, VideoCodecContext) and on_gpu.is_hwaccel):
        if choice == "nvdec":
            raise InputError(f"decoder: nvdec needs an NVIDIA GPU, and FFmpeg finds none: {CURE}")
        return None
    log.info("decoding %s with NVDEC", codec.name)
    on_gpu.extradata, on_gpu.options, on_gpu.thread_count = codec.extradata, codec.options, 1
    on_gpu.color_range, on_gpu.colorspace = codec.color_range, codec.colorspace
    on_gpu.color_trc, on_gpu.color_primaries = codec.color_trc, codec.color_primaries
    return on_gpu
