"""A take's spans as the page edits them, kept in the ordinary labels file beside the recording."""

import shutil
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from pydantic import Field

from calibration.poses import SOLE_PERSON, is_name
from edge.console.edit_ids import Id, with_id
from edge.console.errors import HttpError
from edge.console.files import file_stamp, read_json, write_json
from edge.console.review.take import Guesses, PersonInfo, Take
from engines.disk.atomic import replacing
from engines.errors import InputError
from engines.settings import Settings
from engines.spans import EVERYONE, Span
from nodes.capture.takes.labels import TakeClock
from nodes.files.hints import Hints
from nodes.files.labels.contents import video_start
from nodes.files.labels.reader import LabelsFile
from nodes.files.labels.timeline import Labels, labels_beside, labels_paths
from nodes.files.labels.writer import has_own_header, write_labels
from nodes.files.tables.rows import appearance

# In a take's folder: the model and the stamp of the guesses that its labels file holds, and then
# the ids of the latest edits.
EDITED = "edited.json"
DELETED = "there is no such recording; it may have been deleted or replaced"
ORIGINAL = ".original"  # ends the name of the copy that is kept of a labels file from elsewhere
MAX_CACHED_FILES = 64
MIN_SPAN_S = 1e-3

# Each person's spans, in order and with no overlap. They have only times, `action` and `checked`.
Lanes = dict[str, list[Span]]
SpanLists = Annotated[list[tuple[float, float, str, bool]], Field(max_length=20_000)]


class LabelEdit(Settings):
    """Replaces some of one person's spans. Each is start, end, action and checked."""

    id: Id | None = None
    person: str
    old: SpanLists
    new: SpanLists


def check_action(action: str) -> None:
    if not is_name(action) or action != appearance(action):
        raise InputError("an action's name is one line of up to 128 characters")


def labels_path(recording: Path) -> Path:
    return next(filter(Path.exists, paths := labels_paths(recording)), paths[0])


def labels_files(recording: Path) -> list[Path]:
    """Lists the places of a recording's labels, and of the copies that are kept of them."""
    paths = labels_paths(recording)
    return [*paths, *(path.with_name(path.name + ORIGINAL) for path in paths)]


def was_saved_here(take: Take) -> bool:
    """Whether the console was the last to write the take's labels file."""
    path, edited = labels_path(take.path), take.folder / EDITED
    is_own = edited.exists() and has_own_header(path)
    return is_own and path.stat().st_mtime_ns <= edited.stat().st_mtime_ns


def overlay(top: Sequence[Span], bottom: Iterable[Span]) -> list[Span]:
    """Returns `top`, and the parts of `bottom` that it does not cover."""
    ends, merged = [span.end for span in top], list(top)
    for span in bottom:
        start, index = span.start, bisect_right(ends, span.start)
        while start < span.end:
            covered, uncovered = top[index][:2] if index < len(top) else (span.end, span.end)
            if (end := min(covered, span.end)) - start >= MIN_SPAN_S:
                merged.append(Span(start, end, span.action, checked=span.checked))
            start, index = uncovered, index + 1
    return sorted(merged)


def span_at(lane: Sequence[Span], t: float) -> Span | None:
    index = bisect_right(lane, t, key=lambda span: span.start) - 1
    return lane[index] if index >= 0 and t < lane[index].end else None


