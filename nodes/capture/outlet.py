"""A source's bounded share of the pipeline."""

import time
from collections import deque

from calibration.poses import Poses
from engines.stages.packet import NOTES, RESTART, Packet, unix_now
from nodes.packets import PACKET_ROWS as PACKET_ROWS
from nodes.transport.node import TICK, Node

FLIGHT_ROWS, FLIGHT_PACKETS = 512, 64  # sent, and not yet acknowledged by the sink
UNSHARED_ROWS = 4096  # the same, for a source that can keep no live one waiting
BACKLOG_ROWS = 8192  # waiting behind those; past this a live source drops its oldest


class Outlet:
    """Sends a source's packets as the sink acknowledges earlier ones.

    At the start, and after any node has died, it repeats RESTART until one comes through. Every
    node is then connected and has forgotten the source, and frames can follow with none lost.
    """

    def __init__(
        self, node: Node, source: str, share: int = FLIGHT_ROWS, *, joins: bool = True
    ) -> None:
        """Two images fill a `share`: one in preprocess, and one in inference.

        One that `joins` sends the frames that have had to wait as one packet.
        """
        self._node, self._source, self._share, self._joins = node, source, share, joins
        self._backlog: deque[Packet] = deque()
        self._waiting_rows = 0
        self._flight: deque[tuple[int, int]] = deque()  # each packet's number and rows
        self._flying_rows = 0
        self._generation = -1
        self._greeting, self._greeted_at = 0, 0.0
        self._last_mark: Packet | None = None  # what the sink was last told, unless frames followed
        node.send_to("preprocess")

    @property
    def waiting(self) -> bool:
        return bool(self._backlog)

    @property
    def settled(self) -> bool:
        """All that was put has reached the sink."""
        return not self._backlog and self._node.vitals.acknowledged >= self._node.vitals.sent

    def put(self, packet: Packet) -> None:
        """Queues a packet. An image takes the place of one that still waits: the newest wins."""
        if packet.frame and self._backlog and self._backlog[-1].frame:
            self._drop(self._backlog.pop())
        self._node.vitals.frames += packet.rows
        self._waiting_rows += self._load(packet)
        self._backlog.append(packet)

    def shed(self) -> None:
        """A larger share lets no more rows grow stale in all."""
        while self._waiting_rows + max(self._flying_rows - FLIGHT_ROWS, 0) > BACKLOG_ROWS:
            self._drop(self._backlog.popleft())

    def pump(self) -> None:
        """Sends what there is room for."""
        vitals, generation = self._node.vitals, self._node.board.notices.generation
        if generation != self._generation:
            self._generation, self._greeting, self._greeted_at = generation, vitals.sent + 1, 0.0
            if self._last_mark:
                self._backlog.appendleft(self._last_mark)
                self._last_mark = None
        if vitals.acknowledged < self._greeting:
            if time.monotonic() - self._greeted_at >= TICK:
                self._greeted_at = time.monotonic()
                self._number_and_send(Packet(self._source, 0, unix_now(), RESTART))
            return

        while self._flight and self._flight[0][0] <= vitals.acknowledged:
            self._flying_rows -= self._flight.popleft()[1]
        while (
            self._backlog and self._flying_rows < self._share and len(self._flight) < FLIGHT_PACKETS
        ):
            packet = self._next()
            self._number_and_send(packet)
            rows = self._load(packet)
            self._waiting_rows -= rows
            self._flying_rows += rows
            self._flight.append((packet.number, rows))
            if packet.mark not in NOTES:
                self._last_mark = packet if packet.mark else None

    def _drop(self, packet: Packet) -> None:
        self._waiting_rows -= self._load(packet)
        self._node.vitals.dropped += packet.rows

    def _next(self) -> Packet:
        """The oldest packet, joined by the frames behind it, since a batch costs less."""
        packet = self._backlog.popleft()
        if packet.poses is None or not self._joins:
            return packet
        parts, rows = [packet.poses], len(packet.poses)
        while self._backlog and (more := self._backlog[0].poses) is not None:
            rows += len(more)
            late = abs(self._backlog[0].unix - packet.unix - (more.t[0] - packet.poses.t[0])) > 1
            if rows > PACKET_ROWS or late or not parts[0].can_join(more):
                break
            parts.append(more)
            self._backlog.popleft()
        if len(parts) > 1:
            packet.poses = Poses.join(parts)
        return packet

    def _number_and_send(self, packet: Packet) -> None:
        self._node.vitals.sent = packet.number = self._node.vitals.sent + 1
        self._node.send(packet)

    def _load(self, packet: Packet) -> int:
        return self._share // 2 if packet.frame else packet.rows
