"""The far end of a remote source: a capture node whose packets go over TCP."""

import logging
import time
from contextlib import suppress
from typing import Any

import msgpack
import zmq
from zmq.utils.monitor import recv_monitor_message

from engines.stages.packet import RESTART, Packet
from nodes.capture.remote import link
from nodes.transport import wire
from nodes.transport.curve import ClientKeys, connect
from nodes.transport.node import NOW, Node

log = logging.getLogger(__name__)

FAULTS: dict[int, str] = {
    zmq.EVENT_HANDSHAKE_FAILED_AUTH: "the pipeline does not list this key in `remote.clients`",
    zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL: "the handshake failed; check --key and --server-key",
    zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL: "the handshake failed; check --key and --server-key",
    zmq.EVENT_DISCONNECTED: "the connection was lost",
}


class Uplink(Node):
    """It stands in for the sink on this host's board, so the outlet works as it does at home.

    While the link is down, frames wait in the outlet's backlog, and the oldest are dropped.
    """

    def __init__(self, node: Node, endpoint: str, keys: ClientKeys | None) -> None:
        super().__init__(node.name, node.board, node.folder)
        self._endpoint, self._keys = endpoint, keys
        self._socket: zmq.Socket | None = None
        self._dial_at = self._sent_at = 0.0
        self._unanswered = 0  # messages
        self._flying: dict[int, int] = {}  # the rows of each packet that has no answer yet
        self._reported = self.vitals.dropped, self.vitals.malformed
        self._state = ""

    def send_to(self, name: str) -> None:
        log.info("connecting to %s", self._endpoint)

    def send(self, packet: Packet) -> None:
        packet.stamps += (time.monotonic(),)
        self._flying[packet.number] = packet.rows
        self._send(wire.encode(packet))
        if packet.mark == RESTART:
            del self._flying[packet.number]

    def beat(self) -> None:
        super().beat()
        now = time.monotonic()
        if not self._socket:
            if now >= self._dial_at:
                self._socket = connect(zmq.DEALER, self._endpoint, self._keys, self._tune)
        elif fault := self._listen(self._socket):
            self._hang_up(self._socket, fault)
        elif not self._unanswered and now - self._sent_at > link.REPORT_EVERY:
            self._send([])

    def _send(self, frames: list[bytes]) -> None:
        greeted = self._state == "connected"
        counts = (self.vitals.dropped, self.vitals.malformed) if greeted else self._reported
        news: list[Any] = [now - then for now, then in zip(counts, self._reported, strict=True)]
        if time.monotonic() - self.vitals.troubled < link.TROUBLED_FOR:
            news.append(self.vitals.trouble.decode(errors="ignore"))
        if self._socket and (frames or greeted):
            with suppress(zmq.Again):  # not connected, so a RESTART is to follow
                report = msgpack.packb([link.VERSION, *news])
                self._socket.send_multipart([report, *frames], NOW, copy=False)
                self._reported, self._sent_at = counts, time.monotonic()
                self._unanswered += 1

    def _listen(self, socket: zmq.Socket) -> str | None:
        """Takes the answers. Returns why the connection is of no more use.

        A fault waits for a beat with no answer, so that the outlet first sees the last one. A
        pipeline that has ended answers the STOP and hangs up at once, and is no loss.
        """
        if self._monitor.poll(0) and not socket.poll(0):
            return FAULTS[recv_monitor_message(self._monitor)["event"]]
        while socket.poll(0):
            self._unanswered -= 1
            try:
                answer = msgpack.unpackb(socket.recv())
            except ValueError:
                answer = None
            if type(answer) is not int or answer > self.vitals.sent:
                return f"the pipeline refuses: {answer!s:.{link.LONGEST_WHY}}"
            self.vitals.acknowledged = answer
            self._flying = {n: rows for n, rows in self._flying.items() if n > answer}
            self._tell("connected", logging.INFO)
        return None

    def _tune(self, socket: zmq.Socket) -> None:
        socket.immediate, socket.maxmsgsize = True, 64 * 1024
        link.tune(socket)
        self._monitor = socket.get_monitor_socket(sum(FAULTS))

    def _hang_up(self, socket: zmq.Socket, why: str) -> None:
        """A new socket holds nothing stale, and ZeroMQ never redials after a failed handshake."""
        socket.disable_monitor()
        self._monitor.close(0)
        socket.close()
        self._socket, self._unanswered = None, 0
        self._dial_at = time.monotonic() + link.VACANT_AFTER
        self.vitals.dropped += sum(self._flying.values())
        self._flying.clear()
        self.board.notices.generation += 1
        self._tell(why, logging.WARNING)

    def _tell(self, state: str, level: int) -> None:
        if state != self._state:
            log.log(level, "%s: %s", self._endpoint, state)
        self._state = state