class LabelStore:
    """Reads and edits labels files, one edit at a time. `hints_of` says how a file is read."""

    def __init__(self, hints_of: Callable[[Path], Hints]) -> None:
        self._lock, self._hints_of = threading.RLock(), hints_of
        self._files: dict[Path, tuple[tuple[str, Hints], list[Span], bool]] = {}

    def checked(self, take: Take) -> Lanes:
        lanes = self._stored(take)[0]
        return {
            name: own for name, lane in lanes.items() if (own := [s for s in lane if s.checked])
        }

    def lanes(self, take: Take, guesses: Guesses) -> Lanes:
        """Returns the checked spans, with the model's guesses in between."""
        stored = self._stored(take)[0]
        current = read_json(take.folder / EDITED, [])[:2] == [guesses.model, guesses.stamp]
        return {
            name: overlay([s for s in lane if s.checked or current], guesses.people.get(name, ()))
            for name, lane in stored.items()
        }

    def edit(self, take: Take, guesses: Guesses, edit: LabelEdit) -> None:
        """Replaces the `old` spans with the `new`, unless that has been done already.

        If the `old` are no longer as their editor saw them, it is refused with the status 409.
        """
        old, new = _spans(edit.old), _spans(edit.new)
        for label in new:
            check_action(label.action)
            if not label.start < label.end:
                raise InputError("a span must end after it starts")
        with self._lock:
            if not take.info:
                raise HttpError(404, DELETED)
            ids = read_json(take.folder / EDITED, [])[2:]
            if edit.id in ids:
                return
            lanes = self.lanes(take, guesses)
            if edit.person not in lanes:
                raise HttpError(409, "this recording has no such person any more")
            now = set(lanes[edit.person])
            lane = sorted((now - old) | new)
            is_current = old <= now or (new and now == set(lane))
            if not is_current or any(a.end > b.start for a, b in pairwise(lane)):
                raise HttpError(409, "someone else, or a new model, has changed it meanwhile")
            self._save(take, lanes | {edit.person: lane})
            ids = with_id(ids, edit.id) if edit.id else ids
            write_json(take.folder / EDITED, [guesses.model, guesses.stamp, *ids])

    def delete(self, recording: Path) -> None:
        """Waits for any edit under way, which would write the file again."""
        with self._lock:
            for path in labels_files(recording):
                path.unlink(missing_ok=True)

    def _stored(self, take: Take) -> tuple[Lanes, list[Span]]:
        """Returns the labels file's spans for this take's people, and all its other spans."""
        info = take.info or {"people": [], "start": 0}
        people = {appearance(take.prefix + one["name"]): one for one in info["people"]}
        if not (path := labels_path(take.path)).exists():
            own = {one["name"]: one["labels"] for one in people.values()}
            return {
                n: _disjoint(Span(a, b, c, checked=True) for a, b, c in own[n]) for n in own
            }, []
        spans, on_video = self._read(take.path, path)
        shift = video_start(info["start"]) if on_video else 0
        normalised = {name: appearance(name) for name in {span.person for span in spans}}
        named = set(normalised.values()) - {EVERYONE}
        if [*people] == [SOLE_PERSON] and len(named) == 1 and not min(named).isdecimal():
            people[min(named)] = people[SOLE_PERSON]
        lanes = {one["name"]: list[Span]() for one in people.values()}
        everyone, others = list[Span](), list[Span]()
        for span in spans:
            start, end = span.start + shift, span.end + shift
            label = Span(start, end, span.action, checked=span.checked is not False)
            if person := people.get(normalised[span.person]):
                lanes[person["name"]].append(label)
            elif span.person == EVERYONE and not take.prefix:
                everyone.append(label)
            else:
                others.append(span._replace(start=start, end=end))
        others += (  # as when a video was read again, and its person is no longer found
            s for s in everyone if s.checked and not any(_meets(s, p) for p in people.values())
        )
        for one in people.values():
            during = (s for s in everyone if _meets(s, one))
            if len(lanes) > 1:
                during = (
                    s._replace(start=max(s.start, one["start"]), end=min(s.end, one["end"]))
                    for s in list(during)
                )
            lanes[one["name"]] = overlay(_disjoint(lanes[one["name"]]), _disjoint(during))
        return lanes, others

    def _read(self, recording: Path, path: Path) -> tuple[list[Span], bool]:
        """Returns a labels file's spans, and whether their times count from a video's start."""
        with self._lock:
            hints = self._hints_of(recording)
            now, known = (file_stamp(path), hints), self._files.pop(path, None)
            if not known or known[0] != now:
                clock = TakeClock(recording, hints)
                if not has_own_header(path) and (file := labels_beside(recording)):
                    Labels(file, clock)  # which refuses what training would refuse
                else:
                    file = LabelsFile(path, recording)
                known = now, file.in_seconds(clock), file.on_video
            self._files = dict([*self._files.items(), (path, known)][-MAX_CACHED_FILES:])
            return known[1:]

    def _save(self, take: Take, lanes: Lanes) -> None:
        info = take.info or {}
        presences = sorted((one["start"], one["end"]) for one in info["people"])
        # Track numbers depend on the finder, so a video of one person at a time names none.
        nameless = (
            info["video"] and not take.source and all(a[1] < b[0] for a, b in pairwise(presences))
        )
        spans = self._stored(take)[1] + [
            span._replace(person=EVERYONE if nameless else take.prefix + name)
            for name, lane in lanes.items()
            for span in lane
        ]
        before, (path, *_, project) = labels_path(take.path), labels_paths(take.path)
        if before.exists() and before != project and not has_own_header(before):
            with replacing(before.with_name(before.name + ORIGINAL)) as draft:
                shutil.copyfile(before, draft)  # it may hold more than is written here
            if before.is_symlink():  # to a file that may label other recordings too
                before.unlink()
        write_labels(path, spans)
        if before not in (path, project):
            before.unlink(missing_ok=True)
        self._files[path] = (file_stamp(path), self._hints_of(take.path)), spans, False


def _spans(lists: SpanLists) -> set[Span]:
    return {Span(round(a, 6), round(b, 6), action, checked=c) for a, b, action, c in lists}


def _meets(span: Span, person: PersonInfo) -> bool:
    return span.start <= person["end"] and span.end > person["start"]


def _disjoint(labels: Iterable[Span]) -> list[Span]:
    """Cuts overlapping spans back. A checked one wins, and otherwise the later."""
    layers: dict[bool, list[Span]] = {True: [], False: []}
    for label in sorted(labels):
        kept, end = layers[bool(label.checked)], label.end
        if kept and kept[-1].end > label.start:
            before = kept.pop()
            end = max(end, before.end) if before.action == label.action else end
            kept += [before._replace(end=label.start)] * (before.start < label.start)
        kept.append(label._replace(start=round(label.start, 6), end=round(end, 6)))
    return overlay([label for label in layers[True] if label.start < label.end], layers[False])
