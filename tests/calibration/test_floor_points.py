import numpy as np
import pytest

from calibration.camera import Intrinsics, Mounting
from calibration.fitting.floor_points import NoFit, fit_points

CAMERA = Intrinsics(1280, 720, 1, 1, 639.5, 359.5)
SPOTS = np.array([(200, 680), (1100, 650), (900, 430), (350, 450), (640, 540)], float)


def measured(truth, handedness=1):
    """Where the spots are, and the same from some corner of the room."""
    places = truth.to_floor(CAMERA.with_fov(truth.fov), SPOTS)
    return places, (places @ [[0.6, 0.8], [-0.8, 0.6]] + (7, -3)) * (1, handedness)


@pytest.mark.parametrize("handedness", [1, -1])
@pytest.mark.parametrize(
    "truth", [Mounting(1.2, 5, 0, 65), Mounting(2.5, 25, 4, 100), Mounting(4, 55, -20, 45)]
)
def test_points_that_are_a_pixel_off_give_the_camera(truth, handedness):
    places, metres = measured(truth, handedness)
    pixels = SPOTS + np.random.default_rng(0).uniform(-1, 1, SPOTS.shape)
    fit = fit_points(CAMERA, pixels, metres)
    assert fit.mounting.height == pytest.approx(truth.height, rel=0.03)
    assert (fit.mounting.tilt, fit.mounting.roll) == pytest.approx((truth.tilt, truth.roll), abs=1)
    assert fit.mounting.fov == pytest.approx(truth.fov, abs=2)
    assert fit.places == pytest.approx(places, abs=0.15)


def test_from_straight_above_the_height_is_open_until_it_is_given():
    _, metres = measured(Mounting(3, 90, 0, 50))
    assert fit_points(CAMERA, SPOTS, metres).height_error > 0.5
    assert fit_points(CAMERA, SPOTS, metres, height=3).mounting.fov == pytest.approx(50, abs=0.5)


def test_points_that_cannot_be_right_are_refused():
    _, metres = measured(Mounting(2.5, 25, 0, 80))
    for pixels, wrong, cause in (
        (SPOTS[:3], metres[:3], "there are 3"),
        (SPOTS[:4], np.array([(0, 0), (1, 0), (2, 0.01), (1, 2)]), "in line"),
        (SPOTS[:4], metres[[0, 0, 1, 2]], "in line"),
        (SPOTS[:4], metres[[0, 2, 1, 3]], "no camera sees them so"),
        (SPOTS, metres + np.outer([0, 0, 0, 0, 1], (0.6, 0.6)), "no camera sees them so"),
    ):
        with pytest.raises(NoFit, match=cause):
            fit_points(CAMERA, pixels, wrong)
