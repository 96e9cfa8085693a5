"""Reviewing recordings of joints, through the page and beneath it."""

import csv
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import binomtest

from edge.console.review.queue import wilson_interval
from edge.training.dataset import fill_gaps, read_takes
from nodes.capture.takes import read_poses
from nodes.files.hints import Hints
from tests.support.browser import browse, once
from tests.support.pipeline import edge, json_lines, work, write_take

MARKUP = "=<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def prepared(console, tmp_path_factory):
    """Forty seconds of the person `constructor`, and then ten of `b`."""
    times, xyz, _ = work(3, 50)
    people = ["constructor"] * 400 + ["b"] * 100
    path = write_take(tmp_path_factory.mktemp("take") / "take.csv", times, xyz, people=people)
    return console.bring(path)


@pytest.fixture
def take(console, prepared):
    """With no labels."""
    for path in console.folder.glob("uploads/take.labels.*"):
        path.unlink()
    return prepared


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


def test_the_editor_by_keyboard_and_by_pointer(console, take):
    first, second, third, *_ = (tuple(span[:3]) for span in take["guesses"]["constructor"])

    def expect(*spans):
        once(page, lambda: checked(console) == list(spans))

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def drag(start, end):
        box = page.locator(".timeline").bounding_box()
        for t, then in ((start, page.mouse.down), (end, page.mouse.up)):
            page.mouse.move(box["x"] + t / 30 * box["width"], box["y"] + 70, steps=3)
            then()

    with browse(viewport={"width": 1280, "height": 800}) as page:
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

        drag(second[1], second[1] + 0.3)
        before, after = once(page, lambda: checked(console))
        assert (before[0], before[2], after[1:]) == (second[0], second[2], third[1:])
        assert before[1] == after[0] == pytest.approx(second[1] + 0.3, abs=0.05)
        long = max(take["guesses"]["constructor"][3:12], key=lambda span: span[1] - span[0])
        drag(long[0] + 0.4, long[1] + 1)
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
        assert not page.refused


def test_the_queue_offers_doubts_and_measures_accuracy_on_a_phone(console, take):
    offered = console.get("/api/queue")["doubtful"]
    sureness = [span[3] for spans in take["guesses"].values() for span in spans]
    assert np.mean([moment["confidence"] for moment in offered[:5]]) < np.mean(sureness)

    with browse(viewport={"width": 375, "height": 700}, has_touch=True) as page:
        page.goto(console.address("review"))
        page.get_by_role("button", name="Check 20 random moments").tap()
        page.wait_for_selector(".timeline")
        drawn = console.get("/api/queue")["sample"]["waiting"]
        assert len(drawn) == 20
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        for control in ("Cannot tell", "Confirm"):
            page.wait_for_selector(".summary .chip")
            shown = page.locator(".timeline").element_handle()
            page.get_by_role("button", name=control).tap()
            shown.wait_for_element_state("hidden")
        assert console.get("/api/queue")["sample"]["interval"] is None

        wrong = 0
        for person, lane in console.lanes(take).items():
            for span in (span for span in lane if not span[3]):
                mistaken = math.floor(span[0]) % 3 == 0
                rename(console, take, span, "wave" if mistaken else span[2], person)
                wrong += mistaken * sum(
                    one["person"] == person and span[0] <= one["t"] < span[1] for one in drawn[1:]
                )
        page.goto(console.address("review"))
        page.get_by_text(f"was right at {19 - wrong} of 19 random moments").wait_for()
        page.get_by_text("Nothing is left to check").wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert not page.errors
