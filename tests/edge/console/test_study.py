"""The Study page and its requests, on the joints of a simulated assembler."""

import csv
import secrets
import shutil

import numpy as np
import pytest
import yaml

from engines.simulation.assembler import Assembler
from engines.simulation.worker import Worker
from engines.work.templates.template import Template
from tests.edge.console.test_access import PASSWORDS, password_flags
from tests.support.browser import browse, once
from tests.support.console import serving, write_config
from tests.support.pipeline import until, write_take

MARKUP = '<img src=x onerror="alert(1)">'
ALL_FIT = "all => all.every(one => one.scrollWidth <= one.clientWidth)"


def upload(console, name, seconds, worker=None):
    times = np.arange(0, seconds, 0.1)
    xyz, _ = (worker or Assembler(0)).perform(times)
    path = write_take(console.config.with_name(name), times, xyz)
    return console.call("PUT", "/api/uploads", path.read_bytes(), name=name)["id"]


def create(console, *takes, **fields):
    body = {"id": secrets.token_hex(8), "takes": takes, **fields}
    for _ in range(2):  # as after a lost reply
        console.call("POST", "/api/studies", body)
    return f"/api/studies/{body['id']}"


def settled(console, url):
    def is_settled(study):
        return not study["job"] or study["job"]["state"] not in ("waiting", "running")

    return until(lambda: is_settled(study := console.get(url)) and study)


def edit(console, url, index, status=200, **new):
    """Changes a step, as another editor would."""
    study = console.get(url)
    step = study["steps"][index]
    body = {"id": secrets.token_hex(8), "searches": study["searches"], "step": step["id"]}
    return console.call("PATCH", url, body | {"old": {k: step[k] for k in new}, "new": new}, status)


def names(console, url):
    return [step["name"] for step in console.get(url)["steps"]]


def address(console, url):
    return console.address(f"study/open?id={url.rpartition('/')[2]}")


@pytest.fixture(scope="module")
def original(console):
    """A study of two recordings of the job, and one of other work."""
    takes = [upload(console, "ann.csv", 45), upload(console, "bo.csv", 31, Assembler(1))]
    url = create(console, *takes, upload(console, "other.csv", 10, Worker(0)), takt=9.5)
    assert not settled(console, url)["job"], console.log
    return url


@pytest.fixture
def url(console, original):
    """A copy of it for one test."""
    key, studies = secrets.token_hex(8), console.folder / "studies"
    shutil.copytree(studies / original.rpartition("/")[2], studies / key)
    return f"/api/studies/{key}"


@pytest.fixture(scope="module")
def window():
    with browse(viewport={"width": 768, "height": 1024}) as page:
        yield page


@pytest.fixture
def page(window):
    yield window
    window.context.set_offline(False)
    window.goto("about:blank")
    crashes, window.errors[:] = [e for e in window.errors if not isinstance(e, str)], []
    assert (crashes, window.refused) == ([], [])


def type_name(page, number, name):
    page.get_by_label(f"Name of step {number}").fill(name)
    page.keyboard.press("Enter")


def test_the_figures_and_files_follow_an_edit_with_no_recording_at_hand(console, url):
    before = console.get(f"{url}/figures")
    timed = [cycle for cycle in before["cycles"] if cycle["status"] == "timed"]
    assert [cycle["source"] for cycle in timed] == 5 * ["ann"] + 3 * ["bo"]
    assert [cycle["cycle"] for cycle in timed if cycle["over_takt"] > 0] == [2, 7]
    for cycle in timed:
        assert cycle["times"] == sorted(cycle["times"])
        assert (cycle["times"][0], cycle["times"][-1]) == (0, pytest.approx(cycle["duration"]))
    take = console.get(url)["recordings"][0]["take"]
    assert "the study 'ann'" in console.refusal("DELETE", f"/api/takes/{take}", status=409)
    shutil.rmtree(console.folder / "cache" / take)

    first, second = console.get(url)["steps"][:2]
    edit(console, url, 1, start=second["start"] + 4, name="fit")
    console.call("POST", f"{url}/cancel")
    study = console.get(url)
    assert (study["job"]["state"], study["timed_revision"]) == ("cancelled", before["revision"])
    console.call("POST", f"{url}/retime")
    console.call("POST", f"{url}/files")
    console.finish(url, lambda study: study["writing"])
    after = settled(console, url) and console.get(f"{url}/figures")
    old, new = (figures["steps"][first["id"]]["median"] for figures in (before, after))
    assert new - old == pytest.approx(0.4, abs=0.21)
    table = console.ask("GET", f"{url}/files/steps.csv").body.decode("utf-8-sig")
    rows = list(csv.DictReader(table.splitlines()))
    assert (float(rows[0]["median"]), rows[1]["step"]) == (pytest.approx(new), "fit")
    assert console.ask("GET", f"{url}/report").headers["location"] == "files/study.html"
    assert console.get(f"{url}/recordings/0/frames", start=1, end=2)["bodies"]
    assert not (console.folder / "cache" / take).exists()

    assert edit(console, url, 1, name="later")["files"] == []
    assert console.ask("GET", f"{url}/files/steps.csv").status == 404
    console.call("DELETE", url)


