"""The report's figures, against scripts whose answers were worked out by hand."""

import shutil

import pytest

from edge.commands.files.report import report
from engines.errors import InputError
from nodes.storage.journal import FILE, Outage
from tests.support.people.shifts import MONDAY, column, visit, write_journal

ANN = [
    ("pick_low", 2, "shelf"),  # first seen in it, so not counted
    ("place_mid", 2, "bench"),
    ("pick_high", 3, "shelf"), ("carry", 4), ("place_low", 3, "bench"),  # a cycle of 10 s
    ("pick_mid", 1, "shelf"), ("bend", 5),  # never placed
    ("pick_low", 2, "shelf"), ("place_high", 2, "bench"),  # a cycle of 4 s
    ("unknown", 4),
    ("pick_mid", 2, "shelf"),  # and then lost from sight
]  # fmt: skip
ANN_AGAIN = [("carry", 2), ("place_mid", 2, "bench"), ("stand", 2)]


@pytest.fixture
def shift(tmp_path):
    return write_journal(tmp_path / "state", visit("a", 3590, ANN) + visit("a", 3700, ANN_AGAIN))


def test_each_figure_follows_its_definition(shift, reported):
    sheets = reported(shift)
    (person,) = sheets["people"]
    assert {key: float(value) for key, value in list(person.items())[5:]} == {
        "seconds": 36, "picks": 4, "picks_per_hour": 400, "places": 4,
        "cycles": 2, "cycle_median": 7, "cycle_p90": 9.4, "bent_seconds": 12, "high_seconds": 5,
    }  # fmt: skip
    (low,) = (row for row in sheets["actions"] if row["action"] == "pick_low")
    assert (low["count"], low["seconds"], low["share"]) == ("1", "4.0", "0.1111")
    assert column(sheets["zones"], "picks", "zone") == {"shelf": 4, "bench": 0, "": 0}
    assert column(sheets["zones"], "seconds", "zone") == {"shelf": 10, "bench": 9, "": 17}
    assert sum(int(span["counted"]) for span in sheets["spans"]) == len(ANN + ANN_AGAIN) - 2


def test_an_hour_takes_its_part_of_an_action_and_counts_those_that_start_in_it(shift, reported):
    hours = reported(shift)["hours"]
    assert [(h["hour"][11:16], h["seconds"], h["picks"], h["cycles"]) for h in hours] == [
        ("00:00", "10.0", "1", "1"),
        ("01:00", "26.0", "3", "1"),
    ]


def test_hours_are_those_of_the_local_clock(shift, reported, zone):
    zone("IST-5:30")
    assert [hour["hour"] for hour in reported(shift)["hours"]] == ["2026-03-02T06:00:00.000+05:30"]


@pytest.mark.parametrize("cut", ["00:59:54", "00:59:55", "01:00:04", "01:01"])
def test_two_periods_add_up_to_the_whole(shift, reported, cut):
    cut = f"2026-03-02T{cut}"
    parts = [reported(shift, **{flag: cut})["people"][0] for flag in ("start", "end")]
    for key, whole in {"picks": 4, "seconds": 36, "cycles": 2, "bent_seconds": 12}.items():
        assert sum(float(part[key]) for part in parts) == whole


def test_an_open_action_lasts_until_its_source_was_last_heard(tmp_path, reported):
    events = visit("a", 0, [("walk", 1), ("pick_mid", 1), ("place_mid", 1)], last=None)
    sheets = reported(write_journal(tmp_path / "state", events, [("bench", MONDAY + 50)]))
    assert column(sheets["actions"], "seconds", "action")["place_mid"] == 48
    assert sheets["people"][0]["cycles"] == "0"

    write_journal(tmp_path / "state", [], outages=[Outage("bench", MONDAY + 9, MONDAY + 20, "")])
    assert column(reported(tmp_path / "state")["actions"], "seconds", "action")["place_mid"] == 7


