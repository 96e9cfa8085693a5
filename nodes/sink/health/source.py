"""Tracks a source's state, so that a blind sensor never looks like an idle worker."""

import math
import time

from engines.records import SourceStatus
from engines.stages.packet import SILENCE, STOP, Packet, unix_now
from nodes.source import Source
from nodes.storage.journal import Outage
from nodes.transport.board import NodeStats

DEGRADED_HOLD_S = 5.0  # after the last sign of a fault
DROPPED = "frames come faster than they can be dealt with, and some are dropped"
REFUSED = "some input is refused; its capture node's log says why"


class Health:
    """One source's state, and its outages."""

    def __init__(
        self,
        source: Source,
        capture: NodeStats,
        heard: float | None = None,
        in_outage: bool = False,
    ) -> None:
        """`heard` is the Unix time of an earlier run's last frame from this source."""
        self._source, self.capture = source, capture
        self.heard, self._in_outage = heard, in_outage
        # Why there is no signal, or None while there is one
        self._no_signal: str | None = "the pipeline was not running" if heard else ""
        self.outages: dict[float, Outage] = {}  # by their start, until they are journalled
        self._losses, self._lost_at = (capture.dropped, capture.malformed), -math.inf
        self._warning = ""  # why the inference node does not trust the newest joints
        self.recent_warning = ""  # the last such reason, until a reader clears it
        self.why: str | None = None  # the reason for the last state, unless that was `ok`
        self._reported, self._reported_since = "", 0.0  # the state in `status`, and a Unix time

    @property
    def is_live(self) -> bool:
        """Whether the source runs in real time. A file does not, so its faults are not kept."""
        return self._source.origin != "replay"

    @property
    def frame_counts(self) -> tuple[int, int]:
        """How many frames have ever come, and how many of those were dropped."""
        return self.capture.frames, self.capture.dropped

    @property
    def only_drops_frames(self) -> bool:
        """Whether the last state had no other reason, so that the frames that passed are sound."""
        return self.why == DROPPED

    def note(self, packet: Packet) -> None:
        """Takes each of the source's packets, and begins or ends an outage."""
        if packet.poses is not None:
            if self.heard and (
                self._in_outage or packet.unix - self.heard > self._source.lost_after
            ):
                self._note_outage(max(packet.unix, self.heard))  # the date may have been set back
            # A recording that is played into its own journal must not turn this time back.
            self.heard = packet.unix if self.is_live else max(packet.unix, self.heard or 0.0)
            self._no_signal, self._warning = None, packet.why
            self.recent_warning = packet.why or self.recent_warning
        elif packet.kind == SILENCE:
            self.heard = self.heard or packet.unix - self._source.lost_after
            self._no_signal = packet.why or "nothing is being sent"
            self._note_outage(None)
        elif packet.kind == STOP:
            self._no_signal = "the source has ended"
        elif self._no_signal is None:
            self._no_signal = "a node restarted"

    def review(self, unix: float) -> None:
        """Begins the outage of a source whose node cannot say that it is silent."""
        if self._in_outage or not (self.capture.ended or self.capture.restarts):
            return
        if not self.capture.up:
            self._no_signal = "its capture node is down"
        if self._no_signal is not None:
            self.heard = self.heard or unix
            if unix - self.heard > self._source.lost_after:
                self._note_outage(None)

    def status(self, people: int, clock_jumps: int = 0) -> SourceStatus:
        if (state := self.state()) != self._reported:
            self._reported, self._reported_since = state, unix_now()
        last_frame = self.heard if state == "no_signal" and self.is_live else None
        return {
            "state": state,
            "why": self.why or None,
            "since": None if state == "ok" else last_frame or self._reported_since,
            "people": people,
            "origin": self._source.origin,
            "malformed": self.capture.malformed,
            "clock_jumps": clock_jumps,
        }

    def state(self) -> str:
        """Returns `ok`, `degraded` or `no_signal`, and sets `why`."""
        capture, now = self.capture, time.monotonic()
        if (losses := (capture.dropped, capture.malformed)) != self._losses:
            self._loss = DROPPED if losses[0] != self._losses[0] else REFUSED
            self._losses, self._lost_at = losses, now
        if self._no_signal is not None or not capture.up:
            self.why = self._no_signal
            return "no_signal"
        if self._warning:
            self.why = self._warning
        elif capture.trouble and now - capture.trouble_at < DEGRADED_HOLD_S:
            self.why = capture.trouble.decode(errors="replace")
        else:
            self.why = self._loss if now - self._lost_at < DEGRADED_HOLD_S else None
        return "degraded" if self.why else "ok"

    def _note_outage(self, until: float | None) -> None:
        if self.is_live and self.heard and self._no_signal is not None:
            self.outages[self.heard] = Outage(self._source.name, self.heard, until, self._no_signal)
            self._in_outage = until is None
