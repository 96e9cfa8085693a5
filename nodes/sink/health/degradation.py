"""Turns a source's `degraded` state into spans for the journal and lines for the log."""

import logging
import math
import time

from nodes.sink.health.source import Health
from nodes.storage.journal import Degradation

log = logging.getLogger(__name__)

MAX_SPAN_S = 600.0  # so that a report on part of a long fault has that part's losses
MAX_REASONS = 4  # that one span names
LOG_WINDOW_S = 60.0  # in which a source logs at most MAX_LOGGED_REASONS, and each only once
MAX_LOGGED_REASONS = 3
MIN_CLOCK_STEP_S = 1.0  # by which the date must be changed to split a span


class DegradationTracker:
    """Follows the state of one source, station or sensor. Review it about once a second."""

    def __init__(self, name: str, health: Health, station: str | None = None) -> None:
        self._name, self._health, self._station = name, health, station
        self._log = _StateLog(name, logs_ends=health.is_live)
        self._reviewed, self._counts = time.monotonic(), health.frame_counts
        self._span: Degradation | None = None  # the one that is under way
        self._reasons: list[str] = []  # its reasons, in the order in which they came

    def review(self, unix: float) -> Degradation | None:
        """Returns the span that has grown since the last call, if one has."""
        state, why, now = self._health.state(), self._health.why or "", time.monotonic()
        warning, self._health.recent_warning = self._health.recent_warning, ""
        if warning and state != "degraded" and not self._span:  # it came and went since then
            state, why = "degraded", warning
        elapsed, self._reviewed = now - self._reviewed, now
        dropped_share = self._dropped_share()
        self._log.update(state, why, now)

        span, self._span = self._span, None
        if span and abs(unix - elapsed - span.until) > MIN_CLOCK_STEP_S:
            span = None
        if state == "no_signal" and span and (heard := self._health.heard or 0) > span.until:
            return span.extended(heard, span.lost_share)  # it lasted up to the last frame
        if state != "degraded" or not self._health.is_live:
            return None
        if not span or span.until - span.since >= MAX_SPAN_S:
            since, self._reasons = span.until if span else unix - elapsed, []
            span = Degradation(self._name, since, since, "", 0.0, self._station)
        if len(self._reasons) < MAX_REASONS and not any(why in known for known in self._reasons):
            self._reasons = [*(known for known in self._reasons if known not in why), why]
        lost_share = dropped_share if self._health.only_drops_frames and not warning else 1.0
        self._span = span.extended(unix, lost_share)._replace(why="; ".join(self._reasons))
        return self._span

    def _dropped_share(self) -> float:
        """The share of the frames since the last call that were dropped."""
        before, self._counts = self._counts, self._health.frame_counts
        frames, dropped = (new - old for new, old in zip(self._counts, before, strict=True))
        return dropped / max(frames, dropped, 1)


class _StateLog:
    """Logs when a source becomes degraded and when that ends, but not each time that it flaps."""

    def __init__(self, name: str, *, logs_ends: bool) -> None:
        self._name, self._logs_ends = name, logs_ends
        self._logged_at: dict[str, float] = {}  # by reason; all times are monotonic
        self._why = ""  # the reason at the last update, if it was degraded then
        self._began, self._was_logged = math.nan, False  # of the present degradation
        self._unlogged = 0  # degradations that began and ended with no line

    def update(self, state: str, why: str, now: float) -> None:
        if state != "degraded":
            if self._was_logged and self._logs_ends:
                log.info("%s: no longer degraded, after %.0f s", self._name, now - self._began)
            elif self._why and not self._was_logged:
                self._unlogged += 1
            self._why, self._was_logged = "", False
            return
        if not self._why:
            self._began = now
        if why != self._why or not self._was_logged:
            self._was_logged |= self._warn(why, now)
        self._why = why

    def _warn(self, why: str, now: float) -> bool:
        """Logs the reason, unless too much has been logged of late. Returns whether it did."""
        self._logged_at = {
            old: at for old, at in self._logged_at.items() if now - at < LOG_WINDOW_S
        }
        if why in self._logged_at or len(self._logged_at) >= MAX_LOGGED_REASONS:
            return False
        more = f" (and {self._unlogged} times since the last line)" if self._unlogged else ""
        log.warning("%s: degraded: %s%s", self._name, why, more)
        self._logged_at[why], self._unlogged = now, 0
        return True
