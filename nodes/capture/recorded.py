"""Plays one source of a recording: the frames that it gave, and the notes among them."""

import json
import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from calibration.poses import Poses
from calibration.skeleton import SHOULDERS
from engines.stages.packet import DIED, MARK, RELOAD, RESTART, RESUME, TAKE, WAIT
from engines.stages.sink.resumption import Resumption
from nodes.packets import MAX_BATCH_SKEW_S, MAX_PACKET_ROWS
from nodes.source import Cue, Origin, Quiet, Reading, Source, paced
from nodes.storage.recordings.format import (
    COMMIT,
    FIRST_WITH_NOTES,
    GAP,
    Header,
    Input,
    Note,
    RecordedEntry,
    RecordedMark,
    read_inputs,
    read_recorded_events,
    read_recorded_work,
)
from nodes.storage.recordings.resumption import read_resumption
from nodes.storage.recordings.series import in_order, runs_of

log = logging.getLogger(__name__)

LEFT, RIGHT = SHOULDERS
MAX_SKIPPED_ENTRIES = 1000  # of other sources, between two signs of life

Run = Mapping[Path, Header]  # the files that one sink wrote


class RecordedSource(Source):
    """One source in a series of `.mcap` files."""

    kind: Literal["recorded"] = "recorded"
    paths: tuple[Path, ...]  # oldest first
    # The next file after each, even if that lacks this source
    successors: dict[Path, Path] = Field(default_factory=dict)
    speed: float | None = None
    was_dated: bool = True
    # Whether to lose what was lost when a sink died. That makes sense only where everything is
    # replayed, and with the models that ran live.
    repeats_deaths: bool = False
    origin: ClassVar[Origin] = "replay"

    @property
    def dated(self) -> bool:
        return self.was_dated

    def files(self) -> Sequence[Path]:
        return self.paths

    def recordings(self) -> Sequence[Path]:
        return self.paths

    def stream(self) -> Iterator[Reading]:
        readings = chain.from_iterable(map(self._play, runs_of(self.paths)))
        yield from readings if self.speed is None else paced(readings, self.speed)

    def _play(self, run: Run) -> Iterator[Reading]:
        """Plays what one sink recorded, and then repeats that sink's death if it died."""
        successor = self.successors.get(list(run)[-1]) if self.repeats_deaths else None
        resumed = successor and read_resumption(successor, self.name)
        inputs = _committed(self._inputs(run), resumed) if resumed else self._inputs(run)
        yield from _joined(self._own(inputs, run), self.lost_after)
        if resumed:
            yield Cue(0.0, DIED, resumed.to_json())
            yield Cue(0.0, RESTART)  # for the other nodes, even if no run of this source follows

    def _inputs(self, run: Run) -> Iterator[Input | Cue]:
        """Yields every source's entries, after this one's cues for the start of each file."""
        previous: Header | None = None
        for path, header in run.items():
            yield Cue(header.started, TAKE, _identity(path, header))
            if not previous:
                yield Cue(header.started, RESTART)
            elif header.format < FIRST_WITH_NOTES and (
                (header.config, header.model) != (previous.config, previous.model)
            ):
                yield Cue(header.started, RELOAD)
            previous = header
            for entry in read_inputs(path, quiet=self.name != next(iter(header.sources))):
                match entry:
                    case RecordedEntry(self.name, _, kind) if kind == GAP:
                        log.warning("%s lacks frames of %s: its disk was too slow", path, self.name)
                yield entry

    def _own(
        self, inputs: Iterable[Input | Cue], run: Run
    ) -> Iterator[RecordedEntry | Cue | Quiet]:
        """Keeps this source's frames, and makes cues of its marks and notes."""
        started = {header.setup: header.started for header in reversed(list(run.values()))}
        for count, entry in enumerate(inputs):
            if isinstance(entry, Cue):
                yield entry
            elif entry.source != self.name:
                if count % MAX_SKIPPED_ENTRIES == 0:
                    yield Quiet()
            elif isinstance(entry, RecordedMark):
                yield Cue(entry.unix, MARK, entry.text)
            elif isinstance(entry, RecordedEntry):
                _, unix, kind, poses, items = entry
                yield entry if poses else Cue(unix, RESTART if kind == GAP else kind, items=items)
            elif entry.kind == RELOAD and (setup := json.loads(entry.text)) in started:
                yield Cue(started[setup], RELOAD)
            elif entry.kind == WAIT or (entry.kind == RESUME and self.repeats_deaths):
                yield Cue(entry.unix, entry.kind, entry.text)


