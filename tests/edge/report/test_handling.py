"""The report's tables of items and empty reaches, and the page of a source with only arms."""

import pytest

from edge.view.palette import CHANGE_COLOURS, rgb
from nodes.storage.journal import Watch
from tests.support.browser import browse
from tests.support.people.figure import figure
from tests.support.people.shifts import (
    MONDAY,
    alert,
    cycle,
    page_text,
    posture,
    record,
    visit,
    write_journal,
)

NASTY = "<img src=x onerror=alert(1)>"


def item(at, change, place=None, person="a", source="bench"):
    where = {"pixel": [0.25, 0.5], "camera": source, "position": None, "bin": place}
    found = {"change": change, "hand": "left", "confidence": 0.8, "seen": at + 1}
    return record("item", at, person, source, **where | found)


def reach(at, place, person="a", source="bench", **keys):
    return record("reach", at, person, source, bin=place, hand="right", duration=1.5, **keys)


EVENTS = visit("a", 0, [("stand", 4000)]) + visit("b", 0, [("stand", 30)])
WORK = [
    item(1, "taken", "screws"),
    item(2, "taken", "screws", person=None),
    item(1.5, "taken", "screws", person="b"),
    item(6, "put", "tray"),
    item(3700, "put"),
    reach(0.5, "screws", empty=False, taken=2, put=0),
    reach(10, "screws", empty=True, taken=0, put=0),
    reach(12, "screws", empty=None, taken=0, put=0),
    reach(14, "shelf", source="mocap"),
    cycle(0.5, [("screws", 2), (None, 3.5), ("put", 0)]),
]
ARMS = {"person": None, "source": "close-up"}
ARMS_WORK = [
    item(10, "taken", NASTY, **ARMS),
    item(40, "put", **ARMS),
    reach(20, NASTY, empty=True, taken=0, put=0, **ARMS),
    cycle(10, [("taken", 0), (None, 30), ("put", 0)], **ARMS),
    *alert(10, 5, "any-take", **ARMS),
]
WATCHED = [Watch("close-up", MONDAY, MONDAY + 60, stopped=True)]


def cells(rows, keys):
    return [tuple(row[key] for key in keys.split()) for row in rows]


def test_items_and_reaches_are_counted_by_bin_person_hour_and_step(tmp_path, reported):
    sheets = reported(write_journal(tmp_path / "state", EVENTS, work=WORK))
    assert cells(sheets["bins"], "bin taken put reaches empty unclear empty_share") == [
        ("screws", "3", "0", "3", "1", "1", "0.5"),
        ("tray", "0", "1", "0", "0", "0", ""),
        ("", "0", "1", "0", "0", "0", ""),
    ]
    people = [("a", "1", "2", "1"), ("", "1", "0", "0"), ("b", "1", "0", "0")]
    assert cells(sheets["item_people"], "person taken put empty") == people
    hours = [(row["hour"][11:16], row["taken"], row["put"]) for row in sheets["item_hours"]]
    assert hours == [("00:00", "3", "1"), ("01:00", "0", "1")]
    assert [row["time"][11:19] for row in sheets["items"]][:2] == ["01:01:40", "00:00:06"]
    assert cells(sheets["empty_reaches"], "bin hand seconds") == [("screws", "right", "1.5")]
    steps = [("screws", "2", "0"), ("put", "0", "1")]  # without the take of person b
    for name in ("steps", "cycle_steps"):
        assert cells(sheets[name], "step taken put") == steps


def test_an_item_counts_in_the_period_in_which_it_happened(tmp_path, reported):
    state, cut = write_journal(tmp_path / "state", EVENTS, work=WORK), "2026-03-02T00:00:02"
    assert len(reported(state, end=cut)["items"]) == 2
    assert len(reported(state, start=cut)["items"]) == 3


def test_a_source_that_cannot_see_items_has_no_count_of_them(tmp_path, reported):
    work = [reach(1, "screws"), cycle(0, [("screws", 2)])]
    sheets = reported(write_journal(tmp_path / "state", EVENTS, work=work))
    assert (sheets["bins"], cells(sheets["steps"], "taken put")) == ([], [("", "")])
    assert "Items taken" not in (page := page_text(tmp_path)) and "'Taken'" not in page


def test_arms_alone_leave_the_people_of_other_sources_their_own_figures(tmp_path, reported):
    work = [*ARMS_WORK, reach(1, "screws")]
    sheets = reported(write_journal(tmp_path / "state", EVENTS, watches=WATCHED, work=work))
    assert {row["person"] for row in sheets["people"]} == {"a", "b"}


@pytest.mark.parametrize(
    "work",
    [
        [item(1, "taken", person=None)],
        [item(1, "taken"), *posture(5, [(figure(), 1)], person=None)],
    ],
)
def test_a_cameras_journal_that_is_kept_by_station_is_still_reported_so(tmp_path, reported, work):
    sheets = reported(write_journal(tmp_path / "state", EVENTS, work=work))
    assert (cells(sheets["people"], "person"), sheets["item_people"]) == ([("",)], [])
    assert cells(sheets["items"], "person change") == [("", "taken")]


@pytest.mark.slow
def test_the_page_of_a_source_with_only_arms_draws_its_items(tmp_path, reported):
    reported(write_journal(tmp_path / "state", [], watches=WATCHED, work=ARMS_WORK))
    with browse() as page:
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        assert "Only arms were seen at close-up" in page.text_content("#notes")
        assert "Items taken\n1\nand 1 put down" in page.inner_text("#totals")

        page.click("[data-tab=timeline]")
        page.wait_for_selector(".station")
        middle = "(c, at) => [...c.getContext('2d').getImageData(at * c.width, 25, 1, 1).data]"
        for seconds, change in ((10.4, "taken"), (40.4, "put")):
            drawn = page.locator("#handled").evaluate(middle, seconds / 60)
            assert tuple(drawn[:3]) == rgb(CHANGE_COLOURS[change])
        box = page.locator("#handled").bounding_box()
        page.mouse.move(box["x"] + box["width"] * 20.5 / 60, box["y"] + 20)
        assert page.inner_text("#tip").startswith("0 taken, 0 put down, 1 empty reaches in the")

        page.click("[data-tab=items]")
        assert (
            NASTY in page.inner_text("#bins-table tbody tr")
            and not page.locator("main img").count()
        )
        page.click("#items-table tbody a")
        assert page.inner_text("#window") == "2026-03-02 00:00:35 to 2026-03-02 00:00:45"
        assert (page.errors, page.refused) == ([], [])
