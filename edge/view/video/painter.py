"""Draws a person, a hand, an item or a bin on a picture, at a scale that suits its size."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageColor, ImageDraw, ImageFont

from calibration.skeleton import BONES
from edge.view.handling import Points, hand_lines
from edge.view.palette import BIN_COLOUR, CHANGE_COLOURS, SIDE_COLOURS
from edge.view.video.stick_figure import INK, JOINT_COLOURS
from engines.items.item import Pixel

# In units, each of which is the width of a bone.
CAPTION_HEIGHT, SMALL_CAPTION_HEIGHT, ITEM_RADIUS = 10, 7, 9


class Painter:
    """Draws on one picture. Joints and hands are in pixels, and items and bins from 0 to 1."""

    def __init__(self, picture: Image.Image) -> None:
        self._pen, self._size = ImageDraw.Draw(picture), picture.size
        self._unit = max(round(max(picture.size) / 320), 2)
        self._thin = max(self._unit // 2, 2)  # the width of a finger or a bin's edge

    def person(self, joints: Points, caption: str, tint: str) -> None:
        seen = np.isfinite(joints.sum(axis=1))
        if not seen.any():
            return
        for start, end in BONES:
            if seen[start] and seen[end]:
                colour = JOINT_COLOURS[end]
                self._line(joints[[start, end]], "white" if colour == INK else colour, self._unit)
        for point in self._near(joints[seen]):
            self._pen.circle(point, self._unit, "white", INK)
        above = joints[seen, 1].min() - 2 * CAPTION_HEIGHT * self._unit
        self._caption(caption, (np.median(joints[seen, 0]), above), tint, CAPTION_HEIGHT)

    def hand(self, points: Points, side: str, is_measured: bool) -> None:
        lines, width = hand_lines(points, is_measured), self._thin
        for colour, edge in (("white", 2), (SIDE_COLOURS[side], 0)):  # shows on any background
            for line in lines:
                self._line(line, colour, width + edge)
        for point in self._near(points[np.isfinite(points).all(axis=1)]) if is_measured else ():
            self._pen.circle(point, width, "white", SIDE_COLOURS[side])

    def item(self, change: str, pixel: Pixel) -> None:
        """A take's label is above its ring and a put's below, so both show at one spot."""
        centre, unit, tint = np.multiply(pixel, self._size), self._unit, CHANGE_COLOURS[change]
        self._pen.circle(centre.tolist(), ITEM_RADIUS * unit + 1, outline="white", width=unit + 2)
        self._pen.circle(centre.tolist(), ITEM_RADIUS * unit, outline=tint, width=unit)
        apart = (ITEM_RADIUS + 1 + CAPTION_HEIGHT / 2) * unit * (-1 if change == "taken" else 1)
        self._caption(change, np.add(centre, (0, apart)), tint, CAPTION_HEIGHT)

    def bin(self, name: str, corners: Sequence[Pixel]) -> None:
        (left, top), (right, bottom) = np.sort(np.multiply(corners, self._size), axis=0).tolist()
        for colour, edge in ((INK, 1), (BIN_COLOUR, 0)):  # shows on any background
            box = left - edge, top - edge, right + edge, bottom + edge
            self._pen.rectangle(box, None, colour, self._thin + 2 * edge)
        above = top - SMALL_CAPTION_HEIGHT * self._unit / 2
        self._caption(name, ((left + right) / 2, above), BIN_COLOUR, SMALL_CAPTION_HEIGHT)

    def _near(self, points: Points) -> list[tuple[float, float]]:
        """The points, of which none is so far outside that a line to it would take long to draw."""
        return [(x, y) for x, y in points.clip(-max(self._size), 2 * max(self._size)).tolist()]

    def _line(self, points: Points, colour: str, width: int) -> None:
        self._pen.line(self._near(points), colour, width)

    def _caption(self, text: str, centre: ArrayLike, tint: str, units: int) -> None:
        """Writes on a plate that is so many `units` high, and that is moved into the picture."""
        height = units * self._unit
        font = ImageFont.load_default(round(0.7 * height))
        size = np.array([self._pen.textlength(text, font) + 0.4 * height, height])
        corner = np.minimum(np.subtract(centre, size / 2), self._size - size).clip(0)
        self._pen.rounded_rectangle([*corner, *(corner + size)], self._unit, tint)
        ink = INK if sum(ImageColor.getrgb(tint)) > 450 else "white"
        self._pen.text(tuple(corner + size / 2), text, ink, font, "mm")
