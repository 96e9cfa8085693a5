"""The examples in the docstrings and in docs/python.md, as they stand."""

import doctest
import re
import shutil
from types import ModuleType

import matplotlib
import pytest
from matplotlib import pyplot
from typing_extensions import is_typeddict

import edge
from tests.edge.api.comparing import ROOT
from tests.support.people.shifts import visit, write_journal

# The records' types are declarations of keys, which the manual lists.
NAMES = [n for n in edge.__all__ if n != "Record" and not is_typeddict(getattr(edge, n))]
SLOW = {"train", "TrainedModel", "TrainingProgress", "Processor"}
CLIENTS = {"subscribe", "Subscription", "CatchUpError"}  # their examples need a running pipeline


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def run_examples(name):
    found = doctest.DocTestFinder().find(getattr(edge, name), name, globs={"edge": edge})
    assert any(test.name == name and test.examples for test in found), f"{name} has no example"
    assert not any(doctest.DocTestRunner(verbose=False).run(test).failed for test in found)


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.slow] * (n in SLOW)) for n in NAMES if n not in CLIENTS],
)
def test_each_public_name_has_examples_that_run(name):
    run_examples(name)


def test_the_clients_examples_run_beside_a_pipeline(pipeline):
    pipeline.endpoint = "ipc://events"
    pipeline.start({"name": "station-1", "kind": "simulated"})
    for name in CLIENTS:
        run_examples(name)


def test_each_exported_name_is_listed_and_is_no_module():
    assert not any(isinstance(getattr(edge, name), ModuleType) for name in edge.__all__)
    files = {path.stem for path in (ROOT / "edge").iterdir()}
    assert not files & set(edge.__all__) and set(edge.__all__) <= set(dir(edge))
    assert not hasattr(edge, "analyse")


@pytest.mark.slow
def test_the_manuals_examples_run_in_order(tmp_path):
    shutil.copytree(ROOT / "deploy", "deploy")
    write_journal(tmp_path / "state", visit("ann", 0, [("stand", 86_400)]))
    names = {}
    for code in re.findall("```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S):
        exec(code, names)
    assert names["cycles"].complete.any() and (tmp_path / "timeline.png").exists()
    assert len(names["shift"].actions) == 1
    assert names["records"][0]["value"] == "A-17" and names["last"].events
