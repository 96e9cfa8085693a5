"""Looks for faces with BlazeFace, whether or not their bodies are in view.

The network finds a roughly upright face that is a twentieth to a half as wide as its input.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from engines.runtimes import Graph

SIDE, STRIDE = 192, 4  # pixels: the network's input, and the spacing of its anchors
ZOOMS = (1, 0.5, 2, 4)  # of the windows, against the picture's longer side
MIN_WINDOW = 100  # pixels: a face that needs a smaller window is too small to recognise
OVERLAP = 0.25  # of a window's side, at least, with its neighbour
SWEEP_S = 1.0  # seconds in which every window is searched once
HEAD_RADIUS = 0.7  # face widths
HEAD_MARGIN = 1.5  # radii, from a head's centre to the side of the square that is blurred
NEAR_LOOK, FAR_LOOK = 6, 10  # radii: the sides of the two windows that check a candidate
CHECKS_PER_WINDOW = 0.5  # further candidates are judged by their first look
MAX_FOLLOWED = 8  # faces that are looked for in every picture

# Log odds. The first is for one look, and the second for the mean of all looks at a candidate.
CANDIDATE, SURE = -0.5, 0.3
SURE_ON_BODY = 1.0  # on a trunk or limb, since hands and clothes often look like faces
NO_FACE = -1.5  # for a look that finds no candidate


class Head(NamedTuple):
    """A circle around a head, in pixels."""

    column: float
    row: float
    radius: float
    sure: bool = True  # False for what may be a hand or a pattern

    def covers(self, other: "Head") -> bool:
        """Whether blurring this head hides the other's face."""
        gap = max(abs(self.column - other.column), abs(self.row - other.row))
        return gap + other.radius / HEAD_RADIUS / 2 < HEAD_MARGIN * self.radius

    def is_like(self, other: "Head") -> bool:
        """Whether they may be one head, in two looks or in two pictures that follow each other."""
        smaller, larger = sorted((self.radius, other.radius))
        return math.dist(self[:2], other[:2]) < 1.2 * larger and larger < 3 * smaller


class FaceWindow(NamedTuple):
    """A square of the picture, in pixels. It may reach beyond the edges."""

    left: int
    top: int
    side: int
    turns: int = 0  # quarter turns anticlockwise that it gets before it is searched
    mirrored: bool = False


class FaceDetection(NamedTuple):
    """What the network found in one window."""

    head: Head
    log_odds: float
    turns: int  # its window's

    def window(self, radii: float, *, mirrored: bool = False) -> FaceWindow:
        """One that is centred on it."""
        column, row, radius, _ = self.head
        side = math.ceil(radii * radius)
        return FaceWindow(
            round(column - side / 2), round(row - side / 2), side, self.turns, mirrored
        )


