"""Lifted keypoints of real people, on whom the network was not trained."""

import numpy as np
import pytest

from calibration.poses import Poses
from engines.dest.model import Model
from nodes.capture.takes import read_poses
from nodes.files.hints import Hints
from research.accuracy.scoring import f1
from research.keypoints import accuracy
from research.keypoints.views import View

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("tilt", [0, 35])
def test_warehouse_work_is_recognised_from_all_sides(data, tilt):
    model, takes = Model.open("warehouse"), accuracy.warehouse_takes(data / "uw-iom/test")
    views = (accuracy.seen_from(View(bearing, tilt), takes) for bearing in accuracy.BEARINGS)
    assert np.mean([f1(model, view) for view in views]) >= 85


def test_a_videos_pixels_give_its_fall_and_about_its_joints(data):
    model, path = Model.open("warehouse"), data / "video/home/s1-fall13.mp4"
    video = Poses.join(list(read_poses(path, Hints(), model_rate=model.card.rate)))
    lifted = accuracy.from_its_pixels(video)
    assert np.nanmean(accuracy.joint_errors(lifted, video)) < 0.2
    assert [action for action in accuracy.actions_of(model, lifted) if action][-1] == "lie"
