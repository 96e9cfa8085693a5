"""A take's spans as the page edits them, kept in the ordinary labels file beside the recording."""

import csv
import shutil
import threading
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from calibration.poses import SOLE_PERSON, is_name
from edge.console.errors import Refusal
from edge.console.files import read_json, stamp, write_json
from edge.console.review.take import Take
from engines.disk.atomic import replacing
from engines.errors import InputError
from nodes.files.labels.reader import read_spans
from nodes.files.labels.spans import EVERYONE, Span
from nodes.files.labels.timeline import labels_beside, labels_paths, video_start
from nodes.files.tables.rows import appearance, as_text

COLUMNS = ("start", "end", "action", "person", "checked")
EDITED = "edited.json"  # in a take's folder: whose guesses its labels file holds
KEPT = 64  # labels files in memory
SHORTEST = 1e-3  # seconds


class Label(NamedTuple):
    """One span of one person."""

    start: float
    end: float
    action: str
    checked: bool


Lanes = dict[str, list[Label]]  # by person, each in order and with no overlap


def labels_path(recording: Path) -> Path:
    return next(filter(Path.exists, paths := labels_paths(recording)), paths[0])


def laid_over(top: Sequence[Label], bottom: Iterable[Label]) -> list[Label]:
    """`top`, and what it leaves uncovered of `bottom`."""
    ends, found = [label.end for label in top], list(top)
    for label in bottom:
        start, index = label.start, bisect_right(ends, label.start)
        while start < label.end:
            covered, uncovered = top[index][:2] if index < len(top) else (label.end, label.end)
            if (end := min(covered, label.end)) - start >= SHORTEST:
                found.append(Label(start, end, label.action, label.checked))
            start, index = uncovered, index + 1
    return sorted(found)


def label_at(lane: Sequence[Any], t: float) -> Any:
    """The span that holds `t`, or None."""
    index = bisect_right(lane, t, key=lambda span: span[0]) - 1
    return lane[index] if index >= 0 and t < lane[index][1] else None


