"""The field's scores for action segmentation (Lea et al., CVPR 2017), pooled over recordings."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from rapidfuzz.distance import Levenshtein

from engines.dest.decoding.segments import Segment, segments

OVERLAPS = (10, 25, 50)  # percent


def matches(
    truth: Sequence[Segment], predicted: Sequence[Segment], overlap: float
) -> list[tuple[Segment, Segment]]:
    """Pairs each prediction with the true segment of its action that it overlaps most, once."""
    paired: dict[Segment, Segment] = {}
    first = 0  # both are in order, so no later prediction overlaps a true segment before this one
    for segment in predicted:
        while first < len(truth) and truth[first].end <= segment.start:
            first += 1
        last = first
        while last < len(truth) and truth[last].start < segment.end:
            last += 1
        alike = [true for true in truth[first:last] if true.action == segment.action]
        ratios = [_overlap(true, segment) for true in alike]
        if ratios and max(ratios) >= overlap:
            paired.setdefault(alike[ratios.index(max(ratios))], segment)
    return list(paired.items())


def _overlap(one: Segment, other: Segment) -> float:
    shared = min(one.end, other.end) - max(one.start, other.start)
    return shared / (max(one.end, other.end) - min(one.start, other.start))


def edit_score(truth: Sequence[str], predicted: Sequence[str]) -> float:
    """100 less the Levenshtein distance as a percentage of the longer sequence."""
    codes = {action: code for code, action in enumerate({*truth, *predicted})}
    one, other = ([codes[action] for action in order] for order in (truth, predicted))
    # The hint has it search a band about the diagonal, and widen that only as far as it must.
    distance = Levenshtein.distance(one, other, score_hint=64)
    return 100 * (1 - distance / max(len(truth), len(predicted), 1))


@dataclass
class Scoreboard:
    """Frames with no label are left out; `ignore`d actions count as no segment, on either side."""

    ignore: Collection[str] = ()
    frames: int = 0
    right: int = 0
    edits: list[float] = field(default_factory=list)
    hits: Counter[int] = field(default_factory=Counter)
    labelled: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    matched: Counter[str] = field(default_factory=Counter)  # at 50% overlap

    def add(self, truth: Sequence[str], predicted: Sequence[str]) -> list[tuple[Segment, Segment]]:
        """Takes one person's frames, and returns the segments that match at 50% overlap."""
        predicted = [g if t else "" for t, g in zip(truth, predicted, strict=True)]
        scored = [
            t == g for t, g in zip(truth, predicted, strict=True) if t and t not in self.ignore
        ]
        if not scored:
            return []
        self.frames += len(scored)
        self.right += sum(scored)
        true, found = segments(truth, self.ignore), segments(predicted, self.ignore)
        self.edits.append(edit_score([s.action for s in true], [s.action for s in found]))
        self.labelled.update(segment.action for segment in true)
        self.found.update(segment.action for segment in found)
        paired = {overlap: matches(true, found, overlap / 100) for overlap in OVERLAPS}
        self.hits.update({overlap: len(pairs) for overlap, pairs in paired.items()})
        self.matched.update(segment.action for segment, _ in paired[50])
        return paired[50]

    def scores(self) -> dict[str, float]:
        total = max(self.labelled.total() + self.found.total(), 1)
        edit = float(np.mean(self.edits or [0]))
        scores = {"accuracy": 100 * self.right / max(self.frames, 1), "edit": edit}
        scores |= {f"f1_{overlap}": 200 * self.hits[overlap] / total for overlap in OVERLAPS}
        return {name: round(score, 2) for name, score in scores.items()}
