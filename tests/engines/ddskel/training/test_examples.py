from itertools import islice

import numpy as np
import pytest
import torch

from calibration.camera import Intrinsics, Mounting
from calibration.poses import JOINT
from engines.ddskel.datasets.postures import PoseSampler
from engines.ddskel.datasets.samples import Cutout
from engines.ddskel.edge_network import EdgeDDSkel
from engines.ddskel.training import edge
from engines.ddskel.training.examples import example, examples, mirrored, turned
from engines.ddskel.training.scenes import SceneGenerator, SyntheticRoom
from engines.ddskel.window import DepthCrop, chest_centre, reframe
from engines.simulation.body import Build, body
from engines.simulation.solids import rotation_z
from engines.simulation.worker import Worker

CAMERA = Intrinsics(320, 240, 285.0, 285.0, 159.5, 119.5)
LEVEL = Mounting(1.0)


@pytest.fixture(scope="module")
def postures():
    return PoseSampler(Worker(0).perform(np.arange(0, 60, 0.5))[0])


def alone(joints):
    return SyntheticRoom(CAMERA, LEVEL, joints=[joints], bodies=[body(joints, Build())[0]])


def facing_us(postures, distance):
    return postures.draw(np.random.default_rng(0), augment=False) * (-1, -1, 1) + (0, distance, 0)


def shoot(scene, lens):
    return scene.render(lens, np.random.default_rng(3))


def close_up(scene):
    window = DepthCrop.close_up(LEVEL.to_camera(chest_centre(scene.joints[0])))
    return window, shoot(scene, window.camera)


def test_a_close_up_shows_a_person_at_one_size_from_any_distance(postures):
    near, far = (close_up(alone(facing_us(postures, distance)))[1] for distance in (2.5, 6))
    assert near.person.sum() == pytest.approx(far.person.sum(), rel=0.12)


@pytest.mark.parametrize(("width", "height"), [(640, 480), (848, 480), (480, 640), (900, 200)])
def test_the_wide_windows_cover_the_whole_image(width, height):
    camera = Intrinsics(width, height, 400, 410, width / 2 + 9, height / 2 - 7)
    lit = np.ones((128, 128), bool)
    assert np.any([reframe(lit, w.camera, camera) for w in DepthCrop.wide(camera)], axis=0).all()


def test_a_mirrored_example_is_that_of_the_mirrored_person(postures):
    window, sample = close_up(alone(facing_us(postures, 3)))
    shown = example(window, sample, occupied=True)
    twin = mirrored(shown, window, sample.depth)
    left, right = JOINT["left_shoulder"], JOINT["right_shoulder"]
    assert twin.joints[left, 0] == pytest.approx(127 - shown.joints[right, 0])
    for one in (shown, twin):
        assert one.joints[left, 0] > one.joints[right, 0]
        assert one.front == 1
        columns, rows = np.rint(one.joints[:, :2]).astype(int).T
        assert one.maps[1, rows, columns].all()
        assert (one.planes[3, rows, columns] > 0).all()


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_example_has_its_joints_on_the_turned_person(postures, quarters):
    window, sample = close_up(alone(facing_us(postures, 3)))
    twin = turned(example(window, sample, occupied=True), window, sample.depth, quarters)
    columns, rows = np.rint(twin.joints[:, :2]).astype(int).T
    assert twin.maps[1, rows, columns].all()
    assert (twin.planes[3, rows, columns] > 0).all()
    assert twin.front == pytest.approx(0 if quarters == 2 else 0.5, abs=0.2)


def test_a_cutout_keeps_its_outline_and_has_no_gaps_when_it_is_turned(postures):
    scene = alone(facing_us(postures, 3))
    cutout = Cutout.of(shoot(scene, CAMERA))
    for turn in (0, 0.4):
        placed = cutout.transformed(rotation_z(turn), np.array([0, 3.0, 0]))
        window, pasted = close_up(
            SyntheticRoom(CAMERA, LEVEL, joints=[placed.joints], bodies=[placed])
        )
        rendered = shoot(alone(placed.joints), window.camera)
        assert (pasted.person & rendered.person).sum() > 0.85 * (
            pasted.person | rendered.person
        ).sum()


@pytest.mark.slow
def test_training_lowers_every_loss(postures):
    rng = np.random.default_rng(0)
    batch = list(islice(examples(SceneGenerator(postures, [], rng), [], rng), edge.BATCH))
    torch.manual_seed(0)
    first, *_, last = edge.train(EdgeDDSkel(), iter(batch * 12), steps=12)
    assert all(last[name] < first[name] for name in first)
