"""BlazePose's two networks: one notices faces, and one finds a person's landmarks in a crop."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT, MIRRORED
from engines.pose.blazepose import model_files
from engines.pose.finder import TRUNK
from engines.pose.images import warp
from engines.pose.proposals import Roi
from engines.runtimes import Graph, Tensors
from engines.runtimes.graph import open_graph

Image = NDArray[np.uint8]  # (height, width, 3) RGB

DETECTOR_SIDE, CROP_SIDE = 224, 256  # pixels
FOUND, FOLLOWED = 0.95, 0.5  # the landmark network's score that it takes to begin, and to go on
SURE = 0.99  # a score that is seldom wrong
VISIBLE = 0.8  # the confidence that some joint of the trunk must have

# Each standard joint is midway between two landmarks.
PAIRS = np.array(
    [
        (23, 24),
        (11, 12),
        (7, 8),
        *((i, i) for i in (11, 13, 15, 12, 14, 16, 23, 25, 27, 24, 26, 28)),
    ]
)
ANCHORS = np.array(
    [
        ((column + 0.5) / cells * DETECTOR_SIDE, (row + 0.5) / cells * DETECTOR_SIDE)
        for cells, each in ((28, 2), (14, 2), (7, 6))
        for row, column, _ in np.ndindex(cells, cells, each)
    ]
)


class SearchWindow(NamedTuple):
    """An upright square of the image, in pixels. It may reach beyond the edges."""

    column: float  # of its centre
    row: float
    side: float

    @staticmethod
    def around(image: Image) -> SearchWindow:
        height, width, _ = image.shape
        return SearchWindow((width - 1) / 2, (height - 1) / 2, max(width, height))

    def crop(self, side: int) -> NDArray[np.float64]:
        """(2, 3): from a square of `side` pixels to the image."""
        step = self.side / side
        return np.c_[np.eye(2) * step, np.subtract(self[:2], step * (side - 1) / 2)]


class Face(NamedTuple):
    """What the detector noticed."""

    roi: Roi  # where the body should be
    log_odds: float


@dataclass(frozen=True)
class Landmarks:
    """What the landmark network made of one crop, with a row for each of the STANDARD joints."""

    score: float  # the chance that it holds a person
    pixels: NDArray[np.float64]  # (15, 2) in the whole image, or beyond it
    confidence: NDArray[np.float32]  # (15,) the chance that the joint is in the crop and not hidden
    body: NDArray[np.float64]  # (15, 3) metres from the hips: the image's right, down, and away
    roi: Roi  # where to look next
    to_image: NDArray[np.float64]  # (2, 3) from the crop
    mask: NDArray[np.float32] | None  # (CROP_SIDE, CROP_SIDE) logits

    def inside(self, image: Image) -> NDArray[np.bool_]:
        """(15,) whether each joint is within the image."""
        columns, rows = self.pixels.T + 0.5
        return (columns > 0) & (columns < image.shape[1]) & (rows > 0) & (rows < image.shape[0])

    def shows_head(self, image: Image) -> bool:
        """Without it, the network cannot tell a front from a back, nor so left from right."""
        return bool(self.inside(image)[JOINT["head"]])


class Networks:
    """Runs BlazePose on parts of images. It keeps nothing from one call to the next."""

    def __init__(
        self,
        runtime: str,
        folder: Path | None = None,
        masks: bool = False,
        opener: Callable[[Path, str], Graph] = open_graph,
    ) -> None:
        self._detector, self.landmarker = (
            opener(model_files.graph(name, folder), runtime)
            for name in ("detector", "segmenter" if masks else "landmarker")
        )

    def detect(self, image: Image, window: SearchWindow, least: float = 0.0) -> Iterator[Face]:
        """Surest first, down to log odds of `least`.

        The boxes are around faces, and those that overlap are averaged.
        """
        to_image = window.crop(DETECTOR_SIDE)
        out = self._detector.run({"image": warp(image, DETECTOR_SIDE, to_image, -1.0)[None]})
        logits, boxes = out["logits"].ravel().copy(), out["boxes"].reshape(-1, 6, 2).copy()
        left_over = np.flatnonzero(logits > least)
        while len(left_over):
            centres, sizes = boxes[left_over, 0] + ANCHORS[left_over], boxes[left_over, 1]
            best = logits[left_over].argmax()
            reach = (sizes + sizes[best]) / 2 - abs(centres - centres[best])
            shared = np.minimum(reach, np.minimum(sizes, sizes[best])).clip(min=0).prod(axis=1)
            same = shared > 0.3 * (sizes.prod(axis=1) + sizes[best].prod() - shared)
            same[best] = True
            group, left_over = left_over[same], left_over[~same]
            points = boxes[group, 2:4] + ANCHORS[group, None] - 0.5
            middle = np.average(points, axis=0, weights=_sigmoid(logits[group]))
            roi = Roi(*(middle @ to_image[:, :2].T + to_image[:, 2]))
            yield Face(roi, float(logits[group].max()))

    def look(self, places: Sequence[tuple[Image, Roi]]) -> list[Landmarks]:
        """At all of them in one batch."""
        crops = [(image, roi.crop(CROP_SIDE)) for image, roi in places]
        batch = [{"image": warp(image, CROP_SIDE, crop, 0.0)[None]} for image, crop in crops]
        answers = self.landmarker.run_all(batch)
        return [_read(out, crop) for out, (_, crop) in zip(answers, crops, strict=True)]

    def second_opinion(self, image: Image, found: Landmarks) -> tuple[float, float]:
        """The score of the same place in a mirror, and the radii by which its joints then differ.

        The network can be sure of a bedpost or a hand, but seldom of the same one both ways round.
        """
        crop = found.roi.crop(CROP_SIDE) @ [[-1, 0, CROP_SIDE - 1], [0, 1, 0], [0, 0, 1]]
        again = _read(self.landmarker.run({"image": warp(image, CROP_SIDE, crop, 0.0)[None]}), crop)
        shown = found.inside(image) * found.confidence + 1e-6
        gaps = (found.pixels - pixels for pixels in (again.pixels, again.pixels[MIRRORED]))
        gap = min(np.average(np.linalg.norm(each, axis=1), weights=shown) for each in gaps)
        return again.score, float(gap) / max(found.roi.radius, 1)


def _read(out: Tensors, to_image: NDArray[np.float64]) -> Landmarks:
    landmarks, turn = out["landmarks"].reshape(-1, 5), to_image[:, :2]
    pixels = (landmarks[:, :2] - 0.5) @ turn.T + to_image[:, 2]
    confidence = _sigmoid(landmarks[:, 3:].min(axis=1))[PAIRS].mean(axis=1)
    body = out["world"].reshape(-1, 3)[PAIRS].mean(axis=1).astype(np.float64)
    body[:, :2] = body[:, :2] @ turn.T / max(np.hypot(*turn[0]), 1e-9)
    return Landmarks(
        # On a blank wall it can be sure of a person, and yet see no part of them.
        out["score"].item() if confidence[TRUNK].max() > VISIBLE else 0.0,
        pixels[PAIRS].mean(axis=1),
        confidence,
        body,
        Roi(pixels[33], pixels[34]),
        to_image,
        out["mask"][0, 0].copy() if "mask" in out else None,
    )


def _sigmoid(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    return (1 + np.tanh(logits / 2)) / 2
