"""An action is counted once through a short gap or a new track number."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from calibration.poses import Poses
from edge.report.spans import Roles, pair
from engines.dest.features.presence import BEGIN, LOST
from engines.processor import PacketProcessor
from engines.runtimes import open_runtime
from engines.runtimes.scorer import Scorer
from engines.stages.packet import SILENCE
from engines.stages.spec import SourceSpec
from research.accuracy.gaps import interrupted
from tests.engines.dest.test_features import MODEL, steps_of
from tests.support.people.shop_floor import Bench, assert_paired, poses_of
from tests.support.pipeline import assert_whole, replay, work, write_take

SOURCE = SourceSpec("tracker", "live", dated=True)
BODY = work(0, 1)[1][0]


@cache
def scorer_of(runtime):
    return Scorer(MODEL.card, open_runtime(runtime, MODEL))


@cache
def worker(rate=10):
    return poses_of(*work(0, 60, rate=rate)[:2])


def events_of(*parts, runtime="numba"):
    """A part is frames, or SILENCE."""
    processor = PacketProcessor([SOURCE], MODEL, scorer=scorer_of(runtime), work=False)
    events, unix = [], 1e9
    for part in parts:
        if part is SILENCE:
            events += processor.silence("tracker", unix).events
        else:
            events += processor.feed("tracker", part, unix := 1e9 + part.t[0]).events
    return [event.to_message() for event in events + processor.stop("tracker", unix).events]


def handling(events):
    counted = (e["action"] for e in events if (e["kind"], e["reason"]) == ("start", "boundary"))
    return [action.split("_")[0] for action in counted if action.startswith(("pick", "place"))]


def story(events):
    return [[e[key] for key in ("kind", "reason", "person", "action", "t")] for e in events]


def in_place(poses):
    """The worker's walks are taken out, so that they work on one spot."""
    return replace(poses, xyz=poses.xyz - poses.xyz[:, :1] * np.float32([1, 1, 0]))


def joins(*tracks):
    """Each track is a name, its first and last time, its X, and perhaps its size."""
    rows = sorted(
        (round(t, 1), name, BODY * (size or [1])[0] + [x, 0, 0])
        for name, first, last, x, *size in tracks
        for t in np.arange(first, last + 0.01, 0.1)
    )
    times, people, xyz = zip(*rows, strict=True)
    moments = steps_of(times, xyz, list(people)).moments
    return [(moment.continues, moment.person) for moment in moments if moment.continues]


@pytest.mark.parametrize("rate", [10, 25])
@pytest.mark.parametrize(
    ("hidden", "renumbered", "empty_rows"),
    [
        (1.5, False, False),
        (1.5, False, True),
        (0, True, False),
        (0.5, True, True),
        (1.5, True, False),
    ],
)
def test_each_action_is_counted_once_and_in_time(rate, hidden, renumbered, empty_rows):
    take = in_place(worker(rate))
    whole, errors = handling(events_of(take)), 0
    assert len(whole) == 16
    for phase in (1.0, 3.0, 5.0, 7.0):
        events = events_of(interrupted(take, hidden, renumbered, phase, empty_rows))
        errors += sum(abs(handling(events).count(kind) - whole.count(kind)) for kind in {*whole})
        assert_whole(events)
        assert sum(event["reason"] == "lost" for event in events) == 6
        for event in (event for event in events if event["reason"] == "boundary"):
            assert 0 <= event["seen"] - event["t"] <= MODEL.card.delay + 1 / rate + 1e-6
    assert errors <= (2 if hidden > 1 else 0)  # of 64: a whole action can fit in such a gap


def test_an_action_that_began_out_of_sight_starts_late_and_says_so():
    take = worker()
    pick = next(e for e in events_of(take) if e["action"].startswith("pick") and e["t"] > 40)
    gone, back = round(pick["t"] * 10) - 8, round(pick["t"] * 10) + 7
    events = events_of(take[:gone], take[back:])
    start, end = (e for e in events if e.get("late") and e["action"].startswith("pick"))
    assert (start["action"], start["reason"], end["kind"]) == (pick["action"], "boundary", "end")
    assert take.t[back] < start["t"] < take.t[back + 3]
    assert not any("late" in event for event in events_of(take))


def test_a_place_whose_height_is_misjudged_in_a_gap_is_one_place():
    take = in_place(worker())[:90]
    assert handling(events_of(interrupted(take, 1.5, phase=5.3))) == ["pick", "place"]


def test_a_pause_out_of_sight_does_not_split_an_action():
    take = worker()
    starts = [e["t"] for e in events_of(take) if e["kind"] == "start" and "pick" in e["action"]]
    paused = replace(take, t=take.t + 2 * np.add(starts, 0.75).searchsorted(take.t))
    assert handling(events_of(paused)) == handling(events_of(take))
    assert sum(m.missed == 0 for m in steps_of(paused.t, paused.xyz).moments if m.continues) >= 6


def test_batching_silence_and_the_runtime_change_nothing():
    take = interrupted(worker()[:300], 1.5, phase=5.3)
    cuts = [0, *(np.flatnonzero(np.diff(take.t) > 1) + 1), len(take)]
    silent = [
        part for at in range(len(cuts) - 1) for part in (take[cuts[at] : cuts[at + 1]], SILENCE)
    ]
    expected = story(events_of(take, SILENCE))
    assert story(events_of(*silent)) == expected
    assert story(events_of(*(take[row : row + 1] for row in range(len(take))), SILENCE)) == expected
    assert story(events_of(take, SILENCE, runtime="onnxruntime")) == expected


