"""Reviewing recordings of joints, through the page and beneath it."""

import csv
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

from edge.console.review.sample import wilson_interval
from edge.training.dataset import fill_gaps, read_takes
from engines.dest.model import Model
from nodes.capture.takes import read_poses
from nodes.files.hints import Hints
from tests.support.browser import browse, once
from tests.support.pipeline import edge, json_lines, work, write_take

MARKUP = "=<img src=x onerror=alert(1)>"
RULER, SPANS, HANDLES = 30, 70, 102  # pixels down the timeline


@pytest.fixture(scope="module")
def prepared(console, tmp_path_factory):
    """Forty seconds of the person `constructor`, and then ten of `b`."""
    times, xyz, _ = work(3, 50)
    people = ["constructor"] * 400 + ["b"] * 100
    path = write_take(tmp_path_factory.mktemp("take") / "take.csv", times, xyz, people=people)
    return console.bring(path)


@pytest.fixture
def take(console, prepared):
    """With no labels, and no sample."""
    for path in (*console.folder.glob("uploads/take.labels.*"), console.folder / "sample.json"):
        path.unlink(missing_ok=True)
    return prepared


@pytest.fixture(scope="module")
def window():
    with browse(has_touch=True) as page:
        yield page


@pytest.fixture
def page(window):
    window.set_viewport_size({"width": 1280, "height": 900})
    yield window
    window.context.set_offline(False)
    window.evaluate("localStorage.clear()")
    window.goto("about:blank")
    errors, window.errors[:] = [e for e in window.errors if "Failed to load" not in str(e)], []
    assert (errors, window.refused) == ([], [])


def labels_file(console):
    return console.folder / "uploads/take.labels.csv"


def checked(console):
    if not labels_file(console).exists():
        return []
    with labels_file(console).open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["checked"] == "yes"]
    return [(float(row["start"]), float(row["end"]), row["action"]) for row in rows]


def rename(console, take, span, action, person="constructor", status=200):
    return console.edit(take, person, [span], [[*span[:2], action, True]], status)


def open_take(console, page, take):
    page.goto(console.address(f"review/take?id={take['id']}"))
    page.wait_for_selector(".summary .chip")


def place(page, t, row):
    box = page.locator(".timeline").bounding_box()
    return box["x"] + t / 30 * box["width"], box["y"] + row


def drag_mouse(page, start, end):
    for point, then in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(*point, steps=3)
        then()


def drag_finger(page, start, end):
    session = page.context.new_cdp_session(page)
    for kind, (x, y) in zip(("Start", *["Move"] * 4), np.linspace(start, end, 5), strict=True):
        touch = {"type": f"touch{kind}", "touchPoints": [{"x": x, "y": y}]}
        session.send("Input.dispatchTouchEvent", touch)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def seek(page, t):
    timeline = page.locator(".timeline")
    timeline.click(position={"x": t / 30 * timeline.bounding_box()["width"], "y": RULER})


def type_name(page, span, name, submit=True):
    seek(page, (span[0] + span[1]) / 2)
    page.keyboard.type(f"r{name}" + "\n" * submit)


def names(console):
    return [action for *_, action in checked(console)]


def wait_until_saved(page):
    page.get_by_text("Saved", exact=True).wait_for()


def test_the_guesses_are_a_replays_and_the_scores_lie_under_them(console, take):
    events = json_lines(edge("replay", console.folder / "uploads/take.csv", "--json").stdout)
    starts = [(e["t"], e["action"]) for e in events if (e["kind"], e["person"]) == ("start", "b")]
    assert [(span[0], span[2]) for span in take["guesses"]["b"]] == starts

    scores = console.get(f"/api/takes/{take['id']}/scores", person=0, start=0, end=39)
    best = np.array(take["actions"])[np.argmax(scores["chances"], axis=1)]
    spans = take["guesses"]["constructor"]

    def agreement(shift):
        rows = np.searchsorted([span[0] for span in spans], np.add(scores["t"], shift + 1e-6)) - 1
        return np.mean(best == np.array([span[2] for span in spans])[rows])

    assert max(np.arange(-5, 6) / 10, key=agreement) == 0


