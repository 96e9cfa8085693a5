"""Flow control: each source may have only its share of rows on the way to the sink."""

import time
from collections import deque
from dataclasses import replace

from calibration.poses import Poses
from engines.stages.packet import NOTES, RESTART, Packet, unix_now
from nodes.packets import MAX_BATCH_SKEW_S, MAX_PACKET_ROWS
from nodes.transport.node import TICK_S, Node

MAX_ROWS_IN_FLIGHT, MAX_PACKETS_IN_FLIGHT = 512, 64  # sent, and not yet acknowledged by the sink
MAX_ROWS_IN_FLIGHT_ALONE = 4096  # the same, for a source that can keep no live one waiting
MAX_BACKLOG_ROWS = 8192  # waiting behind those; past this a live source drops its oldest


class Outlet:
    """Sends a source's packets as the sink acknowledges earlier ones.

    At the start, and after any node has died, it repeats RESTART until one comes through. Every
    node is then connected and has forgotten the source, and frames can follow with none lost.
    """

    def __init__(
        self, node: Node, source: str, share: int = MAX_ROWS_IN_FLIGHT, *, joins: bool = True
    ) -> None:
        """`share` is in rows, and two images fill it: one in preprocess, and one in inference.

        With `joins`, frames that have had to wait are sent as one packet.
        """
        self._node, self._source, self._share, self._joins = node, source, share, joins
        self._backlog: deque[Packet] = deque()
        self._waiting_rows = 0
        self._in_flight: deque[tuple[int, int]] = deque()  # each packet's number and rows
        self._rows_in_flight = 0
        self._generation = -1
        self._restart_number, self._restart_sent_at = 0, 0.0
        self._last_signal: Packet | None = None  # the last SILENCE or STOP, unless frames followed
        node.send_to("preprocess")

    @property
    def waiting(self) -> bool:
        return bool(self._backlog)

    @property
    def settled(self) -> bool:
        """Whether every packet has reached the sink."""
        return not self._backlog and self._node.stats.acknowledged >= self._node.stats.sent

    def put(self, packet: Packet) -> None:
        """Queues a packet. An image takes the place of one that still waits: the newest wins."""
        if packet.frame and self._backlog and self._backlog[-1].frame:
            self._drop(self._backlog.pop())
        self._node.stats.frames += packet.rows
        self._waiting_rows += self._cost_in_rows(packet)
        self._backlog.append(packet)

    def shed(self) -> None:
        """Drops the oldest packets past the backlog's limit, which no larger share raises."""
        while (
            self._waiting_rows + max(self._rows_in_flight - MAX_ROWS_IN_FLIGHT, 0)
            > MAX_BACKLOG_ROWS
        ):
            self._drop(self._backlog.popleft())

    def pump(self) -> None:
        """Sends what there is room for."""
        stats, generation = self._node.stats, self._node.board.pipeline.generation
        if generation != self._generation:
            self._generation = generation
            self._restart_number, self._restart_sent_at = stats.sent + 1, 0.0
            if self._last_signal:
                self._backlog.appendleft(self._last_signal)
                self._last_signal = None
        if stats.acknowledged < self._restart_number:
            if time.monotonic() - self._restart_sent_at >= TICK_S:
                self._restart_sent_at = time.monotonic()
                self._number_and_send(Packet(self._source, 0, unix_now(), RESTART))
            return

        while self._in_flight and self._in_flight[0][0] <= stats.acknowledged:
            self._rows_in_flight -= self._in_flight.popleft()[1]
        while (
            self._backlog
            and self._rows_in_flight < self._share
            and len(self._in_flight) < MAX_PACKETS_IN_FLIGHT
        ):
            packet = self._next()
            self._number_and_send(packet)
            rows = self._cost_in_rows(packet)
            self._waiting_rows -= rows
            self._rows_in_flight += rows
            self._in_flight.append((packet.number, rows))
            if packet.kind not in NOTES:
                self._last_signal = replace(packet, items=None) if packet.kind else None

    def _drop(self, packet: Packet) -> None:
        self._waiting_rows -= self._cost_in_rows(packet)
        self._node.stats.dropped += packet.rows

    def _next(self) -> Packet:
        """The oldest packet, joined by the frames behind it, since a batch costs less."""
        packet = self._backlog.popleft()
        if packet.poses is None or packet.items or not self._joins:
            return packet
        parts, rows = [packet.poses], len(packet.poses)
        while self._backlog and (more := self._backlog[0].poses) is not None:
            if self._backlog[0].items != packet.items:
                break
            rows += len(more)
            skew = abs(self._backlog[0].unix - packet.unix - (more.t[0] - packet.poses.t[0]))
            if rows > MAX_PACKET_ROWS or skew > MAX_BATCH_SKEW_S or not parts[0].can_join(more):
                break
            parts.append(more)
            self._backlog.popleft()
        if len(parts) > 1:
            packet.poses = Poses.join(parts)
        return packet

    def _number_and_send(self, packet: Packet) -> None:
        self._node.stats.sent = packet.number = self._node.stats.sent + 1
        self._node.send(packet)

    def _cost_in_rows(self, packet: Packet) -> int:
        return self._share // 2 if packet.frame else packet.rows