class FaceSearch:
    """One camera's search: each whole picture, its parts in turn, and where faces just were."""

    def __init__(self, network: Graph) -> None:
        self._network = network
        self._next, self._t = 0, -math.inf  # the window whose turn it is, and the last search
        self._followed: list[FaceDetection] = []

    def find(
        self,
        t: float,
        image: Image.Image,
        known: Sequence[Head],
        is_on_body: Callable[[Head], bool],
        *,
        everywhere: bool = False,
    ) -> list[Head]:
        """The faces outside the `known` heads. The parts take turns, unless it is `everywhere`."""
        faces: list[FaceDetection] = []

        def is_new(face: FaceDetection) -> bool:
            return not any(head.covers(face.head) for head in (*known, *(f.head for f in faces)))

        def add(face: FaceDetection | None) -> None:
            if face and is_new(face):
                sure = face.log_odds > (SURE_ON_BODY if is_on_body(face.head) else SURE)
                faces.append(face._replace(head=face.head._replace(sure=sure)))

        for face in self._followed:
            add(self._look_again(image, face, face.window(FAR_LOOK)))
        windows = self._windows_due(math.inf if everywhere else t - self._t, image.size)
        noticed = [face for window in windows for face in self._look(image, window)]
        noticed.sort(key=lambda face: -face.log_odds)
        for count, face in enumerate(filter(is_new, noticed)):
            add(self._check(image, face) if count < CHECKS_PER_WINDOW * len(windows) else face)
        self._followed, self._t = [face for face in faces if face.head.sure][:MAX_FOLLOWED], t
        return [face.head for face in faces]

    def _windows_due(self, elapsed: float, size: tuple[int, int]) -> list[FaceWindow]:
        """The whole picture, and the parts whose turn has come in those seconds."""
        whole, *parts = _windows(size)
        first = self._next
        self._next += math.ceil(min(elapsed / SWEEP_S, 1) * len(parts))
        return [whole, *(parts[turn % len(parts)] for turn in range(first, self._next))]

    def _check(self, image: Image.Image, face: FaceDetection) -> FaceDetection:
        """The best of three looks, with their mean log odds.

        The network often takes a pattern for a face, but seldom in three different windows.
        """
        windows = face.window(NEAR_LOOK, mirrored=True), face.window(FAR_LOOK)
        looks = [face, *(self._look_again(image, face, window) for window in windows)]
        mean = sum(look.log_odds if look else NO_FACE for look in looks) / len(looks)
        return max(filter(None, looks), key=lambda look: look.log_odds)._replace(log_odds=mean)

    def _look_again(
        self, image: Image.Image, face: FaceDetection, window: FaceWindow
    ) -> FaceDetection | None:
        return next((one for one in self._look(image, window) if one.head.is_like(face.head)), None)

    def _look(self, image: Image.Image, window: FaceWindow) -> list[FaceDetection]:
        """The candidates, surest first, and one for each face."""
        left, top, side, turns, mirrored = window
        pixels = np.rot90(np.asarray(_crop(image, window)), turns)[:, :: -1 if mirrored else 1]
        planes = pixels.transpose(2, 0, 1)
        out = self._network.run({"image": np.ascontiguousarray(planes[None], "f4") / 127.5 - 1})
        logits, boxes, scale = out["logits"].ravel(), out["boxes"][0], side / SIDE
        if np.isnan(logits).any():
            raise ValueError("the network's answer is not a number")
        anchors, faces = np.flatnonzero(logits > CANDIDATE), list[FaceDetection]()
        for anchor in anchors[np.argsort(-logits[anchors])].tolist():
            row, column = divmod(anchor, SIDE // STRIDE)
            x, y, width, height = boxes[anchor, :4].tolist()
            x, y = x + (column + 0.5) * STRIDE, y + (row + 0.5) * STRIDE
            x = SIDE - x if mirrored else x
            for _ in range(turns):
                x, y = SIDE - y, x
            radius = HEAD_RADIUS * max(width, height, 1) * scale
            head = Head(left + x * scale, top + y * scale, radius, sure=False)
            if not any(face.head.covers(head) for face in faces):
                faces.append(FaceDetection(head, float(logits[anchor]), turns))
        return faces


def _crop(image: Image.Image, window: FaceWindow) -> Image.Image:
    """The network's input, which is black beyond the picture."""
    corner, scale = np.tile(window[:2], 2), SIDE / window.side
    box = (corner + window.side * np.array([0, 0, 1, 1])).clip(0, np.tile(image.size, 2))
    left, top, right, bottom = np.rint((box - corner) * scale).astype(int).tolist()
    crop, size = Image.new("RGB", (SIDE, SIDE)), (right - left, bottom - top)
    if min(size) > 0:
        part = image.resize(size, Image.Resampling.BILINEAR, tuple(box), reducing_gap=1.0)
        crop.paste(part, (left, top))
    return crop


@lru_cache
def _windows(size: tuple[int, int]) -> list[FaceWindow]:
    """The whole picture first. The others are for faces that are larger, smaller or not upright."""
    upright = [window for zoom in ZOOMS for window in _tiles(size, zoom)]
    return [*upright, *(upright[0]._replace(turns=turns) for turns in (1, 2, 3))]


def _tiles(size: tuple[int, int], zoom: float) -> list[FaceWindow]:
    """Squares that cover the picture, each `zoom` times smaller than its longer side."""
    side = round(max(size) / zoom)
    if zoom > 1 and side < MIN_WINDOW:
        return []
    lefts, tops = (
        np.linspace(0, span - side, 1 + math.ceil((span - side) / side / (1 - OVERLAP)))
        if span > side
        else [(span - side) / 2]
        for span in size
    )
    return [FaceWindow(round(left), round(top), side) for top in tops for left in lefts]