def test_steps_are_moved_split_merged_and_undone_on_the_page(console, url, page):
    def starts():
        page.get_by_text("Saved", exact=True).wait_for()
        return [step["start"] for step in console.get(url)["steps"]]

    page.goto(address(console, url))
    page.get_by_text("other.csv: No cycle like this one").wait_for()
    before, frames = starts(), console.get(url)["frames"]
    type_name(page, 3, MARKUP)
    handle = page.get_by_role("slider", name=f"Start of {MARKUP}")
    handle.click()  # which is no drag
    box, strip = handle.bounding_box(), page.locator(".strip").first.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 3 * strip["width"] / frames, box["y"], steps=3)
    page.mouse.up()
    page.keyboard.press("ArrowLeft")
    assert starts() == (moved := [*before[:2], before[2] + 2, *before[3:]])

    page.get_by_label("Merge step 2 into").dblclick()
    assert starts() == [moved[0], *moved[2:]]
    page.mouse.click(strip["x"] + 5 * strip["width"] / frames, strip["y"] + 20)
    page.get_by_role("button", name="Split here").click()
    assert starts() == [0, 5, *moved[2:]]
    for _ in range(4):
        page.get_by_label("Undo").click()
    assert starts() == before
    assert all(MARKUP in text for text in page.locator(".strip").all_inner_texts())
    assert not page.locator("main img").count()
    assert page.locator("html, .scrolls").evaluate_all(ALL_FIT)

    page.get_by_label("Name of step 1").fill("just typed")
    with page.expect_popup() as tab:
        page.get_by_role("link", name="Open the report").click()
    assert names(console, url)[0] == "just typed"
    tab.value.close()
    console.call("DELETE", url)


def test_no_edit_is_lost_to_another_editor_the_network_or_a_reload(console, url, page):
    page.goto(address(console, url))
    page.get_by_label("Name of step 1").fill("mine")  # and not yet entered
    edit(console, url, 0, name="theirs")
    page.locator(".strip").first.get_by_text("theirs").wait_for()
    page.keyboard.press("Enter")
    page.get_by_text("It now has the name “theirs”").wait_for()
    page.reload()
    assert names(console, url)[0] == "theirs"
    page.get_by_role("button", name="Keep mine").click()
    once(page, lambda: names(console, url)[0] == "mine")
    page.get_by_text("Saved", exact=True).wait_for()

    page.context.set_offline(True)
    for number, name in enumerate("abc", 1):
        type_name(page, number, name)
    page.get_by_text("Your edits are kept in this browser").wait_for()
    edit(console, url, 0, name="first")
    edit(console, url, 1, adds_value=True)
    page.get_by_label("Name of step 4").fill("d")
    page.goto("about:blank")
    page.context.set_offline(False)
    page.goto(address(console, url))
    page.get_by_role("button", name="Keep theirs").click()
    page.get_by_text("Saved", exact=True).wait_for()
    assert names(console, url)[:4] == ["first", "b", "c", "d"]
    assert console.get(url)["steps"][1]["adds_value"]

    def lose_reply(route):
        if route.request.method != "PATCH":
            return route.fallback()
        console.call("PATCH", url, route.request.post_data_json)
        edit(console, url, 1, name="b")  # which a second try must not undo
        page.unroute(f"**{url}")
        return route.abort()

    revision = console.get(url)["revision"]
    page.route(f"**{url}", lose_reply)
    type_name(page, 2, "lost")
    type_name(page, 3, "next")
    page.get_by_text("Saved", exact=True).wait_for()
    assert (names(console, url)[1:3], console.get(url)["revision"]) == (["b", "next"], revision + 3)

    page.context.set_offline(True)
    type_name(page, 1, "too late")
    console.call("DELETE", url)
    page.context.set_offline(False)
    page.get_by_text("You gave step 1 the name “too late”, which was not saved.").wait_for()


