"""The time that people spent with the trunk bent, as `posture` records measured it."""

from array import array
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.report.spans import ActionTable, Lane
from engines.records import PostureRecord

# `share` is that of its time which counts: a trunk may be hidden for part of a minute.
INTERVAL = np.dtype([(name, np.float64) for name in ("lane", "start", "end", "share")])


class BendIntervals:
    """Collects when each person's trunk was measured, and when it was bent."""

    def __init__(self) -> None:
        self.lanes: dict[Lane, int] = {}
        self.measured, self.bent = array("d"), array("d")  # of INTERVAL

    def add(self, posture: PostureRecord) -> None:
        if posture["reba"]:
            lane, start = self.lanes.setdefault(Lane.of(posture), len(self.lanes)), posture["time"]
            scored = sum(posture["reba"].values()) / posture["duration"]
            self.measured.extend((lane, start, start + posture["duration"], scored))
            for after, length in posture["bends"]:
                self.bent.extend((lane, start + after, start + after + length, 1))


class Apportioning:
    """Divides the time of some intervals among the spans that were under way in their lane.

    A station's lane has several people's spans at once, which then have equal shares.
    """

    def __init__(self, spans: ActionTable, lanes: Mapping[Lane, int], intervals: array) -> None:
        rows, index = spans.rows, {lane: number for number, lane in enumerate(spans.tracks)}
        own = np.frombuffer(intervals, INTERVAL)
        tracks = [index.get(lane, index.get(lane.station, -1)) for lane in lanes]
        track = np.array(tracks, int)[own["lane"].astype(int)]
        own, track = own[track >= 0], track[track >= 0]

        # The lanes lie end to end on one line, so that one sweep does them all.
        self._since = float(rows["start"].min(initial=np.inf))
        self._length = float(rows["end"].max(initial=self._since)) - self._since + 1
        edges = np.concatenate(
            [self._place(rows["track"], rows[key]) for key in ("start", "end")]
            + [self._place(track, own[key]) for key in ("start", "end")]
        )
        order, sizes = edges.argsort(kind="stable"), [len(rows), len(rows), len(own), len(own)]
        sharing = np.repeat([1, -1, 0, 0], sizes)[order].cumsum()
        holding = np.r_[np.zeros(2 * len(rows)), own["share"], -own["share"]][order].cumsum()
        self._edges = edges[order]
        shares = np.diff(self._edges) * (holding / np.maximum(sharing, 1))[:-1]
        self._total = np.append(0, shares.cumsum())

    def seconds(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """Returns the seconds that fall to each of these spans, or pieces of spans."""
        start, end = (
            np.interp(self._place(rows["track"], rows[key]), self._edges, self._total)
            for key in ("start", "end")
        )
        return end - start

    def _place(self, track: NDArray[Any], unix: NDArray[np.float64]) -> NDArray[np.float64]:
        return track * self._length + (unix - self._since).clip(0, self._length - 1)
