import time

import pytest

from edge.commands.files.report import report
from tests.support.people.shifts import sheet


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    def move(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    move("UTC0")
    yield move
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def reported(tmp_path):
    def make(*paths, **flags):
        report(list(paths), out=tmp_path / "report.html", csv=tmp_path / "csv", **flags)
        return {path.stem: sheet(path) for path in (tmp_path / "csv").iterdir()}

    return make
