"""Suppresses the postures that rest on the legs, while the legs are not seen.

From the waist up, someone who stands looks like someone who sits, and someone who stoops like
someone who lies. So with no knee in sight, a posture needs other evidence:

| Posture | May begin | Goes on until |
|---|---|---|
| `stand` | After walking | The shoulders sink over an upright trunk |
| `sit` | Never | The shoulders rise or sink over an upright trunk |
| `lie` | With a level trunk, after a fall, or on the back or the side | The trunk rises |

A posture that began with the legs in sight goes on in the same way. From above, straight knees can
look bent, so `sit` is also suppressed while both thighs are seen to be upright.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from engines.dest.card import BODY, UNKNOWN, Card
from engines.dest.features.featurizer import POSITION_SCALE, RISEN, Floats
from engines.dest.hands import SUPPRESSED

POSTURES = ("stand", "sit", "lie")
_ROLES = (*POSTURES, "walk")
STAND, SIT, LIE, WALK, OTHER = range(len(_ROLES) + 1)

# Lengths are in the metres of the featurizer's figure.
MIN_SEAT_CHANGE_M = 0.25  # by which the shoulders sink or rise, to or from a seat
MIN_FALL_M = 0.75  # by which they sink in a fall, and in few stoops
MIN_UPRIGHT_COSINE, MAX_LEVEL_COSINE = 0.85, 0.6  # between a trunk or thigh and the vertical
MIN_CHEST_DOWN_COSINE = 0.3  # between the way that the chest faces and straight down

_JOINT = {bone.joint: index for index, bone in enumerate(BODY)}  # Numba cannot read a dict
_PELVIS, _NECK, _LEFT_SHOULDER = _JOINT["pelvis"], _JOINT["neck"], _JOINT["left_shoulder"]
_LEFT_HIP, _LEFT_KNEE = _JOINT["left_hip"], _JOINT["left_knee"]
_RIGHT_HIP, _RIGHT_KNEE = _JOINT["right_hip"], _JOINT["right_knee"]
_UNSEEN = 7  # the feature that reaches 1 soon after a joint is hidden


class LegRule:
    """Moves the probability of the card's `leg_postures` to `unknown`, where evidence lacks."""

    def __init__(self, card: Card) -> None:
        actions = list(card.classes.values())
        self._roles = np.array([_ROLES.index(a) if a in _ROLES else OTHER for a in actions])
        self._guarded = np.array([action in card.leg_postures for action in actions])
        self._unknown = actions.index(UNKNOWN) if self._guarded.any() else None
        self._known = np.empty(0, np.int64)  # each slot's posture, or OTHER if it is not known

    def reserve(self, slots: int) -> None:
        """Makes room for so many people."""
        self._known = np.resize(self._known, slots)

    def apply(self, slots: NDArray, ages: NDArray, features: Floats, scores: Floats) -> None:
        """Changes `scores` in place. The other arguments are those of `Runtime.step`."""
        if self._unknown is not None:
            classes = self._roles, self._guarded, self._unknown
            _apply(slots, ages, features, *classes, self._known, scores)


@njit(cache=True)
def _apply(
    slots: NDArray, ages: NDArray, features: Floats,
    roles: NDArray, guarded: NDArray, unknown: int, known: NDArray, scores: Floats,
) -> None:  # fmt: skip
    for row, slot in enumerate(slots):
        body, logits = features[row], scores[row, :-1]
        before, said = known[slot] if ages[row] else OTHER, roles[logits.argmax()]
        has_legs = min(body[_LEFT_KNEE, _UNSEEN], body[_RIGHT_KNEE, _UNSEEN]) < 1
        on_feet = has_legs and _has_upright_thighs(body)
        if not has_legs:
            known[slot] = _posture_without_legs(body, before, said)
        elif said == LIE or (said == SIT and not on_feet):
            known[slot] = said
        else:
            known[slot] = STAND if on_feet or said in (STAND, WALK) else before
        for index, role in enumerate(roles):
            if guarded[index] and (on_feet and role == SIT if has_legs else role != known[slot]):
                logits[unknown] = np.logaddexp(logits[unknown], logits[index])
                logits[index] = logits[unknown] + SUPPRESSED


@njit(cache=True)
def _has_upright_thighs(body: Floats) -> bool:
    left = _unit(body[_LEFT_HIP, :3] - body[_LEFT_KNEE, :3])
    right = _unit(body[_RIGHT_HIP, :3] - body[_RIGHT_KNEE, :3])
    return bool(min(left[2], right[2]) > MIN_UPRIGHT_COSINE)


@njit(cache=True)
def _posture_without_legs(body: Floats, before: int, said: int) -> int:
    # Positions are from the pelvis, whose own row holds other features.
    trunk, left = _unit(body[_NECK, :3]), _unit(body[_LEFT_SHOULDER, :3] - body[_NECK, :3])
    risen = body[_PELVIS, RISEN] / POSITION_SCALE
    if trunk[2] < MAX_LEVEL_COSINE:
        is_chest_down = left[1] * trunk[0] - left[0] * trunk[1] > MIN_CHEST_DOWN_COSINE
        has_hips = body[_LEFT_HIP, _UNSEEN] < 1  # or else the trunk is only the head's lean
        is_down = risen < -MIN_FALL_M or (said == LIE and has_hips and not is_chest_down)
        return LIE if is_down else before
    if said == WALK:
        return STAND
    if trunk[2] < MIN_UPRIGHT_COSINE:
        return before
    has_moved = risen < -MIN_SEAT_CHANGE_M or (before == SIT and risen > MIN_SEAT_CHANGE_M)
    return OTHER if has_moved or before == LIE else before


@njit(cache=True)
def _unit(vector: Floats) -> Floats:
    return vector / np.float32(np.sqrt((vector * vector).sum()) + 1e-6)
