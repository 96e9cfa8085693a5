"""Writes tables as CSV, so that a spreadsheet takes no name for a formula or a number."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from edge.report.rows import Elapsed, Row

ENCODING = "utf-8-sig"  # without the mark, Excel takes UTF-8 for its own code page

_FORMULA = re.compile(r"[\t\r\n']|\s*[=+\-@＝＋－＠]")
_NUMBER_OR_DATE = re.compile(r"[\s(.$]*\d[\d\s.,:/%)eE+\-]*")
_PLAIN_NUMBER = re.compile(r"0|[1-9]\d{0,10}")  # which a spreadsheet shows as it is


def sheet_lines(rows: Iterable[Row], columns: Sequence[str] = ()) -> Iterator[str]:
    """Yields the heading's line, and then each row's. With no row, the heading needs `columns`."""
    line = csv.writer(SimpleNamespace(write=str)).writerow  # which returns what `write` does
    if columns:
        yield line(columns)
    for number, row in enumerate(rows):
        if number == 0 and not columns:
            yield line(row)
        yield line(map(_cell, row.values()))


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return text_cell(value)
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds")
    value = value.seconds if isinstance(value, Elapsed) else value
    return round(value, 4) if isinstance(value, float) else value


@lru_cache(maxsize=4096)
def text_cell(name: str) -> str:
    """Returns text as a cell that a spreadsheet shows as it is."""
    name = name.replace("\0", "\N{REPLACEMENT CHARACTER}")  # Python 3.10 cannot write one
    changed = _NUMBER_OR_DATE.fullmatch(name) and not _PLAIN_NUMBER.fullmatch(name)
    return f"'{name}" if changed or _FORMULA.match(name) else name
