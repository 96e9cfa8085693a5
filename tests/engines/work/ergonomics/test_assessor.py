import json

import msgpack
import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from calibration.poses import JOINT, Poses
from engines.dest.decoding.segmenter import Transition
from engines.work.ergonomics.assessor import Assessor
from engines.work.ergonomics.settings import ErgonomicsSection, ErgonomicsSettings, for_source
from tests.support.people.figure import both, figure, turn

WRISTS = [JOINT["left_wrist"], JOINT["right_wrist"]]
STAND, STOOP = figure(), figure(trunk_flexion=70)


def assess(script, chunk=1, marks=(), **given):
    """`script` has each action with its bodies, at 10 Hz. Its end is told a second late."""
    assessor, records, ends, xyz = Assessor(ErgonomicsSettings(**given), 10), [], {}, []
    for action, bodies in script:
        xyz += bodies
        end = Transition("end", "boundary", action, len(xyz) / 10, 0, 1, None, len(bodies) / 10)
        ends[len(xyz) + 9] = end
    for first in range(0, len(xyz), chunk):
        part = np.array(xyz[first : first + chunk])
        if first in marks:
            assessor.mark(*marks[first])
        assessor.score_frames(Poses(np.zeros(len(part)), ["a"] * len(part), part))
        for n in range(first, first + len(part)):
            task = ("pack", "fill") if n < 50 else None
            records += assessor.step("a", n / 10, n - first, task)
            records += assessor.lifts.apply_transition("a", ends[n], 0) if n in ends else ()
    pending, last, again = assessor.pending("a"), assessor.leave("a"), assessor.leave("a")
    assert (pending, again) == (last, ())
    records += last
    assert json.loads(json.dumps(records, allow_nan=False)) == records
    return msgpack.unpackb(msgpack.packb(records))


def reaching(horizontal, vertical, twist=0, hidden=(), lift=0.0):
    """Out to that point and back, in a room in which the person faces anywhere."""
    bodies = []
    for share in (0, 0.3, 0.6, 1, 1, 1, 0.6, 0.3):
        body = figure()
        target = turn([0, 0, 1], twist) @ [horizontal, 0, vertical]
        body[WRISTS] += share * (target - body[WRISTS].mean(axis=0))
        body[np.isnan(figure(hidden=hidden))] = np.nan
        bodies.append((body @ turn([0, 0, 1], 110).T + [4, -2, lift]).astype(np.float32))
    return bodies


def lifting(pick=(0.5, 0.3, 0), place=(0.4, 1.4, 45), wait=20, **more):
    rest = reaching(0, 1, **more)[:1]
    return [
        ("pick_low", reaching(*pick, **more)), ("carry", rest * 10),
        ("place_high", reaching(*place, **more)), ("stand", rest * wait),
    ]  # fmt: skip


def lifts(*arguments, **given):
    return [record for record in assess(*arguments, **given) if record["type"] == "lift"]


def test_a_posture_record_comes_each_minute_and_on_leaving():
    first, rest = assess(
        [("stand", [STAND] * 30), ("bend", [STOOP] * 600), ("stand", [STAND] * 20)]
    )
    assert (first["t"], first["duration"], rest["t"], rest["duration"]) == (0, 60, 60, 5)
    assert (first["reba"], first["rula"]) == ({"1": 3, "2": 57}, {"2": 3, "4": 57})
    assert (first["worst"], first["bent"], first["bends"]) == (3, 57, [[3, 57]])
    (step,) = first["steps"]
    assert (step["step"], step["duration"], step["reba"]) == ("fill", 5, {"1": 3, "2": 2})
    assert set(first["assumed"]) == {"load", "grip", "wrist", "activity", "vertical"}


def test_what_was_unseen_is_stated_and_counts_as_at_its_worst():
    bodies = [figure(hidden=["left_elbow"])] * 20 + [figure(hidden=["hip", "pelvis"])] * 10
    (record,) = assess([("stand", bodies)], load_kg=0)
    assert (record["duration"], record["reba"], record["least"]["reba"]) == (3, {"4": 2}, {"1": 2})
    assert record["assumed"]["left_arm"] == "unseen for 2 s, and scored as at worst"
    assert record["assumed"]["trunk"] == "unseen for 1 s, and not scored"
    assert "load" not in record["assumed"]


