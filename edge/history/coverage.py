"""When each source was watched, when it had no signal, and when it was degraded."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from engines.stages.packet import RESTART, SILENCE, STOP
from nodes.storage.journal import Degradation, JournalReader, Outage, Watch
from nodes.storage.recordings.format import (
    DEGRADED,
    GAP,
    Note,
    RecordedEntry,
    read_header,
    read_inputs,
)

MAX_CHECKPOINT_AGE_S = 3.0  # a running pipeline writes to its journal once a second

DIED = "the pipeline died or hangs, unless this is a copy of its journal"
STOPPED = "the pipeline was not running"
OUTAGE_REASONS = {
    SILENCE: "the source was silent",
    STOP: "the pipeline was not recording",
    RESTART: "a node restarted",
    GAP: "the recorder's disk was too slow",
    "": "nothing was recorded",
}


Span = TypeVar("Span", Outage, Degradation)


@dataclass(frozen=True)
class Clipped(Generic[Span]):
    """The part of a span that lies in a period, and all of it, which says when it began."""

    part: Span
    whole: Span


class PeriodCoverage(NamedTuple):
    """The coverage of one period. The spans are the oldest first."""

    watched: dict[str, Watch]
    outages: list[Clipped[Outage]]
    degraded: list[Clipped[Degradation]]


@dataclass
class Coverage:
    """What some journals and recordings know of their sources. All times are Unix times."""

    outages: dict[tuple[str, float], Outage] = field(default_factory=dict)  # by source and start
    heard: dict[str, float] = field(default_factory=dict)  # each source's last frame
    watched: dict[str, Watch] = field(default_factory=dict)  # from its first run to its last
    degradations: dict[tuple[str, float], Degradation] = field(default_factory=dict)  # as outages

    def add_journal(self, journal: JournalReader) -> None:
        watches = journal.watches()
        newest = max((watch.until for watch in watches), default=0.0)
        # A run that died long ago is no news for a source that later runs did not have.
        ended = [
            w._replace(stopped=w.stopped or newest - w.until > MAX_CHECKPOINT_AGE_S)
            for w in watches
        ]
        self.add(journal.outages().values(), journal.heard(), ended)
        for span in journal.degradations():
            self.add_degradation(span)

    def add_recordings(self, files: Iterable[Path]) -> None:
        """Adds recordings, oldest first. Add journals before, as they know why a source is out."""
        outages, heard, watches = _read_recordings(files, self.add_degradation)
        self.add([o for o in outages if o.source not in self.heard], heard, watches)

    def seen_until(self, source: str, began: float) -> float:
        """Returns when a source next fell silent after an action `began`, or was last heard."""
        later = (since for name, since in self.outages if name == source and since >= began)
        return min(later, default=self.heard.get(source, 0.0))

    def within(self, since: float, until: float, now: float) -> PeriodCoverage:
        """Cuts it to a period. Time after the last run is a gap if that died, or up to `until`."""
        outages, watched = dict(self.outages), dict[str, Watch]()
        still_out = {outage.source for outage in outages.values() if outage.until is None}
        for name, watch in self.watched.items():
            end = min(until, now) if until < math.inf or not watch.stopped else watch.until
            if end - watch.until > MAX_CHECKPOINT_AGE_S:
                if name not in still_out:
                    why = STOPPED if watch.stopped else DIED
                    outages[name, watch.until] = Outage(name, watch.until, None, why)
                watch = watch._replace(until=end)
            if watch.since < until and watch.until >= since:
                first, last = max(watch.since, since), min(watch.until, until)
                watched[name] = watch._replace(since=first, until=last)

        cut = until if any(w.until >= until for w in self.watched.values()) else None
        return PeriodCoverage(
            watched,
            _outages_within(outages.values(), since, until, cut),
            _degraded_within(self.degradations.values(), since, until),
        )

    def add_degradation(self, span: Degradation) -> None:
        """Keeps the longest version of a span, which a recording notes each time that it grows."""
        key = span.source, span.since
        self.degradations[key] = max(span, self.degradations.get(key, span), key=lambda s: s.until)

    def add(
        self, outages: Iterable[Outage], heard: Mapping[str, float], watches: Iterable[Watch]
    ) -> None:
        """Merges these in. An older copy of a journal may lack the end of an outage or a run."""
        self.outages |= {o[:2]: o for o in outages if o.until or o[:2] not in self.outages}
        self.heard |= {name: max(at, self.heard.get(name, at)) for name, at in heard.items()}
        # A journal of format 1, and a replayed source, have no more than the last frame's time.
        last_frames = [Watch(name, at, at, True) for name, at in heard.items()]
        for watch in (*last_frames, *watches):
            known = self.watched.get(watch.source, watch)
            later = watch if watch.until >= known.until else known
            self.watched[watch.source] = later._replace(since=min(watch.since, known.since))


def _outages_within(
    outages: Iterable[Outage], since: float, until: float, cut: float | None
) -> list[Clipped[Outage]]:
    """`cut` is where the part of an outage that has not ended stops, if it does."""
    clipped = []
    for whole in sorted(outages, key=lambda outage: max(outage.since, since)):
        if whole.since < until and (whole.until or until) > since:
            first, last = max(whole.since, since), min(whole.until, until) if whole.until else cut
            clipped.append(Clipped(whole._replace(since=first, until=last), whole))
    return clipped


def _degraded_within(
    spans: Iterable[Degradation], since: float, until: float
) -> list[Clipped[Degradation]]:
    clipped = []
    for pieces in _runs(spans):
        if inside := [one for one in pieces if one.since < until and one.until > since]:
            part = _joined([_clipped(piece, since, until) for piece in inside])
            clipped.append(Clipped(part, _joined(pieces)))
    return sorted(clipped, key=lambda span: span.part.since)


def _runs(spans: Iterable[Degradation]) -> list[list[Degradation]]:
    """Groups the pieces into which the journal cuts a long span."""
    runs: list[list[Degradation]] = []
    for span in sorted(spans, key=lambda span: (span.source, span.since)):
        last = runs[-1][-1] if runs else None
        if not last or (last.source, last.until, last.why) != (span.source, span.since, span.why):
            runs.append([])
        runs[-1].append(span)
    return runs


def _joined(pieces: Sequence[Degradation]) -> Degradation:
    return pieces[0]._replace(until=pieces[-1].until, lost=sum(piece.lost for piece in pieces))


def _clipped(span: Degradation, since: float, until: float) -> Degradation:
    since, until = max(span.since, since), min(span.until, until)
    return span._replace(since=since, until=until, lost=span.lost_share * (until - since))


def _read_recordings(
    files: Iterable[Path], on_degradation: Callable[[Degradation], None]
) -> tuple[list[Outage], dict[str, float], list[Watch]]:
    """Returns the outages (no frame for over `lost_after`), last frames and watches."""
    outages, heard, marks = list[Outage](), dict[str, float](), dict[str, str]()
    first, last = dict[str, float](), dict[str, float]()
    for file in files:
        lost_after = read_header(file).sources
        for entry in read_inputs(file):
            if isinstance(entry, Note) and entry.kind == DEGRADED:
                on_degradation(Degradation(**json.loads(entry.text)))
            # A station's sensor has no `lost_after` here, since it gives no events of its own.
            if not isinstance(entry, RecordedEntry) or entry.source not in lost_after:
                continue
            source, unix, mark, poses, _ = entry
            first.setdefault(source, unix)
            last[source] = unix
            if poses is None:
                if mark == SILENCE:
                    heard.setdefault(source, unix - lost_after[source])
                if mark == SILENCE or source not in marks:
                    marks[source] = mark
                continue
            why = OUTAGE_REASONS.get(marks.pop(source, ""), OUTAGE_REASONS[""])
            if unix - heard.get(source, unix) > lost_after[source]:
                outages.append(Outage(source, heard[source], unix, why))
            heard[source] = unix
    silent = (source for source, mark in marks.items() if mark == SILENCE)
    outages += [Outage(source, heard[source], None, OUTAGE_REASONS[SILENCE]) for source in silent]
    return outages, heard, [Watch(name, first[name], last[name], True) for name in first]
