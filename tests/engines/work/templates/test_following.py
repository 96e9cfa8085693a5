"""A procedure that follows a template, through the processor that a pipeline runs."""

from dataclasses import replace

import numpy as np
import pytest

from calibration.poses import JOINT, STANDARD
from engines.study.discovery import make_study
from tests.support.people.jobs import COLUMNS, CYCLE_S, STEPS, cycles, joints, track_of
from tests.support.people.shop_floor import Bench, assert_paired, poses_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def template():
    table = joints(cycles(1))
    return make_study([replace(track_of(table), labels=list(table.action))], "job").template


def performed(script, **body):
    table = joints(script, **body)
    return poses_of(table.t, table[COLUMNS].to_numpy().reshape(len(table), -1, 3))


def bench_for(template):
    return Bench(procedures=[{"name": "job", "template": template}])


def outcome(bench):
    """Whether each cycle is complete, and the cause and step of each alert."""
    assert_paired(bench.of("alert"))
    raised = [(a["cause"], a["step"]) for a in bench.of("alert") if a["state"] == "raised"]
    return [cycle["complete"] for cycle in bench.of("cycle")], raised


def follow(template, poses):
    return outcome(bench_for(template).see(poses).stop())


def with_step(template, name, **changes):
    steps = [s.model_copy(update=changes) if s.name == name else s for s in template.steps]
    return template.model_copy(update={"steps": tuple(steps)})


def test_cycles_have_true_times_and_come_while_the_work_goes_on(template):
    bench = bench_for(template).see(performed([*cycles(3), ("idle", 8)]))
    assert outcome(bench) == ([True] * 3, [])
    visits = [visit for cycle in bench.of("cycle") for visit in cycle["steps"]]
    assert [visit["name"] for visit in visits] == STEPS * 3
    assert [visit["t"] for visit in visits] == pytest.approx(range(1, 25, 2), abs=0.5)


def test_the_records_do_not_depend_on_how_frames_are_batched(template):
    poses = performed([*cycles(1), *cycles(1)[:2], *cycles(1)[3:], *cycles(1)])
    whole, single = (bench_for(template).see(poses, rows).stop() for rows in (None, 1))
    assert whole.of("alert") and whole.records == single.records


@pytest.mark.parametrize("seconds", [1.2, 4])
def test_another_pace_is_no_fault(template, seconds):
    script = cycles(3, **dict.fromkeys(STEPS, seconds))
    assert follow(template, performed(script)) == ([True] * 3, [])


@pytest.mark.parametrize(
    "body", [{"size": 0.88}, {"size": 1.12, "at": (0.15, 0.1)}, {"at": (2, 1), "heading": 120}]
)
def test_another_height_or_place_is_no_fault(template, body):
    assert follow(template, performed(cycles(3), **body)) == ([True] * 3, [])


def test_the_other_hand_is_no_fault(template):
    poses, sides = performed(cycles(3)), {"left": "right", "right": "left"}
    other = [JOINT["_".join(sides.get(w, w) for w in name.split("_"))] for name in STANDARD]
    mirrored = replace(poses, xyz=poses.xyz[:, other] * np.float32([1, -1, 1]))
    assert follow(template, mirrored) == ([True] * 3, [])


def test_a_pause_lengthens_its_cycle(template):
    script = cycles(3)
    script.insert(6, ("idle", 20))
    bench = bench_for(template).see(performed(script)).stop()
    assert outcome(bench) == ([True] * 3, [])
    assert bench.of("cycle")[1]["duration"] == pytest.approx(CYCLE_S + 20, abs=0.7)


def test_going_back_is_a_repeat_and_no_fault(template):
    script = [*cycles(1), *cycles(1)[:3], *cycles(1)[1:], *cycles(1)]
    bench = bench_for(template).see(performed(script)).stop()
    assert outcome(bench) == ([True] * 3, [])
    assert "stoop" in bench.of("cycle")[1]["repeated"]


@pytest.mark.parametrize("step", STEPS)
def test_a_step_that_is_left_out_is_named_unless_it_is_optional(template, step):
    poses = performed([*cycles(1), *(one for one in cycles(1) if one[0] != step), *cycles(1)])
    assert follow(template, poses) == ([True, False, True], [("skipped", step)])
    assert follow(with_step(template, step, optional=True), poses) == ([True] * 3, [])


def test_a_step_out_of_sight_is_nobodys_fault(template):
    poses = performed(cycles(3))
    bench = bench_for(template).see(poses.select(np.flatnonzero(abs(poses.t - 12) > 1.1))).stop()
    assert outcome(bench) == ([True, False, True], [])
    assert bench.of("cycle")[1]["unseen"] == ["stoop"]


def test_a_restart_in_a_cycle_is_nobodys_fault(template):
    poses = performed(cycles(3))
    bench = bench_for(template).see(poses[:140]).restart().see(poses[140:]).stop()
    complete, raised = outcome(bench)
    assert (complete[0], complete[-1], raised) == (True, True, [])


def test_a_slow_step_is_overtime(template):
    poses = performed([*cycles(1), *cycles(1, shelve=5), *cycles(1)])
    limited = with_step(template, "shelve", max=3)
    assert follow(limited, poses) == ([True] * 3, [("overtime", "shelve")])


@pytest.mark.parametrize("script", [[("idle", 60)], [("walk", 10)] * 6])
def test_someone_who_is_not_at_the_job_has_no_cycle(template, script):
    assert follow(template, performed(script)) == ([], [])
