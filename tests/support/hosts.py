"""Hosts of a test's own: network namespaces, which reach nothing but each other."""

import shutil
import subprocess
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest


class Host:
    def __init__(self, name):
        self.name, self._processes = name, []
        self._etc = Path("/etc/netns") / name  # `ip netns exec` lays these files over /etc
        self._etc.mkdir(parents=True)
        (self._etc / "resolv.conf").write_text("nameserver 127.0.0.1\n")

    def ip(self, command):
        subprocess.run(["ip", "-n", self.name, *command.split()], check=True)

    def inside(self, *command):
        return ["ip", "netns", "exec", self.name, *map(str, command)]

    def start(self, *command, **options):
        self._processes.append(subprocess.Popen(self.inside(*command), **options))
        return self._processes[-1]

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                family = psutil.Process(process.pid).children(recursive=True)
                for member in [process, *family]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
                process.wait()
        shutil.rmtree(self._etc)
        subprocess.run(["ip", "netns", "delete", self.name], check=True)


@contextmanager
def hosts(count):
    with ExitStack() as stack:
        made = []
        for _ in range(count):
            add = ["ip", "netns", "add", name := f"edge-{uuid.uuid4().hex[:8]}"]
            if not shutil.which("ip") or subprocess.run(add, check=False).returncode:
                pytest.skip("needs iproute2, and the right to make network namespaces")
            host = Host(name)
            stack.callback(host.close)
            host.ip("link set lo up")
            made.append(host)
        yield made
