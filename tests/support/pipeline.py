"""Driving `edge` as a user does: through its command line, its sockets and its API."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import msgpack
import numpy as np
import yaml
import zmq

from calibration.poses import STANDARD
from edge import analyze
from engines.simulation.worker import Worker
from research.takes import write_take as write_take
from tests.support.ports import free_endpoint

EDGE = [sys.executable, "-m", "edge"]


def edge(*arguments, status=0, **options):
    command = [*EDGE, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def replay(*arguments):
    return json_lines(edge("replay", *arguments, "--json").stdout)


def analyzed(*paths, **options):
    """The events of `replay`, from `edge.analyze` in this process, which is quicker."""
    return [event.to_message() for event in analyze(paths, **options).events]


def until(condition, within=120):
    deadline = time.monotonic() + within
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def work(seed, seconds, rate=10, start=0):
    """A simulated worker's times, joints and actions."""
    times = np.arange(round(start * rate), round((start + seconds) * rate)) / rate
    return times, *Worker(seed).perform(times)


def stories(events):
    """Each person's kinds, actions and times."""
    told = {}
    for event in events:
        who = event["source"], event["person"]
        told.setdefault(who, []).append((event["kind"], event["action"], event["t"]))
    return told


def assert_whole(events, first=1):
    """No gap and no double; for each person starts and ends alternate, and every start ends."""
    assert [event["seq"] for event in events] == list(range(first, first + len(events)))
    last = {}
    for event in events:
        before = last.get((event["source"], event["person"]), {"kind": "end", "reason": "lost"})
        assert event["kind"] != before["kind"], event
        if event["kind"] == "end":
            assert event["action"] == before["action"]
            assert (
                abs(event["t"] - before["t"] - event["duration"]) < 1e-5 <= event["duration"] + 1e-5
            )
        elif before["reason"] == "boundary":
            assert (event["reason"], event["t"]) == ("boundary", before["t"])
        else:
            assert event["reason"] == "appeared"
        last[event["source"], event["person"]] = event
    assert last
    assert all(event["kind"] == "end" for event in last.values())


class Tracker:
    """Feeds a `zmq` source."""

    def __init__(self, name="tracker"):
        self.source = {
            "name": name,
            "kind": "zmq",
            "endpoint": free_endpoint(),
            "up": "z",
            "units": "m",
        }
        self.socket = zmq.Context.instance().socket(zmq.PUSH)
        self.socket.linger, self.socket.sndhwm, self.socket.reconnect_ivl = 0, 0, 10
        self.socket.connect(self.source["endpoint"])

    def send(self, times, xyz, person="a"):
        """Packs all frames first, so that no pause between two can pass for a silence."""
        messages = []
        for t, joints in zip(times, xyz, strict=True):
            named = dict(zip(STANDARD, joints.tolist(), strict=True))
            messages.append(msgpack.packb({"t": float(t), "person": person, "joints": named}))
        for message in messages:
            self.socket.send(message)

    @contextmanager
    def streaming(self, people=2, speed=10):
        """Sends without a pause, at `speed` times real time, for as long as the block lasts."""
        done, workers = threading.Event(), [Worker(seed) for seed in range(people)]

        def stream():
            frame = 0
            while not done.wait(0.5 / speed):
                times = np.arange(frame, frame := frame + 5) / 10
                for row, t in enumerate(times):
                    if row == 0:
                        poses = [worker.perform(times)[0] for worker in workers]
                    for person, xyz in enumerate(poses):
                        self.send([t], xyz[row : row + 1], f"p{person}")

        thread = threading.Thread(target=stream)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


class Pipeline:
    def __init__(self, folder):
        self.folder, self.endpoint = folder, free_endpoint()
        self.config, self.process = folder / "config.yaml", None
        self.heard = []  # (topic, message), as a plain subscriber got them
        self._closing, self._listener = threading.Event(), None

    def configure(self, *sources, **settings):
        events = {"endpoint": self.endpoint} | settings.pop("events", {})
        usual = {
            "state_dir": "state",
            "runtime": "numba",
            "hang_after": 30,
        }  # CI stalls for seconds
        self.config.write_text(
            yaml.safe_dump(usual | {"sources": sources, "events": events} | settings)
        )
        return self.config

    def start(self, *sources, wait=True, **settings):
        if sources:
            self.configure(*sources, **settings)
        if not self._listener:
            self._listener = threading.Thread(target=self._listen)
            self._listener.start()
        earlier = self.heard and self.status()["nodes"]["sink"]["pid"]
        with (self.folder / "out").open("a") as out, (self.folder / "log").open("a") as log:
            command = [*EDGE, "run", "--config", self.config, "--json"]
            self.process = subprocess.Popen(command, stdout=out, stderr=log, start_new_session=True)
        if wait:
            self.until(lambda s: s["ready"] and s["nodes"]["sink"]["pid"] != earlier)
        return self

    def messages(self, prefix):
        return [message for topic, message in self.heard[:] if topic.startswith(prefix)]

    def status(self):
        return next((m for topic, m in reversed(self.heard[:]) if topic == "status"), None)

    def until(self, condition):
        """Waits for a status that meets the condition."""

        def met():
            assert self.process.poll() is None, self.log
            return (status := self.status()) and condition(status) and status

        return until(met)

    @property
    def printed(self):
        return json_lines((self.folder / "out").read_text().rpartition("\n")[0])

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def stop(self, number=signal.SIGINT):
        """As a terminal or systemd does it: to every process."""
        os.killpg(self.process.pid, number)
        assert self.process.wait(60) == 0, self.log
        assert "Traceback" not in self.log, self.log
        return self.printed

    def close(self):
        self._closing.set()
        if self.process and self.process.poll() is None:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(20)
            self.process.kill()
        if self._listener:
            self._listener.join()

    def _listen(self):
        with zmq.Context.instance().socket(zmq.SUB) as socket:
            socket.linger, socket.reconnect_ivl = 0, 10
            socket.connect(self.endpoint)
            socket.subscribe("")
            while not self._closing.is_set():
                if socket.poll(50):
                    topic, body = socket.recv_multipart()
                    self.heard.append((topic.decode(), msgpack.unpackb(body)))
