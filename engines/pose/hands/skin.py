"""The colour of skin, which helps to find a hand, and which the networks expect of one."""

import numpy as np
from numpy.typing import NDArray

Planes = NDArray[np.float32]  # (3, rows, columns) red, green and blue, from 0 to 1

# Skin of any tone is redder than it is green, and about as green as it is blue or greener.
MIN_RED_TO_GREEN, MAX_RED_TO_GREEN = 1.12, 2.2
MIN_GREEN_TO_BLUE, MAX_GREEN_TO_BLUE = 0.92, 1.7
MIN_RED = 0.14  # in a darker pixel, the ratios are noise
TINT = (1.0, 0.84, 0.72)


def is_skin(planes: Planes) -> NDArray[np.bool_]:
    red, green, blue = planes
    is_red = (red > MIN_RED_TO_GREEN * green) & (red < MAX_RED_TO_GREEN * green) & (red > MIN_RED)
    return np.asarray(
        is_red & (green > MIN_GREEN_TO_BLUE * blue) & (green < MAX_GREEN_TO_BLUE * blue)
    )


def tinted(planes: Planes) -> Planes:
    """Gives every colour the hue of skin, so that the networks can read a glove.

    The channels are sorted, which leaves skin as it is, and mixed with a tint for white and grey.
    """
    red, green, blue = planes
    high, low = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    ordered = high, red + green + blue - high - low, low
    return np.stack(
        [(plane + share * high) / 2 for plane, share in zip(ordered, TINT, strict=True)]
    )
