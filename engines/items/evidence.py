"""Weighs all that is known of a change, to give the chance that a hand really made it."""

import math
from typing import NamedTuple

import numpy as np

from engines.items.contact import Contact
from engines.items.frames.difference import grown
from engines.items.frames.pair import Pair
from engines.items.path import Path
from engines.items.things import Thing

TRAVEL_S = 2.0  # before and after, in which the hand's travel is measured
# The log-odds for a thing whose every pixel agrees in depth, and for one whose every pixel
# disagrees. These two are set by reason, since there is no labelled footage with depth.
VOLUME_FOR, VOLUME_AGAINST = 2.0, -6.0


class ItemEvidence(NamedTuple):
    """The terms of a logistic regression. The same type holds its weights."""

    constant: float
    classifier: float  # its log-odds
    person: float  # the classifier's chance that the thing is a part of somebody
    on_body: float  # the share of the thing that lies on a tracked body
    under_hand: float  # the share of its empty place that a hand hides
    contrast: float  # the log of its difference from its empty place
    hand_cost: float  # `Contact.cost`
    below_hand: float  # how far it lies below the fingertips, in hands
    carrying: float  # how far the hand went while it would have held the thing, in hands
    reaching: float  # how far it went with no thing
    rise: float  # how far the thing was seen to rise from its place, in its own extents
    drift: float  # the log of the pixels that it moved while it should have been at rest


# Fitted by `python -m research.items.weights`.
WEIGHTS = ItemEvidence(
    constant=-2.82,
    classifier=0.54,
    person=-6.14,
    on_body=-2.76,
    under_hand=-5.59,
    contrast=0.85,
    hand_cost=-0.8,
    below_hand=1.58,
    carrying=1.09,
    reaching=1.22,
    rise=2.32,
    drift=-0.42,
)


def gather(pair: Pair, thing: Thing, path: Path, contact: Contact) -> ItemEvidence:
    is_put, t = thing.change == "put", path.t
    shown, empty = (pair.after, pair.before) if is_put else (pair.before, pair.after)
    around, contrast = grown(thing.mask, 2), float(pair.difference[thing.mask].mean())
    earlier, later = contact.travel(t - TRAVEL_S, t), contact.travel(t, t + TRAVEL_S)
    below = (path.pixels[:, 1].mean() - contact.grip.place[1]) / contact.size
    return ItemEvidence(
        constant=1.0,
        classifier=thing.log_odds,
        person=thing.person,
        on_body=shown.body_mask[thing.mask].mean(),
        under_hand=empty.hand_mask[around].mean(),
        contrast=math.log(contrast),
        hand_cost=min(contact.cost, 2.0),
        below_hand=float(np.clip(below, -1, 1)),
        carrying=min(earlier if is_put else later, 1.5),
        reaching=min(later if is_put else earlier, 1.5),
        rise=min(path.rise, 0.5),
        drift=math.log(min(path.drift, 3) + 0.1),
    )


def volume_log_odds(pair: Pair, thing: Thing) -> float:
    """Returns what depth adds. A flat thing has no volume, and so adds nothing."""
    if pair.volume is None:
        return 0.0
    agreement = float(pair.volume[thing.mask].mean()) * (1 if thing.change == "put" else -1)
    return abs(agreement) * (VOLUME_FOR if agreement > 0 else VOLUME_AGAINST)
