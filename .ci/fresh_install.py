"""What a new user does first. .ci/package runs it in an empty folder, with the installed edge.

Its argument is the version of Python that it must be running on.
"""

import fcntl
import json
import re
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urljoin
from urllib.request import HTTPCookieProcessor, Request, build_opener

import av
import numpy as np

import edge
from calibration.poses import JOINT
from edge.bench.harness import free_endpoint
from engines.runtimes.trials.inputs import PERSON
from engines.simulation.worker import Worker
from nodes.storage.recordings.format import read_footage

FRAMES = 10
MAX_PREPARE_S = 300
PORT_LOCK = Path(tempfile.gettempdir()) / "edge-port-5555.lock"  # which any first run holds
FILM_CONFIG = """\
sources: [{name: door, kind: video, path: clip.mp4}]
record: {path: film.mcap, images: true, blur_heads: true}
"""


def check_environment(version: str) -> None:
    assert sys.version.startswith(f"{version}."), sys.version
    assert edge.__file__.startswith(sys.prefix), edge.__file__
    assert not find_spec("torch")
    assert not find_spec("pip")


def run(*arguments: str) -> list[dict[str, Any]]:
    lines = subprocess.check_output(["edge", "run", "--json", *arguments]).splitlines()
    return [json.loads(line) for line in lines]


def check_first_run() -> None:
    subprocess.run(["edge", "init"], check=True, stdout=subprocess.DEVNULL)
    with Path("deploy/warehouse.yaml").open("a") as config:
        config.write("record: {path: shift.mcap}\n")
    with PORT_LOCK.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        events = run("--config", "deploy/warehouse.yaml", "--duration", "4")
    assert (events[0]["reason"], events[-1]["reason"]) == ("appeared", "stopped"), events


def check_api() -> None:
    """It is marked as typed, and reads and replays the first run's recording."""
    for package in ("edge", "nodes", "engines", "calibration"):
        assert (files(package) / "py.typed").is_file(), package
    recorded, replayed = edge.read("deploy/shift.mcap"), edge.analyze("deploy/shift.mcap")
    assert list(replayed.actions.action) == list(recorded.actions.action) != []
    assert len(replayed.work("posture")) == len(recorded.work("posture")) > 0

    times = np.arange(50) / 10
    with edge.Processor(layout="standard") as processor:
        updates = [*map(processor.push_joints, times, Worker(0).perform(times)[0])]
        updates.append(processor.close())
    reasons = [event.reason for update in updates for event in update.events]
    assert (reasons[0], reasons[-1]) == ("appeared", "stopped"), reasons


def check_video() -> None:
    """It downloads the networks, finds a rendered worker, and records them with a blurred head."""
    with np.load(PERSON) as person:
        image = np.ascontiguousarray(person["colour"].transpose(1, 2, 0))
    with av.open("clip.mp4", "w") as video:
        stream = video.add_stream("libx264", rate=10, height=len(image), width=image.shape[1])
        for frame in [*(av.VideoFrame.from_ndarray(image) for _ in range(FRAMES)), None]:
            video.mux(stream.encode(frame))
    Path("film.yaml").write_text(FILM_CONFIG + f"events: {{endpoint: '{free_endpoint()}'}}\n")
    assert run("--config", "film.yaml"), "nobody was found"
    pictures = [picture for _, picture in read_footage(Path("film.mcap"))]
    assert len(pictures) == FRAMES
    column, row = pictures[-1].joints[0, JOINT["head"]].astype(int)
    head, below = np.s_[row - 12 : row + 12, column - 12 : column + 12], np.s_[len(image) // 2 :]
    assert detail(pictures[0].colour[head]) < detail(image[head]) / 2, "the head is sharp"
    assert detail(pictures[0].colour[below]) > detail(image[below]) / 2, "all is blurred"


def detail(image: np.ndarray) -> float:
    return np.abs(np.diff(image.astype(int), n=2, axis=0)).mean()


def check_console() -> None:
    """It serves its page, takes a video, finds the worker in it, and plays it back."""
    opener = build_opener(HTTPCookieProcessor())  # the printed address signs it in

    def ask(method: str, path: str, body: bytes | None = None) -> bytes:
        headers = {"X-Edge-Console": "1"}
        with opener.open(Request(urljoin(url, path), body, headers, method=method)) as answer:
            return answer.read()

    command = ["edge", "console", "--config", "film.yaml", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as console:
        try:
            url = console.stdout.readline().strip()
            assert ask("GET", re.search(r'src="(.+?\.js)"', ask("GET", url).decode())[1])
            upload = ask("PUT", "/api/uploads?name=upload.mp4", Path("clip.mp4").read_bytes())
            take = f"/api/takes/{json.loads(upload)['id']}"
            state = json.loads(ask("POST", f"{take}/prepare"))
            deadline = time.monotonic() + MAX_PREPARE_S
            while state["job"]["state"] in ("waiting", "running") and time.monotonic() < deadline:
                time.sleep(0.1)
                state = json.loads(ask("GET", f"{take}/state"))
            assert state["job"]["state"] == "done", state
            assert json.loads(ask("GET", take))["people"]
            assert b"ftyp" in ask("GET", f"{take}/video")[:12]
        finally:
            console.terminate()
    assert console.returncode == 0


if __name__ == "__main__":
    check_environment(sys.argv[1])
    for check in (check_first_run, check_api, check_video, check_console):
        print(f"== Python {sys.argv[1]}, PyAV {av.__version__}: {check.__name__}", flush=True)
        check()
