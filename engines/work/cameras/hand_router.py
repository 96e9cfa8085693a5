"""Gives the hands in each frame to their people, and follows those of nobody as one worker.

That worker, the arms, has no model steps, so it is stepped here. When a body comes into view or
goes out of it while its hands stay, their work passes from the one to the other without a gap.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from calibration.poses import Hand, InPicture
from engines.dest.features.presence import TOLERANCE_S
from engines.work.findings import ARMS, Finding
from engines.work.item_watch import ITEM_DELAY_S
from engines.work.people.person import PersonMonitor
from engines.work.people.roster import Roster
from engines.work.reaches.boxes import NOWHERE, Point
from engines.work.reaches.hands import HANDS, MIN_UNSEEN_S
from engines.work.reaches.pictures import Shown

LEAD_IN_S = 3.0  # before the arms appear, in which the picture was seen to be empty
MAX_TRACK_AGE_S = 2.0  # for which an unseen hand's owner is remembered
UNSEEN_WRISTS = np.full((2, 2), np.nan, np.float32)

Track = tuple[str, int]  # a camera, and a hand's number there


class CameraRow(NamedTuple):
    """What the cameras show of one row of Poses."""

    person: str | None  # None if it shows no body
    is_misplaced: bool
    pictures: Sequence[InPicture]


class HandRouter:
    """Takes one source's frames, and has each person follow their own hands in them."""

    def __init__(
        self,
        roster: Roster,
        report: Callable[[PersonMonitor, Iterable[Finding]], None],
        appear: Callable[[float], PersonMonitor],
    ) -> None:
        """`appear` brings the arms into view, as if at the time that it is given."""
        self._roster, self._report, self._appear = roster, report, appear
        self._owners: dict[Track, tuple[str, float]] = {}  # with the time of the last sighting
        self._previous: float | None = None  # the last frame's time
        self._arms_since = self._arms_seen = -math.inf
        self._lender: str | None = None  # the person whose work the arms have taken over

    def see(self, t: float, rows: Sequence[CameraRow], *, has_loose_item: bool) -> None:
        """Takes a frame's rows. `has_loose_item` is whether an item came that has no worker."""
        roster, plan = self._roster, self._roster.plan
        bodies = {r.person: one for r in rows if r.person and (one := roster.present.get(r.person))}
        hands = {(p.camera, h.track): h for r in rows for p in r.pictures for h in p.hands}
        claimed = {
            (picture.camera, hand.track): row.person
            for row in rows
            for picture in row.pictures
            for hand in picture.hands
            if hand.has_person and row.person in bodies
        }
        self._give_back(bodies, claimed, is_all_claimed=len(claimed) == len(hands))
        before = {track: self._owners.get(track, ("", t))[0] for track in hands}
        owners = {
            track: claimed.get(track) or (owner if owner in bodies else ARMS)
            for track, owner in before.items()
        }
        self._owners = {k: was for k, was in self._owners.items() if t - was[1] <= MAX_TRACK_AGE_S}
        self._owners |= {track: (owner, t) for track, owner in owners.items()}

        loose = {track: hands[track] for track, owner in owners.items() if owner == ARMS}
        wrists = _wrists_in_space(loose, plan.source, rows)
        if ((loose or has_loose_item) and plan.needs_pictures) or (plan.boxes and wrists):
            self._keep_arms_in_view(t, bodies, {before[track] for track in loose})
        steps = self._steps(t if self._previous is None else self._previous, t)
        for person in roster.present.values():
            own = {track: hands[track] for track, owner in owners.items() if owner == person.name}
            shown = self._shown(rows, person.name, own, {} if person.name == ARMS else loose)
            if found := person.hands.see(t, steps, shown):
                self._report(person, found)
        if arms := roster.present.get(ARMS):
            self._step_arms(arms, t, wrists)
            has_joined_a_body = not loose and ARMS in before.values()
            if has_joined_a_body or t - self._arms_seen > max(plan.work.out_of_sight, ITEM_DELAY_S):
                roster.lose_sight(arms)
                arms.last_step = min(arms.last_step, self._arms_seen)
        self._previous = t

    def interrupt(self) -> None:
        """Notes that frames are missing here."""
        self._owners, self._previous = {}, None
        if arms := self._roster.present.get(ARMS):
            self._roster.lose_sight(arms)

    def _give_back(
        self,
        bodies: Mapping[str, PersonMonitor],
        claimed: Mapping[Track, str | None],
        *,
        is_all_claimed: bool,
    ) -> None:
        """Gives the arms' work to a body that has come into view, if they are its arms."""
        if not (arms := self._roster.present.get(ARMS)):
            return
        holders = {name for k, name in claimed.items() if self._owners.get(k, ("",))[0] == ARMS}
        for name, person in bodies.items():
            is_lender = name == self._lender
            is_holder = name in holders and (is_lender or person.in_view_since >= self._arms_since)
            if (is_holder or (is_lender and is_all_claimed)) and not person.is_in_a_pass:
                self._roster.hand_over_work(arms, person, is_same_hand=is_holder)
                self._roster.lose_sight(arms)
                self._owners = {
                    track: (name if owner == ARMS else owner, seen)
                    for track, (owner, seen) in self._owners.items()
                }
                return
            if is_lender:  # they are back, and the arms are someone else's
                person.successor = self._lender = None

    def _keep_arms_in_view(
        self, t: float, bodies: Mapping[str, PersonMonitor], last_owners: set[str]
    ) -> None:
        """Brings the arms into view, with the work of the person whose body has just gone."""
        roster, self._arms_seen = self._roster, t
        arms, previous = roster.present.get(ARMS), t if self._previous is None else self._previous
        unseen = [p for p in roster.everyone if not (p.has_left or p.successor or p.name in bodies)]
        unseen = [person for person in unseen if person.name != ARMS]
        holder = next((person for person in unseen if person.name in last_owners), None)
        earlier = arms or roster.find(ARMS)
        is_busy = earlier and (earlier.is_in_a_pass or ARMS in last_owners)
        lender = (
            None if is_busy else holder or (unseen[0] if len(unseen) == 1 and not arms else None)
        )
        if not arms:
            start = min(max(t - LEAD_IN_S, roster.watch.since), t)
            if earlier and earlier.last_step <= t:
                start = max(start, earlier.last_step + roster.plan.interval)
            arms = self._appear(start)
            arms.last_step = start - roster.plan.interval
            self._arms_since, self._lender = t, None
        if lender:
            if previous - lender.last_step >= MIN_UNSEEN_S:
                self._report(lender, lender.stop_tracking())
            roster.hand_over_work(lender, arms, is_same_hand=lender is holder)
            arms.last_step, self._lender = previous, lender.name

    def _step_arms(self, arms: PersonMonitor, t: float, wrists: Mapping[str, Point]) -> None:
        previous = t if self._previous is None else self._previous
        left, right = (wrists.get(side, NOWHERE) for side in HANDS)
        points = [left, NOWHERE, right, NOWHERE, NOWHERE]
        if wrists:
            arms.track_hands(t, points)
        for step in self._steps(arms.last_step, t):
            is_lead_in = step < previous
            seen, at = (step, [NOWHERE] * len(points)) if is_lead_in else (t, points)
            moves, found = arms.settled_moves, arms.step_without_body(step, seen, at)
            if found or arms.settled_moves != moves:
                self._report(arms, found)

    def _steps(self, after: float, until: float) -> list[float]:
        """The times at which the model would step between these two."""
        rate = self._roster.plan.rate
        first, last = (math.floor((t + TOLERANCE_S) * rate) for t in (after, until))
        return [step / rate for step in range(first + 1, last + 1)]

    def _shown(
        self,
        rows: Sequence[CameraRow],
        name: str,
        own: Mapping[Track, Hand],
        stray: Mapping[Track, Hand],
    ) -> dict[str, Shown]:
        """What each camera shows of one person."""
        plan, shown = self._roster.plan, dict[str, Shown]()
        for row in rows:
            for camera, size, wrists, _ in row.pictures:
                if row.person == name or camera not in shown:
                    shown[camera] = Shown(
                        size,
                        None if row.is_misplaced else plan.boxes_in_picture(camera, size),
                        [hand for (at, _), hand in own.items() if at == camera],
                        wrists if row.person == name else None if name == ARMS else UNSEEN_WRISTS,
                        [hand for (at, _), hand in stray.items() if at == camera],
                    )
        return shown


def _wrists_in_space(
    hands: Mapping[Track, Hand], source: str, rows: Sequence[CameraRow]
) -> dict[str, Point]:
    """By side, the wrists of the hands that a lone camera has placed by its depth."""
    if any(row.is_misplaced for row in rows):
        return {}
    wrists = {hand.side: hand.xyz[0].tolist() for (at, _), hand in hands.items() if at == source}
    return {side: wrist for side, wrist in wrists.items() if math.isfinite(sum(wrist))}
