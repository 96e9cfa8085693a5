"""Each cycle's time and its steps', their spread, and the cycles that differ most."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engines.records import is_partly_seen
from engines.study.result import TimedCycle, TimeStudy
from engines.study.tracks import RATE

BETWEEN_STEPS = "(between steps)"
MIN_CYCLES_TO_DIFFER = 3  # of two, neither is the usual one
MIN_DIFFERENCE_S = 1.5 / RATE  # more than the rounding of a start and an end


class CycleRow(NamedTuple):
    """One pass. Times are seconds."""

    cycle: int  # counts from 1, in the order of the study's cycles
    source: str
    worker: str
    t: float
    duration: float
    status: str  # `timed`, or why it is not: `interrupted`, `partly seen` or `incomplete`
    wait: float | None  # until that worker's next cycle, unless something is set apart there
    over_takt: float | None  # negative within takt
    from_median: float | None
    step_at_fault: str | None  # with the pause after it, it accounts for most of `from_median`
    step_from_median: float | None
    skipped: str
    repeated: str


class VisitRow(NamedTuple):
    """One stay in a step."""

    cycle: int
    source: str
    worker: str
    number: int  # the step's, from 1
    step: str
    t: float
    duration: float
    status: str  # the cycle's


class StepRow(NamedTuple):
    """One step's time over the timed cycles that have it."""

    number: int
    step: str
    adds_value: bool | None
    cycles: int
    median: float | None
    mean: float | None
    sd: float | None
    min: float | None
    max: float | None
    per_cycle: float | None  # the mean over all timed cycles, so that the steps add up
    share: float | None  # of the mean cycle


class TimeSpread(NamedTuple):
    """The count, centre and spread of some times."""

    cycles: int
    median: float | None
    mean: float | None
    sd: float | None
    min: float | None
    max: float | None

    @staticmethod
    def of(times: NDArray[np.float64]) -> "TimeSpread":
        if not len(times):
            return TimeSpread(0, None, None, None, None, None)
        sd = float(times.std(ddof=1)) if len(times) > 1 else None
        centres = float(np.median(times)), float(times.mean())
        return TimeSpread(len(times), *centres, sd, float(times.min()), float(times.max()))


def step_names(study: TimeStudy) -> list[str]:
    return [step.name for step in study.template.steps] if study.template else []


def step_seconds(study: TimeStudy) -> NDArray[np.float64]:
    """(cycles, steps + 1): the time in each step over all its visits, and last that in none."""
    seconds = np.zeros((len(study.cycles), len(step_names(study)) + 1))
    for row, cycle in zip(seconds, study.cycles, strict=True):
        for number, visit in zip(cycle.step_numbers, cycle.record["steps"], strict=True):
            row[number] += visit["duration"]
        row[-1] = max(cycle.record["duration"] - row.sum(), 0)
    return seconds.round(6)


def timed_mask(study: TimeStudy) -> NDArray[np.bool_]:
    return np.array([cycle.is_timed for cycle in study.cycles], bool)


def cycle_rows(study: TimeStudy, workers: Sequence[str], takt: float | None) -> list[CycleRow]:
    """`workers` has a name for each cycle."""
    seconds, timed = _seconds_with_pauses(study), timed_mask(study)
    names, median = step_names(study), TimeSpread.of(seconds[timed].sum(1)).median
    excesses = seconds - np.median(seconds[timed], axis=0) if timed.any() else seconds
    rows = []
    for index, (cycle, wait) in enumerate(zip(study.cycles, _waits(study, workers), strict=True)):
        record, duration = cycle.record, cycle.record["duration"]
        over = round(duration - takt, 6) if takt and cycle.is_timed else None
        difference = round(duration - median, 6) if median and cycle.is_timed else None
        step, excess = None, None
        if difference and abs(difference) >= MIN_DIFFERENCE_S:
            at_fault = int(np.argmax(excesses[index] * np.sign(difference)))
            step, excess = names[at_fault], round(float(excesses[index, at_fault]), 6)
        rows.append(
            CycleRow(
                index + 1, cycle.track.source, workers[index], cycle.start, duration,
                _status(cycle), wait, over, difference, step, excess,
                "; ".join(record["skipped"]), "; ".join(record["repeated"]),
            )
        )  # fmt: skip
    return rows


def most_different(rows: Sequence[CycleRow], count: int) -> list[CycleRow]:
    """The timed cycles that are furthest from the median, the furthest first."""
    if sum(row.status == "timed" for row in rows) < MIN_CYCLES_TO_DIFFER:
        return []
    differing = (row for row in rows if row.step_at_fault)
    return sorted(differing, key=lambda row: -abs(row.from_median or 0))[:count]


def visit_rows(study: TimeStudy, rows: Sequence[CycleRow]) -> list[VisitRow]:
    return [
        VisitRow(
            row.cycle, row.source, row.worker, number + 1, visit["name"], visit["t"],
            visit["duration"], row.status,
        )
        for cycle, row in zip(study.cycles, rows, strict=True)
        for number, visit in zip(cycle.step_numbers, cycle.record["steps"], strict=True)
    ]  # fmt: skip


def step_rows(study: TimeStudy) -> list[StepRow]:
    seconds, rows = step_seconds(study)[timed_mask(study)], []
    for index, step in enumerate(study.template.steps if study.template else ()):
        times = seconds[:, index]
        mean = float(times.mean()) if len(times) else None
        share = float(times.sum() / seconds.sum()) if seconds.any() else None
        spread = TimeSpread.of(times[times > 0])
        rows.append(StepRow(index + 1, step.name, step.adds_value, *spread, mean, share))
    return rows


def typical_cycle(study: TimeStudy) -> TimedCycle | None:
    """The cycle whose steps are nearest to their median times. It is a timed one, if any is."""
    if not study.cycles:
        return None
    timed = timed_mask(study)
    among = np.flatnonzero(timed) if timed.any() else np.arange(len(timed))
    seconds = step_seconds(study)[among]
    return study.cycles[among[np.abs(seconds - np.median(seconds, axis=0)).sum(axis=1).argmin()]]


def _seconds_with_pauses(study: TimeStudy) -> NDArray[np.float64]:
    """(cycles, steps). A pause counts towards the step before it, at whose end the hands stayed."""
    seconds = np.zeros((len(study.cycles), len(step_names(study))))
    for row, cycle in zip(seconds, study.cycles, strict=True):
        edges = [*(visit["t"] for visit in cycle.record["steps"]), cycle.end]
        np.add.at(row, list(cycle.step_numbers), np.diff(edges))
    return seconds.round(6)


def _status(cycle: TimedCycle) -> str:
    if cycle.is_timed:
        return "timed"
    if cycle.is_interrupted:
        return "interrupted"
    return "partly seen" if is_partly_seen(cycle.record) else "incomplete"


def _waits(study: TimeStudy, workers: Sequence[str]) -> Iterator[float | None]:
    apart = defaultdict(list)
    for span in study.set_apart:
        apart[span.track].append(span)
    for index, cycle in enumerate(study.cycles):
        later = study.cycles[index + 1] if index + 1 < len(study.cycles) else None
        if (
            later
            and (later.track, workers[index + 1]) == (cycle.track, workers[index])
            and not any(s.start < later.start and s.end > cycle.end for s in apart[cycle.track])
        ):
            yield round(max(later.start - cycle.end, 0), 6)
        else:
            yield None
