"""Hands, items and bins in the picture, in a browser, at a bench where only arms are in view."""

from contextlib import closing

import numpy as np
import pytest
import yaml

import edge
from calibration.poses import HAND_POINTS, STANDARD, Hand, Poses
from edge.console.floor.item_tally import ItemTally
from edge.console.review.take import INPUTS
from edge.pipeline.configure import identify
from engines.dest.model import Model
from engines.items.item import Item
from engines.stages.packet import Packet
from nodes.storage.recordings.file_writer import RecordingFile
from nodes.storage.recordings.format import Header, pack_entry
from tests.support.browser import browse, once
from tests.support.cameras import handling
from tests.support.console import serving, write_config
from tests.support.people.shifts import MONDAY, record
from tests.support.pipeline import Pipeline

pytestmark = pytest.mark.slow

SIZE, TRAY = (handling.WIDTH, handling.HEIGHT), "<i>tray</i> & co"
REST, LEFT, RIGHT = (0.5, 0.8), (0.25, 0.3), (0.75, 0.3)
# In each round of 12 s, a hand takes a thing on the left, puts it down on the right, and then
# reaches to the left in vain.
ROUND = [(0, REST), (1, LEFT), (2, LEFT), (3, RIGHT), (4, RIGHT), (5, REST), (7, REST)]
ROUND += [(7.5, LEFT), (8.5, LEFT), (9, REST), (12, REST)]
CHANGES = {28: ("taken", 1.5, LEFT), 48: ("put", 3.5, RIGHT)}  # by the frame that settles each
FINGERS = [(side * (3 + joint), 12 - 4 * joint) for side in range(-2, 3) for joint in range(4)]
HAND = np.array([(0, 30), *FINGERS], np.float32)  # pixels from its fingertips

COMMENTED = """\
# Line 4
sources:
  - {name: bench, kind: file, path: bench.mp4}  # from above
bins:
  # measured with a tape
  - name: shelf
    box: [[0.20, 0.4, 0.8], [0.4, 0.6, 1.0]]  # metres
"""


def arms_recording(path, rounds):
    """A camera's recording with no pictures and no body, as the pipeline makes it."""
    header = Header(model=identify(Model.open("warehouse")), sources={"bench": 1}, config={})
    file = RecordingFile(path, header.model_copy(update={"started": MONDAY}))
    times, places = zip(*ROUND, strict=True)
    nobody = np.full((1, len(STANDARD), 3), np.nan, np.float32)
    for frame in range(120 * rounds):
        t, began = frame / 10, frame // 120 * 12
        place = [np.interp(t - began, times, axis) for axis in np.transpose(places)]
        pixels = np.float32(np.multiply(place, SIZE) + HAND)
        hand = Hand("right", 1, False, 0.9, pixels, np.full((HAND_POINTS, 3), np.nan, np.float32))
        seen = {"pixels": nobody[..., :2], "hands": [[hand]], "image_size": SIZE}
        packet = Packet("bench", 0, MONDAY + t, poses=Poses(np.array([t]), ["1"], nobody, **seen))
        packet.items = [
            Item(change, began + at, t, "right", None, {"bench": pixel}, None, 0.8)
            for settled, (change, at, pixel) in CHANGES.items()
            if settled == frame % 120
        ]
        file.write("joints/bench/", packet.unix, pack_entry(packet))
    file.finish()
    return path


@pytest.fixture(scope="module")
def page():
    with browse(viewport={"width": 1280, "height": 900}) as page:
        yield page
        assert not page.refused


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    """A console whose camera has no calibration and shows only an arm, and a recording of one."""
    folder = tmp_path_factory.mktemp("bench")
    handling.write_clip(folder / "bench.mp4", handling.MOVE)
    with serving(write_config(folder, COMMENTED)) as console:
        yield console, console.bring(arms_recording(folder / "arms.mcap", rounds=2))


def drag(page, *shares):
    box = page.locator(".board image").bounding_box()
    for (u, v), then in zip(shares, (page.mouse.down, page.mouse.up), strict=True):
        page.mouse.move(box["x"] + u * box["width"], box["y"] + v * box["height"], steps=2)
        then()


def painted(page, u, v):
    """Whether anything is drawn over the picture near this place, more than its faint ground."""
    return page.locator(".picture canvas").evaluate(
        """(canvas, [u, v, aspect]) => {
          const tall = Math.min(canvas.height, canvas.width / aspect);
          const half = Math.round(0.1 * tall), x = canvas.width / 2 + (u - 0.5) * tall * aspect;
          const y = canvas.height / 2 + (v - 0.5) * tall;
          const near = canvas.getContext("2d").getImageData(x - half, y - half, 2 * half, 2 * half);
          return near.data.some((value, index) => index % 4 === 3 && value > 200);
        }""",
        [u, v, SIZE[0] / SIZE[1]],
    )


