"""Posture scores and lifts, by station and by step."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from edge.report.rows import Row, local, ratio
from engines.records import LiftRecord, PostureRecord, PostureSummary

HIGH_SCORES = {"reba": 8, "rula": 5}  # the scores from which each method asks for a change soon
_FIGURES = (
    "time", "duration", "rwl", "load_kg", "index", "rwl_at_most", "lifts_per_minute", "hours",
)  # fmt: skip
_HANDS = [
    (end, measure)
    for end in ("origin", "destination")
    for measure in ("horizontal", "vertical", "twist")
]


class Lift(NamedTuple):
    """A `lift` record, at a fraction of its size."""

    source: str
    person: str | None
    worker: str | None
    start: float
    seconds: float | None
    rwl: float | None
    load_kg: float | None
    lifting_index: float | None
    rwl_at_most: float | None  # where part of it was unseen
    lifts_per_minute: float | None
    hours: float | None
    hands: tuple[float | None, ...]  # _HANDS
    assumed: str

    @property
    def is_over_its_limit(self) -> bool:
        limit = self.rwl_at_most if self.rwl is None else self.rwl
        return limit is not None and (limit == 0 or (self.load_kg or 0) > limit)

    @property
    def is_unmeasured(self) -> bool:
        """Whether it has no limit, and what was seen does not show that it is over one."""
        return self.rwl is None and not self.is_over_its_limit


class Exposure:
    """The seconds at each score, with hidden parts at their worst (upper) and best (lower)."""

    def __init__(self) -> None:
        self._seconds = self._bent = 0.0
        self._upper, self._lower = (
            {method: defaultdict[int, float](float) for method in HIGH_SCORES} for _ in range(2)
        )

    def add(self, scores: PostureSummary) -> None:
        self._seconds, self._bent = self._seconds + scores["duration"], self._bent + scores["bent"]
        for sums, given in ((self._upper, scores), (self._lower, scores.get("least", scores))):
            for method, seconds_at in (("reba", given["reba"]), ("rula", given["rula"])):
                for score, seconds in seconds_at.items():
                    sums[method][int(score)] += seconds

    def row(self) -> Row:
        scored = math.fsum(self._upper["reba"].values())
        row: Row = {"seconds": self._seconds, "scored_seconds": scored}
        row["bent_share"] = ratio(self._bent, scored)
        for method, high in HIGH_SCORES.items():
            for suffix, at in (("", self._upper[method]), ("_least", self._lower[method])):
                ranked = zip(sorted(at), accumulate(at[s] for s in sorted(at)), strict=True)
                median = next((score for score, below in ranked if below >= scored / 2), None)
                time_high = math.fsum(seconds for score, seconds in at.items() if score >= high)
                row[f"{method}_median{suffix}"] = median
                row[f"{method}_max{suffix}"] = max(at, default=None)
                row[f"{method}_high_share{suffix}"] = ratio(time_high, scored)
        return row


class Strain:
    """Collects `posture` and `lift` records."""

    def __init__(self) -> None:
        self._stations = defaultdict[str, Exposure](Exposure)
        self._steps = defaultdict[tuple[str, str, str], Exposure](Exposure)
        self._worst: dict[str, tuple[int, float]] = {}  # each station's highest REBA, and when
        self._assumed = defaultdict[str, set[str]](set)
        self._lifts: list[Lift] = []

    def add_posture(self, record: PostureRecord) -> None:
        source = record["source"]
        self._stations[source].add(record)
        self._assumed[source].update(record["assumed"])
        for step in record["steps"]:
            self._steps[source, step["procedure"], step["step"]].add(step)
        highest = max(map(int, record["reba"]), default=0)
        if record["worst"] is not None and highest > self._worst.get(source, (0, 0))[0]:
            self._worst[source] = highest, record["worst"] + record["time"] - record["t"]

    def add_lift(self, record: LiftRecord) -> None:
        ends: Any = {"origin": record["origin_hands"], "destination": record["destination_hands"]}
        hands = tuple((ends[end] or {}).get(measure) for end, measure in _HANDS)
        who = sys.intern(record["source"]), record["person"], record.get("worker")
        figures = map(record.get, _FIGURES)
        assumed = sys.intern(" ".join(record["assumed"]))
        self._lifts.append(Lift._make([*who, *figures, hands, assumed]))

    def stations(self) -> Iterator[Row]:
        lifts = Counter(lift.source for lift in self._lifts)
        over = Counter(lift.source for lift in self._lifts if lift.is_over_its_limit)
        unmeasured = Counter(lift.source for lift in self._lifts if lift.is_unmeasured)
        for source in sorted({*self._stations, *lifts}):
            worst = self._worst.get(source)
            yield {
                "source": source,
                **self._stations[source].row(),
                "worst": worst and local(worst[1]),
                "lifts": lifts[source],
                "lifts_over_limit": over[source],
                "assumed": " ".join(sorted(self._assumed[source])),
                "lifts_without_limit": unmeasured[source],
            }

    def steps(self) -> list[Row]:
        """Returns a row for each step, the hardest first."""
        table = [
            {"source": source, "procedure": procedure, "step": step} | exposure.row()
            for (source, procedure, step), exposure in sorted(self._steps.items())
        ]
        return sorted(table, key=lambda r: (-(r["reba_high_share"] or 0), -(r["reba_max"] or 0)))

    def lifts(self) -> Iterator[Row]:
        """Yields those farthest over their limit first, then the unmeasured, then the rest."""

        def rank(lift: Lift) -> tuple[float, ...]:
            group = 0 if lift.is_over_its_limit else 1 if lift.is_unmeasured else 2
            limit = (lift.rwl_at_most or math.inf) if lift.rwl is None else lift.rwl
            return group, -(lift.load_kg or 0) / limit if limit else -math.inf, limit

        for lift in sorted(self._lifts, key=rank):
            yield {
                "source": lift.source,
                "person": lift.person,
                "worker": lift.worker,
                "start": local(lift.start),
                "seconds": lift.seconds,
                **{"_".join(key): value for key, value in zip(_HANDS, lift.hands, strict=True)},
                "rwl": lift.rwl,
                "load_kg": lift.load_kg,
                "index": lift.lifting_index,
                "assumed": lift.assumed,
                "rwl_at_most": lift.rwl_at_most,
                "lifts_per_minute": lift.lifts_per_minute,
                "hours": lift.hours,
            }
