"""The report's tables. docs/report.md defines each figure."""

import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge.history.coverage import Coverage
from edge.report.bending import Overlap
from edge.report.degraded import merged, outside_gaps
from edge.report.rows import Row, local, ratio
from edge.report.spans import Spans
from edge.report.work import WorkFigures
from nodes.storage.journal import Degradation, Outage, Watch

HOUR = 3600
AT_ONCE = 10_000  # spans that are turned into objects


class Figures:
    """Computes a report's tables from its spans, its coverage and its work."""

    def __init__(self, spans: Spans, coverage: Coverage, work: WorkFigures, by_angle: bool) -> None:
        """Unless `by_angle` is true, and angles were measured, certain actions count as bent."""
        self.spans, self.work = spans.by_station() if work.by_station else spans, work
        self._watched = coverage.watched
        self._outages = sorted(coverage.outages.values(), key=lambda outage: outage.since)
        self._degraded = merged(coverage.degradations.values())
        periods: list[Watch | Outage | Degradation] = [*self._watched.values(), *self._outages]
        periods += self._degraded
        known = [t for period in periods for t in (period.since, period.until) if t is not None]
        instants = np.concatenate([known, spans.rows["start"], spans.rows["end"]])
        self.since, self.until = float(instants.min()), float(instants.max())

        bends = work.bends
        self.by_angle = by_angle and bool(bends.lanes) and len(spans.rows) > 0
        if self.by_angle:
            self._measured = Overlap(self.spans, bends.lanes, bends.measured)
            self._bent = Overlap(self.spans, bends.lanes, bends.bent)

    def sheets(self) -> dict[str, Iterable[Row]]:
        """Every table, by the name of its CSV file. Some can be read only once."""
        names = "actions", "people", "sources", "zones", "hours", "gaps", "degraded"
        tables = {name: getattr(self, name) for name in names}
        return tables | {"spans": self.each_span()} | self.work.sheets(self.gaps)

    @cached_property
    def bent_share(self) -> float | None:
        """Of the time in which it is known."""
        known = self._measured.seconds(self.spans.rows) if self.by_angle else self.spans.seconds
        return ratio(self.total["bent_seconds"] or 0, known.sum())

    @cached_property
    def total(self) -> Row:
        return self._tally(self.spans, np.zeros(len(self.spans.rows), int), 1)[0]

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
        """In the order of the tracks."""
        rows, tracks = self.spans.rows, self.spans.tracks
        firsts = rows["track"].searchsorted(np.arange(len(tracks)))
        since = np.minimum.reduceat(rows["start"], firsts).tolist()
        until = np.maximum.reduceat(rows["end"], firsts).tolist()
        tallies = self._tally(self.spans, rows["track"], len(tracks))
        return [
            track._asdict() | {"first_seen": local(first), "last_seen": local(last)} | tally
            for track, first, last, tally in zip(tracks, since, until, tallies, strict=True)
        ]

    @cached_property
    def zones(self) -> list[Row]:
        """A zone is its source's, as each source has its own floor."""
        spans, names = self.spans, self._source_names
        key = self._source_of_span * len(spans.zones) + spans.rows["zone"]
        used, group = np.unique(key, return_inverse=True)
        table = [
            {"source": names[source], "zone": spans.zones[zone]} | tally
            for source, zone, tally in zip(
                *np.divmod(used, len(spans.zones) or 1),
                self._tally(spans, group, len(used)),
                strict=True,
            )
        ]
        return sorted(table, key=lambda row: (row["source"], row["zone"] is None, row["zone"]))

    @cached_property
    def sources(self) -> list[Row]:
        rows, names, table = self.spans.rows, self._source_names, []
        tallies = self._tally(self.spans, self._source_of_span, len(names))
        for index, name in enumerate(names):
            own = rows[self._source_of_span == index]
            gaps = [self._ends(outage) for outage in self._outages if outage.source == name]
            watched = self._watched[name][1:3] if name in self._watched else ()
            faults = [span for span in self._degraded if span.source == name]
            spans = np.ravel([*gaps, *((span.since, span.until) for span in faults)])
            period = np.ptp(np.concatenate([own["start"], own["end"], spans, watched]))
            blind = sum(until - since for since, until in gaps)
            degraded, lost = outside_gaps(faults, gaps)
            origins = sorted({t.origin for t in self.spans.tracks if t.source == name})
            table.append(
                {"source": name, "origin": " ".join(origins) or None}
                | tallies[index]
                | {"gaps": len(gaps), "gap_seconds": float(blind)}
                | {"coverage": ratio(max(period - blind - lost, 0), period)}
                | {"bent_by": "angle" if self.by_angle else "action"}
                | {"degraded_seconds": degraded}
            )
        return table

    @cached_property
    def hours(self) -> list[Row]:
        """For each source, each hour of the local clock in which it saw anyone."""
        shift, names = time.localtime(self.since).tm_gmtoff % HOUR, self._source_names
        pieces = self.spans.cut_every(HOUR, shift)
        hour = ((pieces.rows["start"] + shift) // HOUR).astype(np.int64)
        key = hour * len(names) + self._source_of_track[pieces.rows["track"]]
        used, group = np.unique(key, return_inverse=True)
        return [
            {"hour": local(int(hour) * HOUR - shift), "source": names[source]} | tally
            for hour, source, tally in zip(
                *np.divmod(used, len(names)), self._tally(pieces, group, len(used)), strict=True
            )
        ]

    @cached_property
    def gaps(self) -> list[Row]:
        return [
            {
                "source": outage.source,
                "since": local(outage.since),
                "until": None if outage.until is None else local(outage.until),
                "seconds": self._ends(outage)[1] - outage.since,
                "why": outage.why,
            }
            for outage in self._outages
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
            }
            for span in self._degraded
        ]

    def each_span(self) -> Iterator[Row]:
        spans = self.spans
        order = spans.rows["start"].argsort(kind="stable")
        for first in range(0, len(order), AT_ONCE):
            for row in spans.rows[order[first : first + AT_ONCE]].tolist():
                track, action, zone, start, end, counted, _, confidence, cycle = row
                yield spans.tracks[track]._asdict() | {
                    "action": spans.actions[action],
                    "zone": spans.zones[zone],
                    "start": local(start),
                    "seconds": end - start,
                    "counted": int(counted),
                    "confidence": confidence,
                    "cycle_seconds": cycle if cycle >= 0 else None,
                }

    @cached_property
    def _source_names(self) -> list[str]:
        named = (thing.source for things in (self.spans.tracks, self._outages) for thing in things)
        return sorted({*named, *self._watched})

    @cached_property
    def _source_of_track(self) -> NDArray[np.int64]:
        index = {name: number for number, name in enumerate(self._source_names)}
        return np.array([index[track.source] for track in self.spans.tracks], np.int64)

    @cached_property
    def _source_of_span(self) -> NDArray[np.int64]:
        return self._source_of_track[self.spans.rows["track"]]

    def _ends(self, outage: Outage) -> tuple[float, float]:
        return outage.since, self.until if outage.until is None else outage.until

    def _tally(self, spans: Spans, group: NDArray[Any], groups: int) -> list[Row]:
        """The same figures for each group, where `group` gives each span's."""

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
