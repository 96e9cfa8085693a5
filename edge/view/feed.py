"""A subscription for the viewer and `edge top`. It does not fetch what it has missed."""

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

Message = Any  # its family says which type of engines/records.py it has
Batch = list[tuple[str, Message]]  # with each one's family: its topic up to the first "/"

POLL_MS = 250
MAX_BATCH = 10_000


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
        """Yields the waiting messages, or an empty batch when none has come for POLL_MS."""
        with self._socket as socket:
            while True:
                socket.poll(POLL_MS)
                batch: Batch = []
                with suppress(zmq.Again):
                    while len(batch) < MAX_BATCH:
                        topic, body = socket.recv_multipart(zmq.NOBLOCK)
                        batch.append((topic.partition(b"/")[0].decode(), msgpack.unpackb(body)))
                yield batch


def _send_heartbeats(socket: zmq.Socket) -> None:
    """Lets the sink drop a subscriber that is suspended, as by Ctrl-Z, and free its queue."""
    socket.heartbeat_ivl, socket.heartbeat_ttl, socket.heartbeat_timeout = 1000, 5000, 5000  # ms
