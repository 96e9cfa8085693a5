from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from calibration.camera import Mounting
from calibration.poses import JOINT
from engines.pose.blazepose import model_files
from engines.pose.blazepose.finder import BlazePose
from engines.pose.blazepose.networks import Networks
from engines.pose.depth.lifting import lift
from engines.pose.estimator import PoseEstimator
from engines.pose.finders import FinderChoice
from engines.pose.preprocessing import Preprocessor
from engines.runtimes.gpu.tensorrt_build import build_engine
from engines.runtimes.graph import open_graph
from engines.simulation import render
from research.synthetic.filming import CAMERA, ON_A_WALL, film, photograph, standing


def find(finder, frame):
    view = Preprocessor((320, 240), ON_A_WALL).view(frame)
    return view, finder.find(view).figures


def test_joints_and_mask_match_a_rendered_person():
    person = standing(0.4, 2.6)
    view, [figure] = find(BlazePose(Networks("onnxruntime", masks=True)), film([person]))
    errors = np.linalg.norm(ON_A_WALL.to_room(lift(figure, view.small, None)) - person, axis=1)
    assert np.mean(errors < 0.1) > 0.75
    truth = render.render([person], render.floor(), CAMERA, ON_A_WALL).mask
    assert (figure.mask & truth).sum() > 0.7 * (figure.mask | truth).sum()


def test_depth_finds_someone_whom_the_detector_misses(monkeypatch):
    monkeypatch.setattr(BlazePose, "_detect", lambda self, view: ())
    _, figures = find(BlazePose(Networks("onnxruntime")), film([standing(-0.8), standing(0.8)]))
    assert len(figures) == 2


def cropped(frame, top):
    camera = replace(frame.camera, height=frame.camera.height - top, cy=frame.camera.cy - top)
    return replace(frame, camera=camera, depth=frame.depth[top:], colour=frame.colour[top:])


@pytest.mark.parametrize("depth", [True, False])
def test_someone_cut_off_at_the_shoulders_has_the_right_sides_or_is_nobody(data, depth):
    whole, opener, found = photograph(data, "person-standing"), cache(open_graph), []
    for top in (0, 150, 185, 200, 220):
        frame = cropped(whole, top) if depth else replace(cropped(whole, top), depth=None)
        estimate = PoseEstimator(FinderChoice("blazepose"), Mounting(), opener=opener).estimate(
            frame
        )
        [xyz], [pixels] = estimate.poses.xyz, estimate.pixels
        if np.isfinite(xyz).any():
            found.append(top)
            assert xyz[JOINT["left_shoulder"], 0] > xyz[JOINT["right_shoulder"], 0] + 0.15
            assert not (pixels[[JOINT["left_wrist"], JOINT["right_wrist"]], 1] < 0).any()
    assert 0 in found


@pytest.mark.parametrize("name", [*model_files.BODY_GRAPHS, *model_files.HAND_GRAPHS])
def test_tensorrt_builds_it_in_fp16(name, tmp_path, monkeypatch):
    pytest.importorskip("tensorrt_rtx")
    graph = model_files.graph(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert build_engine(graph, half=True, target="SM86").stat().st_size > graph.stat().st_size / 3
