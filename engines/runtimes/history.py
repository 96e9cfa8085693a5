"""Each person's past, which is kept outside the graph. history.cu does the same on a GPU."""

import numpy as np

from engines.dest.card import Card
from engines.dest.shape import BLOCK, HEAD
from engines.runtimes import Ages, Floats, Slots, Tensors


class RingHistory:
    """A temporal layer's ring holds its last 2 × dilation inputs, each at `age % size`.

    A DSTI layer's `products` and a linear attention's `pairs` are summed over each finished block
    and over the one under way, each at `block % (blocks + 1)`.
    """

    def __init__(self, card: Card) -> None:
        shape, places = card.shape, card.shape.blocks + 1
        self.starts = np.cumsum([0, *shape.dilations]) * 2  # and the last ring's end
        self.rings = np.zeros((0, self.starts[-1], shape.channels), np.float32)
        self.products = np.zeros(
            (0, places, shape.layers - 1, len(card.layout), shape.channels), np.float32
        )
        self.pairs = np.zeros((0, places, shape.attending, shape.channels, HEAD + 1), np.float32)
        self._sizes = np.diff(self.starts)[:, None]
        self._back = self._sizes // [1, 2]  # (layers, 2): how many steps old each tap is

    def reserve(self, people: int) -> None:
        self.rings, self.products, self.pairs = (
            _grown(part, people) for part in (self.rings, self.products, self.pairs)
        )

    def recall(self, slots: Slots, ages: Ages) -> Tensors:
        """These people's past, as all of the graph's inputs except the features."""
        then = ages[:, None, None] - self._back
        taps = self.rings[slots[:, None, None], self.starts[:-1, None] + then % self._sizes]
        taps[then < 0] = 0
        past = {"taps": taps, "memory": _total(self.products, slots, ages, under_way=False)}
        if self.pairs.size:
            past["context"] = _total(self.pairs, slots, ages, under_way=True)
        return past

    def remember(self, slots: Slots, ages: Ages, outputs: Tensors) -> None:
        rows = self.starts[:-1] + ages[:, None] % self._sizes[:, 0]
        self.rings[slots[:, None], rows] = outputs["columns"]
        place, new = ages // BLOCK % self.products.shape[1], ages % BLOCK == 0
        for name, sums in ("products", self.products), ("pairs", self.pairs):
            if sums.size:
                sums[slots[new], place[new]] = 0
                sums[slots, place] += outputs[name]


def _total(sums: Floats, slots: Slots, ages: Ages, under_way: bool) -> Floats:
    """Sums each person's finished blocks, oldest first, and the one `under_way` if asked."""
    total, places = np.zeros((len(slots), *sums.shape[2:]), np.float32), sums.shape[1]
    for person, (slot, age) in enumerate(zip(slots.tolist(), ages.tolist(), strict=True)):
        end = -(-age // BLOCK) if under_way else age // BLOCK
        for block in range(max(age // BLOCK - places + 1, 0), end):
            total[person] += sums[slot, block % places]
    return total


def _grown(array: Floats, people: int) -> Floats:
    """A copy with room for `people`. Its new pages take memory only once they are written."""
    larger = np.zeros((max(people, len(array)), *array.shape[1:]), np.float32)
    larger[: len(array)] = array
    return larger
