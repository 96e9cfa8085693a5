"""Hands that the network cannot read, drawn so that their true places are known."""

import numpy as np
import pytest

from calibration.camera import Intrinsics, Mounting
from calibration.poses import JOINT, STANDARD
from engines.pose.estimator import PoseEstimator
from engines.pose.finder import THUMBNAIL_SIZE, TrackedPerson
from engines.pose.finders import FinderChoice
from engines.pose.frame import Frame
from engines.pose.hands.estimator import HandEstimator
from engines.pose.opencv import cv2
from engines.pose.preprocessing import Preprocessor
from nodes.capture.cameras.video.pictures import frame_of
from research.hands import hands_in

CAMERA = Intrinsics(480, 360, 400, 400, 239.5, 179.5)
BENCH = cv2.blur(np.random.default_rng(0).integers(90, 190, (360, 480, 3), np.uint8), (5, 5))
GLOVE, SKIN, SLEEVE = (30, 70, 220), (205, 150, 120), (20, 30, 40)
WIDTH = 44  # of an arm, in pixels


def arm(reach, colour=GLOVE, image=BENCH):
    """An arm that comes down from the top, and ends at the pixel (240, reach)."""
    image = cv2.line(image.copy(), (240, -400), (240, reach - 50), SLEEVE, WIDTH)
    return cv2.line(image, (240, reach - 60), (240, reach - WIDTH // 2), colour, WIDTH)


def follow(images, people=None, depth=None, rate=10):
    """Each frame's hands, by their person."""
    estimator, view = HandEstimator(None), Preprocessor(THUMBNAIL_SIZE, Mounting()).view
    frames = (Frame(i / rate, CAMERA, depth, 0.001, image) for i, image in enumerate(images))
    return [
        estimator.estimate(view(frame), people[i] if people else {}, Mounting())
        for i, frame in enumerate(frames)
    ]


@pytest.mark.parametrize(("colour", "rate"), [(GLOVE, 10), (SKIN, 10), (GLOVE, 30)])
def test_an_arm_with_no_body_has_one_hand_at_its_end_until_it_leaves(colour, rate):
    reaches = np.interp(np.arange(0, 4, 1 / rate), (0, 1, 1.5, 2.3), (0, 280, 280, 0)).astype(int)
    seen = follow([arm(reach, colour) for reach in reaches], rate=rate)
    held = [frame[None] for frame in seen[rate : int(1.5 * rate)]]
    for [hand] in held:
        assert np.linalg.norm(hand.pixels.mean(axis=0) - (240, 245)) < 0.6 * WIDTH
        assert WIDTH < np.ptp(hand.pixels[:, 1]) < 3 * WIDTH
        assert hand.pixels[12, 1] > hand.pixels[0, 1]  # the fingers lead
        assert not hand.is_measured and not hand.has_person and np.isnan(hand.xyz).all()
    assert len({hand.track for [hand] in held}) == 1
    assert not any(seen[int(2.6 * rate) :])


def test_a_shadow_and_a_change_of_light_are_no_hand():
    shade = (
        cv2.line(np.ones(BENCH.shape), (240, 0), (240, y), (0.7,) * 3, WIDTH)
        for y in range(0, 300, 30)
    )
    images = [BENCH * gain for gain in (1, *shade, 1, 0.9, 0.75, 0.5, 0.5, 1.2, 1.2)]
    assert not any(follow([image.astype(np.uint8) for image in images]))


@pytest.mark.parametrize(("millimetres", "is_its_own"), [(800, True), (3000, False), (0, False)])
def test_depth_places_a_hand_unless_it_is_that_of_what_lies_behind(millimetres, is_its_own):
    depth = np.full((360, 480), millimetres, np.uint16)
    [hand] = follow([arm(reach) for reach in range(0, 300, 30)], depth=depth)[-1][None]
    if is_its_own:
        truth = Mounting().to_room(CAMERA.deproject(hand.pixels, np.full(21, 0.8)))
        np.testing.assert_allclose(hand.xyz, truth, atol=0.02)
    else:
        assert np.isnan(hand.xyz).all()


def body(right_wrist):
    """Someone 2 m away who faces the camera, and whose left forearm is hidden."""
    points = np.full((len(STANDARD), 3), np.nan)
    places = {
        "pelvis": (0, 0.3), "neck": (0, -0.2), "left_shoulder": (0.17, -0.2),
        "right_shoulder": (-0.17, -0.2), "right_elbow": (-0.25, 0.05), "right_wrist": right_wrist,
    }  # fmt: skip
    for name, place in places.items():
        points[JOINT[name]] = (*place, 2.0)
    return TrackedPerson(Mounting().to_room(points), CAMERA.project(points), np.ones(15, "f4"))


def test_a_wrist_that_is_seen_has_a_hand_beyond_it_that_goes_with_its_body():
    people = [{7: body((-0.5, 0.05 + step / 50))} for step in range(3)]
    *seen, after = follow([BENCH] * 4, [*people, {}])
    for frame, (person,) in zip(seen, map(dict.values, people), strict=True):
        [hand], wrist = frame[7], JOINT["right_wrist"]
        assert (hand.side, hand.track, hand.has_person) == ("right", 1, True)
        assert not hand.is_measured
        np.testing.assert_allclose(hand.xyz[0], person.xyz[wrist], atol=1e-5)
        np.testing.assert_allclose(hand.xyz[12] - hand.xyz[0], (-0.16, 0, 0), atol=0.04)
    assert not after


@pytest.mark.parametrize("size", [(16, 16), (1280, 16), (17, 901)])
def test_patches_that_jump_about_in_a_picture_of_any_shape_give_only_usable_hands(size):
    random, image = np.random.default_rng(1), cv2.resize(BENCH, size)
    estimator = PoseEstimator(FinderChoice("blazepose"), Mounting())
    for step in range(8):
        corners = (random.random((2, 2)) * size).astype(int).tolist()
        frame = frame_of(step // 2 / 10, cv2.rectangle(image.copy(), *corners, SKIN, -1))
        for hand in hands_in(estimator.estimate(frame)):
            assert np.isfinite(hand.pixels).all() and not hand.is_measured
