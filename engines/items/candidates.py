"""Searches a camera's history for things that hands may just have taken or put down."""

from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from calibration.kinematics import Array
from engines.items.change import MAX_DELAY_S, ItemChange
from engines.items.classifier import ChangeClassifier
from engines.items.contact import Contact, find_contact
from engines.items.evidence import Evidence, gather, volume_log_odds
from engines.items.frames.history import History, Snapshot
from engines.items.frames.pair import Pair
from engines.items.path import follow
from engines.items.proposals import propose
from engines.items.things import Thing, find_thing

LAGS_S = (1.0, 2.0, 4.0, 9.0)  # the newest snapshot is compared with one of each age
MIN_LAG_S = 0.3
MAX_PROPOSALS = 4  # that are classified in one search, which bounds its time


class Candidate(NamedTuple):
    """One sighting of a change. Successive searches give several for the same one."""

    item: ItemChange  # with no confidence yet
    evidence: Evidence
    volume_log_odds: float
    since: float  # the time of the earlier snapshot
    deadline: float  # after which it would be published too late
    track: int  # of the hand
    box: Array  # (2, 2) the thing's two corners, in pixels
    area: int  # its pixels
    hand_size: float
    is_slide: bool
    is_at_edge: bool


def search(history: History, classifier: ChangeClassifier, final: bool) -> Iterator[Candidate]:
    """Compares the newest snapshot with earlier ones, wherever a hand has just been."""
    snapshots, now = history.snapshots, history.snapshots[-1]
    grips = [grip for one in snapshots for grip in one.grips]
    if not (recent := [grip for grip in grips if now.t - grip.t <= MAX_DELAY_S]):
        return
    starts = sorted({history.before(now.t - lag) for lag in LAGS_S})
    pairs = [Pair(snapshots[i], now) for i in starts if now.t - snapshots[i].t >= MIN_LAG_S]
    proposals = [one for pair in pairs for one in propose(pair, recent)]
    for proposal in nlargest(MAX_PROPOSALS, proposals, key=lambda one: one.priority):
        if not (thing := find_thing(classifier, proposal)):
            continue
        pair = proposal.pair
        between = snapshots[snapshots.index(pair.before) :]
        path = follow(between[::-1] if thing.change == "put" else between, thing)
        contact = find_contact(grips, path)
        if contact and now.t <= contact.left + MAX_DELAY_S:
            yield Candidate(
                _item(pair, thing, path.t, path.pixels.mean(axis=0), contact),
                gather(pair, thing, path, contact),
                volume_log_odds(pair, thing),
                pair.before.t,
                contact.left + MAX_DELAY_S,
                contact.grip.hand.track,
                np.array([path.pixels.min(axis=0), path.pixels.max(axis=0)]),
                np.count_nonzero(thing.mask),
                contact.size,
                path.is_slide,
                final if thing.change == "put" else pair.before.t == history.began,
            )


def _item(pair: Pair, thing: Thing, t: float, centre: Array, contact: Contact) -> ItemChange:
    shown, grip = pair.after if thing.change == "put" else pair.before, contact.grip
    u, v = shown.share_of_picture(centre).tolist()
    x, y, z = position = _position(shown, thing, (u, v), grip.position).tolist()
    known = (x, y, z) if np.isfinite(position).all() else None
    return ItemChange(thing.change, t, pair.after.t, grip.hand.side, grip.person, (u, v), known, 0)


def _position(shown: Snapshot, thing: Thing, pixel: tuple[float, float], hand: Array) -> Array:
    """Returns the thing's place in the room: from its depth, or else that of the fingertips."""
    if shown.mounting is None:
        return np.full(3, np.nan)
    if shown.depth is None or not (depths := shown.depth[thing.mask & (shown.depth > 0)]).size:
        return hand
    pixels = np.multiply(pixel, (shown.camera.width, shown.camera.height)) - 0.5
    return shown.mounting.to_room(shown.camera.deproject(pixels, np.median(depths)))
