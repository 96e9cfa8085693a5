"""Passes the marks that come through the broker on to the sink."""

import json
import logging
import time
from collections import deque
from typing import Any, NamedTuple

import msgpack
import zmq

from nodes.sink.mqtt.connection import BrokerConnection, ReceivedMark
from nodes.sink.work.marks import USAGE
from nodes.transport.curve import connect
from nodes.transport.security import MAX_REQUEST_BYTES

log = logging.getLogger(__name__)

REPLY_TIMEOUT_S = 2.0  # after which the sink may have died, and is asked again


class PendingRequest(NamedTuple):
    """A mark that the sink has yet to answer."""

    socket: zmq.Socket
    at: float  # monotonic


class MarkRelay:
    """Relays marks, and acknowledges each only once the sink has committed or refused it.

    So a mark outlives either process. It is then sent again, and the sink knows it by its id.
    """

    def __init__(self, connection: BrokerConnection, sink: str) -> None:
        self._connection, self._sink = connection, sink
        self._inbox: deque[ReceivedMark] = connection.received
        self._pending: PendingRequest | None = None

    def poll(self) -> None:
        """Passes on the waiting marks in order, until one has no reply yet."""
        while self._inbox:
            received = self._inbox[0]
            try:
                reply = self._exchange(_parse(received.payload), received)
            except (ValueError, OverflowError, RecursionError) as error:
                reply = {"error": f"{str(error)[:200]}: {USAGE}, in JSON"}
            if reply is None:
                return
            if "error" in reply:
                log.warning("a mark from the broker is refused: %s", reply["error"])
            self._connection.answer(self._inbox.popleft(), {"id": None} | reply)

    def close(self) -> None:
        if self._pending:
            self._pending.socket.close()
        self._pending = None

    def _exchange(self, mark: dict[str, Any], received: ReceivedMark) -> dict[str, Any] | None:
        """Sends the mark unless it is under way. Returns the sink's reply once there is one."""
        asked = self._pending
        if not asked or time.monotonic() - asked.at > REPLY_TIMEOUT_S:
            self.close()
            mark = mark | {"echo": mark.get("id")}
            if mark.get("id") is None:  # `first` says that it is new, whatever its name
                mark = mark | {"id": received.name, "first": not (received.again or asked)}
            request = msgpack.packb(mark)
            self._pending = asked = PendingRequest(
                connect(zmq.REQ, self._sink, None), time.monotonic()
            )
            asked.socket.send(request)
        if asked.socket.closed or not asked.socket.poll(10):
            return None
        reply: dict[str, Any] = msgpack.unpackb(asked.socket.recv())
        if reply.get("retry"):
            asked.socket.close()
            return None
        self.close()
        return reply


def _parse(payload: bytes) -> dict[str, Any]:
    if len(payload) > MAX_REQUEST_BYTES // 4:
        raise ValueError(f"it is over {MAX_REQUEST_BYTES // 4} bytes long")
    mark = json.loads(payload)
    if not isinstance(mark, dict):
        raise ValueError("it is no map")
    return {key: mark[key] for key in ("source", "key", "value", "id") if key in mark}
