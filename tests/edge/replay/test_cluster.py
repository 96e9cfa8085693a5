"""`edge replay --ray`, on clusters whose hosts have nothing but loopback."""

import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from edge.commands.setup.init import READY
from edge.config import MAX_SOURCES
from research.synthetic.views import ASIDE, rows, seen_from, take
from tests.support.hosts import hosts
from tests.support.people.shop_floor import ready_config
from tests.support.pipeline import EDGE, Pipeline, edge, json_lines, replay, until, work, write_take
from tests.support.ports import free_endpoint
from tests.support.work_stream import feed, of, packer

pytestmark = pytest.mark.long

ADDRESS = "127.0.0.1:6379"
STORE_BYTES = 100_000_000
# `ray start` adds no second node while Ray keeps to loopback, so these come from Ray's own cluster
# for tests. Each has one CPU and a temporary folder of its own.
TWO_NODES = f"""
import os, signal
from ray.cluster_utils import Cluster

cluster = Cluster()
for node, options in ("head", dict(gcs_server_port=6379)), ("worker", dict()):
    os.mkdir(folder := os.path.expanduser("~/" + node))
    os.environ["TMPDIR"] = folder
    cluster.add_node(
        num_cpus=1,
        object_store_memory={STORE_BYTES},
        node_ip_address="127.0.0.1",
        include_dashboard=False,
        **options,
    )
print("runtime started")
signal.pause()
"""


class Cluster:
    """Ray on a host of its own, with a trace of all the connections that are made there."""

    def __init__(self, host, home):
        self.host, self.home, self.trace = host, home, home / "trace"
        self._environment = os.environ | {
            "HOME": str(home),
            "RAY_TMPDIR": str(home),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or it looks up its route to the internet
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "PYTHONUNBUFFERED": "1",
        }
        self._traced = ["strace", "-fqqA", "--seccomp-bpf", "--trace=connect", "-o", self.trace]

    def start(self, *command, **variables):
        with (log := self.home / "log").open("w") as file:
            options = {"env": self._environment | variables, "stdout": file, "stderr": file}
            process = self.host.start(*self._traced, *command, **options)
        until(lambda: process.poll() is not None or "runtime started" in log.read_text())
        assert process.poll() is None, log.read_text()
        return self

    def replay(self, *arguments, cwd, status=0):
        command = [*self._traced, *EDGE, "replay", *arguments, "--json", "--ray", ADDRESS]
        options = {"capture_output": True, "text": True, "cwd": cwd, "env": self._environment}
        done = subprocess.run(self.host.inside(*command), check=False, **options)
        assert done.returncode == status, done.stderr
        return done


@contextmanager
def isolated_cluster():
    """Neither it nor `edge replay --ray` may aim at anything beyond loopback."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    with tempfile.TemporaryDirectory(dir="/tmp") as home, hosts(1) as (host,):
        yield (cluster := Cluster(host, Path(home)))
        trace = cluster.trace.read_text()
    aims = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', trace))
    assert aims
    assert "htons(53)" not in trace  # nor may it look up a name
    assert aims <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


@pytest.fixture(scope="module")
def one_node():
    """Started as the manual says."""
    flags = "--head --block --include-dashboard=false --node-ip-address=127.0.0.1 --num-cpus=2"
    store = f"--object-store-memory={STORE_BYTES}"
    with isolated_cluster() as cluster:
        yield cluster.start("sh", READY / "ray/start.sh", *flags.split(), store)


@pytest.fixture
def two_nodes():
    """With the settings of deploy/ray/start.sh."""
    with isolated_cluster() as cluster:
        (cluster.home / "ray_bootstrap_config.yaml").write_text("{}")
        no_reports = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "none"}
        yield cluster.start(sys.executable, "-c", TWO_NODES, **no_reports)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A take, and a packer's shift that was recorded in two runs, with a kill in mid-pass."""
    tracker, folder = packer(), tmp_path_factory.mktemp("shift") / "archive"
    record = {"path": "archive/shift.mcap", "rotate_mb": 0.01}
    with closing(Pipeline(folder.parent)) as pipeline:
        for zone, seconds, end in (
            ("shelf", (0, 40), signal.SIGKILL),
            ("rack", (40, 68), signal.SIGINT),
        ):
            zones = [{"name": zone, "rectangle": [[-99, -99], [99, 99]]}]
            earlier = len(list(folder.glob("*")))
            pipeline.start(tracker.source, record=record, zones=zones, **ready_config())
            for second in range(*seconds, 4):
                feed(pipeline, tracker, second, second + 4)
            until(lambda n=earlier: len(list(folder.iterdir())) > n + 2)
            os.killpg(pipeline.process.pid, end)
            pipeline.process.wait()
    write_take(folder / "take.csv", *work(1, 30))
    return folder


