"""Reads a labels file, be it our own kind or an export of ELAN or BORIS."""

import logging
from pathlib import Path

from calibration.retarget import fold
from engines.errors import InputError
from engines.spans import Span
from nodes.files.labels import elan, spans
from nodes.files.labels.elan_columns import name_columns
from nodes.files.tables.table import Table

log = logging.getLogger(__name__)


def read_spans(path: Path) -> tuple[list[Span], bool]:
    """The file's spans, and whether their times count from the start of a video."""
    table = Table(
        path,
        lambda keys: spans.is_header(keys) or elan.is_header(keys),
        "the columns start, end and action, or to be an export of ELAN or BORIS",
        name_columns,
    )
    keys = [fold(cell) for cell in table.header]
    from_elan = elan.is_header(keys)
    found = [span for span in (elan.read if from_elan else spans.read)(table) if span.action]
    if instants := sum(span.start == span.end for span in found):
        log.warning("%s: %d labels have no length and are left out; use spans", path, instants)
    for span in found:
        if span.end < span.start:
            raise InputError(f"{path}:{span.line}: this span ends before it starts; mend its times")
    return [span for span in found if span.start < span.end], from_elan or spans.is_boris(keys)
