from dataclasses import replace

import numpy as np
import pytest

from calibration.poses import Poses
from engines.tracking.stillness import STUCK_AFTER_S, Stillness
from nodes.capture.takes import read_poses
from nodes.files.hints import Hints
from research.real_sensors import STILL_TAKE, longest_freeze
from research.synthetic.views import stuck, take


def verdicts(poses):
    stillness = Stillness(poses.t[0], poses.xyz[0])
    return np.array(
        [
            stillness.update(t, x) or stillness.is_stuck
            for t, x in zip(poses.t, poses.xyz, strict=True)
        ]
    )


@pytest.mark.parametrize("rate", [10, 120])
@pytest.mark.parametrize("jitter", [0, 0.001, 0.005])
def test_a_stuck_pose_is_noticed_through_its_jitter_until_it_moves(rate, jitter):
    whole = take(24, rate=rate)
    poses = Poses.join([stuck(whole, 5 * rate, jitter=jitter)[: 20 * rate], whole[20 * rate :]])
    is_stuck = verdicts(poses)
    assert not is_stuck[(poses.t < 5 + STUCK_AFTER_S - 0.2) | (poses.t >= 20)].any()
    assert is_stuck[(poses.t > 6 + STUCK_AFTER_S) & (poses.t < 20)].all()


def test_a_sway_as_small_as_the_jitter_is_life():
    poses = stuck(take(60), 0)
    sway = 0.002 * np.sin(2 * np.pi * poses.t / 4)[:, None, None] * (1, 1, 0)
    assert not verdicts(replace(poses, xyz=poses.xyz + sway)).any()


def test_someone_who_lies_is_never_stuck():
    poses = stuck(take(20), 0)
    assert verdicts(poses).any()
    assert not verdicts(replace(poses, xyz=poses.xyz[..., ::-1])).any()


@pytest.mark.parametrize(
    "name", [STILL_TAKE, "box-lifting/s1.csv", "two-kinects/a.csv", "bench/ha4m-cycle2.csv"]
)
def test_real_people_who_stand_still_are_far_from_stuck(data, name):
    assert longest_freeze(Poses.join(list(read_poses(data / name, Hints())))) < STUCK_AFTER_S / 3
