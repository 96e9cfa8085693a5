"""A span of time in which one action is done: a label, a model's guess or a run of frames."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

EVERYONE = ""  # the `person` of a span that names nobody


class Span(NamedTuple):
    """One action, from `start` up to but not including `end`. Both are seconds, or both frames."""

    start: float
    end: float
    action: str
    person: str = EVERYONE
    line: int = 0  # in the labels file that it was read from
    checked: bool | None = None  # False for a model's guess; None where nothing says which it is
    confidence: float | None = None  # of a model's guess


def frame_spans(frames: Sequence[str], ignore: Collection[str] = ()) -> list[Span]:
    """Each run of frames that have the same action, except those unlabelled or in `ignore`."""
    spans, start = [], 0
    for action, run in groupby(frames):
        end = start + len(list(run))
        if action and action not in ignore:
            spans.append(Span(start, end, action))
        start = end
    return spans
