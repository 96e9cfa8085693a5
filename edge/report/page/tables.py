"""Renders the rows of the page's tables. tables.js only sorts, filters and saves them."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import islice, pairwise
from typing import Any, NamedTuple

from markupsafe import Markup

from edge.report.rows import Elapsed, Row
from edge.report.sheets import sheet_lines

PAGE_SIZE, RANKED_PAGE_SIZE = 25, 10  # rows on the screen at once
MAX_ROWS = 5000  # of a table that the page holds

_CELL = Markup('<td class="{}">{}')


class Column(NamedTuple):
    """A column that sorts by the row's `key`, and shows what `show` makes of the row."""

    key: str
    heading: str
    show: Callable[[Row], str]  # text is escaped, and Markup is not
    style: str = "figure"  # a class of page.css. Those of a `name` and of `text` are searched


class TableLayout(NamedTuple):
    """A table's columns."""

    noun: str
    columns: Sequence[Column]
    ranked: bool = False  # the worst come first, and only one page of it is printed
    whole: bool = False  # the page holds it however long it is


class PageTable:
    """One table as the page holds it: its first rows, and the columns that they fill."""

    def __init__(self, layout: TableLayout, rows: Iterable[Row]) -> None:
        rows = iter(rows)
        self.rows = list(islice(rows, None if layout.whole else MAX_ROWS))
        self.left_out = sum(1 for _ in rows)
        self.layout, self.page = layout, RANKED_PAGE_SIZE if layout.ranked else PAGE_SIZE
        # Few sites have badges or marks, a report by station has no people, and only a camera
        # sees items.
        sometimes = {"person", "worker", "marks", "taken", "put"}
        self.columns = [
            column
            for column in layout.columns
            if column.key not in sometimes
            or any(row[column.key] not in (None, "") for row in self.rows)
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
            "words": [_search_text(row, searched) for row in self.rows],
            "keys": [_sort_keys([row.get(c.key) for row in self.rows]) for c in self.columns],
        }


def _search_text(row: Row, columns: Sequence[Column]) -> str:
    lane = "/".join(filter(None, (row.get("source"), row.get("person"))))
    return "\n".join([lane, *(str(row.get(column.key) or "") for column in columns)]).lower()


def _sort_keys(values: Sequence[Any]) -> list[Any]:
    """Returns names as they are, and other values as differences of rank, which compress well."""
    if any(isinstance(value, str) for value in values):
        return list(values)
    values = [v.timestamp() if isinstance(v, datetime | Elapsed) else v for v in values]
    ranks = {value: rank for rank, value in enumerate(sorted(set(values) - {None}), 1)}
    return [b - a for a, b in pairwise([0, *(ranks.get(value, 0) for value in values)])]
