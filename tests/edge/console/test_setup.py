"""Set-up in a browser: no edit is lost or goes astray, and a refusal is shown at its field."""

import re
from contextlib import closing

import pytest
import yaml

from tests.support.browser import browse, once
from tests.support.console import write_config
from tests.support.pipeline import Pipeline, work, write_take
from tests.support.ports import free_endpoint

expect = pytest.importorskip("playwright.sync_api").expect

BENCH = """\
sources:
  - {name: bench, kind: simulated}  # by the window
record: {path: shift.mcap, max_mb: 300}  # a small disk
zones:
  - {name: press, rectangle: [[0, 0], [1, 1]]}  # dangerous
  - {name: aisle, rectangle: [[2, 0], [3, 1]]}
bins:
  # the small ones
  - {name: screws, box: [[0, 0, 0.80], [0.2, 0.2, 1]]}
  - {name: nuts, box: [[1, 0, 0.8], [1.2, 0.2, 1]]}  # M6
procedures:
  - name: fit
    timeout: 90
    steps:
      - {bin: screws}  # two of them
      - {bin: nuts}
      - pick_low  # the frame
rules:
  - {name: keep-out, zone: press}
  - {name: loitering, zone: aisle, longer: 30}
"""
TWO = """\
sources:
  - {name: left, kind: simulated}
  - {name: right, kind: simulated}
bins:
  - {name: tray, source: left, box: [[0, 0, 0.8], [0.2, 0.2, 1]]}
  - {name: tray, source: right, box: [[1, 0, 0.8], [1.2, 0.2, 1]]}
procedures:
  - {name: pack, steps: [{bin: tray}]}
rules:
  - {name: down, action: lie}  # for all
"""
CAMERA = """\
sources:
  - name: door  # over the gate
    kind: video
    url: rtsp://127.0.0.1:1/main  # the old switch
    username: viewer
    password_file: door.password
    timeout: 7
zones:
  - {name: gate, source: door, rectangle: [[0, 0], [1, 1]]}
ergonomics: {source: door, load_kg: 4}
"""
PHONE = {"width": 390, "height": 700}


class SetupPage:
    """The page and its config file, as an editor uses both."""

    def __init__(self, console, page):
        self.console, self.page, self.file = console, page, console.config

    def open(self, text, tab="places"):
        """Begins with this config and no draft, and returns the whole file."""
        written = write_config(self.file.parent, text).read_text()
        self.page.goto(self.console.address(f"setup?tab={tab}"))
        once(self.page, lambda: self.page.locator(".liveness").count())
        return written

    def leave(self):
        if self.page.get_by_text("Not saved").count():
            self.press("Discard")
        self.page.goto("about:blank")

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def card(self, name):
        """A card is found by the name that it had when its form was made."""
        return self.page.get_by_role("group", name=name, exact=True)

    def rename(self, card, name):
        (field := self.card(card).get_by_label("Name of the")).fill(name)
        field.blur()
        return field

    def save(self):
        self.press("Save")
        self.page.locator(".liveness").wait_for()
        return self.file.read_text()

    def by_hand(self, old, new):
        text = self.file.read_text()
        assert old in text
        self.file.write_text(text.replace(old, new))

    def restore(self):
        self.press("Restore the last version")
        self.press("Restore")

    def assert_marked(self, field, words):
        expect(field).to_have_attribute("aria-invalid", "true")
        expect(field).to_have_accessible_description(re.compile(re.escape(words)))
        expect(field).to_be_focused()
        expect(field).to_be_in_viewport(ratio=1)
        expect(self.page.get_by_text("Nothing was")).to_be_in_viewport()


@pytest.fixture(scope="module")
def page():
    expect.set_options(timeout=60_000)
    with browse(viewport={"width": 1280, "height": 900}) as page:
        yield page
        assert not page.refused


@pytest.fixture
def setup(console, page):
    size = page.viewport_size
    yield (setup := SetupPage(console, page))
    page.unroute("**/api/setup")
    setup.leave()
    page.set_viewport_size(size)
    assert not [error for error in page.errors if "Failed to load resource" not in str(error)]


