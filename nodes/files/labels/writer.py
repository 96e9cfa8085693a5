"""Writes labels files: those that people have checked, and a model's guesses to be corrected."""

import csv
import errno
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from calibration.poses import SOLE_PERSON
from engines.disk.atomic import replacing
from engines.spans import Span
from nodes.files.tables.rows import as_text

COLUMNS = ("start", "end", "action", "person", "checked")


def write_labels(path: Path, spans: Iterable[Span]) -> None:
    """Replaces the file. A span counts as checked unless its `checked` is False."""
    with replacing(path) as draft:
        _write(draft, spans, COLUMNS, "utf-8-sig")


def write_guesses(path: Path, spans: Sequence[Span]) -> None:
    """Raises FileExistsError if the file exists, since it may hold someone's corrections."""
    columns = ["start", "end", "action", "confidence"]
    if any(span.person != SOLE_PERSON for span in spans):
        columns.append("person")
    with replacing(path) as draft:
        _write(draft, spans, columns, "utf-8")
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))


def has_own_header(path: Path) -> bool:
    """Whether the file has just the columns that `write_labels` gives, so a rewrite loses none."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(100).strip() == ",".join(COLUMNS)


def _write(path: Path, spans: Iterable[Span], columns: Sequence[str], encoding: str) -> None:
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        for span in spans:
            cells = {"action": as_text(span.action), "person": as_text(span.person)}
            cells["checked"] = "no" if span.checked is False else "yes"
            writer.writerow(span._asdict() | cells)
