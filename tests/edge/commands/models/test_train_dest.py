import json
import shutil
import subprocess
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from calibration.poses import JOINT, SOLE_PERSON, Poses
from edge.training.dataset import (
    LabelledTake,
    data_sets,
    fill_gaps,
    hold_out,
    read_takes,
    review_labels,
)
from engines.dest.confidence import calibration_error, fit_scaling, scaled
from engines.dest.model import Model
from engines.dest.training.hyperparameters import choose_rate_and_delay, extended_layout
from engines.errors import InputError
from engines.model_folder import WEIGHTS
from nodes.files.hints import Hints
from tests.support.pipeline import EDGE, edge, json_lines, replay, until, work, write_take

TINY = [part for s in ("channels=32", "layers=3", "refine_layers=1") for part in ("--shape", s)]


def own_name(action):
    return {"walk": "go", "carry": "go", "stand": "wait"}.get(action, action.split("_")[-1])


def poses(seed=0, seconds=60, rate=10, name=own_name):
    t, xyz, actions = work(seed, seconds, rate)
    return Poses(t, [SOLE_PERSON] * len(t), xyz, (), list(map(name, actions)))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for person in range(4):
        for day in range(2):
            take = poses(2 * person + day)
            write_take(folder / f"p{person}-day{day}.csv", take.t, take.xyz, take.action)
    write_take(folder / "p9-nobody.csv", take.t, take.xyz * np.nan, ["ghost"] * len(take))
    return folder


def test_a_folder_becomes_a_model_that_runs_even_if_its_training_was_killed(site, tmp_path):
    arguments = "train", "dest", site, "--steps", 150, *TINY, "--json", "--out"
    done = edge(*arguments, tmp_path / "a/model")
    (scores,), card = json_lines(done.stdout), Model.open(str(tmp_path / "a/model")).card
    assert scores["accuracy"] > 60
    assert (
        set(scores["counts"]) >= set(card.actions) == {"go", "wait", "bend", "low", "mid", "high"}
    )
    assert card.training["validation"] == ["p2-day0", "p2-day1"]
    assert not {"p2-day0", "p9-nobody"} & set(card.training["data"])
    assert {path.name for path in (tmp_path / "a/model").iterdir()} == {
        "card.json", "weights.safetensors", "step.onnx", "confusion.png",
    }  # fmt: skip
    said = {e["action"] for e in replay(site / "p2-day0.csv", "--model", tmp_path / "a/model")}
    assert {"go", "mid"} <= said <= set(card.outcomes)

    again = tmp_path / "b/model"
    with subprocess.Popen([*EDGE, *map(str, arguments), again], stderr=subprocess.DEVNULL) as run:
        until(lambda: list(again.glob("checkpoint-*.safetensors")))
        run.kill()
    assert "resuming at step" in edge(*arguments, again).stderr
    assert (again / WEIGHTS).read_bytes() == (tmp_path / "a/model" / WEIGHTS).read_bytes()


def test_fine_tuning_learns_new_actions_in_a_few_steps(site, tmp_path):
    arguments = "train", "dest", site, "--steps", 30, "--json", "--out", tmp_path
    done = edge(*arguments, "--from", "warehouse", "--delay", 0.7)
    (tuned,) = json_lines(done.stdout)
    assert "will not know carry, " in done.stderr
    assert (
        json.loads((tmp_path / "card.json").read_text())["training"]["from"]["name"] == "warehouse"
    )
    (fresh,) = json_lines(edge(*arguments, "--delay", 0.7).stdout)
    assert tuned["accuracy"] > fresh["accuracy"] + 5


def stretching(seed):
    """A worker who holds one arm out to the side for 2 s of a pause, which alone is labelled."""
    t, xyz, _ = work(seed, 20, 10)
    shoulder, elbow, wrist = (JOINT[f"left_{name}"] for name in ("shoulder", "elbow", "wrist"))
    pause = xyz[[0] * 40]
    out = pause[0, shoulder] - pause[0, JOINT["right_shoulder"]]
    pause[10:30, [elbow, wrist]] = pause[0, shoulder] + np.outer([0.75, 1.45], out)
    labels = [""] * 10 + ["signal"] * 20 + [""] * (10 + len(t))
    return np.arange(len(labels)) / 10, np.concatenate([pause, xyz]), labels


