from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from calibration.camera import Intrinsics, Mounting
from engines.pose.depth_filter import align, clean
from engines.pose.frame import ColourLens
from engines.pose.preprocessing import Preprocessor
from nodes.capture.cameras import read_frames
from research.synthetic.filming import film, standing
from tests.support.cameras.software_camera import record, rs


def cleaned(raw):
    out = np.empty(raw.shape, np.float32)
    clean(raw, 0.001, out)
    return out


def test_floating_pixels_go_and_true_edges_stay():
    raw = np.full((20, 20), 3000, np.uint16)
    raw[:, :6], raw[:, 6], raw[:, 14] = 1000, 2000, 1000  # a smeared edge, and a thin rod
    row = cleaned(raw)[10]
    assert row[[5, 6, 7, 13, 14, 15]] == pytest.approx([1, 0, 3, 3, 1, 3])


def test_a_small_hole_is_filled_but_a_shadow_beside_an_edge_is_not():
    raw = np.full((20, 20), 3000, np.uint16)
    raw[:, :6], raw[:, 6], raw[9:11, 12:14] = 1000, 0, 0
    depth = cleaned(raw)
    assert depth[9:11, 12:14] == pytest.approx(3)
    assert not depth[:, 6].any()


def aligned_by_the_sdk(path):
    config, pipeline = rs.config(), rs.pipeline()
    config.enable_device_from_file(str(path))
    # Before it starts, since a busy machine loses frames that are played in real time.
    config.resolve(rs.pipeline_wrapper(pipeline)).get_device().as_playback().set_real_time(False)
    pipeline.start(config)
    frames = pipeline.wait_for_frames(60_000)
    raw = np.array(frames.get_depth_frame().get_data())
    aligned = np.array(rs.align(rs.stream.color).process(frames).get_depth_frame().get_data())
    pipeline.stop()
    return raw, aligned


def assert_alignment_agrees_with_the_sdk(path):
    frame, (raw, theirs) = next(read_frames(path)), aligned_by_the_sdk(path)
    ours = np.empty(theirs.shape, np.float32)
    align(raw * np.float32(frame.depth_scale), frame.camera, frame.lens, ours)
    theirs, both = theirs * frame.depth_scale, (ours > 0) & (theirs > 0)
    assert both.sum() > 0.97 * max((ours > 0).sum(), (theirs > 0).sum())
    # The SDK keeps the distance from the depth lens, and edges may differ by a pixel.
    assert np.mean(abs(ours - theirs)[both] < 0.02 * theirs[both]) > 0.98


@pytest.mark.parametrize("distortion", [(0, 0, 0, 0, 0), (-0.12, 0.06, 0.001, 0.001, -0.02)])
def test_alignment_agrees_with_the_sdk_on_a_rendered_room(tmp_path, distortion):
    turn = Rotation.from_euler("xyz", (0.4, -0.7, 0.6), degrees=True).as_matrix()
    lens = ColourLens(
        Intrinsics(640, 480, 615, 615, 325, 236),
        np.c_[turn, (-0.059, 0.001, 0.001)].astype(np.float32),
        np.float32(distortion),
    )
    shot = film([standing(y=1.6)], camera=Intrinsics(640, 480, 385, 385, 318, 242))
    frames = [replace(shot, t=i / 15, lens=lens) for i in range(6)]
    assert_alignment_agrees_with_the_sdk(record(tmp_path / "a.db3", frames))


def test_alignment_agrees_with_the_sdk_on_a_real_camera(data):
    assert_alignment_agrees_with_the_sdk(data / "formats" / "realsense-no-person.bag")


def test_a_view_is_through_the_colour_lens_where_there_is_one():
    colour = Intrinsics(424, 240, 300, 300, 212, 120)
    lens = ColourLens(colour, np.eye(3, 4, dtype=np.float32), np.zeros(5, np.float32))
    view = Preprocessor((160, 120), Mounting()).view(replace(film(colour=False), lens=lens))
    assert (view.camera, view.depth.shape) == (colour, (240, 424))
    assert view.small.depth[20:100].mean() > 2
    assert not view.small.depth[:14].any()