def test_references_and_comments_follow_an_entry_through_a_name_that_is_taken(setup):
    written = setup.open(BENCH)
    field = setup.rename("bin screws", "nuts")
    expect(field).to_have_accessible_description("Another bin has this name.")
    setup.rename("bin screws", "bolts")
    for card, name in (("press", "aisle"), ("aisle", "press")):
        setup.rename(f"zone {card}", name)
    setup.press("Procedures")
    setup.page.get_by_label("Takt (s)").fill("45")
    setup.page.get_by_label("Move down").first.click()
    swapped = re.sub("press|aisle", lambda one: {"press": "aisle"}.get(one[0], "press"), written)
    first, second = "      - {bin: bolts}  # two of them\n", "      - {bin: nuts}\n"
    assert setup.save() == (
        swapped.replace("screws", "bolts")
        .replace(first + second, second + first)
        .replace("timeout: 90\n", "timeout: 90\n    takt: 45\n")
    )


def test_a_second_source_starts_with_nothing_of_the_firsts(setup, page):
    setup.open(BENCH, "sources")
    setup.press("Add a source")
    page.get_by_label("Name", exact=True).fill("dock")
    page.get_by_label("Kind").select_option("simulated")
    setup.press("Add")
    page.get_by_label("Station", exact=True).select_option(label="dock")
    setup.press("Zones and bins")
    assert not page.locator(".entry").count()
    setup.press("Add a bin")
    saved = yaml.safe_load(setup.save())
    assert [one["source"] for one in saved["bins"]] == ["bench", "bench", "dock"]
    assert {one["source"] for key in ("zones", "procedures", "rules") for one in saved[key]} == {
        "bench"
    }
    expect(page.get_by_label("Station", exact=True)).to_have_value("dock")


def test_a_change_at_one_station_leaves_the_others_what_they_share(setup, page):
    setup.open(TWO)
    page.get_by_label("Station", exact=True).select_option("left")
    setup.rename("bin tray", "box")
    setup.press("Alerts")
    expect(setup.card("rule down")).to_contain_text("Shared")
    setup.press("Remove the rule")
    expect(page.get_by_label("Only at left")).to_be_checked()
    setup.press("Remove")
    saved = yaml.safe_load(text := setup.save())
    assert "{name: down, source: right, action: lie}  # for all" in text
    assert len(saved["rules"]) == 1
    steps = {one["source"]: one["steps"] for one in saved["procedures"]}
    assert steps == {"left": [{"bin": "box"}], "right": [{"bin": "tray"}]}


def test_a_camera_is_renamed_and_moved_and_its_password_stays_behind(setup, page):
    written = setup.open(CAMERA, "sources")
    setup.rename("source door", "gate-1")
    page.get_by_text("Change", exact=True).click()
    page.get_by_label("Address").fill("rtsp://127.0.0.1:1/sub")
    renamed = re.sub(r"\bdoor\b(?!\.)", "gate-1", written)
    assert setup.save().replace("'", "") == renamed.replace("/main", "/sub")

    page.get_by_text("Change", exact=True).click()
    page.get_by_label("Address").fill("rtsp://127.0.0.2:1/sub")
    setup.press("Save")
    password = page.get_by_label("Password", exact=True)
    setup.assert_marked(password, "The stored password is not sent to another address")
    password.fill("s3cret")
    (source,) = yaml.safe_load(text := setup.save())["sources"]
    assert (setup.file.parent / source["password_file"]).read_text() == "s3cret"
    assert (source["username"], source["timeout"]) == ("viewer", 7) and "# the old switch" in text


