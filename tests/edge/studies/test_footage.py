"""The pictures that a study takes from a video."""

import json

import numpy as np
import pytest
from PIL import Image

from edge.studies.pictures.footage import read_pictures
from engines.pose.blazepose import model_files
from nodes.files.hints import Hints
from tests.support.cameras.faces import detail
from tests.support.cameras.videos import number_of, numbered, write_video


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.mp4", "libx264", None),
        ("a.ts", "libx264", None),
        ("a.avi", "mjpeg", None),
        ("a.mp4", "libx264", 10),
        ("slow.mp4", "libx264", 5),
    ],
)
def test_each_picture_is_that_of_its_time(tmp_path, name, codec, rate):
    images = (numbered(number, (96, 64)) for number in range(900))
    path = write_video(tmp_path / name, images, codec=codec, rate=20)
    ticks = {3, 151, 152, 420}
    pictures = read_pictures(path, "a", {*ticks, 10**6}, Hints(rate=rate), blur=False)
    shown = {tick: number_of(np.asarray(picture)) for tick, picture in pictures.items()}
    assert shown == {tick: int(np.ceil(tick * (rate or 20) / 10)) for tick in ticks}


@pytest.mark.parametrize("has_colour", [True, False])
def test_an_rgbd_folder_gives_its_colour_and_depth_alone_gives_none(tmp_path, has_colour):
    camera = {"fx": 90, "fy": 90, "cx": 80, "cy": 48, "depth_scale": 0.001, "rate": 20}
    (tmp_path / "camera.json").write_text(json.dumps(camera))
    for number in range(8):
        images = {"depth": np.full((96, 160), 2000, np.uint16), "color": numbered(number)}
        for kind in ["depth", "color"][: 1 + has_colour]:
            (tmp_path / kind).mkdir(exist_ok=True)
            Image.fromarray(images[kind]).save(tmp_path / kind / f"{number}.png")
    pictures = read_pictures(tmp_path, "a", {2}, Hints(), blur=False).values()
    assert [number_of(np.asarray(picture)) for picture in pictures] == [4] * has_colour


def test_a_video_that_has_gone_gives_a_warning_and_no_picture(tmp_path, caplog):
    assert read_pictures(tmp_path / "gone.mp4", "a", {0}, Hints()) == {}
    assert "gone.mp4 gives no pictures" in caplog.text


@pytest.mark.slow
def test_the_whole_picture_is_blurred_if_faces_cannot_be_looked_for(tmp_path, monkeypatch):
    graph = model_files.graph
    monkeypatch.setattr(model_files, "graph", lambda n, *more: n != "faces" and graph(n, *more))
    path = write_video(tmp_path / "a.mp4", map(numbered, range(3)), rate=10)
    sharp, blurred = (read_pictures(path, "a", {1}, Hints(), blur=b)[1] for b in (False, True))
    assert detail(np.asarray(blurred)) < detail(np.asarray(sharp)) / 3
