"""The loop that the nodes share: a heartbeat, an inbox and an outbox."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zmq
from zmq.backend import Socket, zmq_poll

from engines.stages.packet import RESTART, Packet
from nodes.transport import wire
from nodes.transport.board import Board

log = logging.getLogger(__name__)

TICK_S = 0.1  # the longest that a node waits for input before its next heartbeat
MAX_BATCH_PACKETS = 64  # taken from the inbox at once

# Plain numbers: pyzmq's enums cost more than a small send does.
NOW, MORE, READABLE = int(zmq.DONTWAIT), int(zmq.SNDMORE), int(zmq.POLLIN)


class Node:
    """One process's heartbeat, and its sockets to its neighbours."""

    def __init__(self, name: str, board: Board, folder: Path) -> None:
        """`folder` is private to the pipeline, and holds the sockets between its nodes."""
        self.name, self.board, self.folder = name, board, folder
        self.stats = board.nodes[name]
        self.poller = zmq.Poller()  # a node may add sockets that should wake it
        self.readable: dict[zmq.Socket, int] = {}
        self._context, self._restart_numbers = zmq.Context(), dict[str, int]()

    def beat(self) -> None:
        self.stats.beat = time.monotonic()

    def set_ready(self) -> None:
        self.beat()
        self.stats.allowance, self.stats.up = 0, True

    @contextmanager
    def taking_up_to(self, seconds: float) -> Iterator[None]:
        """Lets the block take this long without the node counting as hung."""
        usual, self.stats.allowance = self.stats.allowance, seconds
        try:
            yield
        finally:
            self.beat()
            self.stats.allowance = usual

    def send_to(self, name: str) -> None:
        self._outbox = self._context.socket(zmq.PUSH)
        # Capture nodes bound what is under way, so this fills only while the next node is down.
        self._outbox.sndhwm, self._outbox.reconnect_ivl = 100_000, 10
        self._outbox.connect(f"ipc://{self.folder / name}")

    def send(self, packet: Packet) -> None:
        packet.stamps += (time.monotonic(),)
        header, *arrays = wire.encode(packet)
        try:
            Socket.send(self._outbox, header, NOW | MORE if arrays else NOW)
            if arrays:
                self._outbox.send_multipart(arrays, NOW, copy=False)
        except zmq.Again:
            pass  # a RESTART follows when that node is back

    def batches(self) -> Iterator[Iterator[Packet]]:
        """Yields the packets that have come, at least every TICK_S, until the pipeline is finished.

        A batch looks for its next packet only once the last has been dealt with.
        """
        inbox = self._context.socket(zmq.PULL)
        inbox.rcvtimeo = int(TICK_S * 1000)
        inbox.bind(f"ipc://{self.folder / self.name}")
        alone = not self.poller.sockets  # then `recv` can do the waiting, which is quicker
        self.poller.register(inbox, zmq.POLLIN)
        self.set_ready()
        while not self.board.pipeline.finished:
            if not alone:
                self.readable = dict(self.poller.poll(int(TICK_S * 1000)))
            yield self._packets(inbox) if alone or inbox in self.readable else iter(())
            self.beat()

    def _packets(self, inbox: zmq.Socket) -> Iterator[Packet]:
        """One batch, less packets from before their source's newest RESTART: a dead node's."""
        stats, restarts = self.stats, self._restart_numbers
        for _ in range(MAX_BATCH_PACKETS):
            try:
                frames: list[Any] = [inbox.recv()]
            except zmq.Again:
                return
            stats.beat = came = time.monotonic()
            while len(frames) <= frames[0][0]:
                frames.append(inbox.recv(copy=False))
            packet = wire.decode(frames)
            packet.stamps += (came,)
            if packet.kind == RESTART:
                restarts[packet.source] = max(packet.number, restarts.get(packet.source, 0))
            if packet.number >= restarts.get(packet.source, math.inf):
                rows = packet.rows
                yield packet
                stats.frames += rows
            if not zmq_poll([(inbox, READABLE)], 0):
                return
