"""Reads what happened from journals and recordings."""

import logging
import math
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path

from edge.config import load_config
from edge.history.coverage import Coverage
from edge.history.repeats import Repeats
from engines.errors import InputError
from engines.records import EventMessage
from engines.work.records import Record
from nodes.storage.journal import FILE, JournalReader, Replay
from nodes.storage.recordings.format import is_recording, read_recorded_events, read_recorded_work
from nodes.storage.recordings.series import in_order, without_stubs

log = logging.getLogger(__name__)

SQLITE_MAGIC = b"SQLite format 3\0"


class History:
    """The events, work records and coverage in some journals and recordings."""

    def __init__(
        self, paths: Sequence[Path], since: float = -math.inf, until: float = math.inf
    ) -> None:
        """`paths` are configs, state folders, journals, recordings or folders of recordings.

        `events` and `work` give all that bears on the time from `since` to `until`, and may give
        more.
        """
        files = list(dict.fromkeys(file.resolve() for path in paths for file in _files(path)))
        self._files, self._period = without_stubs(files), (since, until)
        self._journals = [file for file in self._files if not is_recording(file)]
        self._headers = in_order(list(filter(is_recording, self._files)))
        replays: list[Replay] = []
        for journal in self._journals:
            with _reading(journal) as reader:
                replays += reader.replays()
        self._repeats = Repeats(replays)

        configured = [load_config(path).by_station for path in paths if _is_config(path)]
        recorded = [header.config.get("by_station") for header in self._headers.values()]
        self.by_station = any(configured + recorded)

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
        yield from self._repeats.once(partial(self._merged, _events))
        if self._repeats.left_out:
            log.info("%d replayed actions repeat others, and count once", self._repeats.left_out)

    def work(self) -> Iterator[Record]:
        return self._repeats.once(partial(self._merged, _work))

    def seen_until(self, start: EventMessage) -> float:
        """The end of an action that has none."""
        return self.coverage.seen_until(start["source"], start["time"])

    def _merged(self, read: Callable[[Path], Iterator[Record]]) -> Iterator[Record]:
        """Each of a stream once and in its journal's order, even where the files overlap."""

        def first(file: Path) -> tuple[str, int]:
            return next(((record["journal"], record["seq"]) for record in read(file)), ("", 0))

        newest: dict[tuple[str, str], int] = {}  # by epoch too: a restored journal uses seqs again
        for file in sorted(self._files, key=first):
            for record in read(file):
                writer = record["journal"], record.get("epoch", "")
                if record["seq"] > newest.get(writer, 0):
                    newest[writer] = record["seq"]
                    yield record


def is_history(path: Path) -> bool:
    """Whether History reads this path. Any other file or folder has yet to be analysed."""
    if path.is_dir():
        return (path / FILE).exists() or any(map(is_recording, path.iterdir()))
    return _is_config(path) or is_recording(path) or _is_sqlite(path)


def _is_sqlite(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return path.suffix == Path(FILE).suffix or file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
    return False


def _is_config(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def _files(path: Path) -> list[Path]:
    try:
        if _is_config(path):
            journal = load_config(path).state_dir / FILE
            if not journal.exists():
                raise InputError(f"{path} has no journal yet in {journal.parent}: run it first")
            return [journal]
        if not path.is_dir():
            path.open("rb").close()
            return [path]
        if (path / FILE).exists():
            return [path / FILE]
        if recordings := sorted(filter(is_recording, path.iterdir())):
            return recordings
    except OSError as error:
        raise InputError(
            f"{error.filename}: {error.strerror}; give a config, a state folder or a recording "
            "that this user may read"
        ) from error
    raise InputError(f"{path} holds neither {FILE} nor a recording: give a pipeline's state_dir")


def _events(file: Path) -> Iterator[EventMessage]:
    if is_recording(file):
        yield from read_recorded_events(file)
        return
    with _reading(file) as reader:
        held, first, last = 0, 0, 0
        for event in reader.events():
            held, first, last = held + 1, first or event["seq"], event["seq"]
            yield event
        if reader.met_damage or (held and max(last, reader.last_seq) - first >= held):
            log.warning("%s has lost events to damage, so counts are low; see `edge doctor`", file)


def _work(file: Path) -> Iterator[Record]:
    if is_recording(file):
        yield from read_recorded_work(file)
        return
    with _reading(file) as reader:
        yield from reader.work_records()
        if reader.met_damage:
            log.warning("%s has lost work records to damage; see `edge doctor`", file)


@contextmanager
def _reading(file: Path) -> Iterator[JournalReader]:
    try:
        with closing(JournalReader(file)) as reader:
            yield reader
    except (sqlite3.Error, ValueError) as error:
        raise InputError(
            f"{file} cannot be read as a journal ({error}). Give a config, a state folder that "
            "this user may write or a copy of one, or an .mcap recording. Any other take gets a "
            "journal from `edge replay --publish --config`, and `edge doctor --salvage` mends one"
        ) from error
