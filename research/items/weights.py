"""Fits the weights of the item detector's evidence, and scores them on scenes left out.

python -m research.items.weights DATA/handling/train

Each subfolder is a scene. Every clip is also played backwards, where each take is a put.
"""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from calibration.poses import Poses
from edge.commands.models.eval import describe_items
from engines.items.candidates import ItemCandidate, search
from engines.items.change import ItemChange
from engines.items.classifier import ChangeClassifier
from engines.items.detector import SEARCH_INTERVAL_S, ItemDetector
from engines.items.evaluation.metrics import score_items
from engines.items.evidence import ItemEvidence
from engines.items.frames.history import FrameHistory
from engines.pose.finder import View
from engines.runtimes.graph import open_graph
from nodes.capture.cameras.video.source import VideoSource
from nodes.files.labels.items import ItemLabel, read_item_labels
from nodes.offline import process

Frames = Sequence[tuple[View, Poses]]

RATE = 10.0  # frames a second, as with the bundled action model
# A candidate is an example of a label within the first distance and time, and an example of
# nothing within the second, where it may be a part of the thing or a late sighting.
RIGHT, DOUBTFUL = (0.09, 0.9), (0.2, 1.5)
MAX_EXAMPLES, LABEL_WEIGHT = 5, 3.0  # of one label, and what they weigh together
BACKWARDS_WEIGHT = 0.5
L2 = 8.0  # on the weights of the standardised evidence
# The clips hardly show a thing that moves with no hand at it, so they would not teach this.
MAX_WEIGHTS = {"hand_cost": -0.8}

_open_once = cache(open_graph)


class Example(NamedTuple):
    """One candidate, with whether it is real."""

    evidence: ItemEvidence
    is_real: bool
    weight: float


def read_frames(clip: Path) -> Frames:
    source = VideoSource(name="clip", path=clip, speed=None).for_model(RATE)
    packets = (one for output in process([source], None, items=False) for one in output.packets)
    return [(one.estimate.view, one.poses) for one in packets if one.estimate and one.poses]


def candidates_in(frames: Frames) -> Iterator[ItemCandidate]:
    """Yields every candidate, as the detector would find them if it published none."""
    history, searched = FrameHistory(), -math.inf
    classifier = ChangeClassifier(opener=_open_once)
    for view, poses in frames:
        final = view is frames[-1][0]
        if (history.add(view, poses) and view.t - searched >= SEARCH_INTERVAL_S) or final:
            searched = view.t
            yield from search(history, classifier, (), final=final)


def examples_of(
    candidates: Sequence[ItemCandidate], labels: Sequence[ItemLabel], weight: float
) -> Iterator[Example]:
    def is_near(one: ItemCandidate, label: ItemLabel, within: tuple[float, float]) -> bool:
        gaps = math.dist(one.item.pixel, label.pixel), abs(one.item.t - label.t)
        return one.item.change == label.change and all(np.less(gaps, within))

    for label in labels:
        right = [one.evidence for one in candidates if is_near(one, label, RIGHT)]
        best = sorted(right, key=lambda evidence: -evidence.classifier)[:MAX_EXAMPLES]
        yield from (Example(one, True, weight * LABEL_WEIGHT / len(best)) for one in best)
    for one in candidates:
        if not any(is_near(one, label, DOUBTFUL) for label in labels):
            yield Example(one.evidence, False, weight)


def examples_both_ways(frames: Frames, labels: Sequence[ItemLabel]) -> list[Example]:
    end = frames[-1][0].t
    backwards = [(replace(view, t=end - view.t), poses) for view, poses in reversed(frames)]
    opposite = [
        ItemLabel("put" if kind == "taken" else "taken", end - t, at) for kind, t, at in labels
    ]
    return [
        *examples_of(list(candidates_in(frames)), labels, 1.0),
        *examples_of(list(candidates_in(backwards)), opposite, BACKWARDS_WEIGHT),
    ]


def fit(examples: Sequence[Example]) -> ItemEvidence:
    """Returns the weights of a logistic regression, to two decimals."""
    evidence, is_real, weights = map(np.array, zip(*examples, strict=True))
    penalty = L2 * evidence.var(axis=0)  # which is 0 for the constant

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = evidence @ w
        value = weights @ (np.logaddexp(0, log_odds) - is_real * log_odds) + penalty @ w**2 / 2
        return value, (weights * (expit(log_odds) - is_real)) @ evidence + penalty * w

    bounds = [(None, MAX_WEIGHTS.get(name)) for name in ItemEvidence._fields]
    fitted = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, tol=1e-12)
    return ItemEvidence(*fitted.x.round(2).tolist())


def fit_without(scene: Path, examples: Mapping[Path, Sequence[Example]]) -> ItemEvidence:
    return fit([one for clip, own in examples.items() if clip.parent != scene for one in own])


def detect(frames: Frames, weights: ItemEvidence) -> list[ItemChange]:
    detector = ItemDetector(opener=_open_once, weights=weights)
    return [item for frame in frames for item in detector.update(*frame)] + detector.finish()


def main(folder: Path) -> None:
    labels = read_item_labels(sorted(folder.glob("*/*.mp4")))
    examples = {clip: examples_both_ways(read_frames(clip), own) for clip, own in labels.items()}
    print("WEIGHTS =", fit_without(folder, examples))
    results = {
        str(clip.relative_to(folder)): (
            own,
            detect(read_frames(clip), fit_without(clip.parent, examples)),
        )
        for clip, own in labels.items()
    }
    print("With each clip's scene left out:", *describe_items(score_items(results)), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
