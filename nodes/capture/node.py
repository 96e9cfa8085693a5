"""The capture node: reads one source."""

import logging
import math
import time
from collections.abc import Callable

from calibration.poses import Poses
from engines.dest.card import Card
from engines.errors import InputError
from engines.pose.frame import Frame
from engines.stages.packet import SILENCE, STOP
from nodes.capture.outlet import MAX_ROWS_IN_FLIGHT, MAX_ROWS_IN_FLIGHT_ALONE, Outlet
from nodes.capture.remote.link import Losses
from nodes.capture.tracker_monitor import TrackerMonitor
from nodes.packets import Packetizer
from nodes.source import Cue, Degraded, Malformed, Quiet, Reading, Source
from nodes.transport.node import TICK_S, Node

log = logging.getLogger(__name__)

WARNING_INTERVAL_S = 5.0  # between two lines about malformed input
MAX_WAIT_S = 0.02  # that a live source waits for room before it reads on
MAX_IMAGE_WAIT_S = 0.002  # the same for a camera, whose driver would drop frames uncounted
MAX_FAULT_BYTES, MAX_TROUBLE_BYTES = 4000, 500  # that fit on the board


def run_capture(node: Node, source: Source, card: Card | None = None, alone: bool = False) -> None:
    """Runs the node. A remote one has no `card`, and leaves the checks to the pipeline's host.

    A source that is `alone` can keep no live one waiting, and so may have more rows in flight.
    """
    share = MAX_ROWS_IN_FLIGHT_ALONE if alone else MAX_ROWS_IN_FLIGHT
    Capture(node, source.for_model(card.rate) if card else source, card, share).run()


class Capture:
    """Passes one source's readings on, and says when it falls silent."""

    def __init__(self, node: Node, source: Source, card: Card | None, share: int) -> None:
        self._node, self._source, self._pipeline = node, source, node.board.pipeline
        self._packetizer = Packetizer(source.name, card)
        self._live = source.origin != "replay"
        # A recording has made its own batches, each with the time at which it was captured.
        self._outlet = Outlet(node, source.name, share, joins=self._live or not source.dated)
        self._last_frame_at = time.monotonic()
        self._silence: str | None = None  # the reason given, while the source is silent
        self._warned_at = -math.inf
        self._monitor = (
            TrackerMonitor(source.lost_after) if card and source.origin == "live" else None
        )
        self._refused_at, self._refusal = -math.inf, ""  # the last malformed input: when, and why
        self._troubles: dict[str, float] = {}  # when each reason to be degraded was last given
        # The sink looks once a second and logs them, but a file may be over sooner than that.
        self._logs_troubles = not (card and self._live)

    def run(self) -> None:
        outlet, stats = self._outlet, self._node.stats
        if self._source.origin != "live":  # it can wait, so it starts when it will be heard
            self._wait(lambda: outlet.settled or self._pipeline.stopping)
        try:
            if not (stats.abandoned or stats.ended or self._pipeline.stopping):
                self._read()
        except InputError as error:
            stats.fault = str(error).encode(errors="replace")[:MAX_FAULT_BYTES]
        self._node.set_ready()
        outlet.put(self._packetizer.signal(STOP))
        self._wait(lambda: outlet.settled)
        stats.ended = True
        self._wait(lambda: False, TICK_S)

    def _read(self) -> None:
        outlet, stats = self._outlet, self._node.stats
        stats.allowance = self._source.open_timeout_s
        with self._source.opened() as stream:
            for reading in stream:
                self._node.set_ready()
                self._take(reading)
                outlet.pump()
                if outlet.waiting:
                    limit = MAX_IMAGE_WAIT_S if isinstance(reading, Frame) else MAX_WAIT_S
                    until = time.monotonic() + limit if self._live else math.inf
                    self._wait(lambda: not outlet.waiting or time.monotonic() > until)  # noqa: B023
                    if self._live:
                        outlet.shed()
                if self._pipeline.stopping:
                    return
                stats.allowance = self._source.read_timeout_s

    def _take(self, reading: Reading) -> None:
        if isinstance(reading, Poses | Frame):
            if self._silence is not None:
                log.info("the signal is back")
            self._last_frame_at, self._silence = time.monotonic(), None
        if self._monitor and isinstance(reading, Poses):
            reading, faults = self._monitor.check(reading, self._last_frame_at)
            for fault in faults:
                (self._note_malformed if isinstance(fault, Malformed) else self._degrade)(fault.why)
        if isinstance(reading, Poses | Frame | Cue):
            for packet in self._packetizer.packets(reading):
                self._outlet.put(packet)
        else:
            if isinstance(reading, Malformed):
                self._note_malformed(reading.why)
            elif isinstance(reading, Degraded):
                self._degrade(reading.why)
            elif isinstance(reading, Losses):
                self._node.stats.dropped += reading.dropped
                self._node.stats.malformed += reading.malformed
            if self._live and time.monotonic() - self._last_frame_at > self._source.lost_after:
                self._fall_silent(self._why_silent(reading))

    def _note_malformed(self, why: str) -> None:
        self._node.stats.malformed += 1
        self._refused_at = time.monotonic()
        if self._refused_at - self._warned_at > WARNING_INTERVAL_S:
            self._warned_at, self._refusal = self._refused_at, why
            log.warning("malformed input (%d so far): %s", self._node.stats.malformed, why)
        self._show_trouble(f"some input is refused: {why}")

    def _degrade(self, why: str) -> None:
        now = time.monotonic()
        self._troubles = {
            w: at for w, at in self._troubles.items() if now - at < WARNING_INTERVAL_S
        }
        if self._logs_troubles and why not in self._troubles:
            log.warning("degraded: %s", why)
        self._troubles[why] = now
        self._show_trouble(why)

    def _show_trouble(self, why: str) -> None:
        stats = self._node.stats
        stats.trouble, stats.trouble_at = (
            why.encode(errors="replace")[:MAX_TROUBLE_BYTES],
            time.monotonic(),
        )

    def _why_silent(self, reading: Reading) -> str:
        if (
            self._refused_at > self._last_frame_at
            and time.monotonic() - self._refused_at < WARNING_INTERVAL_S
        ):
            return f"all that is sent is refused: {self._refusal}"
        return reading.why if isinstance(reading, Quiet) else self._silence or ""

    def _fall_silent(self, why: str) -> None:
        if self._silence is None or (why and why != self._silence):
            log.warning("no signal%s", why and f": {why}")
            self._silence = why
            if self._monitor:
                self._monitor.forget()
            self._outlet.put(self._packetizer.signal(SILENCE, why))

    def _wait(self, done: Callable[[], bool], pause: float = 0.001) -> None:
        began = time.monotonic()
        self._outlet.pump()
        while not (done() or self._pipeline.finished):
            time.sleep(pause if time.monotonic() - began < 1 else TICK_S / 4)
            self._node.beat()
            self._outlet.pump()
