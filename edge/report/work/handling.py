"""The report's tables of things taken and put down, and of reaches that came back empty."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from edge.report.rows import Row, local, ratio
from engines.records import ItemRecord, ReachRecord

Key = TypeVar("Key", bound=Hashable)

CHANGES = ("taken", "put")
REACHES = {True: "empty", False: "not_empty", None: "unclear"}  # by a reach's `empty`
STEP_MARGIN_S = 1e-3  # for rounding, since a step that is an item alone has that item's time
BATCH_SIZE = 10_000  # entries that are turned into objects at once

_ENTRY = np.dtype(
    [(name, np.float64) for name in ("time", "kind", "seconds", "confidence", "u", "v")]
)


class HandlingKind(NamedTuple):
    """All that many items or reaches have in common."""

    source: str
    person: str | None
    worker: str | None
    bin: str | None
    hand: str
    what: str  # one of CHANGES, or of REACHES' values
    camera: str | None  # an item's


class HandlingFigures:
    """Collects `item` records, and the `reach` records of sources that look for items.

    No table may be read before the last `add`.
    """

    def __init__(self) -> None:
        self.origins = defaultdict[str, set[str]](set)  # by source
        self._kinds: dict[HandlingKind, int] = {}  # each with its number
        self._cells = array("d")  # of _ENTRY, since months of records would not fit as objects

    def add(self, record: ItemRecord | ReachRecord) -> None:
        if record["type"] == "item":
            what, camera = str(record["change"]), record["camera"]
            figures = [math.nan, record["confidence"], *record["pixel"]]
        else:
            what, camera = REACHES[record["empty"]], None
            figures = [record["duration"], *[math.nan] * 3]
        who = record["source"], record["person"], record.get("worker")
        kind = HandlingKind(*who, record["bin"], record["hand"], what, camera)
        self._cells.extend(
            [record["time"], self._kinds.setdefault(kind, len(self._kinds)), *figures]
        )
        self.origins[kind.source].add(record["origin"])

    @cached_property
    def total(self) -> Row:
        return _figures(self._counts(lambda _: None).get(None, Counter()))

    def bins(self) -> Iterator[Row]:
        """Yields a row for each bin of each source, and last for what was in no bin."""
        counts = self._counts(lambda kind: (kind.source, kind.bin))
        for source, name in sorted(counts, key=lambda key: (key[0], key[1] is None, key[1])):
            yield {"source": source, "bin": name} | _figures(counts[source, name])

    def people(self) -> Iterator[Row]:
        """Yields a row for each person, and for each source's arms that were nobody's."""
        counts = self._counts(lambda kind: (kind.source, kind.person, kind.worker))
        for who in sorted(counts, key=lambda who: who[0]):
            yield dict(zip(("source", "person", "worker"), who, strict=True)) | _figures(
                counts[who]
            )

    def hours(self, hour_of: Callable[[str, NDArray[np.float64]], NDArray[Any]]) -> Iterator[Row]:
        """`hour_of` gives the start of the hour of each of a source's times."""
        counts = defaultdict[tuple[float, str], Counter[str]](Counter)
        for (source, what), times in self._by_source.items():
            hours, numbers = np.unique(hour_of(source, times), return_counts=True)
            for hour, number in zip(hours.tolist(), numbers.tolist(), strict=True):
                counts[hour, source][what] = number
        for hour, source in sorted(counts):
            yield {"hour": local(hour), "source": source} | _figures(counts[hour, source])

    def each_item(self) -> Iterator[Row]:
        """Yields a row for each item, the newest first."""
        for kind, time, _, confidence, u, v in self._newest(CHANGES):
            place = {"camera": kind.camera, "u": u, "v": v, "confidence": confidence}
            yield _named(kind, time) | {"change": kind.what} | place

    def each_empty_reach(self) -> Iterator[Row]:
        """Yields a row for each reach that came back empty, the newest first."""
        for kind, time, seconds, *_ in self._newest(["empty"]):
            yield _named(kind, time) | {"seconds": seconds}

    def timeline(self) -> dict[tuple[str, str], NDArray[np.float64]]:
        """The rising times of the takes, the puts and the empty reaches, by source and which."""
        return {key: t for key, t in self._by_source.items() if key[1] in (*CHANGES, "empty")}

    def during(self, source: str, person: str | None, start: float, seconds: float) -> Row:
        """Counts the items in a span: a person's and nobody's, or with no `person` everyone's.

        The counts are None at a source that is not known to look for items.
        """
        if source not in self.origins:
            return dict.fromkeys(CHANGES)
        first, last, counts = start - STEP_MARGIN_S, start + seconds + STEP_MARGIN_S, {}
        for change in CHANGES:
            if person is None:
                groups = [self._by_source.get((source, change), ())]
            else:
                groups = [self._by_person.get((source, change, who), ()) for who in (person, None)]
            counts[change] = sum(bisect_right(t, last) - bisect_left(t, first) for t in groups)
        return counts

    @cached_property
    def _by_source(self) -> dict[tuple[str, str], NDArray[np.float64]]:
        return self._times(lambda kind: (kind.source, kind.what))

    @cached_property
    def _by_person(self) -> dict[tuple[str, str, str | None], NDArray[np.float64]]:
        return self._times(lambda kind: (kind.source, kind.what, kind.person))

    @cached_property
    def _entries(self) -> NDArray[Any]:
        entries = np.frombuffer(self._cells, _ENTRY)
        return entries[entries["time"].argsort(kind="stable")]

    def _times(self, key: Callable[[HandlingKind], Key]) -> dict[Key, NDArray[np.float64]]:
        """Groups the entries by the `key` of their kind. Returns each group's rising times."""
        groups: dict[Key, int] = {}
        of_kind = [groups.setdefault(key(kind), len(groups)) for kind in self._kinds]
        group = np.array(of_kind, int)[self._entries["kind"].astype(int)]
        times = self._entries["time"][group.argsort(kind="stable")]
        return dict(zip(groups, np.split(times, np.bincount(group).cumsum()), strict=False))

    def _counts(self, key: Callable[[HandlingKind], Key]) -> dict[Key, Counter[str]]:
        counts = defaultdict[Key, Counter[str]](Counter)
        for (group, what), times in self._times(lambda kind: (key(kind), kind.what)).items():
            counts[group][what] = len(times)
        return counts

    def _newest(self, wanted: Collection[str]) -> Iterator[tuple[Any, ...]]:
        """Yields the entries of what is `wanted`, each as its kind, its time and its figures."""
        kinds = list(self._kinds)
        numbers = [number for number, kind in enumerate(kinds) if kind.what in wanted]
        entries = self._entries[np.isin(self._entries["kind"], numbers)][::-1]
        for first in range(0, len(entries), BATCH_SIZE):
            for time, kind, *figures in entries[first : first + BATCH_SIZE].tolist():
                yield kinds[int(kind)], time, *figures


def _named(kind: HandlingKind, time: float) -> Row:
    names = "source", "person", "worker", "bin", "hand"
    return {"time": local(time)} | {name: getattr(kind, name) for name in names}


def _figures(counts: Counter[str]) -> Row:
    """A reach that is unclear is held against nobody, so it is left out of the empty share."""
    return {
        **{change: counts[change] for change in CHANGES},
        "reaches": sum(counts[what] for what in REACHES.values()),
        "empty": counts["empty"],
        "unclear": counts["unclear"],
        "empty_share": ratio(counts["empty"], counts["empty"] + counts["not_empty"]),
    }
