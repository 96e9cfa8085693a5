"""`edge.study`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast

from numpy.typing import ArrayLike
from typing_extensions import Unpack

from edge.api.analysis import as_takes
from edge.api.arguments import (
    HintArguments,
    PathArg,
    as_hints,
    as_model_name,
    as_number,
    as_path,
    as_paths,
    as_runtime,
)
from edge.api.tables import row_table
from edge.options import option_errors
from edge.replay.plan import plan_replay
from edge.studies.figures.tables import ROW_TYPES
from edge.studies.findings import findings
from edge.studies.folder import PAGE
from edge.studies.run import FinishedStudy, StudyOptions, run_study
from engines.records import CycleRecord, WorkRecord
from engines.work.ergonomics.settings import ErgonomicsSettings

if TYPE_CHECKING:
    import pandas as pd


class StudyResult:
    """What `edge.study` found. Each table is the CSV file of its name, as a DataFrame.

    docs/study.md lists the columns. Where nothing repeats, the tables have no rows.

    Attributes:
        repeats: Whether any cycle was found.
        findings: The sentences with which the page opens.
        records: The `cycle` records, as `edge study --json` prints them.
        page: The path of study.html, or None if no `out` was given.

    >>> still = edge.sample_joints(seconds=1).drop(columns="action")
    >>> result = edge.study(still)
    >>> result.repeats, len(result.cycles)
    (False, 0)
    """

    def __init__(self, finished: FinishedStudy, out: Path | None) -> None:
        self._figures = finished.figures
        self.repeats: bool = bool(finished.records)
        self.findings: list[str] = [finding.text for finding in findings(finished.figures)]
        self.records = cast(list[CycleRecord], list(map(WorkRecord, finished.records)))
        self.page: Path | None = out and out / PAGE

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    def _table(self, name: str) -> pd.DataFrame:
        return row_table(getattr(self._figures, name), ROW_TYPES[name])

    @cached_property
    def cycles(self) -> pd.DataFrame:
        """Each pass, with its time against takt and the median, and the step at fault."""
        return self._table("cycles")

    @cached_property
    def visits(self) -> pd.DataFrame:
        """Each stay in a step."""
        return self._table("visits")

    @cached_property
    def steps(self) -> pd.DataFrame:
        """Each step's time and spread over the timed cycles."""
        return self._table("steps")

    @cached_property
    def workers(self) -> pd.DataFrame:
        """Each worker's cycle time and spread."""
        return self._table("workers")

    @cached_property
    def set_apart(self) -> pd.DataFrame:
        """The breaks, other work, time out of sight and changes of worker."""
        return self._table("set_apart")

    @cached_property
    def yamazumi(self) -> pd.DataFrame:
        """Each station's steps, with their mean times."""
        return self._table("yamazumi")

    @cached_property
    def hands(self) -> pd.DataFrame:
        """Each step's working, walking and waiting time, and what each hand does in it."""
        return self._table("hands")

    @cached_property
    def hand_chart(self) -> pd.DataFrame:
        """What each hand and the worker do through the typical cycle."""
        return self._table("hand_chart")

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """Two workers, shifts or methods step by step, with an interval for each difference."""
        return self._table("comparison")

    @cached_property
    def postures(self) -> pd.DataFrame:
        """Each step's worst posture, with its REBA and what was assumed."""
        return self._table("postures")

    @cached_property
    def body_parts(self) -> pd.DataFrame:
        """REBA's score for each body part in those postures."""
        return self._table("body_parts")


def study(
    data: PathArg | Iterable[PathArg] | ArrayLike,
    out: PathArg | None = None,
    *,
    cycle: Sequence[float] | None = None,
    template: PathArg | None = None,
    takt: float | None = None,
    compare: Sequence[str] | None = None,
    stations: PathArg | Iterable[PathArg] | None = None,
    pictures: Literal["blurred", "clear", "drawn"] = "blurred",
    load: float | None = None,
    grip: str | None = None,
    wrist: float | None = None,
    config: PathArg | None = None,
    model: PathArg | None = None,
    runtime: str = "auto",
    fuse: bool = False,
    start: float | None = None,
    end: float | None = None,
    name: str | None = None,
    **hints: Unpack[HintArguments],
) -> StudyResult:
    """Find the cycle that repeats in recordings, and time it and its steps, as `edge study` does.

    Args:
        data: Files, folders, a DataFrame or an array, as for `edge.analyze`. The labels of the
            first give an example in place of the search, and name the steps.
        out: The folder for study.html, the CSV files and the template. With none, nothing is
            written.
        cycle: The start and the end of one cycle in the first file, in place of the search.
        template: The folder of an earlier study, by whose steps the data is timed.
        takt: The seconds that a cycle may take.
        compare: Two workers or sources, by name or pattern. `NAME@START-END` is a span of time.
        stations: The folders of other stations' studies, for the Yamazumi chart.
        pictures: Whether the page shows the footage with heads blurred or as it is, or only
            drawn figures.
        load: The kilograms that are held, for REBA.
        grip: How well they can be held: good, fair, poor or unacceptable.
        wrist: The degrees by which the wrists are bent.
        config: A config file, whose `ergonomics` and `by_station` are applied.
        model: The model whose actions that config names. A study runs none.
        runtime: What executes the networks that find joints in pictures.
        fuse: Whether the files are views of one station.
        start: The `t` to skip to, on the recording's own timeline.
        end: The `t` to stop before.
        name: The source's name for an array or a DataFrame. A file's is its stem.
        **hints: How to read the data, as for `edge.analyze`.

    Raises:
        InputError: If the data, the folder or an argument cannot be used.

    >>> joints = edge.sample_joints(seconds=180, work="packing").drop(columns="action")
    >>> result = edge.study(joints, "packing", takt=25)
    >>> result.repeats, result.page.name
    (True, 'study.html')
    >>> slowest_steps = result.steps.sort_values("median", ascending=False)
    """
    settings, runtime = as_hints(hints), as_runtime(runtime)
    out_path, template_path, config_path = (
        None if path is None else as_path(path, keyword)
        for keyword, path in (("out", out), ("template", template), ("config", config))
    )
    is_alone = stations is None or (isinstance(stations, list | tuple) and not stations)
    held = {"load_kg": as_number(load, "load"), "grip": grip, "wrist": as_number(wrist, "wrist")}
    with option_errors():
        options = StudyOptions.model_validate(
            {
                "out": out_path, "cycle": cycle, "template": template_path,
                "takt": as_number(takt, "takt"), "compare": compare, "pictures": pictures,
                "stations": () if is_alone else as_paths(stations, "stations"),
                "ergonomics": ErgonomicsSettings.model_validate(held),
            }
        )  # fmt: skip
    takes = as_takes(data, name, settings, fuse)
    plan = plan_replay(
        takes, settings, model=as_model_name(model), config=config_path, fuse=fuse,
        start=as_number(start, "start"), end=as_number(end, "end"),
    )  # fmt: skip
    return StudyResult(run_study(takes, plan, settings, options, runtime), options.out)
