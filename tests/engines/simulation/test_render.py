import numpy as np
import pytest

from calibration.camera import Intrinsics, Mounting
from calibration.poses import JOINT
from engines.simulation import render
from engines.simulation.sensor import DepthNoise
from engines.simulation.solids import BALL, BOX, CONE, cast, solid
from engines.simulation.worker import Worker

CAMERA = Intrinsics(160, 120, 130.0, 130.0, 80.0, 60.0)


def standing(x, y):
    (joints,), _ = Worker(0).perform(np.zeros(1))
    return joints - joints[JOINT["pelvis"]] * (1, 1, 0) + (x, y, 0)


@pytest.mark.parametrize("mounting", [Mounting(1.2), Mounting(2.5, 40, 5), Mounting(3, 90)])
def test_the_floor_is_at_height_zero_from_any_mounting(mounting):
    depth = render.render([], render.floor(), CAMERA, mounting).depth
    assert (depth > 0).mean() > 0.4
    assert mounting.to_room(CAMERA.cloud(depth)[depth > 0])[:, 2] == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(
    ("shape", "half_width_at"),
    [
        (BOX, lambda height: np.full_like(height, 0.4)),
        (BALL, lambda height: 0.4 * np.sqrt(1 - (2 * height - 1) ** 2)),
        (CONE, lambda height: 0.4 - 0.2 * height),
    ],
)
def test_each_pixel_of_a_solid_lies_on_its_surface(shape, half_width_at):
    taper, mounting = 0.5 if shape == CONE else 1, Mounting(0.5)
    upright = solid(shape, (0.7, 3, 0), (0.7, 3, 1), 0.4, side=(1, 0, 0), taper=taper)
    depth, index = cast(np.array([upright]), CAMERA, mounting)
    points = mounting.to_room(CAMERA.cloud(np.where(index == 0, depth, 0))[index == 0])
    out = np.linalg.norm(points[:, :2] - (0.7, 3), np.inf if shape == BOX else 2, axis=1)
    assert len(points) > 800
    assert out == pytest.approx(half_width_at(points[:, 2]), abs=1e-3)
    assert (index[60] == 0).any(), "the level row runs along the solid's ends"


def test_every_joint_is_inside_its_own_persons_body():
    people, mounting = [standing(-0.7, 3), standing(0.7, 3.5)], Mounting(1.4, 10)
    picture = render.render(people, render.room(clutter=0), CAMERA, mounting)
    for number, joints in enumerate(map(mounting.to_camera, people)):
        columns, rows = np.rint(CAMERA.project(joints)).astype(int).T
        assert (picture.person[rows, columns] == number).all()
        assert (picture.depth[rows, columns] < joints[:, 2]).all()


def test_a_table_hides_the_legs_and_not_the_head():
    person, mounting = standing(0, 3), Mounting(1.2)
    picture = render.render([person], render.table(0, 2.3), CAMERA, mounting)
    columns, rows = np.rint(CAMERA.project(mounting.to_camera(person))).astype(int).T
    seen = dict(zip(JOINT, picture.mask[rows, columns], strict=True))
    assert seen["head"]
    assert not any(seen[name] for name in JOINT if name.endswith(("knee", "ankle")))


def test_the_sensor_is_noisier_far_away_and_casts_a_shadow_on_one_side():
    depth = np.full((120, 160), 4, np.float32)
    depth[:, 60:100] = 1
    sensor = DepthNoise(ragged=0, shadow=8, fringe=0, holes=9)
    read = sensor.read(depth, np.random.default_rng(0))
    assert read[:, :50].std() > 10 * read[:, 65:95].std() > 0
    assert (read[:, 55:60] == 0).all() != (read[:, 100:105] == 0).all()
