"""The pace and the vertical, through the real recognizer and a WorkMonitor."""

from dataclasses import replace

import numpy as np
import pytest

from engines.work.ergonomics.lifts.pace import PACE_KEY
from tests.support.people.figure import X, Y, turn
from tests.support.people.shop_floor import Bench, packing

SHIFT = packing(102)
FIRST, SECOND = SHIFT[:680], SHIFT[680:]  # parted between two orders


def last_pace(bench):
    return bench.of("lift")[-1]["lifts_per_minute"], bench.of("lift")[-1]["hours"]


@pytest.mark.parametrize(
    "upset",
    [
        lambda bench: bench.restart(),
        lambda bench: bench.stop().restart(),
        lambda bench: bench.reload(ergonomics={"load_kg": 5}),
        lambda bench: bench.mark("load_kg", None),
        lambda bench: bench.lose_sight(),
    ],
    ids=["kill", "stop", "reload", "mark", "silence"],
)
def test_the_pace_outlasts_it_under_a_new_track_number(upset):
    unbroken, bench = Bench().see(SHIFT), Bench().see(FIRST)
    upset(bench)
    bench.see(replace(SECOND, person=["b"] * len(SECOND)))
    assert last_pace(bench) == last_pace(unbroken) > (0.2, 0)


def test_a_replay_leaves_no_pace_for_the_next():
    bench = Bench(origin="replay")
    assert PACE_KEY in bench.see(FIRST).saved and PACE_KEY not in bench.stop().saved


def pitched(poses, axis):
    return replace(poses, xyz=np.float32(poses.xyz @ turn(axis, 25).T))


@pytest.mark.parametrize("axis", [X, Y])
def test_a_pitched_sensor_gives_the_same_bending_alerts_and_lifts(axis):
    rules = [{"name": "stoop", "angle": "trunk_flexion", "above": 20, "longer": 0.5}]
    level, tilted = (
        Bench(rules=rules).see(poses).stop() for poses in (FIRST, pitched(FIRST, axis))
    )
    for kind, key in (("posture", "bent"), ("alert", "t"), ("lift", "rwl")):
        expected = [record[key] for record in level.of(kind)]
        assert expected and [record[key] for record in tilted.of(kind)] == pytest.approx(
            expected, rel=0.05, abs=0.2
        )


def test_a_replay_that_crosses_a_restart_has_the_records_of_the_killed_pipeline():
    before, after = pitched(SHIFT[:230], X), pitched(SHIFT[235:], X)
    live = Bench().see(before).commit(everyone=True).restart().see(after).stop()
    replay = Bench().see(before).interrupt().see(after).stop()
    assert live.of("lift") == replay.of("lift") != []
    assert live.of("posture") == replay.of("posture")
