"""The time in which sources were `degraded`, and how much of it counts against their coverage."""

from collections.abc import Iterable, Sequence

import numpy as np

from nodes.storage.journal import Degradation


def merge_degradations(spans: Iterable[Degradation]) -> list[Degradation]:
    """Joins the pieces into which the journal cuts a long span, and sorts the oldest first."""
    joined: list[Degradation] = []
    for span in sorted(spans, key=lambda span: (span.source, span.since)):
        last = joined[-1] if joined else None
        if last and (last.source, last.until, last.why) == (span.source, span.since, span.why):
            joined[-1] = last._replace(until=span.until, lost=last.lost + span.lost)
        else:
            joined.append(span)
    return sorted(joined, key=lambda span: span.since)


def outside_gaps(
    spans: Sequence[Degradation], gaps: Sequence[tuple[float, float]]
) -> tuple[float, float]:
    """Returns one source's degraded seconds outside its `gaps`, and how many of them were lost."""
    since, until, lost = np.array([(s.since, s.until, s.lost) for s in spans]).reshape(-1, 3).T
    overlap = np.zeros(len(spans))
    for first, last in gaps:
        overlap += (np.minimum(until, last) - np.maximum(since, first)).clip(min=0)
    seconds, lost = ((each - overlap).clip(min=0).sum() for each in (until - since, lost))
    return float(seconds), float(lost)
