"""Floor and Set-up, in a browser, beside a pipeline that was started by itself."""

import os
import signal
from contextlib import closing

import numpy as np
import pytest
import yaml

from edge.commands.setup.init import READY
from edge.console.floor.history import read_history
from engines.simulation.packer import Packer
from tests.support.browser import browse
from tests.support.console import serving
from tests.support.pipeline import Pipeline, Tracker, until

BENCH = "<b>bench & co"
TIMES = np.arange(1000) / 10  # six orders, of which the second lacks its label


@pytest.fixture(scope="module")
def floor(tmp_path_factory):
    """The console comes first. `feed` sends the bench's next frames."""
    ready = yaml.safe_load((READY / "warehouse.yaml").read_text())
    work = {key: [one | {"source": BENCH} for one in ready[key]] for key in ("bins", "procedures")}
    tracker, frames = Tracker(BENCH), zip(TIMES, Packer(0).perform(TIMES)[0], strict=True)
    with closing(Pipeline(tmp_path_factory.mktemp("floor"))) as pipeline:
        bench = tracker.source | {"lost_after": 5}  # since the browser's calls hold up `feed`
        other = {"name": "other", "kind": "simulated"}
        config = pipeline.configure(bench, other, record={"path": "shift.mcap"}, **work)
        config.write_text(f"# Line 4\n{config.read_text()}# The end\n")
        with serving(config) as console, browse(viewport={"width": 1280, "height": 800}) as page:

            def feed(count):
                for _, (t, xyz) in zip(range(count), frames, strict=False):
                    tracker.send([t], [xyz])
                    page.wait_for_timeout(4)

            page.goto(console.address())
            page.get_by_role("heading", name="The pipeline is not running").wait_for()
            assert page.locator(".tile[data-state=blind]").count() == 2
            pipeline.start()
            yield console, pipeline, page, feed
            assert not page.refused


def test_a_station_shows_its_work_and_its_alerts_and_then_that_it_is_blind(floor):
    console, pipeline, page, feed = floor
    tile = page.get_by_role("region", name=BENCH)
    assert tile.locator("h2").inner_text() == BENCH
    feed(700)
    while "usually" not in (text := tile.inner_text()):
        feed(2)
        assert "No signal" not in text
    assert all(words in text for words in ("pack-order", "REBA", "Last cycle"))
    durations = [r["duration"] for r in pipeline.messages("work/") if r.get("complete")]
    assert f"usually {np.median(durations):.1f} s" in text

    tile.get_by_text("No signal").wait_for()
    assert not tile.locator(".action").is_visible()
    assert page.get_by_role("region", name="other").locator(".action").is_visible()
    skipped = tile.locator(".alert", has_text="labels was skipped")
    skipped.get_by_role("button", name="Acknowledge").click()
    skipped.wait_for(state="detached")
    (raised, *_) = (r for r in pipeline.messages("work/") if r.get("cause") == "skipped")
    assert [r["value"] for r in pipeline.messages("work/") if r["type"] == "mark"] == [
        raised["seq"]
    ]

    page.get_by_role("button", name="Report").click()
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Everything").click()
    opened.value.get_by_text("pack-order").first.wait_for()
    opened.value.close()
    page.keyboard.press("Escape")
    until(lambda: b"no report for that period" in console.ask("GET", "/report", until=5).body)
    assert not page.errors


def test_a_cycle_opens_at_its_moment(floor):
    console, pipeline, page, _ = floor
    page.goto(console.address("review?tab=cycles"))
    page.get_by_role("link", name="pack-order").last.click()
    cycle = next(record for record in pipeline.messages("work/") if record["type"] == "cycle")
    page.get_by_role("heading", name=f"shift.mcap, {BENCH}").wait_for()
    page.wait_for_selector(f".time:has-text('0:{cycle['t']:04.1f} /')")
    page.keyboard.press("Enter")
    page.get_by_text("Saved").wait_for()
    assert f"{BENCH}/a,yes" in (pipeline.folder / "shift.labels.csv").read_text()

    ends = [e["seq"] for e in pipeline.messages(f"action/{BENCH}/") if e["kind"] == "end"]
    listed, before = [], None
    while found := read_history(pipeline.folder / "state", "events", BENCH, before, None):
        listed += [event["seq"] for event in found["items"]]
        if not (before := found["next"]):
            break
    assert listed == ends[::-1]


