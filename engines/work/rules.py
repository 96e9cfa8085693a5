"""One rule, as it applies to one person."""

import math
from dataclasses import dataclass, field

from engines.work.alerts import RESOLVED, cleared, raised
from engines.work.records import Finding, Saved
from engines.work.settings import Rule

# A place or an angle jitters. An action needs neither wait, since the decoder has settled it.
ENTERING = 0.2  # seconds for which it must hold
RELEASE = 1.0  # seconds for which it must not, to be over
SLACK = 1e-6


@dataclass(slots=True)
class Spell:
    """What a Watch knows, which outlives the process."""

    since: float | None = None  # when the rule's condition began to hold
    lapsed: float | None = None  # when it ceased to, if that may yet be jitter
    held: float = 0.0  # when it was last seen to hold
    counted: bool = False
    times: list[float] = field(default_factory=list)  # of the newest spells, one more than allowed
    alert: Finding | None = None

    @property
    def is_blank(self) -> bool:
        return self.since is None and not self.times and not self.alert

    def save(self) -> Saved:
        return {name: getattr(self, name) for name in self.__match_args__} | {
            "times": [*self.times]
        }

    def close(self, t: float, reason: str) -> list[Finding]:
        alert, self.alert = self.alert, None
        return [cleared(alert, t, reason)] if alert else []


class RuleChecker:
    """Raises a rule's alert once when the rule is broken, and clears it once."""

    def __init__(self, rule: Rule, spell: Spell | None = None) -> None:
        self.rule, self.spell = rule, spell or Spell()
        entering, self._release = (0.0, 0.0) if rule.action else (ENTERING, RELEASE)
        self._needs = max(rule.longer, entering) - SLACK

    @property
    def expires(self) -> float:
        """When its count next changes the alert, or ceases to matter, if nothing more is seen."""
        times = self.spell.times
        return times[0 if self.spell.alert else -1] + (self.rule.within or 0) if times else math.inf

    def see(self, t: float, holds: bool | None) -> list[Finding]:
        """`holds` is None while that cannot be seen, which neither raises nor clears."""
        spell = self.spell
        found = self.expire(t) if spell.times else []
        if holds:
            spell.lapsed = None
            if spell.since is None:
                spell.since, spell.counted = t, False
            elif t - spell.held > RELEASE + ENTERING:  # time out of sight does not add to it
                spell.since += t - spell.held
            spell.held = t
            if not spell.counted and t - spell.since >= self._needs:
                found += self._count(spell.since + self.rule.longer)
        elif holds is not None and spell.since is not None:
            spell.lapsed = t if spell.lapsed is None else spell.lapsed
            if t - spell.lapsed >= self._release - SLACK or t - spell.since <= ENTERING + SLACK:
                found += self.end(spell.lapsed, RESOLVED)
        return found

    def begin(self, t: float, *, seen_to_begin: bool) -> None:
        """An action starts. Each is counted, even straight after another of the same pattern."""
        spell = self.spell
        if self.rule.over is not None and (seen_to_begin or spell.since is None):
            spell.since, spell.held, spell.counted = t, t, not seen_to_begin

    def end(self, t: float, reason: str) -> list[Finding]:
        """The spell is over. A count stands until its time has passed."""
        self.spell.since = self.spell.lapsed = None
        return self.spell.close(t, reason) if self.rule.over is None else []

    def expire(self, t: float) -> list[Finding]:
        found = list[Finding]()
        while self.spell.times and t >= (due := self.expires):
            del self.spell.times[: 1 if self.spell.alert else None]
            found += self.spell.close(due, RESOLVED)
        return found

    def _count(self, t: float) -> list[Finding]:
        rule, spell = self.rule, self.spell
        spell.counted = True
        if rule.over is not None and rule.within:
            recent = (then for then in spell.times if then + rule.within > t)
            spell.times = [*recent, t][-rule.over - 1 :]
            if len(spell.times) <= rule.over:
                return []
        if spell.alert:
            return []
        spell.alert = raised(rule.name, t, _in_words(rule))
        return [spell.alert]


def _in_words(rule: Rule) -> str:
    limits = (("above", rule.above), ("below", rule.below))
    bounds = " and ".join(f"{word} {limit:g}°" for word, limit in limits if limit is not None)
    what = rule.action or (f"in {rule.zone}" if rule.zone else f"{rule.angle} {bounds}")
    lasting = f" for over {rule.longer:g} s" if rule.longer else ""
    often = "" if rule.over is None else f" more than {rule.over} times in {rule.within:g} s"
    return what + lasting + often
