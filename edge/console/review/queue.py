"""Chooses the moments that are most worth checking, and a random sample to measure accuracy."""

import math
import random
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from heapq import nlargest
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from edge.console.files import read_json, write_json
from edge.console.review.labels import Lanes, span_at
from edge.console.review.take import Guesses, Take
from engines.dest.card import UNKNOWN
from engines.errors import InputError
from engines.spans import Span

QUEUE_LENGTH, MAX_CANDIDATES = 20, 100  # moments that are offered, and considered in each take
REPEAT_DISCOUNT = 0.8  # for each moment of the same action that ranks higher
UNKNOWN_UNCERTAINTY, MAX_USEFUL_S = 0.7, 2.0
MIN_ANSWERS = 10  # for an accuracy to be stated
Z_95 = 1.96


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


def wilson_interval(right: int, count: int) -> tuple[float, float]:
    middle = (right + Z_95**2 / 2) / (count + Z_95**2)
    half = Z_95 * math.sqrt(right * (count - right) / count + Z_95**2 / 4) / (count + Z_95**2)
    return max(middle - half, 0), min(middle + half, 1)


class AccuracySample:
    """Moments drawn evenly from all the time that anyone was in view, in the order of drawing."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()

    def draw(self, takes: Sequence[OpenedTake], learned: Collection[str]) -> None:
        """Adds QUEUE_LENGTH moments, from takes that are not among those `learned` from."""
        spans = [
            (take.id, person, start, end)
            for take, guesses, _ in takes
            if take.id not in learned
            for person, own in guesses.people.items()
            for start, end, *_ in own
        ]
        if not spans:
            raise InputError("open a recording first that the model has not learned from")
        chosen = random.choices(spans, [end - start for *_, start, end in spans], k=QUEUE_LENGTH)
        drawn = [{"take": k, "person": p, "t": random.uniform(a, b)} for k, p, a, b in chosen]
        with self._lock:
            write_json(self._path, read_json(self._path, []) + drawn)

    def skip(self, number: int) -> None:
        """Leaves out a moment whose action nobody can tell."""
        with self._lock:
            moments = read_json(self._path, [])
            for moment in moments[number : number + 1]:
                moment["skipped"] = True
            write_json(self._path, moments)

    def describe(self, takes: Sequence[OpenedTake], learned: Collection[str]) -> dict[str, Any]:
        """Returns the accuracy so far, and the moments that wait for an answer.

        Only the answers up to the first missing one count. Later ones were checked because
        someone chose to, which is more often where the model is wrong.
        """
        usable = {one.take.id: one for one in takes if one.take.id not in learned}
        verdicts, waiting, skipped = list[bool | None](), [], 0
        for number, moment in enumerate(read_json(self._path, [])):
            if moment["take"] not in usable:
                continue
            take, guesses, checked = usable[moment["take"]]
            truth = span_at(checked.get(moment["person"], ()), moment["t"])
            guess = span_at(guesses.people.get(moment["person"], ()), moment["t"])
            if moment.get("skipped"):
                skipped += 1
            elif truth:
                verdicts.append(bool(guess and guess.action.casefold() == truth.action.casefold()))
            else:
                verdicts.append(None)
                waiting.append(moment | {"number": number, "title": take.title})
        counted = list(takewhile(lambda verdict: verdict is not None, verdicts))
        right, count = sum(map(bool, counted)), len(counted)
        return {
            "waiting": waiting,
            "right": right,
            "count": count,
            "skipped": skipped,
            "fewest": MIN_ANSWERS,
            "interval": wilson_interval(right, count) if count >= MIN_ANSWERS else None,
        }
