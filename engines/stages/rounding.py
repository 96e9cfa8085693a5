"""The precision in which hands leave a camera, which halves their size in a recording.

They are rounded before anything uses them, so that a replay has the very numbers that ran live.
"""

import numpy as np

from calibration.poses import Hand

STEPS_PER_PIXEL, STEPS_PER_M = 4, 1024  # powers of two, so that a float holds each step exactly


def rounded(hand: Hand) -> Hand:
    pixels = np.rint(hand.pixels * STEPS_PER_PIXEL) / STEPS_PER_PIXEL
    xyz = np.rint(hand.xyz * STEPS_PER_M) / STEPS_PER_M
    return hand._replace(pixels=pixels.astype(np.float32), xyz=xyz.astype(np.float32))
