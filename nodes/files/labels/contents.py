"""What every format's reader gives, and the names and limits that they share."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from calibration.retarget import fold
from engines.errors import InputError
from engines.spans import Span
from nodes.files.tables.rows import Rows
from nodes.files.tables.table import ACTION, PERSON, Table

MAX_ROWS = 1_000_000
MAX_DOCUMENT_BYTES = 100 * 10**6  # of JSON or XML, which is parsed whole
TIME_TOLERANCE_S = 1e-6  # by which a frame's computed time may fall short of a written boundary
MAX_OVERLAP_S = 0.1  # by which a span may run into the next, which then wins
MAX_LISTED = 10  # names or faults in a message
MAX_LEAD_IN_S = 60.0

# The folded names of a column, tier or attribute, in order of preference.
ACTION_NAMES = (*ACTION, "actions", "labels", "behavior", "behaviour")
PERSON_NAMES = (*PERSON, "subject")
RATE_NAMES = ("fps", "framerate")


class Timebase(NamedTuple):
    """What the starts and ends of a file's spans count.

    | `unit` | Counts |
    | take | Seconds on the recording's timeline |
    | video | Seconds from the start of the recording's video |
    | frames | The recording's frames |
    | player | The frames of Label Studio's player, which have a constant rate. The first is 0 |
    """

    unit: Literal["take", "video", "frames", "player"]
    rate: float | None = None  # frames a second, where the file states them
    end_included: bool = False  # whether a heading says that an end is the span's last frame
    video: Path | None = None  # the labelled video, if that is another file beside the recording


class Contents(NamedTuple):
    """One recording's spans in a labels file."""

    spans: list[Span]
    timebase: Timebase


def video_start(first: float) -> float:
    """The t at which a take's video starts: 0, unless the `first` frame is far from that."""
    return 0.0 if 0 <= first <= MAX_LEAD_IN_S else first


def place(path: Path, span: Span) -> str:
    """Where a span was read, for a message. One from JSON or XML has no line."""
    return f"{path}:{span.line}" if span.line else str(path)


def listed(names: Collection[str]) -> str:
    shown = ", ".join(repr(name[-80:]) for name in list(names)[:MAX_LISTED])
    return shown + f" and {len(names) - MAX_LISTED} more" * (len(names) > MAX_LISTED)


def limited_chunks(table: Table) -> Iterator[Rows]:
    """The table's chunks. Too many rows are refused, since all labels are held in memory."""
    count = 0
    for rows in table.chunks():
        if (count := count + len(rows)) > MAX_ROWS:
            raise InputError(f"{table.path}: the limit is {MAX_ROWS:,} rows; split the recording")
        yield rows


def document_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            limit = MAX_DOCUMENT_BYTES // 10**6
            raise InputError(f"{path}: the limit is {limit} MB; export fewer recordings at once")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error


def field_called(fields: Collection[str], names: Sequence[str]) -> str | None:
    """The field with the first of the folded `names` that any has."""
    return next((field for name in names for field in fields if fold(field) == name), None)


def action_field(path: Path, fields: Collection[str], kind: str, *usual: str) -> str:
    """Which of a tool's attributes or tags holds the actions. `usual` are its own names for one."""
    if len(fields) == 1:
        return min(fields)
    if field := field_called(fields, (*ACTION_NAMES, *usual)):
        return field
    raise InputError(
        f"{path}: the {kind}s {listed(fields)} all label spans; call the {kind} of actions `action`"
    )


def checked_names(path: Path, spans: Sequence[Span]) -> list[Span]:
    """The spans, with their names trimmed and checked as the cells of a table are."""
    cells = [(span.action, span.person) for span in spans]
    rows = Rows(path, ["action", "person"], [span.line for span in spans], cells)
    try:
        names = zip(spans, rows.actions(0, {}), rows.people(1), strict=True)
    except InputError as error:
        raise InputError(str(error).replace(f"{path}:0: column", f"{path}: the", 1)) from None
    return [span._replace(action=action, person=person) for span, action, person in names]
