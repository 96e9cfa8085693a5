"""Studies of three cycles of a simulated assembler.

6/study has the two files of a study's folder that are read again. 6/job.mcap was recorded by a
pipeline that followed it. 6/console has an edited study, and the procedure that was made of it.
"""

from pathlib import Path

import pytest

import edge
from nodes.storage.recordings.format import read_recorded_work
from tests.edge.console.test_study import edit, settled
from tests.support.console import restore_take, serving, write_config

pytestmark = pytest.mark.slow

STORED = Path(__file__).with_name("6")
TIMES = [7.8, 10.9, 7.7]


def cycle_times(records):
    return [one["duration"] for one in records if one["type"] == "cycle" and one["complete"]]


def test_a_studys_folder_times_more_work_and_stacks_as_a_station():
    take, folder = STORED / "console/uploads/ann.csv", STORED / "study"
    study = edge.study(take, template=folder, stations=[folder])
    assert cycle_times(study.records) == pytest.approx(TIMES, abs=0.2)
    stacks = study.yamazumi.groupby("station").seconds.sum()
    assert stacks.tolist() == pytest.approx([sum(TIMES) / 3] * 2, abs=0.2)


def test_a_recording_holds_its_template_and_replays_with_no_study_at_hand():
    assert cycle_times(read_recorded_work(STORED / "job.mcap")) == TIMES
    replayed = edge.analyze(STORED / "job.mcap", runtime="numba").records
    assert cycle_times(replayed) == pytest.approx(TIMES, abs=0.2)


def test_the_consoles_study_keeps_its_edits_and_is_timed_again(tmp_path):
    (key,), (copy,) = (
        [*(STORED / "console" / name).iterdir()] for name in ("studies", "procedures")
    )
    config = write_config(tmp_path)
    with config.open("a") as file:
        file.write(f"procedures: [{{name: job, study: site.console/procedures/{copy.name}}}]\n")
    restore_take(STORED / "console", config.with_suffix(".console"))
    with serving(config) as console:
        study = settled(console, url := f"/api/studies/{key.name}")
        marks = [(step["name"], step["adds_value"]) for step in study["steps"][:2]]
        assert (study["takt"], marks) == (9.5, [("take a base", False), ("step 2", True)])
        assert [use["is_current"] for use in study["uses"]] == [True]
        assert [one["duration"] for one in console.get(f"{url}/figures")["cycles"]] == TIMES

        edit(console, url, 2, name="search")
        assert not settled(console, url)["job"]
        assert console.get(f"{url}/figures")["cycles"][1]["step_at_fault"] == "search"
