"""The moments that are most worth checking, and a random sample for measuring accuracy."""

import math
import random
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from heapq import nlargest
from itertools import takewhile
from pathlib import Path
from typing import Any

from edge.console.files import read_json, write_json
from edge.console.review.labels import Lanes, label_at
from edge.console.review.take import Take
from engines.dest.card import UNKNOWN
from engines.errors import InputError

OFFERED = 20
FEWEST = 10  # answers, for an accuracy to be stated
Z = 1.96  # for a 95% interval

Known = tuple[Take, dict[str, Any], Lanes]  # with the model's guesses, and what was checked


def doubtful(takes: Sequence[Known]) -> list[dict[str, Any]]:
    """The least certain guesses that nobody has checked. No action crowds the others out."""
    candidates = [
        (doubt, take, person, span)
        for take, guesses, checked in takes
        for doubt, person, span in nlargest(
            5 * OFFERED,
            (
                (_doubt(*span), person, span)
                for person, spans in guesses["people"].items()
                for span in spans
                if not label_at(checked.get(person, ()), (span[0] + span[1]) / 2)
            ),
        )
    ]
    ranked, repeats = [], Counter[str]()
    for doubt, take, person, span in sorted(candidates, key=lambda one: -one[0]):
        start, end, action, confidence = span
        moment = {"take": take.id, "title": take.title, "person": person, "t": (start + end) / 2}
        ranked.append((doubt * 0.8 ** repeats[action], moment, action, confidence))
        repeats[action] += 1
    best = nlargest(OFFERED, ranked, key=lambda one: one[0])
    return [moment | {"action": action, "confidence": sure} for _, moment, action, sure in best]


def _doubt(start: float, end: float, action: str, confidence: float) -> float:
    """A long span teaches more, up to a point."""
    return (0.7 if action == UNKNOWN else 1 - confidence) * min(end - start, 2) ** 0.5


def wilson_interval(right: int, count: int) -> tuple[float, float]:
    middle = (right + Z**2 / 2) / (count + Z**2)
    half = Z * math.sqrt(right * (count - right) / count + Z**2 / 4) / (count + Z**2)
    return max(middle - half, 0), min(middle + half, 1)


class AccuracySample:
    """Moments drawn evenly from all the time that anyone was in view, in the order of drawing."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()

    def draw(self, takes: Sequence[Known], learned: Collection[str]) -> None:
        spans = [
            (take.id, person, start, end)
            for take, guesses, _ in takes
            if take.id not in learned
            for person, own in guesses["people"].items()
            for start, end, *_ in own
        ]
        if not spans:
            raise InputError("open a recording first that the model has not learned from")
        chosen = random.choices(spans, [end - start for *_, start, end in spans], k=OFFERED)
        drawn = [{"take": k, "person": p, "t": random.uniform(a, b)} for k, p, a, b in chosen]
        with self._lock:
            write_json(self._path, read_json(self._path, []) + drawn)

    def skip(self, number: int) -> None:
        """For a moment of which nobody can tell the action."""
        with self._lock:
            moments = read_json(self._path, [])
            for moment in moments[number : number + 1]:
                moment["skipped"] = True
            write_json(self._path, moments)

    def describe(self, takes: Sequence[Known], learned: Collection[str]) -> dict[str, Any]:
        """Only the answers up to the first that is missing count. Others were checked because
        someone chose to, which is more often where the model is wrong."""
        usable = {known[0].id: known for known in takes if known[0].id not in learned}
        verdicts, waiting, skipped = list[bool | None](), [], 0
        for number, moment in enumerate(read_json(self._path, [])):
            if moment["take"] not in usable:
                continue
            take, guesses, checked = usable[moment["take"]]
            truth = label_at(checked.get(moment["person"], ()), moment["t"])
            said = label_at(guesses["people"].get(moment["person"], ()), moment["t"])
            if moment.get("skipped"):
                skipped += 1
            elif truth:
                verdicts.append(bool(said) and said[2].casefold() == truth.action.casefold())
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
            "fewest": FEWEST,
            "interval": wilson_interval(right, count) if count >= FEWEST else None,
        }
