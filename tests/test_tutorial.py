"""docs/tutorial.md from its one command to its alert, in a browser, with its own video."""

import re
import shlex
from contextlib import closing

import pytest

from edge.console.setup.first_config import write_first_config
from nodes.storage.journal import JournalReader
from tests.support.browser import browse, once
from tests.support.console import serving
from tests.support.ports import free_endpoint
from tests.test_manual import PAGES, ROOT, blocks

STEPS = {
    "Take a base": "Adds no value",
    "Fit the part": "Adds value",
    "Put it down": "Adds no value",
}
VIDEO_TIMES = "videos => videos.map(video => video.currentTime)"


@pytest.mark.long
@pytest.mark.realtime  # a busy machine starves the console's jobs, which have the lowest priority
def test_from_a_video_to_a_study_a_live_procedure_and_an_alert(tmp_path):
    (command,) = (shlex.split(block) for block in blocks("sh", "tutorial.md"))
    assert command[:3] == ["edge", "console", "--config"]
    config, text = tmp_path / command[3], PAGES["tutorial.md"].read_text()
    write_first_config(config, config.with_suffix(".console"), free_endpoint())  # and not 5555
    config.write_text(f"state_dir: state\nhang_after: 30\n{config.read_text()}")
    named, (video,) = (
        set(re.findall(r"\*\*(.+?)\*\*", text)),
        re.findall(r"`(docs/\S+\.mp4)`", text),
    )

    def used(name):
        named.discard(name)
        return name

    def press(name):
        page.get_by_role("button", name=used(name), exact=True).last.click()

    def go(tab):
        page.get_by_role("navigation").get_by_text(used(tab)).click()

    def field(column, row):
        heads = page.locator(".step-editor th").all_inner_texts()
        index = next(n for n, head in enumerate(heads) if head.startswith(used(column)))
        return rows.nth(row - 1).locator("td").nth(index).locator("input, select")

    with (
        serving(config, *command[4:]) as console,
        browse(viewport={"width": 1280, "height": 800}) as page,
    ):
        page.goto(console.address())
        page.get_by_role("region", name="demo").wait_for()
        go("Study")
        page.get_by_label(used("Bring a video")).set_input_files(ROOT / video)
        page.get_by_label(used("Takt")).fill("9")
        press("Start the study")
        timed, rows = page.get_by_text("Up to date."), page.locator(".step-editor tbody tr")
        timed.wait_for()
        figures = page.locator(".headlines .figure")
        assert (figures.nth(0).inner_text(), figures.nth(2).inner_text()) == ("5", "1")
        assert rows.count() == 6

        for number in 6, 4, 2:
            rows.nth(number - 1).get_by_text(used("Merge")).click()
        for number, (name, value) in enumerate(STEPS.items(), 1):
            field("Step", number).fill(name)
            field("Value", number).select_option(label=used(value))
        field("Alert after", 2).fill("4.5")
        page.keyboard.press("Enter")
        timed.wait_for()
        assert 30 <= int(figures.nth(3).inner_text().removesuffix("%")) <= 50
        assert "Fit the part +" in page.locator(".cycle-table tbody tr").nth(1).inner_text()

        # By the end of the slow step, the right video has played longer than the left.
        both = page.get_by_role("region", name=used("Side by side"))
        assert both.get_by_label("Right cycle").input_value() == "2"
        videos = both.locator("video")
        left, right = once(page, lambda: all(t := videos.evaluate_all(VIDEO_TIMES)) and t)
        both.get_by_title("Fit the part").click()
        press("Play both")
        both.locator(".muted", has_text="Put it down").wait_for()
        press("Pause")
        once(page, lambda: not any(videos.evaluate_all("all => all.map(one => one.seeking)")))
        later_left, later_right = videos.evaluate_all(VIDEO_TIMES)
        assert 2 < (later_right - right) - (later_left - left) < 4

        press("Write the files")
        with page.expect_popup() as opened:
            page.get_by_role("link", name=used("Open the report")).click()
        opened.value.get_by_text("Fit the part").first.wait_for()
        opened.value.close()
        with page.expect_download() as download:
            page.get_by_role("link", name="steps.csv").click()
        assert all(name in download.value.path().read_text() for name in STEPS)

        go("Set-up")
        press("Sources")
        press("Add a source")
        page.get_by_label("Name", exact=True).fill("bench")
        page.get_by_label("Kind").select_option("upload")
        for control in "Add", "Remove demo", "Remove", "Save":
            press(control)
        page.get_by_text("The pipeline is starting with it").wait_for()
        go("Study")
        page.get_by_role("link", name="assembly").click()
        press("Put it to use")
        press("Save")
        page.get_by_text("In use at bench as assembly").wait_for()

        go("Floor")
        for control in "Stop the pipeline", "Stop", "Start it":
            press(control)
        bench = page.get_by_role("region", name="bench")
        bench.locator(".step b", has_text=re.compile("|".join(STEPS))).wait_for()
        bench.locator(".alert", has_text="Fit the part").first.wait_for()
        press("Acknowledge")
        bench.locator(".alert a").first.click()
        page.get_by_role("heading", name="assembly.mp4").wait_for()
        assert not named, "the tutorial names a control that was not used"
        assert (page.errors, page.refused) == ([], [])

    with closing(JournalReader(tmp_path / "state")) as journal:
        work = [record for record in journal.work_records() if record["source"] == "bench"]
    first = next(record for record in work if record["type"] == "cycle" and record["complete"])
    assert [visit["name"] for visit in first["steps"]] == list(STEPS)
    raised = {(r["cause"], r["step"]) for r in work if r["type"] == "alert"}
    assert raised == {("overtime", "Fit the part")}
