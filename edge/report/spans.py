"""The table of a report's actions, held as one NumPy array so that months of them fit."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.history.pairing import pair_events
from engines.records import EventMessage

ACTION_ROW = np.dtype(
    [
        ("track", np.int32),
        ("action", np.int32),
        ("zone", np.int32),
        ("start", np.float64),  # Unix time
        ("end", np.float64),
        ("counted", np.bool_),  # its start's reason is `boundary`
        ("whole", np.bool_),  # so is its end's, and it did not begin out of sight
        ("confidence", np.float64),
        ("cycle", np.float64),  # on a pick: seconds to the end of its place; otherwise NaN
    ]
)

Mask = NDArray[np.bool_]


class Lane(NamedTuple):
    """One person of one source, or a whole station, with a lane in the timeline."""

    source: str
    origin: str
    person: str | None

    @staticmethod
    def of(message: Mapping[str, Any]) -> Lane:
        return Lane(message["source"], message["origin"], message["person"])

    @property
    def station(self) -> Lane:
        return self._replace(person=None)


class Roles(NamedTuple):
    """The patterns of the actions that count as picks, as places, as bent and as reaching high."""

    pick: tuple[str, ...] = ("pick", "pick_*")
    place: tuple[str, ...] = ("place", "place_*")
    bent: tuple[str, ...] = ("bend", "*_low")
    high: tuple[str, ...] = ("*_high",)


@dataclass(frozen=True)
class ActionTable:
    """All the actions of a report, as one array."""

    rows: NDArray[Any]  # ACTION_ROW, by track and then in the order of the events
    tracks: list[Lane]
    actions: list[str]
    zones: list[str | None]
    roles: Roles

    @property
    def seconds(self) -> NDArray[np.float64]:
        return self.rows["end"] - self.rows["start"]

    def actions_in(self, role: str) -> list[str]:
        patterns = getattr(self.roles, role)
        return [name for name in self.actions if any(fnmatchcase(name, p) for p in patterns)]

    def playing(self, role: str) -> Mask:
        """Marks the spans whose action has one of the Roles."""
        return np.isin(self.rows["action"], list(map(self.actions.index, self.actions_in(role))))

    def within(self, since: float, until: float) -> ActionTable:
        """Cuts the spans to a period. Each is counted only in the period in which it starts."""
        start, end = self.rows["start"], self.rows["end"]
        rows = self.rows[((end > since) | (start >= since)) & (start < until)]
        rows["counted"] &= rows["start"] >= since
        rows["cycle"][~rows["counted"]] = np.nan
        table = replace(self, rows=rows)._compact()._sorted_by_first_seen()
        table.rows["start"] = table.rows["start"].clip(min=since)
        table.rows["end"] = table.rows["end"].clip(max=until)
        return table

    def by_station(self) -> ActionTable:
        """Puts all of a source's people in one lane, in which nothing tells them apart."""
        stations: dict[Lane, int] = {}
        lanes = [stations.setdefault(lane.station, len(stations)) for lane in self.tracks]
        rows = self.rows.copy()
        rows["track"] = np.array(lanes, int)[rows["track"]]
        rows = rows[np.lexsort((rows["start"], rows["track"]))]
        return replace(self, rows=rows, tracks=list(stations))

    def cut_every(self, width: float, shifts: NDArray[np.float64]) -> ActionTable:
        """Cuts spans wherever time plus their track's shift is a multiple of `width`.

        Only the first piece of each is counted.
        """
        shift = shifts[self.rows["track"]]
        first = (self.rows["start"] + shift) // width
        stop = np.ceil((self.rows["end"] + shift) / width)
        return self._cut(first, stop, lambda number, span: number * width - shift[span])

    def cut_at(self, edges: NDArray[np.float64]) -> ActionTable:
        """Cuts spans at some rising times, which reach from before the first to after the last."""
        first = edges[1:-1].searchsorted(self.rows["start"], "right")
        stop = edges[:-1].searchsorted(self.rows["end"])
        return self._cut(first, stop, lambda number, _: edges[number])

    def _cut(
        self, first: NDArray[Any], stop: NDArray[Any], edge: Callable[[Any, Any], NDArray[Any]]
    ) -> ActionTable:
        """Cuts each span into the periods from its `first` up to its `stop`.

        `edge` takes the numbers of periods and of spans, and returns when those periods begin.
        """
        pieces = np.maximum(stop - first, 1).astype(int)
        span = np.arange(len(pieces)).repeat(pieces)
        rows, later = self.rows[span], np.arange(len(span)) - (pieces.cumsum() - pieces)[span]
        rows["start"] = np.maximum(rows["start"], edge(first[span] + later, span))
        rows["end"] = np.minimum(rows["end"], edge(first[span] + later + 1, span))
        rows["counted"][later > 0], rows["cycle"][later > 0] = False, np.nan
        return replace(self, rows=rows)

    def _sorted_by_first_seen(self) -> ActionTable:
        first = np.full(len(self.tracks), np.inf)
        np.minimum.at(first, self.rows["track"], self.rows["start"])
        order = first.argsort(kind="stable")
        self.rows["track"] = order.argsort()[self.rows["track"]]
        rows = self.rows[self.rows["track"].argsort(kind="stable")]
        return replace(self, rows=rows, tracks=[self.tracks[index] for index in order])

    def _compact(self) -> ActionTable:
        """Drops the tracks, actions and zones that no span has."""
        names = {}
        for column in ("track", "action", "zone"):
            used, self.rows[column] = np.unique(self.rows[column], return_inverse=True)
            names[f"{column}s"] = [getattr(self, f"{column}s")[index] for index in used]
        return replace(self, **names)  # type: ignore[arg-type]


def pair(
    events: Iterable[EventMessage], seen_until: Callable[[EventMessage], float], roles: Roles
) -> ActionTable:
    """Builds the table of actions. `seen_until` gives the end for a start that has none."""
    tracks, actions, zones = dict[tuple[str, str, str], int](), dict[str, int](), dict[Any, int]()
    cells = array("d")  # months of events would not fit as objects
    for action in pair_events(events, seen_until):
        event = action.event
        track = event["source"], event["origin"], event["person"]
        cells.extend(
            (
                tracks.setdefault(track, len(tracks)),
                actions.setdefault(event["action"], len(actions)),
                zones.setdefault(event.get("zone"), len(zones)),
                *(action.time, action.time + action.duration, action.is_counted, action.is_whole),
                *(event["confidence"], math.nan),
            )
        )

    columns = np.frombuffer(cells).reshape(-1, len(ACTION_ROW.descr)).T
    rows = np.rec.fromarrays(list(columns), dtype=ACTION_ROW).view(np.ndarray)
    rows = rows[rows["track"].argsort(kind="stable")]
    spans = ActionTable(rows, list(map(Lane._make, tracks)), list(actions), list(zones), roles)
    _time_cycles(spans)
    return spans


def _time_cycles(spans: ActionTable) -> None:
    """Times each pick to the end of the next place, if no pick or loss of sight lies between."""
    rows, picking = spans.rows, spans.playing("pick")
    visit = (~rows["counted"] | (np.diff(rows["track"], prepend=-1) != 0)).cumsum()
    handling = np.flatnonzero(picking | spans.playing("place"))
    pick, place = handling[:-1], handling[1:]
    cycles = picking[pick] & ~picking[place] & (visit[pick] == visit[place])
    cycles &= rows["counted"][pick] & rows["whole"][pick] & rows["whole"][place]
    rows["cycle"][pick[cycles]] = rows["end"][place[cycles]] - rows["start"][pick[cycles]]
