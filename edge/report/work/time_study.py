"""How long the cycles of each procedure, their steps and the pauses between those took."""

import math
import sys
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edge.report.rows import Row, local, ratio
from edge.report.work.handling import CHANGES, HandlingFigures
from engines.records import NORMAL_ENDINGS, CycleRecord, is_partly_seen
from engines.work.marks.keys import names_a_worker

MIN_PAUSE_S = 1.0
OUTCOMES = ("complete", "with_skips", "partly_seen", "broken_off")


class StepVisit(NamedTuple):
    """One stay in a step, in Unix time."""

    step: str
    start: float
    seconds: float


class Cycle(NamedTuple):
    """One pass through a procedure."""

    who: tuple[str, str, str | None, str | None]  # source, procedure, person and worker
    start: float
    seconds: float
    complete: bool
    reason: str | None
    visits: tuple[StepVisit, ...]
    skipped: tuple[str, ...]
    repeated: tuple[str, ...]
    unseen: tuple[str, ...]
    marks: str
    partly_seen: bool  # it touches a gap, so none of its times can be trusted
    is_counted: bool  # it began in the report's period

    @property
    def procedure(self) -> str:
        return self.who[1]

    @property
    def is_finished(self) -> bool:
        """Whether it was not broken off."""
        return self.complete or self.reason in NORMAL_ENDINGS

    @property
    def named(self) -> Row:
        return dict(zip(("source", "procedure", "person", "worker"), self.who, strict=True))

    @property
    def outcome(self) -> str:
        """The first of OUTCOMES that is true of it."""
        truths = self.complete, bool(self.skipped), self.partly_seen, True
        return OUTCOMES[truths.index(True)]

    def step_times(self) -> dict[str, float]:
        """Returns each step's time, summed over its visits."""
        times = defaultdict[str, float](float)
        for visit in self.visits:
            times[visit.step] += visit.seconds
        return times


