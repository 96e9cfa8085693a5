from dataclasses import replace

import numpy as np
import pytest

from calibration.placement import Placement, Rig
from calibration.poses import Poses
from engines.fusion.detections import Detections
from engines.fusion.fusion import STUCK
from research.synthetic.views import absent, fuse, stuck, take, together

WHOLE = take(16)
GOOD = replace(WHOLE, xyz=WHOLE.xyz + np.random.default_rng(0).normal(0, 0.01, WHOLE.xyz.shape))


def fused(*views):
    return fuse([Detections.of(view) for view in views], Rig((Placement(),) * len(views)))


def frames_astray(poses):
    truth = WHOLE.xyz[np.rint(10 * poses.t).astype(int)]
    return np.count_nonzero(~(np.linalg.norm(poses.xyz - truth, axis=2).mean(axis=1) < 0.08))


@pytest.mark.parametrize(
    ("sensor", "bad", "most_astray"),
    [
        (0, stuck(WHOLE, 50), 3),
        (1, stuck(WHOLE, 50, jitter=0.005), 3),
        (1, stuck(WHOLE, 20, jitter=0), 3),
        (0, stuck(WHOLE, 0, on=150), 0),
        (1, stuck(WHOLE, 20, smoothing=0.8), 20),
    ],
    ids=["1 mm", "5 mm", "exact", "elsewhere from the start", "smoothed jitter"],
)
def test_a_stuck_view_neither_wins_nor_adds_people(sensor, bad, most_astray):
    poses, fusion = fused(*[bad, GOOD][:: -1 if sensor else 1])
    assert list(poses.person) == ["1"] * len(WHOLE)
    assert frames_astray(poses) <= most_astray
    assert fusion.trouble == f"{'ab'[sensor]}: {STUCK}"
    assert (fusion.trouble_of(sensor), fusion.trouble_of(1 - sensor)) == (STUCK, "")


def test_a_view_that_sticks_while_the_other_is_blind_gives_the_person_back():
    poses, _ = fused(stuck(WHOLE, 20), absent(GOOD, 1.5, 5))
    assert set(poses.person) == {"1"}
    assert frames_astray(poses[52:]) == 0


def test_a_view_that_moves_again_is_used_again():
    poses, fusion = fused(Poses.join([stuck(WHOLE, 20)[:100], WHOLE[100:]]), absent(GOOD, 12, 16))
    assert not fusion.trouble
    assert set(poses.person) == {"1"}
    assert frames_astray(poses[100:]) == 0


def test_someone_who_stands_still_where_only_one_sensor_sees_is_kept():
    still = stuck(take(16, person="b", at=(6, 0, 0)), 0, jitter=0.0003)
    sway = 0.002 * np.sin(2 * np.pi * still.t / 4)[:, None, None] * (1, 1, 0)
    poses, fusion = fused(together(GOOD, replace(still, xyz=still.xyz + sway)), GOOD)
    assert list(poses.person) == ["1", "2"] * len(WHOLE)
    assert not fusion.trouble


def test_where_only_a_knocked_sensor_sees_someone_their_place_is_unknown():
    whole = take(24)
    knocked = replace(whole, xyz=whole.xyz + np.float32([0.4, 0, 0]))
    poses, fusion = fused(absent(whole, 20, 24), knocked)
    assert "as if b had been knocked" in fusion.trouble
    assert poses.misplaced[poses.t > 20.1].all()
    assert not poses.misplaced[poses.t < 19.9].any()