@pytest.mark.parametrize("floor", [0, -1.3])
def test_a_lift_is_measured_where_the_hands_turn_back(floor):
    (lift,) = lifts(lifting(lift=floor))
    assert list(lift["origin_hands"].values()) == pytest.approx([0.5, 0.3, 0], abs=0.002)
    assert list(lift["destination_hands"].values()) == pytest.approx([0.4, 1.4, 45], abs=0.002)
    destination = 23 * (25 / 40) * (1 - 0.003 * 65) * (0.82 + 4.5 / 110) * (1 - 0.0032 * 45)
    assert (lift["t"], lift["rwl"]) == (0, pytest.approx(destination, abs=0.01))
    assert "index" not in lift and {"load", "grip", "frequency"} <= set(lift["assumed"])


def test_a_mark_overrides_the_configs_load_from_then_on():
    marks = {46: ("load_kg", 17.0), 47: ("grip", "poor"), 48: ("grip", "?"), 70: ("load_kg", 1)}
    marks[92] = ("load_kg", None)
    first, second, third = lifts(lifting() * 3, marks=marks, load_kg=4, lifts_per_minute=0.2)
    assert third["load_kg"] == 4
    assert (first["index"], second["load_kg"]) == (round(4 / first["rwl"], 2), 17)
    assert second["rwl"] == pytest.approx(0.9 * first["rwl"], abs=0.01)


def test_frequent_lifts_lower_the_limit():
    first, *_, last = lifts(lifting(wait=74) * 92, chunk=1000)  # six a minute, for 15 minutes
    assert last["rwl"] == pytest.approx(0.75 * first["rwl"], abs=0.01)


def test_a_burst_at_the_start_is_counted_over_15_minutes():
    *_, last = lifts(lifting(wait=11) * 18, chunk=1000)  # 16 a minute
    assert last["lifts_per_minute"] == 18 / 15 and last["rwl"] > 0
    assert "only 1.0 have passed" in last["assumed"]["frequency"]


def test_a_lift_that_was_hidden_or_out_of_reach_never_looks_safe():
    (hidden,) = lifts(lifting(hidden=["left_wrist"]), load_kg=5)
    assert hidden["rwl"] is hidden["index"] is hidden["origin_hands"] is None
    assert "origin_hands" in hidden["assumed"]
    (far,) = lifts(lifting(pick=(0.7, 1)), load_kg=5)
    assert (far["rwl"], far["index"]) == (0, None)


@pytest.mark.parametrize("hidden", [["knee", "ankle"], ["left_ankle"]])
def test_a_lift_with_the_feet_hidden_has_no_limit_but_counts(hidden):
    *_, legless, seen = lifts(lifting(hidden=hidden) * 5 + lifting(), load_kg=5)
    assert legless["rwl"] is legless["index"] is legless["origin_hands"] is None
    assert "legs" in legless["assumed"] and seen["lifts_per_minute"] == 6 / 15


def test_the_end_that_was_seen_bounds_the_limit_or_settles_it():
    unseen_place = lifting(hidden=["ankle"])[2:]
    (near,), (far,) = (lifts(lifting(pick=(h, 0.75))[:2] + unseen_place) for h in (0.5, 0.7))
    assert (near["rwl"], near["rwl_at_most"], far["rwl"]) == (None, 11.5, 0)


@pytest.mark.parametrize("joint", ["left_wrist", "right_ankle"])
def test_a_joint_hidden_at_the_hardest_moment_leaves_no_limit(joint):
    glitch, hidden = lifting(), lifting()
    glitch[2][1][1][JOINT[joint]] = np.nan
    for body in hidden[2][1][3:6]:
        body[JOINT[joint]] = np.nan
    assert lifts(glitch)[0]["rwl"] == lifts(lifting())[0]["rwl"]
    assert lifts(hidden)[0]["rwl"] is None