def test_where_nothing_repeats_a_cycle_can_be_marked(console, page):
    url = create(console, upload(console, "once.csv", 10.5))
    console.call("POST", f"{url}/cancel")
    page.goto(address(console, url))
    page.get_by_text("No cycle was found, since it was cancelled").wait_for()
    page.get_by_role("button", name="Search again").click()
    page.get_by_role("heading", name="Nothing repeats").wait_for()
    page.locator(".marker .stage").wait_for()
    for seconds, control in (("1", "Starts here"), ("9.2", "Ends here")):
        page.get_by_label("Moment in the recording").fill(seconds)
        page.get_by_role("button", name=control).click()
    page.get_by_role("button", name="Use this cycle").click()
    page.get_by_text("Up to date. From once.csv, by a marked cycle.").wait_for()
    (cycle,) = console.get(f"{url}/figures")["cycles"]
    assert cycle["duration"] == pytest.approx(8.2, abs=0.6)

    # Neither a search from before another's edit, nor one that fails, costs the steps.
    seen, marked = console.get(url), {"recording": 0, "start": 20, "end": 28}
    revision = edit(console, url, 0, name="kept")["revision"]
    console.call("POST", f"{url}/search", {"revision": seen["revision"]}, 409)
    console.call("POST", f"{url}/search", {"revision": revision, "marked": marked})
    page.get_by_text("The steps are as they were, since nobody is in view").wait_for()
    assert names(console, url)[0] == "kept"
    console.call("DELETE", url)


def test_a_procedure_in_use_outlasts_its_study_and_changes_under_set_up(console, url, page):
    def use(status=200, **changes):
        asked = {"name": "job", "source": "bench", "revision": console.get(url)["revision"]}
        asked["config_revision"] = console.get("/api/setup")["revision"]
        return console.call("POST", f"{url}/use", asked | changes, status)

    def procedures():
        return yaml.safe_load(console.config.read_text())["procedures"]

    use(409, revision=0), use(409, config_revision="old"), use(400, source="elsewhere")
    assert not [*console.folder.glob("procedures/*")]
    assert use() == {"pipeline": "not_running"}
    (first,) = procedures()
    assert [one["is_current"] for one in edit(console, url, 0, name=MARKUP)["uses"]] == [False]
    assert Template.read(console.config.parent / first["study"]).steps[0].name != MARKUP
    study = console.get(url)
    timing = {"step": None, "old": {"takt": study["takt"]}, "new": {"takt": 45}}
    console.call("PATCH", url, {"id": secrets.token_hex(8), "searches": study["searches"]} | timing)
    use()
    (second,), steps = procedures(), names(console, url)
    assert second["takt"] == 45
    assert [one["is_current"] for one in console.get(url)["uses"]] == [True]
    console.call("DELETE", url)

    elsewhere = [{"name": "job", "study": first["study"]}]
    assert "no such study" in console.refusal(
        "PUT", "/api/setup", console.draft(procedures=elsewhere)
    )
    page.goto(console.address("setup?tab=procedures"))
    page.get_by_label("Name of the procedure").fill("renamed")
    page.keyboard.press("Enter")
    assert page.locator(".studied-steps li").all_inner_texts() == steps
    page.get_by_label("Recording", exact=True).select_option(label="bo.csv")
    page.get_by_role("button", name="Try it").click()
    page.get_by_role("row", name="Complete cycles of renamed 0 3").wait_for()
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Not saved").wait_for(state="detached")
    assert procedures() == [second | {"name": "renamed"}]


def test_a_watcher_sees_a_study_and_can_change_nothing(console, original, page, tmp_path):
    key = original.rpartition("/")[2]
    shutil.copytree(console.folder / "studies" / key, tmp_path / "site.console/studies" / key)
    with serving(write_config(tmp_path), *password_flags(tmp_path)) as guarded:
        page.goto(address(guarded, original))
        page.get_by_label("Password").fill(PASSWORDS["watch"])
        page.keyboard.press("Enter")
        page.get_by_text("Up to date.").wait_for()
        assert not page.locator("main input:enabled:visible, .boundary").count()
        offered = set(page.locator("main button:visible").all_inner_texts())
        assert offered == {"", "Play both", "Write the files"}


def test_a_damaged_study_says_so_and_can_be_deleted(console, url):
    path = console.folder / "studies" / url.rpartition("/")[2] / "study.json"
    for text, why in (('{"version": 2}', "later release"), ("{", "damaged")):
        path.write_text(text)
        assert why in console.refusal("GET", url)
        assert sum(why in one.get("damage", "") for one in console.get("/api/studies")) == 1
    console.call("DELETE", url)
    assert not path.parent.exists()