def test_the_nodes_give_the_same_events(tmp_path):
    take = interrupted(in_place(worker()), 1.5, True, 5.3, empty_rows=True)
    events = replay(write_take(tmp_path / "take.csv", take.t, take.xyz, people=take.person))
    assert story(events) == story(events_of(take))
    assert any(event.get("late") for event in events)


def test_a_report_counts_a_late_action_and_does_not_time_it():
    events = events_of(interrupted(worker(), 1.5, phase=3.5))
    spans = pair(events, lambda event: event["time"], Roles())
    late = np.array([event.get("late", False) for event in events if event["kind"] == "start"])
    assert (late & spans.playing("pick")).any() and spans.rows["counted"][late].all()
    assert not spans.rows["whole"][late].any() and np.isnan(spans.rows["cycle"][late]).all()


@pytest.mark.parametrize(("hidden", "renumbered"), [(1.5, False), (0, True), (1.5, True)])
def test_a_rule_counts_each_pick_once(hidden, renumbered):
    rules = [{"name": str(n), "action": "pick_*", "over": n, "within": 600} for n in (7, 8)]
    take = interrupted(in_place(worker()), hidden, renumbered, phase=3.0)  # eight picks
    alerts = Bench(rules=rules).see(take).stop().of("alert")
    assert [alert["rule"] for alert in alerts if alert["state"] == "raised"] == ["7"]
    assert_paired(alerts)


def test_two_workers_who_are_renumbered_together_keep_their_own_counts():
    one = in_place(worker())
    other = in_place(poses_of(*work(1, 60)[:2]))
    other = replace(other, xyz=other.xyz + np.float32([1.5, 0, 0]))
    left, right = (interrupted(take, 1.5, True, 5.3) for take in (one, other))
    right = replace(right, person=[f"right-{name}" for name in right.person])
    rows = (take[row : row + 1] for row in range(len(left)) for take in (right, left))
    events = events_of(Poses.join(list(rows)))
    for alone in (left, right):
        own = [event for event in events if event["person"] in alone.person]
        assert sorted(story(own)) == sorted(story(events_of(alone)))


def test_a_gap_is_still_a_loss_and_an_arrival():
    take = interrupted(worker()[:80], 1.5, phase=2)
    moments = steps_of(take.t, take.xyz).moments
    changes = [(m.kind, m.t) for m in moments if m.kind in (BEGIN, LOST)]
    assert changes == [(BEGIN, 0), (LOST, 1.9), (BEGIN, 3.5)]
    assert [(m.t, m.missed) for m in moments if m.continues] == [(3.5, 15)]


A = ("a", 0, 2, 0)


@pytest.mark.parametrize(
    ("tracks", "joined"),
    [
        pytest.param([A, ("b", 2.1, 4, 0.1)], [("a", "b")], id="the next frame"),
        pytest.param([A, ("b", 3.6, 5, 0.6)], [("a", "b")], id="a step aside"),
        pytest.param([A, ("b", 1.6, 4, 0.1)], [("a", "b")], id="shown twice for a moment"),
        pytest.param([A, ("a", 4.9, 6, 3)], [("a", "a")], id="their own name"),
        pytest.param(
            [A, ("b", 2.1, 2.4, 0), ("a", 2.5, 4, 0)], [("a", "b"), ("b", "a")], id="and back"
        ),
        pytest.param([A, ("a", 5, 6, 0)], [], id="a long gap"),
        pytest.param([A, ("b", 5, 6, 0)], [], id="a long gap and a new number"),
        pytest.param([A, ("b", 2.1, 4, 0.6)], [], id="too far for one frame"),
        pytest.param([A, ("b", 3.6, 5, 1)], [], id="the next bench"),
        pytest.param([A, ("b", 2.1, 4, 0, 0.85)], [], id="a smaller person"),
        pytest.param([A, ("b", 1.8, 4, 0.4)], [], id="seen side by side"),
        pytest.param([A, ("b", 0.5, 4, 0.1)], [], id="seen together for long"),
        pytest.param([("z", 0, 4, 0), ("b", 2, 4, 0)], [], id="whose row comes first"),
        pytest.param([A, ("c", 0, 2, 0.6), ("b", 3.6, 5, 0.3)], [], id="one of two"),
        pytest.param([A, ("b", 3.6, 5, -0.3), ("c", 3.6, 5, 0.3)], [], id="two for one"),
        pytest.param(
            [("z", 0, 2, 0), ("b", 3.6, 5, 0), ("z", 3.6, 5, 1)],
            [("z", "z")],
            id="beside its owner",
        ),
        pytest.param([("a", t, t, 0) for t in range(0, 12, 2)], [], id="only glimpses"),
    ],
)
def test_only_the_same_person_is_continued(tracks, joined):
    assert joins(*tracks) == joined


def test_people_who_come_and_go_leave_no_slots_behind():
    times = np.arange(3000) / 10
    places = BODY + (times // 1 % 7)[:, None, None] * [5, 0, 0]
    moments = steps_of(times, places, [str(int(t)) for t in times]).moments
    assert max(moment.slot for moment in moments) <= 5
