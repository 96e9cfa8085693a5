"""How far a source's cameras have got in looking for items, which are known only after a delay."""

import math
from dataclasses import dataclass

from engines.items.change import MAX_DELAY_S

# After a hand has left a spot, by which any item there has come. A station needs the margin.
ITEM_DELAY_S = MAX_DELAY_S + 0.3


@dataclass(slots=True)
class ItemWatch:
    """The span of time in which items have been looked for without a break."""

    since: float = math.inf  # infinite while nothing looks
    now: float = -math.inf  # the newest frame's time

    @property
    def is_on(self) -> bool:
        return self.since != math.inf

    def has_settled(self, left_at: float) -> bool:
        """Whether it is too late for an item from a spot that a hand left at this time."""
        return self.now >= left_at + ITEM_DELAY_S - 1e-6
