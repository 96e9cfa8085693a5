import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from calibration.camera import Intrinsics
from engines.pose.blazepose.networks import SearchWindow
from engines.pose.images import thumbnail, warp

WIDE = Intrinsics(848, 480, 420, 420, 430, 236)


def test_a_thumbnail_keeps_each_point_on_its_ray_and_invents_no_depth():
    depth = np.full((480, 848), 4, np.float32)
    depth[101:203, 601:703] = 1
    small = thumbnail(WIDE, depth, (160, 120))
    assert set(np.unique(small.depth)) == {0, 1, 4}
    middle = np.argwhere(small.depth == 1).mean(axis=0)[::-1]
    assert middle == pytest.approx(WIDE.transfer((651.5, 151.5), small.camera), abs=0.5)


def test_a_turned_crop_agrees_with_scipy():
    colour = np.random.default_rng(0).integers(256, size=(60, 80, 3), dtype=np.uint8)
    to_image = np.array([[1.1, -0.4, 25.3], [0.4, 1.1, 5.6]])
    rows, columns = np.indices((32, 32))
    x, y = np.tensordot(to_image, [columns, rows, np.ones_like(rows)], 1)
    expected = [map_coordinates(colour[..., c] / 255, (y, x), order=1) for c in range(3)]
    assert warp(colour, 32, to_image, 0.0) == pytest.approx(np.array(expected), abs=0.01)


def test_a_letterbox_runs_from_minus_one_to_one():
    white = np.full((480, 848, 3), 255, np.uint8)
    square = warp(white, 224, SearchWindow.around(white).crop(224), -1.0)
    assert square[:, 50:174] == pytest.approx(1)
    assert (square[:, :48] == -1).all()
