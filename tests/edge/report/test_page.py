"""The report in a real browser."""

import csv
import io
import os
import re
from itertools import pairwise

import pytest

from edge.view.palette import USUAL
from nodes.storage.journal import Outage, Watch
from tests.support.browser import browse, cut_off
from tests.support.console import serving, write_config
from tests.support.people.figure import figure
from tests.support.people.shifts import MONDAY, alert, cycle, lift, posture, visit, write_journal
from tests.support.pipeline import edge

ROUND = [("walk", 10), ("pick_low", 10, "shelf"), ("carry", 10), ("place_high", 10), ("stand", 10)]
NASTY = "=</script><img src=x onerror=alert(1)>{{7*7}}&amp;\"',"
HOUR = 3600
TRACKS = 3000
LONG = "hall_2_north_packing_line_gearbox_station_{}"
A4 = 703  # pixels between its margins
SUMMER_TIME = "CET-1CEST,M3.5.0,M10.5.0/3"


@pytest.fixture(scope="module")
def browser_page():
    with browse(timezone_id="Asia/Tokyo", has_touch=True) as page:
        yield page


@pytest.fixture
def page(browser_page):
    yield (page := browser_page)
    page.emulate_media(media="screen", color_scheme="light")
    page.set_viewport_size({"width": 1280, "height": 720})
    assert (page.errors, page.refused, page.locator("main img").count()) == ([], [], 0)


def load(page, address, tab="overview"):
    page.goto("about:blank")
    page.goto(f"{address}#/{tab}")
    page.wait_for_selector("body[data-ready]")
    return page


def open_tab(page, tab):
    page.click(f"[data-tab={tab}]")
    page.wait_for_selector(f"#{tab}.current")


def resize(page, width, height=900):
    """Returns once the page has been drawn again."""
    page.set_viewport_size({"width": width, "height": height})
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def write_report(folder, *arguments):
    edge("report", *arguments, "--out", folder / "report.html", env=os.environ | {"TZ": "UTC0"})
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def busy_report(tmp_path_factory):
    """Forty people at two stations. The 34th has the slowest cycle, and every tenth skips."""
    folder, events, work = tmp_path_factory.mktemp("busy"), [], []
    for n in range(40):
        at, who = n * 600, {"source": LONG.format(n % 2), "person": str(n)}
        who |= {"worker": NASTY if n == 7 else None}
        events += visit(str(n), at, ROUND * 20, who["source"])
        script = [("fill", 90 if n == 33 else 10 + n % 7), ("seal", 5)][: 2 if n % 10 else 1]
        work += [cycle(at + 10, script, ["seal"] * (n % 10 == 0), **who)]
        work += [*alert(at, 4, NASTY, text=NASTY, **who), lift(at, 5.0 + n, 8, **who)]
        work += posture(at, [(figure(trunk_flexion=n, hidden=["head"]), 1, "fill")], **who)
    outage = Outage(LONG.format(0), MONDAY + 1050, MONDAY + 1150, NASTY)
    state = write_journal(folder / "state", events, outages=[outage], work=work)
    return write_report(folder, state, "--takt", 300)


