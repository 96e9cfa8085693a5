"""Packs every row of a table for the page, by column. scripts/tables.js formats those on screen."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

from edge.report.rows import Row
from edge.report.sheets import text_cell

TICKS_PER_S = 100  # in which the page has its instants
BATCH_SIZE = 10_000  # rows that are held as objects at once

Format = Literal[
    "name", "text", "action", "lane",  # these are searched
    "when", "hour",  # links into the timeline
    "number", "decimal", "metres", "duration", "share",
    "spread",  # draws the table's p10_seconds, median_seconds and p90_seconds
]  # fmt: skip
_WORDED = ("name", "text", "action", "lane")


class Column(NamedTuple):
    """A column that shows the rows' `key` in a `format`, and sorts by it."""

    key: str
    heading: str
    format: Format = "number"
    text: Callable[[Row], str | None] | None = None  # shown in place of the value, unless None
    length: str | None = None  # of a `when`: the key of the seconds that its link shows
    is_optional: bool = False  # left out where no row has a value
    is_hidden: bool = False  # only the page's scripts use it


class TableLayout(NamedTuple):
    """A table's columns."""

    noun: str
    columns: Sequence[Column]
    ranked: bool = False  # the worst come first, and only one page of it is printed


class _PackedColumn:
    """A column's values, and its texts as codes, since the same few come again and again."""

    def __init__(self, column: Column, since: float) -> None:
        self._column, self._since, self._tick = column, since, 0
        self._values, self._codes = list[float | None](), list[int]()
        self._texts: dict[str | None, int] = {None: 0}
        self.is_filled = not column.is_optional

    def extend(self, rows: Sequence[Row]) -> None:
        key, form, text = self._column.key, self._column.format, self._column.text
        cells = [row.get(key) for row in rows]
        self.is_filled = self.is_filled or any(cell not in (None, "") for cell in cells)
        if text or form in _WORDED:
            texts = map(text, rows) if text else cells
            self._codes += [self._texts.setdefault(one or None, len(self._texts)) for one in texts]
        if form in ("when", "hour"):
            self._values += [cell and self._ticks_to(cell.timestamp()) for cell in cells]
        elif form not in (*_WORDED, "spread"):
            digits = 6 if form == "share" else 3
            self._values += [cell and round(cell, digits) for cell in cells]

    def _ticks_to(self, unix: float) -> int:
        """Counts from the column's last instant, since such differences compress well."""
        before, self._tick = self._tick, round((unix - self._since) * TICKS_PER_S)
        return self._tick - before

    def data(self) -> dict[str, Any]:
        column, texts = self._column, [text or "" for text in self._texts]
        return {
            **{"key": column.key, "heading": column.heading, "format": column.format},
            **{"length": column.length, "hidden": column.is_hidden},
            **{"values": self._values, "codes": self._codes, "texts": texts},
            "escaped": {
                n: cell for n, text in enumerate(texts) if (cell := text_cell(text)) != text
            },
        }


def pack_table(layout: TableLayout, rows: Iterable[Row], since: float) -> dict[str, Any] | None:
    """Returns a `PackedTable` of scripts/data.js, or None if there is no row.

    Its instants count from the Unix time `since`.
    """
    columns = [_PackedColumn(column, since) for column in layout.columns]
    rows, count = iter(rows), 0
    while batch := list(islice(rows, BATCH_SIZE)):
        count += len(batch)
        for column in columns:
            column.extend(batch)
    packed = [column.data() for column in columns if column.is_filled]
    table = {"noun": layout.noun, "ranked": layout.ranked, "rows": count, "columns": packed}
    return table if count else None
