from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from calibration.fitting.vertical import angle_between
from calibration.placement import Placement, Rig, rotation_from_angles
from calibration.poses import Poses
from calibration.skeleton import ANKLES, NECK, PELVIS
from engines.fusion.alignment.survey import Alignment
from engines.fusion.detections import Detections
from engines.fusion.fusion import Fusion
from research.synthetic.views import (
    ASIDE,
    absent,
    cameras_around,
    filmed,
    fuse,
    in_first_cameras_frame,
    restated,
    seen_from,
    take,
    together,
)

WORK = take(12)
RIG = Rig(tuple(cameras_around(WORK, 0, 80)), levelled=True)


def turn(axes, *degrees):
    return Rotation.from_euler(axes, [degrees], degrees=True).as_matrix()[0]


def through(rig, poses=WORK):
    return [filmed(one, poses, 1.05, seed) for seed, one in enumerate(rig.placements)]


def leans(poses):
    return angle_between(poses.xyz[:, NECK] - poses.xyz[:, PELVIS], np.array([0, 0, 1.0]))


def live(rig, views):
    """Feeds the views frame by frame. Gives the people, the worst lag and the Fusion."""
    fusion, parts, lag = Fusion("ab", rig, wait=0.3), [], 0.0
    for row, now in enumerate(views[0].t):
        for sensor, view in enumerate(views):
            if part := fusion.push(sensor, view[row : row + 1], now):
                parts.append(part)
                lag = max(lag, now - part.t[0])
    return Poses.join(parts), lag, fusion


@pytest.mark.parametrize(
    ("unit", "axes"),
    [
        (1, turn("x", 0)),
        (0.001, turn("x", 0)),
        (0.01, turn("x", -90)),
        (0.0254, turn("x", 180)),
        (0.3048, turn("x", 90)),
    ],
)
def test_a_usual_unit_and_axis_give_the_very_same_joints(unit, axes):
    poses, fusion = fuse(through(RIG), restated(RIG, unit, axes))
    assert poses.xyz == pytest.approx(fuse(through(RIG), RIG)[0].xyz, abs=1e-4)
    assert poses.levelled
    assert not fusion.trouble


@pytest.mark.parametrize("unit", [0.058, 0.126, 0.5, 3])
def test_any_other_unit_is_found_from_the_size_of_two_people(unit):
    both = together(WORK, take(12, seed=1, person="2", at=(1.2, 1.2, 0)))
    poses, fusion = fuse(through(RIG, both), restated(RIG, unit))
    assert set(poses.person) == {"1", "2"}
    assert fusion.aligner.alignment.scale == pytest.approx(1.05 * unit, rel=0.03)


@pytest.mark.parametrize(
    "stated",
    [
        in_first_cameras_frame(RIG),
        restated(RIG, 1, turn("x", 15)),
        restated(RIG, 0.01, turn("xz", 70, 40), (1, 0, 0.5)),
        restated(RIG, 1, turn("y", 90), (0, 2, 1.4)),
    ],
    ids=["camera", "propped board", "leaning board", "wall"],
)
def test_another_frame_is_levelled_and_put_on_the_floor_from_the_first_instant(stated):
    poses, fusion = fuse(through(RIG), stated)
    true, _ = fuse(through(RIG), RIG)
    assert list(poses.person) == list(true.person)
    assert leans(poses) == pytest.approx(leans(true), abs=3)
    assert poses.xyz[:, ANKLES, 2] == pytest.approx(true.xyz[:, ANKLES, 2], abs=0.08)
    assert not fusion.trouble


def test_a_cameras_frame_is_levelled_though_it_nearly_is_level():
    rotations = rotation_from_angles(0, 5, 0), rotation_from_angles(80, 15, 0)
    rig = Rig(tuple(Placement(r, WORK.xyz[0, PELVIS] - 6 * r[:, 1], fov=70) for r in rotations))
    first = fuse(through(rig), in_first_cameras_frame(rig))[1].aligner.rig.placements[0]
    assert first.angles == pytest.approx((0, 5, 0), abs=2.5)
    assert first.position[:2] == pytest.approx((0, 0))


@pytest.mark.parametrize("lean", [0, 10, 90])
def test_metres_with_z_up_are_kept_whatever_the_origin_and_however_someone_leans_or_lies(lean):
    pose = (WORK.xyz[0] - WORK.xyz[0, ANKLES[0]]) @ turn("x", lean).T + WORK.xyz[0, ANKLES[0]]
    still = replace(WORK, xyz=np.tile(pose.astype(np.float32), (len(WORK), 1, 1)))
    on_a_bench = restated(RIG, origin=(0, 0, 0.9))
    assert fuse(through(RIG, still), on_a_bench)[1].aligner.alignment == Alignment()


def test_a_live_station_waits_only_where_its_calibration_needs_it():
    assert live(restated(RIG), through(RIG))[1] < 0.15
    poses, lag, _ = live(in_first_cameras_frame(RIG), through(RIG))
    assert 1 < lag < 2.15
    assert list(poses.person) == ["1"] * len(WORK)
    assert leans(poses) == pytest.approx(leans(WORK), abs=5)


def test_a_unit_is_called_a_guess_until_two_cameras_see_someone():
    views = [filmed(RIG.placements[0], WORK), filmed(RIG.placements[1], absent(WORK, 0, 5))]
    _, _, fusion = live(restated(RIG, 0.058), [view[:45] for view in views])
    assert "the unit is a guess" in fusion.trouble
    poses, _, fusion = live(restated(RIG, 0.058), views)
    assert not fusion.trouble
    assert set(poses.person) == {"1"}
    assert poses.xyz[-20:] == pytest.approx(WORK.xyz[-20:], abs=0.15)


def test_up_is_called_a_guess_while_nobody_stands():
    legless = WORK.xyz.copy()
    legless[:, WORK.xyz[0, :, 2] < 0.7] = np.nan
    poses, fusion = fuse(through(RIG, replace(WORK, xyz=legless)), in_first_cameras_frame(RIG))
    assert "up is a guess" in fusion.trouble
    assert not poses.levelled


@pytest.mark.parametrize("unit", [1, 0.001, 0.01, 0.0254, 0.3048])
def test_sensors_that_were_placed_by_hand_may_be_in_any_usual_unit(unit):
    views = [Detections.of(WORK), Detections.of(seen_from(ASIDE, WORK))]
    taped = replace(ASIDE, position=(ASIDE.position + 0.04) / unit)
    poses, _ = fuse(views, Rig((Placement(), taped), unknown="unit"))
    assert set(poses.person) == {"1"}
    assert poses.xyz == pytest.approx(WORK.xyz, abs=0.06)


def test_two_workers_in_a_row_are_not_taken_for_one_in_feet():
    """They stand just where one person would if the 3 between the sensors were feet."""
    beside = Placement(position=np.array([3.0, 0, 0]))
    other = take(12, seed=1)
    other = replace(other, xyz=other.xyz - other.xyz[0, PELVIS] + WORK.xyz[0, PELVIS])
    views = [WORK, replace(other, xyz=other.xyz - np.float32([3 * 0.3048, 0, 0]))]
    rig = Rig((Placement(), beside), unknown="unit")
    poses, fusion = fuse([Detections.of(view) for view in views], rig)
    assert fusion.aligner.alignment == Alignment()
    assert set(poses.person) == {"1", "2"}
