"""`edge.study`."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import edge
from edge.studies.figures.tables import ROW_TYPES
from engines.work.templates.template import Template
from tests.edge.api.comparing import ROOT
from tests.support.people.jobs import COLUMNS, CYCLE_S, STEPS, cycles, joints, write_job


@pytest.fixture(scope="module")
def unlabelled():
    return joints(cycles(5)).drop(columns="action")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def edit(folder, **changes):
    template = json.loads((path := folder / "template.json").read_text())
    template["steps"][0] |= changes
    path.write_text(json.dumps(template))


def test_an_array_is_studied_with_no_labels_and_nothing_is_written(unlabelled, tmp_path):
    xyz = unlabelled[COLUMNS].to_numpy().reshape(-1, 15, 3)
    result = edge.study(xyz, layout="standard", rate=10, name="bench", takt=7)
    timed = result.cycles.query("status == 'timed'")
    assert len(timed) >= 4 and timed.duration.median() == pytest.approx(CYCLE_S, abs=0.2)
    assert (timed.over_takt > 0).all() and set(timed.source) == {"bench"}
    assert [record["t"] for record in result.records] == list(result.cycles.t)
    assert result.page is None and not list(tmp_path.iterdir())


def test_each_table_is_its_csv_file_and_the_manual_has_its_columns(tmp_path):
    files = [write_job(tmp_path / "ann.csv", [*cycles(2), ("idle", 30), *cycles(2)])]
    files += [write_job(tmp_path / "bob.csv", cycles(4, stoop=3))]
    result, empty = edge.study(files, "out", takt=8.5), edge.study(joints([("idle", 5)]))
    manual = (ROOT / "docs/study.md").read_text().partition("## From Python")[0]
    assert result.repeats and not empty.repeats and "Nothing repeats" in repr(empty)
    for name in ROW_TYPES:
        table, saved = getattr(result, name), pd.read_csv(f"out/{name}.csv")
        assert len(table) == len(saved) > 0 and list(table) == list(saved)
        numbers = table.select_dtypes("number").astype(float)
        np.testing.assert_allclose(numbers, saved[list(numbers)], atol=1e-4)
        assert getattr(empty, name).empty and getattr(empty, name).dtypes.equals(table.dtypes)
        (row,) = re.findall(rf"^\| `{name}` \|.*", manual, re.M)
        assert set(table) <= set(re.findall(r"`(\w+)`", row)), name


def test_only_the_first_files_labels_are_the_example(tmp_path):
    table = joints(cycles(4))
    table.drop(columns="action").to_csv("ann.csv", index=False)
    table.to_csv("bob.csv", index=False)
    assert not set(edge.study(["ann.csv", "bob.csv"]).steps.step) & set(STEPS)
    spans = ["start,end,action", "0,1,idle", "1,5,=lift", "5,9,stack"]
    (tmp_path / "ann.labels.csv").write_text("\n".join(spans))
    assert list(edge.study(["ann.csv", "bob.csv"], "out").steps.step) == ["=lift", "stack"]
    assert "'=lift" in (tmp_path / "out/steps.csv").read_text()


def test_a_marked_cycle_is_timed_where_a_search_would_find_too_few():
    result = edge.study(joints(cycles(1)).drop(columns="action"), cycle=(1, 9))
    assert list(result.cycles.duration) == pytest.approx([CYCLE_S], abs=0.8)


def test_edited_steps_are_kept_reused_and_never_lost(unlabelled, tmp_path, caplog):
    out, other = tmp_path / "out", joints(cycles(5, stoop=3)).drop(columns="action")
    edge.study(other, out)
    edge.study(unlabelled, out)
    assert not list(out.glob("edited*"))

    edit(out, name="fetch", adds_value=False)
    for again in {"data": unlabelled}, {"data": other, "template": out}:
        steps = edge.study(out=out, **again).steps
        assert (steps.step[0], steps.adds_value[0]) == ("fetch", False) and steps.cycles[0] >= 4
    assert not list(out.glob("edited*"))

    assert not edge.study(joints([("idle", 5)]), out).repeats
    assert sorted(path.name for path in out.iterdir()) == ["edited-1", "study.html"]
    assert str(out / "edited-1") in caplog.text
    assert edge.study(other, out, template=out / "edited-1").steps.step[0] == "fetch"


def test_a_template_that_an_edit_has_broken_is_kept_too(unlabelled, tmp_path):
    (tmp_path / "template.json").write_text("{my steps")
    assert edge.study(unlabelled, tmp_path).repeats and Template.read(tmp_path)
    assert (tmp_path / "edited-1/template.json").read_text() == "{my steps"


def test_other_studies_are_the_other_stations_of_the_line(tmp_path):
    edge.study(joints(cycles(3, fit=6)), "press")
    edit(tmp_path / "press", name="load", adds_value=True)
    result = edge.study(joints(cycles(3)), "pack", stations=["press"], takt=10)
    totals = result.yamazumi.groupby("station", sort=False).seconds.sum()
    assert dict(totals) == pytest.approx({"pack": 8, "press": 12}, abs=0.6)
    assert list(result.yamazumi.query("adds_value and station == 'press'").step) == ["load"]
    assert any("“press” is the bottleneck" in finding for finding in result.findings)


def test_a_config_gives_the_load_and_can_keep_people_out_of_the_figures(tmp_path):
    (tmp_path / "site.yaml").write_text("by_station: true\nergonomics: {load_kg: 12, grip: poor}")
    people = pd.concat([joints(cycles(2)).assign(person=name) for name in ("ann", "bob")])
    plain = edge.study(people := people.sort_values("t", kind="stable"))
    assert set(plain.cycles.worker) == {"joints/ann", "joints/bob"}
    result = edge.study(people, "out", config="site.yaml")
    assert (result.postures.reba > plain.postures.reba).all()
    assert {record["person"] for record in result.records} == {None}
    assert not any("joints/" in path.read_text() for path in (tmp_path / "out").iterdir())
    lighter = edge.study(people, config="site.yaml", load=0, grip="good")
    assert list(lighter.postures.reba) == list(plain.postures.reba)


@pytest.mark.parametrize(
    ("keywords", "why"),
    [
        ({"takt": -1}, "takt=-1"),
        ({"takt": "fast"}, "takt: give a finite number"),
        ({"cycle": 5}, "cycle=5"),
        ({"cycle": (1, float("nan"))}, "cycle=nan"),
        ({"cycle": (9, 1)}, "must end after it starts"),
        ({"cycle": (100, 110)}, "nobody is in view"),
        ({"cycle": (1, 9), "template": "."}, "leave out `template`"),
        ({"template": "."}, "template.json: No such file"),
        ({"stations": "."}, "study.json: No such file"),
        ({"compare": ("steps", "bob")}, "unknown source 'bob'"),
        ({"compare": ("steps", "*")}, "cycle 1 is in both"),
        ({"compare": "ab"}, "compare='ab'"),
        ({"pictures": "sharp"}, "pictures='sharp'"),
        ({"grip": "firm"}, "grip='firm'"),
        ({"tact": 5}, "unknown keyword 'tact'"),
        ({"out": "steps.csv/out"}, "steps.csv is no folder"),
        ({"out": "."}, "would replace steps.csv"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, keywords, why):
    write_job(tmp_path / "steps.csv", cycles(1))
    with pytest.raises(edge.InputError, match=why):
        edge.study("steps.csv", **{"out": "out"} | keywords)
    assert [path.name for path in tmp_path.iterdir()] == ["steps.csv"]
