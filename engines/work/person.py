"""All that is followed of one person: their hands, their passes and their alerts."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from engines.dest.decoding.segmenter import Transition
from engines.work.plan import Plan, Sight
from engines.work.procedures.evidence import Chances, EvidenceQueue, Visibility
from engines.work.procedures.gaps import LONGEST_FRAME_GAP
from engines.work.procedures.open_pass import Pass
from engines.work.procedures.passes import Passes
from engines.work.procedures.sharing import Everyone
from engines.work.reaches.hands import Hand, Point
from engines.work.records import Finding, Saved, seconds
from engines.work.rules import RuleChecker, Spell

SETTLED_IN = 8.0  # seconds in view that tell a worker from a passer-by, where no procedure can


class PersonMonitor:
    """Someone is in view, then out of sight, and after the config's `out_of_sight` has left."""

    def __init__(self, name: str, plan: Plan, everyone: Everyone) -> None:
        self.name, self._plan, self._everyone = name, plan, everyone
        self.worker: str | None = None
        self.last = self.offset = 0.0  # their newest step's time, and Unix time less that
        self.arrived = 0.0
        self.place: Point | None = None
        self.has_left = self.is_new = True
        self.has_jumped = False  # their clock has, and their events are still from before that
        self.successor: str | None = None  # the new track number that has taken over their work
        self.moves = 0  # that their procedures have settled
        self.hands = [Hand(side, plan.interval) for side in ("left", "right")]
        self.passes = {
            k: Passes(order, plan.interval, everyone) for k, order in plan.orders.items()
        }
        self._watches = {key: RuleChecker(each.rule) for key, each in plan.conditions.items()}
        self._action: str | None = None
        self._evidence = EvidenceQueue()
        self._frames_resume = -math.inf  # the end of a long run of steps that had no frame

    @property
    def task(self) -> tuple[str, str] | None:
        return next(filter(None, (passes.task for passes in self.passes.values())), None)

    @property
    def is_in_a_pass(self) -> bool:
        return any(passes.current for passes in self.passes.values())

    @property
    def is_mid_pass(self) -> bool:
        """Whether they have begun a pass that still has required steps to come."""
        return any(p.current and p.current.to_come for p in self.passes.values())

    @property
    def working_since(self) -> float | None:
        starts = (passes.working_since for passes in self.passes.values())
        return min((start for start in starts if start is not None), default=None)

    @property
    def has_settled_in(self) -> bool:
        """Whether they have shown that they are no passer-by."""
        if not self.passes:
            return self.last - self.arrived >= SETTLED_IN
        return any(p.works_alone or p.is_helped or p.offers > 1 for p in self.passes.values())

    @property
    def is_at_a_first_bin(self) -> bool:
        """Whether a hand is where work begins. With no procedure, that is any bin."""
        bins = [name for hand in self.hands if (name := hand.bin_at(self.last))]
        orders = [passes.order for passes in self.passes.values() if not passes.current]
        return any(o.at_bins(bins) & o.first_steps for o in orders) if self.passes else bool(bins)

    @property
    def progress(self) -> dict[str, Any]:
        """Their newest settled step, and the seconds since it and its pass began."""
        current = next((p.current for p in self.passes.values() if p.current), None)
        if not current:
            return dict.fromkeys(("procedure", "step", "step_time", "cycle_time"))
        newest = current.steps[-1]
        is_timed = not (current.touches_gap or current.unseen)
        times = {
            "step_time": seconds(self.last - newest["t"]),
            "cycle_time": seconds(self.last - current.start) if is_timed else None,
        }
        return {"procedure": current.procedure, "step": newest["name"], **times}

    @property
    def alerts(self) -> list[Finding]:
        """Those that are raised."""
        alerts = [watch.spell.alert for watch in self._watches.values()]
        for one in self._open_passes():
            alerts += [*one.skipped.values(), one.overtime]
        return [alert for alert in alerts if alert]

    @property
    def due(self) -> float:
        """Out of sight: when something next becomes of them. Infinite once nothing is left."""
        if not self.has_left:
            return self.last + self._plan.work.out_of_sight
        return min((watch.expires for watch in self._watches.values()), default=math.inf)

    def track_hands(self, t: float, points: Sequence[Point]) -> None:
        """Takes every frame, since a quick reach can fall between two steps."""
        left, right = self.hands
        left.track(t, points[0], points[1])
        right.track(t, points[2], points[3])

    def step(self, t: float, seen: float, sight: Sight) -> list[Finding]:
        """`seen` is the time of the frame in `sight`, well after `t` if frames are missing."""
        plan = self._plan
        if seen - t > LONGEST_FRAME_GAP - plan.interval:
            self._frames_resume = seen - plan.interval
        if t < self._frames_resume and seen > self._frames_resume:
            return self._stop_following()
        found: list[Finding] = []
        if plan.boxes:
            (left, right), points = self.hands, sight.points
            found += left.step(t, points[0], points[1], plan.boxes)
            found += right.step(t, points[2], points[3], plan.boxes)
        for key, watch in self._watches.items():
            condition = plan.conditions[key]
            if watch.rule.action:
                holds = self._action in condition.actions if self._action else None
                found += watch.see(t - plan.delay, holds)
            else:
                found += watch.see(t, condition.holds(sight))
        if self.passes:
            self.place, view = sight.points[-1], Visibility.of(t, seen, sight, self.hands, plan)
            found += self._follow(self._evidence.push(view, sight.chances, plan))
        return found

    def change(self, change: Transition) -> list[Finding]:
        starts, found = change.kind == "start", list[Finding]()
        self._action = change.action if starts else None
        for key, watch in self._watches.items():
            holds = change.action in self._plan.conditions[key].actions
            if starts and holds:
                watch.begin(change.t, seen_to_begin=change.reason == "boundary")
            if holds or (starts and watch.rule.action):
                found += watch.see(change.t, holds)
        return found

    def lose_sight(self) -> list[Finding]:
        self._action, self.has_jumped = None, False
        return self._stop_following()

    def leave(self, reason: str) -> list[Finding]:
        """Only their counts are kept, in case they return."""
        self.has_left, found = True, list[Finding]()
        for passes in self.passes.values():
            found += passes.close(self.last, reason)
        for watch in self._watches.values():
            found += watch.end(self.last, reason)
        return found

    def expire(self, t: float) -> list[Finding]:
        return [found for watch in self._watches.values() for found in watch.expire(t)]

    def close(self, t: float, reason: str) -> list[Finding]:
        found = self.leave(reason) + self.expire(t)
        return found + [f for watch in self._watches.values() for f in watch.spell.close(t, reason)]

    def take_over(self, other: PersonMonitor) -> None:
        """The passes of someone out of sight, whom a tracker may have found under this number."""
        self.passes, other.passes = other.passes, self.passes
        self.arrived, other.successor = other.arrived, self.name
        for one in self._open_passes():
            one.handed_on = one.handed_on or {"person": other.name, "worker": other.worker}

    def take_over_rules(self, other: PersonMonitor) -> None:
        """Their counts, spells and alerts."""
        self._watches, other._watches = other._watches, self._watches

    def pin_worker(self, begun_before: float | None = None) -> None:
        """Their open passes keep the name that they have now, whatever badge comes."""
        for one in self._open_passes():
            if begun_before is None or one.start < begun_before:
                one.pinned = one.pinned or {"worker": self.worker}

    def configure(self, plan: Plan) -> list[Finding]:
        """What the new plan has unchanged runs on, and the rest ends."""
        old, found = self._plan, list[Finding]()
        keeps_hands = plan.interval == old.interval and all(h.fits(plan.boxes) for h in self.hands)
        if not keeps_hands:
            found += self._stop_following()
            self.hands = [Hand(hand.side, plan.interval) for hand in self.hands]
        orders = list(plan.orders.values())
        if not any(one.order.has_same_steps(new) for one in self.passes.values() for new in orders):
            found += self._follow(self._evidence.flush())
        before, self.passes = list(self.passes.values()), {}
        for key, order in plan.orders.items():
            if passes := next((one for one in before if one.order.has_same_steps(order)), None):
                before.remove(passes)
                found += passes.use(order, plan.interval)
            else:
                passes = Passes(order, plan.interval, self._everyone)
                passes.lose_sight()  # a step may be under way
            self.passes[key] = passes
        for passes in before:
            found += passes.close(self.last, "reload")
        watches, self._plan = self._watches, plan
        self._watches = {
            k: watches.pop(k) if k in watches else RuleChecker(c.rule)
            for k, c in plan.conditions.items()
        }
        return found + [f for w in watches.values() for f in w.spell.close(self.last, "reload")]

    def save(self) -> Saved | None:
        """With the reaches that are owed if the process dies. None if there is nothing to keep."""
        spells = {key: w.spell for key, w in self._watches.items() if not w.spell.is_blank}
        kept = {
            "worker": self.worker,
            "passes": {key: p.current.save() for key, p in self.passes.items() if p.current},
            "parked": {
                key: [one.save() for one in p.parked] for key, p in self.passes.items() if p.parked
            },
            "spells": {key: spell.save() for key, spell in spells.items()},
            "owed": [found for hand in self.hands for found in hand.owed()],
        }
        if not any(kept.values()):
            return None
        return kept | {
            "last": self.last,
            "offset": self.offset,
            "place": self.place if self.place and math.isfinite(sum(self.place)) else None,
            "has_left": self.has_left,
        }

    def restore(self, saved: Saved) -> list[Finding]:
        """They are out of sight. What the plan no longer has ends."""
        plan, found = self._plan, list(saved["owed"])
        self.last, self.offset, self.worker = saved["last"], saved["offset"], saved["worker"]
        self.place, self.has_left = saved["place"], saved["has_left"]
        current, parked = saved["passes"], saved.get("parked", {})
        for key in current | parked:
            fields = parked.get(key, []) + ([current[key]] if key in current else [])
            passes = [Pass(**each) for each in fields]
            if key in plan.orders:
                self.passes[key].restore(passes, self.last)
            else:
                found += [finding for one in passes for finding in one.close(self.last, "restart")]
        for key, fields in saved["spells"].items():
            if key in self._watches:
                self._watches[key].spell = Spell(**fields)
            else:
                found += Spell(**fields).close(self.last, "restart")
        return found

    def _open_passes(self) -> Iterator[Pass]:
        return (one for passes in self.passes.values() for one in passes.open)

    def _stop_following(self) -> list[Finding]:
        found = [reach for hand in self.hands for reach in hand.leave()]
        found += self._follow(self._evidence.flush())
        for passes in self.passes.values():
            found += passes.lose_sight()
        return found

    def _follow(self, steps: Iterable[tuple[Visibility, Chances]]) -> list[Finding]:
        found: list[Finding] = []
        left, right = self.hands
        for view, chances in steps:
            middle = view.t + self._plan.interval / 2
            bins = left.bin_at(middle), right.bin_at(middle)
            for passes in self.passes.values():
                found += passes.step(view.t, chances, bins, view.hidden_steps(passes.order))
        self.moves = sum([passes.moves for passes in self.passes.values()])
        return found
