"""All the figures of one study, each computed once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from edge.studies.figures.comparison import ComparisonRow, comparison_rows
from edge.studies.figures.cycles import (
    CycleRow,
    StepRow,
    TimeSpread,
    VisitRow,
    cycle_rows,
    step_rows,
    typical_cycle,
    visit_rows,
)
from edge.studies.figures.hands import HandSpanRow, HandsRow, hand_span_rows, hands_rows
from edge.studies.figures.postures import BodyPartRow, PostureRow, WorstPosture, worst_postures
from edge.studies.figures.workers import (
    SetApartRow,
    WorkerRow,
    set_apart_rows,
    worker_names,
    worker_rows,
)
from edge.studies.figures.yamazumi import YamazumiRow, stack_of, stacks_by_source
from engines.study.result import TimedCycle, TimeStudy
from engines.work.ergonomics.settings import ErgonomicsSettings

# The tables, by the name of their CSV file and of their attribute, each with the type of its rows.
ROW_TYPES: dict[str, Any] = {
    "cycles": CycleRow,
    "visits": VisitRow,
    "steps": StepRow,
    "workers": WorkerRow,
    "set_apart": SetApartRow,
    "yamazumi": YamazumiRow,
    "hands": HandsRow,
    "hand_chart": HandSpanRow,
    "comparison": ComparisonRow,
    "postures": PostureRow,
    "body_parts": BodyPartRow,
}


@dataclass(frozen=True)
class StudyFigures:
    """A study, the choices of how to show it, and its tables."""

    study: TimeStudy
    name: str
    takt: float | None = None
    compare: tuple[str, str] | None = None  # as for `comparison.cycles_of`
    stations: Sequence[YamazumiRow] = ()  # the stacks of other studies
    ergonomics: Sequence[ErgonomicsSettings] = ()
    by_station: bool = False  # no figure is by person

    @cached_property
    def cycles(self) -> list[CycleRow]:
        workers = worker_names(self.study, by_station=self.by_station)
        return cycle_rows(self.study, workers, self.takt)

    @cached_property
    def timed(self) -> list[CycleRow]:
        return [row for row in self.cycles if row.status == "timed"]

    @cached_property
    def spread(self) -> TimeSpread:
        return TimeSpread.of(np.array([row.duration for row in self.timed]))

    @cached_property
    def over_takt(self) -> int:
        return sum((row.over_takt or 0) > 0 for row in self.timed)

    @cached_property
    def median_period(self) -> float | None:
        """From the start of one timed cycle to that of the next, with the wait between them."""
        periods = [row.duration + row.wait for row in self.timed if row.wait is not None]
        return TimeSpread.of(np.array(periods)).median

    @cached_property
    def typical(self) -> TimedCycle | None:
        return typical_cycle(self.study)

    @cached_property
    def typical_row(self) -> CycleRow | None:
        return self.cycles[self.study.cycles.index(self.typical)] if self.typical else None

    @cached_property
    def visits(self) -> list[VisitRow]:
        return visit_rows(self.study, self.cycles)

    @cached_property
    def steps(self) -> list[StepRow]:
        return step_rows(self.study)

    @cached_property
    def workers(self) -> list[WorkerRow]:
        return worker_rows(self.cycles, self.takt)

    @cached_property
    def set_apart(self) -> list[SetApartRow]:
        return set_apart_rows(self.study, self.cycles)

    @cached_property
    def stack(self) -> list[YamazumiRow]:
        """This study as one station."""
        return stack_of(self.name, self.study, self.cycles)

    @cached_property
    def yamazumi(self) -> list[YamazumiRow]:
        if self.stations:
            return [*self.stack, *self.stations]
        return stacks_by_source(self.study, self.cycles) or self.stack

    @cached_property
    def hands(self) -> list[HandsRow]:
        return hands_rows(self.study, self.cycles)

    @cached_property
    def hand_chart(self) -> list[HandSpanRow]:
        cycle, row = self.typical, self.typical_row
        return hand_span_rows(cycle, row.cycle) if cycle and row else []

    @cached_property
    def comparison(self) -> list[ComparisonRow]:
        """Raises InputError if the two sides of `compare` share a cycle."""
        return comparison_rows(self.study, self.cycles, self.compare) if self.cycles else []

    @cached_property
    def worst_postures(self) -> list[WorstPosture]:
        return worst_postures(self.study, self.cycles, self.ergonomics)

    @cached_property
    def postures(self) -> list[PostureRow]:
        return [posture.row for posture in self.worst_postures]

    @cached_property
    def body_parts(self) -> list[BodyPartRow]:
        return [part for posture in self.worst_postures for part in posture.parts]
