from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

from engines.pose.health import monitor as faults
from engines.pose.health.mount import ACCEPT_AFTER_S
from engines.simulation import render
from research.synthetic.bumps import Camera, lit, patterned_wall, side_lit, turned, with_a_load
from research.synthetic.filming import ON_A_WALL, film, photograph, standing

WALL = patterned_wall()


@cache
def room(clutter, mounting=ON_A_WALL, x=0.0):
    return film([standing(x)], render.room(clutter=clutter, back=6), mounting, x + 9, colour=False)


@pytest.mark.parametrize("turn", [{"pan": 1.5}, {"tilt": -4}, {"roll": 5}, {"pan": 20}], ids=str)
def test_a_bump_misplaces_its_first_frame_and_lasts_until_the_camera_is_put_back(turn):
    camera = Camera(WALL)
    assert all(one.misplaced for one in camera.show(turned(WALL, **turn), 3))
    assert "bumped" in camera.monitor.trouble
    assert not camera.show(WALL, 1.6)[-1].misplaced
    assert not camera.monitor.trouble


def test_a_clock_that_is_drawn_over_the_picture_hides_no_bump():
    def stamped(frame):
        colour = frame.colour.copy()
        colour[10:30, 10:130] = WALL.colour[100:120, 100:220]
        return replace(frame, colour=colour)

    assert Camera(stamped(WALL)).show(stamped(turned(WALL, pan=3)), 1)[-1].moved


def test_a_slow_sag_adds_up():
    camera = Camera(WALL)
    for step in range(1, 9):
        camera.show(turned(WALL, tilt=0.2 * step), 2.2)
    assert "bumped" in camera.monitor.trouble


def test_another_view_altogether_is_a_fault_unless_it_passes():
    camera = Camera(WALL)
    assert not any(one.moved for one in camera.show(patterned_wall(1), 2))
    assert not camera.show(WALL, 0.2)[0].misplaced
    camera.show(patterned_wall(1), 3.6)
    assert "changed altogether" in camera.monitor.trouble


def test_a_bare_bench_whose_one_thing_is_moved_is_no_bump():
    def bench(left):
        shade = 150 + 30 * (np.arange(320) // 20 % 2)
        colour = np.broadcast_to(shade[:, None], WALL.colour.shape).astype(np.uint8)
        colour[80:144, left : left + 80] = WALL.colour[80:144, 40:120]
        return replace(WALL, colour=colour)

    camera = Camera(bench(40))
    camera.show(bench(40), 5)
    assert not any(one.misplaced or one.is_blind for one in camera.show(bench(200), 4))


@pytest.mark.parametrize("anchored", [False, True])
def test_only_a_camera_on_whose_place_nothing_depends_takes_a_new_one(anchored):
    camera, bumped = Camera(WALL, anchored=anchored), turned(WALL, pan=5)
    camera.show(bumped, 1)
    camera.t += ACCEPT_AFTER_S
    assert camera.show(bumped, 1)[-1].misplaced == anchored == bool(camera.monitor.trouble)


def test_light_and_things_that_move_are_no_bump_even_if_all_changes_in_time():
    camera, colour = Camera(WALL), WALL.colour.copy()
    frames = [lit(WALL, 0.3), side_lit(WALL), *(with_a_load(WALL, 0.5, n / 20) for n in range(9))]
    assert not any(one.misplaced for frame in frames for one in camera.show(frame, 0.2))
    for left in range(0, 320, 80):
        colour[:, left : left + 80] = patterned_wall(1).colour[:, left : left + 80]
        assert not any(one.misplaced for one in camera.show(replace(WALL, colour=colour), 4.8))
        assert not any(
            one.misplaced for one in camera.show(lit(replace(WALL, colour=colour), 1), 4.8)
        )
    assert camera.show(turned(replace(WALL, colour=colour), pan=3), 1)[-1].moved


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        (partial(lit, gain=0.05), faults.DARK),
        (partial(lit, gain=0.05, black=25), faults.DARK),
        (partial(lit, gain=0, black=128, noise=20), faults.BLANK),
        (
            lambda f: lit(replace(f, colour=f.colour * 0 + 200), np.linspace(0.2, 1, 320), noise=1),
            faults.BLANK,
        ),
    ],
    ids=["lights off", "a grey black", "noise", "a cloth"],
)
def test_a_blind_camera_says_why_and_notices_a_bump_that_came_meanwhile(fault, why):
    camera = Camera(WALL)
    assert all(one.colour_is_blind for one in camera.show(fault(WALL), 4))
    assert camera.monitor.trouble == why
    camera.show(WALL, 2.4)
    assert not camera.monitor.trouble
    camera.show(fault(WALL), 1)
    assert camera.show(turned(WALL, pan=3), 1)[-1].moved


def test_a_video_that_stops_changing_is_frozen_and_a_photograph_is_not():
    camera = Camera(WALL)
    assert not camera.show(WALL, 6)[-1].is_blind
    for step in range(6):
        camera.show(with_a_load(WALL, 0.1, step / 10), 0.2)
    assert camera.show(WALL, 6)[-1].is_blind
    assert camera.monitor.trouble == faults.FROZEN


def test_a_lamp_does_not_vouch_for_someone_in_the_dark():
    camera = Camera(WALL)
    camera.show(lit(WALL, np.where(np.arange(320) < 60, 1, 0.03)), 0.2)
    assert camera.monitor.is_lit(camera.t, np.array([[0, 0.2], [0.15, 0.8]]))
    assert not camera.monitor.trouble
    assert not camera.monitor.is_lit(camera.t, np.array([[0.5, 0.2], [0.7, 0.8]]))
    assert camera.monitor.trouble == faults.DARK


@pytest.mark.parametrize("change", [{"tilt": 24}, {"tilt": 7}, {"height": 2.05}], ids=str)
def test_depth_shows_a_bump_even_in_a_bare_room(change):
    camera = Camera(room(0))
    assert not any(camera.show(room(0, x=x), 0.6)[-1].misplaced for x in (-1.0, 1.0))
    assert camera.show(room(0, replace(ON_A_WALL, **change)), 1)[-1].moved
    assert not camera.show(room(0), 1.6)[-1].misplaced


def test_furniture_that_comes_and_goes_is_no_bump_and_a_covered_depth_camera_is_blind():
    camera = Camera(room(0))
    assert not any(one.misplaced for n in (4, 0) for one in camera.show(room(n), 3))
    assert camera.show(replace(room(0), depth=room(0).depth * 0), 0.2)[0].depth_is_blind
    assert camera.monitor.trouble == faults.NO_DEPTH


@pytest.mark.parametrize("name", ["person-standing", "robot"])
def test_real_depth_shows_a_pan(data, name):
    frame = replace(photograph(data, name), colour=None)
    assert Camera(frame).show(replace(frame, depth=np.roll(frame.depth, 20, 1)), 1)[-1].moved
