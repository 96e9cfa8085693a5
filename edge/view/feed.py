"""A pipeline's topics as they come, for those who watch it. What is missed stays missed."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgpack
import zmq
from typer import Option

from engines.errors import InputError
from nodes.transport.curve import client_keys, connect

Endpoint = Annotated[str, Option(help="The pipeline's events.")]
Key = Annotated[Path | None, Option(help="This client's NAME.key_secret.")]
ServerKey = Annotated[Path | None, Option(help="The pipeline's NAME.key.")]

Message = dict[str, Any]
Batch = list[tuple[str, Message]]  # with each one's family: its topic up to the first "/"

PATIENCE = 250  # ms
MOST_AT_ONCE = 10_000


class Feed:
    """Subscribes to some of a pipeline's topics, with no catch-up."""

    def __init__(
        self, endpoint: str, topics: Iterable[str], key: Path | None, server_key: Path | None
    ) -> None:
        if (key is None) != (server_key is None):
            raise InputError("--key and --server-key go together: give both")
        hint = "are the keys the right ones?" if key else "one with CURVE needs --key"
        self.silence = f"no pipeline answers at {endpoint}: start one with `edge run`; {hint}"
        keys = client_keys(key, server_key) if key and server_key else None
        try:
            socket = connect(zmq.SUB, endpoint, keys, _send_heartbeats)
        except ValueError as error:
            raise InputError(f"--endpoint {error}") from error
        for topic in topics:
            socket.subscribe(topic)
        self._socket = socket

    def __iter__(self) -> Iterator[Batch]:
        """All that is waiting, or nothing once PATIENCE has passed."""
        with self._socket as socket:
            while True:
                socket.poll(PATIENCE)
                batch: Batch = []
                with suppress(zmq.Again):
                    while len(batch) < MOST_AT_ONCE:
                        topic, body = socket.recv_multipart(zmq.NOBLOCK)
                        batch.append((topic.partition(b"/")[0].decode(), msgpack.unpackb(body)))
                yield batch


def _send_heartbeats(socket: zmq.Socket) -> None:
    """The sink queues for a watcher that stands still, as after Ctrl-Z, until these stop."""
    socket.heartbeat_ivl, socket.heartbeat_ttl, socket.heartbeat_timeout = 1000, 5000, 5000  # ms