class ProcedureTimes:
    """Collects `cycle` records."""

    def __init__(self, handling: HandlingFigures) -> None:
        """The `handling` has the items that were seen during the steps."""
        self._handling = handling
        self._cycles = defaultdict[tuple[str, str], list[Cycle]](list)  # by source and procedure
        self._under_way = defaultdict[str, list[Cycle]](list)  # by source

    def add(self, record: CycleRecord, is_counted: bool = True) -> None:
        """A cycle that is not counted began before the period, and only fills some of its time."""
        who = record["source"], record["procedure"], record["person"], record.get("worker")
        offset = record["time"] - record["t"]
        visits = (
            StepVisit(sys.intern(s["name"]), s["t"] + offset, s["duration"])
            for s in record["steps"]
        )
        marks = (
            f"{m['key']}: {m['value']}" for m in record["marks"] if not names_a_worker(m["key"])
        )
        cycle = Cycle(
            who, record["time"], record["duration"], record["complete"], record.get("reason"),
            tuple(visits), tuple(record["skipped"]), tuple(record["repeated"]),
            tuple(record.get("unseen", ())), "; ".join(marks), is_partly_seen(record), is_counted,
        )  # fmt: skip
        self._under_way[who[0]].append(cycle)
        if is_counted:
            self._cycles[who[:2]].append(cycle)

    def under_way(self, source: str) -> list[Cycle]:
        """Returns a source's cycles that touch the period, the oldest first."""
        return sorted(self._under_way.get(source, ()), key=lambda cycle: cycle.start)

    def medians_between(
        self, edges: Sequence[float], sources: Container[str]
    ) -> list[float | None]:
        """Returns the median of the complete cycles that began between each two times.

        There is none where the sources had several procedures, since it would follow their mix.
        """
        own = {key: cycles for key, cycles in self._cycles.items() if key[0] in sources}
        times: list[list[float]] = [[] for _ in edges[1:]]
        if len({procedure for _, procedure in own}) == 1:
            for cycle in (one for cycles in own.values() for one in cycles if one.complete):
                times[bisect_right(edges, cycle.start, 1, len(times)) - 1].append(cycle.seconds)
        return [float(np.median(some)) if some else None for some in times]

    def procedures(self) -> Iterator[Row]:
        for (source, procedure), cycles in sorted(self._cycles.items()):
            times = [cycle.seconds for cycle in cycles if cycle.complete]
            outcomes = Counter(cycle.outcome for cycle in cycles)
            yield {
                "source": source,
                "procedure": procedure,
                "cycles": len(cycles),
                **{outcome: outcomes[outcome] for outcome in OUTCOMES},
            } | _statistics(times)

    def steps(self) -> Iterator[Row]:
        """Yields a row for each step, in the order in which they are usually done."""
        for (source, procedure), cycles in sorted(self._cycles.items()):
            times, places = defaultdict[str, list[float]](list), defaultdict[str, list[int]](list)
            for cycle in cycles:
                cut_short = None if cycle.is_finished else cycle.visits[-1].step
                for place, (step, seconds) in enumerate(cycle.step_times().items()):
                    places[step].append(place)
                    times[step] += [] if step == cut_short or cycle.partly_seen else [seconds]
            repeats = Counter(step for cycle in cycles for step in set(cycle.repeated))
            items = defaultdict[str, Counter[str]](Counter)
            for cycle in cycles if source in self._handling.origins else ():
                for visit in cycle.visits:
                    items[visit.step].update(self._items_during(cycle, visit))
            for step in sorted(places, key=lambda step: float(np.mean(places[step]))):
                counts = {"count": len(places[step]), "repeated": repeats[step]}
                named = {"source": source, "procedure": procedure, "step": step}
                handled = {change: items[step].get(change) for change in CHANGES}
                yield named | counts | _statistics(times[step]) | handled

    def slowest(self) -> Iterator[Row]:
        """Yields the cycles, the slowest first. Those partly seen come last, with no times."""
        for cycle in sorted(self._all(), key=lambda cycle: (cycle.partly_seen, -cycle.seconds)):
            times = {} if cycle.partly_seen else cycle.step_times()
            longest = max(times, key=times.__getitem__, default=None)
            yield cycle.named | {
                "start": local(cycle.start),
                "seconds": None if cycle.partly_seen else float(cycle.seconds),
                "complete": int(cycle.complete),
                "reason": cycle.reason,
                "longest_step": longest,
                "longest_step_seconds": longest and times[longest],
                **{
                    key: "; ".join(getattr(cycle, key)) for key in ("skipped", "repeated", "unseen")
                },
                "marks": cycle.marks,
                "partly_seen": int(cycle.partly_seen),
            }

    def each_step(self) -> Iterator[Row]:
        for cycle in sorted(self._all(), key=lambda cycle: cycle.start):
            common = cycle.named | {"cycle_start": local(cycle.start)}
            for visit in cycle.visits:
                when = {"start": local(visit.start), "seconds": float(visit.seconds)}
                yield common | {"step": visit.step} | when | self._items_during(cycle, visit)

    def skipped(self) -> list[Row]:
        table = []
        for (source, procedure), cycles in sorted(self._cycles.items()):
            skipping = defaultdict[str, list[Cycle]](list)
            for cycle in cycles:
                for step in dict.fromkeys(cycle.skipped):
                    skipping[step].append(cycle)
            for step, own in skipping.items():
                last = max(own, key=lambda cycle: cycle.start)
                table.append(
                    {"source": source, "procedure": procedure, "step": step}
                    | {"skipped": len(own), "cycles": len(cycles)}
                    | {"share": ratio(len(own), len(cycles))}
                    | {"last_start": local(last.start), "last_seconds": float(last.seconds)}
                )
        return sorted(table, key=lambda row: -row["skipped"])

    def pauses(self, gaps: Sequence[Row]) -> Iterator[Row]:
        """Yields the pauses, the longest first. Time in which a source was blind is no pause."""
        pauses = []
        for (source, _), cycles in self._cycles.items():
            own = [gap for gap in gaps if gap["source"] == source]
            starts = np.array([gap["since"].timestamp() for gap in own])  # in their order
            ends = np.maximum.accumulate(starts + [gap["seconds"] for gap in own])
            for cycle, before, after, start, within in _pauses(cycles):
                earlier = starts.searchsorted(after.start)
                blind = earlier and ends[earlier - 1] > start
                if after.start - start >= MIN_PAUSE_S and not blind:
                    pauses.append((after.start - start, start, before, after, within, cycle))
        for seconds, start, before, after, within, cycle in sorted(pauses, key=lambda p: -p[0]):
            yield cycle.named | {
                "start": local(start),
                "seconds": float(seconds),
                "after": before.step,
                "before": after.step,
                "within_cycle": int(within),
            }

    def _items_during(self, cycle: Cycle, visit: StepVisit) -> Row:
        source, _, person, _ = cycle.who
        return self._handling.during(source, person, visit.start, visit.seconds)

    def _all(self) -> Iterator[Cycle]:
        return (cycle for cycles in self._cycles.values() for cycle in cycles)


def _pauses(cycles: Sequence[Cycle]) -> Iterator[tuple[Cycle, StepVisit, StepVisit, float, bool]]:
    """Yields the time between a cycle's steps, and that in which no such cycle was under way.

    Unseen work may lie in or beside a cycle that was partly seen, so there is no pause there.
    """
    latest, busy_until = None, -math.inf
    for cycle in sorted(cycles, key=lambda cycle: cycle.start):
        if latest and cycle.start > busy_until and not (latest.partly_seen or cycle.partly_seen):
            yield latest, latest.visits[-1], cycle.visits[0], busy_until, False
        for before, after in () if cycle.partly_seen else pairwise(cycle.visits):
            yield cycle, before, after, before.start + before.seconds, True
        if cycle.start + cycle.seconds > busy_until:
            latest, busy_until = cycle, cycle.start + cycle.seconds


def _statistics(times: Sequence[float]) -> Row:
    quantiles = {"min": 0, "p10": 0.1, "median": 0.5, "p90": 0.9, "max": 1}
    values = np.quantile(times, list(quantiles.values())).tolist() if times else [None] * 5
    return {f"{name}_seconds": value for name, value in zip(quantiles, values, strict=True)} | {
        "mean_seconds": ratio(sum(times), len(times)),
        "sd_seconds": float(np.std(times, ddof=1)) if len(times) > 1 else None,
    }
