"""The spans of time that the journal keeps beside its events."""

from __future__ import annotations

from typing import NamedTuple


class Outage(NamedTuple):
    """A span in which a source had no signal."""

    source: str
    since: float  # Unix time
    until: float | None  # None while it lasts
    why: str


class Degradation(NamedTuple):
    """A span in which a source was `degraded`. One that is under way grows once a second."""

    source: str
    since: float  # Unix time
    until: float
    why: str
    lost: float  # seconds: all of it, or where frames were only dropped, their share of it
    station: str | None = None  # whose sensor the source is

    @property
    def lost_share(self) -> float:
        return self.lost / (self.until - self.since) if self.until > self.since else 0.0

    def extended(self, until: float, lost_share: float) -> Degradation:
        """This span grown up to `until`, with that share of the added time lost."""
        until = max(until, self.until)
        return self._replace(until=until, lost=self.lost + lost_share * (until - self.until))


class Watch(NamedTuple):
    """A span in which a source was watched: a sink ran, and journalled whatever it saw."""

    source: str
    since: float  # Unix time
    until: float
    stopped: bool  # in good order; otherwise it still runs, or has died


class Replay(NamedTuple):
    """How much of one file a source has played, and the first seqs that can have come of it."""

    epoch: str
    source: str
    take: str  # identifies the file by its content
    recorded_epoch: str | None  # for a recording, the epoch of the events that it holds
    first_seq: int
    first_work_seq: int
    since: float  # the least and the greatest `t` of its frames
    until: float
