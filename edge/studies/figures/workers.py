"""Who did each cycle, and the times that are set apart from the work."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edge.studies.figures.cycles import CycleRow, TimeSpread
from engines.study.result import TimedCycle, TimeStudy

CHANGE_OF_WORKER = "change of worker"


class WorkerRow(NamedTuple):
    """One worker's timed cycles."""

    worker: str
    source: str
    cycles: int
    median: float | None
    mean: float | None
    sd: float | None
    min: float | None
    max: float | None
    cycles_over_takt: int | None


class SetApartRow(NamedTuple):
    """A time that counts in no figure."""

    source: str
    worker: str
    t: float
    duration: float
    kind: str  # `break`, `other work`, `unseen` or `change of worker`


def worker_names(study: TimeStudy, *, by_station: bool = False) -> list[str]:
    """A name for each cycle's worker, such as `bench`, `bench/7` or `bench/7 #2`.

    The source is followed by the person where it has several, and by a count where the build of
    one person changes.
    """
    if by_station:
        return [cycle.track.source for cycle in study.cycles]
    people = Counter(source for source, _ in set(map(_person, study.cycles)))
    counts, newest, numbers = Counter[tuple[str, str]](), dict[tuple[str, str], int](), []
    for cycle in study.cycles:
        person = _person(cycle)
        counts[person] += cycle.worker > newest.get(person, 0)
        newest[person] = cycle.worker
        numbers.append((person, counts[person]))
    return [
        source + f"/{name}" * (people[source] > 1) + f" #{number}" * (counts[source, name] > 1)
        for (source, name), number in numbers
    ]


def worker_rows(rows: Sequence[CycleRow], takt: float | None) -> list[WorkerRow]:
    times = {(row.worker, row.source): list[float]() for row in rows}
    for row in rows:
        times[row.worker, row.source] += [row.duration] * (row.status == "timed")
    return [
        WorkerRow(
            worker,
            source,
            *TimeSpread.of(np.array(own)),
            sum(t > takt for t in own) if takt else None,
        )
        for (worker, source), own in times.items()
    ]


def set_apart_rows(study: TimeStudy, rows: Sequence[CycleRow]) -> list[SetApartRow]:
    by_track = defaultdict(list)
    for cycle, row in zip(study.cycles, rows, strict=True):
        by_track[cycle.track].append(row)
    found = list(_changes_of_worker(rows))
    for track, start, end, kind in study.set_apart:
        if own := by_track[track]:
            before = next((row for row in reversed(own) if row.t <= start), own[0])
            found.append(SetApartRow(track.source, before.worker, start, end - start, kind))
    sources = list(dict.fromkeys(row.source for row in rows))
    return sorted(found, key=lambda row: (sources.index(row.source), row.t))


def _person(cycle: TimedCycle) -> tuple[str, str]:
    return cycle.track.source, cycle.track.person or "arms"


def _changes_of_worker(rows: Sequence[CycleRow]) -> Iterator[SetApartRow]:
    """Where one worker's last cycle at a source is followed by another's first."""
    first, last = {row.worker: row for row in reversed(rows)}, {row.worker: row for row in rows}
    for earlier, later in pairwise(sorted(rows, key=lambda row: (row.source, row.t))):
        takes_over = earlier is last[earlier.worker] and later is first[later.worker]
        if takes_over and earlier.source == later.source:
            yield SetApartRow(later.source, later.worker, later.t, 0.0, CHANGE_OF_WORKER)
