"""Analyses files for a report as `edge.analyze` does, and finds how much of each has frames.

A file has no date. Its frames are given times that count from a `base`, so that it can share the
report's timeline, and the report then shows only the seconds since that base.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from calibration.poses import Poses
from edge.history.coverage import Coverage
from edge.history.reader import History, history_files
from edge.replay.plan import ReplayPlan
from engines.dest.features.presence import MAX_LATENESS_S
from engines.errors import InputError
from engines.pose.frame import Frame
from engines.records import EventMessage
from nodes.capture.recorded import RecordedSource
from nodes.capture.sources.excerpt import Excerpt
from nodes.capture.takes import find_takes
from nodes.source import Cue, Degraded, Reading
from nodes.storage.journal import Degradation, Outage, Watch
from nodes.storage.recordings.format import is_recording

NO_FRAMES = "the file has no frames there"
DEFAULT_BASE = 86400.0  # for a report with nothing dated. It is never shown


class FileAnalysis(NamedTuple):
    """What a report needs of some files."""

    events: list[EventMessage]
    records: list[Any]
    undated: dict[str, float]  # for each source that has no date, its first frame's time


class TimedFile(Excerpt):
    """A file whose first frame is at `base`, and whose time runs on where its `t` is set back."""

    start: None = None
    end: None = None
    speed: None = None
    base: float
    times: list[Any] = Field(default_factory=list)  # an array for each reading so far
    troubles: dict[float, str] = Field(default_factory=dict)  # by the reading's first time

    def stream(self) -> Iterator[Reading]:
        offset, newest, trouble, items = math.nan, self.base, "", None
        for reading, is_set_back in self._split_at_set_backs():
            if isinstance(reading, Poses | Frame) and len(t := np.atleast_1d(reading.t)):
                offset = newest - t[0] if is_set_back or not self.times else offset
                self.times.append(t + offset)
                newest, first = max(newest, t.max() + offset), float(t[0] + offset)
                self.troubles[first], trouble = trouble, ""
                yield Cue(first, items=items)
                items = items and ()
            elif isinstance(reading, Cue) and not reading.kind:
                items = reading.items  # of the next frame, whose cue is replaced
            elif isinstance(reading, Degraded):
                trouble = reading.why
            yield reading

    def add_to(self, coverage: Coverage) -> float:
        """Adds the file's length, gaps and degraded time. Returns the time of its first frame."""
        times, name = np.unique(np.concatenate(self.times)).tolist(), self.name
        gaps = ((a, b) for a, b in pairwise(times) if b - a > self.lost_after)
        watch = Watch(name, times[0], times[-1], stopped=True)
        coverage.add([Outage(name, *gap, NO_FRAMES) for gap in gaps], {}, [watch])
        for since, until in pairwise([*sorted(self.troubles), times[-1]]):
            if (why := self.troubles[since]) and since < until:
                coverage.add_degradation(Degradation(name, since, until, why, until - since))
        return times[0]

    def _split_at_set_backs(self) -> Iterator[tuple[Reading, bool]]:
        """Yields each reading, and whether someone's clock was set back just before it."""
        latest, tolerance = dict[str, float](), min(self.lost_after, MAX_LATENESS_S)
        for reading in self.source.stream():
            first, is_set_back = 0, False
            if isinstance(reading, Poses):
                for row, (person, t) in enumerate(zip(reading.person, reading.t, strict=True)):
                    if t < latest.get(person, t) - tolerance:
                        yield reading[first:row], is_set_back
                        first, is_set_back, latest = row, True, {}
                    latest[person] = max(t, latest.get(person, t))
                reading = reading[first:]
            yield reading, is_set_back


def sort_inputs(paths: Sequence[Path], reanalyze: bool) -> tuple[list[Path], list[Path]]:
    """Returns the paths whose stored events are read, and the takes that must be analysed.

    edge's own recordings hold events, and are analysed again only if `reanalyze` is true.
    """
    histories, takes = list[Path](), list[Path]()
    for path in paths:
        if (stored := history_files(path)) and not is_recording(stored[0]):
            histories.append(path)
            continue
        try:
            for take in stored or find_takes([path]):
                (histories if is_recording(take) and not reanalyze else takes).append(take)
        except InputError as error:
            raise InputError(f"{error} and no journal: give a pipeline's state_dir") from error
    return histories, list(dict.fromkeys(takes))


def analyze_files(plan: ReplayPlan, runtime: str, history: History) -> FileAnalysis:
    """Runs the plan, and adds its sources to the history's coverage.

    Recordings keep their dates. Any other file begins where all that is dated begins.
    """
    coverage = history.coverage
    recorded = [source for source in plan.sources if isinstance(source, RecordedSource)]
    for name in coverage.watched.keys() & {source.name for source in plan.sources}:
        raise InputError(f"a file and a journal both have the source {name!r}; report them apart")
    coverage.add_recordings(dict.fromkeys(path for source in recorded for path in source.paths))
    starts = [event["time"] for event in islice(history.events(), 1)]
    starts += (watch.since for watch in coverage.watched.values())
    base = math.floor(min(starts, default=DEFAULT_BASE))
    timed = {
        s.name: TimedFile(name=s.name, lost_after=s.lost_after, source=s, base=base)
        for s in plan.sources
        if s not in recorded
    }
    analysis = FileAnalysis([], [], {})
    outputs = replace(plan, sources=[*recorded, *timed.values()]).process(runtime)
    for packets, events, records in outputs:
        analysis.events.extend(event.to_message() for event in events)
        analysis.records.extend(records)
        for packet in (one for one in packets if one.why and one.poses and one.source in timed):
            timed[packet.source].troubles[packet.unix] = packet.why
    for file in (file for file in timed.values() if file.times):
        analysis.undated[file.name] = file.add_to(coverage)
    return analysis
