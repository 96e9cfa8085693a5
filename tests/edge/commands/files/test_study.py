"""`edge study`, as a process."""

import json
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from engines.records import CycleRecord, fields_of
from engines.work.templates.template import Template
from tests.support.people.jobs import CYCLE_S, STEPS, cycles, write_job
from tests.support.pipeline import EDGE, edge, json_lines

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[4] / "docs/study.md"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_labels_name_the_steps_of_every_file_and_no_pytorch_is_needed(tmp_path):
    ann = write_job(tmp_path / "ann.csv", cycles(1))
    bob = write_job(tmp_path / "bob.csv", cycles(3), labelled=False)
    (tmp_path / "torch.py").write_text("raise SystemExit('PyTorch was imported')")
    flags = ["--out", out := tmp_path / "new/packing", "--json", "--up", "z", "--units", "m"]
    command = [*EDGE, "study", ann, bob, *flags]
    records = json_lines(subprocess.check_output(command, text=True, umask=0o022, cwd=tmp_path))

    assert [(one["seq"], one["source"]) for one in records] == list(
        enumerate(["ann", *["bob"] * 3], 1)
    )
    for record in records:
        assert record.keys() == {field.name for field in fields_of(CycleRecord)} - {"depth"}
        assert (record["procedure"], record["origin"], record["person"]) == (
            "packing",
            "replay",
            "1",
        )
        assert [visit["name"] for visit in record["steps"]] == STEPS
        assert record["complete"] and record["duration"] == pytest.approx(CYCLE_S, abs=0.8)
    assert [step.name for step in Template.read(out).steps] == STEPS
    assert list(pd.read_csv(out / "cycles.csv").duration) == [one["duration"] for one in records]
    assert [path.name for path in out.iterdir() if path.stat().st_mode & 0o077] == ["template.json"]


def test_the_manuals_commands_run_in_order(tmp_path):
    (tmp_path / "data").mkdir()
    text = "".join(re.findall("```sh\n(.*?)```", MANUAL.read_text(), re.S)).replace(".mp4", ".csv")
    lines = [shlex.split(line, comments=True) for line in text.splitlines()]
    own = [words[1:] for words in lines if words[:2] == ["edge", "study"] and "data/" in words[2]]
    for name in {word for words in own for word in words if word.startswith("data/")}:
        write_job(tmp_path / name, cycles(5), labelled=False)
    assert len(own) >= 3
    for words in own:
        *findings, page = edge(*words, cwd=tmp_path).stdout.splitlines()
        assert "timed cycles" in findings[0] and (tmp_path / page).exists()
    line = pd.read_csv(tmp_path / page.replace("study.html", "yamazumi.csv"))
    assert line.station.nunique() == 2


def test_where_nothing_repeats_it_says_so_and_leaves_no_earlier_figure(tmp_path):
    (out := tmp_path / "out").mkdir()
    for name in "cycles.csv", "study.html", "notes.txt":
        (out / name).write_text("earlier")
    still = write_job(tmp_path / "still.csv", [("idle", 20)])
    done = edge("study", still, "--out", out, "--json")
    assert not done.stdout and "Nothing repeats" in done.stderr
    assert sorted(contents(out)) == ["notes.txt", "study.html"]
    assert "Nothing repeats" in (out / "study.html").read_text()


def test_a_bad_flag_is_named_and_nothing_is_made(tmp_path):
    take = write_job(tmp_path / "take.csv", cycles(1))
    assert (
        "--takt 0" in edge("study", take, "--out", tmp_path / "out", "--takt", 0, status=2).stderr
    )
    assert not (tmp_path / "out").exists()


def test_ctrl_c_leaves_the_earlier_study_whole(tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "study.html").write_text("earlier")
    (out / "template.json").write_text(json.dumps({"steps": []}))
    earlier, take = contents(out), write_job(tmp_path / "take.csv", cycles(40), labelled=False)
    with subprocess.Popen([*EDGE, "study", take, "--out", out], stderr=subprocess.PIPE) as study:
        assert b"take.csv" in study.stderr.readline()
        study.send_signal(signal.SIGINT)
        assert b"Traceback" not in study.stderr.read()
    assert study.returncode == 130 and contents(out) == earlier


def test_the_command_loads_its_engine_only_when_it_runs():
    script = "import sys, edge.commands.files.study; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"engines.study", "scipy.signal", "jinja2", "av", "pandas"}.intersection(loaded)
