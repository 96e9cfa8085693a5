"""The report in a real browser."""

import csv
import io
import os
from itertools import pairwise

import pytest

from edge.view.palette import USUAL
from nodes.storage.journal import Outage
from tests.support.browser import browse
from tests.support.people.figure import figure
from tests.support.people.shifts import MONDAY, alert, cycle, lift, posture, visit, write_journal
from tests.support.pipeline import edge

ROUND = [("walk", 10), ("pick_low", 10, "shelf"), ("carry", 10), ("place_high", 10), ("stand", 10)]
NASTY = "</script><img src=x onerror=alert(1)>{{7*7}}&amp;\"'"
TRACKS = 3000
LONG = "hall_2_north_packing_line_gearbox_station_{}"
A4 = 703  # pixels between its margins


@pytest.fixture(scope="module")
def page():
    with browse(timezone_id="Asia/Tokyo", has_touch=True) as page:
        yield page


@pytest.fixture(scope="module")
def busy_report(tmp_path_factory):
    """Forty people at two stations. The 34th has the slowest cycle, and every tenth skips."""
    folder, events, work = tmp_path_factory.mktemp("busy"), [], []
    for n in range(40):
        at, who = n * 600, {"source": LONG.format(n % 2), "person": str(n)}
        events += visit(str(n), at, ROUND * 20, who["source"])
        script = [("fill", 90 if n == 33 else 10 + n % 7), ("seal", 5)][: 2 if n % 10 else 1]
        work += [cycle(at + 10, script, ["seal"] * (n % 10 == 0), worker=NASTY, **who)]
        work += [*alert(at, 4, NASTY, text=NASTY, **who), lift(at, 5.0 + n, 8, **who)]
        work += posture(at, [(figure(trunk_flexion=n, hidden=["head"]), 1, "fill")], **who)
    state = write_journal(folder / "state", events, work=work)
    edge("report", state, "--out", folder / "report.html", env=os.environ | {"TZ": "UTC0"})
    return (folder / "report.html").as_uri()


@pytest.fixture
def busy(page, busy_report):
    page.goto(busy_report)
    page.wait_for_selector("body[data-ready]")
    yield page
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 1280, "height": 720})
    assert (page.errors, page.refused, page.locator("img").count()) == ([], [], 0)


def show(page, folder, *journal):
    state, out = write_journal(folder / "state", *journal), folder / "report.html"
    edge(
        *("report", state, "--out", out, "--csv", folder),
        env=os.environ | {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"},
    )
    page.goto(out.as_uri())
    page.wait_for_selector("#people tbody tr")


def names(page):
    return page.locator("#people tbody button").all_inner_texts()


def test_the_page_draws_each_action_and_shows_names_as_text(page, tmp_path):
    events = visit("1", 0, ROUND) + visit(NASTY, 1, [(NASTY, 5, NASTY)], NASTY)
    show(page, tmp_path, events, [], [Outage(NASTY, MONDAY + 9, None, NASTY)])

    assert page.locator("#totals dt + dd").all_inner_texts() == [
        "1", "65", "30.0 s", "18.2%", "18.2%", "1",
    ]  # fmt: skip
    assert names(page) == ["bench/1", f"{NASTY}/{NASTY}"]
    for part in ("#actions", "#zones", "#sources", "#gaps", ".legend", ".notice"):
        assert NASTY in page.text_content(part)
    assert not page.locator("img").count()

    lane = page.locator("#people tbody canvas").first
    pixel = "(c, at) => [...c.getContext('2d').getImageData(c.width * at, 5, 1, 1).data]"
    drawn = [bytes(lane.evaluate(pixel, (n + 0.5) / 5)[:3]).hex() for n in range(5)]
    assert drawn == [USUAL[action][1:] for action, *_ in ROUND]
    lane.hover(position={"x": lane.bounding_box()["width"] * 0.3, "y": 5})
    assert page.inner_text("#tip") == "pick_low in shelf\n2026-03-02 01:00:10, 10.0 s"

    with page.expect_download() as download:
        page.get_by_role("button", name="people.csv").click()
    assert download.value.path().read_bytes() == (tmp_path / "people.csv").read_bytes()
    assert (page.errors, page.refused) == ([], [])


def test_months_of_tracks_can_be_paged_sorted_found_and_zoomed(page, tmp_path):
    scripts = {n: ROUND * (9 if n == 1234 else 1) for n in range(TRACKS)}
    events = [event for n, script in scripts.items() for event in visit(str(n), n * 3600, script)]
    show(page, tmp_path, events)
    assert (tmp_path / "report.html").stat().st_size < 200_000
    assert page.inner_text("#timeline .shown") == "People 1 to 25 of 3,000"
    assert page.inner_text("#bin") == "Picks each day"
    assert "stretched" in page.inner_text("#scale")

    page.click("#timeline .next")
    assert names(page)[0] == "bench/25"
    page.click("#people [data-by=picks]")
    assert names(page)[0] == "bench/1234"

    box = page.locator("#picks").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.75, box["y"] + 20)
    page.mouse.up()
    assert int(page.inner_text("#timeline .shown").split()[-1]) == pytest.approx(TRACKS / 4, abs=10)

    page.click("#all")
    page.fill("#search", "H/2400")
    page.get_by_role("button", name="bench/2400").click()
    assert page.inner_text("#window") == "2026-06-10 02:00:00 to 2026-06-10 02:00:50"  # summer time
    assert (page.inner_text("#scale"), page.errors, page.refused) == ("", [], [])


