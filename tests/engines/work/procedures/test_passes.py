import csv
import random

import pytest

from engines.work.procedures.order import StepOrder
from engines.work.procedures.passes import PassTracker
from engines.work.settings import Procedure

LETTERS = [*"abcde", "_"]


def follow(steps, spans, actions=LETTERS, **settings):
    """Each span is an action and its seconds. An action of None is time out of sight."""
    procedure = Procedure.model_validate({"name": "p", "steps": steps, **settings})
    passes, found, tick = PassTracker(StepOrder(procedure, actions, {}), 0.1), [], 0
    for action, seconds in spans:
        ticks = range(tick, tick := tick + round(seconds * 10))
        if action is None:
            found += passes.lose_sight()
            continue
        chances = [float(action == each) for each in actions]
        found += [f | {"sent": n / 10} for n in ticks for f in passes.step(n / 10, chances)]
    found += passes.close(tick / 10, "stopped")
    return [f for f in found if f["type"] == "cycle"], [f for f in found if f["type"] == "alert"]


def script(letters):
    return [(None if letter == "?" else letter, 3) for letter in f"_{letters}_"]


def blamed(alerts):
    return "".join(alert["step"] for alert in alerts if alert["state"] == "raised")


def taken(cycles):
    return " ".join("".join(step["name"] for step in cycle["steps"]) for cycle in cycles)


OPTIONAL = ["a", {"action": "b", "optional": True}, "c", {"action": "d", "optional": True}]
FREE = ["a", {"any_order": ["b", "c", "d"]}, "e"]


@pytest.mark.parametrize(
    ("steps", "done", "cycles", "alerts", "repeated"),
    [
        ("abcd", "abcdabcd", "abcd abcd", "", ""),
        ("abcd", "a_b_e_c_d", "abcd", "", ""),
        ("abcd", "abdabcd", "abd abcd", "c", ""),
        ("abcd", "adabcd", "ad abcd", "bc", ""),
        ("abcd", "abcabcd", "abc abcd", "d", ""),
        ("abcd", "abcdbcd", "abcd bcd", "a", ""),
        ("abcd", "abcbcd", "abcbcd", "", "bc"),
        ("abcd", "ababcd", "ababcd", "", "ab"),
        ("abc", "ababc", "ab abc", "c", ""),
        ("abab", "abababab", "abab abab", "", ""),
        ("aab", "a_aba_b", "aab ab", "a", ""),
        ("a", "a_a_a", "a a a", "", ""),
        (OPTIONAL, "abcdacabc", "abcd ac abc", "", ""),
        (FREE, "abcdeadbce", "abcde adbce", "", ""),
        (FREE, "adbe", "adbe", "c", ""),
        (FREE, "abcbde", "abcbde", "", "b"),
        (["a", {"any_order": ["b", "c"]}], "acbabc", "acb abc", "", ""),
        (["a", "[bc]", "d"], "abdacd", "a[bc]d a[bc]d", "", ""),
    ],
)
def test_the_steps_are_read_as_a_person_would(steps, done, cycles, alerts, repeated):
    found, raised = follow(list(steps), script(done))
    assert (taken(found), blamed(raised)) == (cycles, alerts)
    assert "".join(name for cycle in found for name in cycle["repeated"]) == repeated
    assert "".join(name for cycle in found for name in cycle["skipped"]) == alerts
    assert all(cycle["complete"] == (not cycle["skipped"]) for cycle in found)
    assert len(raised) == 2 * len(alerts)


def test_a_cycle_has_each_steps_time_and_is_sent_soon_after_the_last():
    (cycle,), _ = follow(["a", "b"], [("_", 1), ("a", 2), ("_", 5), ("b", 4), ("_", 30)])
    assert [tuple(step.values()) for step in cycle["steps"]] == [("a", 1, 2), ("b", 8, 4)]
    assert (cycle["t"], cycle["duration"], cycle["reason"]) == (1, 11, "finished")
    assert cycle["sent"] < 14


