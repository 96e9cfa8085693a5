"""What the Floor page tells a supervisor about trouble."""

import re
import time
from contextlib import closing
from datetime import datetime, timezone

import pytest
import yaml

from edge.commands.setup.init import READY
from edge.config import load_with_model
from edge.pipeline.control import send_mark
from edge.report.period import read_figures
from nodes.storage.journal import JournalReader
from tests.support.browser import browse, cut_off, once
from tests.support.console import serving
from tests.support.people.shifts import alert, visit, write_journal
from tests.support.pipeline import Pipeline, Tracker, until, work

BADGE = "Second shift, packing line four, badge 0041977"
RULES = [f"keep-out-of-the-press-while-guard-{number}-is-open" for number in range(4)]


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """A phone's page. In the config, the station with alerts and the blind one come last."""
    ready = yaml.safe_load((READY / "warehouse.yaml").read_text())
    steps = [{"bin": "parts", "name": "take-the-parts-from-the-rack"}, {"bin": "conveyor"}]
    around = [[-50, -50], [50, -50], [50, 50], [-50, 50]]
    tracker = Tracker("blind")
    with closing(Pipeline(tmp_path_factory.mktemp("troubled"))) as pipeline:
        (pipeline.folder / "press.json").write_text('{"sensors": {"left": {}, "right": {}}}')
        pipeline.start(
            ready["sources"][0] | {"name": "packing"},
            tracker.source,
            {"name": "left", "kind": "simulated", "people": 1},
            Tracker("right").source,
            stations=[{"name": "press", "sources": ["left", "right"], "calibration": "press.json"}],
            zones=[{"name": "the-press", "source": "press", "polygon": around}],
            rules=[{"name": name, "source": "press", "zone": "the-press"} for name in RULES],
            bins=ready["bins"],
            procedures=[{"name": "pack-order", "source": "packing", "steps": steps}],
        )
        send_mark(load_with_model(pipeline.config)[0], "packing", "badge", BADGE)
        phone = {"viewport": {"width": 360, "height": 700}, "timezone_id": "UTC", "has_touch": True}
        with serving(pipeline.config) as console, browse(**phone) as page:
            page.goto(console.address())
            page.get_by_role("button", name="Show 2 more").wait_for()
            yield pipeline, tracker, page
            assert not page.errors


def clock(unix):
    return f"{datetime.fromtimestamp(unix, timezone.utc):%H:%M:%S}"


def test_trouble_comes_first_and_says_since_when_in_a_supervisors_words(troubled):
    pipeline, tracker, page = troubled
    sent = time.time()
    tracker.send(*work(0, 0.2)[:2])
    blind = pipeline.until(lambda status: (status["sources"]["blind"]["since"] or 0) > sent - 0.1)
    since = blind["sources"]["blind"]["since"]
    assert all(
        (one["since"] is None) == (one["state"] == "ok") for one in blind["sources"].values()
    )
    tile = page.get_by_role("region", name="blind")
    tile.get_by_text(f"since {clock(since)}").wait_for()
    once(page, lambda: page.locator(".tile h2").all_inner_texts() == ["press", "blind", "packing"])
    assert "Check that the camera or tracker is on" in tile.inner_text()
    page.get_by_role("region", name="press").get_by_text(": no signal from right").wait_for()
    assert "PUSH" not in page.inner_text("main")
    tile.get_by_text("Details for the installer").tap()
    assert "connect a PUSH socket" in tile.inner_text()

    raised = pipeline.messages("work/press")[0]
    assert f"Since {clock(raised['time'])}" in page.locator(".alert").first.inner_text()
    page.get_by_role("button", name="1 with no signal").tap()
    assert 0 <= tile.bounding_box()["y"] < 700 - tile.bounding_box()["height"]


def test_no_text_is_cut_off_and_actions_read_as_words(troubled):
    *_, page = troubled
    for width in (768, 1024, 1920, 360):
        page.set_viewport_size({"width": width, "height": 700})
        page.locator(".tile", has_text=BADGE).locator(".step b").wait_for()
        assert cut_off(page) == [], width
    page.locator(".action", has_text=re.compile("^(Pick|Place), (high|mid|low)$")).first.wait_for()


def test_a_double_tap_acknowledges_one_alert(troubled):
    pipeline, _, page = troubled

    def acknowledged():
        marks = (r for r in pipeline.messages("work/press") if r["type"] == "mark")
        return [mark["value"] for mark in marks]

    row = page.locator(".alert").first
    button, read = row.get_by_role("button", name="Acknowledge"), row.inner_text()
    # The worst moment for the second tap is when the next alert has just come under the finger.
    page.locator(".alerts").first.evaluate(
        """list => new MutationObserver((_, observer) => {
            observer.disconnect();
            list.querySelector(".acknowledge").click();
        }).observe(list, { childList: true })"""
    )
    button.dblclick()
    once(page, lambda: row.inner_text() != read)
    unread = row.inner_text()
    once(page, button.is_enabled)
    assert (len(acknowledged()), row.inner_text()) == (1, unread)
    button.tap()
    once(page, lambda: len(acknowledged()) == 2)


def test_a_stopped_pipeline_says_since_when_nothing_is_watched(troubled):
    pipeline, _, page = troubled
    pipeline.stop()
    with closing(JournalReader(pipeline.folder / "state")) as journal:
        heard = journal.heard()
    page.get_by_text(f"Nothing has been watched since {clock(max(heard.values()))}").wait_for()
    page.get_by_role("region", name="blind").get_by_text(clock(heard["blind"])).wait_for()


def test_clearing_one_of_two_alike_alerts_leaves_the_other_open_as_in_the_report(console):
    """Under `by_station`, two people who enter a zone together raise alerts that name nobody."""
    raised, cleared = alert(10, 5, "keep-out", person=None)
    work = [raised, dict(raised), cleared]
    state = write_journal(console.config.parent / "state", visit("a", 0, [("idle", 20)]), work=work)

    def listed():
        (station,) = console.get("/api/floor")["stations"]
        return not all(one["open"] for one in station["alerts"]) and station["alerts"]

    assert [(one["seq"], one["open"]) for one in until(listed)] == [(1, True), (2, False)]
    (rule,) = read_figures([state]).sheets()["rules"]
    assert (rule["alerts"], rule["standing"]) == (2, 1)
