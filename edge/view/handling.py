"""How hands, items and bins look in a camera's picture, in a video and in `edge view` alike."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from engines.work.settings import Pixel
from engines.work.site import Site

Points = NDArray[np.floating]
PictureBins = Mapping[str, tuple[Pixel, Pixel]]  # by name: two opposite corners

ITEM_SHOWN_S = 2.0  # from its `t`
# Lines through a hand's 21 points: the five fingers, and the knuckles.
HAND_LINES = (
    [0, 1, 2, 3, 4], [0, 5, 6, 7, 8], [9, 10, 11, 12], [13, 14, 15, 16], [0, 17, 18, 19, 20],
    [5, 9, 13, 17],
)  # fmt: skip
DASHES = 10  # of the ring that stands for a guessed hand
MIN_RING_RADIUS = 8.0  # pixels


def hand_lines(points: Points, is_measured: bool) -> list[Points]:
    """Lines that show a hand, given its (21, 2) pixels, or its (21, 3) metres if it is measured.

    A guessed hand's fingers were not seen, so it is a dashed ring around its rough place.
    """
    if is_measured:
        return [points[line] for line in HAND_LINES if np.isfinite(points[line]).all()]
    if not len(known := points[np.isfinite(points).all(axis=1)]):
        return []
    centre = (known.min(axis=0) + known.max(axis=0)) / 2
    radius = max(np.ptp(known, axis=0).max() / 2, MIN_RING_RADIUS)
    angles = 2 * np.pi * (np.arange(DASHES)[:, None] + [0, 0.3, 0.6]) / DASHES
    return list(centre + radius * np.stack([np.cos(angles), np.sin(angles)], axis=-1))


def picture_bins(site: Site | None, camera: str) -> PictureBins:
    """The bins that are drawn in the picture of a source, or of a station's sensor."""
    return {
        each.name: each.picture
        for each in (site.bins if site else ())
        if each.picture and (each.camera == camera if each.camera else each.applies_to(camera))
    }
