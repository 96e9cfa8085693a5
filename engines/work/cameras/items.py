"""Makes each item's record, finds its bin, and gives it to its reach and its steps."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from engines.items.item import Item
from engines.records import ItemFields
from engines.work.cameras.item_rules import NOBODY, ItemRules
from engines.work.findings import ARMS, Finding, Saved, seconds
from engines.work.outbox import Outbox
from engines.work.people.person import PersonMonitor
from engines.work.people.roster import Roster
from engines.work.plan import Plan
from engines.work.reaches.boxes import box_at
from engines.work.reaches.hands import REACH_DELAY_S, Reach

MAX_REACH_GAP_S = 0.5  # between an item's time, which is rough, and the reach that it belongs to
MAX_OVERHANG = 0.05  # of the picture, by which a thing can lie outside the bin that its hand is in


class Match(NamedTuple):
    """A reach in which an item may have been taken or put, and whose it is."""

    reach: Reach
    person: PersonMonitor


class ItemRecorder:
    """Takes one source's items."""

    def __init__(self, roster: Roster, outbox: Outbox, saved: Saved | None, t: float) -> None:
        """`saved` is the state of the rules on items, in which the newest frame was at `t`."""
        self._roster, self._outbox, self.rules = roster, outbox, ItemRules()
        self._waiting: list[tuple[Item, str | None]] = []  # with their bins, for a quick reach
        self.configure(t)
        if saved:
            self._record_alerts(self.rules.restore(saved, t))

    def record(self, item: Item, cameras: Collection[str], offset: float) -> None:
        """Sends an item's record at once. `cameras` are those that are in their places."""
        plan = self._roster.plan
        name = _bin_in_pictures(item, plan, cameras)
        if not name and (matches := self._matches(item, None)):
            name = matches[0].reach.box.name
        if not name and item.position and (box := box_at(item.position, plan.boxes)):
            name = box.name
        finding: ItemFields = {
            "type": "item",
            "t": seconds(item.t),
            "change": item.change,
            "hand": item.hand,
            "pixel": [round(min(max(share, 0.0), 1.0), 4) for share in item.pixel],
            "camera": item.camera,
            "position": [round(axis, 4) for axis in item.position] if item.position else None,
            "bin": name,
            "confidence": round(item.confidence, 4),
            "seen": seconds(item.seen),
        }
        person = self._roster.find(item.person or ARMS)
        names = NOBODY | {"person": item.person, "worker": person.worker if person else None}
        self._outbox.record(finding, finding["t"] + offset, names)
        self._record_alerts(self.rules.count(finding, names, offset))
        if not plan.is_empty:
            self._waiting.append((item, name))

    def advance_time(self, t: float) -> None:
        """Hands on the items whose reaches must be known by now, and lets the counts expire."""
        if self._waiting:
            self.hand_on(until=t - REACH_DELAY_S - MAX_REACH_GAP_S)
        self.expire(t)

    def expire(self, t: float) -> None:
        self._record_alerts(self.rules.expire(t))

    def hand_on(self, until: float) -> None:
        """Gives the items up to this time to their reaches, and to their people's procedures."""
        due = [(item, name) for item, name in self._waiting if item.t <= until]
        self._waiting = [(item, name) for item, name in self._waiting if item.t > until]
        for item, name in due:
            reach, person = None, self._roster.worker_for(item.person)
            if matches := self._matches(item, name):
                (reach, person), *others = matches
                reach.changes.append(item.change)
                name = reach.box.name
                for other, _ in others:  # two hands may have held one thing
                    other.is_in_doubt |= other.side != reach.side
            for one in self._roster.everyone:
                if one is person or item.person is None:
                    one.note_item(item, name, reach, is_own=one is person)

    def configure(self, t: float) -> None:
        self._record_alerts(self.rules.configure(self._roster.plan.item_rules, t, "reload"))

    def close(self, t: float, reason: str) -> None:
        self._record_alerts(self.rules.close(t, reason))

    def _matches(self, item: Item, name: str | None) -> list[Match]:
        """The reaches that an item fits, the best first. `name` is its bin, if that is known."""
        owner, source = self._roster.worker_for(item.person), self._roster.plan.source

        def fits(reach: Reach, person: PersonMonitor) -> bool:
            if reach.gap_to(item.t) > MAX_REACH_GAP_S:
                return False
            if name:
                return reach.box.name == name
            entry = reach.box.entry
            if entry.picture and (pixel := item.pixels.get(entry.camera or source)):
                return entry.shows(pixel, MAX_OVERHANG)
            return person is owner and reach.side == item.hand

        def rank(match: Match) -> tuple[bool, bool, float]:
            reach, person = match
            return person is not owner, reach.side != item.hand, reach.gap_to(item.t)

        reaches = (Match(r, one) for one in self._roster.everyone for r in one.hands.reaches)
        return sorted((match for match in reaches if fits(*match)), key=rank)

    def _record_alerts(self, alerts: Iterable[Finding]) -> None:
        for alert in alerts:
            self._outbox.record(alert, alert["t"] + self.rules.offset, {})


def _bin_in_pictures(item: Item, plan: Plan, cameras: Collection[str]) -> str | None:
    """The first bin whose rectangle holds the thing."""
    for camera, pixel in item.pixels.items():
        for entry in plan.picture_bins.get(camera, ()) if camera in cameras else ():
            if entry.shows(pixel):
                return entry.name
    return None
