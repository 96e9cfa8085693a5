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
SWEEP_S = 1.0  # in which every window is searched once
HEAD_RADIUS = 0.7  # face widths
HEAD_MARGIN = 1.5  # radii, from a head's centre to the side of the square that is blurred
NEAR_WINDOW, FAR_WINDOW = 6, 10  # radii: the sides of the two windows that check a candidate
CHECKS_PER_WINDOW = 0.5  # further candidates are judged by their first run
MAX_TRACKED = 8  # faces that are looked for in every picture

# Log odds. The first is for one run, and the second for the mean of all runs on a candidate.
MIN_LOG_ODDS, SURE_LOG_ODDS = -0.5, 0.3
SURE_ON_BODY_LOG_ODDS = 1.0  # on a trunk or limb, since hands and clothes often look like faces
NO_FACE_LOG_ODDS = -1.5  # for a run that finds no candidate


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

    def matches(self, other: "Head") -> bool:
        """Whether they may be one head, in two runs or in two pictures that follow each other."""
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
        """Returns a window that is centred on the face, with a side of so many radii."""
        column, row, radius, _ = self.head
        side = math.ceil(radii * radius)
        left, top = round(column - side / 2), round(row - side / 2)
        return FaceWindow(left, top, side, self.turns, mirrored)


class FaceSearch:
    """One camera's search: each whole picture, its parts in turn, and where faces just were."""

    def __init__(self, network: Graph) -> None:
        self._network = network
        self._next, self._t = 0, -math.inf  # the window whose turn it is, and the last search
        self._tracked: list[FaceDetection] = []

    def find(
        self,
        t: float,
        image: Image.Image,
        known: Sequence[Head],
        is_on_body: Callable[[Head], bool],
        *,
        everywhere: bool = False,
    ) -> list[Head]:
        """Returns the faces outside the `known` heads. `everywhere` searches all parts at once."""
        faces: list[FaceDetection] = []

        def is_new(face: FaceDetection) -> bool:
            return not any(head.covers(face.head) for head in (*known, *(f.head for f in faces)))

        def add(face: FaceDetection | None) -> None:
            if face and is_new(face):
                least = SURE_ON_BODY_LOG_ODDS if is_on_body(face.head) else SURE_LOG_ODDS
                faces.append(face._replace(head=face.head._replace(sure=face.log_odds > least)))

        for face in self._tracked:
            add(self._redetect(image, face, face.window(FAR_WINDOW)))
        windows = self._windows_due(math.inf if everywhere else t - self._t, image.size)
        candidates = [face for window in windows for face in self._detect(image, window)]
        candidates.sort(key=lambda face: -face.log_odds)
        for count, face in enumerate(filter(is_new, candidates)):
            add(self._verify(image, face) if count < CHECKS_PER_WINDOW * len(windows) else face)
        self._tracked, self._t = [face for face in faces if face.head.sure][:MAX_TRACKED], t
        return [face.head for face in faces]

    def _windows_due(self, elapsed: float, size: tuple[int, int]) -> list[FaceWindow]:
        """Returns the whole picture, and the parts whose turn has come in those seconds."""
        whole, *parts = _windows(size)
        first = self._next
        self._next += math.ceil(min(elapsed / SWEEP_S, 1) * len(parts))
        return [whole, *(parts[turn % len(parts)] for turn in range(first, self._next))]

    def _verify(self, image: Image.Image, face: FaceDetection) -> FaceDetection:
        """Runs the network on two more windows. Returns the best result, with the mean log odds.

        The network often takes a pattern for a face, but seldom in three different windows.
        """
        windows = face.window(NEAR_WINDOW, mirrored=True), face.window(FAR_WINDOW)
        runs = [face, *(self._redetect(image, face, window) for window in windows)]
        mean = sum(run.log_odds if run else NO_FACE_LOG_ODDS for run in runs) / len(runs)
        return max(filter(None, runs), key=lambda run: run.log_odds)._replace(log_odds=mean)

    def _redetect(
        self, image: Image.Image, face: FaceDetection, window: FaceWindow
    ) -> FaceDetection | None:
        return next((f for f in self._detect(image, window) if f.head.matches(face.head)), None)

    def _detect(self, image: Image.Image, window: FaceWindow) -> list[FaceDetection]:
        """Returns the candidates in a window, surest first, and one for each face."""
        left, top, side, turns, mirrored = window
        pixels = np.rot90(np.asarray(_crop(image, window)), turns)[:, :: -1 if mirrored else 1]
        planes = pixels.transpose(2, 0, 1)
        out = self._network.run({"image": np.ascontiguousarray(planes[None], "f4") / 127.5 - 1})
        logits, boxes, scale = out["logits"].ravel(), out["boxes"][0], side / SIDE
        if np.isnan(logits).any():
            raise ValueError("the network's answer is not a number")
        anchors, faces = np.flatnonzero(logits > MIN_LOG_ODDS), list[FaceDetection]()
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
    """Returns the network's input, which is black beyond the picture."""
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
    """Returns the whole picture, then windows for faces that are larger, smaller or turned."""
    upright = [window for zoom in ZOOMS for window in _tiles(size, zoom)]
    return [*upright, *(upright[0]._replace(turns=turns) for turns in (1, 2, 3))]


def _tiles(size: tuple[int, int], zoom: float) -> list[FaceWindow]:
    """Returns squares that cover the picture, each `zoom` times smaller than its longer side."""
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