def test_an_end_whose_start_was_pruned_gives_time_and_no_count(tmp_path, reported):
    events = visit("a", 0, [("walk", 1), ("pick_mid", 3), ("walk", 1)])[3:]
    (person,) = reported(write_journal(tmp_path / "state", events))["people"]
    assert (person["seconds"], person["picks"]) == ("4.0", "0")


def test_a_blind_source_is_a_gap_and_not_an_idle_one(tmp_path, reported):
    outages = [
        Outage("bench", MONDAY + 10, MONDAY + 35, "unplugged"),
        Outage("dock", MONDAY + 60, None, "silent"),
    ]
    heard = [("bench", MONDAY + 100), ("dock", MONDAY + 60)]
    state = write_journal(tmp_path / "state", visit("a", 0, [("walk", 5)]), heard, outages)
    sheets = reported(state)
    assert column(sheets["sources"], "coverage", "source") == {"bench": 0.75, "dock": 0}
    assert [(gap["seconds"], bool(gap["until"])) for gap in sheets["gaps"]] == [
        ("25.0", True),
        ("40.0", False),
    ]
    early = reported(state, start="2026-03-02T00:00:20", end="2026-03-02T00:01:10")
    assert column(early["gaps"], "seconds", "source") == {"bench": 15, "dock": 10}


def test_a_copy_of_a_journal_counts_nothing_twice(tmp_path, reported):
    outages = [Outage("bench", MONDAY + 40, MONDAY + 50, "unplugged")]
    state = write_journal(tmp_path / "state", visit("a", 0, ANN), outages=outages)
    copy = shutil.copy(state / FILE, tmp_path / "monday #1.db")
    assert reported(state, copy) == reported(state)


def test_a_model_with_other_names_says_which_are_picks(tmp_path, reported):
    events = visit("a", 0, [("idle", 1), ("grab part", 2), ("fit", 3), ("idle", 1)])
    state = write_journal(tmp_path / "state", events)
    (person,) = reported(state, pick=["grab*"], place=["fit"], bent=["fit"])["people"]
    assert (person["picks"], person["cycle_median"], person["bent_seconds"]) == ("1", "5.0", "3.0")


def test_names_stay_text_in_a_spreadsheet(tmp_path, reported):
    guarded = ["=1+1", "+a", "-a", "@SUM(A1)", " =1", "\t1", "007", "3-1", "1e5", "'a", "1" * 17]
    plain = ["7", 'a,"b"\nc', "Zoë", "a=1"]
    events = [e for name in guarded + plain for e in visit(name, 0, [(name, 1, name)], name)]
    sheets = reported(write_journal(tmp_path / "state", events))
    for key in ("source", "person", "action", "zone"):
        assert {span[key] for span in sheets["spans"]} == {*plain, *(f"'{n}" for n in guarded)}


def test_bad_input_names_its_cure_and_writes_nothing(tmp_path, shift):
    (tmp_path / "take.csv").write_text("t,pelvis_x\n" * 100)
    (tmp_path / "take.sqlite3").write_text("t,pelvis_x\n" * 100)
    (tmp_path / "cut.mcap").write_bytes(b"\x89MCAP0\r\n")
    (tmp_path / "new.yaml").write_text("state_dir: nowhere")
    (tmp_path / "empty").mkdir()
    for path, flags, cure in [
        ("missing", {}, "No such file"),
        ("empty", {}, "give a pipeline's state_dir"),
        ("take.csv", {}, "take.csv"),
        ("take.sqlite3", {}, "cannot be read as a journal"),
        ("cut.mcap", {}, "no recording"),
        ("new.yaml", {}, "run it first"),
        (write_journal(tmp_path / "unused", []), {}, "let the pipeline run"),
        (shift, {"start": "monday"}, "write a date as"),
        (shift, {"start": "2030-01-01"}, "widen --from"),
        (shift, {"out": shift / FILE}, "ends in .html"),
    ]:
        with pytest.raises(InputError, match=cure):
            report([tmp_path / path], **{"out": tmp_path / "report.html"} | flags)
    assert not (tmp_path / "report.html").exists()
