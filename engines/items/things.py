"""Has the classifier look at a proposed region, and outlines the thing that it sees there."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import ndimage

from calibration.kinematics import Array
from engines.items.classifier import MAP_SIDE, SIDE, ChangeClassifier, ChangeScores
from engines.items.frames.difference import Mask, grown
from engines.items.frames.pair import Pair
from engines.items.proposals import Proposal
from engines.pose.opencv import cv2

CLOSE_CROP, WIDE_CROP = 2.2, 3.3  # a crop's side, in extents of the thing
MIN_CROP_PX, MAX_CROP = 16, 1.3  # the second is in shorter sides of the picture
MIN_FIRST_CHANCE, MIN_CHANCE = 0.1, 0.18  # to look again, and to go on after the last look
MIN_LOG_ODDS = 0.3  # over all looks
MAX_LOOKS, MIN_GROWTH = 3, 1.4  # the second is by how much more it must show
MIN_DIFFERENCE, MIN_AREA_PX = 0.08, 6  # of a thing's pixels
# A region in which the classifier sees neither a thing nor a person may still be one: a thing of
# the bench's colour shows in depth, and one from a heap of its like shows by moving with the hand.
MAX_PERSON, MIN_VOLUME = 0.25, 0.6  # the second is the share of the region
VOLUME_LOG_ODDS, MOTION_LOG_ODDS = 1.5, 0.0

_MIDDLE = (MAP_SIDE - 1) / 2
_CENTRALITY = np.exp(-((np.indices((MAP_SIDE, MAP_SIDE)) - _MIDDLE) ** 2).sum(axis=0) / 18)


class Thing(NamedTuple):
    """Something that one snapshot of a pair shows and the other lacks."""

    change: Literal["taken", "put"]
    mask: Mask  # its pixels
    extent: float  # pixels along its longer side
    log_odds: float  # that it is a thing, from the pictures alone
    person: float  # the classifier's chance that it is a part of somebody
    shown_by: Literal["classifier", "depth", "motion"] = "classifier"


class Look(NamedTuple):
    """The classifier's scores for one square of a pair."""

    scores: ChangeScores
    centre: Array
    cell: float  # the pixels that a cell of its maps spans


def find_thing(classifier: ChangeClassifier, proposal: Proposal) -> Thing | None:
    """Returns the thing at a proposal, which may cover only a part of it, or None."""
    first = _look(classifier, proposal.pair, proposal.centre, CLOSE_CROP * proposal.extent)
    return _seen_thing(classifier, proposal, first) or _whole_region(proposal, first.scores)


def _seen_thing(classifier: ChangeClassifier, proposal: Proposal, first: Look) -> Thing | None:
    """Centres and sizes the crop on the thing that the classifier marks, and scores it there.

    Where a wider crop shows more of the thing, that is done again.
    """
    if 1 - first.scores.neither < MIN_FIRST_CHANCE:
        return None
    kind = int(first.scores.put > first.scores.taken)  # indexes the chances and the maps
    look, extent, thing = first, proposal.extent, None
    for _ in range(MAX_LOOKS):
        blob = _central_blob(look, kind)
        if not blob or (thing and blob[1] < MIN_GROWTH * extent):
            break
        extent = max(blob[1], 0.6 * extent)
        close = _look(classifier, proposal.pair, blob[0], CLOSE_CROP * extent)
        mask = _outline(close, kind, proposal)
        has_strayed = thing and not mask[proposal.box].any()
        if close.scores[:2][kind] < MIN_CHANCE or mask.sum() < MIN_AREA_PX or has_strayed:
            break
        look = _look(classifier, proposal.pair, close.centre, WIDE_CROP * extent)
        chances = np.array([one.scores[:2][kind] for one in (first, close, look)])
        log_odds = float(np.log((chances + 0.003) / (1.003 - chances)).mean())
        person = np.average(close.scores.person[kind], weights=close.scores.thing[kind] + 1e-4)
        thing = Thing("put" if kind else "taken", mask, extent, log_odds, float(person))
        if chances[-1] < 0.5:
            break
    return thing if thing and thing.log_odds >= MIN_LOG_ODDS else None


def _whole_region(proposal: Proposal, scores: ChangeScores) -> Thing | None:
    """Returns the region itself as a thing, which depth shows or which motion has yet to show."""
    person = float(np.average(scores.person.max(axis=0), weights=_CENTRALITY**4))
    if person > MAX_PERSON:
        return None
    mask, volume = np.zeros(proposal.pair.difference.shape, bool), proposal.pair.volume
    mask[proposal.box] = proposal.mask
    if volume is None or abs(share := volume[mask].mean()) < MIN_VOLUME:
        return Thing("taken", mask, proposal.extent, MOTION_LOG_ODDS, person, "motion")
    change: Literal["taken", "put"] = "put" if share > 0 else "taken"
    return Thing(change, mask, proposal.extent, VOLUME_LOG_ODDS, person, "depth")


def _look(classifier: ChangeClassifier, pair: Pair, centre: Array, side: float) -> Look:
    side = min(max(side, MIN_CROP_PX), MAX_CROP * min(pair.difference.shape))
    crops = pair.before.crop(centre, side, SIDE), pair.after.crop(centre, side, SIDE)
    return Look(classifier([crops])[0], centre, side / MAP_SIDE)


def _central_blob(look: Look, kind: int) -> tuple[Array, float] | None:
    """Returns the centre and the extent, in pixels, of the most central thing on a map."""
    chances = look.scores.thing[kind]
    labels, count = ndimage.label(chances > max(0.15, 0.35 * chances.max()))
    if not count:
        return None
    label = labels.flat[(chances * _CENTRALITY * (labels > 0)).argmax()]
    cells = np.argwhere(labels == label)[:, ::-1]
    low, high = cells.min(axis=0), cells.max(axis=0)
    return look.centre + ((low + high) / 2 - _MIDDLE) * look.cell, (max(high - low) + 1) * look.cell


def _outline(look: Look, kind: int, proposal: Proposal) -> Mask:
    """Returns the pixels that the classifier's map marks, less hands and what changed least.

    The map may also mark an arm or another thing nearby, so only the proposal's own part is kept.
    """
    pair, chances = proposal.pair, look.scores.thing[kind]
    to_image = np.c_[np.eye(2) * look.cell, look.centre - _MIDDLE * look.cell]
    marked = cv2.warpAffine(chances, to_image, pair.difference.shape[::-1]) > 0.4 * chances.max()
    marked &= (pair.difference > MIN_DIFFERENCE) & ~(pair.after if kind else pair.before).hand_mask
    pixels = np.argwhere(marked)[:, ::-1]
    if not len(pixels):
        return marked
    _, labels = cv2.connectedComponents(grown(marked, round(look.cell / 2)).view(np.uint8))
    column, row = pixels[np.hypot(*(pixels - proposal.centre).T).argmin()]
    marked &= labels == labels[row, column]
    return np.asarray(marked & (pair.difference >= np.quantile(pair.difference[marked], 0.3)))
