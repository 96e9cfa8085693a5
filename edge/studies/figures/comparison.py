"""Two groups of cycles side by side, step by step, with Welch's interval for each difference."""

import logging
import math
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from edge.studies.figures.cycles import CycleRow, step_names, step_seconds
from engines.errors import InputError
from engines.settings import unknown
from engines.study.result import TimeStudy
from engines.study.tracks import RATE

log = logging.getLogger(__name__)

WHOLE_CYCLE = "(whole cycle)"
LONGER, SHORTER, UNCLEAR, TOO_FEW = "longer", "shorter", "no clear difference", "too few cycles"
CONFIDENCE = 0.95
MIN_CYCLES = 3  # on each side
MIN_CYCLES_FOR_DRIFT = 10  # from which the correlation of successive cycles can be estimated
MAX_WORKERS = 4  # of whom every pair is compared, where no groups are given
ROUNDING_VARIANCE = 2 / 12 / RATE**2  # of a time whose start and end are each rounded to a row

_SPAN = re.compile(r"(.*)@(\d+\.?\d*)?-(\d+\.?\d*)?", re.DOTALL)

Times = NDArray[np.float64]


class ComparisonRow(NamedTuple):
    """How much longer group `b` takes than group `a`, in one step or the whole cycle."""

    a: str
    b: str
    number: int | None  # None for the whole cycle
    step: str
    cycles_a: int
    cycles_b: int
    mean_a: float | None
    mean_b: float | None
    difference: float | None
    low: float | None
    high: float | None
    p: float | None  # two-sided; times the number of pairs, and for a step that of the steps
    verdict: str


def comparison_rows(
    study: TimeStudy, cycles: Sequence[CycleRow], groups: tuple[str, str] | None = None
) -> list[ComparisonRow]:
    """For each pair of groups, the whole cycle and then each step. See `cycles_of` for `groups`.

    By default the groups are the workers who have the most timed cycles, and the pair that differs
    most clearly comes first.
    """
    members = _chosen(cycles, groups) if groups else _busiest_workers(cycles)
    seconds, names, pairs = step_seconds(study), step_names(study), []
    tests = math.comb(len(members), 2)
    for a, b in combinations(members, 2):
        ours, theirs = seconds[members[a]], seconds[members[b]]
        whole = _compare(a, b, None, WHOLE_CYCLE, ours.sum(axis=1), theirs.sum(axis=1), tests)
        steps = (
            _compare(a, b, index + 1, name, ours[:, index], theirs[:, index], tests * len(names))
            for index, name in enumerate(names)
        )
        pairs.append([whole, *steps])
    pairs.sort(key=lambda rows: math.inf if rows[0].p is None else rows[0].p)
    return [row for rows in pairs for row in rows]


def cycles_of(group: str, cycles: Sequence[CycleRow]) -> list[CycleRow]:
    """The cycles of a worker or a source, by its name or a pattern.

    `NAME@START-END` has those that begin between two times. Any of the three may be left out.
    """
    if named := [row for row in cycles if group in (row.worker, row.source)]:
        return named
    pattern, start, end = _parse(group)
    return [
        row
        for row in cycles
        if start <= row.t < end and (_matches(row.worker, pattern) or _matches(row.source, pattern))
    ]


def check_groups(groups: Sequence[str], sources: Sequence[str]) -> None:
    """Raises InputError for a group that can be of none of these sources, whatever they show."""
    for group in groups:
        pattern, *_ = _parse(group)
        starts = group, pattern, re.split(r"/| #[^#]*$", pattern)[0]
        if not any(_matches(source, start) for source in sources for start in starts):
            raise InputError(f"`compare` (--compare): {unknown('source', pattern, sources)}")


def _parse(group: str) -> tuple[str, float, float]:
    pattern, start, end = span.groups() if (span := _SPAN.fullmatch(group)) else (group, "", "")
    return pattern or "*", float(start or -math.inf), float(end or math.inf)


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _chosen(cycles: Sequence[CycleRow], groups: tuple[str, str]) -> Mapping[str, list[int]]:
    first, second = (cycles_of(group, cycles) for group in groups)
    for group in (group for group, own in zip(groups, (first, second), strict=True) if not own):
        workers = list(dict.fromkeys(row.worker for row in cycles))
        log.warning(
            "%r has no cycle to compare; the workers are %s", group, str(workers[:20])[1:-1]
        )
    if shared := set(first) & set(second):
        raise InputError(
            f"`compare` (--compare): cycle {min(shared).cycle} is in both {groups[0]!r} and "
            f"{groups[1]!r}; give two groups that share none"
        )
    return dict(zip(groups, map(_timed, (first, second)), strict=True))


def _busiest_workers(cycles: Sequence[CycleRow]) -> Mapping[str, list[int]]:
    workers = {row.worker: list[int]() for row in cycles if row.status == "timed"}
    for index in _timed(cycles):
        workers[cycles[index].worker].append(index)
    busiest = sorted(workers, key=lambda name: -len(workers[name]))[:MAX_WORKERS]
    return {name: workers[name] for name in busiest}


def _timed(cycles: Sequence[CycleRow]) -> list[int]:
    return [row.cycle - 1 for row in cycles if row.status == "timed"]


def _compare(
    a: str, b: str, number: int | None, step: str, ours: Times, theirs: Times, tests: int
) -> ComparisonRow:
    """Bonferroni's correction makes the intervals of so many `tests` hold together."""
    mean_a, mean_b = (float(times.mean()) if len(times) else None for times in (ours, theirs))
    known = a, b, number, step, len(ours), len(theirs), mean_a, mean_b
    if mean_a is None or mean_b is None:
        return ComparisonRow(*known, None, None, None, None, TOO_FEW)
    difference = mean_b - mean_a
    if min(len(ours), len(theirs)) < MIN_CYCLES:
        return ComparisonRow(*known, difference, None, None, None, TOO_FEW)
    counts = np.array([_effective_count(ours), _effective_count(theirs)])
    variances = np.maximum([ours.var(ddof=1), theirs.var(ddof=1)], ROUNDING_VARIANCE) / counts
    error, freedom = math.sqrt(variances.sum()), variances.sum() ** 2
    freedom /= (variances**2 / (counts - 1)).sum()
    margin = float(stdtrit(freedom, 1 - (1 - CONFIDENCE) / tests / 2)) * error
    p = min(2 * float(stdtr(freedom, -abs(difference) / error)) * tests, 1.0)
    verdict = UNCLEAR if abs(difference) <= margin else LONGER if difference > 0 else SHORTER
    return ComparisonRow(*known, difference, difference - margin, difference + margin, p, verdict)


def _effective_count(times: Times) -> float:
    """Fewer than the cycles where the pace drifts, since each then says little that is new."""
    deviations = times - times.mean()
    if len(times) < MIN_CYCLES_FOR_DRIFT or times.var() < ROUNDING_VARIANCE:
        return len(times)
    measured = deviations[1:] @ deviations[:-1] / (deviations @ deviations)
    correlation = np.clip(measured + (1 + 3 * measured) / len(times), 0, 1)  # less its known bias
    return float(max(len(times) * (1 - correlation) / (1 + correlation), MIN_CYCLES))
