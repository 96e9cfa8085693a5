import numpy as np
import pytest

from calibration.camera import Mounting
from calibration.fitting.floor import NoFloor, fit_floor
from engines.pose.preprocessing import Preprocessor
from engines.simulation.render import room, table
from research.synthetic.filming import film, photograph, standing


def fit(frame, tilt=None):
    image = Preprocessor((160, 120), Mounting()).view(frame).small
    return fit_floor(image.depth, image.camera, tilt)


def assert_close(found, truth):
    assert found.height == pytest.approx(truth.height, abs=0.03)
    assert (found.tilt, found.roll) == pytest.approx((truth.tilt, truth.roll), abs=2)


@pytest.mark.parametrize(
    "truth",
    [
        Mounting(1.2, 0),
        Mounting(0.9, -8, 2),
        Mounting(2.4, 30, -5),
        Mounting(3, 55, 3),
        Mounting(3, 75),
    ],
)
def test_the_mounting_is_found_in_a_furnished_room(truth):
    assert_close(fit(film([standing(0.5, 2.5)], room(1), truth)), truth)


def test_a_table_that_fills_more_of_the_view_is_not_taken_for_the_floor():
    truth, tables = Mounting(1.8, 50), [table(0, 0.6), table(0, 1.3)]
    assert_close(fit(film([], np.concatenate([room(0, 0), *tables]), truth)), truth)


@pytest.mark.parametrize(
    ("mounting", "scenery", "seen"),
    [
        (Mounting(1.5, 0), [room(0, 0, back=2)], "no level surface"),
        (Mounting(1.5, 10), [room(0, 0, back=1.9), table(0, 1.3)], "things below it"),
        (Mounting(1.4, 20), [room(0, 0, back=1.35), table(0, 1)], "small enough to be a table"),
    ],
)
def test_without_a_floor_it_says_what_it_saw(mounting, scenery, seen):
    with pytest.raises(NoFloor, match=seen):
        fit(film([], np.concatenate(scenery), mounting))


def test_straight_down_needs_a_hint_since_a_wall_looks_the_same():
    frame = film([], room(), Mounting(3, 90))
    with pytest.raises(NoFloor):
        fit(frame)
    assert_close(fit(frame, tilt=80), Mounting(3, 90))


def test_real_desks_are_no_floor_and_a_real_floor_is(data):
    for name in ("cleaning-whiteboard", "person-standing", "two-people-moving"):
        with pytest.raises(NoFloor):
            fit(photograph(data, name))
    assert 0.8 < fit(photograph(data, "robot")).height < 1.6


def test_the_room_frame_is_right_handed_with_z_up():
    mounting = Mounting(2, 45, 0)
    ahead, right = mounting.to_room([(0, 0, 8**0.5), (1, 0, 0)])
    assert (ahead, right) == (pytest.approx((0, 2, 0)), pytest.approx((1, 0, 2)))
    assert np.linalg.det(Mounting(2, 30, 10).rotation) == pytest.approx(1)
