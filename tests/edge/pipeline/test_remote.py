"""A capture node on one host and its pipeline on another, with a cable between them."""

import signal
import subprocess
from contextlib import ExitStack, closing

import pytest
import yaml

from nodes.files.camera_calibration import as_stored
from nodes.storage.journal import JournalReader
from research.synthetic.filming import ON_A_WALL, film, standing, write_folder
from tests.support.hosts import hosts
from tests.support.pipeline import (
    EDGE,
    Tracker,
    analyzed,
    assert_whole,
    edge,
    json_lines,
    stories,
    until,
    work,
)
from tests.support.ports import free_endpoint

REMOTE = {"endpoint": "tcp://10.0.0.1:5560", "key": "box.key_secret", "clients": ["far.key"]}


class Site:
    def __init__(self, folder, box, far):
        self.folder, self.box, self.far = folder, box, far
        box.ip(f"link add cable type veth peer name cable netns {far.name}")
        for number, host in enumerate((box, far), 1):
            host.ip(f"address add 10.0.0.{number}/24 dev cable")
            host.ip("link set cable up")
        edge("keys", "box", "far", "stranger", "--out", folder)

    def configure(self, source, **settings):
        usual = {"state_dir": "state", "runtime": "numba", "hang_after": 30}
        settings |= {"sources": [source | {"name": "bay", "remote": REMOTE}]}
        (self.folder / "site.yaml").write_text(yaml.safe_dump(usual | settings))

    def run(self):
        return self._start(self.box, "box", "run", "--json")

    def capture(self, name="far"):
        keys = "--key", f"{name}.key_secret", "--server-key", "box.key"
        return self._start(self.far, name, "capture", *keys)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def events(self):
        return json_lines((self.folder / "box.out").read_text().rpartition("\n")[0])

    def until(self, reason, count):
        until(lambda: sum(event["reason"] == reason for event in self.events()) >= count)

    def _start(self, host, name, *arguments):
        with (
            (self.folder / f"{name}.out").open("a") as out,
            (self.folder / f"{name}.log").open("a") as log,
        ):
            command = *EDGE, *arguments, "--config", "site.yaml"
            return host.start(*command, cwd=self.folder, stdout=out, stderr=log)


@pytest.fixture
def site(tmp_path):
    with hosts(2) as made:
        yield Site(tmp_path, *made)


def test_joints_keep_coming_through_a_cut_and_a_restart_of_either_host(site):
    site.configure({"kind": "simulated"}, record={"path": "shift.mcap"})
    box, stranger = site.run(), site.capture("stranger")
    until(lambda: "does not list this key" in site.log("stranger"))
    assert not site.events()
    stranger.kill()
    far = site.capture()
    site.until("appeared", 1)

    site.far.ip("link set cable down")
    until(lambda: "connection was lost" in site.log("far") and "not connected" in site.log("box"))
    site.far.ip("link set cable up")
    site.until("appeared", 2)
    first, second = [event for event in site.events() if event["reason"] == "appeared"][:2]
    assert second["time"] - second["t"] == first["time"] - first["t"]  # late frames keep their time

    far.kill()
    far = site.capture()
    site.until("appeared", 3)
    box.terminate()
    assert box.wait(60) == 0
    assert stories(analyzed(site.folder / "shift.mcap")) == stories(site.events())

    box = site.run()
    site.until("appeared", 4)
    far.send_signal(signal.SIGINT)
    assert far.wait(60) == 0
    until(lambda: "its capture node has stopped" in site.log("box"))
    box.terminate()
    assert box.wait(60) == 0
    assert_whole(site.events())
    with closing(JournalReader(site.folder / "state")) as journal:
        outages = sorted(journal.outages().values())
    assert len(outages) > 1
    assert all(outage.until for outage in outages[:-1])
    assert "Traceback" not in site.log("box") + site.log("far")


def test_a_camera_on_another_host_gives_the_events_that_it_gives_at_home(site):
    frames = [film([standing(x=0.02 * n)], t=n / 10, colour=False) for n in range(4)]
    write_folder(site.folder / "film", frames * 6)
    (site.folder / "bay.json").write_text(as_stored(ON_A_WALL))
    camera = {"kind": "realsense", "finder": "ddskel", "calibration": "bay.json"}
    site.configure(camera | {"path": "film", "speed": None})
    box, far = site.run(), site.capture()
    assert (box.wait(240), far.wait(60)) == (0, 0), site.log("box") + site.log("far")

    options = {"finder": "ddskel", "calibration": site.folder / "bay.json", "runtime": "numba"}
    at_home = analyzed(site.folder / "film", **options)
    assert at_home
    for key in ("kind", "action", "t", "position"):
        assert [event[key] for event in site.events()] == [event[key] for event in at_home]


def test_what_the_far_end_counts_shows_in_status_and_a_second_one_waits(pipeline, tmp_path):
    tracker, remote = Tracker(), {"endpoint": free_endpoint()}
    pipeline.start(tracker.source | {"remote": remote})
    pipeline.until(lambda s: "not connected" in (s["sources"]["tracker"]["why"] or ""))
    rival = tmp_path / "rival.yaml"
    rival.write_text(yaml.safe_dump({"sources": [Tracker().source | {"remote": remote}]}))
    with ExitStack() as stack:
        for config, expected in ((pipeline.config, "connected"), (rival, "another capture node")):
            command = [*EDGE, "capture", "--config", config]
            far = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
            stack.callback(far.kill)
            assert any(expected in line for line in far.stderr)
        tracker.socket.send(b"junk")
        tracker.send(*work(0, 30)[:2])
        pipeline.until(lambda s: s["nodes"]["sink"]["frames"] == 300)
        status = pipeline.until(lambda s: "PUSH socket" in (s["sources"]["tracker"]["why"] or ""))
    assert status["sources"]["tracker"]["malformed"] == 1
    assert_whole(pipeline.stop())


def test_a_link_beyond_loopback_needs_keys_on_both_hosts(pipeline):
    source = {"name": "bay", "kind": "simulated"}
    config = pipeline.configure(source | {"remote": {"endpoint": "tcp://0.0.0.0:5560"}})
    assert "CURVE" in edge("run", "--config", config, status=2).stderr
    assert "--endpoint" in edge("capture", "--config", config, status=2).stderr
    pipeline.configure(source | {"remote": REMOTE})
    assert "--server-key" in edge("capture", "--config", config, status=2).stderr