def test_training_and_scoring_take_only_what_was_checked(console, take):
    lane, path = console.lanes(take)["constructor"], console.folder / "uploads/take.csv"
    for span, action in ((lane[1], lane[1][2]), (lane[4], MARKUP)):
        rename(console, take, span, action)
    assert f"'{MARKUP},constructor,yes" in labels_file(console).read_text()
    assert labels_file(console).read_text().count(",no\n") > 5

    (learned,) = fill_gaps(read_takes([path], Hints()), None)
    labelled = learned.poses.t[np.array(learned.poses.action) != ""]
    assert set(learned.poses.action) == {"", lane[1][2], MARKUP}
    assert len(labelled) == round(10 * sum(end - start for start, end, _ in checked(console)))
    (scores,) = json_lines(edge("eval", path, "--json").stdout)
    assert sum(count["labelled"] for count in scores["counts"].values()) == 2


def test_two_editors_keep_each_others_work(console, take):
    lane = console.lanes(take)["constructor"]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: rename(console, take, lane[n], f"edit {n}"), range(6)))
    assert [action for *_, action in checked(console)] == [f"edit {n}" for n in range(6)]
    assert "someone else" in rename(console, take, lane[0], "late", status=409)["error"]
    console.edit(take, "constructor", [], [[0, 30, "over it all", True]], status=409)
    console.edit(take, "constructor", [lane[6]], [[*lane[6][:2], "two\nlines", True]], status=400)
    assert len(checked(console)) == 6


def test_labels_from_elsewhere_count_as_checked_and_their_file_is_kept(console, take):
    written = "Start;End;Action;Note\r\n1,5;3;wave;left hand\r\n38;42;sweep;\r\n"
    theirs = labels_file(console).with_suffix(".txt")
    theirs.write_bytes(written.encode())
    lanes = console.lanes(take)
    assert [span for span in lanes["b"] if span[3]] == [[40, 42, "sweep", True]]
    rename(console, take, lanes["b"][0], "mop", "b")
    assert checked(console) == [(1.5, 3, "wave"), (38, 39.9, "sweep"), (40, 42, "mop")]
    assert theirs.with_suffix(".txt.original").read_bytes() == written.encode()
    assert next(read_poses(console.folder / "uploads/take.csv", Hints())).action[20] == "wave"

    labels_file(console).write_text("start,end,action,checked\n1,2,wave,perhaps\n")
    assert "labels.csv:2" in console.refusal("GET", f"/api/takes/{take['id']}/labels")


def test_an_upload_stays_in_its_folder_and_takes_no_others_place(console, take, tmp_path):
    content = write_take(tmp_path / "a.csv", *work(1, 3)).read_bytes()
    brought = console.call("PUT", "/api/uploads", content, name="../../TAKE.csv")["id"]
    assert console.prepare(brought)["title"] == "TAKE-2.csv"
    (own,) = console.lanes({"id": brought}).values()
    assert [span[2] for span in own if span[3]] == [*dict.fromkeys(work(1, 3)[2])]
    console.call("DELETE", f"/api/takes/{brought}")
    assert [path.name for path in console.folder.glob("uploads/*")] == ["take.csv"]
    assert [path.name for path in console.folder.glob("cache/*")] == [take["id"]]


@pytest.mark.parametrize(("right", "count"), [(0, 10), (17, 20), (200, 200)])
def test_the_interval_is_wilsons(right, count):
    reference = binomtest(right, count).proportion_ci(method="wilson")
    assert wilson_interval(right, count) == pytest.approx(tuple(reference), abs=1e-4)


