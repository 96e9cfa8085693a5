"""The steps in docs/console.md from a video to a taught model and an alert, in a browser."""

import os
import re
from contextlib import closing

import numpy as np
import psutil
import pytest
import yaml

from calibration.camera import Intrinsics, Mounting
from edge.console.setup.first_config import write_first_config
from engines.simulation import render
from nodes.storage.journal import JournalReader
from tests.support.browser import browse, once
from tests.support.cameras.videos import write_video
from tests.support.console import serving
from tests.support.people.figure import both, figure
from tests.support.pipeline import assert_whole
from tests.support.ports import free_endpoint
from tests.test_manual import PAGES

CAMERA, MOUNTING = Intrinsics(320, 240, 1, 1, 159.5, 119.5).with_fov(70), Mounting(1.6, 12)
WAVES = [(start, start + 1.4) for start in (1.5, 4.0, 6.5, 9.0)]  # seconds
STEPS = 70


def film(path, waves, size):
    """Someone stands, and now and then waves both arms."""
    room, pictures = render.room(clutter=0, back=7), {}
    raised = [
        next((100 + 20 * (frame % 3) for start, end in waves if start <= frame / 10 < end), 10)
        for frame in range(round(10 * (waves[-1][1] + 1.6)))
    ]
    for angle in set(raised):
        arms = both(arm_elevation=angle, elbow_flexion=20)
        person = figure(heading=-90, size=size, at=(0, 3), arm_plane=80, **arms)
        pictures[angle] = render.render([person], room, CAMERA, MOUNTING).colour
    return write_video(path, [pictures[angle] for angle in raised], rate=10), len(raised) / 10 - 0.1


