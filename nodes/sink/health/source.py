"""Whether a source can see, so that a blind sensor never looks like an idle worker."""

import math
import time

from engines.stages.packet import SILENCE, STOP, Packet
from nodes.source import Source
from nodes.storage.journal import Outage
from nodes.transport.board import Vitals

DEGRADED_FOR = 5.0  # seconds after the last sign of a fault
DROPPED = "frames come faster than they can be dealt with, and some are dropped"
REFUSED = "some input is refused; its capture node's log says why"


class Health:
    """One source's state, and its outages."""

    def __init__(
        self, source: Source, capture: Vitals, heard: float | None = None, out: bool = False
    ) -> None:
        """An earlier run last `heard` the source then, and may have left it in an outage."""
        self._source, self._capture = source, capture
        self.heard, self._out = heard, out
        self._blind: str | None = (
            "the pipeline was not running" if heard else ""
        )  # None: it can see
        self.outages: dict[float, Outage] = {}  # by their start, until they are journalled
        self._losses, self._lost_at = (capture.dropped, capture.malformed), -math.inf
        self._doubt = ""  # why the inference node does not trust the newest joints
        self.recent_doubt = ""  # the last such reason, until a reader clears it
        self.why: str | None = None  # the reason for the last state, unless that was `ok`

    @property
    def malformed(self) -> int:
        return int(self._capture.malformed)

    @property
    def is_live(self) -> bool:
        """A file's faults are not journalled, since it is not played in real time."""
        return self._source.origin != "replay"

    @property
    def frame_counts(self) -> tuple[int, int]:
        """How many frames have ever come, and how many of those were dropped."""
        return self._capture.frames, self._capture.dropped

    @property
    def only_drops_frames(self) -> bool:
        """Whether the last state had no other reason, so that the frames that passed are sound."""
        return self.why == DROPPED

    def note(self, packet: Packet) -> None:
        if packet.poses is not None:
            if self.heard and (self._out or packet.unix - self.heard > self._source.lost_after):
                self._outage(max(packet.unix, self.heard))  # the date may have been set back
            # A recording that is played into its own journal must not turn this time back.
            self.heard = packet.unix if self.is_live else max(packet.unix, self.heard or 0.0)
            self._blind, self._doubt = None, packet.why
            self.recent_doubt = packet.why or self.recent_doubt
        elif packet.mark == SILENCE:
            self.heard = self.heard or packet.unix - self._source.lost_after
            self._blind = packet.why or "nothing is being sent"
            self._outage(None)
        elif packet.mark == STOP:
            self._blind = "the source has ended"
        elif self._blind is None:
            self._blind = "a node restarted"

    def review(self, unix: float) -> None:
        """Begins the outage of a source whose node cannot say that it is silent."""
        if self._out or not (self._capture.ended or self._capture.restarts):
            return
        if not self._capture.up:
            self._blind = "its capture node is down"
        if self._blind is not None:
            self.heard = self.heard or unix
            if unix - self.heard > self._source.lost_after:
                self._outage(None)

    def state(self) -> str:
        capture, now = self._capture, time.monotonic()
        if (losses := (capture.dropped, capture.malformed)) != self._losses:
            self._loss = DROPPED if losses[0] != self._losses[0] else REFUSED
            self._losses, self._lost_at = losses, now
        if self._blind is not None or not capture.up:
            self.why = self._blind
            return "no_signal"
        if self._doubt:
            self.why = self._doubt
        elif capture.trouble and now - capture.troubled < DEGRADED_FOR:
            self.why = capture.trouble.decode(errors="replace")
        else:
            self.why = self._loss if now - self._lost_at < DEGRADED_FOR else None
        return "degraded" if self.why else "ok"

    def _outage(self, until: float | None) -> None:
        if self.is_live and self.heard and self._blind is not None:
            self.outages[self.heard] = Outage(self._source.name, self.heard, until, self._blind)
            self._out = until is None
