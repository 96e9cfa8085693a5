"""Reads what happened from journals and recordings."""

import heapq
import logging
import math
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property, partial
from itertools import chain, takewhile
from operator import itemgetter
from pathlib import Path
from typing import Any

from edge.config import load_config
from edge.history.coverage import Coverage
from edge.history.pairing import MAX_START_MISMATCH_S
from edge.history.repeats import RepeatFilter
from engines.errors import InputError
from engines.records import EventMessage, Record
from nodes.storage.journal import ACTIONS, FILE, LONG_S, WORK, JournalReader, Replay
from nodes.storage.recordings.format import is_recording, read_recorded_events, read_recorded_work
from nodes.storage.recordings.series import in_order, without_empty_files

log = logging.getLogger(__name__)

SQLITE_MAGIC = b"SQLite format 3\0"
ALL_TIME = -math.inf, math.inf


class History:
    """The events, work records and coverage in some journals and recordings."""

    def __init__(
        self, paths: Sequence[Path], since: float = -math.inf, until: float = math.inf
    ) -> None:
        """`paths` are configs, state folders, journals, recordings or folders of recordings.

        `events` and `work` give all that bears on the time from `since` to `until`, and may give
        more.
        """
        files = {path: history_files(path) for path in paths}
        for path in (path for path in paths if not files[path]):
            raise InputError(
                f"{path} is no journal or .mcap recording, and holds neither: give a pipeline's "
                "state_dir, or give any other take to `edge.analyze`"
            )
        self._files = without_empty_files(
            list(dict.fromkeys(map(Path.resolve, chain(*files.values()))))
        )
        self._journals = [file for file in self._files if not is_recording(file)]
        self._headers = in_order(list(filter(is_recording, self._files)))
        replays: list[Replay] = []
        for journal in self._journals:
            with _reading(journal) as reader:
                replays += reader.replays()
        self._repeats = RepeatFilter(replays)
        # Telling a replay from the live run that it repeats takes all of that run's records.
        self._period = ALL_TIME if self._repeats.recorded_epochs else (since, until)

        configured = [load_config(path).model_dump() for path in paths if _is_config(path)]
        recorded = sorted(self._headers.values(), key=lambda header: -header.started)
        self.sites = configured + [header.config for header in recorded]  # the newest first
        self.by_station = any(site.get("by_station") for site in self.sites)

    @cached_property
    def coverage(self) -> Coverage:
        """When each source was watched. Finding that reads every frame of the recordings."""
        coverage = Coverage()
        for journal in self._journals:
            with _reading(journal) as reader:
                coverage.add_journal(reader)
        coverage.add_recordings(sorted(self._headers, key=lambda file: self._headers[file].started))
        return coverage

    def events(self) -> Iterator[EventMessage]:
        yield from self._repeats.filter(partial(self._merged, _events))
        if self._repeats.left_out:
            log.info("%d replayed actions repeat others, and count once", self._repeats.left_out)

    def work(self) -> Iterator[Record]:
        return self._repeats.filter(partial(self._merged, _work))

    def seen_until(self, start: EventMessage) -> float:
        """Returns the Unix time at which to end an action that has no end."""
        return self.coverage.seen_until(start["source"], start["time"])

    def _merged(self, read: Callable[[Path, float, float], Iterator[Any]]) -> Iterator[Any]:
        """Yields each record of a stream once and in its journal's order, even if files overlap."""

        def first(file: Path) -> tuple[str, int]:
            return next(((one["journal"], one["seq"]) for one in read(file, *ALL_TIME)), ("", 0))

        firsts = {file: first(file) for file in self._files}
        copies = Counter(journal for journal, _ in firsts.values())
        newest: dict[tuple[str, str], int] = {}  # by epoch too: a restored journal uses seqs again
        for file in sorted(firsts, key=firsts.__getitem__):
            # An action may start in one copy and end in another, so those are read whole.
            for record in read(file, *(self._period if copies[firsts[file][0]] == 1 else ALL_TIME)):
                writer = record["journal"], record.get("epoch", "")
                if record["seq"] > newest.get(writer, 0):
                    newest[writer] = record["seq"]
                    yield record


