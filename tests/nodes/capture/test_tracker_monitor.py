"""A tracker's faults are mended, or make their source degraded and say why."""

from dataclasses import replace

import numpy as np
import pytest

from calibration.poses import JOINT, MAX_PEOPLE, Poses
from engines.dest.model import Model
from engines.processor import PacketProcessor
from engines.records import Event
from nodes.capture import tracker_monitor as faults
from nodes.capture.sources.zmq import ZmqSource
from nodes.capture.tracker_monitor import TrackerMonitor
from research.synthetic.views import stuck
from tests.support.pipeline import assert_whole, work

MODEL = Model.open("warehouse")
TIMES, XYZ, _ = work(3, 40)
TAKE = Poses(TIMES, ["a"] * len(TIMES), XYZ.astype(np.float32))
ARMS = [JOINT[f"{side}_{part}"] for side in ("left", "right") for part in ("elbow", "wrist")]


def events_of(poses, chunk=7):
    """Through the monitor of a live source, and then a processor."""
    monitor = TrackerMonitor(1.0)
    processor = PacketProcessor([ZmqSource(name="tracker").spec], MODEL, runtime="numba")
    parts = (monitor.check(poses[row : row + chunk], 0)[0] for row in range(0, len(poses), chunk))
    outputs = [*(processor.feed("tracker", part, 1e9) for part in parts), processor.close()]
    events = (event for output in outputs for event in output.events)
    return [event.to_message() | {"journal": "", "epoch": ""} for event in events]


def counted(events):
    return [event["action"] for event in events if Event.from_message(event).is_counted]


def rows(poses, order):
    return replace(poses, t=poses.t[order], person=["a"] * len(order), xyz=poses.xyz[order])


def handled(events):
    return [action for action in counted(events) if action.startswith(("pick", "place"))]


def test_two_frames_swapped_each_second_lose_no_pick():
    order = np.arange(len(TAKE))
    order[5::10], order[6::10] = order[6::10].copy(), order[5::10].copy()
    events = events_of(rows(TAKE, order))
    assert handled(events) == handled(events_of(TAKE)) != []
    assert sum(event["reason"] == "appeared" for event in events) == 1


def test_one_very_late_frame_is_no_clock_jump():
    assert events_of(rows(TAKE, np.r_[:200, 20, 200 : len(TAKE)])) == events_of(TAKE)


@pytest.mark.parametrize("jump", [-1000, -2, 30, 1.7e9])
def test_a_clock_jump_at_any_time_near_a_boundary_loses_no_action(jump):
    clean = events_of(TAKE)
    boundary = [event["t"] for event in clean if Event.from_message(event).is_counted][3]
    for after in (-0.3, 0.0, 0.2, 0.6):
        jumped = replace(TAKE, t=TIMES + jump * (boundary + after < TIMES))
        events = events_of(jumped)
        assert_whole(events)
        assert counted(events) == counted(clean)
        assert [e["reason"] for e in events if e["reason"] != "boundary"][1:3] == [
            "lost",
            "appeared",
        ]
        assert all(0 <= e["seen"] - e["t"] < 1.5 and abs(e["time"] - 1e9) < 99 for e in events)
    assert events == events_of(jumped, chunk=1) == events_of(jumped, chunk=256)


def frozen(poses):
    return replace(poses, xyz=poses.xyz[np.arange(len(poses)).clip(max=50)])


def armless(poses):
    xyz = poses.xyz.copy()
    xyz[:, ARMS] = np.nan
    return replace(poses, xyz=xyz)


@pytest.mark.parametrize(
    ("poses", "fault", "most_events"),
    [
        (replace(TAKE, t=np.arange(400.0)), faults.NO_SECONDS, 30),
        (replace(TAKE, t=TIMES * 1000), faults.NO_SECONDS, 10),
        (replace(TAKE, t=TIMES * 0), faults.CLOCK_STUCK, 2),
        (replace(TAKE, person=[str(n) for n in range(400)]), faults.NO_IDENTITY, 20),
        (frozen(TAKE), faults.FROZEN, 12),
        (stuck(TAKE, 50), faults.FROZEN, 12),
        (armless(TAKE), faults.NO_WRISTS, 999),
        (rows(TAKE, np.arange(0, 400, 10)), faults.TOO_SLOW, 999),
    ],
    ids=["frames", "milliseconds", "constant", "new ids", "frozen", "jitter", "armless", "1 Hz"],
)
def test_each_fault_is_named_for_as_long_as_it_lasts_and_gives_no_flood(poses, fault, most_events):
    monitor, half = TrackerMonitor(1.0), len(poses) // 2
    monitor.check(poses[:half], 0)
    assert monitor.check(poses[half:], 0)[1] == [fault] * half
    assert len(events_of(poses)) <= most_events


def test_a_fault_ends_when_its_cause_does_and_speed_is_none():
    monitor = TrackerMonitor(1.0)
    assert monitor.check(frozen(TAKE)[:200], 0)[1]
    passed, found = monitor.check(TAKE[200:], 0)
    assert not found
    np.testing.assert_array_equal(passed.xyz, TAKE.xyz[200:])


def test_a_frozen_pose_does_not_last_as_an_action():
    assert events_of(frozen(TAKE))[-1]["t"] < 5.1 + faults.STUCK_AFTER_S


def test_a_clock_at_half_speed_is_named():
    monitor = TrackerMonitor(1.0)
    found = [monitor.check(TAKE[row : row + 1], 2 * t)[1] for row, t in enumerate(TIMES)]
    assert found[:30] == [[]] * 30
    assert found[40:] == [[faults.LAGGING]] * 360


def test_people_past_the_limit_are_counted():
    names = [str(number) for number in range(MAX_PEOPLE + 6)]
    crowd = Poses(np.zeros(len(names)), names, TAKE.xyz[[0] * len(names)])
    assert TrackerMonitor(1.0).check(crowd, 0)[1] == [faults.CROWDED] * 6
