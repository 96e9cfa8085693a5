"""The geometry of bins."""

import math
from collections.abc import Sequence

from engines.work.settings import Bin

MARGIN_M = 0.02  # by which a wrist must be inside to have entered, and outside to have left

Point = Sequence[float]
NOWHERE: Point = (math.nan,) * 3


class BinBox:
    """A bin's axis-aligned box: in metres, or in pixels and endlessly deep."""

    def __init__(self, entry: Bin, size: tuple[int, int] = (1, 1)) -> None:
        """`size` is the width and height of the picture in which the bin is drawn, if it is."""
        self.name, self.entry = entry.name, entry
        ends = zip(entry.picture or (), (-math.inf, math.inf), strict=False)
        corners = entry.box or [(u * size[0], v * size[1], z) for (u, v), z in ends]
        self.low, self.high = (tuple(map(pick, *corners)) for pick in (min, max))
        self._max_margin = min(abs(a - b) / 4 for a, b in zip(*corners, strict=True))

    def margin(self, scale: float) -> float:
        """How far inside a hand must be to have entered, where a metre is `scale` units long."""
        return min(MARGIN_M * scale, self._max_margin)

    def contains(self, point: Point, inset: float = 0.0) -> bool:
        (x, y, z), low, high = point, self.low, self.high
        return (
            low[0] + inset <= x <= high[0] - inset
            and low[1] + inset <= y <= high[1] - inset
            and low[2] + inset <= z <= high[2] - inset
        )

    def depth(self, point: Point) -> float:
        """The signed distance to the nearest wall, which is positive inside."""
        sides = zip(self.low, point, self.high, strict=True)
        depths = [min(at - low, high - at) for low, at, high in sides]
        return min(depths) if min(depths) >= 0 else -math.hypot(*(d for d in depths if d < 0))


def box_at(point: Point, boxes: Sequence[BinBox]) -> BinBox | None:
    """The first box that contains the point."""
    x, y, z = point
    for box in boxes:
        low, high = box.low, box.high  # as `contains`, without a call for each hand, bin and frame
        if low[0] <= x <= high[0] and low[1] <= y <= high[1] and low[2] <= z <= high[2]:
            return box
    return None