def test_a_bin_is_drawn_in_the_picture_tried_and_saved_with_its_steps_and_rule(bench, page):
    console, take = bench
    written = console.config.read_text()
    page.goto(console.address("setup"))
    page.get_by_role("button", name="Picture").click()
    page.get_by_text("the floor was not found").wait_for()  # which the box would need
    page.get_by_role("button", name="Close").click()
    page.get_by_role("button", name="Bin", exact=True).click()
    drag(page, (0.6, 0.6), (0.4, 0.4))
    page.keyboard.type(f"{TRAY}\t")
    drag(page, (0.5, 0.5), (-0.05, 0.3))  # it stops at the edge
    drag(page, (0.2, 0.4), (0.35, 0.45))  # by its corner
    assert page.locator(".shape text").all_text_contents() == [TRAY]

    page.get_by_role("button", name="Procedures").click()
    page.get_by_role("button", name="Add a procedure").click()
    page.get_by_label("A thing must be").select_option("taken")
    page.get_by_role("button", name="Add a step").click()
    page.get_by_label("Hand in bin").last.select_option("")
    page.get_by_label("A thing must be").last.select_option("put")
    page.get_by_role("button", name="Alerts").click()
    page.get_by_role("button", name="Add a rule").click()
    page.get_by_label("For over (s)").fill("3")
    page.get_by_label("When").select_option("item")
    page.get_by_label("In bin").select_option(TRAY)
    page.get_by_label("Over (times)").fill("1")
    page.get_by_label("Within (s)").fill("60")

    page.get_by_label("Recording", exact=True).select_option(take["id"])
    page.get_by_role("button", name="Try it").click()
    page.wait_for_selector(".trial table")
    rows = [row.split("\t") for row in page.locator(".trial tbody tr").all_inner_texts()]
    tried = {title.strip(): after.strip() for title, _, after in rows}
    assert tried.items() >= {
        "Complete cycles of procedure-1": "2",
        "Alerts from rule-1": "1",
        f"Reaches into {TRAY}": "4",
        f"Empty reaches into {TRAY}": "2",
        f"Things taken from {TRAY}": "2",
        "Things put in no bin": "2",
    }.items()  # fmt: skip
    assert page.locator(".board .item-mark").count() == 4

    page.get_by_role("button", name="Save").click()
    page.get_by_text("Saved.").wait_for()
    saved = yaml.safe_load(text := console.config.read_text())
    assert text.startswith(written)
    assert saved["bins"][1].keys() == {"name", "picture"}
    assert np.allclose(saved["bins"][1]["picture"], [[0, 0.2], [0.35, 0.45]], atol=0.005)
    assert saved["procedures"][0]["steps"] == [{"bin": TRAY, "item": "taken"}, {"item": "put"}]
    rule = {"name": "rule-1", "item": "taken", "bin": TRAY, "over": 1, "within": 60}
    assert (saved["rules"], page.errors) == ([rule], [])


def test_a_bin_stays_in_its_cameras_picture_when_a_source_is_added(bench):
    console, _ = bench
    written, bins = console.config.read_text(), [{"name": "nuts", "picture": [[0, 0], [1, 1]]}]
    sources = [0, {"name": "door", "kind": "webcam"}]
    draft = console.draft(sources=sources, bins=bins, procedures=[], rules=[])
    console.call("PUT", "/api/setup", draft)
    assert console.get("/api/setup")["bins"] == [bins[0] | {"source": "bench"}]
    console.config.write_text(written)


def test_a_bin_in_a_stations_picture_names_its_camera(bench, page):
    console, _ = bench
    written = console.config.read_text()
    cameras = [{"name": name, "kind": "video", "path": "bench.mp4"} for name in ("left", "right")]
    station = {"name": "bench", "sources": ["left", "right"], "calibration": "bench.json"}
    other = {"name": "nuts", "camera": "left", "picture": [[0.1, 0.1], [0.2, 0.2]]}
    site = {"sources": cameras, "stations": [station], "bins": [other]}
    write_config(console.config.parent, yaml.safe_dump(site))
    try:
        page.goto(console.address("setup?tab=places"))
        page.get_by_role("button", name="Picture of right").click()
        page.wait_for_selector(".board image")
        page.get_by_role("button", name="Bin", exact=True).click()
        drag(page, (0.5, 0.5), (0.75, 0.75))
        assert page.locator(".shape text").all_text_contents() == ["bin-1"]
        page.get_by_role("button", name="Save").click()
        page.get_by_role("button", name="Restore the last version").wait_for()
        kept, drawn = yaml.safe_load(console.config.read_text())["bins"]
        assert (kept, drawn["source"], drawn["camera"]) == (other, "bench", "right")
        assert np.allclose(drawn["picture"], [[0.5, 0.5], [0.75, 0.75]], atol=0.005)
    finally:
        console.config.write_text(written)