def saved(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Save {name}.csv").click()
    return list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))


def cut_off(page):
    """The text that runs out of its cell or off the page, and the figures that wrap."""
    return page.evaluate("""() => [...document.querySelectorAll("td, dd")].filter((cell) => {
        const text = document.createRange();
        text.selectNodeContents(cell);
        const lines = new Set([...text.getClientRects()].map(({ top }) => top)).size;
        const { right } = text.getBoundingClientRect(), room = document.documentElement.clientWidth;
        const limit = Math.min(cell.getBoundingClientRect().right + 4, room);
        return right > limit || (cell.matches(".figure, dt + dd") && lines > 1);
    }).map((cell) => cell.textContent)""")


def test_every_table_sorts_both_ways(busy):
    sorted_by = """(table) => [...table.querySelectorAll("[data-by]")].flatMap((button) =>
        [0, 1].map(() => (button.click(), button.parentNode.ariaSort)).sort().join())"""
    tables = busy.locator("table[id]").all()
    assert len(tables) == 15
    for table in tables:
        assert set(table.evaluate(sorted_by)) == {"ascending,descending"}

    for first in ("1 min 35 s", "10.0 s"):
        busy.click("#cycles [data-by=seconds]")
        assert busy.inner_text("#cycles tbody .figure") == first


def test_a_saved_table_has_every_row_that_the_search_finds_in_the_order_shown(busy):
    busy.fill("#search", "STATION_1")
    for _ in range(2):
        busy.click("#lifts [data-by=rwl]")
    assert [row["person"] for row in saved(busy, "lifts")] == [str(n) for n in range(1, 40, 2)]
    busy.click("#lifts [data-by=rwl]")
    assert [row["person"] for row in saved(busy, "lifts")] == [str(n) for n in range(39, 0, -2)]


def test_the_slowest_cycle_and_the_longest_pause_are_links_into_the_timeline(busy):
    busy.click("#cycles a")
    assert busy.inner_text("#window") == "2026-03-02 05:30:00 to 2026-03-02 05:31:54"
    assert busy.inner_text("#people .marked button") == LONG.format("1/33")
    assert 0 <= busy.locator("#people .marked").bounding_box()["y"] < 720

    busy.click("#pauses a")  # after a cycle of 10 s, which began at 00:00:10
    assert busy.inner_text("#window") == "2026-03-02 00:00:00 to 2026-03-02 00:23:48"


def test_the_axis_lies_over_the_lanes(busy):
    boxes = [
        busy.locator(part).first.bounding_box() for part in ("#axis", "#picks", "tbody canvas")
    ]
    assert len({(box["x"], box["width"]) for box in boxes}) == 1


def test_paper_has_everyone_whole_figures_and_an_axis_that_can_be_read(busy):
    busy.set_viewport_size({"width": A4, "height": 1000})
    busy.emulate_media(media="print")
    busy.wait_for_selector("#people tbody tr:nth-child(40)")
    assert names(busy) == [LONG.format(f"{n % 2}/{n}") for n in range(40)]
    assert busy.locator("#hours tbody tr").count() == 14
    assert cut_off(busy) == []
    labels = [label.bounding_box() for label in busy.locator("#axis span").all()]
    assert len(labels) >= 5
    assert all(a["x"] + a["width"] < b["x"] for a, b in pairwise(labels))


def test_a_phone_has_whole_names_and_a_tap_tells_of_a_lane(busy):
    busy.set_viewport_size({"width": 390, "height": 800})
    assert cut_off(busy) == []
    assert busy.locator("#steps td.name").first.bounding_box()["width"] > 250

    busy.get_by_role("button", name=LONG.format("0/0")).tap()
    lane = busy.locator("#people tbody canvas").first
    lane.tap(position={"x": lane.bounding_box()["width"] * 0.515, "y": 10})
    assert busy.inner_text("#tip") == "pick_low in shelf\n2026-03-02 00:08:30, 10.0 s"
    assert busy.is_visible("#tip")
