from fractions import Fraction
from functools import partial

import av
import numpy as np
import pytest

from tests.support.cameras import videos

frames_of = partial(videos.frames_of, rotate=0)

# Black, grey, skin, foliage, sky, red and a bright grey, as an SDR display gets them
PATCHES = np.array(
    [(8, 8, 8), (100, 100, 100), (200, 150, 130), (90, 130, 60), (90, 130, 200), (190, 50, 50),
     (215, 215, 215)]
)  # fmt: skip
SIGNAL = PATCHES / 255
# ITU-R BT.2087
TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
LUMA_2020, LUMA_709 = np.array([0.2627, 0.678, 0.0593]), np.array([0.2126, 0.7152, 0.0722])
NITS = 203 * SIGNAL**2.4 @ TO_BT2020.T


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(nits):
    scene = nits / 1000 * (nits @ LUMA_2020 / 1000)[:, None] ** (-0.2 / 1.2)
    bright = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def ycbcr(rgb, luma):
    y = rgb @ luma
    return np.c_[y, (rgb[:, 2] - y) / (2 - 2 * luma[2]), (rgb[:, 0] - y) / (2 - 2 * luma[0])]


def ictcp(nits):
    lms = nits @ np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]).T / 4096
    return (
        pq(lms) @ np.array([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]).T / 4096
    )


def constant_luminance(rgb):
    light = np.where(rgb < 0.081, rgb / 4.5, ((rgb + 0.099) / 1.099) ** (1 / 0.45)) @ LUMA_2020
    y = np.where(light < 0.018, 4.5 * light, 1.099 * light**0.45 - 0.099)
    blue, red = rgb[:, 2] - y, rgb[:, 0] - y
    return np.c_[
        y, blue / np.where(blue < 0, 1.9404, 1.5816), red / np.where(red < 0, 1.7184, 0.9936)
    ]


YCGCO = SIGNAL @ np.array([[1, 2, 1], [-1, 2, -1], [2, 0, -2]]).T / 4


def read_back(path, signal, matrix, transfer=1, primaries=1, full=False):
    """Writes the patches as 10-bit video with these tags, and returns the RGB that is read."""
    codes = signal * (1023 if full else (876, 896, 896)) + (0 if full else 64, 512, 512)
    planes = np.rint(codes).astype(np.uint16).T[:, None].repeat(32, 1).repeat(32, 2)
    with av.open(str(path), "w") as video:
        stream = video.add_stream("libx264", 30, {"qp": "1"})
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt = *planes.shape[1:], "yuv420p10le"
        frame = av.VideoFrame(codec.width, codec.height, "yuv420p10le")
        for plane, values, step in zip(frame.planes, planes, (1, 2, 2), strict=True):
            rows = np.frombuffer(plane, np.uint16).reshape(plane.height, -1)
            rows[:, : plane.width] = values[::step, ::step]
        for owner in (codec, frame):
            owner.colorspace, owner.color_trc, owner.color_primaries = matrix, transfer, primaries
            owner.color_range = 2 if full else 1
        frame.pts, frame.time_base = 0, Fraction(1, 30)
        video.mux([*stream.encode(frame), *stream.encode()])
    (frame,) = frames_of(path)
    return frame.colour[16, 16::32].astype(int)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    ("signal", "tags"),
    [
        pytest.param(ycbcr(pq(NITS), LUMA_2020), (9, 16, 9), id="PQ"),
        pytest.param(ycbcr(hlg(NITS), LUMA_2020), (9, 18, 9), id="HLG"),
        pytest.param(ycbcr(pq(203 * SIGNAL**2.4), LUMA_709), (1, 16, 1), id="PQ in BT.709"),
        pytest.param(ictcp(NITS), (14, 16, 9), id="ICtCp"),
        pytest.param(YCGCO, (8, 1, 1), id="YCgCo"),
        pytest.param(constant_luminance(SIGNAL), (10, 14, 9), id="constant luminance"),
        pytest.param(ycbcr(SIGNAL, LUMA_709), (12, 1, 1), id="derived from the primaries"),
        pytest.param(ycbcr(SIGNAL, LUMA_709), (1, 9, 1), id="a logarithmic transfer"),
    ],
)
def test_colours_are_those_of_the_same_scene_in_an_ordinary_video(tmp_path, signal, tags, full):
    np.testing.assert_allclose(read_back(tmp_path / "a.mp4", signal, *tags, full), PATCHES, atol=9)


def test_highlights_keep_their_order(tmp_path):
    nits = np.outer([150, 203, 400, 1000], np.ones(3))
    levels = read_back(tmp_path / "a.mp4", ycbcr(pq(nits), LUMA_2020), 9, 16, 9)[:, 1]
    assert (np.diff(levels) > 0).all()
    assert levels[1] > 230


def test_a_matrix_that_is_not_known_keeps_the_brightness_and_is_named(tmp_path, caplog):
    read = read_back(tmp_path / "a.mp4", ycbcr(SIGNAL, LUMA_709), 11)
    np.testing.assert_allclose(read @ LUMA_709, PATCHES @ LUMA_709, atol=3)
    assert "colour matrix 11" in caplog.text
