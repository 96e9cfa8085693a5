"""A replay's actions, written beside each recording as a labels file to correct."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from edge.pipeline.launch import Consumer
from engines.dest.card import UNKNOWN
from engines.errors import InputError
from engines.records import EventMessage
from engines.spans import Span
from nodes.files.labels.timeline import labels_paths
from nodes.files.labels.writer import write_guesses
from nodes.storage.recordings.format import is_recording, read_header

log = logging.getLogger(__name__)

MAX_OVERLAP_S = 1e-3  # by which rounding may put an action's start before the last one's end


def without_labels_file(takes: Sequence[Path]) -> list[Path]:
    """Return the takes that have no labels file yet, since one may hold hours of corrections."""
    taken = {take: path for take in takes for path in labels_paths(take) if os.path.lexists(path)}
    if taken.keys() == set(takes):
        raise InputError(f"{taken[takes[0]]} is there already; move it away to get new guesses")
    for path in taken.values():
        log.warning("%s is there already, so its recording is left out", path)
    return [take for take in takes if take not in taken]


class Prelabels:
    """Collects the actions for the labels files, and passes the events on to another consumer."""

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
        except BrokenPipeError:  # the labels are still written if nobody reads the events
            taken = len(events)
        for event in events[:taken]:
            if event.get("kind") == "end":  # an item has no kind
                self._ends[self._takes[event["source"]]].append(event)
        return taken

    def write(self) -> None:
        for take, ends in self._ends.items():
            if not (spans := _spans(take, ends)):
                log.warning("%s gave no action, and so no labels file", take)
                continue
            path = labels_paths(take)[0]
            try:
                write_guesses(path, spans)
            except OSError as error:
                raise InputError(f"{path}: {error.strerror}; clear the way and replay") from error
            log.info("%s: %d guesses to correct, up to t = %s", path, len(spans), spans[-1].end)


def _sources(take: Path) -> list[str]:
    return list(read_header(take).sources) if is_recording(take) else [take.absolute().stem]


def _spans(take: Path, ends: Sequence[EventMessage]) -> list[Span]:
    """Return the labels, with people named as in `read_poses`, and `unknown` left blank."""
    several, spans, reached = len(_sources(take)) > 1, [], dict[str, float]()
    for event in ends:
        person = f"{event['source']}/{event['person']}" if several else event["person"]
        start, end = event["t"] - event["duration"], event["t"]
        if start < reached.get(person, start) - MAX_OVERLAP_S:
            log.warning("%s: time runs back to %.3f, where the guesses end", take, start)
            break
        reached[person] = end
        action = "" if event["action"] == UNKNOWN else event["action"]
        span = Span(round(start, 6) + 0.0, round(end, 6), action, person)  # never -0.0
        spans.append(span._replace(confidence=round(event["confidence"], 2)))
    return spans
