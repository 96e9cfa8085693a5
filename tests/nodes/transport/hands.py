"""Joints that carry pixels, confidences and hands, in which no two values are alike."""

from dataclasses import fields, replace

import numpy as np

from calibration.poses import HAND_POINTS, Hand, InPicture, Poses
from tests.support.pipeline import work


def hand(side, track, has_person=True):
    points = np.random.default_rng(track).integers(480, size=(HAND_POINTS, 5)).astype(np.float32)
    xyz = points[:, 2:] / 256 if has_person else points[:, 2:] * np.nan
    return Hand(side, track, has_person, 1 / (track + 2), points[:, :2], xyz)


def with_pixels_and_hands(poses):
    """Rows have in turn both of their person's hands, a hand of nobody, and none."""
    rows, joints, _ = poses.xyz.shape
    pixels = np.arange(rows * joints * 2, dtype=np.float32).reshape(rows, joints, 2) / 4
    pixels[:, 2] = np.nan
    confidence = np.linspace(0, 1, rows * joints, dtype=np.float32).reshape(rows, joints)
    hands = [
        [(hand("left", row), hand("right", row + 1)), (hand("right", row, False),), ()][row % 3]
        for row in range(rows)
    ]
    return replace(poses, pixels=pixels, confidence=confidence, hands=hands, image_size=(640, 480))


def in_a_station(poses):
    """The same rows as a station gives them, seen by the camera `left`."""
    cameras = [
        (*row, InPicture("top", (64, 48), row[0].wrists * 2, ()))
        for row in poses.in_pictures("left")
    ]
    return Poses(poses.t, poses.person, poses.xyz, cameras=cameras)


def someone(rows):
    times, xyz, _ = work(0, rows / 10)
    return Poses(times, ["a"] * rows, xyz.astype(np.float32))


def someone_with_hands(rows=30):
    return with_pixels_and_hands(someone(rows))


def assert_same(got, expected):
    for field in fields(Poses):
        one, other = getattr(got, field.name), getattr(expected, field.name)
        np.testing.assert_equal(one, other, err_msg=field.name)
        assert getattr(one, "dtype", None) == getattr(other, "dtype", None), field.name