def recorded_sources(
    paths: Sequence[Path], speed: float | None, *, repeats_deaths: bool = False
) -> list[RecordedSource]:
    """A source for each that the files hold. One that several hold runs through them in turn."""
    headers = in_order(paths)
    newest = {name: header for header in headers.values() for name in header.sources}
    return [
        RecordedSource(
            name=name,
            lost_after=header.sources[name],
            paths=tuple(path for path in headers if name in headers[path].sources),
            successors=dict(pairwise(headers)),
            speed=speed,
            was_dated=name not in header.undated,
            repeats_deaths=repeats_deaths,
        )
        for name, header in newest.items()
    ]


def _identity(path: Path, header: Header) -> str:
    """The file's id and the epoch of its events, as JSON."""
    first = next(chain(read_recorded_events(path), read_recorded_work(path)), None)
    return json.dumps([header.id, first.get("epoch", "") if first else None])


def _committed(inputs: Iterator[Input | Cue], resumed: Resumption) -> Iterator[Input | Cue]:
    """Leaves out the last inputs, whose results the sink did not live to commit."""
    held: list[Input | Cue] | None = None
    for entry in inputs:
        if isinstance(entry, Note) and entry.kind == COMMIT:
            yield from held or ()  # it was committed, and the journal has been restored since
            held = [] if entry.text == resumed.position else None
        elif held is None:
            yield entry
        else:
            held.append(entry)


def _joined(entries: Iterable[RecordedEntry | Cue | Quiet], lost_after: float) -> Iterator[Reading]:
    """Joins consecutive frames into batches, each after a cue with the time of its first.

    The sink checks a source's clock against that time when someone comes into an empty view, so
    such a frame begins a batch. One that has items is a batch of its own.
    """
    batch: list[Poses] = []
    cue, rows, offset, last_shown = Cue(0.0), 0, 0.0, -math.inf
    for entry in entries:
        if isinstance(entry, Quiet):
            yield entry
            continue
        poses = entry.poses if isinstance(entry, RecordedEntry) else None
        is_arrival = False
        if not poses:
            last_shown = -math.inf
        elif _shows_anyone(poses):
            is_arrival, last_shown = abs(poses.t[-1] - last_shown) > lost_after / 2, poses.t[-1]
        if batch and not (
            poses
            and not is_arrival
            and not cue.items
            and entry.items == cue.items
            and batch[0].can_join(poses)
            and poses.neck_offset == batch[0].neck_offset
            and abs(entry.unix - poses.t[0] - offset) < MAX_BATCH_SKEW_S
            and rows + len(poses) <= MAX_PACKET_ROWS
        ):
            yield Poses.join(batch)
            batch, rows = [], 0
        if isinstance(entry, Cue):
            yield entry
        elif poses:
            if not batch:
                yield (cue := Cue(entry.unix, items=entry.items))
                offset = entry.unix - poses.t[0]
            batch.append(poses)
            rows += len(poses)
    if batch:
        yield Poses.join(batch)


def _shows_anyone(poses: Poses) -> bool:
    """Whether anyone shows both shoulders, without which nobody is followed."""
    return any(map(math.isfinite, (poses.xyz[:, LEFT, 0] + poses.xyz[:, RIGHT, 0]).tolist()))
