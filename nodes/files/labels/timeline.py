"""The labels file that stands beside a recording, and the action that it gives each row."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.poses import SOLE_PERSON, Poses
from engines.errors import InputError
from engines.spans import EVERYONE, Span
from nodes.files.labels.contents import (
    MAX_LISTED,
    MAX_OVERLAP_S,
    TIME_TOLERANCE_S,
    place,
    video_start,
)
from nodes.files.labels.elan import eaf
from nodes.files.labels.frames import RecordingClock
from nodes.files.labels.reader import LabelsFile
from nodes.files.labels.selection import recording_stem
from nodes.files.tables.rows import appearance

log = logging.getLogger(__name__)

SUFFIXES = (".labels.csv", ".labels.tsv", ".labels.txt", ".labels.json", ".labels.eaf", eaf.SUFFIX)
MAX_OVERRUN_S = 2.0  # seconds by which the last label may outlast the recording without remark


class Timeline:
    """One person's spans."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.overlaps: list[tuple[Span, Span]] = []
        kept: list[Span] = []
        for span in sorted(spans):
            if not kept or span.start >= kept[-1].end:
                kept.append(span)
            elif span.action == kept[-1].action:
                kept[-1] = kept[-1]._replace(end=max(span.end, kept[-1].end))
            else:
                if kept[-1].end - span.start > MAX_OVERLAP_S + TIME_TOLERANCE_S:
                    self.overlaps.append((kept[-1], span))
                if span.end > kept[-1].end:
                    kept.append(span)
        self._starts = np.array([-np.inf, *(span.start for span in kept)])
        self._ends = np.array([-np.inf, *(span.end for span in kept)])
        self._actions = np.array(["", *(span.action for span in kept)], object)

    def at(self, t: NDArray[np.float64]) -> NDArray[np.object_]:
        latest = self._starts.searchsorted(t + TIME_TOLERANCE_S, side="right") - 1
        return self._actions[latest * (t + TIME_TOLERANCE_S < self._ends[latest])]


class Labels:
    """One labels file, to be put on a recording's rows."""

    def __init__(self, file: LabelsFile, clock: RecordingClock) -> None:
        self._path, self._on_video = file.path, file.on_video
        spans = file.in_seconds(clock)
        self._guesses = sum(span.checked is False for span in spans)
        spans = [span for span in spans if span.checked is not False]
        self._edges = np.reshape([span[:2] for span in spans], (-1, 2))
        by_person = groupby(sorted(spans, key=_person_key), _person_key)
        self._timelines = {person: Timeline(own) for person, own in by_person}
        if overlaps := [pair for each in self._timelines.values() for pair in each.overlaps]:
            raise InputError(_overlap_message(file.path, sorted(overlaps)))

    def put_on(self, chunks: Iterable[Poses]) -> Iterator[Poses]:
        timelines, people, labelled = dict(self._timelines), dict[str, None](), False
        everyone = timelines.pop(EVERYONE, Timeline([]))
        first, last = np.inf, -np.inf  # on the labels' timeline
        if self._guesses:
            counts = len(self._edges), self._guesses
            log.info("%s: %d spans were checked; %d guesses are left out", self._path, *counts)
        for poses in filter(len, chunks):
            if not people:
                start = self._time_origin(poses)
                self._match_sole_person(poses, timelines)
                if any(poses.action or ()):
                    log.warning("%s takes the place of the recording's own actions", self._path)
            first, last = min(first, poses.t.min() - start), max(last, poses.t.max() - start)
            actions, names = everyone.at(poses.t - start), np.array(poses.person)
            for person in dict.fromkeys(poses.person):
                people[appearance(person)] = None
                if timeline := timelines.get(appearance(person)):
                    own = timeline.at(poses.t - start)
                    actions = np.where((names == person) & (own != ""), own, actions)
            labelled = labelled or any(actions)
            yield replace(poses, action=actions.tolist())

        if absent := sorted(timelines.keys() - people):
            log.warning(
                "%s: the recording has no person %s, but %s. Name each person, subject or tier "
                "after one of those, or call the one tier of actions `action`",
                *(self._path, str(absent[:MAX_LISTED])[1:-1], str(list(people)[:MAX_LISTED])[1:-1]),
            )
        elif not (len(self._edges) or self._guesses):
            log.warning("%s labels no frame: it has no span for this recording", self._path)
        elif not labelled and len(self._edges):
            log.warning("%s labels no frame; its times are seconds, as t is", self._path)
        if labelled:
            self._warn_of_labels_outside(first, last)

    def _warn_of_labels_outside(self, first: float, last: float) -> None:
        """Warns of labels outside the recording, which suggest that the others are misplaced."""
        (starts, ends), count = self._edges.T, len(self._edges)
        misses = []
        if early := np.count_nonzero(ends <= first):
            misses.append(f"{early} of its {count} labels lie before the start, at {first:.3f} s")
        if late := np.count_nonzero(starts > last + TIME_TOLERANCE_S):
            misses.append(f"{late} of its {count} labels lie past the end, at {last:.3f} s")
        elif ends.max() > last + MAX_OVERRUN_S:
            misses.append(f"its labels run to {ends.max():.3f} s, past the end at {last:.3f} s")
        for miss in misses:
            log.warning(
                "%s: %s. Check that its times are seconds, not frames or milliseconds, and that "
                "it belongs to this recording",
                *(self._path, miss),
            )

    def _time_origin(self, first: Poses) -> float:
        if start := self._on_video and video_start(first.t[0]):
            log.info("%s: its times count from the first frame, at t = %.3f", self._path, start)
        return float(start)

    def _match_sole_person(self, first: Poses, timelines: dict[str, Timeline]) -> None:
        """Gives the labels of one named person to a recording that names nobody."""
        if set(first.person) == {SOLE_PERSON} and len(timelines) == 1:
            (name,) = timelines
            if not name.isdecimal():
                log.info("%s: %r is taken to be person %s", self._path, name, SOLE_PERSON)
                timelines[SOLE_PERSON] = timelines.pop(name)


def _person_key(span: Span) -> str:
    """The span's person, in a form that ignores which kind of space was typed."""
    return appearance(span.person)


def _overlap_message(path: Path, overlaps: list[tuple[Span, Span]]) -> str:
    lines = [
        f"{place(path, later)}: {later.action!r} overlaps {earlier.action!r} "
        + f"of line {earlier.line} " * (earlier.line != later.line)
        + f"from {later.start:.3f} to {min(earlier.end, later.end):.3f} s"
        for earlier, later in overlaps[:MAX_LISTED]
    ]
    more = f"{len(overlaps) - MAX_LISTED} more overlap too. " * (len(overlaps) > MAX_LISTED)
    return "\n".join(
        [*lines, f"{more}A person does one action at a time: shorten one of each pair"]
    )


def labels_paths(recording: Path, suffixes: Iterable[str] = SUFFIXES) -> list[Path]:
    """The places where a recording's labels file may be, the usual one first."""
    named, stem = recording if recording.name else recording.absolute(), recording_stem(recording)
    return [named.with_name(stem + end) for end in suffixes]


def labels_beside(recording: Path) -> LabelsFile | None:
    """The recording's labels file. An export or a correction wins over ELAN's own NAME.eaf."""
    *named, project = labels_paths(recording)
    found = [path for path in named if path.exists()]
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1].name} both label {recording.name}; keep one")
    if project.exists():
        if found and project.stat().st_mtime > found[0].stat().st_mtime:
            log.warning(
                "%s is read, though %s is newer; move it away to read that", *found, project
            )
        found.append(project)
    return LabelsFile(found[0], recording) if found else None
