"""Checks the rules on items, which count for a whole source, whoever's hand it was."""

import math
from collections.abc import Mapping
from copy import deepcopy

from engines.records import ItemFields
from engines.work.findings import AlertFinding, Attribution, Finding, Saved, saved_fields
from engines.work.rules import RuleChecker, RuleState
from engines.work.settings import Rule

ITEM_RULES_KEY = "\titems"  # the key of their saved state; no person's name holds a tab
NOBODY: Attribution = {"person": None, "worker": None}


class ItemRules:
    """One source's rules on items. Each method returns the alerts that it raises or clears."""

    def __init__(self) -> None:
        self._checkers: dict[str, RuleChecker] = {}
        self._saved: Saved | None = None
        self.offset = 0.0  # Unix time minus the time of the newest item

    @property
    def alerts(self) -> list[AlertFinding]:
        return [one.state.alert for one in self._checkers.values() if one.state.alert]

    @property
    def next_deadline(self) -> float:
        return min((checker.expires for checker in self._checkers.values()), default=math.inf)

    def count(self, item: ItemFields, names: Attribution, offset: float) -> list[Finding]:
        """Counts an item. Many may have added to a count, so an alert on one names nobody."""
        self.offset, found = offset, list[Finding]()
        for checker in self._checkers.values():
            rule = checker.rule
            if rule.item == item["change"] and rule.bin in (None, item["bin"]):
                found += checker.note_instant(item["t"])
                if (alert := checker.state.alert) and "person" not in alert:
                    blamed = names if rule.over is None else NOBODY
                    alert["person"], alert["worker"] = blamed["person"], blamed["worker"]
        return found

    def expire(self, t: float) -> list[Finding]:
        return [found for checker in self._checkers.values() for found in checker.expire(t)]

    def configure(self, rules: Mapping[str, Rule], t: float, reason: str) -> list[Finding]:
        """Takes up these rules. One whose key is the same runs on, and the others end at `t`."""
        old = self._checkers
        self._checkers = {key: old.pop(key, RuleChecker(rule)) for key, rule in rules.items()}
        return [found for checker in old.values() for found in checker.state.close(t, reason)]

    def close(self, t: float, reason: str) -> list[Finding]:
        """Clears every alert, and forgets every count."""
        rules = {key: checker.rule for key, checker in self._checkers.items()}
        return self.expire(t) + self.configure({}, t, reason) + self.configure(rules, t, reason)

    def restore(self, saved: Saved, t: float) -> list[Finding]:
        """Takes up saved state. That of a rule which has gone ends at `t`."""
        self._saved, self.offset, found = saved, saved["offset"], list[Finding]()
        for key, fields in saved["counts"].items():
            if key in self._checkers:
                self._checkers[key].state = RuleState(**deepcopy(fields))
            else:
                found += RuleState(**fields).close(t, "restart")
        return found

    def unsaved(self) -> dict[str, Saved | None]:
        """The state to be saved under ITEM_RULES_KEY, if it has changed since the last call."""
        checkers = self._checkers.items()
        counts = {key: saved_fields(one.state) for key, one in checkers if not one.state.is_blank}
        before, self._saved = (
            self._saved,
            {"offset": self.offset, "counts": counts} if counts else None,
        )
        return {} if before == self._saved else {ITEM_RULES_KEY: self._saved}
