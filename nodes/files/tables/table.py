"""Tables as people save them: any usual delimiter, decimal commas, titles and empty rows."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, takewhile
from pathlib import Path

from calibration.axes import METRES
from calibration.retarget import fold
from engines.errors import InputError
from nodes.files.tables.rows import NOT_UTF8, PlainRows, Rows, is_utf8

CHUNK = 512  # rows
MAX_LINE = 1 << 20  # characters
MAX_HEADER_LINES = 100
DELIMITERS = ",;\t|"

_SUBHEADING = re.compile("|".join(["", "s", "sec", "seconds", "deg", r"[xyz]\d*", *METRES]))


def lines(path: Path) -> Iterator[str]:
    """The lines of a text file, whichever way they end.

    Programs write paths and notes in their own encoding, so a byte that is not UTF-8 is refused
    only by whoever uses it.
    """
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise InputError(f"{path}:{number}: a line holds under {MAX_LINE:,} characters")
                if "\0" in line:  # as in UTF-16
                    raise InputError(f"{path}:{number}: {NOT_UTF8}")
                yield line
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error


# Column names, folded, in order of preference.
PERSON = ("person", "personid", "trackid", "bodyid", "poseid")
ACTION = ("action", "label")


class Table:
    """The rows below the first line that `is_header` accepts, given its cells `fold`ed.

    `wanted` describes that line, for the message when there is none. A table may do without one if
    `name_columns` can make a header for its first rows. In a file of several tables, `section` is
    this one's part of the lines.
    """

    def __init__(
        self,
        path: Path,
        is_header: Callable[[list[str]], bool],
        wanted: str,
        name_columns: Callable[[list[list[str]]], list[str] | None] = lambda _: None,
        section: tuple[int, int | None] = (0, None),
    ) -> None:
        self.path, (start, self._stop) = path, section
        top = list(islice(self._lines(start), MAX_HEADER_LINES))
        # Spaces come last, since a title's words may well name the columns.
        candidates = chain(
            self._candidate_splits(top, DELIMITERS), self._candidate_splits(top, " ")
        )
        for number, delimiter, cells in candidates:
            if is_header([fold(cell) for cell in cells]):
                self.line, self.header, self._delimiter = start + number, cells, delimiter
                self.above = [cells for _, cells in self._split(top[: number - 1], delimiter)]
                return
        first = next((n for n, line in enumerate(top) if not self._is_title(line)), 0)
        for _, delimiter, _ in self._candidate_splits(top[first : first + 1], DELIMITERS):
            self.line, self._delimiter, self.above = start + first, delimiter, []
            if header := name_columns([cells for _, cells in self.peek()]):
                self.header = header
                return
        if not is_utf8(text := "".join(top)):
            raise InputError(f"{path}: {NOT_UTF8}")
        fault = "no header found" if text.strip() else "the file is empty"
        raise InputError(f"{path}:{start + 1}: {fault}; it needs {wanted}")

    def peek(self) -> list[tuple[int, list[str]]]:
        """The line number and cells of the first rows below `line` that are not empty.

        A format whose heading goes on there moves `line` and sets `header` itself.
        """
        rows = self._split(
            islice(self._lines(self.line), MAX_HEADER_LINES), self._delimiter, self.line
        )
        stripped = ((number, [cell.strip() for cell in cells]) for number, cells in rows)
        return [(number, cells) for number, cells in stripped if any(cells)]

    def column(self, *names: str) -> int | None:
        """The column with the first of the folded `names` that the header has."""
        keys = [fold(cell) for cell in self.header]
        name = next((name for name in names if name in keys), None)
        if name and keys.count(name) > 1:
            raise InputError(f"{self.path}:{self.line}: two columns are {name!r}; remove one")
        return keys.index(name) if name else None

    def chunks(self, at_least: int = 0, subheadings: bool = True) -> Iterator[Rows]:
        """The rows, but for empty ones, repeated headers and `subheadings` of units or axes.

        A row may be no wider than the header, unless the table has `at_least` so many columns.
        """
        done = self.line
        if subheadings:
            top = islice(self._lines(done), MAX_HEADER_LINES)
            done += len(list(takewhile(self._is_subheading, top)))
        below = self._lines(done)
        while text := list(islice(below, CHUNK)):
            if self._is_plain(text, at_least):
                yield PlainRows(self.path, self.header, done + 1, text, self._delimiter)
                done += len(text)
                continue
            rows, start, end = {}, done, done + len(text)
            for done, cells in self._split(chain(text, below), self._delimiter, start):
                if any(map(str.strip, cells)) and cells != self.header:
                    rows[done] = cells if at_least else self._check_width(cells, done)
                if done >= end:  # or past it, if a quoted cell has run on
                    break
            if rows:
                yield Rows(self.path, self.header, list(rows), list(rows.values()))

    def _lines(self, done: int) -> Iterator[str]:
        return islice(lines(self.path), done, self._stop)

    def _is_title(self, line: str) -> bool:
        filled = (
            sum(map(bool, cells)) for _, _, cells in self._candidate_splits([line], DELIMITERS)
        )
        return line.lstrip('" ').startswith("#") or max(filled, default=0) < 3

    def _is_subheading(self, line: str) -> bool:
        return all(_SUBHEADING.fullmatch(fold(cell)) for cell in line.split(self._delimiter))

    def _is_plain(self, text: list[str], at_least: int) -> bool:
        delimiter, whole, blank = self._delimiter, "".join(text), self._delimiter + " \t\n\xa0"
        width, *others = {line.count(delimiter) + 1 for line in text}
        return (
            not (others or delimiter == " " or '"' in whole or max(self.header, key=len) in whole)
            and (width >= at_least if at_least else width == len(self.header))
            and all(line.strip(blank) for line in text)
        )

    def _check_width(self, cells: list[str], line: int) -> list[str]:
        if any(map(str.strip, cells[len(self.header) :])):
            raise InputError(
                f"{self.path}:{line}: {len(cells)} cells under a header of {len(self.header)}; "
                f"put quotes around any cell that holds {self._delimiter!r}"
            )
        return cells

    def _candidate_splits(
        self, text: list[str], delimiters: str
    ) -> Iterator[tuple[int, str, list[str]]]:
        """Each line's number and cells under each delimiter, the likeliest first."""
        for number, line in enumerate(text, 1):
            for delimiter in sorted(delimiters, key=line.count, reverse=True):
                for _, cells in self._split([line.removeprefix("# ")], delimiter):
                    yield number, delimiter, [cell.strip() for cell in cells]

    def _split(
        self, text: Iterable[str], delimiter: str, done: int = 0
    ) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                yield done + reader.line_num, cells
        except csv.Error as error:
            place = f"{self.path}:{done + reader.line_num}"
            raise InputError(f"{place}: {error}; look for a quote that is not closed") from error


def read_columns(path: Path, *names: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells under `names` of each row, for small tables of text."""
    keys = [fold(name) for name in names]
    table = Table(path, lambda found: set(keys) <= set(found), f"the columns {', '.join(names)}")
    for rows in table.chunks(subheadings=False):
        columns = [rows.texts(table.column(key) or 0) for key in keys]
        yield from ((line, cells) for line, *cells in zip(rows.lines, *columns, strict=True))
