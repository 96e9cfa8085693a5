"""A quick reach is a step of a procedure, from joints to cycles."""

import numpy as np
import pytest

from calibration.poses import JOINT
from tests.support.people.shop_floor import Bench, standing

BINS = {"screws": (-1.7, -0.3, 1.0), "nuts": (-1.7, 0.0, 1.0), "cover": (-1.7, 0.3, 1.0)}
HALF = 0.1  # metres from a bin's middle to its walls
WORK = {
    "bins": [
        {"name": name, "box": [np.subtract(at, HALF).tolist(), np.add(at, HALF).tolist()]}
        for name, at in BINS.items()
    ],
    "procedures": [{"name": "fit", "steps": [{"bin": name} for name in BINS]}],
}


def reaching(order, stay, rate, apart=1.53):
    """The right hand dips into each bin from above, at another phase of the frames each time."""
    poses = standing(2 + apart * len(order), rate)
    turn = np.clip(np.rint((poses.t - 1.5) / apart), 0, len(order) - 1).astype(int)
    height = np.minimum(HALF * np.abs(poses.t - 1.5 - turn * apart) / (stay / 2), 0.35)
    wrist = np.array([BINS[name] for name in order])[turn] + np.outer(height, [0, 0, 1])
    poses.xyz[:, JOINT["right_wrist"]] = wrist
    poses.xyz[:, JOINT["right_elbow"]] = wrist + np.array([0.25, 0, 0])
    return poses


@pytest.mark.parametrize("rate", [10, 12, 15, 30, 100])
@pytest.mark.parametrize("stay", [0.2, 0.33])
def test_quick_reaches_make_whole_cycles(rate, stay):
    bench = Bench(**WORK).see(reaching([*BINS] * 4, stay, rate)).stop()
    assert [reach["bin"] for reach in bench.of("reach")] == [*BINS] * 4
    assert [cycle["complete"] for cycle in bench.of("cycle")] == [True] * 4
    assert not bench.of("alert")


def test_a_step_that_is_left_out_among_quick_reaches_is_still_skipped():
    poses = reaching([*BINS, "screws", "cover", *BINS], 0.2, 30)
    whole, by_frame = (Bench(**WORK).see(poses, rows).stop() for rows in (None, 1))
    assert [cycle["skipped"] for cycle in whole.of("cycle")] == [[], ["nuts"], []]
    assert by_frame.records == whole.records


def test_a_quick_reach_counts_for_a_step_that_also_names_an_action():
    steps = [{"bin": name, "action": "*"} for name in BINS]
    bench = Bench(**WORK | {"procedures": [{"name": "fit", "steps": steps}]})
    bench.see(reaching([*BINS] * 3, 0.2, 12)).stop()
    assert [cycle["complete"] for cycle in bench.of("cycle")] == [True] * 3