def test_an_action_is_added_from_one_example_in_each_take_and_the_others_are_kept(tmp_path):
    takes = [write_take(tmp_path / f"p{seed}.csv", *stretching(seed)) for seed in range(4)]
    out = tmp_path / "model"
    done = edge("train", "dest", *takes[:3], "--add-to", "warehouse", "--steps", 150, "--out", out)
    assert done.stdout.splitlines()[1].split()[:3] == ["signal", "3", "0.0"]
    assert Model.open(str(out)).card.actions == sorted(
        [*Model.open("warehouse").card.actions, "signal"]
    )
    before, after = (
        [e["action"] for e in replay(takes[3], "--model", model) if e["kind"] == "start"]
        for model in ("warehouse", out)
    )
    assert after.count("signal") == 1
    handling = [[a for a in said if a.startswith(("pick", "place"))] for said in (before, after)]
    assert handling[0] == handling[1] != []


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--add-to", "warehouse", "--from", "warehouse"], "only one"),
        (["--add-to", "warehouse", "--delay", 0], "keeps its delay"),
        (["--share", 1, "--share", 2], "one --share for each"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(site, tmp_path, flags, cause):
    assert cause in edge("train", "dest", site, *flags, "--out", tmp_path, status=2).stderr


def test_people_are_held_out_of_every_set_and_never_learned_from_in_another():
    people = {"big": range(12), "small": range(3), "apart": range(20, 24)}
    takes = [
        LabelledTake("", poses(seconds=1), str(n), name) for name in people for n in people[name]
    ]
    learn, held = hold_out(takes, 0.25)
    assert Counter(take.set for take in held) == {"big": 3, "small": 1, "apart": 1}
    assert not {take.who for take in learn} & {take.who for take in held}


def test_a_folder_is_a_set_unless_it_is_a_person(site, tmp_path):
    person = shutil.copytree(site, tmp_path / "p07")
    assert data_sets([site, person, site / "p0-day0.csv"]) == [str(site), ""]


def test_a_partial_label_makes_no_class_of_its_own():
    take = LabelledTake("a", poses(), None)
    rename = {"go": "walk|run", "wait": "not:low|mid", "high": "mid"}
    assert review_labels([take], rename) == {
        "bend": "bend", "high": "mid", "low": "low",
        "run": "run", "walk": "walk", "unknown": "unknown",
    }  # fmt: skip


def test_an_offline_model_is_scored_but_cannot_run(site, tmp_path):
    edge(
        "train",
        "dest",
        site,
        "--minutes",
        0.02,
        *TINY,
        "--shape",
        "causal=false",
        "--out",
        tmp_path,
    )
    (report,) = json_lines(edge("eval", site / "p0-day0.csv", "--model", tmp_path, "--json").stdout)
    assert report["accuracy"] > 0
    assert "causal" in edge("replay", site / "p0-day0.csv", "--model", tmp_path, status=2).stderr


def test_recordings_with_no_labels_are_refused(tmp_path):
    write_take(tmp_path / "a.csv", *work(0, 5)[:2])
    with pytest.raises(InputError, match="nobody in it is labelled"):
        read_takes([tmp_path], Hints())


def test_doubtful_labels_are_reported_before_training(caplog):
    names = [
        "Pick up",
        "pick_up",
        "carry",
        "cary",
        "walk",
        "walking",
        "bin 1",
        "bin 2",
        "left",
        "lift",
    ]
    take = poses()
    labels = [names[row // 5 % len(names)] for row in range(len(take) - 5)] + ["rare"] * 5
    review_labels([LabelledTake("a", replace(take, action=labels), None)], {})
    warned = [r.args[:2] for r in caplog.records if r.levelname == "WARNING"]
    assert warned == [("rare", 1), ("Pick up", "pick_up"), ("carry", "cary"), ("walk", "walking")]


@pytest.mark.parametrize(
    ("dropped", "flag", "gap"),
    [
        ({"bend"}, None, ""),
        ({"go", "wait", "mid", "bend"}, None, "unknown"),
        ({"bend"}, "rest", "rest"),
    ],
)
def test_gaps_are_learned_where_labels_mark_only_what_matters(dropped, flag, gap):
    take = poses(seconds=200, name=lambda a: "" if own_name(a) in dropped else own_name(a))
    (filled,) = fill_gaps([LabelledTake("a", take, None)], flag)
    first, *_, last = np.flatnonzero(np.array(take.action) != "")
    assert {filled.poses.action[row] for row in range(first, last) if not take.action[row]} == {gap}
    assert not any(filled.poses.action[:first])


def test_recordings_or_an_end_are_held_out_with_a_warning_where_people_are_not_told(caplog):
    takes = [LabelledTake(name, poses(), None) for name in "abcd"]
    assert [[take.name for take in part] for part in hold_out(takes, 0.25)] == [list("abd"), ["c"]]
    assert "who is who" in caplog.text
    (learn,), (held,) = hold_out(takes[:1], 0.25)
    assert (learn.poses.t[-1], held.poses.t[0]) == (44.9, 45)


def test_nothing_is_held_out_of_one_cycle_whose_steps_each_come_once(caplog):
    take = LabelledTake(
        "a", replace(poses(), action=[f"step{row // 50}" for row in range(600)]), None
    )
    assert hold_out([take], 0.25) == ([take], [])
    assert "every example of step10, step11, step9" in caplog.text


def test_quick_actions_get_a_higher_rate_and_a_shorter_delay():
    slow = poses(rate=30)
    assert choose_rate_and_delay([replace(slow, t=slow.t * 2)]) == (10, 0.7)
    assert choose_rate_and_delay([replace(slow, t=slow.t / 4)]) == (30, 0.3)


def test_a_further_joint_hangs_from_the_one_that_it_moves_with():
    take = poses()
    wrist, elbow = (take.xyz[:, take.names.index(f"left_{n}")] for n in ("wrist", "elbow"))
    hand = wrist + 0.3 * (wrist - elbow)
    take = replace(take, xyz=np.concatenate([take.xyz, hand[:, None]], axis=1), extra=("Hand",))
    grown = {bone.joint: bone.parent for bone in extended_layout([take], ["all"])[14:]}
    assert grown == {"Hand": "left_wrist", "head": "neck"}
    with pytest.raises(InputError, match="choose from all, head, Hand"):
        extended_layout([take], ["tail"])


def test_scaling_makes_an_overconfident_model_honest():
    random = np.random.default_rng(0)
    odds = random.normal(1, 1.5, 4000)
    right = random.random(4000) < 1 / (1 + np.exp(-odds))
    boasts = list(zip(1 / (1 + np.exp(-2 * odds - 1)), right, strict=True))
    scaling = fit_scaling(boasts[:2000])
    assert calibration_error(boasts[2000:]) > 10
    assert calibration_error([(scaled(c, scaling), r) for c, r in boasts[2000:]]) < 3