def test_a_recording_of_arms_shows_its_hands_and_items_and_goes_to_each(bench, page):
    console, take = bench
    page.goto(console.address(f"review/take?id={take['id']}"))
    page.get_by_text("2 taken, 2 put down").wait_for()
    once(page, lambda: painted(page, *REST))
    assert not painted(page, *LEFT) and not page.get_by_role("button", name="Split").is_visible()
    for key in ("s", "a", "Enter", "ArrowDown", ".", "]", "]"):  # the first few need a person
        page.keyboard.press(key)
    page.wait_for_selector(".time:has-text('0:03.5 /')")
    page.wait_for_selector(".item-list [aria-current]:has-text('Put down')")
    page.keyboard.press("Shift+ArrowRight")
    page.wait_for_selector(".time:has-text('0:04.5 /')")  # the hand has left, and the ring stays
    assert painted(page, *RIGHT) and not painted(page, *LEFT)

    page.locator(".item-list button").nth(3).click()
    page.wait_for_selector(".time:has-text('0:15.5 /')")
    box = page.locator(".timeline").bounding_box()
    page.mouse.click(box["x"] + 13.5 / 23.9 * box["width"] + 6, box["y"] + box["height"] - 20)
    page.wait_for_selector(".time:has-text('0:13.5 /')")
    assert not page.errors


def test_a_video_of_an_arm_opens_with_the_items_that_the_api_gives(bench, page):
    console, _ = bench
    take = console.prepare(console.get("/api/moment", source="bench", time=0)["id"])
    listed = [[one["t"], one["change"], one["pixels"]["bench"]] for one in take["items"]]
    tried = console.folder / "cache" / take["id"] / INPUTS  # what Try it replays
    for path in (console.config.with_name("bench.mp4"), tried):
        found = edge.analyze(path, runtime="numba").work("item").sort_values("t")
        assert found[["t", "change", "pixel"]].to_numpy().tolist() == listed

    page.goto(console.address(f"review/take?id={take['id']}"))
    page.get_by_text("No whole person was found").wait_for()
    page.get_by_role("button", name="Taken").first.click()
    showing = f"video => Math.abs(video.currentTime - {handling.TAKEN_AT}) < 0.35"
    once(page, lambda: page.locator("video").evaluate(showing) and painted(page, *handling.LEFT))
    assert not page.errors


def test_a_bench_where_only_arms_work_shows_its_hands_pass_and_items(page, tmp_path):
    source = {"name": "bench", "kind": "file", "speed": 8}
    source["path"] = str(arms_recording(tmp_path / "arms.mcap", rounds=40))
    bins = [{"name": TRAY, "picture": [[0.1, 0.2], [0.35, 0.45]]}]
    procedures = [{"name": "move", "steps": [{"bin": TRAY, "item": "taken"}, {"item": "put"}]}]
    with closing(Pipeline(tmp_path)) as pipeline:
        config = pipeline.configure(source, bins=bins, procedures=procedures)
        with serving(config) as console:
            page.goto(console.address())
            pipeline.start()
            tile = page.get_by_role("region", name="bench")
            tile.get_by_text("Hands at work").wait_for()
            tile.locator(".step", has_text="move").wait_for()
            for title in (f"Taken from {TRAY}", "Put down", f"Empty reach into {TRAY}"):
                tile.locator(".marks").get_by_role("link", name=title).first.wait_for()
            assert "1 station with only hands in view" in page.locator(".heading").inner_text()
            assert not tile.get_by_text("Nobody in view").is_visible()
            page.goto(console.address("review?tab=items"))
            page.get_by_role("link", name=f"Empty reach into {TRAY}").first.wait_for()
            assert not page.errors
            page.goto("about:blank")


def test_a_tile_counts_the_last_hour_whatever_order_the_records_come_in():
    tally = ItemTally()
    tally.add(record("reach", 0, None, bin="a"))
    tally.add(record("reach", 0, None, bin="a", empty=None))
    assert tally.describe(MONDAY) is None
    for at in range(0, 3 * 3600, 30):
        tally.add(record("item", at + 2, None, change="put", bin=None))
        tally.add(record("item", at + 1, None, change="taken", bin="a"))
    tally.add(record("reach", 3 * 3600 - 40, None, bin="a", empty=True))
    shown = tally.describe(MONDAY + 3 * 3600)
    assert (shown["taken"], shown["put"], shown["empty"]) == (120, 120, 1)
    assert [one["change"] for one in shown["latest"][-3:]] == ["empty", "taken", "put"]
    assert tally.describe(MONDAY + 5 * 3600)["taken"] == 0
