"""Each worker's joints at a steady rate, as a study needs them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.angles import lowest_of_spine
from calibration.poses import SOLE_PERSON, STANDARD, Poses
from calibration.skeleton import PELVIS, SHOULDERS
from engines.dest.features.presence import TOLERANCE_S
from engines.items.item import Item
from engines.work.templates.points import JOINTS, NO_HANDS, Points, centre_of, picture_points

RATE = 10  # rows a second
MAX_HOLD_S = 0.5  # for which a frame stands in for the rows before it, at a slow source
MAX_ABSENCE_S = 10.0  # out of sight, after which someone's track ends
# A newcomer so soon and so near after someone has gone is that person under a new number.
MAX_RENUMBER_S, MAX_RENUMBER_M = 3.0, 1.0
# Arms alone count if they are in view for so much of the time that bodies are. Less is only the
# hands of people who come and go.
MIN_ARMS_SHARE = 0.5


@dataclass(eq=False)
class WorkTrack:
    """One person in one source, while they stay in view. It has a row for each 1 / RATE seconds."""

    source: str
    person: str | None  # None where only arms are in view
    first: int  # its first row is at `first / RATE` on the source's timeline
    points: Points  # (rows, POINTS, 3); for arms alone, in the picture
    xyz: NDArray[np.float32]  # (rows, STANDARD + extra, 3) as in Poses; NaN for arms alone
    extra: Sequence[str] = ()  # at most the one joint from which the trunk rises
    levelled: bool = False  # as in Poses
    neck_offset: float = 0.0  # as in Poses
    labels: Sequence[str] | None = None  # (rows,) where the recording has them
    items: list[Item] = field(default_factory=list)
    clock: float = 0.0  # Unix time minus `t`
    lifted: bool = False  # as in Poses

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def t(self) -> NDArray[np.float64]:
        return (self.first + np.arange(len(self))) / RATE

    @property
    def in_picture(self) -> bool:
        return self.person is None

    def rows(self, start: float, end: float) -> slice:
        """The rows from one time up to another."""
        first, last = (min(max(round(t * RATE) - self.first, 0), len(self)) for t in (start, end))
        return slice(first, last)

    def excerpt(self, rows: slice) -> "WorkTrack":
        """Some of its rows, as a track with no labels."""
        first = self.first + rows.start
        return replace(self, first=first, points=self.points[rows], xyz=self.xyz[rows], labels=None)

    def poses(self) -> Poses:
        names = [self.person or SOLE_PERSON] * len(self)
        return Poses(
            self.t, names, self.xyz, self.extra, None, self.levelled, None, self.neck_offset
        )


class _Rows(NamedTuple):
    """Some of one person's frames, each with the number of the newest row that it fills."""

    ticks: NDArray[np.int64]
    points: Points
    xyz: NDArray[np.float32]
    labels: Sequence[str]