def test_a_draft_outlasts_a_reload_without_its_password_and_is_merged(setup, page):
    setup.open(BENCH)
    setup.rename("bin screws", "bolts")
    setup.press("Sources")
    setup.press("Add a source")
    typed = {"Name": "door", "Address": "rtsp://127.0.0.1:1/a", "User name": "u"}
    for label, text in (typed | {"Password": "s3cret"}).items():
        page.get_by_label(label, exact=True).fill(text)
    setup.press("Add")
    setup.card("source door").wait_for()
    stored = page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    assert "bolts" in stored and "s3cret" not in stored

    page.get_by_role("link", name="Floor").click()
    page.wait_for_selector(".tile")
    setup.by_hand("# the frame\n", "# the frame\n      - {bin: screws, max: 5}\n")
    page.once("dialog", lambda dialog: dialog.accept())  # the password alone would be lost
    page.reload()
    page.get_by_role("link", name="Set-up").click()
    setup.press("Save")
    setup.assert_marked(password := page.get_by_label("Password", exact=True), "password again")
    password.fill("s3cret")
    saved = yaml.safe_load(setup.save())
    assert saved["procedures"][0]["steps"][::3] == [{"bin": "bolts"}, {"bin": "bolts", "max": 5}]
    assert saved["sources"][1]["url"] == typed["Address"]


def test_a_conflict_shows_both_sides_and_the_other_changes_are_merged(setup, page):
    written = setup.open(BENCH, "rules")
    setup.card("rule keep-out").get_by_label("For over").fill("2")
    setup.card("rule loitering").get_by_label("For over").fill("40")
    setup.press("Procedures")
    page.get_by_label("Alert after").first.fill("8")
    theirs = (
        written.replace("zone: press}", "zone: press, longer: 3}")
        .replace("longer: 30", "longer: 50")
        .replace("- pick_low", "- pick_high")
        .replace("name: fit", "name: fit\n    takt: 20")
    )
    setup.file.write_text(theirs)
    setup.press("Save")
    first, second = (page.get_by_label(f"Conflict over the rule {n}") for n in ("keep", "loiter"))
    expect(second).to_contain_text(re.compile("Mine.*For over 40 s.*Theirs.*For over 50 s"))
    assert setup.file.read_text() == theirs
    setup.press("Keep theirs", first)
    setup.press("Keep mine", second)
    assert setup.save() == (
        theirs.replace("longer: 50", "longer: 40").replace("screws}", "screws, max: 8}")
    )


def test_an_entry_that_one_side_removed_and_the_other_changed_is_a_conflict(setup, page):
    written = setup.open(BENCH, "rules")
    setup.card("rule keep-out").get_by_label("For over").fill("2")
    setup.press("Remove the rule", setup.card("rule loitering"))
    theirs = written.replace("  - {name: keep-out, zone: press}\n", "").replace(" 30}", " 50}")
    setup.file.write_text(theirs)
    setup.press("Keep mine", page.get_by_label("Conflict over the rule keep-out"))
    setup.press("Keep theirs", page.get_by_label("Conflict over the rule loitering"))
    assert setup.save() == theirs + "  - {name: keep-out, zone: press, longer: 2}\n"


def test_an_edit_made_during_save_stays_and_a_lost_reply_doubles_nothing(setup, page):
    setup.open(BENCH)
    held = []
    page.route("**/api/setup", lambda route: held.append(route), times=1)
    setup.press("Add a bin")
    setup.press("Save")
    once(page, lambda: held)
    (name := setup.card("bin bin-1").get_by_label("Name of the")).fill("was")
    held[0].continue_()
    page.get_by_text("Saved. It applies").wait_for()
    expect(page.get_by_text("Not saved")).to_be_visible()
    page.keyboard.type("hers")
    expect(page.locator(".selected").get_by_label("Name of the")).to_have_value("washers")
    assert "bin-1" in setup.file.read_text() and not name.count()

    setup.press("Add a zone")
    setup.press("Procedures")
    setup.press("Add a step")
    page.route("**/api/setup", lambda route: (route.fetch(), route.abort()), times=1)
    saved = yaml.safe_load(setup.save())
    assert [one["name"] for one in saved["bins"]] == ["screws", "nuts", "washers"]
    assert (len(saved["zones"]), len(saved["procedures"][0]["steps"])) == (3, 4)
    assert not page.get_by_text("does not answer").count()


def test_recording_keeps_its_limits_while_it_is_off(setup, page):
    written = setup.open(BENCH, "sources")
    page.get_by_label("The pipeline records").select_option("off")
    setup.save()
    assert setup.console.get("/api/setup")["record"] == "off"
    page.get_by_label("The pipeline records").select_option("joints")
    assert setup.save() == written


