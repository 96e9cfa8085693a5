"""Prometheus metrics and a health check, from a process of their own that follows `status`."""

import logging
import socket
from pathlib import Path

import msgpack
import zmq
from pydantic import Field

from engines.errors import InputError
from nodes.settings import Settings
from nodes.sink.publisher import inner_endpoint
from nodes.storage.journal import WORK, Tail
from nodes.transport.node import TICK_S, Node
from nodes.transport.security import is_loopback

log = logging.getLogger(__name__)

READ_TIMEOUT_S = 30.0  # for a batch of the journal


class Metrics(Settings):
    """The config's `metrics` section."""

    host: str = Field(default="127.0.0.1", min_length=1, max_length=253)
    port: int = Field(default=9555, gt=0, lt=65536)
    insecure: bool = False

    def check(self) -> None:
        if not is_loopback(self.host) and not self.insecure:
            raise InputError(
                f"metrics.host: {self.host} can be reached from other machines, and metrics have "
                "no keys. Set `insecure: true`, or leave `host` out"
            )
        self.listen().close()

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host.strip("[]"), self.port), family=family)
        except (OSError, TypeError) as error:
            raise InputError(
                f"metrics: cannot listen on {self.host}:{self.port} ({error}); choose another"
            ) from error


def run_metrics(node: Node, settings: Metrics, state_dir: Path) -> None:
    from nodes.sink.metrics.exposition import MetricValues, serve

    metrics = MetricValues(
        Tail(state_dir, node.board.pipeline), Tail(state_dir, node.board.pipeline, WORK)
    )
    serve(settings.listen(), metrics)
    log.info("serving /metrics and /health on %s:%d", settings.host, settings.port)
    with zmq.Context() as context, context.socket(zmq.SUB) as topics:
        topics.linger, topics.reconnect_ivl = 0, 10
        topics.connect(inner_endpoint(node))
        topics.subscribe("status")
        node.set_ready()
        while not node.board.pipeline.finished:
            with node.taking_up_to(READ_TIMEOUT_S):
                if topics.poll(int(TICK_S * 1000)):
                    metrics.note(msgpack.unpackb(topics.recv_multipart()[1]))
