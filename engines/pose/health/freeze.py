"""Notices a picture that no longer changes."""

import zlib

import numpy as np
from numpy.typing import NDArray


class FreezeDetector:
    """Tells for how long a video has shown nothing new.

    A sensor's noise makes pictures of a still scene differ. A frozen picture that is encoded again
    and again decodes to a few variants, which then repeat exactly.
    """

    MIN_CHANGE = 48  # of 255: a change in some pixel that no encoder's rounding makes
    MAX_VARIANTS = 1000

    def __init__(self) -> None:
        self.movements = 0  # pictures that differed from the scene before by over MIN_CHANGE
        self._scene: NDArray[np.int16] = np.empty(0, np.int16)
        self._variants: set[int] = set()
        self._since = 0.0

    def still_for(self, t: float, image: NDArray[np.number]) -> float:
        """Returns the seconds since the last new picture. `image` must hold no NaN."""
        scene = (image[::8, ::8, 1] if image.ndim == 3 else image[::2, ::2]).astype(np.int16)
        moved = scene.shape != self._scene.shape or abs(scene - self._scene).max() > self.MIN_CHANGE
        self.movements += bool(moved)
        if moved or len(self._variants) > self.MAX_VARIANTS:
            self._scene, self._variants = scene, set()
        if (variant := zlib.crc32(image[::4].tobytes())) not in self._variants:
            self._variants.add(variant)
            self._since = t
        return t - self._since
