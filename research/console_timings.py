"""The figures in docs/console.md: `python -m research.console_timings FOLDER [PART…]`.

FOLDER gets the journal of an eight-hour shift at 20 stations and a recording of one hour of it,
which are kept for the next run. The console then runs beside 20 simulated stations.
"""

import os
import shutil
import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import psutil
import yaml
from playwright.sync_api import Page

from calibration.poses import Poses
from edge.commands.setup.init import READY
from edge.pipeline.configure import identify
from edge.signals import exit_when_stopped
from engines.dest.model import Model
from nodes.storage.recordings.file_writer import RecordingFile
from nodes.storage.recordings.format import Header
from nodes.transport.packing import pack_poses
from tests.support.browser import browse
from tests.support.console import Console, serving
from tests.support.people import shifts
from tests.support.pipeline import Pipeline, Tracker, until, work

STATIONS = [f"station-{number}" for number in range(1, 21)]
HOURS = 8
STEPS = [("parts", 3.0), ("carton", 3.0), ("labels", 3.0), ("conveyor", 3.0)]


def write_shift(folder: Path) -> None:
    events, records, seconds = [], [], HOURS * 3600
    for source in STATIONS:
        script = islice(cycle([("pick_low", 2), ("carry", 2), ("place_mid", 2)]), seconds // 2)
        events += shifts.visit("1", 0, script, source)
        for at in range(0, seconds, 17):
            records.append(shifts.cycle(at, STEPS, source=source, procedure="pack-order"))
            reach = {"source": source, "hand": "left", "duration": 1.0}
            records += [shifts.record("reach", at, bin=name, **reach) for name, _ in STEPS]
            records += shifts.alert(at, 5, "stooping", source=source) * (at % 100 == 0)
    shifts.write_journal(folder / "state", events, work=sorted(records, key=lambda r: r["time"]))

    model, sources = identify(Model.open("warehouse")), dict.fromkeys(STATIONS, 1.0)
    part = RecordingFile(folder / "shift.mcap", Header(model=model, sources=sources, config={}))
    times, xyz, _ = work(0, 3600)
    for row, t in enumerate(times.tolist()):
        poses = pack_poses(Poses(times[row : row + 1], ["1"], xyz[row : row + 1].astype("f4")))
        entry = msgpack.packb((shifts.MONDAY + t, "", poses))
        for source in STATIONS:
            part.write(f"joints/{source}/", shifts.MONDAY + t, entry)
    part.finish()
    print(f"{len(events)} events and {len(records)} work records")


def timed(what: str, action: Callable[[], Any], repeats: int = 1) -> Any:
    seconds = []
    for _ in range(repeats):
        began = time.monotonic()
        result = action()
        seconds.append(time.monotonic() - began)
    print(f"{what}: median {np.median(seconds):.3f} s, worst {max(seconds):.3f} s", flush=True)
    return result


def requests(console: Console, page: Page, pipeline: Pipeline) -> None:
    def show(place: str, part: str) -> None:
        page.goto(f"{console.url}/#/nowhere")
        page.goto(f"{console.url}/#/{place}")
        page.wait_for_function("part => document.querySelector(part)", arg=part)

    until(lambda: all(one["cycles"] for one in console.get("/api/floor")["stations"][:20]))
    timed("the floor's state", lambda: console.get("/api/floor"), 50)
    timed("opening Floor", lambda: show("floor", ".action"), 3)
    page.screenshot(path=pipeline.folder / "floor.png")
    process = psutil.Process(console.process.pid)
    process.cpu_percent()
    page.wait_for_timeout(5000)
    print(f"console: {process.cpu_percent():.0f}% of a core, {process.memory_info().rss >> 20} MB")
    page.goto("about:blank")
    midday = {"source": STATIONS[7], "until": shifts.MONDAY + 4 * 3600}
    for kind in ("events", "alerts"):
        timed(kind, lambda kind=kind: console.get(f"/api/history/{kind}", **midday), 3)
    take = console.get("/api/takes", source=STATIONS[7])["takes"][-1]
    take = timed("reading a station's hour", lambda: console.prepare(take["id"]))
    timed("opening it", lambda: show(f"review/take?id={take['id']}&t=1800", ".summary .chip"), 3)
    page.goto("about:blank")
    spans = iter(console.lanes(take)["1"])
    timed("an edit", lambda: console.edit(take, "1", [s := next(spans)], [[*s[:3], True]]), 20)
    timed("the queue", lambda: console.get("/api/queue"), 3)


def report(console: Console, *_: object) -> None:
    timed("the report", lambda: until(lambda: console.ask("GET", "/report").status == 200))


def faults(console: Console, page: Page, pipeline: Pipeline) -> None:
    """Each at several places in the second between two statuses."""
    tracker, (times, xyz, _) = pipeline.tracker, work(0, 60)
    page.goto(console.address())
    page.wait_for_selector(".tile")
    frames, blind = zip(times, xyz, strict=True), ".tile[aria-label=tracker][data-state=blind]"

    def shown(selector: str) -> None:
        page.wait_for_function("selector => document.querySelector(selector)", arg=selector)

    for extra in (0, 3, 7):
        for count, (t, joints) in enumerate(frames):
            is_seeing = count > 20 + extra and not page.locator(blind).count()
            time.sleep(0.1)
            tracker.send([t], [joints])
            if is_seeing:
                break
        timed("a blind sensor", lambda: shown(blind))
        for name, send, pid in (
            ("pipeline", os.killpg, pipeline.process.pid),
            ("console", os.kill, console.process.pid),
        ):
            page.wait_for_timeout(100 * extra)
            send(pid, signal.SIGSTOP)
            timed(f"a frozen {name}", lambda: shown(".banner.bad"))
            send(pid, signal.SIGCONT)
            shown(".tile .person:not([hidden])")


def main(folder: str | Path, *parts: str) -> None:
    exit_when_stopped(owes_result=True)
    (folder := Path(folder).absolute()).mkdir(exist_ok=True)
    if not (folder / "shift.mcap").exists():
        write_shift(folder)
    shutil.rmtree(folder / "config.console", ignore_errors=True)
    (folder / "shift.labels.csv").unlink(missing_ok=True)
    ready = yaml.safe_load((READY / "warehouse.yaml").read_text())
    settings = {key: ready[key] for key in ("bins", "procedures", "rules")}
    with closing(Pipeline(folder)) as pipeline:
        pipeline.tracker = Tracker()
        sources = [ready["sources"][0] | {"name": name, "rate": 10} for name in STATIONS]
        record = {"path": "shift.mcap"}
        config = pipeline.configure(*sources, pipeline.tracker.source, record=record, **settings)
        with serving(config) as console, browse(viewport={"width": 1920, "height": 1080}) as page:
            page.unroute_all()  # which would slow every request
            page.request.get(console.address())  # which signs in
            pipeline.start()
            for part in (requests, report, faults):
                if part.__name__ in parts or not parts:
                    part(console, page, pipeline)


if __name__ == "__main__":
    main(*sys.argv[1:])
