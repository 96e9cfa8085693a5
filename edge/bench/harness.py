"""A real pipeline on a journal and a port of its own, for the commands that measure one."""

import logging
import multiprocessing
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgpack
import zmq

from edge.config import Config
from edge.pipeline.launch import run_pipeline
from engines.dest.model import Model
from engines.errors import PipelineError
from engines.records import StatusMessage
from nodes.sink.publisher import Events
from nodes.source import Source

Row = dict[str, Any]  # the figures of one measurement


class Harness:
    """A running pipeline, or a baseline chain of processes, under measurement."""

    def __init__(self, pid: int, alive: Callable[[], bool], endpoint: str) -> None:
        self._pid, self._alive, self.endpoint = pid, alive, endpoint

    def listen(self, *topics: str) -> Iterator[tuple[bytes, Any, float]]:
        """Yields each message's topic and body, and the monotonic time at which it came."""
        with zmq.Context() as context, context.socket(zmq.SUB) as subscriber:
            subscriber.linger, subscriber.rcvtimeo, subscriber.reconnect_ivl = 0, 1000, 5
            subscriber.rcvhwm = 0
            subscriber.connect(self.endpoint)
            for topic in topics:
                subscriber.subscribe(topic)
            while True:
                try:
                    topic_bytes, body = subscriber.recv(), subscriber.recv()
                except zmq.Again:
                    if not self._alive():
                        raise PipelineError("the pipeline under measurement has ended") from None
                else:
                    came = time.monotonic()
                    yield topic_bytes, msgpack.unpackb(body), came

    def status(self) -> StatusMessage:
        return next(body for _, body, _ in self.listen("status") if body["ready"])

    def pids(self) -> list[int]:
        return [self._pid, *(node["pid"] for node in self.status()["nodes"].values())]

    def memory(self, field: str = "Pss") -> float:
        """Megabytes in all its processes, with each shared page counted once (PSS)."""
        rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in self.pids())
        return sum(int(text.partition(f"{field}:")[2].split()[0]) for text in rollups) * 1024 / 1e6


def cpu_seconds(pids: Sequence[int]) -> float:
    threads = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def free_endpoint() -> str:
    """A loopback endpoint, left in TIME_WAIT so that no other program is given it for a minute."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        host, port = server.getsockname()
        with socket.create_connection((host, port)):
            server.accept()[0].close()
    return f"tcp://{host}:{port}"


@contextmanager
def running(
    sources: Sequence[Source], model: Model, runtime: str = "auto", **keys: Any
) -> Iterator[Harness]:
    """Runs a pipeline of these sources. `keys` are the rest of its config."""
    with tempfile.TemporaryDirectory(prefix="edge-bench-") as folder:
        events = Events(endpoint=free_endpoint())
        config = Config(
            runtime=runtime, state_dir=Path(folder), sources=tuple(sources), events=events, **keys
        )
        # Spawned, so that it holds nothing of what this process has loaded.
        process = multiprocessing.get_context("spawn").Process(target=_run, args=(config, model))
        process.start()
        try:
            yield Harness(process.pid or 0, process.is_alive, events.endpoint)
        finally:
            process.terminate()
            process.join()


def _run(config: Config, model: Model) -> None:
    logging.basicConfig(level=logging.ERROR)
    run_pipeline(config, model, None)
