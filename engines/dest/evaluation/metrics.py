"""The field's scores for action segmentation (Lea et al., CVPR 2017), pooled over recordings."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from rapidfuzz.distance import Levenshtein

from engines.spans import Span, frame_spans

OVERLAPS = (10, 25, 50)  # percent


def matches(
    truth: Sequence[Span], predicted: Sequence[Span], overlap: float
) -> list[tuple[Span, Span]]:
    """Pairs each prediction with the true segment of its action that it overlaps most, once."""
    paired: dict[Span, Span] = {}
    first = 0  # both are in order, so no later prediction overlaps a true segment before this one
    for segment in predicted:
        while first < len(truth) and truth[first].end <= segment.start:
            first += 1
        last = first
        while last < len(truth) and truth[last].start < segment.end:
            last += 1
        candidates = [true for true in truth[first:last] if true.action == segment.action]
        ratios = [_iou(true, segment) for true in candidates]
        if ratios and max(ratios) >= overlap:
            paired.setdefault(candidates[ratios.index(max(ratios))], segment)
    return list(paired.items())


def _iou(one: Span, other: Span) -> float:
    shared = min(one.end, other.end) - max(one.start, other.start)
    return shared / (max(one.end, other.end) - min(one.start, other.start))


def edit_score(truth: Sequence[str], predicted: Sequence[str]) -> float:
    """Returns 100 less the Levenshtein distance as a percentage of the longer sequence."""
    codes = {action: code for code, action in enumerate({*truth, *predicted})}
    one, other = ([codes[action] for action in order] for order in (truth, predicted))
    # The hint has it search a band about the diagonal, and widen that only as far as it must.
    distance = Levenshtein.distance(one, other, score_hint=64)
    return 100 * (1 - distance / max(len(truth), len(predicted), 1))


@dataclass
class Scoreboard:
    """Accumulates the scores. Unlabelled frames, and segments of `ignore`, are left out."""

    ignore: Collection[str] = ()
    frames: int = 0
    right: int = 0
    edits: list[float] = field(default_factory=list)
    hits: Counter[int] = field(default_factory=Counter)
    labelled: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    matched: Counter[str] = field(default_factory=Counter)  # at 50% overlap

    def add(self, truth: Sequence[str], predicted: Sequence[str]) -> list[tuple[Span, Span]]:
        """Takes one person's frames, and returns the segments that match at 50% overlap."""
        predicted = [g if t else "" for t, g in zip(truth, predicted, strict=True)]
        pairs = zip(truth, predicted, strict=True)
        scored = [t == g for t, g in pairs if t and t not in self.ignore]
        if not scored:
            return []
        self.frames += len(scored)
        self.right += sum(scored)
        true, found = frame_spans(truth, self.ignore), frame_spans(predicted, self.ignore)
        self.edits.append(edit_score([s.action for s in true], [s.action for s in found]))
        self.labelled.update(segment.action for segment in true)
        self.found.update(segment.action for segment in found)
        paired = {overlap: matches(true, found, overlap / 100) for overlap in OVERLAPS}
        self.hits.update({overlap: len(pairs) for overlap, pairs in paired.items()})
        self.matched.update(segment.action for segment, _ in paired[50])
        return paired[50]

    def counts(self) -> dict[str, dict[str, float]]:
        """Returns each action's segments labelled, its segments found, and its F1@50."""
        return {
            action: {
                "labelled": self.labelled[action],
                "found": self.found[action],
                "f1_50": round(200 * self.matched[action] / segments, 2),
            }
            for action, segments in sorted((self.labelled + self.found).items())
        }

    def count_errors(self) -> dict[str, float]:
        """Returns the percentage by which each labelled action was found too often."""
        labelled = sorted(self.labelled.items())
        return {action: round(100 * (self.found[action] - n) / n, 2) for action, n in labelled}

    def scores(self) -> dict[str, float]:
        total = max(self.labelled.total() + self.found.total(), 1)
        edit = float(np.mean(self.edits or [0]))
        scores = {"accuracy": 100 * self.right / max(self.frames, 1), "edit": edit}
        scores |= {f"f1_{overlap}": 200 * self.hits[overlap] / total for overlap in OVERLAPS}
        return {name: round(score, 2) for name, score in scores.items()}
