"""A drawn bench, at which a gloved arm takes a box and puts it down. Nobody's body is in view."""

from itertools import cycle
from typing import NamedTuple

import numpy as np

from engines.pose.opencv import cv2
from tests.support.cameras.videos import write_video

WIDTH, HEIGHT, RATE = 640, 360, 10
LEFT, RIGHT, AWAY = (0.3, 0.62), (0.7, 0.62), (0.5, -0.35)  # from 0 to 1 across and down
BOX_PX, BENCH_M, BOX_M, ARM_M = 24, 1.2, 1.12, 1.0  # half the box's side, and three depths


class Key(NamedTuple):
    """Where the fingertips are at one time, and whether they hold the box from then on."""

    t: float
    place: tuple[float, float]
    holds: bool = False


# The box starts at LEFT in each of these.
TAKEN_AT, PUT_AT = 2.2, 3.6
_REACH = [Key(0, AWAY), Key(0.8, AWAY), Key(1.7, LEFT)]
MOVE = [
    *_REACH,
    Key(TAKEN_AT, LEFT, True),
    Key(2.6, (0.34, 0.36), True),
    Key(3.2, (0.66, 0.36), True),
    Key(PUT_AT, RIGHT),
    Key(4.1, RIGHT),
    Key(5.0, AWAY),
    Key(6.0, AWAY),
]
TOUCH = [*_REACH, Key(2.6, LEFT), Key(3.5, AWAY), Key(5.0, AWAY)]
SLIDE = [*_REACH, Key(2.2, LEFT, True), Key(4.1, RIGHT), Key(4.5, RIGHT), *MOVE[-2:]]


def frames(keys=MOVE, box_shows=True, heap=False):
    """Yields each frame's time, colour, depth in metres, and the fingertips' pixel.

    A box that does not show is in the depth alone, as if it were of the bench's own colour.
    With a `heap`, it lies on many of its like.
    """
    rng, size = np.random.default_rng(0), np.array([WIDTH, HEIGHT])
    grain = cv2.resize(rng.normal(0, 5, (90, 20, 1)), (WIDTH, HEIGHT))[..., None]
    bench = (np.array([196, 178, 150]) + grain).astype(np.uint8)
    for x, y in LEFT * size + rng.integers(-70, 70, (60 * heap, 2)):
        _draw_box(bench, int(x), int(y))
    box, times = LEFT * size, [key.t for key in keys]
    noise = cycle(rng.integers(0, 3, (3, *bench.shape), np.uint8))
    for t in np.arange(round(times[-1] * RATE) + 1) / RATE:
        tip = [
            np.interp(t, times, axis) for axis in zip(*(k.place for k in keys), strict=True)
        ] * size
        if t and keys[np.searchsorted(times, t) - 1].holds:
            box = tip
        colour, depth = bench.copy(), np.full((HEIGHT, WIDTH), BENCH_M, np.float32)
        x, y = np.rint(box).astype(int)
        depth[y - BOX_PX : y + BOX_PX, x - BOX_PX : x + BOX_PX] = BOX_M
        if box_shows:
            _draw_box(colour, x, y)
        _draw_arm(depth, tip, ARM_M, ARM_M)
        _draw_arm(colour, tip, (60, 110, 200), (70, 74, 84))
        noisy = cv2.GaussianBlur(colour, (3, 3), 0) + next(noise)
        yield float(t), noisy, depth, tip


def write_clip(path, keys=MOVE):
    return write_video(path, (colour for _, colour, _, _ in frames(keys)), rate=RATE)


def _draw_box(image, x, y):
    r = BOX_PX
    cv2.rectangle(image, (x - r, y - r), (x + r, y + r), (190, 40, 35), -1)
    cv2.rectangle(image, (x - r, y - r), (x + r, y - r + 9), (225, 80, 70), -1)
    cv2.rectangle(image, (x - 14, y + 2), (x + 14, y + 17), (240, 235, 225), -1)
    for stripe in range(-10, 12, 7):
        cv2.line(image, (x + stripe, y + 5), (x + stripe, y + 14), (30, 30, 30), 2)


def _draw_arm(image, tip, glove, sleeve):
    def line(start, end, colour, width):
        ends = np.rint([tip + start, tip + end]).astype(int).tolist()
        cv2.line(image, *ends, colour, width)

    line((0, -95), (10, -500), sleeve, 46)
    line((0, -85), (0, -58), glove, 46)
    for across in (-16, -5, 6, 17):
        line((across, -50), (across * 1.1, -14 - abs(across) / 3), glove, 9)
    line((-20, -72), (-33, -32), glove, 10)
