import json

import pytest

from engines.work.ergonomics.lifts.pace import PACE_KEY, Pace

MINUTE, HOUR, EPOCH = 60, 3600, 1e9


class Shift:
    """Lifts at one source, whose pace is saved through JSON as in a journal."""

    def __init__(self):
        self.pace, self.saved, self.t, self.offset = Pace(), {}, 0.0, EPOCH
        self.pace.appear("a", 0.0)

    def lift(self, minutes, every=10, person="a", place=(0, 0)):
        """Returns the workload at the first lift and at the last."""
        found = []
        for _ in range(max(round(minutes * MINUTE / every), 1)):
            self.t += every
            found.append(self.pace.add(person, self.t, self.t + self.offset, place))
        self.saved |= json.loads(json.dumps(self.pace.unsaved()))
        return found[0], found[-1]

    def restart(self, down=0, clock_restarts=False):
        self.t += down
        if clock_restarts:
            self.t, self.offset = 0.0, self.offset + self.t
        self.pace = Pace.restore({key: state for key, state in self.saved.items() if state})
        self.pace.appear("a", self.t)


def test_the_frequency_is_the_count_over_15_minutes():
    shift = Shift()
    assert shift.lift(1, every=3)[1].lifts_per_minute == pytest.approx(20 / 15)
    assert shift.lift(16)[1].lifts_per_minute == 6
    assert shift.lift(16, every=60)[1].lifts_per_minute == 1


@pytest.mark.parametrize(
    ("work", "rest", "recovered"),
    [
        (20, 21, True), (50, 31, False), (50, 51, True), (90, 25, False), (90, 28, True),
        (150, 31, False), (150, 7 * 60, False), (150, 8 * 60, True), (2, 9, False),
    ],
)  # fmt: skip
def test_only_a_sufficient_rest_ends_a_work_period(work, rest, recovered):
    shift = Shift()
    _, before = shift.lift(work, every=30)
    shift.t += rest * MINUTE
    after, _ = shift.lift(0, every=30)
    assert (after == (0.2, 0)) if recovered else after.hours >= before.hours


def test_a_short_rest_keeps_the_frequency_and_adds_no_hours():
    shift = Shift()
    shift.lift(50)
    shift.t += 31 * MINUTE
    first, last = shift.lift(20)
    assert (first.lifts_per_minute, last.lifts_per_minute) == (6, 6)
    assert last.hours == pytest.approx(70 / 60, abs=0.01)


@pytest.mark.parametrize("clock_restarts", [False, True])
@pytest.mark.parametrize("down", [2, 5 * MINUTE, HOUR])
def test_a_restart_keeps_the_pace_and_is_no_rest(down, clock_restarts):
    shift = Shift()
    _, before = shift.lift(20)
    shift.restart(down, clock_restarts)
    after, later = shift.lift(10)
    assert after.lifts_per_minute == later.lifts_per_minute == 6 and after.hours >= before.hours


def test_a_night_with_the_pipeline_stopped_ends_the_work_period():
    shift = Shift()
    shift.lift(150, every=60)
    shift.restart(14 * HOUR, clock_restarts=True)
    assert shift.lift(0)[0] == (0.2, 0)


def test_a_clock_that_is_set_back_keeps_the_pace():
    shift = Shift()
    _, before = shift.lift(20)
    shift.t = 0.0
    after, later = shift.lift(16)
    assert after.hours == before.hours and later.lifts_per_minute == 6


def test_a_source_that_runs_faster_than_real_time_is_timed_by_its_own_clock():
    pace = Pace()
    workloads = [pace.add("a", t, EPOCH + t / 600) for t in range(0, 2 * HOUR + 1, MINUTE)]
    assert workloads[-1] == (1, 2)


def test_a_new_track_number_carries_the_count_on():
    shift, name = Shift(), "a"
    for number in range(20):
        shift.pace.leave(name, shift.t)
        shift.pace.appear(name := str(number), shift.t + 1)
        _, last = shift.lift(1, person=name)
    assert last.lifts_per_minute == 6 and shift.saved.keys() == {PACE_KEY, f"{PACE_KEY} 0"}


def test_two_workers_keep_their_own_counts_also_when_a_restart_swaps_their_numbers():
    def minute(busy, slow):
        return shift.lift(0, 10, slow, (5, 0))[1], shift.lift(50 / 60, 10, busy, (0, 0))[1]

    shift = Shift()
    shift.pace.appear("b", 0.0)
    for _ in range(16):
        before = minute("a", "b")
    shift.restart()
    shift.pace.appear("b", shift.t)
    assert [one.lifts_per_minute for one in (*before, *minute("b", "a"))] == [1, 5, 1, 5]


def test_a_bystander_takes_no_count_from_a_worker_who_steps_out():
    shift = Shift()
    shift.pace.appear("b", 0.0)
    shift.lift(15)
    shift.pace.leave("a", shift.t)
    assert shift.lift(0, person="b")[0].lifts_per_minute == 0.2
    shift.pace.appear("c", shift.t)
    assert shift.lift(0, person="c")[0].lifts_per_minute == 6
