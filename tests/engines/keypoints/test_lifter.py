"""Lifting 2D keypoints: what it finds, and what must not change it."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from calibration.angles import ANGLES, joint_angles
from calibration.camera import Mounting
from calibration.poses import JOINT, STANDARD, UNTRACKED, Poses
from calibration.skeleton import ANKLES, HEAD, KNEES, PELVIS
from engines.errors import InputError
from engines.keypoints.features import FEATURES
from engines.keypoints.lifter import Lifter
from engines.keypoints.network import FOLDER, forward, load_layers
from engines.keypoints.picture import KeypointPicture
from engines.model_folder import WEIGHTS
from research.keypoints.fitting import LiftingNetwork
from research.keypoints.recipe import BLOCKS, WIDTH
from research.keypoints.views import CAMERA
from tests.support.people.keypoints import COCO, SIZE, detected, lifted, shapes, worker

TAKE = worker(seconds=40)
SEEN = detected(TAKE)
WHOLE = lifted(SEEN)


def standard(keypoints):
    return keypoints[:, [COCO.index(name) if name in COCO else 0 for name in STANDARD]]


def trunk_flexion(poses):
    return joint_angles(poses.xyz)[:, list(ANGLES).index("trunk_flexion")]


def test_the_kernel_gives_what_pytorch_does():
    network = LiftingNetwork(WIDTH, BLOCKS)
    network.load_state_dict(load_file(FOLDER / WEIGHTS))
    features = np.random.default_rng(0).normal(0, 0.4, (9, FEATURES)).astype(np.float32)
    expected = network(torch.from_numpy(features)).detach().numpy()
    assert forward(features, load_layers()) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("bearing", "tilt"), [(0, 0), (90, 10), (200, 35), (300, 55)])
def test_bending_is_measured_from_the_vertical_in_any_view(bearing, tilt):
    found = lifted(detected(TAKE, bearing, tilt))
    assert np.ptp(trunk_flexion(TAKE)) > 30
    assert np.abs(trunk_flexion(found) - trunk_flexion(TAKE)).mean() < 6
    assert np.median(found.xyz[:, ANKLES, 2].min(axis=1)) == pytest.approx(0.09, abs=0.03)


def test_a_frame_depends_on_no_later_one_and_on_no_batch():
    assert np.array_equal(lifted(SEEN[:77]).xyz, WHOLE.xyz[:77])
    together, apart = Lifter(KeypointPicture()), Lifter(KeypointPicture())
    crowd = np.stack([standard(SEEN), standard(SEEN[::-1]) + np.array([300, 0, 0])], axis=1)[:60]
    rows = TAKE.t[:60].repeat(2), [UNTRACKED] * 120, crowd.reshape(120, -1, 3)
    singly = Poses.join([apart.lift(*(part[n : n + 1] for part in rows)) for n in range(120)])
    assert np.array_equal(together.lift(*rows).xyz, singly.xyz)
    assert singly.person == ["1", "2"] * 60


def test_the_pictures_size_and_the_frame_rate_change_nothing():
    larger = SEEN * (3, 3, 1) + (500, 70, 0)
    assert lifted(larger).xyz == pytest.approx(WHOLE.xyz, abs=1e-3)
    slow, fast = (lifted(detected(worker(rate=r), noise=0), rate=r) for r in (10, 60))
    assert np.abs(shapes(fast)[::6] - shapes(slow)).mean() < 0.003


@pytest.mark.parametrize("rotate", [90, 180, 270])
def test_a_turned_picture_is_refused_until_rotate_is_given(rotate):
    turned, size = SEEN.copy(), SIZE
    for _ in range(rotate // 90):  # anticlockwise
        turned[..., :2], size = np.dstack([turned[..., 1], size[0] - turned[..., 0]]), size[::-1]
    with pytest.raises(InputError, match=r"nobody stands upright.*--rotate"):
        lifted(turned)
    found, upright = lifted(turned, rotate=rotate, image_size=size), lifted(SEEN, image_size=SIZE)
    assert found.image_size == SIZE and found.pixels == pytest.approx(upright.pixels, abs=0.01)
    assert found.xyz == pytest.approx(upright.xyz, abs=1e-3)


def test_y_may_point_up():
    flipped = SEEN * (1, -1, 1) + (0, SIZE[1], 0)
    assert lifted(flipped, up="y").xyz == pytest.approx(WHOLE.xyz, abs=1e-3)


@pytest.mark.parametrize("lost", [(900, 40, 0.1), (0, 0, 0.4), (np.nan,) * 3, (np.inf, 1e30, 0.9)])
def test_a_keypoint_that_was_not_seen_is_left_out_wherever_it_is_put(lost):
    legless, plain = SEEN.copy(), SEEN.copy()
    legless[:, 13:], plain[:, 13:] = lost, 0
    found = lifted(legless)
    assert np.isnan(found.xyz[:, KNEES + ANKLES]).all() and np.isnan(found.pixels[:, KNEES]).all()
    assert np.isfinite(np.delete(found.xyz, KNEES + ANKLES, axis=1)).all()
    assert np.array_equal(found.xyz, lifted(plain).xyz, equal_nan=True)


def test_in_profile_one_ear_gives_the_head_and_one_shoulder_the_trunk():
    profile = SEEN.copy()
    profile[5:, [COCO.index("left_ear"), COCO.index("left_shoulder")], 2] = 0.1
    found = lifted(profile)
    assert np.isfinite(found.xyz).all()
    assert found.pixels[5:, HEAD] == pytest.approx(SEEN[5:, COCO.index("right_ear"), :2])
    assert np.isnan(found.pixels[5:, JOINT["left_shoulder"]]).all()


def test_people_keep_their_numbers_as_they_cross_in_any_order_and_through_a_gap():
    first, second = SEEN[:80].copy(), detected(worker(5), 200, distance=8)[:80]
    for person, start in ((first, -400), (second, 400)):
        person[..., 0] += np.linspace(start, -start, 80)[:, None]
    second[20:28] = 0
    frames = np.stack([first, second], axis=1)
    frames[1::3] = frames[1::3, ::-1]
    found = lifted(frames)
    for name, own in (("1", first), ("2", np.delete(second, range(20, 28), axis=0))):
        wrists = found.select(np.array(found.person) == name).pixels[:, JOINT["left_wrist"]]
        assert wrists == pytest.approx(own[:, COCO.index("left_wrist"), :2])


def test_someone_new_gets_a_new_number_and_frames_with_nobody_keep_their_row():
    frames = SEEN[:90, None].repeat(2, axis=1)
    frames[:, 1] = frames[30:60] = 0
    found = lifted(frames)
    assert found.t.tolist() == TAKE.t[:90].tolist() and np.isnan(found.xyz[30:60]).all()
    assert {*found.person[:30]} == {"1"} and {*found.person[60:]} == {"2"}


def test_the_trackers_numbers_are_not_the_detectors():
    pair = standard(np.vstack([SEEN[:1], SEEN[:1] + np.array([400, 0, 0])]))
    assert Lifter(KeypointPicture()).lift(np.zeros(2), ["1", UNTRACKED], pair).person == ["1", "u1"]


def test_any_keypoints_at_all_leave_the_next_person_unharmed():
    random, lifter = np.random.default_rng(0), Lifter(KeypointPicture(SIZE))
    junk = random.choice(
        [0, 1, 300, 301, 1e5, -1e5, 1e20, np.nan, np.nan], (3000, len(STANDARD), 3)
    )
    junk[..., 1] = np.where(np.isnan(junk[..., 0]), np.nan, np.nan_to_num(junk[..., 1]))
    lifter.lift(np.arange(3000) // 3 / 10, [UNTRACKED] * 3000, junk)
    found = lifter.lift(TAKE.t + 1000, TAKE.person, standard(SEEN))
    alone = Lifter(KeypointPicture(SIZE)).lift(TAKE.t, TAKE.person, standard(SEEN))
    assert shapes(found)[..., 2] == pytest.approx(shapes(alone)[..., 2], abs=1e-3)


def test_people_who_have_gone_take_no_memory():
    lifter, body = Lifter(KeypointPicture()), standard(SEEN[:1])
    for visit in range(50):
        lifter.lift(np.array([2.0 * visit]), [f"visitor {visit}"], body)
    assert len(lifter._histories) == 1


def test_a_calibrated_camera_puts_people_where_they_stand():
    mounting, columns = Mounting(2.6, 25, 6, 70), list(range(len(STANDARD)))
    room = (
        TAKE.xyz[:, columns] * 0.85 - (*np.median(TAKE.xyz[:, PELVIS, :2], axis=0), 0) + (1, 5, 0)
    )
    keypoints = np.dstack([CAMERA.project(mounting.to_camera(room)), np.ones(room.shape[:2])])
    found = Lifter(KeypointPicture(SIZE, mounting=mounting)).lift(TAKE.t, TAKE.person, keypoints)
    errors = np.linalg.norm(found.xyz - room, axis=-1)
    assert found.levelled and np.median(errors) < 0.15
