"""A table of the page. Each row is worded once, here, and tables.js only orders and finds rows."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

from markupsafe import Markup

from edge.report.rows import Row
from edge.report.sheets import sheet_lines

PAGE = 25  # rows on the screen at once
MOST_ROWS = 5000  # of a table that the page holds

_CELL = Markup('<td class="{}">{}')


class Column(NamedTuple):
    """It sorts by the row's `key`, and shows what `show` makes of the row."""

    key: str
    heading: str
    show: Callable[[Row], str]  # text is escaped, and Markup is not
    style: str = "figure"  # a class of page.css. Those of a `name` and of `text` are searched


class TableLayout(NamedTuple):
    """A table's columns."""

    noun: str
    columns: Sequence[Column]
    ranked: bool = False  # the gravest come first, and only one page of it is printed
    whole: bool = False  # the page holds it however long it is


class PageTable:
    """Some rows under a layout."""

    def __init__(self, layout: TableLayout, rows: Iterable[Row]) -> None:
        rows = iter(rows)
        self.rows = list(islice(rows, None if layout.whole else MOST_ROWS))
        self.left_out = sum(1 for _ in rows)
        self.layout, self.page = layout, 10 if layout.ranked else PAGE
        # Few sites have badges or marks, and a report by station has no people.
        sometimes = {"person", "worker", "marks"}
        self.columns = [
            column
            for column in layout.columns
            if column.key not in sometimes or any(row[column.key] for row in self.rows)
        ]

    def html(self, row: Row) -> Markup:
        return Markup("<tr>") + Markup().join(
            _CELL.format(c.style, c.show(row)) for c in self.columns
        )

    def data(self) -> dict[str, Any]:
        heading, *lines = sheet_lines(self.rows)
        searched = [column for column in self.columns if column.style in ("name", "text")]
        return {
            "noun": self.layout.noun,
            "ranked": self.layout.ranked,
            "page": self.page,
            "heading": heading,
            "csv": lines,
            "html": list(map(self.html, self.rows)),
            "words": [_words(row, searched) for row in self.rows],
            "keys": [_keys([row.get(column.key) for row in self.rows]) for column in self.columns],
        }


def _words(row: Row, columns: Sequence[Column]) -> str:
    lane = "/".join(filter(None, (row.get("source"), row.get("person"))))
    return "\n".join([lane, *(str(row.get(column.key) or "") for column in columns)]).lower()


def _keys(values: Sequence[Any]) -> list[Any]:
    """Names as they are. For the rest, each one's rank less the one before, which packs well."""
    if any(isinstance(value, str) for value in values):
        return list(values)
    ranks = {value: rank for rank, value in enumerate(sorted(set(values) - {None}), 1)}
    return [b - a for a, b in pairwise([0, *(ranks.get(value, 0) for value in values)])]