def test_the_editor_by_keyboard_and_by_pointer(console, take, page):
    first, second, third, *_ = (tuple(span[:3]) for span in take["guesses"]["constructor"])

    def expect(*spans):
        once(page, lambda: checked(console) == list(spans))

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def drag(start, end, row):
        drag_mouse(page, place(page, start, row), place(page, end, row))

    page.goto(console.address("review"))
    page.get_by_role("link", name="take.csv Uploaded").click()
    page.wait_for_selector(".summary :text('A guess')")
    press("Enter", "r")
    page.keyboard.type(MARKUP)
    press("Enter")
    expect(first, (*second[:2], f"'{MARKUP}"))
    assert page.inner_text(".summary .action") == MARKUP
    press("m")
    expect(first, (second[0], third[1], f"'{MARKUP}"))
    press("Control+z", "Control+z")
    expect(first)
    press("Control+Shift+z", "Delete", ",", "s")
    middle = min(first[1] / 2, 0.5)
    expect((0, middle, first[2]), (middle, *first[1:]))
    press("ArrowLeft", "b")
    expect((0, round(middle - 0.1, 6), first[2]), (round(middle - 0.1, 6), *first[1:]))
    press("Control+z", "Control+z", "a", "Shift+ArrowRight", "a")
    page.keyboard.type("Wave")
    press("Enter")
    once(
        page,
        lambda: (round(middle - 0.1, 6), round(middle + 0.9, 6), "Wave") in checked(console),
    )
    press(*["Control+z"] * 4)
    expect()

    drag(second[1], second[1] + 0.3, HANDLES)
    before, after = once(page, lambda: checked(console))
    assert (before[0], before[2], after[1:]) == (second[0], second[2], third[1:])
    assert before[1] == after[0] == pytest.approx(second[1] + 0.3, abs=0.05)
    long = max(take["guesses"]["constructor"][3:12], key=lambda span: span[1] - span[0])
    drag(long[0] + 0.4, long[1] + 1, SPANS)
    page.get_by_role("button", name="carry").click()
    added = once(page, lambda: checked(console)[2:])[0]
    assert added == (
        pytest.approx(long[0] + 0.4, abs=0.05),
        pytest.approx(long[1] + 1, abs=0.05),
        "carry",
    )

    rename(console, take, console.lanes(take)["b"][0], "by another", "b")
    page.get_by_role("button", name="by another").wait_for()
    press("ArrowDown")
    page.wait_for_selector(".summary .action:text('by another')")

    page.context.set_offline(True)
    press("Delete")
    page.get_by_text("Not saved yet").wait_for()
    page.context.set_offline(False)
    once(page, lambda: len(checked(console)) == 3)
    assert all("ERR_INTERNET_DISCONNECTED" in error for error in page.errors)


@pytest.mark.parametrize("drag", [drag_mouse, drag_finger])
def test_a_drag_from_a_boundary_marks_an_action_and_only_its_handle_moves_it(
    console, take, page, drag
):
    _, before, after, *_ = console.lanes(take)["constructor"]
    start, end = after[0] + 0.05, after[0] + 2
    open_take(console, page, take)
    drag(page, place(page, start, SPANS), place(page, end, SPANS))
    page.get_by_text("Which action?").wait_for()
    if drag is drag_finger:
        page.get_by_label("Action", exact=True).focus()
    page.keyboard.type("wave\n")
    wait_until_saved(page)
    assert checked(console) == [
        (pytest.approx(start, abs=0.04), pytest.approx(end, abs=0.04), "wave")
    ]

    page.keyboard.press("Control+z")
    drag(page, place(page, start, HANDLES), place(page, start - 0.5, HANDLES))
    wait_until_saved(page)
    moved = pytest.approx(after[0] - 0.5, abs=0.04)
    once(page, lambda: checked(console) == [(before[0], moved, before[2]), (moved, *after[1:3])])


def test_one_conflict_costs_no_other_edit_even_through_a_reload(console, take, page):
    lane = console.lanes(take)["constructor"]
    open_take(console, page, take)
    page.context.set_offline(True)
    for span, name in zip(lane, "abcd", strict=False):
        type_name(page, span, name)
    page.get_by_text("Your edits are kept in this browser").wait_for()
    rename(console, take, lane[0], "theirs")
    rename(console, take, lane[2], "theirs too")
    page.goto("about:blank")
    page.context.set_offline(False)
    page.goto(console.address("review"))
    page.get_by_text("4 edits not saved").wait_for()
    open_take(console, page, take)
    once(page, lambda: names(console) == ["theirs", "b", "theirs too", "d"])
    first, third = (page.locator(".notice", has_text=f"You marked “{name}”") for name in "ac")
    assert "It now has “theirs” from 0:00.0" in first.inner_text()
    third.get_by_role("button", name="Keep theirs").click()
    first.get_by_role("button", name="Keep mine").click()
    wait_until_saved(page)
    assert names(console) == ["a", "b", "theirs too", "d"]
    for control, name in (("Undo", "theirs"), ("Redo", "a")):
        page.get_by_label(control).click()
        once(page, lambda name=name: names(console) == [name, "b", "theirs too", "d"])