@pytest.mark.long
def test_from_a_video_to_a_live_model_a_procedure_and_an_alert(tmp_path):
    config = tmp_path / "site.yaml"
    write_first_config(config, config.with_suffix(".console"), free_endpoint())  # and not 5555
    config.write_text(f"state_dir: state\nhang_after: 30\n{config.read_text()}")
    (steps,) = re.findall(
        r"### Teaching a first action\n(.*?)\n## ", PAGES["console.md"].read_text(), re.S
    )
    named = set(re.findall(r"\*\*(.+?)\*\*", steps))

    def press(name, role="button"):
        named.discard(name)
        page.get_by_role(role, name=re.compile(rf"^{name}( Enter)?$")).first.click()

    def go(tab):
        named.discard(tab)
        page.get_by_role("navigation").get_by_text(tab).click()

    def label(name, waves, size):
        video, seconds = film(tmp_path / name, waves, size)
        go("Review")
        named.discard("Bring a video")
        page.get_by_label("Bring a video").set_input_files(video)
        page.wait_for_selector(".timeline")
        for start, end in waves:
            for t, then in ((start, page.mouse.down), (end, page.mouse.up)):
                page.mouse.move(*place(t, seconds, row=70))
                then()
            page.keyboard.type("wave")
            press("Name it")
        page.mouse.click(*place(0.8, seconds, row=30))
        press("Confirm")
        page.get_by_text("Saved").wait_for()

    def place(t, seconds, row):
        box = page.locator(".timeline").bounding_box()
        return box["x"] + t / seconds * box["width"], box["y"] + row

    def trainings():
        children = psutil.Process(console.process.pid).children(recursive=True)
        return [child for child in children if "edge.console.task" in child.cmdline()]

    def model():
        return console.get("/api/floor", people=False)["model"]

    with (
        serving(config, "--run") as console,
        browse(viewport={"width": 1280, "height": 800}) as page,
    ):
        page.goto(console.address())
        page.get_by_role("region", name="demo").locator(".action").wait_for()
        label("first.mp4", WAVES, 1.0)
        page.keyboard.press("Space")
        once(page, lambda: page.locator("video").evaluate("video => video.currentTime > 3"))
        label("second.mp4", WAVES[:2], 0.92)

        go("Teach")
        press("Train")
        page.get_by_text("Starting to train").or_(page.get_by_text("Training, about")).wait_for()
        (training,) = once(page, trainings)[:1]
        assert os.getpriority(os.PRIO_PROCESS, training.pid) == 19
        press("Cancel")
        page.get_by_text("The training was cancelled").wait_for()
        once(page, lambda: not trainings())
        assert not [*console.folder.glob("models/*"), *console.folder.glob("scratch/*")]
        page.get_by_text("More").click()
        page.get_by_label("Training steps").fill(str(STEPS))
        press("Train")
        page.get_by_text("checked of second.mp4, held out").wait_for()
        (taught,) = console.get("/api/teach")["models"]
        examples, before, after = taught["actions"]["wave"]
        assert (taught["added"], examples, before) == (["wave"], 2, 0)
        assert after > before

        for control, name in (
            ("Put it to use", taught["name"]), ("Go back to warehouse", "warehouse"),
            ("Put it to use", taught["name"]),
        ):  # fmt: skip
            press(control)
            once(page, lambda name=name: model() == name)
            page.wait_for_selector(f".in-use .figure:text('{name}')")

        go("Set-up")
        press("Sources")
        press("Add a source")
        page.get_by_label("Name", exact=True).fill("bench")
        page.get_by_label("Kind").select_option("upload")
        page.locator("[name=take]").select_option(label="first.mp4")
        press("Add")
        press("Remove demo")
        press("Remove")
        page.get_by_label("The pipeline records").select_option("pictures")
        press("Save")
        page.get_by_text("The pipeline is starting with it").wait_for()

        press("Picture")
        page.wait_for_selector(".board image")
        press("Zone")
        page.get_by_text("Drag across the floor").wait_for()  # which is found from the person
        picture = page.locator(".board image").bounding_box()
        feet = CAMERA.project(MOUNTING.to_camera([0, 3, 0])) / (CAMERA.width, CAMERA.height)
        for side, then in ((-1, page.mouse.down), (1, page.mouse.up)):
            x, y = feet + side * np.array([0.15, 0.07])
            page.mouse.move(
                picture["x"] + x * picture["width"], picture["y"] + y * picture["height"]
            )
            then()
        press("Procedures")
        press("Add a procedure")
        page.locator(".action-choice").select_option("stand")
        press("Add a step")
        page.locator(".action-choice").last.select_option("wave")
        press("Alerts")
        press("Add a rule")
        page.get_by_label("When").select_option("action")
        page.locator(".entry.rule select").last.select_option("wave")
        page.get_by_label("Recording", exact=True).select_option(label="first.mp4")
        press("Try it")
        for row in (
            "Complete cycles of procedure-1",
            "Alerts from rule-1",
            "Actions begun in zone-1",
        ):
            page.get_by_role("row", name=re.compile(row)).wait_for()
        once(page, lambda: console.get("/api/floor")["runner"]["state"] == "ended")
        press("Save")
        page.get_by_text("Not saved").wait_for(state="detached")

        go("Floor")
        page.get_by_role("button", name="Play again").wait_for()
        press("Play again")
        bench = page.get_by_role("region", name="bench")
        bench.locator(".action", has_text="wave").wait_for()
        press("Acknowledge")
        bench.locator(".alert a").first.click()
        page.get_by_role("heading", name="first.mp4").wait_for()

        # The pipeline's own recording has the picture too, and what is checked outlasts its file.
        *_, shift = (one for one in console.get("/api/takes")["takes"] if one["source"] == "bench")
        page.goto(console.address(f"review/take?id={shift['id']}&t=5"))
        page.get_by_role("heading", name=shift["title"]).wait_for()
        once(page, lambda: page.locator("video").evaluate("v => v.videoWidth && v.currentTime > 4"))
        press("Confirm")
        page.get_by_text("Saved").wait_for()
        # It shows the video that was learned from, so it is no fair test of the model.
        once(page, lambda: not console.get("/api/queue")["waiting"])
        assert console.get("/api/queue")["sample"]["uncovered"] == ["second.mp4"]
        (console.folder / "shifts" / shift["title"]).unlink()
        assert shift["id"] in [take["id"] for take in console.get("/api/teach")["takes"]]
        assert console.ask("GET", f"/api/takes/{shift['id']}/video").status == 404
        assert not named, "the manual names a control that was not used"
        assert (page.errors, page.refused) == ([], [])

    assert yaml.safe_load(config.read_text())["model"] == f"site.console/models/{taught['name']}"
    with closing(JournalReader(tmp_path / "state")) as journal:
        events, work = list(journal.events()), list(journal.work_records())
    assert_whole(events)
    assert any(
        (e["source"], e["action"], e["reason"]) == ("bench", "wave", "boundary") for e in events
    )
    assert {"cycle", "alert", "mark"} <= {
        record["type"] for record in work if record["source"] == "bench"
    }
