import json
import wave
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from engines.errors import InputError
from nodes.capture.cameras import holds_frames
from nodes.capture.cameras.video.source import VideoSource
from nodes.capture.takes import find_takes
from tests.support.cameras.videos import frames_of, number_of, numbered, numbers, write_video

IMAGES = [numbered(n) for n in range(90)]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.MOV", "libx265"),
        ("a.mkv", "libx264"),
        ("a.ts", "libx264"),
        ("a.avi", "mjpeg"),
        ("a.avi", "libx264"),
        ("a.avi", "mpeg4"),
        ("cam:1 %d.mp4", "libx264"),
        ("an-unknown-suffix.nut", "libx264"),
    ],
)
def test_every_frame_comes_once_at_its_time(tmp_path, caplog, name, codec):
    frames = frames_of(write_video(tmp_path / name, IMAGES[:20], codec=codec))
    assert numbers(frames) == list(range(20))
    np.testing.assert_allclose([frame.t for frame in frames], np.arange(20) / 30, atol=1e-3)
    assert frames[0].depth is None
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_a_rate_that_varies_is_followed_unless_a_rate_is_given(tmp_path, caplog):
    times = np.cumsum([0, *[0.017, 0.05, 0.033] * 6, 2.0])
    path = write_video(tmp_path / "a.mp4", IMAGES[:20], times)
    np.testing.assert_allclose([frame.t for frame in frames_of(path)], times, atol=1e-6)
    assert [frame.t for frame in frames_of(path, rate=4)] == [n / 4 for n in range(20)]
    assert "cut off" not in caplog.text


def test_a_title_that_is_not_utf8_does_no_harm(tmp_path):
    def name(stream):
        stream.metadata["title"] = "Caméra"

    path = write_video(tmp_path / "a.avi", IMAGES[:2], codec="mjpeg", prepare=name)
    path.write_bytes(path.read_bytes().replace("Caméra".encode(), "Caméra ".encode("latin-1")))
    assert numbers(frames_of(path)) == [0, 1]


def test_a_file_with_no_times_says_what_rate_it_is_given(tmp_path, caplog):
    frames = frames_of(write_video(tmp_path / "a.mjpeg", IMAGES[:9], codec="mjpeg"))
    assert frames[-1].t == pytest.approx(8 / 25)
    assert "taken as 25 frames a second" in caplog.text


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_phones_picture_is_turned_upright(tmp_path, turns, mirrored):
    stored = np.rot90(IMAGES[5][:, ::-1] if mirrored else IMAGES[5], -turns)

    def turn(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    (frame,) = frames_of(write_video(tmp_path / "a.mp4", [stored], prepare=turn))
    assert (frame.camera.width, frame.camera.height) == (160, 96)
    assert np.abs(frame.colour.astype(int) - IMAGES[5]).mean() < 12


def test_pixels_are_made_square_and_a_large_picture_is_scaled_down(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    (wide,) = frames_of(write_video(tmp_path / "a.mp4", IMAGES[3:4], prepare=widen))
    (large,) = frames_of(write_video(tmp_path / "b.mp4", [numbered(3, (1920, 1080))]))
    assert [wide.colour.shape, large.colour.shape] == [(96, 320, 3), (720, 1280, 3)]
    assert numbers([wide, large]) == [3, 3]


@pytest.mark.parametrize(
    ("rate", "picked"), [(30, range(0, 30, 3)), (25, [0, 3, 5, 8, 10]), (10, range(10))]
)
def test_a_pipeline_gets_only_the_frames_that_answer_a_step(tmp_path, rate, picked):
    path = write_video(tmp_path / "a.mp4", IMAGES[: picked[-1] + 1], rate=rate)
    source = VideoSource(name="clip", path=path, speed=None).for_model(10)
    assert numbers(source.stream()) == list(picked)
    assert source.expected_frames() == pytest.approx(len(picked), abs=1)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})],
)
def test_a_cut_off_file_is_read_to_the_cut_with_a_warning(tmp_path, caplog, name, options):
    path = write_video(tmp_path / name, IMAGES, container_options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    read = numbers(frames_of(path))
    assert 20 < len(read) < 60
    assert read[:20] == list(range(20))
    assert "cut off" in caplog.text


def garble(path, start, end):
    data = bytearray(path.read_bytes())
    part = slice(int(len(data) * start), int(len(data) * end))
    data[part] = np.random.default_rng(0).bytes(len(data[part]))
    path.write_bytes(data)
    return path


def test_a_few_broken_frames_are_left_out_and_many_are_an_error(tmp_path, caplog):
    frames = frames_of(garble(write_video(tmp_path / "a.mp4", IMAGES), 0.5, 0.51))
    assert 80 <= len(frames) < 90
    assert frames[-1].t == pytest.approx(89 / 30)
    assert "broken frames are left out" in caplog.text
    with pytest.raises(InputError, match=r"is damaged: \d+ of \d+ frames are broken"):
        frames_of(garble(write_video(tmp_path / "b.mp4", IMAGES), 0.3, 0.8))


def sound(path):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(16_000))


def unfinished(path):
    path.write_bytes(write_video(path, IMAGES).read_bytes()[:9000])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.touch(), "damaged, or no video"),
        (lambda path: path.write_text("t,x\n" * 999), "damaged, or no video"),
        (unfinished, "has no index"),
        (sound, "holds no video"),
        (lambda path: write_video(path, [numbered(0, (8, 8))]), "8×8"),
        (lambda path: write_video(path, [numbered(0, (9000, 200))]), "9000×200"),
    ],
)
def test_what_is_no_usable_video_is_refused_before_any_node_starts(tmp_path, make, cause):
    make(tmp_path / "a.mp4")
    with pytest.raises(InputError, match=rf"a\.mp4.*{cause}"):
        VideoSource(name="clip", path=tmp_path / "a.mp4").check()


def write_images(folder, count=12):
    folder.mkdir(parents=True)
    for number in range(count):
        Image.fromarray(IMAGES[number]).save(folder / f"frame{number}.jpg")
    return folder


def test_a_folder_of_images_is_read_in_natural_order_at_a_stated_rate(tmp_path):
    folder = write_images(tmp_path / "take")
    with pytest.raises(InputError, match="--rate"):
        frames_of(folder)
    assert [(f.t, number_of(f.colour)) for f in frames_of(folder, rate=4)] == [
        (n / 4, n) for n in range(12)
    ]
    (folder / "frame7.jpg").write_bytes((folder / "frame7.jpg").read_bytes()[:900])
    with pytest.raises(InputError, match=r"frame7\.jpg is damaged"):
        frames_of(folder, rate=4)


def test_an_rgbd_folder_with_no_depth_keeps_its_optics_and_photographs_are_turned(tmp_path):
    write_images(tmp_path / "color", 1)
    orientation = Image.Exif()
    orientation[0x0112] = 6
    Image.fromarray(np.rot90(IMAGES[9])).save(tmp_path / "color/frame1.jpg", exif=orientation)
    (tmp_path / "camera.json").write_text(json.dumps({"rate": 5, "fx": 99, "depth_scale": 0.001}))
    _, frame = frames_of(tmp_path)
    assert (frame.t, frame.camera.fy, number_of(frame.colour)) == (0.2, 99, 9)


def test_a_folder_of_takes_is_not_mistaken_for_images_and_a_takes_own_video_is_no_take(tmp_path):
    folder = write_images(tmp_path / "takes", 2)
    for name in ("a.bvh", "a.mp4", "b.mp4"):
        (folder / name).touch()
    assert not holds_frames(folder)
    assert [take.name for take in find_takes([folder])] == ["a.bvh", "b.mp4"]
