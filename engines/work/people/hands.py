"""One person's hands, in space and in the pictures, and their reaches until those are sent."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from engines.work.findings import Attribution, Finding
from engines.work.item_watch import ItemWatch
from engines.work.plan import Plan
from engines.work.reaches.hands import HANDS, HandTracker, Reach
from engines.work.reaches.pictures import PictureHands, Shown

MAX_TOGETHER_S = 0.5  # between the starts of two hands' reaches that count as made at once


class PersonHands:
    """Finds a person's reaches. Where items are looked for, each is held until those are known."""

    def __init__(self, interval: float, watch: ItemWatch) -> None:
        self._watch = watch
        self._held: list[Reach] = []
        self.restart(interval)

    def restart(self, interval: float) -> None:
        """Forgets where the hands are. They must have been left."""
        self.wrists = [HandTracker(side, interval, self._send) for side in HANDS]  # for boxes
        self.pictures = PictureHands(interval, self._send)
        self.trackers = self.wrists  # those, and the ones in the pictures

    @property
    def reaches(self) -> list[Reach]:
        """The recent reaches, and those under way."""
        recent = (reach for tracker in self.trackers for reach in tracker.reaches)
        return list(dict.fromkeys([*recent, *self._held]))

    def reaches_at(self, t: float) -> list[Reach]:
        return [reach for tracker in self.trackers if (reach := tracker.reach_at(t))]

    def is_overtaken(self, reach: Reach, t: float) -> bool:
        """Whether the other hand has gone on to another bin, while this one rests or holds."""
        since, name = reach.start + MAX_TOGETHER_S, reach.box.name
        return any(since <= other.start <= t and other.box.name != name for other in self.reaches)

    def see(self, t: float, steps: Sequence[float], pictures: Mapping[str, Shown]) -> list[Finding]:
        """Takes a frame of the cameras, as for `PictureHands.see`."""
        found = self.pictures.see(t, steps, pictures, is_watched=self._watch.is_on)
        self.trackers = self.wrists + [hand.tracker for hand in self.pictures.hands]
        return found

    def leave(self) -> list[Finding]:
        """Ends their reaches, as they are out of sight."""
        self.pictures.lose_sight()
        return [found for tracker in self.trackers for found in tracker.leave()]

    def release(self, *, is_final: bool) -> list[Finding]:
        """The held reaches whose items are known, or all of them if no more will come."""
        found, held, self._held = list[Finding](), self._held, []
        for reach in held:
            is_settled = self._watch.has_settled(reach.end)
            if is_settled or is_final:
                reach.is_in_doubt |= not is_settled
                found.append(reach.finding_with_items())
            else:
                self._held.append(reach)
        return found

    def pending(self) -> list[Finding]:
        """The reaches that are yet to be sent, as they would be if nothing more were seen."""
        unsent = [*self._held, *(tracker.open for tracker in self.trackers if tracker.open)]
        if not self._watch.is_on:
            return [reach.finding() for reach in unsent]
        return [replace(reach, is_in_doubt=True).finding_with_items() for reach in unsent]

    def pin_worker(self, worker: str | None) -> None:
        """Makes the reaches that have ended keep this name, whatever badge comes."""
        for reach in self._held:
            reach.pinned = reach.pinned or Attribution(worker=worker)

    def is_unaffected_by(self, plan: Plan) -> bool:
        return all(tracker.is_unaffected_by(plan.bins) for tracker in self.trackers)

    def _send(self, reach: Reach) -> list[Finding]:
        """Takes a reach that has ended, and returns it unless it must be held."""
        if not self._watch.is_on:
            return [reach.finding()]
        is_watched = self._watch.since <= reach.start
        reach.is_in_doubt |= not (is_watched and self.pictures.has_tracked(reach.side, reach.start))
        self._held.append(reach)
        return []
