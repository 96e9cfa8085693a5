"""From a decoded frame to 8-bit RGB, whatever its colour tags. Their numbers are ITU-T H.273's.

FFmpeg's swscale converts ordinary video. It refuses the rarer matrices, and takes seconds to set up
its own tone mapping, so those and HDR go through a 3D lookup table.
"""

import logging
from functools import lru_cache
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray
from PIL import Image, ImageFilter

log = logging.getLogger(__name__)

Colours = NDArray[np.float64]  # (n, 3)

UNSPECIFIED = 2  # for each of the three tags
BT2020, DISPLAY_P3 = 9, 12  # primaries
PQ, HLG = 16, 18  # transfer characteristics
# Matrices
IDENTITY, BT709, RESERVED, YCGCO, BT2020_NCL, BT2020_CL = 0, 1, 3, 8, 9, 10
DERIVED_NCL, DERIVED_CL, ICTCP, YCGCO_RE, YCGCO_RO = 12, 13, 14, 16, 17
SWSCALE_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}
TABLE_MATRICES = {YCGCO, BT2020_CL, DERIVED_NCL, DERIVED_CL, ICTCP, YCGCO_RE, YCGCO_RO}

TABLE_SIDE = 65  # odd, so that the greys lie on its nodes
WHITE_NITS, HLG_PEAK_NITS = 203.0, 1000.0  # ITU-R BT.2408's diffuse white, on its reference display
GAMMA = 2.4  # of an SDR display
KNEE = 0.7  # of white: brighter colours are compressed, and the rest are kept

# The shares of red, green and blue in luminance, for each set of primaries.
BT709_LUMA = (0.2126, 0.7152, 0.0722)
LUMA = {BT2020: (0.2627, 0.678, 0.0593), DISPLAY_P3: (0.229, 0.6917, 0.0793)}
TO_BT709 = {
    BT2020: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    DISPLAY_P3: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}
# From ITU-R BT.2100
RGB_TO_LMS = np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096
LMS_TO_ICTCP = {
    PQ: np.array([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) / 4096,
    HLG: np.array([[2048, 2048, 0], [3625, -7465, 3840], [9500, -9212, -288]]) / 4096,
}


class Coding(NamedTuple):
    """How a frame's three channels stand for light."""

    matrix: int
    transfer: int
    primaries: int
    is_full_range: bool

    @staticmethod
    def take_from(frame: av.VideoFrame) -> "Coding":
        """Reads the frame's tags, and clears those that swscale might refuse."""
        matrix, transfer, primaries = frame.colorspace, frame.color_trc, frame.color_primaries
        frame.color_trc = frame.color_primaries = UNSPECIFIED
        if matrix not in SWSCALE_MATRICES:
            frame.colorspace = UNSPECIFIED
        if primaries == UNSPECIFIED and matrix in (BT2020_NCL, BT2020_CL, ICTCP):
            primaries = BT2020
        if frame.format.is_rgb or frame.format.has_palette:
            return Coding(IDENTITY, transfer, primaries, is_full_range=True)
        matrix = UNSPECIFIED if matrix in (IDENTITY, RESERVED) else matrix
        return Coding(matrix, transfer, primaries, frame.color_range == ColorRange.JPEG)

    @property
    def is_ordinary(self) -> bool:
        return self.matrix in SWSCALE_MATRICES and self.transfer not in (PQ, HLG)


def to_rgb(
    frame: av.VideoFrame, coding: Coding, width: int, height: int, scaler: VideoReformatter
) -> NDArray[np.uint8]:
    """(height, width, 3) RGB for an SDR display."""
    if coding.is_ordinary or coding.matrix == IDENTITY:
        pixels = scaler.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
        if coding.is_ordinary:
            return pixels.astype(np.uint8, copy=False)
        image = Image.fromarray(pixels)
    else:
        span = frame.color_range
        planar = scaler.reformat(
            frame, width, height, "yuv444p", src_color_range=span, dst_color_range=span, threads=1
        )
        image = Image.merge("RGB", [Image.fromarray(plane) for plane in planar.to_ndarray()])
    return np.array(image.filter(_table(coding)))


@lru_cache(maxsize=8)
def _table(coding: Coding) -> ImageFilter.Color3DLUT:
    if coding.matrix not in SWSCALE_MATRICES | TABLE_MATRICES:
        log.warning(
            "a video has the colour matrix %d, which is read as an ordinary one, so its hues may "
            "be wrong; export it as BT.709",
            coding.matrix,
        )
    levels = np.linspace(0, 255, TABLE_SIDE)
    # Pillow wants the first channel to change fastest.
    codes = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], -1).reshape(-1, 3)
    rgb = _to_signal(codes, coding)
    if coding.transfer in (PQ, HLG):
        rgb = _tone_mapped(_to_light(rgb, coding.transfer), coding)
    # It clips after it has interpolated, which keeps the colours at the gamut's edge exact.
    return ImageFilter.Color3DLUT(TABLE_SIDE, rgb.clip(-0.9, 1.9).astype(np.float32))


