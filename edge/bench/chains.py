"""Four processes that do no work: what any pipeline of this shape must cost.

Each chain publishes `state/NAME/` as the sink does, so the same subscriber times them all.
"""

import multiprocessing
import os
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import msgpack
import yaml
import zmq

from edge.bench.harness import Harness, free_endpoint
from edge.bench.load import ticks

NODES = 4
DUE = struct.Struct("d")  # a message begins with the monotonic time at which it was due


def _publisher(endpoint: str) -> zmq.Socket:
    socket: zmq.Socket = zmq.Context.instance().socket(zmq.PUB)
    socket.bind(endpoint)
    return socket


def _answer(socket: zmq.Socket, name: bytes, message: bytes) -> None:
    socket.send(b"state/%s/" % name, zmq.SNDMORE)
    socket.send(msgpack.packb({"seen": DUE.unpack_from(message)[0]}))


@contextmanager
def bare_chain(rate: float, size: int) -> Iterator[Harness]:
    """Runs a chain that forwards `size` bytes with pyzmq alone."""
    endpoint = free_endpoint()
    with tempfile.TemporaryDirectory(prefix="edge-bare-") as folder:
        spawn = multiprocessing.get_context("spawn")
        nodes = [
            spawn.Process(
                target=_bare_node, args=(index, folder, endpoint, rate, size), daemon=True
            )
            for index in range(NODES)
        ]
        for node in nodes:
            node.start()
        try:
            yield Harness(0, lambda: all(node.is_alive() for node in nodes), endpoint)
        finally:
            for node in nodes:
                node.kill()
                node.join()


def _bare_node(index: int, folder: str, endpoint: str, rate: float, size: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    context: zmq.Context = zmq.Context.instance()
    inbox, outbox = context.socket(zmq.PULL), context.socket(zmq.PUSH)
    inbox.bind(f"ipc://{folder}/{index}")
    if index == NODES - 1:
        topics = _publisher(endpoint)
        while True:
            _answer(topics, b"bare", inbox.recv())
    outbox.connect(f"ipc://{folder}/{index + 1}")
    while index:
        outbox.send(inbox.recv())
    payload = bytearray(size)
    for _, due in ticks(rate):
        DUE.pack_into(payload, 0, due)
        outbox.send(payload)


def dora_command() -> str | None:
    beside = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return shutil.which("dora", path=beside) if find_spec("dora") else None


@contextmanager
def dora_chain(rate: float, size: int) -> Iterator[Harness]:
    """Runs such a chain as a dora-rs dataflow, which listens on loopback and seeks no peer."""
    endpoint = free_endpoint()
    with tempfile.TemporaryDirectory(prefix="edge-dora-") as folder:
        nodes = [
            {
                "id": f"node{index}",
                "path": sys.executable,
                "args": f"-m {__name__} {index} {endpoint} {rate} {size}",
                "inputs": {"in": f"node{index - 1}/out"} if index else {},
                "outputs": ["out"],
            }
            for index in range(NODES)
        ]
        Path(folder, "dataflow.yaml").write_text(yaml.safe_dump({"nodes": nodes}))
        dataflow = subprocess.Popen(
            [dora_command() or "dora", "run", "dataflow.yaml"],
            cwd=folder,
            env=os.environ | {"DORA_ZENOH_MULTICAST": "off"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            yield Harness(dataflow.pid, lambda: dataflow.poll() is None, endpoint)
        finally:
            dataflow.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                dataflow.wait(20)
            dataflow.kill()


def _dora_node(index: int, endpoint: str, rate: float, size: int) -> None:
    from dora import Node

    node = Node()
    if index == 0:
        payload = bytearray(size)
        for _, due in ticks(rate):
            DUE.pack_into(payload, 0, due)
            node.send_output("out", bytes(payload))
            if (event := node.next(timeout=0.001)) and event["type"] == "STOP":
                return
    topics = _publisher(endpoint) if index == NODES - 1 else None
    for event in node:
        if event["type"] == "INPUT" and topics:
            _answer(topics, b"dora", event["value"].to_numpy().tobytes())
        elif event["type"] == "INPUT":
            node.send_output("out", event["value"])


if __name__ == "__main__":
    _dora_node(int(sys.argv[1]), sys.argv[2], float(sys.argv[3]), int(sys.argv[4]))
