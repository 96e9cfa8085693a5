"""Two snapshots of one scene, and what differs between them in colour and in depth."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from engines.items.frames.difference import Difference, Mask, difference
from engines.items.frames.history import Snapshot
from engines.pose.opencv import cv2

# A change of depth is real beyond the first, plus the second for each square metre of distance.
MIN_DEPTH_CHANGE_M, DEPTH_NOISE_PER_M = 0.012, 0.01
VOLUME_DIFFERENCE = 0.3  # what a change of depth counts as, beside a change of colour


class Pair:
    """Compares an earlier snapshot with a later one. Each result is computed once."""

    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        self.before, self.after = before, after

    @cached_property
    def difference(self) -> Difference:
        colour = difference(self.after.small, self.before.small)
        if self.volume is None:
            return colour
        return np.maximum(colour, np.float32(VOLUME_DIFFERENCE) * abs(self.volume))

    @cached_property
    def volume(self) -> NDArray[np.int8] | None:
        """1 where a volume has appeared, -1 where one has gone, else 0. None without depth."""
        then, now = self.before.depth, self.after.depth
        if then is None or now is None:
            return None
        nearer = np.minimum(then, now)
        noise = MIN_DEPTH_CHANGE_M + DEPTH_NOISE_PER_M * nearer**2
        signs = np.sign(then - now) * ((nearer > 0) & (abs(then - now) > noise))
        return np.asarray(cv2.medianBlur(signs, 5), np.int8)  # edges flicker between two depths

    @cached_property
    def busy(self) -> Mask:
        return self.before.busy | self.after.busy

    @cached_property
    def hands(self) -> Mask:
        return self.before.hand_mask | self.after.hand_mask

    @cached_property
    def bodies(self) -> Mask:
        return self.before.body_mask | self.after.body_mask