def by_source(messages):
    """Blanks what tells one replay from another. Only a recording has a date of its own."""
    kept = sorted(messages, key=lambda message: message["source"])
    identity = {"journal": "", "seq": 0, "epoch": ""}
    return [one | identity | ({} if one["source"] == "bench" else {"time": 0}) for one in kept]


def assert_same(messages, local):
    assert by_source(messages) == by_source(local)
    assert [message["seq"] for message in messages] == list(range(1, len(local) + 1))
    assert len({(message["journal"], message["epoch"]) for message in messages}) == 1


def test_two_nodes_share_the_work_and_give_the_events_of_a_local_replay(two_nodes, archive):
    (archive.parent / "bad.csv").write_text("t\n")
    done = two_nodes.replay("bad.csv", "archive", cwd=archive.parent, status=2)
    assert "bad.csv" in done.stderr.splitlines()[-1]
    assert_same(events := json_lines(done.stdout), replay(archive))
    assert {"restart", "stopped"} <= {event["reason"] for event in events}
    assert {event["zone"] for event in events} == {"shelf", "rack", None}
    # A task's pipeline has its sockets in the temporary folder of the node that runs it.
    sinks = re.findall(r'sun_path="[^"]+/(\w+)/edge-[^/"]+/sink"', two_nodes.trace.read_text())
    assert set(sinks) == {"head", "worker"}


def test_a_cluster_gives_the_work_of_a_local_replay_through_a_kill(one_node, archive):
    """With `--from`, a pass goes on from the first run, and not from the state that was saved."""
    flags = "--stream", "work", "--from", "0"
    done = one_node.replay("archive", *flags, cwd=archive.parent)
    assert_same(records := json_lines(done.stdout), replay(archive, *flags))
    assert [round(cycle["t"] / 17) for cycle in of("cycle", records)] == [0, 1, 2, 3]
    assert {record["source"] for record in of("posture", records)} == {"bench", "take"}


def test_a_cluster_fuses_views_as_a_local_replay_does(one_node, tmp_path):
    whole = take(40)
    views = rows(whole, whole.t < 30), seen_from(ASIDE, rows(whole, whole.t > 8))
    files = [write_take(tmp_path / f"{n}.csv", view.t, view.xyz) for n, view in enumerate(views)]
    done = one_node.replay("0.csv", "1.csv", "--fuse", cwd=tmp_path)
    assert_same(events := json_lines(done.stdout), replay(*files, "--fuse"))
    assert {(event["source"], event["person"]) for event in events} == {("fused", "1")}
    assert (events[0]["t"], events[-1]["t"]) == pytest.approx((0, 39.9), abs=0.1)


def test_only_a_local_replay_limits_its_files_and_an_absent_cluster_is_named(tmp_path):
    first = write_take(tmp_path / "take.csv", *work(0, 1))
    for number in range(MAX_SOURCES):
        shutil.copy(first, tmp_path / f"{number}.csv")
    assert "use --ray" in edge("replay", tmp_path, status=2).stderr
    absent = free_endpoint().removeprefix("tcp://")
    assert "ray start --head" in edge("replay", tmp_path, "--ray", absent, status=2).stderr
