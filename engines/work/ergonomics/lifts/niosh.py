"""The revised NIOSH lifting equation (Waters, Putz-Anderson, Garg and Fine, 1993), in metres."""

from typing import NamedTuple

import numpy as np

from engines.work.ergonomics.settings import Grip

LOAD_CONSTANT_KG = 23.0
KNUCKLE_HEIGHT_M = 0.75  # where lifting is easiest
MAX_HORIZONTAL_M, MAX_VERTICAL_M, MAX_TWIST_DEG = 0.63, 1.75, 135.0  # beyond these, the limit is 0

# fmt: off
_LIFTS_A_MINUTE = (0.2, 0.5, *range(1, 16))
# For so many hours: the most lifts a minute below knuckle height, and the multiplier at each rate.
_FREQUENCY = {
    1: (12, (1, .97, .94, .91, .88, .84, .80, .75, .70, .60, .52, .45, .41, .37, .34, .31, .28)),
    2: (10, (.95, .92, .88, .84, .79, .72, .60, .50, .42, .35, .30, .26, .23, .21)),
    8: (8, (.85, .81, .75, .65, .55, .45, .35, .27, .22, .18, .15, .13)),
}
# fmt: on
# Below knuckle height, and from there up. The equation knows no grip worse than poor.
_COUPLING = {"good": (1, 1), "fair": (0.95, 1), "poor": (0.9, 0.9), "unacceptable": (0.9, 0.9)}


class Hands(NamedTuple):
    """The point between the hands, at one end of a lift."""

    horizontal: float  # metres from the point between the ankles
    vertical: float  # metres above the floor
    twist: float  # degrees to either side of straight ahead


EASIEST = Hands(0.25, KNUCKLE_HEIGHT_M, 0.0)


def reach_multiplier(hands: Hands) -> float:
    """The product of the horizontal, vertical and asymmetric multipliers, without their limits."""
    horizontal = 0.25 / max(hands.horizontal, 0.25)
    vertical = 1 - 0.3 * abs(hands.vertical - KNUCKLE_HEIGHT_M)
    return horizontal * vertical * (1 - 0.0032 * hands.twist)


def is_within_reach(hands: Hands) -> bool:
    horizontal, vertical, twist = hands
    return horizontal <= MAX_HORIZONTAL_M and vertical <= MAX_VERTICAL_M and twist <= MAX_TWIST_DEG


def frequency_multiplier(lifts_a_minute: float, hours: float, vertical: float) -> float:
    most_when_low, column = _FREQUENCY[1 if hours <= 1 else 2 if hours <= 2 else 8]
    if vertical < KNUCKLE_HEIGHT_M and lifts_a_minute > most_when_low:
        return 0.0
    return float(np.interp(lifts_a_minute, _LIFTS_A_MINUTE[: len(column)], column, right=0))


def recommended_weight_limit(
    hands: Hands, travel: float, grip: Grip, lifts_a_minute: float, hours: float
) -> float:
    """The limit in kg at one end of a lift, in which the hands rise or fall by `travel`."""
    if not is_within_reach(hands) or travel > MAX_VERTICAL_M:
        return 0.0
    distance = 0.82 + 0.045 / max(travel, 0.25)
    frequency = frequency_multiplier(lifts_a_minute, hours, hands.vertical)
    coupling = _COUPLING[grip][hands.vertical >= KNUCKLE_HEIGHT_M]
    return LOAD_CONSTANT_KG * reach_multiplier(hands) * distance * frequency * coupling