def test_an_edit_whose_reply_is_lost_is_made_once(console, take, page):
    def lose_reply(route):
        if route.request.method != "PATCH":
            return route.fallback()
        console.call("PATCH", url, route.request.post_data_json)
        console.edit(take, "constructor", [[*lane[0][:2], "a", True]], [lane[0]])  # taken back
        page.unroute(f"**{url}")
        return route.abort()

    lane, url = console.lanes(take)["constructor"], f"/api/takes/{take['id']}/labels"
    open_take(console, page, take)
    page.route(f"**{url}", lose_reply)
    for span, name in zip(lane, "abc", strict=False):
        type_name(page, span, name)
    wait_until_saved(page)
    assert names(console) == ["b", "c"]


def test_what_another_saves_while_a_name_is_typed_is_not_overwritten(console, take, page):
    lane = console.lanes(take)["constructor"]
    open_take(console, page, take)
    type_name(page, lane[1], "mine", submit=False)
    rename(console, take, lane[1], "theirs")
    page.wait_for_selector(".summary .action:text('theirs')")
    page.keyboard.press("Enter")
    page.get_by_text("It now has “theirs”").wait_for()
    assert names(console) == ["theirs"]
    page.get_by_role("button", name="Keep theirs").click()
    wait_until_saved(page)

    # Keep mine takes only the stretch that was marked, and leaves the rest of theirs.
    start, end = max(lane[2:8], key=lambda span: span[1] - span[0])[:2]
    drag_mouse(page, place(page, start + 0.3, SPANS), place(page, start + 0.8, SPANS))
    rename(console, take, next(span for span in lane if span[0] == start), "long")
    page.get_by_role("button", name="long").wait_for()
    page.keyboard.type("short\n")
    page.get_by_role("button", name="Keep mine").click()
    wait_until_saved(page)
    assert names(console) == ["theirs", "long", "short", "long"]
    assert (checked(console)[1][0], checked(console)[3][1]) == (start, end)


def test_confirm_is_of_the_doubted_span_wherever_the_playhead_has_gone(console, take, page):
    offered = console.get("/api/queue")["doubtful"]
    sureness = [span[3] for spans in take["guesses"].values() for span in spans]
    assert np.mean([moment["confidence"] for moment in offered[:5]]) < np.mean(sureness)
    page.goto(console.address("review"))
    page.locator("aside .list a").first.click()
    shown = page.wait_for_selector(".timeline")
    seek(page, 28)
    page.keyboard.press("Enter")
    shown.wait_for_element_state("hidden")
    ((start, end, action),) = checked(console)
    assert ((start + end) / 2, action) == (pytest.approx(offered[0]["t"]), offered[0]["action"])

    for person, lane in console.lanes(take).items():
        console.edit(take, person, lane, [[*span[:3], True] for span in lane])
    page.goto(console.address("review"))
    page.get_by_text("Nothing is left to check").wait_for()


