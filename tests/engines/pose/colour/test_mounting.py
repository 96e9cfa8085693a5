import numpy as np
import pytest

from calibration.camera import Mounting
from calibration.poses import JOINT
from engines.pose.colour.ground_position import GroundPosition
from engines.pose.colour.mounting import MountingEstimator
from research.synthetic.filming import standing

HIGH = Mounting(3.0, 35, 4)
ALL = np.ones(15, bool)
LEGLESS = np.array([not name.endswith(("knee", "ankle")) for name in JOINT])


def levelled(people, mounting=HIGH, given=None, seen=ALL):
    leveller = MountingEstimator(given or Mounting())
    for joints in people:
        leveller.update(0.1, mounting.to_camera(joints), seen)
    return leveller.estimate(0)


def walk():
    return [standing(x, 4) for x in np.linspace(-1.5, 1.5, 30)]


def test_someone_who_walks_by_gives_the_mounting():
    found = levelled(walk())
    assert (found.tilt, found.roll) == pytest.approx((HIGH.tilt, HIGH.roll), abs=3)
    assert found.height == pytest.approx(HIGH.height, abs=0.2)


def test_someone_behind_a_bench_gives_it_roughly():
    assert levelled(walk(), seen=LEGLESS).tilt == pytest.approx(HIGH.tilt, abs=8)


@pytest.mark.parametrize(("seen", "within"), [(ALL, 3), (LEGLESS, 8)])
def test_a_camera_that_looks_nearly_straight_down_is_levelled_too(seen, within):
    below = [standing(x, 0.5) for x in np.linspace(-1.5, 1.5, 30)]
    assert levelled(below, Mounting(3.5, 80), seen=seen).tilt == pytest.approx(80, abs=within)


def test_someone_who_stoops_behind_a_bench_with_hanging_arms_does_not_tip_the_scene():
    upright, stooped = standing(0, 3), Mounting(0, 0).to_room(Mounting(0, 60).to_camera(standing()))
    for side in ("left", "right"):
        shoulder, elbow = JOINT[f"{side}_shoulder"], JOINT[f"{side}_elbow"]
        stooped[elbow] = stooped[shoulder] + upright[elbow] - upright[shoulder]
    assert levelled([stooped] * 30, Mounting(1.5, 5), seen=LEGLESS).tilt == pytest.approx(5, abs=8)


def test_someone_who_sat_and_now_lies_towards_the_camera_does_not_tip_the_scene():
    low, leveller = Mounting(1.2, 5), MountingEstimator(Mounting())
    leveller.update(0.5, low.to_camera(standing()), LEGLESS)
    before = leveller.estimate(0).tilt
    leveller.update(5.0, Mounting(1.2, 85).to_camera(standing()), ALL)
    assert leveller.estimate(10).tilt == pytest.approx(before, abs=3)


@pytest.mark.parametrize("first", [True, False])
def test_a_straight_body_that_leans_for_minutes_does_not_outvote_them(first):
    low = Mounting(1.2, 5)
    leaning = [Mounting(0, 0).to_room(Mounting(0, 45).to_camera(standing(0, 3)))] * 1200
    assert levelled(leaning, low).tilt > 35
    people = leaning + walk() if first else walk() + leaning
    assert levelled(people, low).tilt == pytest.approx(low.tilt, abs=4)


def test_a_given_tilt_is_kept_even_if_it_is_zero():
    assert levelled(walk(), given=Mounting(tilt_given=True)).tilt == 0


def test_a_calibrated_floor_gives_a_tall_persons_true_distance():
    person, ground = standing(1, 5), GroundPosition(calibrated=True)
    as_if_average = HIGH.to_camera(person) / 1.15
    ground.update(0.1, as_if_average, ALL, HIGH)
    assert ground.to_room(as_if_average, HIGH) == pytest.approx(person, abs=0.06)


def test_someone_who_seems_to_stand_under_the_floor_lies_on_it():
    low, ground = Mounting(1.2, 10), GroundPosition(calibrated=False)
    ground.update(0.1, low.to_camera(standing(0, 3)), ALL, low)
    x, _, up = standing().T
    rays = low.to_camera(np.c_[x, 2.5 + up, np.full(15, 0.12)])
    upright_and_far = rays * 5 / rays[:, 2:]
    assert low.to_room(upright_and_far)[JOINT["pelvis"], 2] < 0
    assert ground.to_room(upright_and_far, low)[:, 2] == pytest.approx(0.12, abs=0.05)
