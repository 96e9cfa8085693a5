"""Things that stand in rooms. Each is drawn at random, on the floor around the origin."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from engines.simulation.solids import BALL, BOX, CONE, Solid, Solids, placed, solid

_CORNERS = ((-1, -1), (-1, 1), (1, -1), (1, 1))


def block(
    x: float, y: float, low: float, high: float, across: float, through: float, shape: int = BOX
) -> Solid:
    """An upright solid, with half widths `across` along X and `through` along Y."""
    return solid(shape, (x, y, low), (x, y, high), across, through, (1, 0, 0))


def table(across: float, through: float, height: float, closed: bool = False) -> list[Solid]:
    """A table with these half widths along X and Y. A closed one hides all that is behind it."""
    top = block(0, 0, 0 if closed else height - 0.04, height, across, through)
    x, y = across - 0.04, through - 0.04
    return [top, *(block(i * x, j * y, 0, height, 0.025, 0.025) for i, j in _CORNERS)]


def _clutter(rng: Generator, across: float, through: float, on: float, most: int) -> list[Solid]:
    low, high = (-across, -through, 0.05, 0.03, 0.03), (across, through, 0.42, 0.2, 0.15)
    return [
        block(x, y, on, on + tall, wide, deep, int(rng.choice((BOX, BOX, BALL, CONE))))
        for x, y, tall, wide, deep in rng.uniform(low, high, (rng.integers(most + 1), 5))
    ]


def desk(rng: Generator) -> list[Solid]:
    across, through, height = rng.uniform((0.4, 0.25, 0.68), (1.1, 0.45, 1.0))
    parts = table(across, through, height, rng.random() < 0.35)
    if rng.random() < 0.4:  # a screen on its stand
        parts.append(block(0, 0.1, height, height + 0.2, 0.03, 0.03))
        parts.append(block(0, 0.1, height + 0.15, height + 0.5, 0.27, 0.02))
    return parts + _clutter(rng, across, through, height, 5)


def bench(rng: Generator, height: float) -> Solids:
    """A workbench whose near edge lies along X, with parts, and perhaps a carton or a shelf."""
    across, through = rng.uniform((0.5, 0.28), (1.5, 0.6))
    parts = table(across, through, height, rng.random() < 0.4)
    parts += _clutter(rng, across, 0.6 * through, height, 6)
    if rng.random() < 0.3:
        x, wide, deep, tall = rng.uniform((-0.5, 0.12, 0.1, 0.1), (0.5, 0.25, 0.18, 0.3))
        for i in (-1, 1):
            parts.append(block(x + i * wide, 0, height, height + tall, 0.008, deep))
            parts.append(block(x, i * deep, height, height + tall, wide, 0.008))
    if rng.random() < 0.25:  # a shelf along the back
        level = height + rng.uniform(0.3, 0.7)
        shelf = [block(0, 0, level - 0.03, level, across, 0.15)]
        shelf += _clutter(rng, across, 0.05, level, 4)
        parts += map(tuple, placed(shelf, (0, through, 0)))
    return placed(parts, (0, through, 0))


def shelves(rng: Generator) -> list[Solid]:
    across, through, height = rng.uniform((0.25, 0.15, 1.0), (1.0, 0.3, 2.3))
    parts = table(across, through, height)
    for level in np.arange(0.1, height - 0.2, rng.uniform(0.3, 0.6)):
        parts.append(block(0, 0, level - 0.03, level, across, through))
        parts += _clutter(rng, across * 0.8, through / 2, level, 4)
    return parts


def chair(rng: Generator) -> list[Solid]:
    half, seat, back = rng.uniform((0.2, 0.4, 0.8), (0.3, 0.55, 1.25))
    shape = int(rng.choice((BOX, BALL, CONE)))
    parts = [
        block(0, 0, seat - 0.08, seat, half, half),
        block(0, -half, seat, back, half, 0.05, shape),
    ]
    if rng.random() < 0.5:
        return parts + table(half, half, seat)
    parts += [block(0, 0, 0.05, seat, 0.03, 0.03), block(0, -half, seat, back + 0.1, 0.04, 0.02)]
    parts += [solid(CONE, (0, 0, 0.1), (i * half, j * half, 0.03), 0.025) for i, j in _CORNERS]
    return parts + [block(i * half, 0, seat + 0.17, seat + 0.22, 0.03, 0.17) for i in (-1, 1)]


def stack(rng: Generator) -> list[Solid]:
    """Cartons, drums or sacks, one on another."""
    least, most = (-0.1, -0.1, 0.2, 0.1, 0.1), (0.1, 0.1, 0.7, 0.35, 0.3)
    parts, low = [], 0.0
    for _ in range(rng.integers(1, 5)):
        x, y, tall, across, through = rng.uniform(least, most)
        shape = int(rng.choice((BOX, BOX, BALL, CONE)))
        parts.append(block(x, y, low, low + tall, across, through, shape))
        low += tall * 0.9
    return parts


def column(rng: Generator) -> list[Solid]:
    """A pillar, cabinet, door or partition."""
    height, across, through = rng.uniform((1.2, 0.08, 0.02), (2.6, 0.55, 0.3))
    return [block(0, 0, 0, height, across, through, int(rng.choice((BOX, BOX, CONE))))]


def stand(rng: Generator) -> list[Solid]:
    """A pole or tripod that bears a lamp, a board or coats."""
    height, foot = rng.uniform((0.9, 0.05), (1.9, 1.0))
    parts = [block(0, 0, foot, height, 0.025, 0.025, CONE)]
    parts += [solid(CONE, (0, 0, foot), (i * 0.25, j * 0.25, 0), 0.02) for i, j in _CORNERS]
    low, high = (-0.15, -0.15, 0.15, 0.08, 0.03), (0.15, 0.15, 1.0, 0.3, 0.15)
    for x, y, drop, across, through in rng.uniform(low, high, (rng.integers(1, 4), 5)):
        parts.append(block(x, y, height - drop, height, across, through, int(rng.integers(3))))
    return parts


def plant(rng: Generator) -> list[Solid]:
    height, spread = rng.uniform((0.7, 0.1), (1.9, 0.3))
    parts = [block(0, 0, 0, 0.35, 0.17, 0.17, CONE), block(0, 0, 0, height, 0.02, 0.02, CONE)]
    for _ in range(rng.integers(8, 25)):
        start = np.array((*rng.normal(0, spread / 2, 2), rng.uniform(0.4, height)))
        end = start + rng.normal(0, spread, 3)
        parts.append(solid(BALL, start, end, *rng.uniform(0.02, 0.12, 2)))
    return parts


def machine(rng: Generator) -> list[Solid]:
    """A base and a mast with jointed arms, as a robot, a hoist or a drill has."""
    base, half, height, mast = rng.uniform((0.15, 0.15, 0.8, 0.03), (0.8, 0.38, 1.7, 0.2))
    first, second, third = (int(shape) for shape in rng.integers(3, size=3))
    top, across, through = rng.uniform((0.05, 0.04, 0.04), (0.3, 0.22, 0.22))
    parts = [
        block(0, 0, 0, base, half, half * rng.uniform(0.7, 1.2), CONE if first == BALL else first),
        block(0, 0, base / 2, height, mast, mast * rng.uniform(0.5, 1.2), second),
        block(0, 0, height - 0.05, height + top, across, through, third),
    ]
    for _ in range(rng.integers(3)):
        start, radius = np.array((0, 0, rng.uniform(base, height))), rng.uniform(0.025, 0.09)
        for step in rng.normal(0, 0.23, (rng.integers(1, 4), 3)):
            parts.append(solid(int(rng.choice((BOX, CONE))), start, start + step, radius))
            start = start + step
    return parts + _clutter(rng, half / 2, half / 2, base, 3)


def heap(rng: Generator) -> list[Solid]:
    """Odd things piled or hung at every angle: bags, coats, cables and tools."""
    height, spread = rng.uniform((0.6, 0.08), (2.0, 0.4))
    parts = []
    for _ in range(rng.integers(5, 22)):
        start = np.array((*rng.normal(0, spread, 2), rng.uniform(0, height)))
        end = start + rng.normal(0, (0.15, 0.15, 0.3))
        parts.append(solid(int(rng.integers(3)), start, end, *rng.uniform(0.02, 0.2, 2)))
    return parts


KINDS: tuple[Callable[[Generator], list[Solid]], ...] = (
    desk, shelves, chair, stack, column, stand, plant, machine, heap,
)  # fmt: skip


def random_piece(rng: Generator) -> Solids:
    return np.array(KINDS[rng.integers(len(KINDS))](rng))
