"""The stations' stacks of steps, for a Yamazumi chart."""

from collections.abc import Sequence
from typing import NamedTuple

from edge.studies.figures.cycles import BETWEEN_STEPS, CycleRow, step_seconds
from engines.study.result import TimeStudy

MAX_SOURCES = 8  # that each get a stack of their own


class YamazumiRow(NamedTuple):
    """One block of a station's stack."""

    station: str
    number: int | None  # None for the time between steps
    step: str
    adds_value: bool | None
    seconds: float  # the mean over the timed cycles
    cycles: int


def stack_of(station: str, study: TimeStudy, cycles: Sequence[CycleRow]) -> list[YamazumiRow]:
    """The stack of some of a study's cycles. It is empty if none of them is timed."""
    timed = [row.cycle - 1 for row in cycles if row.status == "timed"]
    if not (timed and study.template):
        return []
    *means, between = step_seconds(study)[timed].mean(axis=0).tolist()
    rows = [
        YamazumiRow(station, number, step.name, step.adds_value, mean, len(timed))
        for number, (step, mean) in enumerate(zip(study.template.steps, means, strict=True), 1)
    ]
    return rows + [YamazumiRow(station, None, BETWEEN_STEPS, False, between, len(timed))] * (
        between > 0
    )


def stacks_by_source(study: TimeStudy, cycles: Sequence[CycleRow]) -> list[YamazumiRow]:
    """A stack for each source, or none if there is one source or there are too many."""
    sources = dict.fromkeys(row.source for row in cycles if row.status == "timed")
    return [
        block
        for source in (sources if 1 < len(sources) <= MAX_SOURCES else ())
        for block in stack_of(source, study, [row for row in cycles if row.source == source])
    ]


def station_totals(rows: Sequence[YamazumiRow]) -> dict[str, float]:
    totals = dict.fromkeys((row.station for row in rows), 0.0)
    for row in rows:
        totals[row.station] += row.seconds
    return totals
