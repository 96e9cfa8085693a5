import json
import re

import numpy as np
import pytest
from PIL import Image

from calibration.camera import Intrinsics, Mounting
from engines.simulation import render
from nodes.capture.cameras.realsense import RealSenseSource
from nodes.capture.cameras.video.source import VideoSource
from research.synthetic.filming import film, standing, write_folder
from tests.support.cameras.software_camera import record
from tests.support.pipeline import edge


def test_a_configs_camera_is_calibrated_with_someone_walking_through(tmp_path):
    truth = Mounting(2.6, 35, 3)
    frames = [film([standing(i / 5 - 1, 2)], None, truth, i / 15, colour=False) for i in range(8)]
    record(tmp_path / "site.db3", frames)
    config = tmp_path / "config.yaml"
    config.write_text("sources: [{name: a, kind: realsense, path: site.db3, calibration: a.json}]")
    printed = json.loads(edge("calibrate", "--config", config, "--json").stdout)
    used = RealSenseSource(name="a", calibration=tmp_path / "a.json").mounting
    assert printed["height"] == used.height == pytest.approx(truth.height, abs=0.03)
    assert (used.tilt, used.roll) == pytest.approx((truth.tilt, truth.roll), abs=2)
    assert Image.open(tmp_path / "a.png").width > 600


def test_with_no_floor_it_says_so_and_takes_a_measured_height_and_tilt(tmp_path):
    wall = film([], render.room(0, 0, back=2), Mounting(1.5), colour=False)
    site = write_folder(tmp_path / "site", [wall])
    assert "no floor is in view" in edge("calibrate", site, status=2).stderr
    assert not list(tmp_path.glob("*.json"))
    assert "height" in edge("calibrate", site, "--height", 150, "--tilt", 0, status=2).stderr
    edge("calibrate", site, "--height", 1.5, "--tilt", 2)
    assert RealSenseSource(name="a", path=site).mounting == Mounting(1.5, 2)


def test_a_video_is_calibrated_from_points_in_its_full_size_picture(tmp_path):
    truth = Mounting(2.8, 30, -2, fov=90)
    camera = Intrinsics(1920, 1080, 1, 1, 959.5, 539.5).with_fov(truth.fov)
    Image.new("RGB", (1920, 1080), "grey").save(clip := tmp_path / "clip.gif")
    assert "--point COLUMN,ROW=X,Y" in edge("calibrate", clip, status=2).stderr
    assert Image.open(tmp_path / "clip.calibration.png").size == (1920, 1080)

    tape = np.array([(0, 0), (3, 0), (3, 4), (0, 4)])
    pixels = camera.project(truth.to_camera(np.c_[tape - (1, -2.5), np.zeros(4)]))
    flags = [
        f"--point={u:.0f},{v:.0f}={x},{y}" for (u, v), (x, y) in zip(pixels, tape, strict=True)
    ]
    said = re.search(r"3,4 has the position (.+), (.+);", edge("calibrate", clip, *flags).stderr)
    assert [*map(float, said.groups())] == pytest.approx([2, 6.5], abs=0.02)  # pixels are whole
    used = VideoSource(name="a", path=clip).mounting
    assert used.height == pytest.approx(truth.height, abs=0.02)
    assert (used.tilt, used.roll, used.fov) == pytest.approx((30, -2, 90), abs=0.5)

    for wrong, cause in (("12,7", "COLUMN,ROW=X,Y"), ("2000,7=9,9", "outside the picture")):
        assert cause in edge("calibrate", clip, *flags, "--point", wrong, status=2).stderr
    assert VideoSource(name="a", path=clip).mounting == used
