"""Random moments, what people say is done at each, and how often the model agrees with them."""

import math
import random
import sys
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from edge.console.errors import HttpError
from edge.console.files import read_json, write_json
from edge.console.review.labels import check_action, span_at
from edge.console.review.queue import OpenedTake
from engines.errors import InputError

BATCH = 20  # moments that are drawn at once
MIN_ANSWERS = 10  # for an accuracy to be stated
Z_95 = 1.96
WHOLE = sys.float_info.max  # as the end of a take that is sampled whole


class Moment(BaseModel):
    """One question: what is this person doing at this instant?"""

    take: str  # its id
    person: str
    t: float
    sample: int  # the index of the sample that it was drawn for
    answer: str | None = None
    skipped: bool = False  # since nobody could tell

    @property
    def is_open(self) -> bool:
        return self.answer is None and not self.skipped


class SavedSamples(BaseModel):
    """The content of sample.json. Its lists only grow, so an index names an entry for good."""

    version: Literal[2] = 2
    # The takes that each sample is drawn from, with the `t` at which each ended then.
    samples: list[dict[str, float]] = [{}]
    moments: list[Moment] = []


class AccuracySample:
    """Draws moments evenly from the time that anyone was in view, and keeps their answers.

    A sample is of a fixed set of takes. Without some of them, it is still an even sample of the
    rest. It says nothing of a take that is opened later, so covering that begins a new sample.
    Answers are no labels: they are not trained on, and labels answer no moment.

    `takes` are those that can be sampled now, and `unready` the ids of those that await guesses.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()

    def draw(self, takes: Sequence[OpenedTake], unready: Collection[str], narrow: bool) -> None:
        """Draws BATCH moments from all the `takes`, or to `narrow` the sample, from its own."""
        with self._changing() as saved:
            if saved.samples[-1].keys() & unready:
                raise HttpError(409, "the model is still going through the recordings: try again")
            if not narrow and _uncovered(takes, saved.samples[-1]):
                saved.samples.append({one.take.id: _end(one) for one in _distinct(takes)})
            if not _waiting(saved, takes):  # or the request was sent twice
                saved.moments += _random_moments(takes, saved.samples[-1], len(saved.samples) - 1)

    def moment(self, number: int) -> Moment:
        return _moment(self._read(), number)

    def answers(self) -> list[str]:
        """Lists the actions that were answered, so that a new one is offered, and spelt one way."""
        return sorted({one.answer for one in self._read().moments if one.answer})

    def answer(self, number: int, action: str | None, old: str | None) -> None:
        """Replaces the answer `old`. With no `action`, nobody can tell, and it is left out."""
        if action is not None:
            check_action(action)
        with self._changing() as saved:
            moment = _moment(saved, number)
            if moment.answer not in (None, old, action):
                raise HttpError(409, f"someone else has answered “{moment.answer}” meanwhile")
            moment.answer, moment.skipped = action, action is None

    def forget(self, deleted: Collection[str]) -> None:
        """Takes these takes out of every sample."""
        with self._changing() as saved:
            for ends in saved.samples:
                for take in ends.keys() & deleted:
                    del ends[take]

    def describe(self, takes: Sequence[OpenedTake], unready: Collection[str]) -> dict[str, Any]:
        """Returns the newest sample's accuracy and questions, and the earlier ones' accuracies."""
        saved = self._read()
        *earlier, newest = (_score(saved, index, takes) for index in range(len(saved.samples)))
        return newest | {
            "waiting": _waiting(saved, takes),
            "uncovered": _uncovered(takes, saved.samples[-1]),
            "is_ready": not any(ends.keys() & unready for ends in saved.samples),
            "earlier": [score for score in reversed(earlier) if score["count"]],
            "fewest": MIN_ANSWERS,
            "batch": BATCH,
        }

    def _read(self) -> SavedSamples:
        stored = read_json(self._path, {})
        try:
            return _from_list(stored) if isinstance(stored, list) else SavedSamples(**stored)
        except ValidationError as error:
            raise InputError(
                f"{self._path} is damaged, or of a later release: restore it, or delete it"
            ) from error

    @contextmanager
    def _changing(self) -> Iterator[SavedSamples]:
        with self._lock:
            yield (saved := self._read())
            write_json(self._path, saved.model_dump())


def wilson_interval(right: int, count: int) -> tuple[float, float]:
    middle = (right + Z_95**2 / 2) / (count + Z_95**2)
    half = Z_95 * math.sqrt(right * (count - right) / count + Z_95**2 / 4) / (count + Z_95**2)
    return max(middle - half, 0), min(middle + half, 1)


def _from_list(moments: list[dict[str, Any]]) -> SavedSamples:
    """Reads an earlier release's file, which has no answers. Each batch had its own takes."""
    batches = [moments[first : first + BATCH] for first in range(0, len(moments), BATCH)]
    return SavedSamples(
        samples=[{one["take"]: WHOLE for one in batch} for batch in batches] or [{}],
        moments=[Moment(**one, sample=number // BATCH) for number, one in enumerate(moments)],
    )


def _moment(saved: SavedSamples, number: int) -> Moment:
    moment = saved.moments[number] if 0 <= number < len(saved.moments) else None
    if not moment or moment.take not in saved.samples[moment.sample]:
        raise HttpError(404, "the sample has no such moment; its recording may have been deleted")
    return moment


def _end(one: OpenedTake) -> float:
    return float((one.take.info or {}).get("end", 0))


def _random_moments(
    takes: Sequence[OpenedTake], ends: dict[str, float], sample: int
) -> Iterator[Moment]:
    spans = [
        (take.id, person, span.start, min(span.end, ends[take.id]))
        for take, guesses, _ in takes
        if take.id in ends
        for person, own in guesses.people.items()
        for span in own
        if span.start < ends[take.id]
    ]
    if not spans:
        raise InputError("first open a recording of real work that the model has not learned from")
    weights = [end - start for *_, start, end in spans]
    for take, person, start, end in random.choices(spans, weights, k=BATCH):
        yield Moment(take=take, person=person, t=random.uniform(start, end), sample=sample)


def _distinct(takes: Sequence[OpenedTake]) -> list[OpenedTake]:
    """Keeps those with people in view, and the oldest of any that show the same work."""
    kept, seen = list[OpenedTake](), set[str]()
    for one in sorted(takes, key=lambda one: one.take.started):
        if any(one.guesses.people.values()) and seen.isdisjoint(one.take.identities):
            kept.append(one)
            seen |= one.take.identities
    return kept


def _has_grown(one: OpenedTake, ends: dict[str, float]) -> bool:
    return _end(one) > ends.get(one.take.id, WHOLE)


def _uncovered(takes: Sequence[OpenedTake], ends: dict[str, float]) -> list[str]:
    """Names the work that can be sampled, but that a sample of `ends` says nothing of."""
    covered = {key for one in takes if one.take.id in ends for key in one.take.identities}
    grown = (one for one in takes if _has_grown(one, ends))
    others = (one for one in _distinct(takes) if covered.isdisjoint(one.take.identities))
    return [*(f"the rest of {one.take.title}" for one in grown), *(o.take.title for o in others)]


def _usable(
    saved: SavedSamples, index: int, takes: Sequence[OpenedTake]
) -> Iterator[tuple[int, Moment, OpenedTake]]:
    """Yields a sample's moments in these takes, each with its number."""
    covered = {one.take.id: one for one in takes if one.take.id in saved.samples[index]}
    for number, moment in enumerate(saved.moments):
        one = covered.get(moment.take)
        if moment.sample == index and one and moment.person in one.guesses.people:
            yield number, moment, one


def _waiting(saved: SavedSamples, takes: Sequence[OpenedTake]) -> list[dict[str, Any]]:
    return [
        moment.model_dump(include={"take", "person", "t"}) | {"number": number}
        for number, moment, _ in _usable(saved, len(saved.samples) - 1, takes)
        if moment.is_open
    ]


def _score(saved: SavedSamples, index: int, takes: Sequence[OpenedTake]) -> dict[str, Any]:
    """Compares a sample's answers with the guesses of the model in use."""
    right = count = skipped = 0
    for _, moment, one in _usable(saved, index, takes):
        skipped += moment.skipped
        if moment.answer is not None:
            guess = span_at(one.guesses.people[moment.person], moment.t)
            right += bool(guess and guess.action.casefold() == moment.answer.casefold())
            count += 1
    ends = saved.samples[index]
    answered = sum(one.sample == index and one.answer is not None for one in saved.moments)
    return {
        "right": right,
        "count": count,
        "skipped": skipped,
        "left_out": answered - count,
        "interval": wilson_interval(right, count) if count >= MIN_ANSWERS else None,
        "covered": [
            "the first part of " * _has_grown(one, ends) + one.take.title
            for one in takes
            if one.take.id in ends
        ],
    }
