"""Reads a labels file, whichever tool wrote it."""

import logging
import re
from pathlib import Path

from calibration.retarget import fold
from engines.errors import InputError
from engines.spans import Span
from nodes.files.labels import label_studio, spans, via
from nodes.files.labels.contents import Contents, place
from nodes.files.labels.elan import eaf, export
from nodes.files.labels.elan.columns import name_columns
from nodes.files.labels.frames import RecordingClock, from_frames, from_player
from nodes.files.labels.json_values import read_json
from nodes.files.tables.table import Table

log = logging.getLogger(__name__)

TOOLS = "an export of ELAN, BORIS, VIA or Label Studio"

# How each kind of table is known by its folded header, and its reader.
_TABLES = (
    (export.is_header, export.read),
    (spans.is_header, spans.read),
    (via.is_header, via.read_table),
    (label_studio.is_header, label_studio.read_table),
)
_JSON = re.compile(rb'\W{0,3}?\s*(\{\s*"|\[\s*\{)')
_XML = re.compile(rb"\W{0,3}?\s*<(\?xml|ANNOTATION_DOCUMENT)")


class LabelsFile:
    """What a labels file says of one recording. Reading it does not open the recording."""

    def __init__(self, path: Path, recording: Path) -> None:
        self.path = path
        self._spans, self._timebase = read_spans(path, recording)
        self.tells_guesses = any(span.checked is not None for span in self._spans)
        self.on_video = self._timebase.unit in ("video", "player")

    def in_seconds(self, clock: RecordingClock) -> list[Span]:
        """The spans on the recording's timeline or, if they are `on_video`, on its video's."""
        found, timebase = self._spans, self._timebase
        if found and timebase.unit == "frames":
            found = from_frames(self.path, found, timebase, clock.frames())
        elif found and self.on_video:
            found = from_player(self.path, found, timebase, clock)
        if instants := sum(span.start == span.end for span in found):
            log.warning(
                "%s: %d labels have no length and are left out; use spans", self.path, instants
            )
        return [span for span in found if span.start < span.end]


def read_spans(path: Path, recording: Path) -> Contents:
    """The spans that a labels file has for the recording."""
    found, timebase = _read(path, recording)
    for span in found:
        if span.action and span.end < span.start:
            raise InputError(
                f"{place(path, span)}: this span ends before it starts ({span.action!r}); mend "
                "its times"
            )
    return Contents([span for span in found if span.action], timebase)


def _read(path: Path, recording: Path) -> Contents:
    """A file is known by what it holds, since people save any export as NAME.labels.csv."""
    try:
        with path.open("rb") as file:
            top = file.read(100)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error
    if path.suffix == eaf.SUFFIX or _XML.match(top):
        return eaf.read(path, recording)
    if path.suffix == ".json" or _JSON.match(top):
        if via.is_project(document := read_json(path)):
            return via.read_project(path, document, recording)
        if label_studio.is_export(document):
            return label_studio.read_export(path, document, recording)
        raise InputError(
            f"{path}: this JSON is neither a project of VIA 3 nor tasks from Label Studio; give a "
            "table with the columns start, end and action"
        )
    table = Table(
        path,
        lambda keys: any(is_header(keys) for is_header, _ in _TABLES),
        f"the columns start, end (or start_frame, end_frame) and action, or to be {TOOLS}",
        name_columns,
    )
    keys = [fold(cell) for cell in table.header]
    return next(read for is_header, read in _TABLES if is_header(keys))(table, recording)
