"""What the bundled model promises."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from calibration.poses import SOLE_PERSON, Poses
from engines.dest.evaluation.metrics import Scoreboard
from engines.dest.model import Model
from research.accuracy import gaps, hardships
from research.accuracy.public_sets import SETS
from research.accuracy.scoring import (
    HARDSHIPS,
    answers,
    changes_of,
    clip_starts,
    evaluated,
    f1,
    falsely_handled,
    found,
    handling_f1,
    pick_error,
    picked_once,
    takes_in,
)
from tests.support.pipeline import edge, json_lines, replay, work, write_take

MODEL = Model.open("warehouse")


@pytest.fixture(scope="module")
def takes(data):
    return takes_in(data / "uw-iom/test")


def test_it_finds_the_actions_of_people_it_never_saw(data):
    rename = "--rename", data / "uw-iom/warehouse-actions.csv"
    (report,) = json_lines(edge("eval", data / "uw-iom/test", *rename, "--json").stdout)
    assert report["f1_50"] >= 90
    assert report["delay"]["model"] <= 0.7
    assert report["unknown"] < 1


@pytest.mark.parametrize("name", ["uw-iom", *SETS])
def test_its_card_has_each_sets_terms_and_none_of_its_test_people(data, name):
    training = MODEL.card.training
    learned = {Path(take).name for take in training["data"] if name in Path(take).parts}
    assert learned == {path.stem for path in (data / name / "train").iterdir()}
    assert not learned & {path.stem for path in (data / name / "test").iterdir()}
    (terms,) = [text for folder, text in training["credit"].items() if name in folder]
    assert "CC BY" in terms or "for research" in terms


def test_it_finds_picks_and_places_with_no_hips_or_legs_and_a_tilt(takes):
    assert handling_f1(MODEL, takes, hardships.at_a_bench) >= 85


def test_it_names_no_hands_action_when_it_sees_no_hand(takes):
    counts = evaluated(MODEL, takes[:2], hardships.hands_hidden).report()["counts"]
    said = {action for action, count in counts.items() if count["found"]}
    assert "walk" in said and said <= {"stand", "walk", "bend", "sit", "unknown"}


def test_other_sensors_show_picks_from_the_floor_and_few_false_ones(data):
    clips = [clip for name in SETS for clip in clip_starts(MODEL, takes_in(data / name / "test"))]
    assert np.mean(picked_once(clips)) >= 0.9
    assert np.mean([wrong for _, wrong in falsely_handled(clips)]) <= 0.02
    assert np.mean(found(clips, "sit_down", "sit")) >= 0.9
    assert np.mean(found(clips, "lieDownFloor", "lie")) >= 0.9


@pytest.mark.parametrize("roll", [0, 90, 180, 270])
def test_someone_who_lies_is_lying_whichever_way_up(roll):
    t, xyz, _ = work(0, 6, 10)
    turn = Rotation.from_euler("zx", [roll, 90], degrees=True).as_matrix()
    take = Poses(t, [SOLE_PERSON] * len(t), np.float32(xyz[[0] * len(t)] @ turn.T))
    assert answers(MODEL, [take]) == {"lie": 100}


@pytest.mark.parametrize(("name", "action"), [("t-pose.trc", "unknown"), ("running.trc", "walk")])
def test_a_t_pose_and_running_are_no_work(data, name, action):
    assert answers(MODEL, takes_in(data / "formats" / name)) == {action: 100}


def test_it_counts_picks(takes):
    assert pick_error(MODEL, takes) <= 5


def test_it_has_not_learned_the_script(takes):
    assert f1(MODEL, takes, hardships.shuffled) >= 87
    assert f1(MODEL, [hardships.joined(takes)]) >= 87


@pytest.mark.parametrize("name", HARDSHIPS)
def test_it_holds_up_on_a_worse_sensor(takes, name):
    allowed = 10 if HARDSHIPS[name] is hardships.legs_hidden else 5
    assert f1(MODEL, takes, HARDSHIPS[name]) >= f1(MODEL, takes) - allowed


def test_heading_place_size_units_and_rate_leave_the_events_alone(takes, tmp_path):
    take, fine = takes[0], np.arange(0, takes[0].t[-1], 1 / 120)
    t, xyz = take.t, take.xyz[:, :15]
    between = np.apply_along_axis(lambda values: np.interp(fine, t, values), 0, xyz)
    forms = {
        "clean": (t, xyz),
        "turned": (t, hardships.turned(replace(take, xyz=xyz), np.random.default_rng(1)).xyz),
        "moved": (t, xyz + np.array([40, -15, 2])),
        "smaller": (t, 0.8 * xyz),
        "millimetres": (t, 1000 * xyz[..., [1, 2, 0]]),
        "faster": (fine, between),
    }
    events = replay(*(write_take(tmp_path / f"{name}.csv", *form) for name, form in forms.items()))

    def frames(source):
        starts = [
            event for event in events if (event["source"], event["kind"]) == (source, "start")
        ]
        current = np.searchsorted([start["t"] for start in starts], t + 0.01) - 1
        return [starts[index]["action"] for index in current]

    for name in list(forms)[1:]:
        board = Scoreboard()
        board.add(frames("clean"), frames(name))
        assert board.scores()["f1_50"] >= 95, name


def test_a_pick_that_is_interrupted_counts_once(takes):
    """The person is lost in the middle of every third pick, and then goes on from there."""
    whole = interrupted = cuts = 0
    evaluation = evaluated(MODEL, [])
    for take in takes:
        starts = [c for c in changes_of(evaluation, take) if c.kind == "start"]
        picks = [c for c in starts if c.action.startswith("pick") and c.reason == "boundary"]
        at = np.array([pick.t + 0.8 for pick in picks[::3]])
        late = replace(take, t=take.t + 1.1 * at.searchsorted(take.t))
        counted = [
            c for c in changes_of(evaluation, late) if (c.kind, c.reason) == ("start", "boundary")
        ]
        whole, cuts = whole + len(picks), cuts + len(at)
        interrupted += sum(change.action.startswith("pick") for change in counted)
    assert abs(interrupted - whole) <= 0.1 * cuts


@pytest.mark.parametrize(
    ("hidden", "renumbered", "most_missed"), [(1.5, False, 0.08), (1.5, True, 0.1), (0, True, 0.03)]
)
def test_picks_are_counted_through_gaps_and_new_numbers(takes, hidden, renumbered, most_missed):
    picks = gaps.count_errors(MODEL, takes, hidden, renumbered, gaps.PHASES[:1])["pick"]
    assert picks["missed"] <= most_missed * picks["labelled"]
    assert picks["false"] <= 0.02 * picks["labelled"]


def test_a_walk_from_another_system_is_walking(data):
    assert answers(MODEL, takes_in(data / "formats/walk.bvh"))["walk"] > 90


def test_kicks_are_unknown_and_no_picks(data):
    said = answers(MODEL, takes_in(data / "precog/test"), "kick")
    assert said["unknown"] > 70
    assert sum(share for action, share in said.items() if action.startswith("pick")) < 5


def test_it_makes_sense_of_the_simulated_worker():
    shifts = (work(seed, 120, rate=30) for seed in range(3))
    takes = [Poses(t, [SOLE_PERSON] * len(t), xyz, (), actions) for t, xyz, actions in shifts]
    report = evaluated(MODEL, takes).report()
    assert report["f1_50"] > 80
    said = {action for action, count in report["counts"].items() if count["found"]}
    assert said - {"unknown"} == {*MODEL.card.actions} - {"sit", "lie"}  # which it never does
