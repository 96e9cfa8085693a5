"""Real pairs of crops, before and after, cut from `handling/train` to judge change classifiers.

They follow its labels, which are model-labelled, and nothing is ever trained on them.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from engines.items.classifier import Crop, resized
from engines.pose.opencv import cv2

RATE_HZ = 10
# For each scene: the side of a crop that suits its things, as a share of the picture's shorter
# side, and the seconds from an event in which its hands get clear of the spot.
SCENES = {
    "autoreba": (0.4, 1.2),
    "demodiffusion": (0.36, 3.0),
    "gmdcsa_s1": (0.24, 1.0),
    "havid": (0.24, 0.6),
    "intel_bottles": (0.75, 1.2),
    "intel_classroom": (0.25, 1.0),
    "okami": (0.42, 1.0),
    "open4dhoi": (0.28, 1.0),
    "r2r2r": (0.62, 0.9),
    "videomanip": (0.62, 1.8),
    "whirl": (0.27, 1.3),
}
# Events whose thing cannot be seen to come or go: it is inside another, or falls out of view.
UNSEEN = ("fitted", "screwed", "held bag", "bag raised", "through a hoop")
CROPS_AN_EVENT, CROPS_A_SECOND = 8, 8


class Pair(NamedTuple):
    """Two crops of one spot, and what happened between them."""

    before: Crop
    after: Crop
    truth: str  # taken, put, or what makes it neither: moved, person or light
    scene: str


def real_pairs(handling: Path) -> list[Pair]:
    clips = defaultdict(list)
    with (handling / "labels.csv").open(encoding="utf-8") as labels:
        for row in csv.DictReader(labels):
            if row["file"].startswith("train/"):
                clips[row["file"]].append(row)
    rng = np.random.default_rng(0)
    pairs: list[Pair] = []
    for file, rows in clips.items():
        clip = Clip(handling / file, rng)
        for row in rows:
            if row["event"] != "none" and not any(words in row["note"] for words in UNSEEN):
                pairs += clip.around(row)
        pairs += clip.with_empty_hands(rows)
    return pairs


class Clip:
    """A clip's frames, from which pairs are cut."""

    def __init__(self, path: Path, rng: np.random.Generator) -> None:
        self._scene, self._rng = path.parent.name, rng
        self._frames: list[Crop] = []
        with av.open(str(path)) as video:
            for frame in video.decode(video=0):
                if frame.time >= len(self._frames) / RATE_HZ - 1e-3:
                    self._frames.append(np.asarray(frame.to_ndarray(format="rgb24"), np.uint8))
        self._size = np.array(self._frames[0].shape[1::-1])
        share, self._clear_s = SCENES[self._scene]
        self._side = share * self._size.min()

    def around(self, event: dict[str, str]) -> Iterator[Pair]:
        """Pairs across an event, at varied times, sizes and centres, and one of a light dimming."""
        t, spot = float(event["t"]), self._size * (float(event["u"]), float(event["v"]))
        for _ in range(CROPS_AN_EVENT):
            times = t + self._clear_s * self._rng.uniform(0.8, 1.3, 2) * (-1, 1)
            yield self._cut(times, spot, "taken" if event["event"] == "pick" else "put")
        still = self._cut(np.array([0, 0.1]), spot, "light")
        top, bottom = self._rng.uniform(0.45, 1, 2)
        gain = np.linspace(top, bottom, len(still.after))[:, None, None]
        yield still._replace(after=(still.after * gain).astype(np.uint8))

    def with_empty_hands(self, rows: list[dict[str, str]]) -> Iterator[Pair]:
        """Pairs centred on a change, in the parts of a clip in which no thing is carried."""
        end = (len(self._frames) - 1) / RATE_HZ
        first, last = rows[0], rows[-1]
        spans = [(0.0, end, "moved")] if first["event"] == "none" else []
        if first["event"] == "pick":
            spans.append((0.0, float(first["t"]) - 0.3, "person"))
        if last["event"] == "place":
            spans.append((float(last["t"]) + 0.6, end, "person"))
        for start, stop, truth in spans:
            for _ in range(int(CROPS_A_SECOND * min(stop - start, 4)) * (stop - start > 0.4)):
                gap = min(self._clear_s * self._rng.uniform(0.8, 2), stop - start)
                times = start + self._rng.random() * (stop - start - gap) + np.array([0, gap])
                if (spot := self._a_change(times)) is not None:
                    yield self._cut(times, spot, truth)

    def _a_change(self, times: np.ndarray) -> np.ndarray | None:
        """A random pixel among those about which the two frames differ most."""
        step = 4
        before, after = (self._at(t)[::step, ::step].astype(np.float32) for t in times)
        change = cv2.blur(abs(before - after).max(2), (int(self._side / step / 3),) * 2)
        spots = np.argwhere(change > max(0.6 * change.max(), 8))
        return self._rng.choice(spots)[::-1] * step if len(spots) else None

    def _cut(self, times: np.ndarray, spot: np.ndarray, truth: str) -> Pair:
        side = int(self._side * np.exp(self._rng.uniform(-0.25, 0.4)))
        x, y = spot + self._rng.normal(0, 0.05 * side, 2)
        before, after = (
            resized(np.asarray(cv2.getRectSubPix(self._at(t), (side, side), (x, y)), np.uint8))
            for t in times
        )
        return Pair(before, after, truth, self._scene)

    def _at(self, t: float) -> Crop:
        return self._frames[int(np.clip(round(t * RATE_HZ), 0, len(self._frames) - 1))]