def test_the_accuracy_counts_just_the_moments_that_were_answered_on_a_phone(console, take, page):
    def answer(name):
        page.wait_for_selector(".summary .chip")
        shown = page.locator(".timeline").element_handle()
        shown.tap(position={"x": 300, "y": RULER})  # the playhead leaves the moment
        if name == "wave":
            page.get_by_label("Action", exact=True).fill(name)
            page.keyboard.press("Enter")
        else:
            page.get_by_role("button", name=name).tap()
        shown.wait_for_element_state("hidden")
        assert page.evaluate("document.documentElement.scrollWidth") == 375

    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(console.address("review"))
    page.get_by_role("button", name="Check 20 random moments").tap()
    for name in ("Cannot tell", "Confirm", "Confirm", *["wave"] * 6):
        answer(name)
    assert not labels_file(console).exists() and not console.get("/api/teach")["takes"]
    for person, lane in console.lanes(take).items():  # which answers nothing
        console.edit(take, person, lane, [[*span[:3], True] for span in lane])
    page.goto(console.address("review"))
    page.get_by_text("right at 2 of 8 random moments in take.csv. Nobody could tell 1").wait_for()
    assert not page.locator(".figure").count()

    page.get_by_role("button", name="Go on: 11 to check").tap()
    confirm = page.get_by_role("button", name="Confirm")
    confirm.dblclick(delay=100)  # which answers one moment, and not the next as well
    page.wait_for_selector(".page:not(.arriving) .summary .chip")
    number = console.get("/api/queue")["sample"]["waiting"][0]["number"]
    console.call("PUT", f"/api/sample/{number}", {"action": "sweep"})
    answer("Confirm")
    page.get_by_text("someone else has answered “sweep”").wait_for()
    page.goto(console.address("review"))
    page.get_by_text("right at 3 of 10 random moments").wait_for()
    assert page.inner_text(".figure") == "30%"
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_recording_of_a_simulated_source_is_not_sampled(console, take, page):
    recording = (Path(__file__).parents[2] / "stored/1/shift.mcap").read_bytes()
    console.call("PUT", "/api/uploads", recording, name="shift.mcap")
    (listed,) = (one for one in console.get("/api/takes")["takes"] if one["source"] == "station-1")
    assert console.prepare(listed["id"])["guesses"]
    console.call("POST", "/api/sample")
    page.goto(console.address("review"))
    page.get_by_role("link", name=re.compile("station-1 Uploaded .* simulated")).wait_for()
    page.get_by_role("button", name="Go on: 20 to check").wait_for()
    sample = console.get("/api/queue")["sample"]
    assert (sample["covered"], sample["uncovered"]) == (["take.csv"], [])
    console.call("DELETE", f"/api/takes/{listed['id']}")


def test_a_new_file_under_a_deleted_ones_name_inherits_nothing(console, take, page, tmp_path):
    def sample():
        return console.get("/api/queue")["sample"]

    first = console.bring(write_take(tmp_path / "day.csv", *work(1, 4)[:2]))
    ((person, lane),) = console.lanes(first).items()
    rename(console, first, lane[0], "wave", person)
    console.call("POST", "/api/sample")
    assert sorted(sample()["covered"]) == ["day.csv", "take.csv"]
    # What a training leaves behind.
    (learned,), config = console.get("/api/teach")["takes"], console.config.read_text()
    model = shutil.copytree(Model.open("warehouse").folder, tmp_path / "taught")
    (model / "lesson.json").write_text(json.dumps({"learned": learned["identities"]}))
    (console.folder / "workers.json").write_text(json.dumps({first["id"]: "A"}))
    console.config.write_text(f"model: {model}\n{config}")
    assert console.get("/api/teach")["learned"] == [first["id"]]
    again = console.bring((tmp_path / "day.csv").rename(tmp_path / "copy.csv"))

    open_take(console, page, first)
    page.context.set_offline(True)
    page.keyboard.type("rtoo late\n")
    console.call("DELETE", f"/api/takes/{first['id']}")
    second = console.bring(write_take(tmp_path / "day.csv", *work(2, 4)[:2]))
    page.context.set_offline(False)
    page.get_by_role("heading", name="This recording has been deleted").wait_for()
    page.get_by_text(re.compile("You marked “too late” .*, which was not saved")).wait_for()
    assert not [*console.folder.glob("uploads/day.labels*")]
    console.call("DELETE", f"/api/takes/{first['id']}", status=404)

    for one in (second, again):
        rename(console, one, console.lanes(one)[person][0], "wave", person)
    teach = console.get("/api/teach")
    assert (teach["learned"], [one["worker"] for one in teach["takes"]]) == (
        [again["id"]],
        [None, None],
    )
    page.goto(console.address("review"))
    page.get_by_text("The sample does not cover day.csv.").wait_for()
    assert sample()["covered"] == ["take.csv"]
    page.get_by_role("button", name="Sample all the recordings").click()
    page.wait_for_selector(".timeline")
    assert sorted(sample()["covered"]) == ["day.csv", "take.csv"]
    console.config.write_text(config)
    for one in (second, again):
        console.call("DELETE", f"/api/takes/{one['id']}")


def test_an_edit_that_waits_is_saved_after_signing_in_again(console, take, page):
    open_take(console, page, take)
    page.context.set_offline(True)
    type_name(page, console.lanes(take)["constructor"][1], "kept")
    page.context.clear_cookies()
    page.context.set_offline(False)
    page.get_by_label("Address or token").fill(console.printed)
    assert names(console) == []
    page.keyboard.press("Enter")
    once(page, lambda: names(console) == ["kept"])
