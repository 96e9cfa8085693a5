"""Real video, as a pipeline samples it."""

from collections import defaultdict
from functools import cache

import numpy as np
import pytest

import edge
from calibration.camera import Mounting
from calibration.kinematics import unit
from calibration.poses import JOINT
from calibration.skeleton import ANKLES, KNEES
from engines.pose.estimator import PoseEstimator
from engines.pose.finders import FinderChoice
from engines.runtimes.graph import open_graph
from nodes.capture.cameras.video.source import VideoSource
from research.four_cameras import View, in_camera

PELVIS, NECK = JOINT["pelvis"], JOINT["neck"]
shared = cache(open_graph)


def people_in(path):
    """For each person, their joints by the time."""
    estimator, people = (
        PoseEstimator(FinderChoice("blazepose", hands=False), Mounting(), opener=shared),
        defaultdict(dict),
    )
    for frame in VideoSource(name="a", path=path, speed=None).for_model(10).stream():
        poses = estimator.estimate(frame).poses
        for person, xyz in zip(poses.person, poses.xyz, strict=True):
            if np.isfinite(xyz).any():
                people[person][frame.t] = xyz
    return list(people.values())


def uprightness(xyz):
    return unit(xyz[NECK] - xyz[PELVIS])[2]


# MediaPipe 0.10.18's errors in metres, as research/four_cameras.py measures them.
@pytest.mark.parametrize(
    ("number", "theirs"),
    [(1, (0.120, 0.107)), (2, (0.236, 0.238)), (3, (0.129, 0.112)), (4, (0.122, 0.112))],
)
def test_each_of_four_views_is_as_near_the_reference_as_mediapipe(data, number, theirs):
    view = View(data / "video/four-cameras", number)
    estimates, _ = view.estimates(Mounting())
    joints = in_camera(estimates)
    assert np.isfinite(joints).mean() > 0.9
    assert (view.errors(joints) <= theirs).all()
    assert view.errors(joints)[0] < 0.13  # MediaPipe turns the person round in the second view
    assert estimates[-1].mounting.tilt == pytest.approx(view.mounting.tilt, abs=8)


visitors = cache(lambda data: people_in(data / "video/one-by-one.mp4"))


def test_each_visit_is_one_person_and_the_empty_room_is_nobody(data):
    visits = [(7, 20), (22, 45), (50, 70), (76, 87), (93, 120), (123, 136)]
    people = visitors(data)
    assert len(people) == len(visits)
    for person, (came, left) in zip(people, visits, strict=True):
        assert came < min(person) < came + 3
        assert left - 2 < max(person) < left
        assert np.diff(list(person)).max() < 1


def test_a_crop_that_has_settled_on_a_head_gives_way_to_the_whole_body(data):
    """The fourth visitor walks in head first, and is standing at the table by 77.5 s."""
    places = np.array([xyz[PELVIS] for t, xyz in visitors(data)[3].items() if 77.5 < t < 82])
    assert len(places) > 40
    assert np.linalg.norm(places - np.median(places, axis=0), axis=1).max() < 0.5


def leans(visit):
    why = "from behind, BlazePose leans this upright trunk by more than 14°"
    return pytest.param(visit, marks=pytest.mark.xfail(reason=why, strict=True))


@pytest.mark.parametrize("visit", [leans(0), 1, 2, leans(3), 4, leans(5)])
def test_a_visitor_stands_upright_since_the_cameras_tilt_has_been_found(data, visit):
    assert np.median([uprightness(xyz) for xyz in visitors(data)[visit].values()]) > 0.97


def test_bottles_and_a_hand_are_nobody(data):
    assert not people_in(data / "video/bottles.mp4")


@pytest.mark.parametrize("clip", ["demodiffusion/microwave", "videomanip/place_bottle"])
def test_a_body_that_is_fitted_to_a_bare_arm_is_nobody(data, clip):
    assert not people_in(data / f"handling/train/{clip}.mp4")


def test_someone_with_a_blurred_face_behind_a_table_is_one_person_and_their_hand_is_none(data):
    [person] = people_in(data / "handling/train/okami/close_laptop.mp4")
    assert len(person) > 20
    assert np.isnan(np.array(list(person.values()))[:, KNEES + ANKLES]).all()


def test_someone_seated_behind_a_bench_is_followed_beside_one_who_stands(data):
    people = people_in(data / "video/seated-checkout.mp4")
    assert [len(person) > 80 for person in people] == [True, True]


@pytest.mark.parametrize("name", ["s1-fall15", "s2-fall13", "s2-fall14"])
def test_someone_who_falls_keeps_their_number_and_ends_level(data, name):
    [person] = people_in(data / f"video/home/{name}.mp4")
    assert np.median([abs(uprightness(xyz)) for xyz in person.values()][-15:]) < 0.4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "seconds"), [("video/home/s1-fall14.mp4", 3), ("faults/clock-restarts.ts", 2.7)]
)
def test_a_fall_that_hides_the_legs_and_the_face_ends_as_lying(data, name, seconds):
    last = edge.analyze(data / name).events[-1]
    assert last.action == "lie" and last.duration > seconds
