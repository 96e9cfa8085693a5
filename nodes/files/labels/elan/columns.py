"""Works out the columns of an ELAN export with no header, in which each one is optional."""

from itertools import combinations, pairwise, product
from statistics import median
from typing import NamedTuple

import numpy as np

from nodes.files.labels.elan import timecodes
from nodes.files.labels.elan.timecodes import EDGES, FORMATS, TimeFormat

MIN_MEDIAN_SPAN_S = (
    0.1  # seconds; whole numbers whose spans would mostly be shorter are no milliseconds
)


class _Columns(NamedTuple):
    """One guess at an export with no header: its names, then its times, then the annotation."""

    names: int  # how many of tier and participant
    edges: tuple[str, ...]
    formats: tuple[TimeFormat, ...]

    @property
    def annotation(self) -> int:
        return self.names + len(self.edges) * len(self.formats)

    def times(self, cells: list[str]) -> list[float] | None:
        """A row's edges in seconds, if it has their patterns and they agree with each other."""
        own = cells[self.names : self.annotation]
        formats = self.formats * len(self.edges)
        if len(own) < len(formats) or not all(map(_looks_like, own, formats)):
            return None
        seconds = np.reshape(
            list(map(timecodes.approximate_seconds, own, formats)), (len(self.edges), -1)
        )
        within = np.array([format.precision for format in self.formats])
        begin, end, *duration = seconds
        if (abs(seconds - seconds[:, :1]) > within).any():
            return None
        if duration and (abs(end - begin - duration[0]) > 2 * within).any():
            return None
        return list(seconds[:, 0])

    def score(self, rows: list[list[str]]) -> tuple[int, int] | None:
        """How well this guess fits, or None: its count of time columns, then of distinct starts."""
        first = rows[0][self.names : self.annotation]
        if len(first) < self.annotation - self.names or not any(
            map(_looks_like, first, self.formats * len(self.edges))
        ):
            return None
        fitting = [times for cells in rows if (times := self.times(cells))]
        texts = [cell for cells in rows for cell in cells[self.annotation : self.annotation + 1]]
        # An edited row may disagree with itself, and a whole number may match a duration by chance.
        needed = (len(rows) + first[-1].isdecimal()) / 2
        if len(fitting) < needed or not texts or any(map(_is_file, texts)):
            return None
        if self.formats[0].name in ("ss.msec", "msec") and len(self.formats) == 1:
            cells = [cell for cells in rows for cell in cells[self.names : self.names + 2]]
            in_msec = self.formats[0].name == "msec"
            if in_msec != all(map(str.isdecimal, cells)):
                return None
            usual = median(abs(end - begin) for begin, end, *_ in fitting)
            if in_msec and (
                usual < MIN_MEDIAN_SPAN_S or not self.names
            ):  # frames, or whole seconds
                return None
        return self.annotation - self.names, len({t[0] for t in fitting if t[0] < t[1]})


def name_columns(rows: list[list[str]]) -> list[str] | None:
    """A header for the first `rows` of an export that has none, which is ELAN's default."""
    rows = [cells for cells in rows if any(cells[1:])]  # the others name a file or its media
    subsets = [each for count in range(1, 5) for each in combinations(FORMATS, count)]
    guesses = map(_Columns._make, product((2, 1, 0), (EDGES, EDGES[:2]), subsets))
    scores = {guess: score for guess in guesses if rows and (score := guess.score(rows))}
    if not scores:
        return None
    best = max(scores, key=scores.__getitem__)
    edges = (EDGES[0], EDGES[2]) if _has_durations(best, rows) else best.edges
    times = [f"{edge} - {format.name}" for edge in edges for format in best.formats]
    header = [*["Tier", "Participant"][: best.names], *times, "Annotation"]
    header += [""] * (max(map(len, rows)) - len(header))
    files = [c for c, cell in enumerate(rows[0]) if c > best.annotation and _is_file(cell)]
    for column, name in zip(files, ("File", "File Path"), strict=False):
        header[column] = name
    return header


def _has_durations(columns: _Columns, rows: list[list[str]]) -> bool:
    """Whether the second of two times cannot be an end, and as a duration leaves no overlap."""
    spans = [
        ([*cells[: columns.names], *filter(_is_file, cells)], times)
        for cells in rows
        if (times := columns.times(cells))
    ]
    return (
        len(columns.edges) == 2
        and any(length < begin for _, (begin, length) in spans)
        and len(spans) > 1
        and all(
            tier != other or begin + length <= after + 2 * columns.formats[0].precision
            for (tier, (begin, length)), (other, (after, _)) in pairwise(spans)
        )
    )


def _looks_like(cell: str, format: TimeFormat) -> bool:
    return bool(format.pattern.fullmatch(cell))


def _is_file(cell: str) -> bool:
    return cell.lower().endswith(".eaf")