def test_a_zone_is_drawn_tried_saved_and_taken_up(floor):
    console, pipeline, page, _ = floor
    written = console.config.read_text()
    page.goto(console.address("setup"))
    page.get_by_role("button", name="Zone", exact=True).click()
    parts = page.locator(".shape", has_text="parts").locator("path").bounding_box()
    page.mouse.move(parts["x"], parts["y"] - parts["height"])
    page.mouse.down()
    page.mouse.move(parts["x"] + 4 * parts["width"], parts["y"] + 2 * parts["height"], steps=3)
    page.mouse.up()
    page.keyboard.type("rack\t")
    page.get_by_role("button", name="Alerts").click()
    page.get_by_role("button", name="Add a rule").click()
    page.get_by_role("button", name="Procedures").click()
    page.get_by_role("button", name="Move up").last.click()
    page.get_by_label("Optional").nth(3).check()

    page.get_by_role("button", name="Try it").click()
    row = page.get_by_role("row", name="Alerts from rule-1")
    row.wait_for()
    saved, tried = map(int, row.locator("td").all_inner_texts()[1:])
    assert (saved, tried > 3) == (0, True)
    assert console.config.read_text() == written

    page.get_by_role("button", name="Save").click()
    page.get_by_text("The pipeline has taken it up").wait_for()
    pipeline.until(lambda status: status["reloads"] == 1)
    text = console.config.read_text()
    (zone,), (procedure,) = map(yaml.safe_load(text).get, ("zones", "procedures"))
    assert (zone["name"], zone["source"]) == ("rack", BENCH)
    assert np.allclose(zone["rectangle"], [[-1.95, -1.05], [-0.55, 1.05]], atol=0.12)
    assert procedure["steps"][2:] == [{"bin": "conveyor"}, {"bin": "labels", "optional": True}]
    assert text.startswith("# Line 4\n") and "# The end\n" in text
    assert console.config.with_suffix(".yaml.previous").read_text() == written
    assert not page.errors


def test_a_bad_or_late_change_is_refused_and_a_good_one_can_be_undone(floor):
    console, pipeline, page, _ = floor
    written = console.config.read_text()
    rule = {"name": "down", "action": "pik_low"}
    why = console.refusal("PUT", "/api/setup", console.draft(rules=[rule]))
    assert why.startswith("the rule 'down': unknown action 'pik_low'; did you mean 'pick_low'?")
    assert console.config.read_text() == written

    page.goto(console.address("setup?tab=places"))
    page.get_by_role("button", name="Add a bin").click()
    camera = {"name": "door", "kind": "camera", "url": "rtsp://127.0.0.1:1/a?token=hidden"}
    sources = [0, 1, camera | {"username": "u", "password": "hidden"}]
    outcome = console.call("PUT", "/api/setup", console.draft(sources=sources))
    assert outcome == {"pipeline": "needs_restart", "keys": ["sources"]}
    assert "hidden" not in str(console.get("/api/setup"))
    (kept,) = console.folder.glob("camera-*.password")
    assert (kept.read_text(), kept.stat().st_mode & 0o777) == ("hidden", 0o600)

    page.get_by_text("Your changes are kept").wait_for()
    page.get_by_role("button", name="Discard").click()
    page.get_by_role("button", name="Restore the last version").click()
    page.get_by_role("button", name="Restore", exact=True).click()
    page.get_by_text("Restored.").wait_for()
    assert console.config.read_text() == written
    assert pipeline.process.poll() is None


def test_every_page_fits_a_phone_in_both_themes(floor):
    console, _, page, _ = floor
    page.set_viewport_size({"width": 360, "height": 700})
    page.errors.clear()
    backgrounds = set()
    for place, part in {
        "floor": ".tile", "setup?tab=procedures": ".steps", "review": ".list",
        "review?tab=events": ".list li", "teach": "table",
    }.items():  # fmt: skip
        page.goto(console.address(place))
        page.wait_for_selector(part)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, place
        page.get_by_label("Light or dark").click()
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    assert not page.errors


@pytest.mark.parametrize("frozen", ["pipeline", "console"])
def test_nothing_looks_live_once_it_is_not(floor, frozen):
    console, pipeline, page, _ = floor
    page.goto(console.address("floor"))
    action = page.get_by_role("region", name="other").locator(".action")
    action.wait_for()
    send, pid = (
        (os.killpg, pipeline.process.pid)
        if frozen == "pipeline"
        else (os.kill, console.process.pid)
    )
    send(pid, signal.SIGSTOP)
    try:
        page.wait_for_selector(".banner.bad")
        assert not action.is_visible()
        if frozen == "console":  # which the pipeline never waits for
            seq = pipeline.status()["last_seq"]
            pipeline.until(lambda status: status["last_seq"] > seq)
    finally:
        send(pid, signal.SIGCONT)
    action.wait_for()