def test_a_pick_that_began_out_of_view_has_no_limit():
    (action, bodies), *rest = lifting()
    (lift,) = lifts([(action, bodies[6:]), *rest])
    assert lift["rwl"] is lift["origin_hands"] is None


def turned(bodies, degrees, joints=slice(None), walked=0.0):
    """About the point between the feet."""
    result = np.array(bodies)
    middle = np.float32([4, -2, 0])
    result[:, joints] = (result[:, joints] - middle) @ turn([0, 0, 1], degrees).T + middle
    return list(result + np.float32([walked, 0, 0]))


def test_a_pelvis_that_turns_with_the_load_hides_no_twist():
    above_knees = [index for name, index in JOINT.items() if not name.endswith(("knee", "ankle"))]
    square = lifting(place=(0.4, 1.4, 0))
    (lift,) = lifts([(action, turned(bodies, 60, above_knees)) for action, bodies in square])
    assert lift["origin_hands"]["twist"] == pytest.approx(60, abs=0.1)
    assert lift["rwl"] == pytest.approx(lifts(square)[0]["rwl"] * (1 - 0.0032 * 60), abs=0.01)


@pytest.mark.parametrize(("degrees", "walked", "twist"), [(90, 0, 90), (180, 0, 135), (90, 2, 0)])
def test_a_turn_on_the_spot_counts_as_twist_and_a_walk_does_not(degrees, walked, twist):
    pick, *rest = lifting(place=(0.4, 1.4, 0))
    (lift,) = lifts([pick, *((a, turned(bodies, degrees, walked=walked)) for a, bodies in rest)])
    assert lift["destination_hands"]["twist"] == pytest.approx(twist, abs=0.1)
    assert lift["rwl"] > 0 and ("pivot" in lift["assumed"]) == bool(twist)


@pytest.mark.parametrize(
    ("name", "unseen", "walked", "found"),
    [("a", 2, 3, 1), ("b", 2, 0, 1), ("b", 2, 3, 0), ("a", 9, 0, 0)],
)
def test_a_load_stays_in_hand_through_a_short_gap_or_a_new_number(name, unseen, walked, found):
    assessor, records, t = Assessor(ErgonomicsSettings(), 10), [], 0.0
    for person, script, away in (("a", lifting()[:2], 0), (name, lifting()[1:], walked)):
        for action, bodies in script:
            for body in turned(bodies, 0, walked=away):
                assessor.score_frames(Poses(np.array([t]), [person], body[None]))
                assessor.step(person, t, 0)
                t += 0.1
            end = Transition("end", "boundary", action, t, t, 1, None, len(bodies) / 10)
            records += assessor.lifts.apply_transition(person, end, 0)
        assessor.leave(person)
        t += unseen
    assert [lift["origin_hands"]["vertical"] for lift in records] == [0.3] * found


def test_one_stray_frame_or_a_pick_with_two_names_changes_no_lift():
    script = lifting()
    script[0][1][1][WRISTS] += 0.9
    script.insert(1, ("pick_mid", reaching(0.3, 0.9)))
    (lift,), (plain,) = lifts(script), lifts(lifting())
    assert (lift["t"], lift["rwl"]) == (0, plain["rwl"])
    assert not lifts(lifting()[1:])


def test_records_do_not_depend_on_how_rows_are_batched():
    script = [("bend", [figure(trunk_flexion=n, **both(arm_elevation=n)) for n in range(90)])]
    script = (script + lifting()) * 6
    assert assess(script) == assess(script, chunk=7) == assess(script, chunk=10_000)


def test_a_sources_entry_overrides_the_one_for_all():
    read = TypeAdapter(ErgonomicsSection).validate_python
    entries = read([{"source": "dock", "load_kg": 20}, {"load_kg": 2, "grip": "fair"}])
    dock, bench = (for_source(entries, name) for name in ("dock", "bench"))
    assert (dock.load_kg, dock.grip, bench.load_kg) == (20, "fair", 2)
    assert for_source(read({"pick": "grab*"}), "dock").pick == ("grab*",)
    with pytest.raises(ValidationError, match="same `source`"):
        read([{}, {}])
