"""The sockets that other programs see: the topics, and catch-up."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgpack
import zmq
from pydantic import Field
from zmq.backend import Socket

from nodes.sink.catch_up import reply_to
from nodes.storage.journal import Journal
from nodes.transport.node import MORE, NOW, Node
from nodes.transport.security import SocketSecurity, close_context, unlink_socket

MAX_QUEUED_MESSAGES = 20_000  # held for a slow subscriber, past which it must catch up
ON_REQUEST = ("joints", "timing")  # topics sent only while someone subscribes to them by name


class Events(SocketSecurity):
    """The config's `events` section."""

    endpoint: str = "tcp://127.0.0.1:5555"
    catch_up_port: int | None = Field(default=None, gt=0, lt=65536)

    @property
    def catch_up_endpoint(self) -> str:
        host = re.fullmatch(r"tcp://(.+):\d+", self.endpoint)
        return f"tcp://{host[1] if host else '127.0.0.1'}:{self.catch_up_port or '*'}"

    def check(self) -> None:
        self.check_bind(self.endpoint, "events.endpoint")
        if self.catch_up_port:
            self.check_bind(self.catch_up_endpoint, "events.catch_up_port")


def inner_endpoint(node: Node) -> str:
    """The endpoint at which the pipeline's own processes subscribe."""
    return f"ipc://{node.folder / 'topics'}"


class Publisher:
    """Publishes the topics, and answers catch-up requests."""

    def __init__(self, settings: Events, journal: Journal, node: Node) -> None:
        self._endpoint, self._journal = settings.endpoint, journal
        self._requests: set[str] = set()
        self.requested: set[str] = set()  # those of ON_REQUEST that have a subscriber
        self._context, self._pack = zmq.Context(), msgpack.Packer().pack
        # To a subscriber XPUB is PUB, but it tells us who has come, who then need not wait.
        self._topics = self._context.socket(zmq.XPUB)
        self._topics.xpub_verbose, self._topics.sndhwm = 1, MAX_QUEUED_MESSAGES
        self._topics.bind(inner_endpoint(node))  # first, so that it asks for no key
        self._catch_up = self._context.socket(zmq.ROUTER)
        self._catch_up.sndhwm = 8
        settings.serve(self._topics, settings.endpoint, "events")
        settings.serve(self._catch_up, settings.catch_up_endpoint, "events")
        for socket in (self._topics, self._catch_up):
            node.poller.register(socket, zmq.POLLIN)
        self.catch_up_port = int(self._catch_up.getsockopt_string(zmq.LAST_ENDPOINT).split(":")[-1])

    def publish(self, topic: str, message: Mapping[str, Any]) -> None:
        Socket.send(self._topics, topic.encode(), MORE)
        Socket.send(self._topics, self._pack(message))

    def serve(self, readable: Mapping[zmq.Socket, int]) -> bool:
        """Answers a request if one waits. Returns whether someone has just asked for `status`."""
        wants_status = False
        if self._catch_up in readable:
            with suppress(zmq.Again):
                *route, request = self._catch_up.recv_multipart(NOW)
                reply = self._pack(reply_to(request, self._journal))
                self._catch_up.send_multipart([*route, reply], NOW)
        if self._topics in readable:
            with suppress(zmq.Again):
                wants_status = self._note_subscription(self._topics.recv(NOW))
        return wants_status

    def close(self) -> None:
        close_context(self._context, linger=500)
        unlink_socket(self._endpoint)

    def _note_subscription(self, change: bytes) -> bool:
        """Notes a subscription (first byte 1) or its end. Returns whether `status` was asked."""
        prefix = change[1:].decode(errors="replace")
        if prefix.startswith(ON_REQUEST):
            (self._requests.add if change[0] == 1 else self._requests.discard)(prefix)
            self.requested = {f for f in ON_REQUEST if any(r.startswith(f) for r in self._requests)}
        return change[:1] == b"\x01" and "status".startswith(prefix)
