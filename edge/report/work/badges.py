"""Whose badge each track had and when, which only its work records tell."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.report.spans import ActionTable, Lane

MAX_UNCONFIRMED_S = 600  # between two records with one badge; a track's number is used again


class WorkerLane(NamedTuple):
    """A worker at a station, whatever tracks they were, or else a track while it had no badge."""

    source: str
    origin: str
    worker: str | None
    person: str | None


@dataclass
class _Stint:
    """A time for which a track had one badge, or none."""

    worker: str | None
    start: float
    end: float


class Badges:
    """Collects the stints of each track."""

    def __init__(self) -> None:
        self._stints = defaultdict[Lane, list[_Stint]](list)

    def add(self, record: Any) -> None:
        # A mark has the badge from before it. An alert or a shared cycle may name nobody.
        if record["person"] is None or record["type"] in ("mark", "alert") or record.get("shared"):
            return
        stints, worker, start = self._stints[Lane.of(record)], record.get("worker"), record["time"]
        last, end = stints[-1] if stints else None, start + (record.get("duration") or 0)
        if last and last.worker == worker and start - last.end <= MAX_UNCONFIRMED_S:
            last.start, last.end = min(last.start, start), max(last.end, end)
        else:
            stints.append(_Stint(worker, start, end))

    def lanes(self, spans: ActionTable) -> tuple[list[WorkerLane], NDArray[np.intp]]:
        """Returns the lanes, those of badges first, and each span's, as at the span's middle."""
        rows, lanes = spans.rows, dict[WorkerLane, int]()
        lane_of, middles = np.empty(len(rows), np.intp), (rows["start"] + rows["end"]) / 2
        firsts = rows["track"].searchsorted(np.arange(len(spans.tracks) + 1)).tolist()
        for track, (first, stop) in zip(spans.tracks, pairwise(firsts), strict=True):
            own = first + middles[first:stop].argsort(kind="stable")
            rising, arrivals = middles[own], np.sort(rows["start"][own[~rows["counted"][own]]])
            lane_of[own] = lanes.setdefault(WorkerLane(*track[:2], None, track.person), len(lanes))
            for worker, *times in self._named(track, arrivals):
                named = WorkerLane(*track[:2], worker, None)
                lane_of[own[slice(*rising.searchsorted(times))]] = lanes.setdefault(
                    named, len(lanes)
                )
        every = list(lanes)
        used = sorted(np.unique(lane_of).tolist(), key=lambda index: every[index].worker is None)
        places = np.zeros(len(every), np.intp)
        places[used] = np.arange(len(used))
        return [every[index] for index in used], places[lane_of]

    def _named(self, track: Lane, arrivals: NDArray[Any]) -> Iterator[tuple[str, float, float]]:
        """Yields each badge, with when it was first known and when it stopped naming the track.

        That is at the next stint, or when the track next comes into view, as perhaps someone else.
        """
        stints = self._stints.get(track, [])
        arrivals = np.append(arrivals, np.inf)
        for stint, after in pairwise([*stints, _Stint(None, np.inf, np.inf)]):
            if stint.worker is not None:
                arrival = arrivals[arrivals.searchsorted(stint.end)]
                yield stint.worker, stint.start, max(stint.end, min(after.start, arrival))