def _to_signal(codes: Colours, coding: Coding) -> Colours:
    """Undoes the matrix and the range: from 8-bit codes to non-linear RGB from 0 to 1."""
    matrix, transfer = coding.matrix, coding.transfer
    black, span, chroma_span = (0, 255, 255) if coding.is_full_range else (16, 219, 224)
    if matrix == IDENTITY:
        return codes / 255
    if matrix in (YCGCO, YCGCO_RE, YCGCO_RO):
        # The reversible forms have twice the chroma, and are stored with two more bits, or one.
        gain, chroma = {YCGCO: (1, 1), YCGCO_RE: (4, 0.5), YCGCO_RO: (2, 0.5)}[matrix]
        y, cg, co = ((codes - (0, 128, 128)) * gain * (1, chroma, chroma)).T
        return (np.stack([y - cg + co, y + cg, y - cg - co], -1) - black) / span
    signal = (codes - (black, 128, 128)) / (span, chroma_span, chroma_span)
    if matrix == ICTCP:
        lms = signal @ np.linalg.inv(LMS_TO_ICTCP.get(transfer, LMS_TO_ICTCP[PQ])).T
        return _from_light(_to_light(lms, transfer) @ np.linalg.inv(RGB_TO_LMS).T, transfer)
    primaries = {BT709: BT709, BT2020_NCL: BT2020, BT2020_CL: BT2020}.get(matrix, coding.primaries)
    (y, cb, cr), (kr, kg, kb) = signal.T, LUMA.get(primaries, BT709_LUMA)
    if matrix in (BT2020_CL, DERIVED_CL):  # constant luminance: green follows from linear light
        low_b, low_r, high_b, high_r = _from_light(np.array([1 - kb, 1 - kr, kb, kr]), transfer)
        blue = y + 2 * cb * np.where(cb < 0, low_b, 1 - high_b)
        red = y + 2 * cr * np.where(cr < 0, low_r, 1 - high_r)
        green = _to_light(np.stack([y, red, blue], -1), transfer) @ (1, -kr, -kb) / kg
        return np.stack([red, _from_light(green, transfer), blue], -1)
    red, blue = y + 2 * (1 - kr) * cr, y + 2 * (1 - kb) * cb
    return np.stack([red, (y - kr * red - kb * blue) / kg, blue], -1)


def _to_light(signal: Colours, transfer: int) -> Colours:
    """Linear light from 0 to 1: of 10,000 nits for PQ, and otherwise of the scene."""
    signal = signal.clip(0, 1)
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        return ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610)
    if transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright)
    return np.where(signal < 0.081, signal / 4.5, ((signal + 0.099) / 1.099) ** (1 / 0.45))


def _from_light(light: Colours, transfer: int) -> Colours:
    signals = np.linspace(0, 1, 4096)
    return np.asarray(np.interp(light, _to_light(signals, transfer), signals))


def _tone_mapped(light: Colours, coding: Coding) -> Colours:
    """From HDR's linear light to BT.709's signal. It is fixed, so a still scene stays still."""
    if coding.transfer == HLG:
        luminance = light @ LUMA.get(coding.primaries, BT709_LUMA)
        nits = HLG_PEAK_NITS * light * luminance[:, None] ** 0.2
    else:
        nits = 10_000 * light
    rgb = (nits @ np.transpose(TO_BT709.get(coding.primaries, np.eye(3))) / WHITE_NITS).clip(0)
    peak = rgb.max(axis=1, keepdims=True).clip(KNEE)  # all three are scaled alike, to keep the hue
    excess = (peak - KNEE) / (1 - KNEE)
    return np.asarray((rgb * (KNEE + (1 - KNEE) * excess / (1 + excess)) / peak) ** (1 / GAMMA))
