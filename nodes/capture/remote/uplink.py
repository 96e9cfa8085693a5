"""The sensor's end of a remote source: a capture node whose packets go over TCP."""

import logging
import time
from contextlib import suppress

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
    """A node that sends its packets to another host, and takes the answers as acknowledgements.

    While the link is down, frames wait in the outlet's backlog, and the oldest are dropped.
    """

    def __init__(self, node: Node, endpoint: str, keys: ClientKeys | None) -> None:
        super().__init__(node.name, node.board, node.folder)
        self._endpoint, self._keys = endpoint, keys
        self._socket: zmq.Socket | None = None
        self._connect_at = self._sent_at = 0.0
        self._unanswered = 0  # messages
        self._in_flight: dict[int, int] = {}  # the rows of each packet that has no answer yet
        self._reported = self.stats.dropped, self.stats.malformed
        self._state = ""

    def send_to(self, name: str) -> None:
        log.info("connecting to %s", self._endpoint)

    def send(self, packet: Packet) -> None:
        packet.stamps += (time.monotonic(),)
        self._in_flight[packet.number] = packet.rows
        self._send(wire.encode(packet))
        if packet.kind == RESTART:
            del self._in_flight[packet.number]

    def beat(self) -> None:
        super().beat()
        now = time.monotonic()
        if not self._socket:
            if now >= self._connect_at:
                self._socket = connect(zmq.DEALER, self._endpoint, self._keys, self._configure)
        elif fault := self._read_answers(self._socket):
            self._disconnect(self._socket, fault)
        elif not self._unanswered and now - self._sent_at > link.REPORT_INTERVAL_S:
            self._send([])

    def _send(self, frames: list[bytes]) -> None:
        """Sends a report, followed by these frames of a packet."""
        stats, is_connected = self.stats, self._state == "connected"
        counts = (stats.dropped, stats.malformed) if is_connected else self._reported
        news = [now - then for now, then in zip(counts, self._reported, strict=True)]
        is_troubled = time.monotonic() - stats.trouble_at < link.TROUBLE_HOLD_S
        trouble = stats.trouble.decode(errors="ignore") if is_troubled else ""
        if self._socket and (frames or is_connected):
            with suppress(zmq.Again):  # not connected, so a RESTART is to follow
                report = msgpack.packb((link.own_version(), *news, trouble))
                self._socket.send_multipart([report, *frames], NOW, copy=False)
                self._reported, self._sent_at = counts, time.monotonic()
                self._unanswered += 1

    def _read_answers(self, socket: zmq.Socket) -> str | None:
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
            if type(answer) is not int or answer > self.stats.sent:
                reason = str(answer)[: link.MAX_REASON_CHARS]
                return f"the pipeline refuses this node (edge {link.own_version()}): {reason}"
            self.stats.acknowledged = answer
            self._in_flight = {n: rows for n, rows in self._in_flight.items() if n > answer}
            self._log_state("connected", logging.INFO)
        return None

    def _configure(self, socket: zmq.Socket) -> None:
        socket.immediate, socket.maxmsgsize = True, 64 * 1024
        link.set_timeouts(socket)
        self._monitor = socket.get_monitor_socket(sum(FAULTS))

    def _disconnect(self, socket: zmq.Socket, why: str) -> None:
        """Closes the socket for a new one, since ZeroMQ never retries a failed handshake."""
        socket.disable_monitor()
        self._monitor.close(0)
        socket.close()
        self._socket, self._unanswered = None, 0
        self._connect_at = time.monotonic() + link.VACANT_AFTER_S
        self.stats.dropped += sum(self._in_flight.values())
        self._in_flight.clear()
        self.board.pipeline.generation += 1
        self._log_state(why, logging.WARNING)

    def _log_state(self, state: str, level: int) -> None:
        if state != self._state:
            log.log(level, "%s: %s", self._endpoint, state)
        self._state = state