def test_restore_undoes_the_save_and_loses_no_edit_by_hand(setup, page):
    written = setup.open(BENCH)
    setup.rename("bin screws", "bolts")
    setup.save()
    setup.by_hand("longer: 30", "longer: 50")
    setup.press("Alerts")
    expect(page.get_by_label("For over").last).to_have_value("50")
    setup.restore()
    page.get_by_text("Restored.").wait_for()
    assert setup.file.read_text() == written.replace("longer: 30", "longer: 50")

    setup.by_hand("{name: screws, box: [[0,", "{name: screws, box: [[0.1,")
    edited = setup.file.read_text()
    setup.restore()
    page.get_by_text("that edit cannot stay").wait_for()
    setup.press("Restore")
    page.get_by_text("The edited file is kept as site.yaml.edited-1").wait_for()
    assert setup.file.with_suffix(".yaml.edited-1").read_text() == edited

    good = setup.file.read_text()
    setup.file.write_text(good + "rules: [\n")
    page.get_by_text("The file cannot be loaded").wait_for()
    setup.restore()
    page.get_by_text("site.yaml.edited-2").wait_for()
    assert setup.file.read_text() == good


def test_a_refusal_goes_to_its_station_tab_and_field_on_a_phone(setup, page, tmp_path):
    setup.console.bring(write_take(tmp_path / "take.csv", *work(0, 3)[:2]))
    page.set_viewport_size(PHONE)
    written = setup.open(TWO, "procedures")
    station = page.get_by_label("Station", exact=True)

    def refused(control, field, words):
        station.select_option("left")
        setup.press("Alerts")
        setup.press(control)
        setup.assert_marked(field, words)
        expect(station).to_have_value("right")

    station.select_option("right")
    setup.press("Add a procedure")
    card = setup.card("procedure procedure-1")
    for _ in range(2):
        setup.press("Add a step", card)
    (action := card.locator(".action-choice").last).select_option("")
    refused("Save", action, "Choose an action, a bin or a thing for this step.")
    action.select_option("lie")
    assert not page.locator("[aria-invalid], .refusal .notice").count()

    setup.press("Zones and bins")
    setup.card("bin tray").get_by_label("Name of the").click()
    (height := page.get_by_label("To Height")).fill("0.8")
    refused("Try it", height, "It is 0 m high")
    height.fill("")
    setup.press("Save")
    setup.assert_marked(height, "It must be a number.")
    assert setup.file.read_text() == written


def test_what_the_pipeline_has_not_taken_up_is_named_and_can_be_applied(setup, page):
    sources = f"sources: [{{name: bench, kind: zmq, endpoint: '{free_endpoint()}'}}]\n"
    setup.open(sources + BENCH[BENCH.index("zones:") :])
    chip = page.locator(".liveness")
    expect(chip).to_have_text("Not in use: no pipeline runs")
    with closing(Pipeline(setup.file.parent)) as pipeline:
        pipeline.config = setup.file
        pipeline.endpoint = yaml.safe_load(setup.file.read_text())["events"]["endpoint"]
        pipeline.start()
        expect(chip).to_have_text("In use")
        setup.by_hand("longer: 30", "longer: 50")
        page.get_by_text("The pipeline has not taken up the file's alert rules.").wait_for()
        setup.press("Apply")
        expect(chip).to_have_text("In use")
        pipeline.until(lambda status: status["reloads"] == 1)

        # The pipeline would refuse entries of a source that it lacks, but they are saved.
        setup.press("Sources")
        setup.rename("source bench", "table")
        setup.save()
        page.get_by_text("Restart it for the sources.").wait_for()
        setup.by_hand("name: press,", "name: press, source: table,")
        setup.press("Alerts")
        page.get_by_label("For over").last.fill("60")
        assert "longer: 60" in setup.save()
        expect(chip).to_have_text("Not all in use")

        setup.by_hand("runtime: numba", "runtime: numba\nmodel: warehouse-1")
        page.get_by_role("link", name="Teach").click()
        page.get_by_text("The pipeline has not taken up the file's model, so").wait_for()
