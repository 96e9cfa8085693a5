"""The report's tables. docs/report.md defines each figure."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge.history.coverage import PeriodCoverage
from edge.report.bending import Apportioning
from edge.report.rows import HOUR, Elapsed, Row, local, ratio
from edge.report.spans import ActionTable
from edge.report.targets import Targets
from edge.report.work import WorkFigures
from edge.report.work.badges import WorkerLane
from nodes.storage.journal import Degradation, Outage

ROUNDING_S = 1e-5  # by which an event's `time` may come before its file's first frame
BATCH_SIZE = 10_000  # spans that are turned into objects at once


class Figures:
    """Computes a report's tables from its spans, its coverage and its work."""

    def __init__(
        self,
        spans: ActionTable,
        coverage: PeriodCoverage,
        work: WorkFigures,
        by_angle: bool,
        undated: Mapping[str, float],
        targets: Targets,
    ) -> None:
        """Time is bent by the trunk's angle if `by_angle` and if that was measured, else by action.

        `undated` has the sources that are files, each with the time given to its first frame.
        """
        self.spans, self.work = spans.by_station() if work.by_station else spans, work
        self.undated, self.targets = undated, targets
        self._coverage, self._watched = coverage, coverage.watched
        self._outages = [outage.part for outage in coverage.outages]
        self._degraded = [span.part for span in coverage.degraded]
        every, dated = self._instants(leave_out=()), self._instants(leave_out=undated)
        self.since, self.until = float(every.min()), float(every.max())  # of the timeline
        self.dates = (float(dated.min()), float(dated.max())) if len(dated) else None

        bends = work.bends
        self.by_angle = by_angle and bool(bends.lanes) and len(spans.rows) > 0
        if self.by_angle:
            self._measured = Apportioning(self.spans, bends.lanes, bends.measured)
            self._bent = Apportioning(self.spans, bends.lanes, bends.bent)

    def sheets(self, **more: Iterable[Row]) -> dict[str, Iterable[Row]]:
        """Returns its tables and `more`, by their CSV files' names. Some can be read only once."""
        names = "actions", "people", "workers", "sources", "zones", "hours", "gaps", "degraded"
        tables = {name: getattr(self, name) for name in names}
        tables |= {"spans": self.each_span()} | self.work.sheets(self.gaps) | more
        tables["item_hours"] = self.work.handling.hours(self._hour_of)
        if self.undated:
            return {name: map(self.without_false_dates, rows) for name, rows in tables.items()}
        return tables

    @cached_property
    def bent_share(self) -> float | None:
        """The share of time spent bent, out of the time in which that is known."""
        return ratio(self.total["bent_seconds"] or 0, self._known_seconds(self.spans).sum())

    @cached_property
    def total(self) -> Row:
        return self._aggregate(self.spans, np.zeros(len(self.spans.rows), int), 1)[0]

    @cached_property
    def actions(self) -> list[Row]:
        rows, seconds, table = self.spans.rows, self.spans.seconds, []
        for index, action in enumerate(self.spans.actions):
            own = rows["action"] == index
            whole = seconds[own & rows["counted"] & rows["whole"]]
            table.append(
                {
                    "action": action,
                    "count": int(rows["counted"][own].sum()),
                    "seconds": float(seconds[own].sum()),
                    "share": ratio(seconds[own].sum(), self.total["seconds"]),
                    "median_seconds": float(np.median(whole)) if len(whole) else None,
                }
            )
        return sorted(table, key=lambda row: -row["seconds"])

    @cached_property
    def people(self) -> list[Row]:
        """A row for each of the spans' tracks, in their order."""
        return self._lane_rows(self.spans.tracks, self.spans.rows["track"])

    @cached_property
    def lanes(self) -> tuple[list[WorkerLane], NDArray[np.intp]]:
        """The lanes of the timeline, and each span's."""
        return self.work.badges.lanes(self.spans)

    @cached_property
    def workers(self) -> list[Row]:
        """A row for each of the lanes, in their order."""
        return self._lane_rows(*self.lanes)

    @cached_property
    def zones(self) -> list[Row]:
        """A row for each zone of each source, since each source has its own floor."""
        spans, names = self.spans, self._source_names
        key = self._source_of_span * len(spans.zones) + spans.rows["zone"]
        used, group = np.unique(key, return_inverse=True)
        table = [
            {"source": names[source], "zone": spans.zones[zone]} | row
            for source, zone, row in zip(
                *np.divmod(used, len(spans.zones) or 1),
                self._aggregate(spans, group, len(used)),
                strict=True,
            )
        ]
        return sorted(table, key=lambda row: (row["source"], row["zone"] is None, row["zone"]))

    @cached_property
    def origins(self) -> list[tuple[str, str]]:
        """Each source at which people or items were seen, with each origin that they had."""
        handled = ((name, one) for name, own in self.work.handling.origins.items() for one in own)
        return list(dict.fromkeys([*(track[:2] for track in self.spans.tracks), *handled]))

    @cached_property
    def extents(self) -> dict[str, tuple[float, float]]:
        """The first and the last that is known of each source, in the order of their names."""
        extents = {}
        for name in self._source_names:
            own = self.spans_of(name)
            spans = [self._bounds(outage) for outage in self._outages if outage.source == name]
            spans += [(span.since, span.until) for span in self._degraded if span.source == name]
            watched = self._watched[name][1:3] if name in self._watched else ()
            times = np.concatenate([own["start"], own["end"], np.ravel(spans), watched])
            extents[name] = float(times.min()), float(times.max())
        return extents

    def spans_of(self, source: str) -> NDArray[Any]:
        return self.spans.rows[self._source_of_span == self._source_names.index(source)]

    def pick_times(self, source: str) -> NDArray[np.float64]:
        own = replace(self.spans, rows=self.spans_of(source))
        return own.rows["start"][own.rows["counted"] & own.playing("pick")]

    def between(self, edges: NDArray[np.float64], sources: Collection[str]) -> list[Row]:
        """Returns the rate of picks and the share of time bent between each two rising times."""
        is_kept = np.array([name in sources for name in self._source_names])[self._source_of_span]
        pieces = replace(self.spans, rows=self.spans.rows[is_kept]).cut_at(edges)
        group, groups = edges[1:-1].searchsorted(pieces.rows["start"], "right"), len(edges) - 1
        known = np.bincount(group, self._known_seconds(pieces), groups).round(3)
        return [
            {"picks_per_hour": row["picks_per_hour"]}
            | {"bent_share": ratio(row["bent_seconds"] or 0, seconds)}
            for row, seconds in zip(self._aggregate(pieces, group, groups), known, strict=True)
        ]

    @cached_property
    def sources(self) -> list[Row]:
        names, table = self._source_names, []
        totals = self._aggregate(self.spans, self._source_of_span, len(names))
        for index, name in enumerate(names):
            gaps = [self._bounds(outage) for outage in self._outages if outage.source == name]
            degradations = [span for span in self._degraded if span.source == name]
            period = self.extents[name][1] - self.extents[name][0]
            blind = sum(until - since for since, until in gaps)
            degraded, lost = _outside_gaps(degradations, gaps)
            origins = sorted(origin for source, origin in self.origins if source == name)
            table.append(
                {"source": name, "origin": " ".join(origins) or None}
                | totals[index]
                | {"gaps": len(gaps), "gap_seconds": float(blind)}
                | {"coverage": ratio(max(period - blind - lost, 0), period)}
                | {"bent_by": "angle" if self.by_angle else "action"}
                | {"degraded_seconds": degraded}
            )
        return table

    @cached_property
    def hours(self) -> list[Row]:
        """A row for each source and hour in which it saw anyone. A file's count from its start."""
        names = self._source_names
        shifts = np.array([self.hour_offset(name) for name in names])
        pieces = self.spans.cut_every(HOUR, shifts[self._source_of_track])
        source = self._source_of_track[pieces.rows["track"]]
        key = ((pieces.rows["start"] + shifts[source]) // HOUR).astype(int) * len(names) + source
        used, group = np.unique(key, return_inverse=True)
        return [
            {"hour": local(hour * HOUR - shifts[source]), "source": names[source]} | row
            for hour, source, row in zip(
                *np.divmod(used, len(names)), self._aggregate(pieces, group, len(used)), strict=True
            )
        ]

    @cached_property
    def gaps(self) -> list[Row]:
        return [
            {
                "source": outage.source,
                "since": local(outage.since),
                "until": None if outage.until is None else local(outage.until),
                "seconds": self._bounds(outage)[1] - outage.since,
                "why": outage.why,
                "began": local(whole.since),
                "ended": None if whole.until is None else local(whole.until),
            }
            for outage, whole in ((one.part, one.whole) for one in self._coverage.outages)
        ]

    @cached_property
    def degraded(self) -> list[Row]:
        return [
            {
                "source": span.source,
                "station": span.station,
                "since": local(span.since),
                "until": local(span.until),
                "seconds": span.until - span.since,
                "lost_share": span.lost_share,
                "why": span.why,
                "began": local(whole.since),
                "ended": local(whole.until),
            }
            for span, whole in ((one.part, one.whole) for one in self._coverage.degraded)
        ]

    def each_span(self) -> Iterator[Row]:
        spans, (lanes, lane_of) = self.spans, self.lanes
        order = spans.rows["start"].argsort(kind="stable")
        for first in range(0, len(order), BATCH_SIZE):
            batch = order[first : first + BATCH_SIZE]
            for row, lane in zip(spans.rows[batch].tolist(), lane_of[batch].tolist(), strict=True):
                track, action, zone, start, end, counted, _, confidence, cycle = row
                yield spans.tracks[track]._asdict() | {
                    "action": spans.actions[action],
                    "zone": spans.zones[zone],
                    "start": local(start),
                    "seconds": end - start,
                    "counted": int(counted),
                    "confidence": confidence,
                    "cycle_seconds": cycle if cycle >= 0 else None,
                    "worker": lanes[lane].worker,
                }

    def hour_offset(self, source: str) -> float:
        """The seconds to add to a source's times, so that its hours begin at multiples of HOUR."""
        if source in self.undated:
            return (ROUNDING_S - self.undated[source]) % HOUR
        return time.localtime(self.since).tm_gmtoff % HOUR

    def without_false_dates(self, row: Row) -> Row:
        """Turns each instant in a file's row into the time since the file's first frame."""
        if (base := self.undated.get(row.get("source", ""))) is None:
            return row
        instants = {key: at.timestamp() for key, at in row.items() if isinstance(at, datetime)}
        return row | {key: Elapsed(round(at - base, 3) + 0.0, base) for key, at in instants.items()}

    @cached_property
    def _source_names(self) -> list[str]:
        named = (thing.source for things in (self.spans.tracks, self._outages) for thing in things)
        return sorted({*named, *self._watched, *self.work.handling.origins})

    @cached_property
    def _source_of_track(self) -> NDArray[np.int64]:
        index = {name: number for number, name in enumerate(self._source_names)}
        return np.array([index[track.source] for track in self.spans.tracks], np.int64)

    @cached_property
    def _source_of_span(self) -> NDArray[np.int64]:
        return self._source_of_track[self.spans.rows["track"]]

    def _hour_of(self, source: str, times: NDArray[np.float64]) -> NDArray[np.float64]:
        shift = self.hour_offset(source)
        return (times + shift) // HOUR * HOUR - shift

    def _instants(self, leave_out: Collection[str]) -> NDArray[np.float64]:
        """Returns the starts and ends of all that is known, except of those sources."""
        periods: list[Any] = [*self._watched.values(), *self._outages, *self._degraded]
        ends = [t for one in periods if one.source not in leave_out for t in (one.since, one.until)]
        is_kept = np.array([track.source not in leave_out for track in self.spans.tracks], bool)
        rows = self.spans.rows[is_kept[self.spans.rows["track"]]]
        return np.concatenate([[t for t in ends if t is not None], rows["start"], rows["end"]])

    def _bounds(self, outage: Outage) -> tuple[float, float]:
        """Returns an outage's start and end. One that is not over lasts to the report's end."""
        return outage.since, outage.until or (self.dates[1] if self.dates else self.until)

    def _known_seconds(self, spans: ActionTable) -> NDArray[np.float64]:
        """Returns the seconds of each span in which it is known whether the person was bent."""
        return self._measured.seconds(spans.rows) if self.by_angle else spans.seconds

    def _lane_rows(self, lanes: Sequence[Any], lane_of: NDArray[Any]) -> list[Row]:
        since, until = np.full(len(lanes), np.inf), np.full(len(lanes), -np.inf)
        np.minimum.at(since, lane_of, self.spans.rows["start"])
        np.maximum.at(until, lane_of, self.spans.rows["end"])
        totals = self._aggregate(self.spans, lane_of, len(lanes))
        return [
            lane._asdict() | {"first_seen": local(first), "last_seen": local(last)} | row
            for lane, first, last, row in zip(lanes, since, until, totals, strict=True)
        ]

    def _aggregate(self, spans: ActionTable, group: NDArray[Any], groups: int) -> list[Row]:
        """Computes the same figures for each of some groups. `group` has each span's."""

        def total(weights: ArrayLike) -> NDArray[Any]:
            return np.bincount(group, weights, groups)

        rows, seconds, cycled = spans.rows, spans.seconds, spans.rows["cycle"] >= 0
        in_view, picks = total(seconds), total(rows["counted"] & spans.playing("pick")).astype(int)
        cycles = total(cycled).astype(int)
        ranked = rows["cycle"][cycled][np.lexsort((rows["cycle"][cycled], group[cycled]))].tolist()

        def quantile(share: float) -> list[float | None]:
            places = cycles.cumsum() - cycles + share * (cycles - 1)
            values = np.interp(places, np.arange(len(ranked) + 1), [*ranked, 0])
            return [
                value if count else None
                for value, count in zip(values.tolist(), cycles, strict=True)
            ]

        bent: list[float | None] = total(seconds * spans.playing("bent")).tolist()
        if self.by_angle:
            known, angled = (total(each.seconds(rows)) for each in (self._measured, self._bent))
            bent = [
                round(float(a), 3) if k > 1e-3 else None for a, k in zip(angled, known, strict=True)
            ]

        columns = {
            "seconds": in_view.tolist(),
            "picks": picks.tolist(),
            "picks_per_hour": list(map(ratio, picks * HOUR, in_view)),
            "places": total(rows["counted"] & spans.playing("place")).astype(int).tolist(),
            "cycles": cycles.tolist(),
            "cycle_median": quantile(0.5),
            "cycle_p90": quantile(0.9),
            "bent_seconds": bent,
            "high_seconds": total(seconds * spans.playing("high")).tolist(),
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _outside_gaps(
    spans: Sequence[Degradation], gaps: Sequence[tuple[float, float]]
) -> tuple[float, float]:
    """Returns one source's degraded seconds outside its `gaps`, and how many of them were lost."""
    since, until, lost = np.array([(s.since, s.until, s.lost) for s in spans]).reshape(-1, 3).T
    overlap = np.zeros(len(spans))
    for first, last in gaps:
        overlap += (np.minimum(until, last) - np.maximum(since, first)).clip(min=0)
    seconds, lost = ((each - overlap).clip(min=0).sum() for each in (until - since, lost))
    return float(seconds), float(lost)
