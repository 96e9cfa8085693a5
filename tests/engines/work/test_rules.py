import numpy as np
import pytest

from calibration.poses import JOINT
from engines.work.zones import Zone
from tests.support.people.shop_floor import Bench, assert_paired, packing, standing

PRESS = [Zone(name="press", rectangle=((0, -1), (2, 1)))]
KEEP_OUT = {"name": "keep-out", "zone": "press"}


def alerts(bench):
    assert_paired(bench.stop().of("alert"))
    return [(a["state"], round(a["t"], 1), a.get("reason")) for a in bench.of("alert")]


def in_the_press(seconds, *spans):
    poses = standing(seconds)
    for start, end in spans:
        poses.xyz[round(start * 10) : round(end * 10), :, 0] += 2
    return poses


def test_a_zone_raises_on_entering_and_clears_on_leaving_whatever_the_jitter():
    poses = in_the_press(20, (1, 1.1), (3, 6), (6.5, 9))
    found = alerts(Bench(zones=PRESS, rules=[KEEP_OUT]).see(poses))
    assert found == [("raised", 3, None), ("cleared", 9, "resolved")]


def test_an_angle_must_hold_for_long_and_a_hidden_joint_does_not_clear_it():
    poses, rule = standing(30), {"angle": "left_arm_elevation", "above": 120, "longer": 5}
    arm = [JOINT["left_elbow"], JOINT["left_wrist"]]
    for start, end in ((10, 50), (100, 250)):
        poses.xyz[start:end, arm] = poses.xyz[0, JOINT["left_shoulder"]] + [
            [0, 0, 0.3],
            [0, 0, 0.55],
        ]
    poses.xyz[170:220, arm] = np.nan
    bench = Bench(rules=[{"name": "arm-up", **rule}]).see(poses)
    assert alerts(bench) == [("raised", 15, None), ("cleared", 25, "resolved")]
    assert bench.of("alert")[0]["text"] == "left_arm_elevation above 120° for over 5 s"


def test_an_actions_duration_is_that_of_its_events():
    bench = Bench(rules=[{"name": "long", "action": "carry", "longer": 2}]).see(packing(50))
    ends = [c for c in bench.changes if c.action == "carry" and (c.duration or 0) >= 2]
    times = [round(t, 1) for end in ends for t in (end.t - end.duration + 2, end.t)]
    assert ends and [t for _, t, _ in alerts(bench)] == times


@pytest.mark.parametrize("killed", [False, True])
def test_a_count_is_raised_past_its_limit_and_cleared_as_the_window_moves_on(killed):
    bench = Bench(rules=[{"name": "many", "action": "pick_l*", "over": 2, "within": 45}])
    poses = packing(90)
    poses.xyz[400:] = np.nan  # they leave, and the count stands
    bench.see(poses[:300])
    (bench.restart() if killed else bench).see(poses[300:])
    picks = [c.t for c in bench.changes if (c.action, c.kind) == ("pick_low", "start")]
    assert len(picks) == 3
    assert alerts(bench) == [("raised", picks[2], None), ("cleared", picks[0] + 45, "resolved")]


def test_an_alert_outlasts_a_restart_and_a_short_loss_of_sight():
    poses = in_the_press(30, (2, 25))
    poses.xyz[150:180] = np.nan
    bench = Bench(zones=PRESS, rules=[KEEP_OUT]).see(poses[:50]).restart().see(poses[80:])
    assert alerts(bench) == [("raised", 2, None), ("cleared", 25, "resolved")]


def test_an_alert_is_cleared_when_its_person_or_its_rule_is_gone():
    def raised():
        return Bench(zones=PRESS, rules=[KEEP_OUT]).see(in_the_press(5, (2, 5)))

    silent, dropped = raised().lose_sight(), raised()
    silent.wait(11)
    dropped.work = Bench().work
    endings = {
        "lost": silent.commit(),
        "stopped": raised(),
        "reload": raised().reload(rules=[KEEP_OUT | {"longer": 60}]),
        "restart": dropped.restart(),
    }
    for reason, bench in endings.items():
        assert [why for *_, why in alerts(bench)] == [None, reason]
