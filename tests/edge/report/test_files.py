"""Reports of files, which have no date and no events yet."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import edge
from engines.simulation.packer import Packer
from tests.support.people.shifts import MONDAY, column, page_text, visit, write_journal
from tests.support.pipeline import write_take

CONFIG = Path(__file__).parents[3] / "deploy/warehouse.yaml"
RECORDING = Path(__file__).parents[2] / "stored/2/work/shift.mcap"
DATE = re.compile(r"\d{4}-\d\d-\d\d|\d Jan")
SECONDS = np.arange(600) / 10


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    """Its `t` starts at 100, lacks 10 s after 30 s, and is set back to 0 after 55 s."""
    t = np.where(SECONDS < 45, 100 + SECONDS + 10 * (SECONDS >= 30), SECONDS - 45)
    path = tmp_path_factory.mktemp("files") / "take.csv"
    return write_take(path, t, Packer(0).perform(SECONDS)[0])


def test_a_file_has_the_apis_figures_its_own_coverage_and_no_date(take, reported, tmp_path):
    sheets, result = reported(take, config=CONFIG), edge.analyze(take, config=CONFIG)
    counted = Counter(event.action for event in result.events if event.is_counted)
    assert +Counter(column(sheets["actions"], "count", "action")) == counted
    assert len(sheets["cycles"]) == len(result.work("cycle")) > 2
    assert not DATE.search(str(sheets) + page_text(tmp_path))

    (gap,), (source,), (hour,) = sheets["gaps"], sheets["sources"], sheets["hours"]
    assert (float(gap["since"]), float(gap["until"]), float(hour["hour"])) == (29.9, 40, 0)
    assert float(source["coverage"]) == pytest.approx(1 - 10.1 / 69.8, abs=1e-3)
    last = sheets["spans"][-1]
    assert float(last["start"]) + float(last["seconds"]) == pytest.approx(69.8, abs=0.01)


def test_a_file_changes_nothing_of_a_journal_beside_it(take, reported, tmp_path):
    outage = "bench", MONDAY + 1820.0, None, "unplugged"
    events = visit("a", 1800, [("walk", 5), ("pick_mid", 15)])
    state = write_journal(tmp_path / "state", events, [("bench", MONDAY + 1820)], [outage])
    inputs = [state], [take], [state, take]  # only the file has angles, so actions count as bent
    alone, file, both = (reported(*paths, bent=["bend"]) for paths in inputs)
    for name in ("sources", "spans", "gaps", "hours", "people"):
        assert sorted(map(str, both[name])) == sorted(map(str, alone[name] + file[name])), name
    assert "Mon 2 Mar 2026, 00:30:00 to 00:30:20 UTC" in page_text(tmp_path)

    with pytest.raises(edge.InputError, match=r"take\.csv has no date"):
        reported(state, take, start="2026-03-02")
    with pytest.raises(edge.InputError, match="leave out the flags that are for files"):
        reported(state, model="warehouse")


def test_a_file_is_cut_by_its_t_and_read_with_the_flags_of_a_replay(take, reported):
    (source,) = reported(take, start="105", end="125", up="z", units="m")["sources"]
    assert (float(source["seconds"]), float(source["coverage"])) == (pytest.approx(19.9), 1)
    with pytest.raises(edge.InputError, match="give its t in seconds"):
        reported(take, start="2026-03-02")


def test_a_recording_is_analysed_again_for_a_config_and_keeps_its_dates(reported, tmp_path):
    (site := tmp_path / "site.yaml").write_text("rules: [{name: walking, action: walk}]")
    stored, again = reported(RECORDING), reported(RECORDING, config=site)
    assert [row["rule"] for row in again["rules"]] == ["walking"]
    assert again["people"][0]["first_seen"] == stored["people"][0]["first_seen"]
    assert again["sources"][0]["coverage"] == stored["sources"][0]["coverage"]
