import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import edge as api
from calibration.camera import Intrinsics, Mounting
from edge.studies.pictures.footage import read_pictures
from engines.pose.finder import THUMBNAIL_SIZE
from engines.pose.frame import ColourLens, Frame
from engines.pose.preprocessing import Preprocessor
from engines.pose.rotation.frames import rotated
from nodes.capture.cameras.video.source import VideoSource
from nodes.files.hints import Hints
from tests.support.cameras.videos import HttpCamera, frames_of, number_of, numbered, write_video
from tests.support.pipeline import edge, json_lines


def pictures_of(path):
    source = VideoSource(name="a", path=path, rotate=0).for_model(10)
    return [frame.colour for frame in source.recorded(path, longest=480)]


def is_upright(colour, number):
    return colour.shape == (96, 160, 3) and number_of(colour) == number and colour[70, 9, 0] > 150


@pytest.mark.parametrize("rotate", [90, 180, -90])
def test_every_kind_of_video_is_turned_as_asked(tmp_path, rotate):
    def stored(number):
        return np.rot90(numbered(number), rotate // 90)

    path = write_video(tmp_path / "a.mp4", [stored(5)] * 2)
    (tmp_path / "color").mkdir()
    Image.fromarray(stored(5)).save(tmp_path / "color/1.png")
    for take in (path, tmp_path):
        assert is_upright(frames_of(take, rotate=rotate, rate=10)[0].colour, 5)
    assert is_upright(VideoSource(name="a", path=path, rotate=rotate).still(), 5)
    picture = read_pictures(path, "a", {0}, Hints(rotate=rotate), blur=False)[0]
    assert is_upright(np.asarray(picture), 5)
    with HttpCamera() as camera:
        camera.picture = lambda _: stored(5)
        source = VideoSource(name="a", url=camera.url, rotate=rotate)
        assert is_upright(source.still(), 5)
        with closing(source.stream()) as readings:
            assert is_upright(next(one for one in readings if isinstance(one, Frame)).colour, 5)


def test_an_rgbd_folders_points_are_turned_with_its_pictures(tmp_path):
    optics = {"fx": 90, "fy": 99, "cx": 70, "cy": 40, "depth_scale": 0.001, "rate": 20}
    (tmp_path / "camera.json").write_text(json.dumps(optics))
    depth = np.random.default_rng(0).integers(1000, 4000, (96, 160), np.uint16)
    for kind, image in {"depth": depth, "color": numbered(5)}.items():
        (tmp_path / kind).mkdir()
        Image.fromarray(image).save(tmp_path / kind / "1.png")
    ((before,), (after,)) = (frames_of(tmp_path, rotate=degrees) for degrees in (0, 90))
    x, y, z = np.moveaxis(np.rot90(before.camera.cloud(before.depth), -1), -1, 0)
    np.testing.assert_allclose(after.camera.cloud(after.depth), np.stack([-y, x, z], -1), atol=1e-6)
    np.testing.assert_array_equal(after.colour, np.rot90(before.colour, -1))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_depth_that_is_yet_to_be_aligned_still_meets_its_colour(degrees):
    camera = Intrinsics(320, 240, 280, 290, 150, 130)
    move = np.array([[1, 0, 0.03, 0.1], [0, 1, 0, -0.04], [-0.03, 0, 1, 0]], np.float32)
    lens = ColourLens(replace(camera, cx=170), move, np.float32([0.1, 0, 0.15, -0.08, 0]))
    depth = np.full((240, 320), 3000, np.uint16)
    depth[30:90, 200:280] = 1000
    frame = Frame(0, camera, depth, 0.001, None, lens)

    def middle(image):
        return np.argwhere((image > 0) & (image < 2)).mean(axis=0)

    before, after = (
        Preprocessor(THUMBNAIL_SIZE, Mounting()).view(one).depth
        for one in (frame, rotated(frame, degrees))
    )
    np.testing.assert_allclose(middle(after), middle(np.rot90(before, -degrees // 90)), atol=1.5)


def test_a_sideways_clip_is_turned_with_no_flag(data):
    done = edge("replay", data / "faults/sideways.mp4", "--json")
    actions = {event["action"] for event in json_lines(done.stdout)}
    assert actions
    assert "lie" not in actions
    assert "turned by 270° clockwise" in done.stderr


@pytest.mark.parametrize(
    ("clip", "start", "turned"),
    [
        ("s1-adl10", 0, 180),
        ("s2-adl23", 0, 270),  # he sits throughout
        ("s2-fall12", 0, 90),
        ("s2-fall13", 0, 0),  # he stoops at first
        ("s1-fall15", 0.3, 0),  # he crawls and lies, and is never upright
    ],
)
def test_a_turned_camera_is_told_from_someone_who_lies(data, tmp_path, clip, start, turned):
    pictures = pictures_of(data / f"video/home/{clip}.mp4")
    pictures = [np.rot90(one, turned // 90) for one in pictures[int(start * len(pictures)) :]]
    path = write_video(tmp_path / "a.avi", pictures, codec="libx264", rate=10)
    assert VideoSource(name="a", path=path).rotation == turned


@pytest.mark.parametrize(
    ("turned", "rotate", "advice"),
    [(90, None, "add 90 to `rotate`"), (180, None, "add 180"), (90, 90, ""), (90, 0, "")],
)
def test_a_live_camera_that_is_turned_is_degraded(data, caplog, turned, rotate, advice):
    pictures = pictures_of(data / "video/home/s1-adl10.mp4")[:15]
    with api.Processor(rotate=rotate) as processor:
        for number, picture in enumerate(pictures):
            processor.push_frame(number / 10, np.rot90(picture, turned // 90))
    assert advice in caplog.text if advice else "degraded" not in caplog.text
    if rotate == turned:
        assert {event.action for event in processor.close().events} - {"lie"}


def test_someone_who_leans_far_over_for_a_moment_is_no_fault(data, caplog):
    with api.Processor() as processor:
        for frame in frames_of(data / "video/four-cameras/cam_04.mp4"):
            processor.push_frame(frame.t, frame.colour)
    assert "on their side" not in caplog.text


@pytest.mark.slow
def test_a_fall_before_an_upright_camera_is_no_fault(data, caplog):
    result = api.analyze(data / "video/home/s1-fall15.mp4")
    assert result.events[-1].action == "lie"
    assert "rotate" not in caplog.text
    assert "nobody" not in caplog.text
