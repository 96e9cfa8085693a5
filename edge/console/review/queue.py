"""Chooses the moments that are most worth checking."""

from collections import Counter
from collections.abc import Sequence
from heapq import nlargest
from typing import Any, NamedTuple

from edge.console.review.labels import Lanes, span_at
from edge.console.review.take import Guesses, Take
from engines.dest.card import UNKNOWN
from engines.spans import Span

QUEUE_LENGTH, MAX_CANDIDATES = 20, 100  # moments that are offered, and considered in each take
REPEAT_DISCOUNT = 0.8  # for each moment of the same action that ranks higher
UNKNOWN_UNCERTAINTY, MAX_USEFUL_S = 0.7, 2.0


class OpenedTake(NamedTuple):
    """A take with the model's guesses and the spans that were checked."""

    take: Take
    guesses: Guesses
    checked: Lanes


def most_uncertain(takes: Sequence[OpenedTake]) -> list[dict[str, Any]]:
    """Lists the least certain guesses that nobody has checked, varied over the actions."""
    candidates = []
    for take, guesses, checked in takes:
        unchecked = (
            (_uncertainty(span), person, span, take)
            for person, spans in guesses.people.items()
            for span in spans
            if not span_at(checked.get(person, ()), (span.start + span.end) / 2)
        )
        candidates += nlargest(MAX_CANDIDATES, unchecked, key=lambda one: one[:3])
    ranked, repeats = [], Counter[str]()
    for uncertainty, person, span, take in sorted(candidates, key=lambda one: -one[0]):
        middle = (span.start + span.end) / 2
        moment = {"take": take.id, "title": take.title, "person": person, "t": middle}
        moment |= {"action": span.action, "confidence": span.confidence}
        ranked.append((uncertainty * REPEAT_DISCOUNT ** repeats[span.action], moment))
        repeats[span.action] += 1
    return [moment for _, moment in nlargest(QUEUE_LENGTH, ranked, key=lambda one: one[0])]


def _uncertainty(span: Span) -> float:
    """How much checking a guess would teach: more for a long one, up to MAX_USEFUL_S."""
    doubt = UNKNOWN_UNCERTAINTY if span.action == UNKNOWN else 1 - (span.confidence or 0)
    return doubt * min(span.end - span.start, MAX_USEFUL_S) ** 0.5