class TrackCollector:
    """Takes one source's joints and items as they are read, and keeps what a study needs."""

    def __init__(self, source: str) -> None:
        self.source, self.clock = source, 0.0
        self._rows = defaultdict[str | None, list[_Rows]](list)
        self._items, self._newest = list[Item](), Poses(np.zeros(0), [], np.zeros((0, 0, 3), "f"))
        self._extra: Sequence[str] = ()
        self._rows_of_arms = 0

    def add(self, poses: Poses) -> None:
        spine = lowest_of_spine(tuple(poses.extra))
        self._newest, self._extra = poses[:0], poses.names[spine : spine + 1] * (spine != PELVIS)
        joints, names = [*range(len(STANDARD)), spine], np.array(poses.person)
        has_body = np.isfinite(poses.xyz[:, JOINTS, 0]).any(axis=1)
        ticks, places = np.floor((poses.t + TOLERANCE_S) * RATE).astype(np.int64), poses.places
        for name in dict.fromkeys(names[has_body].tolist()):
            rows = self._unfilled(name, ticks, np.flatnonzero(has_body & (names == name)))
            labels = [poses.action[row] for row in rows] if poses.action else [""] * len(rows)
            self._keep(
                name, ticks[rows], places[rows][:, JOINTS], poses.xyz[rows][:, joints], labels
            )
        if poses.hands is not None and poses.image_size:
            self._add_arms(poses, ticks)

    def add_items(self, items: Iterable[Item]) -> None:
        self._items += items

    def tracks(self) -> list[WorkTrack]:
        """The tracks in the order in which they begin."""
        bodies = sum(len(part.ticks) for name, rows in self._rows.items() if name for part in rows)
        if self._rows_of_arms <= MIN_ARMS_SHARE * bodies:
            self._rows.pop(None, None)
        stays = [(name, stay) for name, rows in self._rows.items() for stay in _stays(rows)]
        joined: list[tuple[str | None, list[_Rows]]] = []
        names: dict[str | None, set[str | None]] = defaultdict(set)
        for name, stay in sorted(stays, key=lambda each: each[1].ticks[0]):
            same = (one for one in joined[-8:] if name and one[0] and _continues(one[1][-1], stay))
            if not (earlier := next(same, None)):
                joined.append(earlier := (name, []))
            earlier[1].append(stay)
            names[earlier[0]].add(name)
        tracks = [self._track(name, _joined(rows)) for name, rows in joined]
        for item in self._items:
            during = [one for one in tracks if one.t[0] - 1 <= item.t <= one.t[-1] + 1]
            owners = [one for one in during if item.person in names[one.person]] or during
            if len(owners) == 1:
                owners[0].items.append(item)
        return tracks

    def _add_arms(self, poses: Poses, ticks: NDArray[np.int64]) -> None:
        assert poses.hands is not None and poses.image_size
        rows = self._unfilled(None, ticks, np.arange(len(poses)))
        loose = [[hand for hand in poses.hands[row] if not hand.has_person] for row in rows]
        self._rows_of_arms += sum(map(bool, loose))
        points = np.array([picture_points(hands, poses.image_size) for hands in loose])
        labels = [poses.action[row] for row in rows] if poses.action else [""] * len(rows)
        self._keep(None, ticks[rows], points, np.zeros((len(rows), 0, 3), np.float32), labels)

    def _unfilled(self, name: str | None, ticks: NDArray, rows: NDArray) -> NDArray[np.int64]:
        """Those of `rows` that are the first at or after a tick. Time must not go back."""
        newest = self._rows[name][-1].ticks[-1] if self._rows.get(name) else np.iinfo(np.int64).min
        before = np.maximum.accumulate(np.append(newest, ticks[rows]))[:-1]
        return rows[ticks[rows] > before]

    def _keep(
        self, name: str | None, ticks: NDArray, points: Points, xyz: NDArray, labels: Sequence[str]
    ) -> None:
        if len(ticks):
            self._rows[name].append(_Rows(ticks, points, xyz, labels))

    def _track(self, name: str | None, rows: _Rows) -> WorkTrack:
        ticks = np.arange(rows.ticks[0], rows.ticks[-1] + 1)
        frames = rows.ticks.searchsorted(ticks)
        is_unseen = rows.ticks[frames] - ticks > MAX_HOLD_S * RATE
        points, joints = rows.points[frames], len(STANDARD) + len(self._extra)
        if name is None:
            xyz = np.broadcast_to(np.float32(np.nan), (len(ticks), joints, 3))
        else:
            xyz = rows.xyz[frames, :joints]
            xyz[is_unseen] = np.nan
        points[is_unseen] = np.nan
        labels = [rows.labels[frame] for frame in frames] if any(rows.labels) else None
        newest = self._newest
        return WorkTrack(
            self.source, name, int(ticks[0]), points, xyz, self._extra, newest.levelled,
            newest.neck_offset, labels, clock=self.clock, lifted=newest.lifted,
        )  # fmt: skip


def has_hands(points: Points) -> NDArray[np.bool_]:
    """Whether each row shows a hand."""
    depths = points[:, :2, 2]
    return np.asarray((np.isfinite(depths) & (depths != NO_HANDS[0, 2])).any(axis=1))


def _joined(parts: Sequence[_Rows]) -> _Rows:
    ticks, points, xyz, labels = zip(*parts, strict=True)
    joined = np.concatenate(ticks), np.concatenate(points), np.concatenate(xyz)
    return _Rows(*joined, [label for part in labels for label in part])


def _stays(parts: Sequence[_Rows]) -> Iterator[_Rows]:
    """One person's rows, cut wherever they were out of sight for long."""
    rows = _joined(parts)
    cuts = [0, *(np.flatnonzero(np.diff(rows.ticks) > MAX_ABSENCE_S * RATE) + 1), len(rows.ticks)]
    for start, end in pairwise(cuts):
        yield _Rows._make(column[start:end] for column in rows)


def _continues(earlier: _Rows, later: _Rows) -> bool:
    ends = earlier.xyz[-RATE:, SHOULDERS], later.xyz[:RATE, SHOULDERS]
    last, first = (centre_of(end.reshape(-1, 3))[:2] for end in ends)
    is_soon = 0 < later.ticks[0] - earlier.ticks[-1] <= MAX_RENUMBER_S * RATE
    return bool(is_soon and math.dist(last, first) <= MAX_RENUMBER_M)
