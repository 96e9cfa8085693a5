"""A replay's actions, written beside each recording as a labels file to correct."""

import csv
import errno
import logging
import os
from collections.abc import Sequence
from pathlib import Path

from calibration.poses import SOLE_PERSON
from edge.pipeline.launch import Consumer
from engines.dest.card import UNKNOWN
from engines.disk.atomic import replacing
from engines.errors import InputError
from engines.records import EventMessage
from nodes.files.labels.timeline import labels_paths
from nodes.files.tables.rows import as_text
from nodes.storage.recordings.format import is_recording, read_header

log = logging.getLogger(__name__)


def without_labels_file(takes: Sequence[Path]) -> list[Path]:
    """Return the takes that have no labels file yet, since one may hold hours of corrections."""
    taken = {take: path for take in takes for path in labels_paths(take) if os.path.lexists(path)}
    if taken.keys() == set(takes):
        raise InputError(f"{taken[takes[0]]} is there already; move it away to get new guesses")
    for path in taken.values():
        log.warning("%s is there already, so its recording is left out", path)
    return [take for take in takes if take not in taken]


class Prelabels:
    """Notes each action that ends, as it passes the events on to another consumer."""

    def __init__(self, takes: Sequence[Path], consumer: Consumer) -> None:
        self._consumer = consumer
        self._ends: dict[Path, list[EventMessage]] = {take: [] for take in takes}
        self._takes: dict[str, Path] = {}  # by source
        for take in takes:
            if not os.access(take.absolute().parent, os.W_OK):
                raise InputError(f"{take}: its folder cannot take a labels file; replay a copy")
            for source in _sources(take):
                if self._takes.setdefault(source, take) != take:
                    raise InputError(f"{take} continues {self._takes[source]}; label one at a time")

    def offer(self, events: Sequence[EventMessage], wait: bool) -> int:
        try:
            taken = self._consumer.offer(events, wait)
        except BrokenPipeError:  # the labels are owed even if nobody reads the events to their end
            taken = len(events)
        for event in events[:taken]:
            if event["kind"] == "end":
                self._ends[self._takes[event["source"]]].append(event)
        return taken

    def write(self) -> None:
        for take, ends in self._ends.items():
            if not (rows := _rows(take, ends)):
                log.warning("%s gave no action, and so no labels file", take)
                continue
            path, columns = labels_paths(take)[0], ["start", "end", "action", "confidence"]
            columns += ["person"] * any(row["person"] != SOLE_PERSON for row in rows)
            try:
                with (
                    replacing(path) as draft,
                    draft.open("w", encoding="utf-8", newline="") as file,
                ):
                    writer = csv.DictWriter(file, columns, extrasaction="ignore")
                    writer.writeheader()
                    writer.writerows(rows)
                    if os.path.lexists(path):  # someone has begun it during the replay
                        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
            except OSError as error:
                raise InputError(f"{path}: {error.strerror}; clear the way and replay") from error
            log.info("%s: %d guesses to correct, up to t = %s", path, len(rows), rows[-1]["end"])


def _sources(take: Path) -> list[str]:
    return list(read_header(take).sources) if is_recording(take) else [take.absolute().stem]


def _rows(take: Path, ends: Sequence[EventMessage]) -> list[dict[str, object]]:
    """People are named as `read_poses` names them, and `unknown` is left for the user to fill."""
    several, rows, reached = len(_sources(take)) > 1, [], dict[str, float]()
    for event in ends:
        person = f"{event['source']}/{event['person']}" if several else event["person"]
        start, end = event["t"] - event["duration"], event["t"]
        if start < reached.get(person, start) - 1e-3:
            log.warning("%s: time runs back to %.3f, where the guesses end", take, start)
            break
        reached[person] = end
        rows.append(
            {
                "start": round(start, 6) + 0.0,
                "end": round(end, 6),
                "action": "" if event["action"] == UNKNOWN else as_text(event["action"]),
                "confidence": round(event["confidence"], 2),
                "person": as_text(person),
            }
        )
    return rows
