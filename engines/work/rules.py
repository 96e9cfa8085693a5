"""Checks one rule for one person. A spell is a stretch of time in which its condition holds."""

import math
from dataclasses import dataclass, field

from engines.work.findings import RESOLVED, AlertFinding, Finding, cleared, raised
from engines.work.settings import Rule

# A place or an angle jitters. An action needs neither wait, since the decoder has settled it.
MIN_HOLD_S = 0.2  # for which it must hold, to have begun
RELEASE_S = 1.0  # for which it must not hold, to be over
INSTANT_ALERT_S = 5.0  # for which an alert on a single item stands
TOLERANCE_S = 1e-6


@dataclass(slots=True)
class RuleState:
    """The saved state of a RuleChecker."""

    since: float | None = None  # when the rule's condition began to hold
    lapsed: float | None = None  # when it ceased to, if that may yet be jitter
    held: float = 0.0  # when it was last seen to hold
    counted: bool = False  # this spell has lasted long enough to count
    times: list[float] = field(default_factory=list)  # of the newest spells, one more than allowed
    alert: AlertFinding | None = None

    @property
    def is_blank(self) -> bool:
        return self.since is None and not self.times and not self.alert

    def close(self, t: float, reason: str) -> list[Finding]:
        alert, self.alert = self.alert, None
        return cleared(alert, t, reason)


class RuleChecker:
    """Raises a rule's alert once when the rule is broken, and clears it once."""

    def __init__(self, rule: Rule) -> None:
        self.rule, self.state = rule, RuleState()
        min_hold, self._release = (0.0, 0.0) if rule.action else (MIN_HOLD_S, RELEASE_S)
        self._min_hold = max(rule.longer, min_hold) - TOLERANCE_S
        is_single_item = rule.item and rule.over is None  # which is a count of more than none
        self._over, self._within = (
            (0, INSTANT_ALERT_S) if is_single_item else (rule.over, rule.within)
        )

    @property
    def expires(self) -> float:
        """When the count next changes: the oldest spell expires if alerting, or else all do."""
        times = self.state.times
        return times[0 if self.state.alert else -1] + (self._within or 0) if times else math.inf

    def update(self, t: float, holds: bool | None) -> list[Finding]:
        """Takes whether the condition holds at `t`. None, for unseen, neither raises nor clears."""
        state = self.state
        found = self.expire(t) if state.times else []
        if holds:
            state.lapsed = None
            if state.since is None:
                state.since, state.counted = t, False
            elif t - state.held > RELEASE_S + MIN_HOLD_S:  # time out of sight does not add to it
                state.since += t - state.held
            state.held = t
            if not state.counted and t - state.since >= self._min_hold:
                found += self._count(state.since + self.rule.longer)
        elif holds is not None and state.since is not None:
            state.lapsed = t if state.lapsed is None else state.lapsed
            had_begun = t - state.since > MIN_HOLD_S + TOLERANCE_S
            if not had_begun or t - state.lapsed >= self._release - TOLERANCE_S:
                found += self.end(state.lapsed, RESOLVED)
        return found

    def begin(self, t: float, *, seen_to_begin: bool) -> None:
        """Starts a spell for an action, even straight after another that matches the rule."""
        state = self.state
        if self.rule.over is not None and (seen_to_begin or state.since is None):
            state.since, state.held, state.counted = t, t, not seen_to_begin

    def note_instant(self, t: float) -> list[Finding]:
        """Counts something that takes no time, and may be known later than the one after it."""
        t = max([t, *self.state.times[-1:]])
        return self.expire(t) + self._count(t)

    def end(self, t: float, reason: str) -> list[Finding]:
        """Ends the spell. An alert on a count stands until enough spells have expired."""
        self.state.since = self.state.lapsed = None
        return self.state.close(t, reason) if self.rule.over is None else []

    def expire(self, t: float) -> list[Finding]:
        found = list[Finding]()
        while self.state.times and t >= (due := self.expires):
            del self.state.times[: 1 if self.state.alert else None]
            found += self.state.close(due, RESOLVED)
        return found

    def _count(self, t: float) -> list[Finding]:
        rule, state = self.rule, self.state
        state.counted = True
        if self._over is not None and self._within:
            recent = (then for then in state.times if then + self._within > t)
            state.times = [*recent, t][-self._over - 1 :]
            if len(state.times) <= self._over:
                return []
        if state.alert:
            return []
        state.alert = raised(rule.name, t, _describe(rule))
        return [state.alert]


def _describe(rule: Rule) -> str:
    limits = (("above", rule.above), ("below", rule.below))
    bounds = " and ".join(f"{word} {limit:g}°" for word, limit in limits if limit is not None)
    what = rule.action or (f"in {rule.zone}" if rule.zone else f"{rule.angle} {bounds}")
    if rule.item:
        place = f" {'from' if rule.item == 'taken' else 'in'} {rule.bin}" if rule.bin else ""
        what = f"an item was {rule.item}{place or ' down' * (rule.item == 'put')}"
    lasting = f" for over {rule.longer:g} s" if rule.longer else ""
    often = "" if rule.over is None else f" more than {rule.over} times in {rule.within:g} s"
    return what + lasting + often
