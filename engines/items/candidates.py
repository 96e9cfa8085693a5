"""Searches a camera's history for things that hands may just have taken or put down."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from calibration.kinematics import Array
from calibration.skeleton import HEAD, NECK
from engines.items.change import MAX_DELAY_S, ItemChange
from engines.items.classifier import ChangeClassifier
from engines.items.contact import Contact, find_contact
from engines.items.evidence import ItemEvidence, gather, volume_log_odds
from engines.items.frames.difference import grown
from engines.items.frames.history import FrameHistory, Snapshot
from engines.items.frames.pair import Pair
from engines.items.path import Path, follow
from engines.items.proposals import Proposal, propose
from engines.items.things import Thing, find_thing

LAGS_S = (1.0, 2.0, 3.0, 4.4, 9.0)  # the newest snapshot is compared with one of each age
MIN_LAG_S = 0.3
MAX_HANDS, MAX_HANDS_ON_BODY = 5.5, 1.5  # a thing's length; the first is about a metre
MAX_ON_BODY = 0.75  # the share of a thing, above which it lies on a body
MIN_CLEARANCE_PX = 3  # between a hand and a thing that it does not hold
MAX_PROPOSALS, MAX_FINAL_PROPOSALS = 4, 8  # that one search classifies, which bounds its time


class ItemCandidate(NamedTuple):
    """One sighting of a change. Successive searches give several for the same one."""

    item: ItemChange  # with no confidence yet
    evidence: ItemEvidence
    volume_log_odds: float
    since: float  # the time of the earlier snapshot
    path: Path
    contact: Contact
    area: int  # the thing's pixels
    is_held: bool  # whether a hand may be holding it in the air

    @property
    def box(self) -> Array:
        """(2, 2) the thing's two corners, in pixels."""
        return np.array([self.path.pixels.min(axis=0), self.path.pixels.max(axis=0)])

    @property
    def deadline(self) -> float:
        return self.contact.left + MAX_DELAY_S

    def explains(self, proposal: Proposal) -> bool:
        """Whether a proposal is this change again: at its place, and found across its time."""
        low, high = self.box
        is_inside = ((low <= proposal.centre) & (proposal.centre <= high)).all()
        return bool(is_inside and proposal.pair.before.t < self.item.t)


def search(
    history: FrameHistory,
    classifier: ChangeClassifier,
    known: Sequence[ItemCandidate],
    *,
    final: bool,
) -> Iterator[ItemCandidate]:
    """Compares the newest snapshot with earlier ones, wherever a hand has just been.

    The `known` changes are passed over. A `final` search is of the camera's last frame.
    """
    snapshots, now = history.snapshots, history.snapshots[-1]
    grips = [grip for one in snapshots for grip in one.grips]
    if not (recent := [grip for grip in grips if now.t - grip.t <= MAX_DELAY_S]):
        return
    starts = sorted({history.before(now.t - lag) for lag in LAGS_S})
    pairs = [Pair(snapshots[i], now) for i in starts if now.t - snapshots[i].t >= MIN_LAG_S]
    proposals = (one for pair in pairs for one in propose(pair, recent))
    new = (one for one in proposals if not any(old.explains(one) for old in known))
    count = MAX_FINAL_PROPOSALS if final else MAX_PROPOSALS
    for proposal in nlargest(count, new, key=lambda one: one.priority):
        if not (thing := find_thing(classifier, proposal)):
            continue
        pair, is_put = proposal.pair, thing.change == "put"
        between = snapshots[snapshots.index(pair.before) :][:: -1 if is_put else 1]
        path, shown = follow(between, thing), between[0]
        contact = find_contact(grips, path)
        if not contact or now.t > contact.left + MAX_DELAY_S:
            continue
        if _is_somebody(between, path, contact) or not _is_by_hand(thing, path, contact):
            continue
        yield ItemCandidate(
            _item(shown, thing, path, contact, now.t),
            gather(pair, thing, path, contact),
            volume_log_odds(pair, thing),
            pair.before.t,
            path,
            contact,
            int(np.count_nonzero(thing.mask)),
            _is_held(shown, thing, path, contact, final if is_put else shown.t == history.began),
        )


def _is_by_hand(thing: Thing, path: Path, contact: Contact) -> bool:
    """A sudden change needs a hand right on it, and a thing that only motion shows, a carry."""
    if path.is_sudden and not contact.is_touched(path.t):
        return False
    return thing.shown_by != "motion" or contact.carries(path, thing.extent)


def _is_held(shown: Snapshot, thing: Thing, path: Path, contact: Contact, is_end: bool) -> bool:
    """Whether a hand is on the thing where it should be at rest, and so may hold it in the air.

    In a camera's first or last frame no better view can be had. There the thing is only doubted
    if it lies behind the wrist, as a sleeve does.
    """
    if is_end:
        return any(grip.has_on_its_arm(path.pixels.mean(axis=0)) for grip in shown.grips)
    is_beside_hand = (shown.hand_mask & grown(thing.mask, MIN_CLEARANCE_PX)).any()
    return bool(is_beside_hand) or contact.is_touched(shown.t)


def _is_somebody(snapshots: Sequence[Snapshot], path: Path, contact: Contact) -> bool:
    """Whether the thing is too large to handle, has a tracked head in it, or fills a body."""
    low, high = path.pixels.min(axis=0), path.pixels.max(axis=0)
    shown, hands = snapshots[0], max(high - low) / contact.size
    around = (one.bodies[:, [HEAD, NECK]] for one in snapshots if abs(one.t - shown.t) <= 1)
    heads = np.concatenate(list(around))
    has_head = ((low <= heads) & (heads <= high)).all(axis=(1, 2)).any()
    is_on_body = shown.body_mask[path.pixels[:, 1], path.pixels[:, 0]].mean() > MAX_ON_BODY
    return bool(has_head or hands > (MAX_HANDS_ON_BODY if is_on_body else MAX_HANDS))


def _item(shown: Snapshot, thing: Thing, path: Path, contact: Contact, now: float) -> ItemChange:
    grip = contact.grip
    u, v = shown.share_of_picture(path.pixels.mean(axis=0)).tolist()
    x, y, z = position = _position(shown, thing, (u, v), grip.position).tolist()
    known = (x, y, z) if np.isfinite(position).all() else None
    owner = grip if grip.person else contact.newest
    return ItemChange(thing.change, path.t, now, owner.hand.side, owner.person, (u, v), known, 0.0)


def _position(shown: Snapshot, thing: Thing, pixel: tuple[float, float], hand: Array) -> Array:
    """Returns the thing's place in the room: from its depth, or else that of the fingertips."""
    if shown.mounting is None:
        return np.full(3, np.nan)
    if shown.depth is None or not (depths := shown.depth[thing.mask & (shown.depth > 0)]).size:
        return hand
    pixels = np.multiply(pixel, (shown.camera.width, shown.camera.height)) - 0.5
    return shown.mounting.to_room(shown.camera.deproject(pixels, np.median(depths)))
