"""`edge replay --ray`, on a cluster whose host has nothing but loopback."""

import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from edge.commands.setup.init import READY
from edge.config import MOST_SOURCES
from tests.support.hosts import hosts
from tests.support.pipeline import EDGE, Tracker, edge, json_lines, replay, until, work, write_take
from tests.support.ports import free_endpoint

ADDRESS = "127.0.0.1:6379"


@pytest.fixture
def cluster(tmp_path):
    """Runs `edge replay --ray`. Neither it nor the cluster may aim at anything beyond loopback."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    with hosts(1) as (host,), tempfile.TemporaryDirectory(dir="/tmp") as home:
        environment = os.environ | {
            "HOME": home,
            "RAY_TMPDIR": home,
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or it looks up its route to the internet
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "PYTHONUNBUFFERED": "1",
        }
        trace, said = tmp_path / "trace", tmp_path / "ray.log"
        traced = ["strace", "-fqqA", "--seccomp-bpf", "--trace=connect", "-o", trace]
        ray = ["sh", READY / "ray/start.sh", "--head", "--block"]
        flags = "--include-dashboard=false --node-ip-address=127.0.0.1"
        sizes = "--num-cpus=2", "--object-store-memory=100000000"
        with said.open("w") as log:
            head = host.start(
                *traced, *ray, *flags.split(), *sizes, env=environment, stdout=log, stderr=log
            )
        until(lambda: head.poll() is not None or "runtime started" in said.read_text())
        assert head.poll() is None, said.read_text()

        def run(*arguments):
            command = host.inside(*traced, *EDGE, "replay", *arguments, "--json", "--ray", ADDRESS)
            options = {"capture_output": True, "text": True, "cwd": tmp_path, "env": environment}
            return subprocess.run(command, check=False, **options)

        yield run
    aims = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', trace.read_text()))
    assert aims
    assert "htons(53)" not in trace.read_text()  # nor may it look up a name
    assert aims <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


def by_source(events):
    """Only a recording has a date of its own."""
    kept = sorted(events, key=lambda event: event["source"])
    return [
        e
        | {"journal": "", "seq": 0, "epoch": ""}
        | ({} if e["source"] == "tracker" else {"time": 0})
        for e in kept
    ]


@pytest.mark.long
def test_a_cluster_gives_the_events_of_a_local_replay(cluster, pipeline, tmp_path):
    tracker, archive = Tracker(), tmp_path / "archive"
    for zone, end in (("shelf", signal.SIGKILL), ("rack", signal.SIGINT)):
        zones = [{"name": zone, "rectangle": [[-99, -99], [99, 99]]}]
        record = {"path": "archive/shift.mcap", "rotate_mb": 0.05}
        earlier = len(list(archive.glob("*")))
        pipeline.start(tracker.source | {"lost_after": 60}, record=record, zones=zones)
        tracker.send(*work(0, 200, rate=15)[:2])  # enough to begin a third file
        until(lambda n=earlier: len(list(archive.iterdir())) > n + 2)
        os.killpg(pipeline.process.pid, end)
        pipeline.process.wait()
    write_take(archive / "take.csv", *work(1, 30))
    (tmp_path / "bad.csv").write_text("t\n")

    done, local = cluster("bad.csv", "archive"), replay(archive)
    assert done.returncode == 2, done.stderr
    assert "bad.csv" in done.stderr.splitlines()[-1]
    events = json_lines(done.stdout)
    assert by_source(events) == by_source(local)
    assert [event["seq"] for event in events] == list(range(1, len(local) + 1))
    assert {"restart", "stopped"} <= {event["reason"] for event in events}
    assert len({(event["journal"], event["epoch"]) for event in events}) == 1
    assert {event["zone"] for event in events} == {"shelf", "rack", None}


def test_only_a_local_replay_limits_its_files_and_an_absent_cluster_is_named(tmp_path):
    take = write_take(tmp_path / "take.csv", *work(0, 1))
    for number in range(MOST_SOURCES):
        shutil.copy(take, tmp_path / f"{number}.csv")
    assert "use --ray" in edge("replay", tmp_path, status=2).stderr
    absent = free_endpoint().removeprefix("tcp://")
    assert "ray start --head" in edge("replay", tmp_path, "--ray", absent, status=2).stderr