@pytest.fixture
def busy(page, busy_report):
    return load(page, busy_report)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """From 12:00 to 16:00, with a cycle every 2 s. `bench` is blind for the second hour, and its
    worker then takes a break. `dock` went blind at 10:30, and `shelf` never does."""
    folder, events, work = tmp_path_factory.mktemp("site"), [], []
    for person, hour, badge in (("1", 12, "B-17"), ("2", 14.5, "B-17"), ("3", 15, "B-52")):
        at, seconds = round(hour * HOUR), 1800 if person == "2" else HOUR
        events += visit(person, at, [("pick_high", 50), ("place_low", 50)] * (seconds // 100))
        who = {"person": person, "worker": badge}
        work += [cycle(t, [("pick_high", 1)], **who) for t in range(at, at + seconds, 2)]
    events += visit("1", 12 * HOUR, [("walk", 4 * HOUR)], "shelf")
    work += [cycle(t, [("a", 1)], source="shelf") for t in range(12 * HOUR, 13 * HOUR, 6)]
    outages = [
        Outage("bench", MONDAY + 13 * HOUR, MONDAY + 14 * HOUR, "unplugged"),
        Outage("dock", MONDAY + 10.5 * HOUR, None, "unplugged"),
    ]
    names = "bench", "dock", "shelf"
    watches = [Watch(name, MONDAY, MONDAY + 16 * HOUR, True) for name in names]
    write_journal(folder / "state", events, [], outages, watches, work)
    sources = "".join(f"- {{name: {name}, kind: simulated}}\n" for name in names)
    procedures = "procedures: [{name: pack, source: bench, takt: 1.6, steps: [pick_high]}]\n"
    return write_config(folder, f"sources:\n{sources}{procedures}")


@pytest.fixture(scope="module")
def site_report(site):
    return write_report(site.parent, site, "--from", "2026-03-02T12:00")


def names(page):
    return page.locator(".lane.person button").all_inner_texts()


def point_at(page, canvas, share):
    canvas.hover(position={"x": canvas.bounding_box()["width"] * share, "y": 5})
    return page.inner_text("#tip")


def colours_at(canvas, share):
    """The colours of ten pixels from there on."""
    row = "(c, at) => [...c.getContext('2d').getImageData(c.width * at, 5, 10, 1).data]"
    pixels = bytes(canvas.evaluate(row, share))
    return {f"#{pixels[n : n + 3].hex()}" for n in range(0, 40, 4) if pixels[n + 3]}


def saved(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Save {name}.csv").click()
    text = download.value.path().read_text("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def test_the_first_screen_has_findings_and_charts_and_no_banner_or_table(page, site_report):
    resize(load(page, site_report), 1920, 1080)
    assert page.title() == "Work report: Mon 2 Mar 2026, 12:00 to 16:00 UTC · edge"
    assert page.inner_text("#caveats") == "Poor coverage: 58%"
    assert not page.locator(".notice:visible, table:visible").count()
    for part in ("#findings", "#output", "#time-use", "#trends"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < 1080, part
    assert page.locator("#findings b").all_inner_texts()[:3] == [
        "dock has had no signal since Mon 2 Mar, 10:30.",
        "bench had a clear signal for 75% of the time.",
        "bench was 1,125 cycles behind takt.",
    ]
    assert page.locator("#trends .line").first.locator("b").all_inner_texts() == ["80%", "80%"]

    def tips():
        return page.locator("#output .period").evaluate_all("all => all.map((e) => e.ariaLabel)")

    assert tips()[:3] == [
        "Mon 2 Mar, 12:00\n1,800 cycles of a target of 2,250",
        "Mon 2 Mar, 13:00\n0 cycles\n100% of this time had no clear signal",
        "Mon 2 Mar, 14:00\n900 cycles of a target of 1,125",
    ]
    page.select_option("#charted", "shelf")
    assert tips()[0] == "Mon 2 Mar, 12:00\n600 cycles"

    page.click("#findings a")
    page.get_by_role(
        "row", name="dock unplugged 2026-03-02 10:30:00 not ended 4 h 00 min"
    ).wait_for()
    page.go_back()
    page.wait_for_selector("#findings")


def test_an_outage_is_in_its_own_stations_strip_and_lanes_and_a_break_is_not(page, site_report):
    load(page, site_report, "timeline")
    red = page.evaluate("getComputedStyle(document.body).getPropertyValue('--bad-fill')")
    signal, lane, *_ = page.get_by_label("bench", exact=True).locator("canvas").all()
    assert lane.bounding_box()["width"] > 0.8 * 1280
    for strip in (signal, lane):
        assert red in colours_at(strip, 0.4)
        assert point_at(page, strip, 0.4) == "No signal: unplugged\n2026-03-02 13:00:00, 1 h 00 min"
    assert colours_at(lane, 0.55) == set() and point_at(page, lane, 0.55).startswith("Not in view")
    for strip in page.get_by_label("shelf", exact=True).locator("canvas").all():
        assert len(colours_at(strip, 0.4) - {red}) == 1
    dock = page.get_by_label("dock", exact=True).locator("canvas")
    assert point_at(page, dock, 0.9) == "No signal: unplugged\nsince 2026-03-02 10:30:00"


def test_a_badge_finds_its_workers_lane_and_rows(page, site_report):
    load(page, site_report).get_by_role("searchbox").press_sequentially("b-17")
    assert names(page) == ["B-17"] and page.is_visible("#timeline")
    lane = page.locator(".lane.person canvas")
    assert [bool(colours_at(lane, share)) for share in (0.1, 0.7, 0.9)] == [True, True, False]
    page.get_by_role("button", name="B-17").click()
    page.click("#closer")
    page.fill("#search", "B-52")  # who came after the time that is shown
    assert names(page) == ["B-52"]

    page.fill("#search", "B-17")
    page.locator("#searched").get_by_role("link", name="People").click()
    page.get_by_role("row", name="B-17 bench 2026-03-02 12:00:00 1 h 30 min 52").wait_for()
    assert page.locator("#workers-table tbody tr").count() == 1


def test_actions_read_as_words_and_are_found_by_either_form(page, site_report):
    load(page, site_report)
    for tab in ("overview", "timeline", "cycles", "people", "coverage"):
        open_tab(page, tab)
        assert "Pick, high" in (text := page.inner_text("main")) and not re.search(r"\w_\w", text)
    open_tab(page, "people")
    for form in ("place_low", "place, low"):
        page.fill("#search", form)
        assert page.locator("#actions-table td.name").all_inner_texts() == ["Place, low"]


def test_a_csv_has_every_row_under_the_pages_headings(page, site_report):
    rows = saved(load(page, site_report, "cycles"), "cycles")
    assert list(rows[0]) == page.locator("#cycles-table th").all_inner_texts()
    assert len({(row["Station"], row["Start"]) for row in rows}) == 5100
    first = [
        "2026-03-02 12:00:00",
        "1",
        "bench",
        "pack",
        "B-17",
        "1",
        "Pick, high",
        "1",
        "complete",
    ]
    assert list(rows[0].values()) == first
    assert [row["Of target"] for row in saved(page, "output")] == ["80.00%", ""]


def test_the_theme_is_the_systems_until_one_is_chosen_and_paper_is_light(page, site_report):
    def background():
        return page.evaluate("getComputedStyle(document.querySelector('.card')).backgroundColor")

    page.emulate_media(color_scheme="dark")
    load(page, site_report)
    assert background() == "rgb(23, 29, 38)"
    page.emulate_media(media="print")
    page.wait_for_selector("[data-theme=light]")
    page.emulate_media(media="screen")
    page.wait_for_selector("[data-theme=dark]")
    page.get_by_role("button", name="Light or dark").click()
    assert background() == "rgb(255, 255, 255)"
    page.evaluate("localStorage.clear()")


def test_the_consoles_report_has_the_consoles_theme_and_the_configs_takt(page, site):
    with serving(site) as console:
        page.goto(console.address("review"))
        page.get_by_role("button", name="Light or dark").click()
        period = f"/report?since={MONDAY + 15.5 * HOUR}"
        page.goto(console.url + period)
        page.wait_for_selector("[data-theme=dark] body[data-ready]")
        assert "Of target\n80%" in page.inner_text("#totals")
        page.goto("about:blank")


def test_simulated_work_is_plain_on_every_tab(page, tmp_path, reported):
    events = [event | {"origin": "simulated"} for event in visit("1", 0, ROUND)]
    reported(write_journal(tmp_path / "state", events))
    for tab in ("overview", "people"):
        load(page, (tmp_path / "report.html").as_uri(), tab)
        assert page.inner_text("#caveats") == "Simulated, not real people"


def test_the_page_draws_each_action_and_shows_names_as_text(page, tmp_path, zone, reported):
    zone(SUMMER_TIME)
    events = visit("1", 0, ROUND) + visit(NASTY, 1, [(NASTY, 5, NASTY)], NASTY)
    reported(
        write_journal(tmp_path / "state", events, [], [Outage(NASTY, MONDAY + 9, None, NASTY)])
    )
    load(page, (tmp_path / "report.html").as_uri(), "timeline")
    assert names(page) == [f"Person {NASTY}", "Person 1"]
    lane = page.locator(".lane.person canvas").last
    drawn = [colours_at(lane, (n + 0.5) / 5) for n in range(5)]
    assert drawn == [{USUAL[action]} for action, *_ in ROUND]
    assert point_at(page, lane, 0.3) == "Pick, low in shelf\n2026-03-02 01:00:10, 10.0 s"

    open_tab(page, "coverage")
    open_tab(page, "people")
    figures = page.locator("#people .tiles .figure").all_inner_texts()
    assert figures == ["1", "65", "30.0 s", "18.2%", "18.2%"]
    tables = (f"#{name}-table" for name in ("actions", "zones", "sources", "gaps"))
    for part in (*tables, "#action-legend", "#findings", "#time-use", "#stations", "#notes"):
        assert NASTY in page.text_content(part), part
    assert {row["Zone"] for row in saved(page, "zones")} == {f"'{NASTY}", "shelf", "in no zone"}


def test_months_of_tracks_can_be_paged_sorted_found_and_zoomed(page, tmp_path, zone, reported):
    zone(SUMMER_TIME)
    scripts = {n: ROUND * (9 if n == 1234 else 1) for n in range(TRACKS)}
    events = [event for n, script in scripts.items() for event in visit(str(n), n * HOUR, script)]
    reported(write_journal(tmp_path / "state", events))
    assert (tmp_path / "report.html").stat().st_size < 200_000

    load(page, (tmp_path / "report.html").as_uri(), "people")
    assert page.inner_text("#workers-table .shown") == "People 1 to 25 of 3,000"
    page.click("#workers-table .next")
    assert page.inner_text("#workers-table td") == "Person 25"
    page.locator("#workers-table").get_by_role("button", name="Picks", exact=True).click()
    assert page.inner_text("#workers-table td") == "Person 1234"

    open_tab(page, "timeline")
    assert names(page) == ["3,000 people…"]
    box = page.locator("#picks").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.75, box["y"] + 20)
    page.mouse.up()
    assert int(names(page)[0].split()[0]) == pytest.approx(TRACKS / 4, abs=10)
    page.click(".lane.more button")
    assert len(names(page)) == 26

    page.click("#all")
    page.fill("#search", "H/2400")
    page.get_by_role("button", name="Person 2400").click()
    assert page.inner_text("#window") == "2026-06-10 02:00:00 to 2026-06-10 02:00:50"  # summer time


@pytest.mark.parametrize("width", [390, 768, 1024, 1920])
def test_nothing_is_cut_off_or_scrolls_sideways(busy, width):
    resize(busy, width)
    tabs = busy.locator(".tab").evaluate_all("all => all.map((tab) => tab.id)")
    assert len(tabs) == 7
    for tab in tabs:
        open_tab(busy, tab)
        assert cut_off(busy) == [], tab


def test_every_table_sorts_both_ways(busy):
    sorted_by = """(table) => [...table.querySelectorAll("th button")].map((button) =>
        [0, 1].map(() => (button.click(), button.parentNode.ariaSort)).sort().join())"""
    tables = busy.locator("table").all()
    assert len(tables) == 21
    for table in tables:
        assert set(table.evaluate(sorted_by)) == {"ascending,descending"}

    open_tab(busy, "cycles")
    for first in ("1 min 35 s", "10.0 s"):
        busy.locator("#cycles-table").get_by_role("button", name="Length").click()
        assert busy.inner_text("#cycles-table td.number") == first


def test_a_saved_table_has_every_row_that_the_search_finds_in_the_order_shown(busy):
    open_tab(busy, "strain")
    busy.fill("#search", "STATION_1")
    limit = busy.get_by_role("button", name="Limit, kg")
    for _ in range(2):
        limit.click()
    assert [row["Person"] for row in saved(busy, "lifts")] == [str(n) for n in range(1, 40, 2)]
    limit.click()
    assert [row["Person"] for row in saved(busy, "lifts")] == [str(n) for n in range(39, 0, -2)]


def test_the_slowest_cycle_and_the_longest_pause_are_links_into_the_timeline(busy):
    open_tab(busy, "cycles")
    busy.click("#cycles-table a")
    assert busy.inner_text("#window") == "2026-03-02 05:30:00 to 2026-03-02 05:31:54"
    assert busy.inner_text(".marked button") == "Person 33"
    assert 0 <= busy.locator(".marked").bounding_box()["y"] < 720

    busy.go_back()
    busy.click("#pauses-table a")  # after a cycle of 12 s, which began at 05:00:10
    assert busy.inner_text("#window") == "2026-03-02 04:58:23 to 2026-03-02 05:22:08"


def test_the_axis_lies_over_the_lanes(busy):
    open_tab(busy, "timeline")
    parts = "#axis", "#picks", ".signal-lane canvas", ".person canvas"
    boxes = [busy.locator(part).first.bounding_box() for part in parts]
    assert len({(box["x"], box["width"]) for box in boxes}) == 1


def test_paper_has_every_tab_everyone_whole_figures_and_an_axis_that_can_be_read(busy):
    resize(busy, A4)
    busy.emulate_media(media="print")
    busy.wait_for_selector("#workers-table tbody tr:nth-child(40)")
    assert busy.locator(".tab:visible").count() == 7
    assert len(names(busy)) >= 40
    assert busy.locator("#hours-table tbody tr").count() == 14
    assert cut_off(busy) == []
    labels = [label.bounding_box() for label in busy.locator("#axis span").all()]
    assert len(labels) >= 5
    assert all(a["x"] + a["width"] < b["x"] for a, b in pairwise(labels))


def test_a_phone_has_whole_names_and_a_tap_tells_of_a_lane(busy):
    resize(busy, 390, 800)
    open_tab(busy, "cycles")
    assert busy.locator("#steps-table td.name").first.bounding_box()["width"] > 250

    open_tab(busy, "people")
    busy.get_by_role("button", name="Person 0").tap()
    lane = busy.locator(".marked canvas")
    lane.tap(position={"x": lane.bounding_box()["width"] * 0.515, "y": 10})
    assert busy.inner_text("#tip") == "Pick, low in shelf\n2026-03-02 00:08:30, 10.0 s"
    assert busy.is_visible("#tip")