def test_flickers_are_no_fault_and_do_not_hide_one():
    rng, spans = random.Random(0), [("_", 2)]
    for letter in "abcde" * 10 + "abde":
        for _ in range(3):
            spans += [(letter, 1.2), (rng.choice(LETTERS), rng.choice([0.1, 0.2, 0.3]))]
    cycles, alerts = follow(list("abcde"), spans)
    assert taken(cycles) == "abcde " * 10 + "abde"
    assert blamed(alerts) == "c"


def test_a_skip_is_told_while_it_can_be_put_right_and_cleared_when_it_is():
    (cycle,), (raised, cleared) = follow(list("abcd"), script("acbd"))
    assert (raised["step"], raised["cause"], raised["t"]) == ("b", "skipped", 6)
    assert raised["sent"] < 8
    assert (cleared["t"], cleared["reason"]) == (9, "resolved")
    assert cycle["complete"] and not cycle["skipped"] and not cycle["repeated"]


def test_an_overlong_step_is_told_while_it_goes_on():
    steps = ["a", {"action": "b", "max": 5}]
    _, alerts = follow(steps, [*script("ab"), ("a", 3), ("b", 20), ("_", 3)])
    assert [(a["cause"], a["state"], a["t"]) for a in alerts] == [
        ("overtime", "raised", 20),
        ("overtime", "cleared", 35),
    ]
    assert alerts[0]["sent"] == 20


def test_what_passed_out_of_sight_is_unseen_and_not_skipped():
    cycles, alerts = follow(list("abcd"), script("ab?bcdab?d"))
    assert taken(cycles) == "abcd abd" and not alerts
    assert [(c["complete"], c["unseen"]) for c in cycles] == [(False, []), (False, ["c"])]
    assert blamed(follow(list("abcd"), script("a?abd"))[1]) == "c"


@pytest.mark.parametrize("spans", [script("bcdabcd"), script("bcdabcd")[1:]])
def test_someone_first_seen_in_the_middle_is_not_blamed_for_the_start(spans):
    cycles, alerts = follow(list("abcd"), spans)
    assert [cycle["unseen"] for cycle in cycles] == [["a"], []] and not alerts


def test_a_pass_that_is_left_says_why_and_blames_nothing():
    cycles, alerts = follow(list("abc"), [*script("ab"), ("_", 30), *script("a")], timeout=20)
    assert [(c["complete"], c["reason"]) for c in cycles] == [
        (False, "timeout"),
        (False, "stopped"),
    ]
    assert not alerts


@pytest.fixture(scope="module")
def packing(data):
    with (data / "openpack/operations.csv").open() as file:
        rows = list(csv.DictReader(file))
    actions = list(dict.fromkeys(row["action"] for row in rows))

    def run(rows_of, without=()):
        spans, last = [("", 1)], None
        for row in (row for row in rows if int(row["box"]) in rows_of):
            start, end = float(row["start"]), float(row["end"])
            spans += [("", start - (last or start))]
            spans += [(row["action"], end - start)] * ((int(row["box"]), row["action"]) != without)
            last = end
        steps = [*actions[:-1], {"action": actions[-1], "optional": True}]
        return follow(steps, spans, actions)

    return actions, run


def test_a_real_packer_makes_twenty_cycles_and_no_alert(packing):
    cycles, alerts = packing[1](range(1, 21))
    assert len(cycles) == 20 and all(cycle["complete"] for cycle in cycles) and not alerts
    assert [box for box, cycle in enumerate(cycles, 1) if cycle["repeated"]] == [5, 8, 10, 15]


@pytest.mark.parametrize("box", range(1, 21))
def test_any_required_step_taken_from_a_real_box_is_named(packing, box):
    actions, run = packing
    boxes = range(max(box - 1, 1), min(box + 2, 21))
    for action in actions[:-1]:
        cycles, alerts = run(boxes, without=(box, action))
        if (box, action) == (1, actions[0]):  # it may have been done before the record began
            assert not alerts and cycles[0]["unseen"] == [action]
            continue
        assert blamed(alerts) == action
        assert [cycle["skipped"] for cycle in cycles] == [[action] * (n == box) for n in boxes]