def write_labels(path: Path, spans: Iterable[Span]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for start, end, action, person, _, checked in spans:
            told = "no" if checked is False else "yes"
            writer.writerow([start, end, as_text(action), as_text(person), told])


class LabelStore:
    """Reads and edits labels files, one edit at a time."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._files: dict[Path, tuple[str, list[Span], bool]] = {}

    def checked(self, take: Take) -> Lanes:
        lanes = self._stored(take)[0]
        return {
            name: own for name, lane in lanes.items() if (own := [s for s in lane if s.checked])
        }

    def lanes(self, take: Take, guesses: dict[str, Any]) -> Lanes:
        """What was checked, with the model's guesses in between."""
        stored = self._stored(take)[0]
        current = read_json(take.folder / EDITED) == [guesses["model"], guesses["stamp"]]
        return {
            name: laid_over(
                [label for label in lane if label.checked or current],
                (Label(a, b, action, False) for a, b, action, _ in guesses["people"].get(name, ())),
            )
            for name, lane in stored.items()
        }

    def edit(
        self, take: Take, guesses: dict[str, Any], person: str, old: list[Label], new: list[Label]
    ) -> None:
        """Takes out the `old` spans, which must be there still, and puts in the `new`."""
        for label in new:
            if not is_name(label.action) or label.action != appearance(label.action):
                raise InputError("an action's name is one line of up to 128 characters")
            if not label.start < label.end:
                raise InputError("a span must end after it starts")
        with self._lock:
            lanes = self.lanes(take, guesses)
            if person not in lanes:
                raise Refusal(404, "this recording has no such person")
            lane = sorted([*(set(lanes[person]) - set(old)), *new])
            if not set(old) <= set(lanes[person]) or any(
                a.end > b.start for a, b in pairwise(lane)
            ):
                raise Refusal(409, "someone else has just changed these labels")
            self._save(take, lanes | {person: lane})
            write_json(take.folder / EDITED, [guesses["model"], guesses["stamp"]])

    def _stored(self, take: Take) -> tuple[Lanes, list[Span]]:
        """The file's spans for this take's people, and all its others."""
        about = take.about or {"people": [], "start": 0}
        people = {appearance(take.prefix + one["name"]): one for one in about["people"]}
        if not (path := labels_path(take.path)).exists():
            own = {one["name"]: one["labels"] for one in people.values()}
            return {n: _tidied(Label(a, b, c, True) for a, b, c in own[n]) for n in own}, []
        spans, on_video = self._read(take.path, path)
        shift = video_start(about["start"]) if on_video else 0
        looks = {name: appearance(name) for name in {span.person for span in spans}}
        named = set(looks.values()) - {EVERYONE}
        if [*people] == [SOLE_PERSON] and len(named) == 1 and not min(named).isdecimal():
            people[min(named)] = people[SOLE_PERSON]
        lanes = {one["name"]: list[Label]() for one in people.values()}
        everyone, others = list[Label](), list[Span]()
        for span in spans:
            label = Label(
                span.start + shift, span.end + shift, span.action, span.checked is not False
            )
            if person := people.get(looks[span.person]):
                lanes[person["name"]].append(label)
            elif span.person == EVERYONE and not take.prefix:
                everyone.append(label)
            else:
                others.append(span._replace(start=label.start, end=label.end))
        for one in people.values():
            during = (s for s in everyone if s.start <= one["end"] and s.end > one["start"])
            if len(lanes) > 1:
                during = (
                    s._replace(start=max(s.start, one["start"]), end=min(s.end, one["end"]))
                    for s in list(during)
                )
            lanes[one["name"]] = laid_over(_tidied(lanes[one["name"]]), _tidied(during))
        return lanes, others

    def _read(self, recording: Path, path: Path) -> tuple[list[Span], bool]:
        with self._lock:
            now, known = stamp(path), self._files.pop(path, None)
            if not known or known[0] != now:
                if not _is_ours(path):
                    labels_beside(recording)  # which refuses what training would refuse
                known = now, *read_spans(path)
            self._files = dict([*self._files.items(), (path, known)][-KEPT:])
            return known[1:]

    def _save(self, take: Take, lanes: Lanes) -> None:
        about = take.about or {}
        stays = sorted((one["start"], one["end"]) for one in about["people"])
        # Track numbers depend on the finder, so a video of one person at a time names none.
        nameless = (
            about["video"] and not take.source and all(a[1] < b[0] for a, b in pairwise(stays))
        )
        spans = self._stored(take)[1] + [
            Span(a, b, action, EVERYONE if nameless else take.prefix + name, 0, checked)
            for name, lane in lanes.items()
            for a, b, action, checked in lane
        ]
        before, path = labels_path(take.path), labels_paths(take.path)[0]
        if before.exists() and not _is_ours(before):  # it may hold more than is written here
            with replacing(before.with_name(f"{before.name}.original")) as draft:
                shutil.copyfile(before, draft)
        write_labels(path, spans)
        if before != path:
            before.unlink()
        self._files[path] = stamp(path), spans, False


def _is_ours(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(100).strip() == ",".join(COLUMNS)


def _tidied(labels: Iterable[Label]) -> list[Label]:
    """Where two overlap, a checked one wins, and otherwise the later."""
    layers: dict[bool, list[Label]] = {True: [], False: []}
    for label in sorted(labels):
        kept, end = layers[label.checked], label.end
        if kept and kept[-1].end > label.start:
            before = kept.pop()
            end = max(end, before.end) if before.action == label.action else end
            kept += [before._replace(end=label.start)] * (before.start < label.start)
        kept.append(Label(round(label.start, 6), round(end, 6), label.action, label.checked))
    return laid_over([label for label in layers[True] if label.start < label.end], layers[False])
