"""The main commands reach no other host, store no id, and write for their owner alone."""

import os
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from research.synthetic.filming import film, standing
from tests.support.cameras.software_camera import record
from tests.support.hosts import hosts
from tests.support.pipeline import work, write_take

ROOT = Path(__file__).parents[1]
LOOPBACK = {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


def run_cut_off(home, *command):
    """Runs it on a host with loopback alone, and returns its calls that name an address.

    The environment is a bare one, since a library may stay silent where it sees `CI`.
    """
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    home.mkdir()
    trace = home.with_name("trace")
    traced = ["strace", "-fqq", "--seccomp-bpf", "--trace=connect,sendto,sendmsg,sendmmsg"]
    bare = {"HOME": str(home), "PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT)}
    with hosts(1) as (host,):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        process = host.start(*traced, "-o", trace, sys.executable, *command, env=bare, **output)
        said, _ = process.communicate()
    assert process.returncode == 0, said
    return [call for call in trace.read_text().splitlines() if "sa_family=AF_INET" in call]


@pytest.mark.long
def test_the_main_commands_keep_everything_on_the_box_and_to_its_owner(tmp_path):
    write_take(tmp_path / "take.csv", *work(0, 10))
    record(tmp_path / "camera.db3", [film([standing()], t=i / 15, colour=False) for i in range(4)])
    home, made = tmp_path / "home", tmp_path / "made"
    calls = "\n".join(run_cut_off(home, "-m", "tests.support.main_commands", tmp_path))

    addresses = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', calls))
    assert addresses and addresses <= LOOPBACK
    assert "htons(53)" not in calls  # a name server's port

    kept = [path.relative_to(home) for path in home.rglob("*") if path.is_file()]
    assert [path for path in kept if path.parts[:2] != (".cache", "edge")] == []
    assert [path for path in kept if "analytics" in str(path)] == []

    modes = {path: path.stat().st_mode for path in [made, *made.rglob("*")]}
    names = {path.name for path in modes}
    assert {"journal.sqlite3", "shift.mcap", "monday.sqlite3", "take.csv", "joints.csv"} <= names
    assert {path: stat.filemode(mode) for path, mode in modes.items() if mode & 0o077} == {}


def test_a_program_that_imports_edge_gets_no_device_id_from_onnx_runtime(tmp_path):
    assert not run_cut_off(tmp_path / "home", "-c", "import edge, onnxruntime")
    assert not list((tmp_path / "home").iterdir())