def _is_config(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def history_files(path: Path) -> list[Path]:
    """Returns the journal or recordings that a path stands for. Any other take has none."""
    try:
        if _is_config(path):
            journal = load_config(path).state_dir / FILE
            if not journal.exists():
                raise InputError(f"{path} has no journal yet in {journal.parent}: run it first")
            return [journal]
        if path.is_dir():
            has_journal = (path / FILE).exists()
            return [path / FILE] if has_journal else sorted(filter(is_recording, path.iterdir()))
        with path.open("rb") as file:  # a RealSense .db3 is an SQLite database too
            is_journal = file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC and path.suffix != ".db3"
        return [path] if is_journal or is_recording(path) or path.suffix == ".sqlite3" else []
    except OSError as error:
        raise InputError(
            f"{error.filename}: {error.strerror}; give a config, a state folder or a recording "
            "that this user may read"
        ) from error


def _events(file: Path, since: float, until: float) -> Iterator[Any]:
    """Yields at least both events of each action in a period, in order, and some twice."""
    if is_recording(file):
        yield from read_recorded_events(file)
        return
    with _reading(file) as reader:
        long = [] if (since, until) == ALL_TIME else _long_actions(reader, since, until)
        near = _events_between(reader, file, since - LONG_S, until + LONG_S)
        yield from heapq.merge(sorted(long, key=itemgetter("seq")), near, key=itemgetter("seq"))


def _events_between(
    reader: JournalReader, file: Path, since: float, until: float
) -> Iterator[EventMessage]:
    """Yields the events of a period, and warns if any among them have been lost."""
    seqs, held, first = reader.seqs_between(ACTIONS, since, until), 0, 0
    for event in takewhile(lambda one: one["seq"] in seqs, reader.events(seqs.start - 1)):
        held, first = held + 1, first or event["seq"]
        if since <= event["time"] < until:
            yield event
    if reader.found_damage or (held and seqs.stop - first > held):
        log.warning("%s has lost events to damage, so counts are low; see `edge doctor`", file)


def _long_actions(reader: JournalReader, since: float, until: float) -> list[EventMessage]:
    """Returns the events of the open actions, and of those over LONG_S that touch the period."""
    events, owner = reader.open_starts(), itemgetter("source", "person")
    for end in reader.select(ACTIONS, since=since, long=True):
        if (began := end["time"] - end["duration"]) < until:
            first, last = began - MAX_START_MISMATCH_S, began + MAX_START_MISMATCH_S
            starts = reader.select(ACTIONS, since=first, until=last, kind="start")
            events += [end, *(start for start in starts if owner(start) == owner(end))]
    return events


def _work(file: Path, since: float, until: float) -> Iterator[Any]:
    """Yields at least the records that touch a period, and all alerts, some of them twice."""
    if is_recording(file):
        yield from read_recorded_work(file)
        return
    with _reading(file) as reader:
        if (since, until) == ALL_TIME:
            yield from reader.work_records()
        else:
            near = reader.select(WORK, since=since - LONG_S, until=until)
            yield from heapq.merge(near, reader.select(WORK, kind="alert"), key=itemgetter("seq"))
        if reader.found_damage:
            log.warning("%s has lost work records to damage; see `edge doctor`", file)


@contextmanager
def _reading(file: Path) -> Iterator[JournalReader]:
    try:
        with closing(JournalReader(file)) as reader:
            yield reader
    except (sqlite3.Error, ValueError) as error:
        raise InputError(
            f"{file} cannot be read as a journal ({error}). Give a config, or a state folder that "
            "this user may write or a copy of one. `edge doctor --salvage` mends a damaged journal"
        ) from error
